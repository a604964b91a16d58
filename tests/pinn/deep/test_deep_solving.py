"""The deep PINN against closed forms, and as a product: resuming, time limits, export and `verify`."""

import json
from contextlib import suppress
from functools import partial
from itertools import groupby

import numpy as np
import pytest
from scipy.linalg import expm

import pinn.deep
import pinn.deep.budget
import pinn.deep.passes
from pinn.framework import tf
from tumor_model import InputError, SolverError, load_case, load_run
from verification import verify

INTERVAL = {"shape": "interval", "x": [0, 2]}
HALVED = {
    "duration": 1,
    "domain": INTERVAL,
    "fields": {"u": {"equation": "dt(u) = 0.1*laplace(u)", "initial": "300*(2 + cos(pi*x))"}},
    "events": [{"at": [0.4, 1], "u": "u/2"}],
}
STEADY = {
    "domain": INTERVAL,
    "fields": {
        "c": {"equation": "0 = laplace(c) - 4*c", "boundary": {"left": "c = 1e-6", "right": "dn(c) = -2*c"}}
    },
}
X, T = np.linspace(0, 2, 41), np.array([0, 0.2, 0.399, 0.4, 0.7, 0.999, 1])[:, None]
HALVED_EXACT = (
    300 * (2 + np.cos(np.pi * X) * np.exp(-0.1 * np.pi**2 * T)) / 2.0 ** (1 * (T >= 0.4) + (T >= 1))
)


def error(found, exact):
    return np.max(np.linalg.norm(found - exact, axis=-1) / np.linalg.norm(exact, axis=-1))


@pytest.fixture(scope="module")
def halved():
    return pinn.deep.solve(load_case(HALVED), tolerance=1e-2)


def test_fields_take_their_new_values_at_events_the_last_moment_included(halved):
    assert error(halved.evaluate(X, T)["u"], HALVED_EXACT) < 1e-2
    assert (halved.status, halved.time_reached, halved.error_estimate) == ("finished", 1, {})


def test_a_run_file_gives_the_same_values_and_true_derivatives(halved, tmp_path):
    halved.save(tmp_path / "a.run")
    run, x, step = load_run(tmp_path / "a.run"), X[1:-1], 1e-5
    assert np.array_equal(run.evaluate(X, T)["u"], halved.evaluate(X, T)["u"])
    for by, (dx, dt) in {"x": (step, 0), "t": (0, step)}.items():
        slope = (run.evaluate(x + dx, 0.6 + dt)["u"] - run.evaluate(x - dx, 0.6 - dt)["u"]) / (2 * step)
        assert error(run.evaluate(x, 0.6, derivative=by)["u"], slope) < 1e-6


def test_the_saved_model_gives_the_same_values_and_none_after_the_end(halved, tmp_path):
    pinn.export_saved_model(halved, tmp_path / "model")
    model, (x, t) = (
        tf.saved_model.load(str(tmp_path / "model")),
        (a.ravel() for a in np.broadcast_arrays(X, T)),
    )
    assert model(x, t)["u"].numpy() == pytest.approx(halved.evaluate(x, t)["u"], rel=1e-9)
    assert np.isnan(model(x, t + 1.1)["u"]).all()


@pytest.mark.parametrize("share", [0.001, 0.1])
def test_an_interrupted_training_resumes_to_the_same_network(halved, tmp_path, share):
    path, seen = tmp_path / "a.run", []

    def interrupt(stage, fraction):
        seen.append(fraction)
        if fraction >= share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pinn.deep.solve(halved.case, tolerance=1e-2, checkpoint=path, progress=interrupt)
    assert load_run(path).status == "unfinished"
    later = []
    run = pinn.deep.solve(
        halved.case, tolerance=1e-2, checkpoint=path, progress=lambda _, done: later.append(done)
    )
    assert later[1] == seen[-1]
    assert run.evaluate(X, T)["u"] == pytest.approx(halved.evaluate(X, T)["u"], rel=1e-9)


def test_later_passes_refine_the_first_and_resume_too(halved, tmp_path, monkeypatch):
    monkeypatch.setattr(pinn.deep.budget, "usual_minutes", lambda case: 0.05)
    solve = partial(pinn.deep.solve, halved.case, tolerance=1e-9, checkpoint=tmp_path / "a.run")

    def interrupt(stage, fraction):
        if "refining" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(progress=interrupt)
    rough = load_run(tmp_path / "a.run")
    assert (rough.status, rough.time_reached) == ("unfinished", 1)
    errors = [error(run.evaluate(X, T)["u"], HALVED_EXACT) for run in (rough, solve())]
    assert errors[1] < errors[0] / 2


