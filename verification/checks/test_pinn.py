"""The fast PINN against answers that do not come from the finite-element solver, and its refusals."""

import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pinn
import reference
from tumor_model import (
    OSTEOSARCOMA,
    BlowUp,
    Parameter,
    SolverError,
    Species,
    TissueCase,
    load_case,
    load_run,
)
from tumor_model.runs.norms import ErrorGrid
from verification.proof.manufactured import manufacture
from verification.report import Section, Table

SHORT = load_case("ring", {"T": 30})


def show(publish, name, errors):
    table = Table(
        ["Check", "Worst field", "Relative L2 error"],
        [[name, max(errors, key=errors.get), max(errors.values())]],
    )
    publish(Section("The fast PINN against independent answers", [table]))


@pytest.mark.parametrize("scenario", ["ring", "clusters"])
def test_it_matches_the_check_values(scenario, pinn_run, publish):
    rows = np.genfromtxt(Path(__file__).parent / "data" / f"{scenario}.csv", delimiter=",", names=True)
    values = pinn_run(scenario).evaluate(rows["x"], rows["y"], rows["t"], rows.dtype.names[3:])
    errors = {name: np.linalg.norm(values[name] - rows[name]) / np.linalg.norm(rows[name]) for name in values}
    show(publish, f"check values, {scenario}", errors)
    assert max(errors.values()) < 1e-4


def test_it_matches_the_manufactured_solution_within_its_estimate(publish):
    made = manufacture()
    run, grid = pinn.solve(made.case), ErrorGrid.over(made.case)
    errors = grid.relative_errors(grid.sample(run), grid.sample(made.exact))
    show(publish, "manufactured solution", errors)
    assert all(errors[field] <= run.error_estimate[field] <= 1e-4 for field in errors)


def test_t_cells_come_back_on_time_after_their_collapse(publish):
    rates = {"tumor_width": np.inf, "alpha": 0, "delta_Tc": 0.406, "lambda_TcC": 6e-11, "lambda_MI": 0.004}
    case, times = load_case("uniform", rates), np.linspace(0, 500, 251)
    exact = reference.solve_well_mixed(case, times)
    values = pinn.solve(case).evaluate(0.003, 0.001, times)
    errors = {
        name: np.linalg.norm(values[name] - exact[name]) / np.linalg.norm(exact[name]) for name in exact
    }
    show(publish, "T-cell collapse", errors)
    assert max(errors.values()) < 1e-4
    assert exact["Tc"].min() < 1e-5 * exact["Tc"][0]
    np.testing.assert_allclose(values["Tc"], exact["Tc"], rtol=1e-3)


def test_a_new_species_with_a_dose_needs_no_change_to_the_solver():
    drug = Species(
        "drug",
        "a drug",
        scale=lambda q: 1.0,
        reaction=lambda s, q: q.dose * (1 + s.x / q.R) * s.exp(-s.t),
        initial=lambda s, q: 0.0,
    )
    parameters = (*OSTEOSARCOMA.parameters, Parameter("dose", 2.0, "1/day", "the dose"))
    model = replace(OSTEOSARCOMA, species=(*OSTEOSARCOMA.species, drug), parameters=parameters)
    case = TissueCase(model, "uniform", {"T": 5})
    x, y = case.disk.sunflower(20)
    values = pinn.solve(case).evaluate(x, y, 3.0)["drug"]
    np.testing.assert_allclose(values, 2 * (1 + x / 0.01) * (1 - np.exp(-3)), atol=1e-5)


def test_blow_up_is_refused_with_its_day_and_what_came_before_is_kept():
    with pytest.raises(BlowUp, match="day 156") as refusal:
        pinn.solve(load_case("uniform", {"lambda_MI": 0.04, "lambda_CM": 1e-10}))
    assert refusal.value.partial.status == "failed"
    assert refusal.value.partial.time_reached == refusal.value.day


def test_what_it_cannot_reach_is_refused():
    with pytest.raises(SolverError, match="rounding"):
        pinn.solve(SHORT, tolerance=1e-12)
    speck = {"shape": "gaussian", "peak": 1e9, "width": 1e-4, "centre": [0.008, 0]}
    with pytest.raises(SolverError, match="size limit"):
        pinn.solve(replace(SHORT, initial_fields={"M": speck}))


def values_of(run):
    return np.array(list(run.evaluate(*SHORT.disk.sunflower(30), np.linspace(0, 30, 30)).values()))


@pytest.fixture(scope="module")
def uninterrupted():
    return values_of(pinn.solve(SHORT))


def test_another_seed_gives_another_network(uninterrupted):
    assert not np.array_equal(values_of(pinn.solve(SHORT, seed=1)), uninterrupted)


@pytest.mark.parametrize("stop_in", ["round 1", "round 2"])
def test_an_interrupted_training_resumes_to_the_same_result(uninterrupted, tmp_path, stop_in):
    def interrupt(stage, fraction):
        if stop_in in stage and fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pinn.solve(SHORT, progress=interrupt, checkpoint=tmp_path / "a.run")
    seen = []
    resumed = pinn.solve(SHORT, progress=lambda *report: seen.append(report), checkpoint=tmp_path / "a.run")
    assert stop_in in seen[1][0]
    assert seen[1][1] > 0.2
    np.testing.assert_array_equal(values_of(resumed), uninterrupted)


def test_a_killed_command_resumes(uninterrupted, tmp_path, signalled):
    out = tmp_path / "a.run"
    words = ["solve", "ring", "--set", "T=30", "--solver", "pinn", "--out", out]
    assert signalled(signal.SIGKILL, words, seconds_between_checkpoints=0).returncode == -signal.SIGKILL
    assert load_run(out).status == "unfinished"
    again = subprocess.run(["pinncheck", *words], capture_output=True, text=True, check=True)
    assert "resuming" in again.stderr
    np.testing.assert_allclose(values_of(load_run(out)), uninterrupted, rtol=1e-6, atol=1e-12)


def test_a_tumour_that_falls_between_the_points_is_refused():
    with pytest.raises(SolverError, match="initial C changes within .* near x = "):
        pinn.solve(load_case("uniform", {"tumor_width": 1e-9, "T": 1}), tolerance=1e-2)


DEEPXDE = """
import numpy as np, pinn, pinn.paper
from dataclasses import replace
from pinn.framework import tf
from tumor_model import OSTEOSARCOMA, Species, TissueCase

tf.compat.v1.disable_eager_execution()
decaying = Species("C", "cells", lambda q: 1.0, lambda s, q: -s.max(0, s.C), lambda s, q: 1.0)
case = TissueCase(replace(OSTEOSARCOMA, species=(decaying,)), "uniform", {"T": 1})
run = pinn.solve(case)
pinn.export_saved_model(run, "model")
pinn.paper.solve(case, epochs=1, interior_points=10, biology_widths=(2,), mechanics_widths=(2,))
print(np.log(run.evaluate(0, 0, 1)["C"]).round(4), tf.executing_eagerly())
"""


def test_it_trains_after_eager_execution_was_switched_off_and_leaves_it_off(tmp_path):
    done = subprocess.run([sys.executable, "-c", DEEPXDE], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["-1.0", "False"], done.stderr
