"""Mutation testing: drop or flip each term in turn. A check that the right equations pass must then fail."""

import re
from dataclasses import replace

import pytest
import sympy

import reference
from meshes import RingLayout
from reference.spectral.elasticity import Elasticity
from reference.spectral.system import CoupledSystem
from reference.time_grids import gently_graded, ramped_steps
from tumor_model import OSTEOSARCOMA, InputError, SolverError, TissueCase
from tumor_model.equations.arithmetic import Named, State
from tumor_model.runs.norms import ErrorGrid
from verification.checks.check_values import errors_against_check_values
from verification.proof.manufactured import manufacture
from verification.report import Section, Table

MANUFACTURED_LIMIT, CHECK_VALUE_LIMIT = 1e-3, 1e-4
mutations = pytest.mark.parametrize("factor", [0, -1], ids=["dropped", "flipped"])

SPECIES_TERMS = ("change", "diffusion", "rim_flux", "advection", "dilution", "reaction", "source")
FLUID_TERMS = ("storage", "drainage", "rim_pressure")
SOLID_TERMS = ("pressure_stress", "swelling_stress", "body_force", "traction")
SOLVER_TERMS = dict.fromkeys(SPECIES_TERMS + FLUID_TERMS, CoupledSystem) | dict.fromkeys(
    SOLID_TERMS, Elasticity
)


ILL_POSED = "stop being parabolic|no stable solution|no unique solution"
MUTATIONS = {0: "dropped", -1: "flipped", 0.9: "10% too small"}


def outcome(solve, errors, limit):
    """The worst error, or the words that name an ill-posed problem. None if the solver merely gave up."""
    try:
        return max(errors(solve()).values())
    except (SolverError, InputError) as failure:
        partial = getattr(failure, "partial", None)
        if partial and (worst := max(errors(partial).values(), default=0)) > limit:
            return worst
        named = re.search(ILL_POSED, str(failure))
        return named and named[0]


@pytest.fixture
def caught(publish):
    def check(caption, term, factor, solve, errors, limit):
        """A solver that gives up shows nothing of the check, so a milder mutation must then be caught."""
        if (found := outcome(lambda: solve(factor), errors, limit)) is None:
            found = outcome(lambda: solve(0.9), errors, limit)
            mutation = f"{MUTATIONS[0.9]} ({MUTATIONS[factor]}, the solver gives up)"
        else:
            mutation = MUTATIONS[factor]
        table = Table(["term", "mutation", "worst error", "limit"], [[term, mutation, found, limit]], caption)
        publish(Section("Mutation testing of the reference", [table]))
        assert isinstance(found, str) or (found is not None and found > limit)

    return check


def test_a_solver_that_merely_gives_up_is_no_catch():
    def give_up():
        raise SolverError("the step did not converge")

    assert outcome(give_up, errors_against_check_values, CHECK_VALUE_LIMIT) is None


@pytest.fixture(scope="module")
def manufactured():
    made = manufacture()
    discretisation = reference.Discretisation(made.case, RingLayout((0.5, 1.0), 12), 4)

    def solve():
        return discretisation.solve(1e-5, times=ramped_steps(made.case.duration, 80))

    def errors(solution):
        # Near t = 0, p and u are too small for a relative error to say anything.
        early = solution.time_reached < made.case.duration / 10
        return {} if early else ErrorGrid.following(solution, values=200_000).errors(solution, made.exact)

    assert max(errors(solve()).values()) <= MANUFACTURED_LIMIT
    return solve, errors


@mutations
@pytest.mark.parametrize("term", SOLVER_TERMS)
def test_a_mutation_of_the_solver_fails_the_manufactured_solution(
    term, factor, manufactured, monkeypatch, caught
):
    right, (solve, errors) = getattr(SOLVER_TERMS[term], term), manufactured

    def mutated(factor):
        monkeypatch.setattr(SOLVER_TERMS[term], term, lambda *arguments: factor * right(*arguments))
        return solve()

    caption = "Mutations of the solver, against the manufactured solution."
    caught(caption, term, factor, mutated, errors, MANUFACTURED_LIMIT)