def test_a_hard_problem_begins_again_with_more_time_unless_the_clock_limits_it(halved, monkeypatch):
    monkeypatch.setattr(pinn.deep.budget, "usual_minutes", lambda case: 0.02)
    monkeypatch.setattr(pinn.deep.passes, "HARD", 0)
    monkeypatch.setattr(pinn.deep.passes, "SECOND_TRY_BY", 0.6)
    for minutes, tries in {None: 2, 0.02: 1}.items():
        stages = []
        with suppress(SolverError):  # a busy machine may not finish by the clock
            pinn.deep.solve(
                halved.case,
                tolerance=1e-9,
                minutes=minutes,
                progress=lambda stage, _, seen=stages: seen.append(stage),
            )
        assert [word for word, _ in groupby(stage.split()[2] for stage in stages)].count("training") == tries


def test_a_time_limit_that_is_too_short_raises(halved):
    with pytest.raises(SolverError, match="--minutes"):
        pinn.deep.solve(halved.case, minutes=1e-5)


def test_a_steady_field_finds_its_own_size_and_exports_without_time(tmp_path):
    run = pinn.deep.solve(load_case(STEADY))
    assert error(run.evaluate(X)["c"], 1e-6 * np.exp(-2 * X)) < 1e-3
    pinn.export_saved_model(run, tmp_path / "model")
    found = tf.saved_model.load(str(tmp_path / "model"))(X)["c"].numpy()
    assert found == pytest.approx(run.evaluate(X)["c"], rel=1e-9, abs=0)


def test_a_seed_that_grows_is_kept_also_in_its_slope_and_its_export(tmp_path):
    field = {"equation": "dt(u) = 8*u*(1 - u)", "initial": "1e-3*exp(-2*x^2)"}
    run = pinn.deep.solve(
        load_case({"duration": 1, "domain": INTERVAL, "fields": {"u": field}}), tolerance=1e-2
    )
    assert run.representation.frame.floors[0] > 0
    assert error(run.evaluate(X, T)["u"], 1 / (1 + (1e3 * np.exp(2 * X**2) - 1) * np.exp(-8 * T))) < 1e-2
    u = run.evaluate(X, 0.7)["u"]
    assert error(run.evaluate(X, 0.7, derivative="t")["u"], 8 * u * (1 - u)) < 3e-2
    pinn.export_saved_model(run, tmp_path / "model")
    assert tf.saved_model.load(str(tmp_path / "model"))(X, 0.7 + 0 * X)["u"].numpy() == pytest.approx(u)


def test_a_source_that_is_a_brief_pulse_is_not_missed():
    field = {"equation": "dt(u) = 0.1*laplace(u) - 500*exp(-((t - 0.6137)/0.001)^2)*u", "initial": "1"}
    run = pinn.deep.solve(
        load_case({"duration": 1, "domain": INTERVAL, "fields": {"u": field}}), tolerance=1e-2
    )
    assert run.evaluate(X, 1)["u"] == pytest.approx(np.exp(-0.5 * np.sqrt(np.pi)), rel=1e-2)


def test_a_fourth_order_equation_is_solved_as_two_fields():
    fields = {
        "c": {"equation": "dt(c) = 0.1*laplace(mu)", "initial": "cos(pi*x)"},
        "mu": {"equation": "mu = c - 0.1*laplace(c)"},
    }
    run = pinn.deep.solve(load_case({"duration": 1, "domain": INTERVAL, "fields": fields}), tolerance=1e-2)
    exact = np.cos(np.pi * X) * np.exp(-0.1 * np.pi**2 * (1 + 0.1 * np.pi**2) * T)
    assert error(run.evaluate(X, T)["c"], exact) < 1e-2


def test_two_fields_in_a_fast_exchange_do_not_drift_together():
    fields = {
        "a": {"equation": "dt(a) = -300*(a - b)", "initial": "1 + x"},
        "b": {"equation": "dt(b) = 300*(a - b) - b", "initial": "1 + x"},
    }
    run = pinn.deep.solve(load_case({"duration": 1, "domain": INTERVAL, "fields": fields}), tolerance=3e-3)
    exact = (expm(np.array([[-300, 300], [300, -301]]) * T[1:, None]) @ [1, 1])[:, 1:] * (1 + X)
    assert error(run.evaluate(X, T[1:])["b"], exact) < 3e-3


def test_a_flux_that_jumps_is_refused_by_name():
    field = {"equation": "dt(u) = div((1 + step(x - 1))*grad(u))", "initial": "x"}
    with pytest.raises(InputError, match="equation of u has a step under div"):
        pinn.deep.solve(load_case({"duration": 1, "domain": INTERVAL, "fields": {"u": field}}))


@pytest.mark.parametrize("given", [{"minutes": 0}, {"minutes": np.nan}, {"tolerance": 2}, {"seed": -1}])
def test_bad_settings_are_refused(given):
    with pytest.raises(InputError):
        pinn.deep.settings(**given)


def test_verify_takes_the_deep_pinn_off_the_disk_and_reports_its_loss_beside_its_error(tmp_path):
    result = verify(load_case(STEADY), out=tmp_path)
    assert (result.verdict, result.candidate.solver) == ("pass", "pinn-deep")
    network = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))["network"]
    assert (network["trained"], network["loss"]) == ("every weight", result.candidate.details["loss"])
    assert "true error" in result.report.read_text(encoding="utf-8")
