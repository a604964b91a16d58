import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from reference.growth import fit, integrate
from tumor_model import InputError
from tumor_model.growth import LAWS, GrowthLaw, GrowthParameter, Series, v79
from verification.growth import fit_growth
from verification.growth.report.subject_tables import estimate
from verification.growth.simulation import TYPICAL, replicas

DAYS = np.arange(0, 40, 3.0)


def noisy(law, count=1, seed=0, **changes):
    return replicas(LAWS[law], TYPICAL[law] | changes, DAYS, count, "proportional", 0.05, seed)


@pytest.mark.parametrize("law", LAWS)
@settings(derandomize=True, max_examples=4, deadline=None)
@given(size=st.floats(-12, 12), time=st.floats(-4, 6), start=st.floats(-50, 50))
def test_exact_data_give_their_parameters_in_any_units(law, size, time, start):
    scales = {"k": 10**-time, "C": 10**size, "p0": 10**size, "theta": 1, "d": 10**-time, "f": 1}
    found = fit(law, (DAYS + start) * 10**time, integrate(law, TYPICAL[law], DAYS) * 10**size)
    assert {name: value / scales[name] for name, value in found.items()} == pytest.approx(
        TYPICAL[law], rel=1e-6
    )


def test_intervals_and_bands_are_those_of_regression_where_the_model_is_linear():
    (series,) = noisy("exponential", k=-0.05)
    (result,) = fit_growth(series, "exponential", noise="proportional", forecast=10, holdout=2).fits
    line, n = stats.linregress(DAYS, np.log(series.sizes)), len(DAYS)
    t, ends = stats.t.ppf(0.975, n - 2), result.intervals["k"]
    assert [result.parameters["k"] - ends.low, ends.high - line.slope] == pytest.approx(
        [t * line.stderr] * 2, rel=1e-3
    )
    last = result.forecast[-1]
    half = t * np.sqrt(result.rss / (n - 2) * (1 + 1 / n) + (line.stderr * (49 - DAYS.mean())) ** 2)
    assert np.log([last.size / last.low, last.high / last.size]) == pytest.approx([half, half], rel=1e-3)
    assert result.halving_time == pytest.approx(np.log(2) / -line.slope)
    assert result.aicc == pytest.approx(n * np.log(result.rss / n) + 6 + 24 / (n - 4))
    early = np.polynomial.Polynomial.fit(DAYS[:-2], np.log(series.sizes[:-2]), 1)
    assert result.holdout.rmse == pytest.approx(
        np.sqrt(np.mean((early(DAYS) - np.log(series.sizes))[-2:] ** 2))
    )


@pytest.mark.parametrize(
    ("law", "share"),
    [("verhulst", 1 / 2), ("gompertz", 1 / np.e), ("bertalanffy", 8 / 27), ("montroll", 1.6 ** (-1 / 0.6))],
)
def test_landmarks(law, share):
    (result,) = fit_growth(Series(DAYS + 5, integrate(law, TYPICAL[law], DAYS)), law, holdout=0).fits
    assert result.inflection.size == pytest.approx(2000 * share, rel=1e-5)
    times = [result.doubling_time, result.inflection.time - 5]
    assert integrate(law, TYPICAL[law], times) == pytest.approx([120, 2000 * share], rel=1e-5)


@pytest.mark.parametrize("law", ["verhulst", "montroll", "gompertz", "bertalanffy"])
def test_exponential_growth_has_no_measurable_capacity(law):
    (result,) = fit_growth(noisy("exponential"), law, noise="proportional").fits
    assert not result.identified["C"] and not result.identified.get("inflection")
    assert np.isfinite(result.parameters["C"])
    assert estimate(result, "C").startswith("not identified")


def test_groups_are_compared_by_welch_and_short_series_do_not_stop_the_rest():
    rates = {"Vehicle": [0.1, 0.12, 0.09, 0.13], "Drug": [-0.02, 0.03, 0.0]}
    mice = [Series(DAYS, 50 * np.exp(k * DAYS), f"m{k}", group) for group, ks in rates.items() for k in ks]
    study = fit_growth([*mice, Series([0], [50], "short", "Drug")], "exponential")
    drug = study.groups[1]
    expected = stats.ttest_ind(rates["Drug"], rates["Vehicle"], equal_var=False).confidence_interval()
    assert (drug.low, drug.high) == pytest.approx(expected)
    assert (study.control, drug.animals, drug.without_rate) == ("Vehicle", 3, ["short"])
    assert "too few points" in study.skipped[0].reason
    with pytest.raises(InputError, match="Did you mean 'Drug'"):
        fit_growth(mice, control="Drugs")


