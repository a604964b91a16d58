"""Calibration on data from the reference, never from the PINN itself."""

import json
import subprocess
from functools import cache

import numpy as np
import pytest

import reference
from tumor_model import load_case
from tumor_model.tables import write_table
from verification import calibrate
from verification.report import Section, Table
from verification.studies.synthetic import noisy_observations

TRUTH = {"lambda_C": 0.11, "D_C": 6e-8, "lambda_MI": 0.024}


@cache
def true_run(scenario, days):
    return reference.solve(load_case(scenario, TRUTH | {"T": days}), tolerance=2e-4)


def show(publish, name, parameters):
    rows = [
        [name, key, TRUTH.get(key), *(found[part] for part in ("value", "low", "high", "identified"))]
        for key, found in parameters.items()
    ]
    publish(
        Section(
            "Calibration",
            [Table(["Data", "Parameter", "True", "Estimate", "Low", "High", "Identified"], rows)],
        )
    )


def test_three_parameters_are_recovered_from_a_table_with_gaps(tmp_path, publish):
    data = noisy_observations(true_run("ring", 500), ["C", "M"], 500, noise=0.01, seed=0)
    assert min(data["C"]) < 0
    data["M"][::10] = np.nan
    write_table(tmp_path / "seen.csv", data)
    command = ["pinncheck", "calibrate", "seen.csv", "--case", "ring", "--fit", ",".join(TRUTH), "--json"]
    result = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    show(publish, "ring", result["parameters"])
    for name, found in result["parameters"].items():
        # The interval is narrow, and the truth lies within three of its standard errors.
        standard_error = (found["high"] - found["low"]) / (2 * 1.96)
        assert abs(found["value"] - TRUTH[name]) < 3 * standard_error < 0.03 * TRUTH[name]
        assert found["identified"]
    assert result["fields"]["C"]["noise"] == pytest.approx(0.01 * data["C"].max(), rel=0.15)
    assert (tmp_path / "reports/calibrate/report.html").is_file()


def test_a_wrong_fixed_parameter_is_not_confirmed_and_an_idle_one_is_named(tmp_path):
    data = noisy_observations(true_run("uniform", 60), ["C"], 300, noise=0.003, seed=1)
    case = load_case("uniform", {"T": 60, "D_C": 1e-8})
    study = calibrate(data, case, ["lambda_C", "D_M"], out=tmp_path)
    assert not study.conclusive
    assert "pattern" in study.summary
    assert study["unidentified"] == ["D_M"]


@pytest.mark.slow
def test_only_the_difference_of_two_rates_is_known(tmp_path):
    # With T cells and so interferon steady, M grows at lambda_MI I − delta_M.
    case = load_case("uniform", {"T": 60, "lambda_TcC": 0, "delta_Tc": 0, "alpha": 0})
    truth = reference.solve(case.with_parameters(lambda_MI=0.02, lambda_C=0.1), tolerance=2e-4)
    data = noisy_observations(truth, ["C", "M"], 300, noise=0.01, seed=2)
    study = calibrate(data, case, ["lambda_MI", "delta_M", "lambda_C"], out=tmp_path)
    assert study.conclusive
    assert study["unidentified"] == ["lambda_MI", "delta_M"]
    assert study["parameters"]["lambda_C"]["value"] == pytest.approx(0.1, rel=0.02)


@pytest.mark.slow
def test_the_intervals_cover_the_truth(tmp_path, publish):
    case, names, covered = load_case("uniform", TRUTH | {"T": 60}), list(TRUTH), []
    for seed in range(12):
        data = noisy_observations(true_run("uniform", 60), ["C", "M"], 500, noise=0.01, seed=seed)
        study = calibrate(data, case, names, out=tmp_path)
        assert study.conclusive
        covered += [
            found["low"] <= TRUTH[name] <= found["high"] for name, found in study["parameters"].items()
        ]
    publish(Section("Calibration", [f"{sum(covered)} of {len(covered)} 95% intervals hold the true value."]))
    assert sum(covered) >= 31  # fewer has a chance below 1%