def reaction_mutants():
    """Every term of every reaction, as SymPy finds them."""
    parameters = {p.name: sympy.Symbol(p.name) for p in OSTEOSARCOMA.parameters}
    fields = {name: sympy.Symbol(name) for name in OSTEOSARCOMA.species_names}

    def mutation(species, term):
        value = sympy.lambdify([*parameters.values(), *fields.values()], term)

        def model(factor):
            def reaction(s, q):
                size = value(*(q[name] for name in parameters), *(s[name] for name in fields))
                return species.reaction(s, q) + (factor - 1) * size

            return OSTEOSARCOMA.with_species(species.name, reaction=reaction)

        return model

    return {
        f"{species.name}: {term}": mutation(species, term)
        for species in OSTEOSARCOMA.species
        for term in sympy.expand(species.reaction(State(**fields), Named(**parameters))).args
    }


def with_mechanics(coefficient):
    right = getattr(OSTEOSARCOMA.mechanics, coefficient)
    return lambda f: replace(
        OSTEOSARCOMA, mechanics=replace(OSTEOSARCOMA.mechanics, **{coefficient: lambda q: f * right(q)})
    )


SHARED_TERMS = reaction_mutants() | {
    "σ: 2μ ε": with_mechanics("shear"),
    "σ: λ ∇·u": with_mechanics("stiffness"),
    "σ: alpha p": with_mechanics("pressure_share"),
    "σ: K ΔV": with_mechanics("bulk"),
    "V: C/C0": lambda f: OSTEOSARCOMA.with_species("C", volume=lambda q: f / q.C0),
    "V: N/N0": lambda f: OSTEOSARCOMA.with_species("N", volume=lambda q: f / q.N0),
    "content: c0 p": with_mechanics("storage"),
    "content: alpha ∇·u": with_mechanics("uptake"),
    "v: kappa ∇p": with_mechanics("mobility"),
}
SHARED_CAPTION = "Mutations of the shared equations, against the check values of `ring` up to day 50."


@pytest.fixture(scope="module")
def ring():
    def solve(model, times=None):
        layout = RingLayout((0.2, 0.4, 0.6, 0.78, 0.9, 0.97, 1.0))
        return reference.Discretisation(TissueCase(model, "ring", {"T": 50}), layout, 4).solve(
            5e-6, times=times
        )

    times = gently_graded(solve(OSTEOSARCOMA).representation.times)[1:]
    assert max(errors_against_check_values(solve(OSTEOSARCOMA, times)).values()) <= CHECK_VALUE_LIMIT
    return lambda model: solve(model, times)


def check_value_errors(solution):
    """None for a run that stops so early that few rows, or none, can be compared."""
    return errors_against_check_values(solution) if solution.time_reached >= 10 else {}


@mutations
@pytest.mark.parametrize("term", SHARED_TERMS)
def test_a_mutation_of_the_shared_equations_fails_the_check_values(term, factor, ring, caught):
    mutated = SHARED_TERMS[term]
    caught(SHARED_CAPTION, term, factor, lambda f: ring(mutated(f)), check_value_errors, CHECK_VALUE_LIMIT)


@pytest.mark.parametrize("name", ["C", "M", "Tc"])
@pytest.mark.parametrize("term", ["advection", "diffusion"])
def test_a_species_that_loses_its_transport_fails_the_check_values(name, term, ring, caught):
    if term == "advection":
        model = OSTEOSARCOMA.with_species(name, advected=False)
    else:
        faint = [replace(p, default=1e-30) if p.name == f"D_{name}" else p for p in OSTEOSARCOMA.parameters]
        model = replace(OSTEOSARCOMA, parameters=tuple(faint))
    caught(SHARED_CAPTION, f"{name}: {term}", 0, lambda _: ring(model), check_value_errors, CHECK_VALUE_LIMIT)
