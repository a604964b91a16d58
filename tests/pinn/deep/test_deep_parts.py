"""The pieces of the deep PINN that training would hide if they were slightly wrong."""

import numpy as np
import pytest

from pinn.deep import optimiser, sampling
from pinn.deep.blocks import decoupling_length
from pinn.deep.budget import Budget
from pinn.deep.coupling import demanded
from pinn.deep.fitting import Fitter
from pinn.deep.loss import Batch
from pinn.deep.network import empty_layers, layers_of, renewed, weight_count
from pinn.deep.opening import first_window
from pinn.deep.sizes import Sizes
from pinn.deep.spans import Schedule
from pinn.deep.state import Block, WindowState
from tumor_model import SolverError, load_case
from tumor_model.runs.representations.deep import DeepWindow, FieldNetwork, Span
from tumor_model.runs.representations.jets import tanh_pass

INTERVAL = {"shape": "interval", "x": [0, 1]}
COUPLED = {
    "duration": 2,
    "domain": {"shape": "box", "x": [0, 3], "y": [1, 2]},
    "fields": {
        "u": {"equation": "dt(u) = div(0.1*grad(u) - u*grad(c)) + 3*u*(1 - u)", "initial": "exp(-9*x^2)"},
        "c": {
            "equation": "dt(c + dx(u) + div(v)) = laplace(c) + u",
            "initial": "y",
            "boundary": {"top": "dn(c) = -c"},
        },
        "v": {"vector": True, "equation": "div(sym(grad(v)) - c*Id) = 0"},
    },
}


def opened(description):
    case = load_case(description).traced()
    fitter = Fitter(case, Budget(case, None), 0)
    return fitter, first_window(fitter, Schedule(case.problem))


def surveyed(fitter, state):
    survey = fitter.survey(state)
    survey.weigh(state.sizes.named(fitter.frame))
    return survey


def random_state(fitter, random):
    networks = []
    for unknown in fitter.problem.unknowns:
        count = len(unknown.columns)
        widths = 6, 3, 3, 3, count * (1 + 2 * unknown.vector)
        layers = layers_of(random.normal(0, 0.5, weight_count(widths)), widths)
        networks.append(FieldNetwork(layers, *random.uniform(0.5, 2, (2, count))))
    sizes = Sizes(*np.ones((3, len(fitter.frame.columns))))
    return WindowState(DeepWindow(Span(0, 2, 0.3), networks), None, sizes, np.empty((0, 3)), [Block((0,))])


@pytest.fixture(scope="module")
def coupled():
    case = load_case(COUPLED).traced()
    fitter = Fitter(case, Budget(case, None), 0)
    return fitter, random_state(fitter, np.random.default_rng(0))


@pytest.mark.parametrize("group", [(0,), (2, 1)])
def test_the_jacobian_matches_finite_differences(coupled, group):
    fitter, state = coupled
    assert fitter.frame.floors[0] > 0
    rows = surveyed(fitter, state).rows(400, fitter.columns(group))
    batch = Batch(fitter.problem, fitter.frame, state.window, group, rows)
    weights = batch.weights
    residuals, jacobian = batch.linearised(weights)
    assert residuals == pytest.approx(batch.residuals(weights))
    steps = 4e-3 * np.eye(weights.size)
    slopes = (
        np.array([batch.residuals(weights + step) - batch.residuals(weights - step) for step in steps]) / 8e-3
    )
    sizes = np.linalg.norm(slopes, axis=1)
    assert np.max(np.linalg.norm(jacobian.T - slopes, axis=1) / (sizes + 1e-2 * np.median(sizes))) < 5e-3


def test_the_derivatives_in_training_are_those_of_the_stored_fields(coupled):
    fitter, state = coupled
    survey, step = fitter.survey(state), 1e-4
    points, t = survey.points.positions, survey.fields["t"]

    def stored(dx=0, dy=0, dt=0):
        return state.window.values(fitter.frame, points + step * np.array([dx, dy]), t + step * dt)[:, -1]

    expected = {
        "vy": stored(),
        "dy(vy)": (stored(dy=1) - stored(dy=-1)) / (2 * step),
        "dx(dx(vy))": (stored(dx=1) - 2 * stored() + stored(dx=-1)) / step**2,
        "dx(dy(vy))": (stored(1, 1) - stored(1, -1) - stored(-1, 1) + stored(-1, -1)) / (4 * step**2),
        "dt(dy(vy))": (stored(0, 1, 1) - stored(0, 1, -1) - stored(0, -1, 1) + stored(0, -1, -1))
        / (4 * step**2),
    }
    for key, values in expected.items():
        assert survey.fields[key] == pytest.approx(values, abs=1e-4 * np.abs(values).max()), key


