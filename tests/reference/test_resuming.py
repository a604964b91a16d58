"""A solve that is cut short goes on from its checkpoint, and two solves can run side by side."""

import subprocess
import sys

import pytest

import reference
from reference import journal
from reference.spectral import solver as spectral
from tumor_model import load_case, load_run
from tumor_model.runs.norms import ErrorGrid

DOSED = {
    "duration": 1,
    "domain": {"shape": "interval", "x": [0, 1]},
    "events": [{"at": [0.3, 0.8, 1], "u": "u/2"}],
    "fields": {
        "u": {"equation": "dt(u) = div(0.01*(1 + u)*grad(u)) + 5*u*(1 - u)*v", "initial": "exp(-30*x^2)"},
        "v": {"equation": "0 = laplace(v) - u*v", "boundary": {"right": "v = 1"}},
    },
}
CASES = {"general": (DOSED, {}, 1e-4), "spectral": ("uniform", {"T": 30}, 1e-2)}


@pytest.mark.parametrize("kind", CASES)
def test_a_solve_resumes_within_the_steps_that_it_had_reached(kind, tmp_path, monkeypatch):
    *named, tolerance = CASES[kind]
    case, path, seen = load_case(*named), tmp_path / "a.run", []
    monkeypatch.setattr(journal, "SECONDS_BETWEEN", 1e9)
    whole = reference.solve(case, tolerance=tolerance, checkpoint=path)
    assert not path.exists()  # a brief solve writes nothing

    def interrupting(stage, fraction):
        if "solving (" in stage and fraction > 0.5:
            if path.exists():
                raise KeyboardInterrupt
            monkeypatch.setattr(journal.Journal, "is_due", lambda self: True)

    with monkeypatch.context() as monkeypatch, pytest.raises(KeyboardInterrupt):
        reference.solve(case, tolerance=tolerance, checkpoint=path, progress=interrupting)
    unfinished = load_run(path)
    assert (unfinished.status, unfinished.time_reached > case.duration / 2) == ("unfinished", True)

    run = reference.solve(case, tolerance=tolerance, checkpoint=path, progress=lambda *at: seen.append(at))
    assert all(fraction == 1 for stage, fraction in seen if "fitting" in stage)
    assert min(f for stage, f in seen if "solving (" in stage) == unfinished.time_reached / case.duration
    assert (run.status, run.checkpoint, run.details["cells"]) == ("finished", {}, whole.details["cells"])
    assert run.cost.cpu_seconds > unfinished.cost.cpu_seconds
    assert max(ErrorGrid.following(run).errors(run, whole).values()) < tolerance / 10


ON_TWO_RANKS = """
import sys, reference, tumor_model
from reference import journal
case = tumor_model.load_case("burgers", {"duration": 0.1})
journal.SECONDS_BETWEEN, journal.WRITING_SHARE, seen = 0, 1e9, []
def interrupting(stage, fraction):
    if fraction > 0.3:
        raise tumor_model.InputError("cut short")
def solve(**options):
    return reference.solve(case, tolerance=1e-2, **options)
try:
    solve(checkpoint=sys.argv[1], progress=interrupting)
except tumor_model.InputError:
    journal.SECONDS_BETWEEN = 1e9
    runs = solve(checkpoint=sys.argv[1], progress=lambda stage, fraction: seen.append(fraction)), solve()
    first, second = (run.evaluate(0.3, 0.1)["u"] for run in runs)
    print(seen[0] > 0.3 and abs(first / second - 1) < 1e-3)
"""


def test_two_ranks_resume(tmp_path):
    command = ["mpirun", "-n", "2", sys.executable, "-c", ON_TWO_RANKS, tmp_path / "a.run"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert finished.stdout.count("True") == 2, finished.stdout + finished.stderr


@pytest.mark.slow
def test_a_pair_of_solves_gives_the_same_side_by_side(monkeypatch):
    case = load_case("uniform", {"T": 30})
    alone = reference.solve(case, tolerance=1e-2)
    monkeypatch.setattr(spectral, "WORTH_A_PROCESS", 0)
    monkeypatch.setattr(spectral, "worker_count", lambda: 2)
    stages = []
    shared = reference.solve(case, tolerance=1e-2, progress=lambda stage, _: stages.append(stage))
    assert not any("comparison" in stage for stage in stages)
    assert shared.error_estimate == pytest.approx(alone.error_estimate, rel=1e-3)
