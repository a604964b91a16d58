"""The deep PINN beside DeepXDE at equal CPU time, on typed problems."""

import pytest

import pinn.deep
import reference
from tumor_model import load_case
from tumor_model.runs.norms import ErrorGrid
from verification.benchmarks import deepxde_training, deepxde_typed
from verification.report import Section, Table

MINUTES = 0.5
OUT_OF_REACH = 1e-6  # as a tolerance, so that the deep PINN uses all its time


@pytest.mark.skipif(not deepxde_training.available(), reason="DeepXDE is not installed")
@pytest.mark.parametrize("name", deepxde_typed.PROBLEMS)
def test_the_deep_pinn_is_ten_times_more_accurate(benchmark, name, publish):
    truth = reference.solve(load_case(name))
    run = benchmark.pedantic(pinn.deep.solve, [name], {"tolerance": OUT_OF_REACH, "minutes": MINUTES})
    ours, seconds = ErrorGrid.following(truth, run).errors(run, truth)["u"], run.cost.cpu_seconds
    theirs = deepxde_typed.trained_error(truth, seconds)
    row = {
        "Problem": name,
        "CPU (s), each": seconds,
        "Deep PINN": ours,
        "DeepXDE": theirs["error"],
        "Ratio": round(theirs["error"] / ours),
        "DeepXDE's Adam steps": theirs["adam_steps"],
        "Its L-BFGS steps": theirs["lbfgs_steps"],
        "Reference's own error": truth.error_estimate["u"],
    }
    caption = (
        "Relative L2 error, with one seed. DeepXDE has the network of its own Burgers example, in float64, "
        "with a third of its time for Adam and the rest for L-BFGS. Its examples train for much longer. "
        "Its time leaves out start-up, and the deep PINN's includes the building of graphs."
    )
    publish(Section("The deep PINN beside DeepXDE", [Table(list(row), [list(row.values())], caption)]))
    assert theirs["error"] >= 10 * ours
