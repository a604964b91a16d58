"""The paper's recipe against Keras and the reference, and the audit's arguments against the reference."""

import numpy as np
import pytest

from pinn import paper
from pinn.paper.networks import Networks
from pinn.paper.points import shuffled_batches, training_sets
from tumor_model import load_case
from tumor_model.library.tissue.mechanics import lame
from tumor_model.library.tissue.scaling import ScaledProblem
from verification import verify
from verification.audit.measured import ErrorMeasure
from verification.audit.observations import DAYS, ObservedRun
from verification.benchmarks import deepxde_baseline, deepxde_training
from verification.report import Section, Table
from verification.verdicts.networks import trained_network


def test_training_matches_keras_adam_on_nested_tapes():
    import keras

    from pinn.framework import tf
    from pinn.paper.loss import loss_terms
    from pinn.paper.optimizer import Optimizer
    from verification.benchmarks.nested_tapes import nested_tapes

    sizes = {"interior_points": 60, "initial_points": 30, "boundary_points": 30, "batch_size": 30}
    recipe = paper.Recipe(epochs=3, ramp_epochs=2, biology_widths=(7, 7), mechanics_widths=(5,), **sizes)
    networks = Networks(load_case("clusters"), recipe)
    ours = Optimizer(networks)
    state, weights = ours.first_state, tf.Variable(ours.first_state[0])
    sets = training_sets(ScaledProblem(networks.case), recipe, np.random.default_rng(0))
    schedule = keras.optimizers.schedules.PolynomialDecay(1e-3, 6, 1e-5)
    adam = keras.optimizers.Adam(schedule, epsilon=1e-8, global_clipnorm=1.0)
    for epoch, ramp in enumerate([0.1, 0.55, 1.0]):
        state, _ = ours.epoch(state, epoch)
        for batch in shuffled_batches(sets, 2, np.random.default_rng([0, epoch + 1])):
            with tf.GradientTape() as tape:
                terms = loss_terms(networks, weights, tf.nest.map_structure(tf.constant, batch), nested_tapes)
                loss = (
                    ramp * (terms["biology"] + terms["mechanics"])
                    + 10 * terms["initial"]
                    + 5 * terms["boundary"]
                )
            adam.apply_gradients([(tape.gradient(loss, weights), weights)])
    assert np.abs(state[0] - ours.first_state[0]).max() > 3e-3
    np.testing.assert_allclose(state[0], weights, atol=1e-6, rtol=0)


def test_a_brief_training_and_the_quick_measure_of_its_error(reference_run, publish, monkeypatch):
    reference = reference_run("clusters")
    monkeypatch.setattr("verification.verdicts.main_job.solve_reference", lambda *arguments: reference)
    result = verify(reference.case, solver="pinn-paper", epochs=10)
    run = result.candidate
    assert (result.verdict, run.details["epochs"]) == ("fail", 10)
    assert "[50, 100, 100, 50] and [30, 60, 30]" in trained_network(run).size
    losses = run.details["losses"]["total"]
    standard, quick = ErrorMeasure.standard(reference).errors(run), ErrorMeasure.quick(reference).errors(run)
    rows = [["standard", *standard.values()], ["quick", *quick.values()]]
    caption = f"Errors after 10 epochs, as the loss fell from {losses[0]:.3g} to {losses[-1]:.3g}."
    publish(Section("The paper's recipe", [Table(["grid", *standard], rows, caption)]))
    assert losses[-1] < losses[0] / 2
    assert quick == pytest.approx(standard, rel=0.01)


@pytest.mark.parametrize("scenario", ["ring", "clusters"])
def test_the_reference_obeys_the_audits_arguments(reference_run, scenario):
    seen = ObservedRun(reference_run(scenario))
    q, means = seen.solution.case.q, seen.means
    assert seen.asymmetry(300) < 1e-5

    lam, mu = lame(q)
    volume = means["C"] / q.C0 + means["N"] / q.N0
    dilation = ((lam + 2 * mu / 3) * (volume[-1] - volume[0]) + q.alpha * means["p"][-1]) / (lam + mu)
    assert seen.rim_movement(500) == pytest.approx(q.R / 2 * dilation, rel=1e-4)

    lag = 1 - means["I"] / (q.lambda_ITc / q.delta_I * means["Tc"])
    rate = np.gradient(np.log(means["Tc"]), DAYS)
    assert lag[DAYS > 20] == pytest.approx(rate[DAYS > 20] / q.delta_I, abs=1e-5)

    day = seen.peak("N")[0]
    x, y, weights = seen.solution.case.disk.quadrature()
    at_peak = seen.solution.evaluate(x, y, day)
    made = q.alpha_NC * q.delta_CTc * (at_peak["Tc"] * at_peak["C"]) @ weights
    assert made == pytest.approx(q.delta_N * seen.mean("N", day), rel=5e-3)


@pytest.mark.slow
@pytest.mark.skipif(not deepxde_training.available(), reason="DeepXDE is not installed")
def test_the_deepxde_baseline_trains():
    case = load_case("clusters")
    run = deepxde_baseline.solve(case, 30)
    assert min(run.details["adam_steps"], run.details["lbfgs_steps"]) > 10
    assert run.details["loss"] < 0.9 * run.details["loss_after_adam"]
    x, y = case.disk.sunflower(200)
    assert run.evaluate(x, y, 0)["Tc"] == pytest.approx(case.initial(x, y)["Tc"], rel=0.3)
