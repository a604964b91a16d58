"""Error against cost for the reference, the fast and the deep PINN and DeepXDE, on one case."""

import time

import numpy as np
import pytest

import reference
from tumor_model import load_case, load_run
from verification.benchmarks import deepxde_baseline, deepxde_training
from verification.benchmarks.timing import timed_command
from verification.benchmarks.work_precision import FineReference, Measurement, section
from verification.report import Section, Table

CASE = "clusters"
TOLERANCES = {"fem": (1e-2, 1e-3, 1e-4, 1e-5, 1e-6), "pinn": (1e-2, 1e-4, 1e-5, 1e-6)}
NAMES = {"fem": "finite elements", "pinn": "fast PINN"}


@pytest.fixture(scope="module")
def truth():
    return FineReference(reference.solve(load_case(CASE), tolerance=1e-7))


def solve(folder, solver, option, value):
    path = folder / f"{solver}-{value:g}.run"
    cost = timed_command(["pinncheck", "solve", CASE, "--solver", solver, option, value, "--out", path])
    return load_run(path), cost


def measure_ours(folder, truth):
    for tolerance in (1e-2, 1e-4):  # compiles the forms of both degrees, if the cache is cold
        reference.solve(load_case("uniform", {"T": 1, "tumor_width": np.inf}), tolerance=tolerance)
    for solver, tolerances in TOLERANCES.items():
        for tolerance in tolerances:
            found = truth.measure(
                NAMES[solver], f"tolerance {tolerance:g}", *solve(folder, solver, "--tolerance", tolerance)
            )
            assert found.error <= tolerance
            yield found


@pytest.mark.parametrize(
    "budgets", [(2,), pytest.param((1, 5, 10), marks=pytest.mark.slow)], ids=["short", "long"]
)
def test_work_precision(benchmark, budgets, truth, tmp_path, publish):
    def measure() -> list[Measurement]:
        found = list(measure_ours(tmp_path, truth))
        for minutes in budgets:
            run, cost = solve(tmp_path, "pinn-deep", "--minutes", minutes)
            found.append(truth.measure("deep PINN", f"--minutes {minutes}", run, cost))
            if deepxde_training.available():
                run = deepxde_baseline.solve(load_case(CASE), cost.cpu_seconds)
                found.append(
                    truth.measure("DeepXDE", f"{cost.cpu_seconds:.0f} CPU s of training", run, run.cost)
                )
        return found

    publish(section(benchmark.pedantic(measure), truth))


@pytest.mark.parametrize("scenario", ["uniform", "ring", "clusters", "boundary"])
def test_the_pinn_meets_its_budgets(benchmark, scenario, tmp_path, publish):
    path = tmp_path / "pinn.run"
    cost = benchmark.pedantic(
        timed_command, [["pinncheck", "solve", scenario, "--solver", "pinn", "--out", path]]
    )
    run = load_run(path)
    points, start = run.case.disk.sunflower(40_000), time.perf_counter()
    run.evaluate_grid(*points, np.linspace(0, 500, 200))
    query = time.perf_counter() - start
    row = [
        scenario,
        cost.wall_seconds,
        cost.cpu_seconds,
        cost.peak_memory_bytes / 1e9,
        query,
        path.stat().st_size / 1e6,
    ]
    columns = ["Scenario", "Wall (s)", "CPU (s)", "Memory (GB)", "40,000 × 200 grid (s)", "Run file (MB)"]
    publish(Section("The fast PINN", [Table(columns, [row], "solve --solver pinn, start-up included.")]))
    assert cost.wall_seconds <= 120
    assert cost.peak_memory_bytes <= 4e9
    assert query <= 3
