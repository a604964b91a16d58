"""Halve each term inside a PINN in turn. It must still finish, and then fail a check that it had passed.

A solver that gives up shows nothing of the check, so here a SolverError fails the test.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import pinn
import pinn.deep
from pinn import residuals
from tumor_model import load_case
from tumor_model.equations.arithmetic import Named
from tumor_model.equations.expression import field
from tumor_model.equations.problem import Balance, Problem
from tumor_model.library.tissue.scaling import ScaledProblem
from verification.checks.check_values import errors_against_check_values
from verification.report import Section, Table

FAST_LIMIT, DEEP_LIMIT = 1e-4, 1e-2


@pytest.fixture
def fails(publish):
    """fails(...) tells whether the error is beyond the limit."""

    def judge(caption, term, error, limit):
        table = Table(["term halved", "worst error", "limit"], [[term, error, limit]], caption)
        publish(Section("Mutations of the PINNs", [table]))
        return error > limit

    return judge


def halved(jet, *names):
    return Named(**{name: value / 2 if name in names else value for name, value in vars(jet).items()})


def in_species(*slopes_of_p):
    def mutate(right):
        return lambda problem, species, jets, *place: right(
            problem, species, jets | {"p": halved(jets["p"], *slopes_of_p)}, *place
        )

    return residuals, "species_balance", mutate


def in_argument(function, index, *names):
    """Of the arguments after the problem. Names choose among a jet's derivatives."""

    def mutate(right):
        def mutant(problem, *arguments):
            changed = halved(arguments[index], *names) if names else arguments[index] / 2
            return right(problem, *arguments[:index], changed, *arguments[index + 1 :])

        return mutant

    return residuals, function, mutate


def in_result(method):
    return ScaledProblem, method, lambda right: lambda *arguments: right(*arguments) / 2


FAST_MUTATIONS = {
    "none": (residuals, "species_balance", lambda right: right),
    "diffusion": in_result("diffusivity"),
    "reaction": in_result("reaction"),
    "advection": in_species("x", "y"),
    "dilution": in_species("laplacian"),
    "storage": in_argument("fluid_balance", 0, "t"),
    "dilation rate": in_argument("fluid_balance", 1),
    "force of the pressure": in_argument("force_balance", 2, "x", "y"),
    "force of the swelling": in_argument("force_balance", 3, "x", "y"),
    "traction of the swelling": in_argument("traction", 3, "value"),
}


@pytest.mark.parametrize("term", FAST_MUTATIONS)
def test_a_mutated_fast_pinn_fails_the_check_values(term, monkeypatch, fails):
    owner, name, mutate = FAST_MUTATIONS[term]
    monkeypatch.setattr(owner, name, mutate(getattr(owner, name)))
    monkeypatch.setattr("pinn.tracing._compiled_for", cache(lambda equations: {}))  # graphs of its own
    error = max(errors_against_check_values(pinn.solve(load_case("ring", {"T": 50}))).values())
    caption = "The fast PINN, against the check values of `ring` up to day 50."
    assert fails(caption, term, error, FAST_LIMIT) == (term != "none")


ROD = {
    "duration": 1,
    "domain": {"shape": "interval", "x": [0, 1]},
    "fields": {
        "u": {
            "equation": "dt(u) = 0.3*laplace(u) + 1 - u",
            "initial": "1 + 5*sin(2*x)",
            "boundary": {"left": "u = 1", "right": "dn(u) = 2*(u - 1)/tan(2)"},
        }
    },
    "events": [{"at": [0.5], "u": "(1 + u)/2"}],
}


def exact_rod(x, t):
    return 1 + 5 * np.sin(2 * x) * np.exp(-2.2 * t) / (1 + (t >= 0.5))


def in_balance(change):
    right = Balance.residual
    return lambda patch, case: patch.setattr(Balance, "residual", lambda b, axes: right(change(b), axes))


def in_start(patch, case):
    right = Problem.start
    patch.setattr(Problem, "start", lambda *arguments: {"u": right(*arguments)["u"] / 2})


def in_condition(kind):
    def mutate(patch, case):
        held = field("u") if kind == "value" else case.problem.balances["u"].normal_flux
        conditions = tuple(
            replace(c, given=c.given / 2, residual=held - c.given / 2) if c.kind == kind else c
            for c in case.problem.conditions
        )
        patch.setitem(vars(case.problem), "conditions", conditions)

    return mutate


def in_event(patch, case):
    (event,) = case.problem.events
    halfway = (field("u") + event.jumps["u"]) / 2
    patch.setitem(vars(case.problem), "events", (replace(event, jumps={"u": halfway}),))


DEEP_MUTATIONS = {
    "none": in_balance(lambda b: b),
    "storage": in_balance(lambda b: replace(b, storage=b.storage / 2)),
    "flux": in_balance(lambda b: replace(b, flux=(b.flux[0] / 2,))),
    "source": in_balance(lambda b: replace(b, source=b.source / 2)),
    "start": in_start,
    "boundary value": in_condition("value"),
    "boundary flux": in_condition("flux"),
    "jump at an event": in_event,
}


@pytest.mark.parametrize("term", DEEP_MUTATIONS)
def test_a_mutated_deep_pinn_fails_a_closed_form(term, monkeypatch, fails):
    case, x, t = load_case(ROD), np.linspace(0, 1, 41), np.linspace(0.01, 0.99, 50)[:, None]
    DEEP_MUTATIONS[term](monkeypatch, case)
    found = pinn.deep.solve(case, tolerance=DEEP_LIMIT).evaluate(x, t)["u"]
    error = np.linalg.norm(found - exact_rod(x, t)) / np.linalg.norm(exact_rod(x, t))
    caption = "The deep PINN, against the closed form for a rod with two kinds of condition and an event."
    assert fails(caption, term, error, DEEP_LIMIT) == (term != "none")