def test_new_units_leave_the_function_as_it_was():
    random = np.random.default_rng(1)
    inputs = random.uniform(-1, 1, (50, 2))
    *hidden, (matrix, biases) = renewed(empty_layers(2, 3), 5, inputs, 10, random, 1e-4)
    layers = [*hidden, (random.normal(size=matrix.shape), biases)]
    wider = renewed(layers, 9, inputs, 10, random, 1e-4)
    assert wider[0][1].size == 9
    assert tanh_pass(wider, inputs, [])["value"] == pytest.approx(tanh_pass(layers, inputs, [])["value"])


def test_a_cause_is_trained_first_and_held_to_what_its_effect_needs():
    fields = {
        "effect": {
            "equation": "0 = laplace(effect) - effect + 50*(cause - 1)",
            "boundary": {"all": "effect = 1"},
        },
        "cause": {"equation": "dt(cause) = -0.01*cause", "initial": "1"},
    }
    fitter, state = opened({"duration": 1, "domain": INTERVAL, "fields": fields})
    assert [block.group for block in state.blocks] == [(1,), (0,)]
    sizes = demanded(fitter.problem, surveyed(fitter, state), {"effect": 1.0, "cause": 1.0})
    assert sizes == pytest.approx({"effect": 1, "cause": (1 + np.pi**2) / 50})


def test_fields_that_would_diverge_if_trained_in_turn_are_trained_together():
    fields = {
        "c": {"equation": "dt(c) = laplace(mu)", "initial": "0.1*cos(pi*x)"},
        "mu": {"equation": "mu = c - 0.1*laplace(c)"},
        "other": {"equation": "dt(other) = c", "initial": "1"},
    }
    _, state = opened({"duration": 1, "domain": INTERVAL, "fields": fields})
    assert sorted(sorted(block.group) for block in state.blocks) == [[0, 1], [2]]


def test_too_many_weights_in_one_step_are_refused(coupled, monkeypatch):
    fitter, state = coupled
    monkeypatch.setattr("pinn.deep.fitting.MOST_WEIGHTS", 60)
    with pytest.raises(SolverError, match="must train u, c together, and their 98 weights"):
        fitter.descend(state, surveyed(fitter, state), Block((0, 1)))


def test_a_window_is_short_where_one_field_holds_another_in_check_at_a_small_spot():
    fields = {
        "v": {"equation": "dt(v) = 4*u*v - v", "initial": "0.1 + exp(-((x - 0.5)/0.03)^2)"},
        "u": {"equation": "dt(u) = -0.01*v", "initial": "exp(-((x - 0.5)/0.04)^4)"},
    }
    fitter, state = opened({"duration": 0.1, "domain": INTERVAL, "fields": fields})
    assert decoupling_length(fitter, state, surveyed(fitter, state), Span(0, 10, 10)) < 1.5 / 2


def test_points_gathered_about_anchors_still_integrate_without_bias():
    domain, random = load_case(COUPLED).domain, np.random.default_rng(2)
    points = sampling.inside(domain, 40_000, np.array([[2.9, 1.5, 0.9]]), random)
    assert np.mean(points.positions[:, 0]) > 1.9
    assert points.shares @ np.c_[np.ones(len(points)), points.positions] == pytest.approx(
        [1, 1.5, 1.5], rel=0.02
    )


def test_rows_are_chosen_with_the_chances_that_their_weights_assume():
    importance, random = np.r_[100.0, np.linspace(0.1, 2, 19)], np.random.default_rng(3)
    totals = np.zeros(20)
    for _ in range(3000):
        rows, chances = sampling.chosen(importance, 8, random)
        assert len(set(rows)) == 8
        totals[rows] += 1 / chances
    assert totals / 3000 == pytest.approx(1, abs=0.25)


def test_the_product_for_a_gpu_is_the_same(monkeypatch):
    jacobian = np.random.default_rng(4).normal(size=(30, 7))
    usual = optimiser.gram(jacobian)
    monkeypatch.setattr(optimiser, "has_gpu", lambda: True)
    assert np.tril(optimiser.gram(jacobian)) == pytest.approx(np.tril(usual))
