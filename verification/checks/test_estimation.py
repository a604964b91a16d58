"""The calibration's intervals and choice of noise, over many seeds."""

import numpy as np
import pytest

from verification.checks.formula_fits import DOSED, SPREADING, fitted, problem
from verification.report import Section, Table
from verification.studies.confirmation import failed_checks
from verification.studies.synthetic import noisy_observations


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
def test_intervals_cover_95_per_cent_under_proportional_noise(seeds, publish):
    share, kinds = coverage(seeds, proportional=0.1)
    table = Table(["fits", "intervals that hold the truth"], [[seeds, share]], "95% intervals, on a formula.")
    publish(Section("Calibration", [table]))
    assert share == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / (2 * seeds)))
    assert kinds.count("proportional") > 0.9 * seeds


@pytest.mark.parametrize(
    ("noise", "kind"), [({"noise": 0.02}, "additive"), ({"noise": 0.003, "proportional": 0.1}, "combined")]
)
def test_other_noise_is_recognised(noise, kind):
    share, kinds = coverage(20, **noise)
    assert share > 0.85 and kinds.count(kind) >= 17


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
