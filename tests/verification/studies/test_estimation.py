"""The calibration's search, noise and intervals, with formulas for a solver, so that seeds are cheap."""

import numpy as np
import pytest

from tumor_model import load_case
from verification.proof.exact import exact_solution
from verification.studies.calibration import intervals
from verification.studies.confirmation import confirmation, failed_checks, pattern
from verification.studies.estimation import Estimation
from verification.studies.free_parameters import FreeParameters
from verification.studies.observations import Observations
from verification.studies.synthetic import noisy_observations


def problem(equation, formula, events=(), **parameters):
    table = {"duration": 10, "domain": {"shape": "interval", "x": [-4, 4]}, "parameters": parameters}
    case = load_case(table | {"fields": {"u": {"equation": equation, "initial": "1"}}, "events": events})
    expression = case.problem.expression(formula)
    return case, lambda case: exact_solution(case, {"u": expression})


# Its values span six decades, so the two kinds of noise weigh them very differently.
SPREADING = "dt(u) = D*laplace(u) + r*u", "exp(r*t - x^2/(1 + 4*D*t))/sqrt(1 + 4*D*t)"


def fitted(case, solve, table, names, noise="auto"):
    data, free = Observations(table["x"][:, None], table["t"], {"u": table["u"]}), FreeParameters(case, names)

    def family(case):
        return solve(case), solve

    found = Estimation(free, data, family, family, 1e-4, noise).run()
    return intervals(found, free), confirmation(found, data)


def coverage(seeds, **noise):
    case, solve = problem(*SPREADING, D=0.1, r=0.3)
    truth, start, held, kinds, faults = solve(case), case.with_parameters(D=0.2, r=0.2), [], [], []
    for seed in range(seeds):
        found, fields = fitted(
            start, solve, noisy_observations(truth, ["u"], 100, seed=seed, **noise), ["D", "r"]
        )
        held += [p["low"] <= case.parameters[name] <= p["high"] for name, p in found.items()]
        kinds.append(fields["u"]["noise_model"]["kind"])
        faults += failed_checks(fields, "")
    assert len(faults) <= 1 + seeds // 200
    return np.mean(held), kinds


@pytest.mark.parametrize("seeds", [100, pytest.param(1500, marks=pytest.mark.slow)])
def test_intervals_cover_95_per_cent_under_proportional_noise(seeds):
    share, kinds = coverage(seeds, proportional=0.1)
    assert share == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / (2 * seeds)))
    assert kinds.count("proportional") > 0.9 * seeds


@pytest.mark.parametrize(
    ("noise", "kind"), [({"noise": 0.02}, "additive"), ({"noise": 0.003, "proportional": 0.1}, "combined")]
)
def test_other_noise_is_recognised(noise, kind):
    share, kinds = coverage(20, **noise)
    assert share > 0.85 and kinds.count(kind) >= 17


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


DOSED = "dt(u) = r*u", "exp(r*t)*(1 - kill*step(t - day))", [{"at": "day", "u": "(1 - kill)*u"}]


@pytest.mark.parametrize("start", [3.0, 4.4, 6.5])
def test_the_day_of_a_dose_is_found_and_its_interval_is_honest(start):
    case, solve = problem(*DOSED, r=0.1, kill=0.6, day=4.6)
    held = 0
    for seed in range(5):
        table = noisy_observations(solve(case), ["u"], 150, noise=0.01, seed=seed)
        found, fields = fitted(case.with_parameters(day=start, kill=0.4), solve, table, ["day", "kill"])
        assert not list(failed_checks(fields, ""))
        assert [p["value"] for p in found.values()] == pytest.approx([4.6, 0.6], rel=0.1)
        held += found["day"]["low"] <= 4.6 <= found["day"]["high"]
    assert held >= 4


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
