"""The reference's speed and memory. Each command runs once."""

import sys
import time
import tracemalloc
from dataclasses import asdict

import numpy as np
import pytest

from tumor_model import OSTEOSARCOMA, load_run
from verification.benchmarks.timing import timed_command
from verification.report import Section, Table

COLUMNS = ["run", "unknowns", "worst error", "wall time (s)", "CPU time (s)", "memory (GB)"]
CAPTION = (
    "Whole commands. The error is the run's own estimate, or for the plain script, measured at its nodes."
)
CHANGED = ["D_C=5.4e-7", "D_M=2.4e-9", "D_Tc=1e-7", "kappa=5e-15", "E=3e5", "lambda_C=0.12", "delta_N=3"]

# Degree 6 on a mesh with ten times the unknowns that `clusters` takes by default.
LARGE_SOLVE = """
import sys, numpy, meshes, reference, tumor_model
layout = meshes.RingLayout(tuple(numpy.linspace(0.25, 1, 20) ** 0.8), 48)
run = reference.Discretisation(tumor_model.load_case("clusters"), layout, 6).solve(1e-3)
from mpi4py import MPI
if MPI.COMM_WORLD.rank == 0:
    run.save(sys.argv[1])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reference")


@pytest.fixture
def show(publish):
    def add(title, unknowns, error, cost):
        row = [title, unknowns, error, cost.wall_seconds, cost.cpu_seconds, cost.peak_memory_bytes / 1e9]
        publish(Section("The reference solver", [Table(COLUMNS, [row], CAPTION)]))

    return add


@pytest.fixture
def timed_run(benchmark, show):
    def run(title, command, path):
        cost = benchmark.pedantic(timed_command, [[*command, path]], rounds=1)
        benchmark.extra_info.update(asdict(cost))
        solution = load_run(path)
        show(title, solution.details["unknowns"], max(solution.error_estimate.values(), default=None), cost)
        return cost

    return run


def solve(*words):
    return ["pinncheck", "solve", *words, "--solver", "fem", "--force", "--out"]


@pytest.fixture
def clusters(folder):
    if not (path := folder / "clusters.run").exists():
        timed_command([*solve("clusters"), path])
    return load_run(path)


@pytest.mark.parametrize("scenario", OSTEOSARCOMA.scenarios)
def test_default_solve(timed_run, folder, scenario):
    cost = timed_run(f"{scenario}, 1e-5", solve(scenario), folder / f"{scenario}.run")
    assert cost.wall_seconds <= 60
    assert cost.peak_memory_bytes <= 2e9


def test_default_solve_with_many_changes(timed_run, folder):
    words = [word for setting in CHANGED for word in ("--set", setting)]
    cost = timed_run("clusters, seven parameters changed, 1e-5", solve("clusters", *words), folder / "a.run")
    assert cost.wall_seconds <= 60
    assert cost.peak_memory_bytes <= 2e9


def test_tighter_solve(timed_run, folder):
    cost = timed_run("clusters, 1e-6", solve("clusters", "--tolerance", "1e-6"), folder / "a.run")
    assert cost.wall_seconds <= 30
    assert max(load_run(folder / "a.run").error_estimate.values()) <= 1e-6


def errors_at_nodes(values, truth):
    exact = truth.evaluate_grid(values["x"], values["y"], values["t"])
    weights = np.gradient(values["t"])
    return {
        name: float(
            np.sqrt((weights @ (values[name] - exact[name]) ** 2).sum() / (weights @ exact[name] ** 2).sum())
        )
        for name in exact
        if name in values
    }


@pytest.mark.parametrize(
    ("degree", "steps", "tolerance", "speed_up"),
    [(2, 174, 1e-2, 1), pytest.param(3, 1316, 4e-4, 10, marks=pytest.mark.slow)],
)
def test_against_the_plain_script(timed_run, show, folder, clusters, degree, steps, tolerance, speed_up):
    script = [sys.executable, "-m", "verification.benchmarks.plain_script", "clusters", degree]
    timed_command([*script, 60, folder / "plain.npz"])  # compiles its forms
    plain = timed_command([*script, steps, folder / "plain.npz"])
    values = dict(np.load(folder / "plain.npz"))
    plain_error = max(errors_at_nodes(values, clusters).values())
    show(f"plain script, P{degree}, {steps} steps", None, plain_error, plain)

    ours = timed_run(
        f"clusters, {tolerance:g}", solve("clusters", "--tolerance", tolerance), folder / "a.run"
    )
    found = load_run(folder / "a.run").evaluate_grid(values["x"], values["y"], values["t"])
    assert max(errors_at_nodes(values | found, clusters).values()) <= plain_error <= 5 * tolerance
    assert plain.wall_seconds >= speed_up * ours.wall_seconds


@pytest.mark.parametrize("ranks", [1, 2])
def test_ten_times_the_unknowns(timed_run, folder, clusters, ranks):
    command = ["mpirun", "-n", ranks, sys.executable, "-c", LARGE_SOLVE]
    timed_run(f"one solve with long steps, {ranks} rank(s)", command, folder / "large.run")
    large = load_run(folder / "large.run")
    assert large.details["ranks"] == ranks
    assert large.details["unknowns"] >= 10 * clusters.details["unknowns"]


@pytest.mark.parametrize("layout", ["40,000 points × 200 times", "a million scattered rows"])
def test_sampling(benchmark, publish, clusters, layout):
    case = clusters.case
    if "scattered" in layout:
        a, b, c = np.random.default_rng(0).random((3, 1_000_000))
        method, arguments = clusters.evaluate, (*case.disk.from_unit_square(a, b), c * case.duration)
    else:
        times = np.linspace(0, case.duration, 200)
        method, arguments = clusters.evaluate_grid, (*case.disk.sunflower(40_000), times)
    tracemalloc.start()
    start = time.perf_counter()
    values = benchmark.pedantic(method, arguments, rounds=1)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    extra = (peak - sum(value.nbytes for value in values.values())) / 1e9
    columns = ["all fields at", "wall time (s)", "memory beyond the answer (GB)"]
    publish(Section("The reference solver", [Table(columns, [[layout, seconds, extra]], "Sampling a run.")]))
    assert seconds <= (10 if "scattered" in layout else 20)
    assert extra <= 0.3
