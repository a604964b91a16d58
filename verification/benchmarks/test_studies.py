"""The studies against their budgets of ten minutes. They are opt-in: pytest --benchmark-only -m slow."""

import json

import pytest

import reference
from tumor_model import load_case
from tumor_model.tables import write_table
from verification.benchmarks.timing import timed_command
from verification.report import Section, Table
from verification.studies.synthetic import noisy_observations

pytestmark = pytest.mark.slow


@pytest.fixture
def study(benchmark, publish, tmp_path):
    def run(*words):
        cost = benchmark.pedantic(timed_command, [["pinncheck", *words, "--out", tmp_path]])
        row = [words[0], cost.wall_seconds, cost.peak_memory_bytes / 1e9]
        publish(Section("Studies", [Table(["Command, on clusters", "Wall (s)", "Memory (GB)"], [row])]))
        assert cost.wall_seconds <= 600
        return json.loads((tmp_path / "report.json").read_text())

    return run


def test_local_sensitivity_to_every_parameter(study):
    assert study("sensitivity", "clusters")["elasticities"].keys() == load_case().parameters.keys()


def test_calibration_of_three_parameters(study, tmp_path):
    truth = {"lambda_C": 0.06, "D_C": 5.5e-8, "lambda_MI": 0.031}
    run = reference.solve(load_case("clusters", truth), tolerance=1e-4)
    write_table(tmp_path / "seen.csv", noisy_observations(run, ["C", "M"], 500, noise=0.01))
    found = study("calibrate", tmp_path / "seen.csv", "--case", "clusters", "--fit", ",".join(truth))[
        "parameters"
    ]
    assert {name: found[name]["value"] for name in truth} == pytest.approx(truth, rel=0.05)
