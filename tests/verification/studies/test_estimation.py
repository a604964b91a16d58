"""The calibration's search, noise and intervals."""

import numpy as np
import pytest

from verification.checks.formula_fits import DOSED, SPREADING, fitted, problem
from verification.studies.confirmation import failed_checks, pattern
from verification.studies.synthetic import noisy_observations


def test_a_forced_noise_model_is_used():
    case, solve = problem(*SPREADING, D=0.1, r=0.3)
    table = noisy_observations(solve(case), ["u"], 100, proportional=0.1)
    assert fitted(case, solve, table, ["r"], "additive")[1]["u"]["noise_model"]["kind"] == "additive"


def test_exact_data_give_the_exact_values_even_from_zero_or_below():
    case, solve = problem("dt(u) = a*u + b*x", "exp(a*t) + b*x*t", a=-0.2, b=-0.7)
    table = noisy_observations(solve(case), ["u"], 50)
    found, fields = fitted(case.with_parameters(a=-0.5, b=0), solve, table, ["a", "b"])
    assert [p["value"] for p in found.values()] == pytest.approx([-0.2, -0.7], rel=1e-4)
    assert not list(failed_checks(fields, ""))


def test_only_the_difference_of_two_rates_is_identified():
    case, solve = problem("dt(u) = (a - b)*u + c", "exp((a - b)*t) + c*x", a=0.5, b=0.3, c=0.2)
    table = noisy_observations(solve(case), ["u"], 200, noise=0.002)
    found, _ = fitted(case.with_parameters(a=0.55), solve, table, ["a", "b", "c"])
    assert [p["identified"] for p in found.values()] == [False, False, True]


def test_a_slow_dose_is_timed_together_with_its_size():
    case, solve = problem(
        "dt(u) = size*exp(-(t - day)^2)", "1 + size*sqrt(pi)/2*(erf(t - day) + erf(day))", size=2, day=9.5
    )
    table = noisy_observations(solve(case), ["u"], 300, noise=0.003)
    found, fields = fitted(case.with_parameters(size=1, day=8), solve, table, ["size", "day"])
    assert not list(failed_checks(fields, ""))
    assert [p["value"] for p in found.values()] == pytest.approx([2, 9.5], rel=0.01)


@pytest.mark.parametrize("day", [4.75, 6.0, 10.0])
def test_a_fit_with_the_dose_on_the_wrong_day_is_not_confirmed(day):
    case, solve = problem(*DOSED, r=0.1, kill=0.6, day=4.6)
    table = noisy_observations(solve(case), ["u"], 200, noise=0.01)
    assert list(failed_checks(fitted(case.with_parameters(day=day), solve, table, ["r"])[1], ""))


def test_noise_has_no_pattern_and_a_faint_trend_has():
    random = np.random.default_rng(0)
    places = random.random((500, 3))
    for view in (places, places[:, :1].round(1)):
        scores = [pattern(view, random.normal(size=500)) for _ in range(100)]
        assert np.std(scores) == pytest.approx(1, abs=0.2)
    assert pattern(places, random.normal(size=500) + np.cos(6 * places[:, 0])) > 4