def test_fits_are_ranked_only_where_aicc_is_defined():
    fits = fit_growth(Series(DAYS[::2][:6], noisy("verhulst")[0].sizes[::2][:6]), holdout=0).fits
    assert [fit.rank for fit in fits] == [1, 2, 3, None, 4]  # a law that does not fit goes last
    assert [fit.model for fit in fits if not fit.adequate] == ["exponential"]
    assert sum(fit.akaike_weight or 0 for fit in fits) == pytest.approx(1)


def test_a_law_without_a_closed_form_fits_alike():
    integrated = replace(LAWS["verhulst"], closed_form=None)
    ours, closed = (fit_growth(noisy("verhulst"), law, holdout=0).fits[0] for law in (integrated, "verhulst"))
    assert ours.parameters == pytest.approx(closed.parameters, rel=1e-5)
    assert ours.intervals["C"].high == pytest.approx(closed.intervals["C"].high, rel=1e-3)
    assert ours.inflection.time == pytest.approx(closed.inflection.time, rel=1e-4)


def test_a_wrong_closed_form_is_refused():
    with pytest.raises(InputError, match="does not solve"):
        GrowthLaw(
            "slip", lambda p, q: q.k * p, [GrowthParameter.rate("k")], lambda t, q: q.p0 * 2 ** (q.k * t)
        )


def test_the_command_with_no_file(tmp_path):
    heavy = "atexit.register(lambda: print({'tensorflow', 'dolfinx'} & set(sys.modules), file=sys.stderr)); "
    code = f"import atexit, sys; {heavy}from pinncheck import main; main()"
    words = ["fit", "--model", "verhulst", "--fix-initial", "--noise", "additive", "--json"]
    done = subprocess.run([sys.executable, "-c", code, *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.endswith("set()\n")
    (result,) = json.loads(done.stdout)["fits"]
    assert result["parameters"] == pytest.approx({"k": 0.3001, "C": 7.0075, "p0": v79.VOLUMES[0]}, rel=1e-4)
    assert "0.57169" in (tmp_path / "reports/fit/report.html").read_text()
    table = pd.read_csv(tmp_path / "reports/fit/fits.csv", float_precision="round_trip")
    assert table["k"].tolist() == [result["parameters"]["k"]]


def test_the_command_keeps_names_as_text_and_loads_a_law(tmp_path, command):
    names = ["=1+1", "<script>$\\frac$"]
    rows = [f"{name},{name},{t},{5 + 2 * t + t % 2}" for name in names for t in range(5)]
    (tmp_path / "a.csv").write_text("\n".join(["mouse,group,day,volume", *rows]))
    (tmp_path / "laws.py").write_text(
        "from tumor_model.growth import *\n"
        "a = GrowthParameter('a', time_power=-1, size_power=1)\n"
        "LINE = GrowthLaw('line', lambda p, q: q.a, [a], lambda t, q: q.p0 + q.a * t)"
    )
    done = command("fit a.csv --model laws.py:LINE --out out")
    assert done.status == 0, done.err
    assert "<script>" not in (tmp_path / "out/report.html").read_text()
    table = pd.read_csv(tmp_path / "out/fits.csv")
    assert table["subject"][0] == "'=1+1" and table["a"][0] == pytest.approx(2)


def test_the_command_names_bad_input(tmp_path, command):
    (tmp_path / "a.csv").write_text("t,v\n0,1\n1,2\n")
    done = command("fit a.csv")
    assert done.status == 2 and "too few points" in done.err and "Traceback" not in done.err


def test_groups_too_short_for_any_law_are_still_compared(tmp_path):
    sizes = {"Control": [400, 450, 520], "Drug": [90, 0, 110]}
    mice = [Series([0, 14], [100, size], f"m{size}", group) for group in sizes for size in sizes[group]]
    study = fit_growth(mice)
    assert study.groups[1].high < 0 and not study.fits
    (tmp_path / "fits.csv").write_text("of an earlier study")
    assert "less growth in Drug" in study.save(tmp_path).read_text()
    assert [path.parent.parent.name for path in tmp_path.rglob("fits.csv")] == ["earlier"]
