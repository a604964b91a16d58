"""A Python model becomes text, and that text is the model."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from tumor_model import OSTEOSARCOMA, InputError, load_case
from tumor_model.equations.expression import Program, evaluate
from tumor_model.library.loading import PROBLEMS

RATE = {"kill": 1.0}
BALL = {"domain": {"shape": "ball", "radius": 0.01}}


def with_reaction(reaction):
    return load_case("uniform", model=OSTEOSARCOMA.with_species("N", reaction=reaction))


def source(case, **values):
    return evaluate(case.problem.balances["N"].source, {**case.problem.constants, **values})


def test_a_global_is_read_at_each_tracing_and_never_after(monkeypatch):
    case = with_reaction(lambda s, q: -RATE["kill"] * s.N)
    before = case.traced()
    monkeypatch.setitem(RATE, "kill", 3.0)
    assert (source(before, N=2), source(case, N=2)) == (-2, -6)
    assert case.identity != before.identity == pickle.loads(pickle.dumps(before)).identity


def test_a_parameter_that_decides_a_branch_is_traced_again_when_it_changes():
    case = with_reaction(lambda s, q: math.exp(q.nu) if q.alpha > 0.5 else -1.0).traced()
    assert source(case) == pytest.approx(math.exp(0.2))
    assert source(case.with_parameters(nu=0.3)) == pytest.approx(math.exp(0.3))
    assert source(case.with_parameters(alpha=0.1)) == -1


def test_numpy_and_a_parameter_named_like_the_time_span_are_traced():
    case = with_reaction(lambda s, q: np.where(s.t > q.T / 2, np.hypot(s.x, s.y), 0) + np.clip(s.N, 0, 1))
    assert source(case, t=300, x=3, y=4, N=7) == 6
    assert source(case, t=200, x=3, y=4, N=0.5) == 0.5


@pytest.mark.parametrize(
    "reaction", [lambda s, q: 1 if s.t > 3 else 0, lambda s, q: math.exp(s.N), lambda s, q: special.j0(s.x)]
)
def test_what_no_formula_can_hold_is_refused_by_name(reaction):
    with pytest.raises(InputError, match="the reaction of N cannot be written as a formula"):
        with_reaction(reaction).traced()


def test_a_species_may_be_called_z():
    z = replace(OSTEOSARCOMA["I"], name="z", reaction=lambda s, q: -s.z)
    case = load_case("ring", model=replace(OSTEOSARCOMA, species=(*OSTEOSARCOMA.species, z)))
    points = case.domain.samples(5)
    assert case.problem.start(points)["C"] == pytest.approx(load_case("ring").problem.start(points)["C"])
    assert evaluate(case.problem.balances["z"].source, {"z": 2}) == -2


def test_in_a_ball_the_starts_depend_on_the_distance_and_the_units_on_the_volume():
    case = load_case({"scenario": "ring"} | BALL)
    start = case.problem.start(0.003 * np.eye(3))
    assert start["C"] == pytest.approx(0.02 * 1.343e10 * np.exp(-9 / 8) * np.ones(3))
    radii = np.linspace(0, 0.01, 20001)
    bell = np.exp(-((radii - 0.005) ** 2) / 8e-6)
    mean = np.trapezoid(bell * radii**2, radii) / (0.01**3 / 3)
    assert start["M"] == pytest.approx(5e7 * np.exp(-0.5) / mean * np.ones(3), rel=1e-6)
    assert (case.field_units["C"], case.fields[-3:]) == ("cells/m³", ("ux", "uy", "uz"))


def test_a_scenario_refuses_a_domain_in_millimetres():
    with pytest.raises(InputError, match="scale = 0.001"):
        load_case({"domain": {"shape": "ball", "radius": 30}})


def test_the_variant_of_finite_growth_has_the_equations_that_are_typed_out():
    variant, typed = (
        load_case("uniform", model="finite-growth").problem,
        load_case(PROBLEMS["finite-growth"]).problem,
    )
    random, scales = np.random.default_rng(0), load_case("uniform").scales
    state = {"x": 0.001, "y": -0.002, "n[0]": 0.6, "n[1]": 0.8}
    for column, scale in scales.items():
        state[column] = scale * random.uniform(0.2, 0.6)
        state |= {f"d{axis}({column})": scale * random.uniform(-20, 20) for axis in "xy"}

    def values(problem):
        # The storage of p is given up to a constant.
        parts = [part for column, b in problem.balances.items() for part in b.parts[column == "p" :]]
        return Program([*parts, *(c.given for c in problem.conditions)])({**state, **problem.constants})

    assert values(variant) == pytest.approx(values(typed), rel=1e-9)


@pytest.mark.parametrize("at_zero", [0, 0.5, 1])
def test_heaviside_keeps_its_value_at_zero(at_zero):
    case = with_reaction(lambda s, q: np.heaviside(s.N, at_zero))
    assert [source(case, N=size) for size in (-1, 0, 1)] == [0, at_zero, 1]
