"""Growth laws: closed forms, solve_ivp, least squares and the PINNs, each held against another."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import least_squares

import pinn.growth
from reference.growth import best_fit, fit, integrate, profile
from reference.growth.least_squares import local_minima
from tumor_model.growth import LAWS, FitProblem, GrowthLaw, GrowthParameter, Series, v79
from tumor_model.growth.laws import regrows
from verification.growth import Layout, fit_growth, read_growth
from verification.growth.fitting import agreement, sizes_at
from verification.growth.simulation import TYPICAL, cohort, measure, replicas
from verification.growth.v79 import comparison, comparison_table
from verification.report import Section, Table

PUBLIC_DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(
    not PUBLIC_DATA.is_dir(), reason="other people's files are not in the project"
)
GROWING = [name for name, law in LAWS.items() if not regrows(law)]
DAYS = np.linspace(0, 45, 16)
LAB_FILES = ("vaghi2020_lung_vol_data.txt", "tumgrowth_KOLB2008.tsv", "tumgrowth_TestLong.tsv")


@pytest.fixture
def record(publish):
    return lambda caption, row: publish(
        Section("Growth curves", [Table(list(row), [list(row.values())], caption)])
    )


def gap(ours, theirs):
    return max(abs(ours[name] / theirs[name] - 1) for name in theirs)


@pytest.mark.parametrize("name", LAWS)
def test_solve_ivp_against_closed_forms_and_the_forward_pinn(name, record):
    random, law = np.random.default_rng(0), LAWS[name]
    draws = [
        {key: value * 5 ** random.uniform(-1, 1) for key, value in TYPICAL[name].items()} for _ in range(5)
    ]
    shrinking = TYPICAL[name] | ({"C": 10.0} if "C" in law.names else {"k": -0.1})
    errors = []
    for seed, parameters in enumerate([*draws, shrinking]):
        baseline = integrate(law, parameters, DAYS)
        others = (sizes_at(law, parameters, DAYS), pinn.growth.solve(law, parameters, DAYS, seed=seed))
        errors.append([np.abs(other / baseline - 1).max() for other in others])
    closed, network = np.max(errors, axis=0)
    record(
        "Largest relative difference from solve_ivp.",
        {"Law": name, "Closed form": closed, "Forward PINN": network},
    )
    assert closed < 1e-9 and network < 1e-6


def test_the_v79_table(publish):
    publish(Section("Growth curves", [comparison_table()]))
    rows = comparison()
    assert [round(row.rmse, 3) for row in rows] == [2.188, 1.024, 0.532, 0.376, 0.384, 0.356, 0.353, 0.353]
    for row in rows:
        residuals = integrate(row.law, row.parameters, v79.TIMES, v79.TIMES[0]) - v79.VOLUMES
        assert np.sqrt(np.mean(residuals**2)) == pytest.approx(row.rmse, rel=1e-9)
    assert gap(rows[3].parameters, {"k": 0.1956, "C": 7.2791}) < 1e-4
    assert gap(rows[6].parameters, {"k": 0.6815, "C": 7.4279, "theta": 0.2042}) < 3e-4


@pytest.mark.parametrize(
    "options", [{"noise": "additive"}, {"noise": "additive", "fix_initial": True}, {}], ids=str
)
@pytest.mark.parametrize("name", GROWING)
def test_the_inverse_pinn_against_least_squares(name, options, record):
    (result,) = fit_growth(None, name, method="pinn", holdout=0, **options).fits
    # Bertalanffy's best p0 is zero, so it has no relative difference.
    theirs = {key: value for key, value in result.least_squares.parameters.items() if value > 1e-9}
    difference = gap(result.parameters, theirs)
    row = {
        "Law": name,
        "Options": ", ".join(f"{key}={value}" for key, value in options.items()) or None,
        "Difference": difference,
    }
    record(
        "V79: the largest relative difference between the parameters of the PINN and of least squares.", row
    )
    assert result.least_squares.agrees and difference < 1e-3


def test_the_pinn_with_censored_sizes_combined_noise_and_regrowth():
    (mouse,) = replicas(LAWS["regrowth"], TYPICAL["regrowth"], DAYS, 1, "proportional", 0.1, 0)
    mouse = Series(DAYS, np.maximum(mouse.sizes, 110), censored=mouse.sizes < 110)
    (result,) = fit_growth(mouse, "regrowth", method="pinn", noise="combined", holdout=0).fits
    assert mouse.censored.any() and result.least_squares.agrees


def test_a_wrong_fit_does_not_agree():
    problem = FitProblem(LAWS["verhulst"], [v79.SERIES])
    optimum = best_fit(problem)
    assert not agreement(optimum, profile(optimum), optimum.z + [0.003, 0, 0])


def test_a_users_law_that_depends_on_time():
    rates = [GrowthParameter.rate("a"), GrowthParameter.rate("b")]
    fading = GrowthLaw(
        "fading", lambda p, q: q.a * q.exp(-q.b * q.t) * p, rates
    )  # Gompertz, written otherwise
    (series,) = replicas(LAWS["gompertz"], TYPICAL["gompertz"], DAYS, 1, "proportional", 0.05, 0)
    known = fit("gompertz", DAYS, series.sizes)
    expected = {"a": known["k"] * np.log(known["C"] / known["p0"]), "b": known["k"], "p0": known["p0"]}
    assert gap(fit(fading, DAYS, series.sizes), expected) < 1e-5
    assert gap(pinn.growth.fit(fading, DAYS, series.sizes).parameters, expected) < 1e-3


def test_the_papers_recipe_fits_the_data_with_parameters_that_do_not(record):
    (result,) = fit_growth(
        None, "verhulst", method="pinn-paper", noise="additive", fix_initial=True, holdout=0
    ).fits
    check = result.least_squares
    row = {
        "Network's curve": check.network_rmse,
        "Its parameters": result.rmse,
        "Best": (check.rss / 45) ** 0.5,
    }
    record("V79, Verhulst, the paper's recipe: RMSE.", row)
    assert len(result.training.data_loss) == 5000
    assert check.network_rmse < 0.45 and result.rmse > row["Best"] and not check.agrees


def test_reading_and_fitting_after_deepxde_has_set_up_tensorflow(tmp_path):
    (tmp_path / "a.csv").write_text('t;v\n0;"1,5"\n1;2,9\n2;dead\n3;12,2\n4;23,5\n')
    code = (
        "import tensorflow; tensorflow.compat.v1.disable_eager_execution();"
        "from verification.growth import fit_growth;"
        "study = fit_growth('a.csv', 'exponential', method='pinn');"
        "study.save('.'); assert not study.disagreements"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "Training" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("file", "law"), [("Rat42", "verhulst"), ("Rat43", "montroll")])
def test_nist_certified_parameters(file, law, record):
    lines = (Path(__file__).parent / "nist" / f"{file}.dat").read_text().splitlines()
    certified = {line.split()[0]: float(line.split()[4]) for line in lines[40:45] if " = " in line}
    sizes, times = np.loadtxt(lines[60:]).T

    def as_nist(q):
        theta = q.get("theta", 1)
        b2 = np.log((q["C"] / q["p0"]) ** theta - 1) + q["k"] * theta * times[0]
        return {"b1": q["C"], "b2": b2, "b3": q["k"] * theta, "b4": theta}

    classical = gap(as_nist(fit(law, times, sizes)), certified)
    (whole,) = fit_growth(Series(times, sizes), law, noise="additive", holdout=0).fits
    classical = max(classical, gap(as_nist(whole.parameters), certified))
    network = gap(as_nist(pinn.growth.fit(law, times, sizes).parameters), certified)
    record("Relative error against NIST.", {"Data": file, "Least squares": classical, "PINN": network})
    assert len(certified) == len(LAWS[law].names) and classical < 5e-7 and network < 5e-4


@needs_data
def test_published_lab_files():
    lung = fit_growth(PUBLIC_DATA / LAB_FILES[0], "exponential", noise="proportional")
    assert len(lung.fits) == 20 and all(1.5 < fit.doubling_time < 4 for fit in lung.fits)
    kolb = fit_growth(PUBLIC_DATA / LAB_FILES[1], "exponential")
    assert [rate.animals for rate in kolb.groups] == [8, 8] and kolb.groups[1].high < 0
    marked = read_growth(PUBLIC_DATA / LAB_FILES[2], Layout(only={"Use": "x"}))
    treated = fit_growth(marked, "exponential", control="C")
    assert [rate.animals for rate in treated.groups] == [9, 11] and treated.groups[1].high < 0


COUNTS = [300, pytest.param(2000, marks=pytest.mark.slow)]


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(("noise", "level"), [("additive", 20), ("proportional", 0.1)])
@pytest.mark.parametrize("name", GROWING)
def test_intervals_and_bands_cover_95_percent(name, noise, level, count, record):
    law, truth = LAWS[name], TYPICAL[name]
    fits = fit_growth(replicas(law, truth, DAYS, count, noise, level, 1), law, noise=noise, holdout=0).fits
    covered = {
        key: np.mean([f.intervals[key].low <= truth[key] <= f.intervals[key].high for f in fits])
        for key in truth
    }
    ahead = [result.forecast[-1] for result in fits if result.adequate]
    assert len(ahead) > 0.98 * count
    future = measure(
        np.repeat(integrate(law, truth, [ahead[0].time]), len(ahead)), noise, level, np.random.default_rng(2)
    )
    covered["Forecast"] = np.mean(
        [band.low <= size <= band.high for band, size in zip(ahead, future, strict=True)]
    )
    shares = {key: covered.get(key) for key in ("k", "C", "theta", "p0", "Forecast")}
    record(f"Coverage of 95% intervals in {count} simulations.", {"Law": name, "Noise": noise} | shares)
    allowed = 3.5 * np.sqrt(0.95 * 0.05 / count)  # standard errors of the simulation
    assert covered == pytest.approx(dict.fromkeys(covered, 0.95), abs=allowed)


@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_montrolls_lowest_minimum_is_found(count):
    """Against 80 random starts, of which 30 have the sharp corner that brings many minima."""
    problem, random = FitProblem(LAWS["montroll"], cohort(count, seed=11)), np.random.default_rng(0)
    optimum, shape = best_fit(problem), (count, 80)
    theta = np.where(np.arange(80) < 30, 100, 10 ** random.uniform(-2, 2, shape))
    k = random.uniform(1, 12, shape) / np.minimum(theta, 1)
    capacity = random.uniform(-0.5, 0.3, shape) + (random.random(shape) < 0.3) * random.uniform(0, 5, shape)
    first = problem.first_coordinate[:, None] + random.normal(0, 0.7, shape)
    _, costs = local_minima(problem, np.dstack([np.log(k), capacity, np.log(theta), first]))
    assert (optimum.cost - costs.min(axis=1) < 0.01 * optimum.variance).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", GROWING)
def test_no_random_start_of_scipy_finds_a_better_fit(name, record):
    law, random, beaten = LAWS[name], np.random.default_rng(0), 0
    mice = cohort(40, seed=7)
    ranges = np.array([np.sort(unknown.coordinate(unknown.starts))[[0, -1]] for unknown in law.unknowns]).T
    for mouse in mice:
        problem = FitProblem(law, [mouse])
        optimum = best_fit(problem)

        def residuals(z, problem=problem):
            sizes = sizes_at(law, problem.parameters(z[None])[0], problem.elapsed[0])
            return np.clip(np.nan_to_num(sizes / problem.largest - problem.observed[0], nan=1e9), -1e9, 1e9)

        limits = (problem.lower, problem.upper)
        theirs = min(
            least_squares(residuals, random.uniform(*ranges), bounds=limits, max_nfev=60).cost
            for _ in range(10)
        )
        beaten += int(optimum.cost[0] - 2 * theirs > 0.01 * optimum.variance[0])
    record(
        "Fits that SciPy improved from 10 random starts.",
        {"Law": name, "Mice": len(mice), "Improved": beaten},
    )
    assert beaten == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", ["simulated", *(pytest.param(file, marks=needs_data) for file in LAB_FILES)]
)
def test_the_pinn_on_many_animals(source, record):
    if source == "simulated":
        falling = Series(DAYS, np.maximum(0, 300 - 10 * DAYS), "cured")
        mice = [*cohort(10, seed=3), falling]
    else:
        mice = replace(data := read_growth(PUBLIC_DATA / source), subjects=data.subjects[::2])
    study = fit_growth(mice, method="pinn", holdout=0)
    row = {"Data": source, "Fits": len(study.fits), "Disagreements": len(study.disagreements)}
    record("The PINN against least squares, all laws.", row)
    assert not study.disagreements and not [skip for skip in study.skipped if "PINN" in skip.reason]
