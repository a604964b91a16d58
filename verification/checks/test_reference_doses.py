"""The reference and the well-mixed solver miss no dose, source or event."""

import math
from dataclasses import replace

import numpy as np
import pytest
from mpi4py import MPI

import reference
from meshes import RingLayout
from reference.journal import Journal
from reference.spectral import solver as spectral
from reference.spectral.sources import BeyondRings
from tumor_model import OSTEOSARCOMA, InputError, SolverError, TissueCase, load_case, load_run
from tumor_model.equations import sharpness
from tumor_model.library.loading import as_case
from verification.checks.dosed_models import (
    CHEMO,
    FROM_ZERO,
    INJECTION,
    ROBERTSON,
    SIGNED,
    SPOT,
    TWO_DOSES,
    model,
    species,
)
from verification.proof.random_doses import random_doses

FEW_CELLS, UNIFORM = RingLayout((0.5, 1.0)), {"tumor_width": np.inf, "alpha": 0}
BRIEF_CHEMO = TissueCase(CHEMO, "uniform", UNIFORM | {"hours": 0.25, "first": 30.02, "T": 140})
slow = pytest.mark.slow


def last_means(solution):
    points, weights = solution.quadrature()
    return {name: v[0] @ weights for name, v in solution.on_grid(points, [solution.time_reached]).items()}


def on_few_cells(case):
    """Enough where nothing varies in space."""
    return reference.Discretisation(case, FEW_CELLS, 3).solve(1e-6)


def test_a_small_dose_beside_a_large_one():
    case = TissueCase(TWO_DOSES, "uniform")
    assert last_means(reference.solve(case, tolerance=2e-4))["C"] == pytest.approx(math.exp(0.9), rel=2e-4)
    assert reference.solve_well_mixed(case, 500)["C"] == pytest.approx(math.exp(0.9), rel=1e-8)


def test_a_brief_injection_at_the_centre():
    solution = reference.solve(TissueCase(INJECTION, "uniform"), tolerance=1e-3)
    assert last_means(solution)["C"] == pytest.approx(0.62303, rel=2e-4)


def test_rings_refuse_a_spot_off_the_centre_and_name_it():
    case, comm = TissueCase(SPOT, "uniform", {"T": 20}), MPI.COMM_SELF
    with pytest.raises(BeyondRings, match=r"equation of C .* x = 0.0031\d* m, y = 0.0043\d* m"):
        spectral.solve(case, tolerance=1e-3, progress=print, comm=comm, journal=Journal(case, comm))


def test_the_general_elements_then_resolve_it():
    solution = reference.solve(TissueCase(SPOT, "uniform", {"T": 20}), tolerance=3e-3)
    assert last_means(solution)["C"] == pytest.approx(1.16, rel=1e-3)


def test_six_doses_of_a_quarter_of_an_hour():
    mixed = reference.solve_well_mixed(BRIEF_CHEMO, 140, tolerance=1e-6)["C"]
    assert mixed / BRIEF_CHEMO.q.C0 == pytest.approx(0.216, abs=5e-4)
    assert last_means(on_few_cells(BRIEF_CHEMO))["C"] == pytest.approx(mixed, rel=3e-4)


@slow
def test_six_doses_to_the_default_tolerance():
    mixed = reference.solve_well_mixed(BRIEF_CHEMO, 140)["C"]
    assert last_means(reference.solve(BRIEF_CHEMO))["C"] == pytest.approx(mixed, rel=2e-5)


@pytest.mark.parametrize("rate", [33, 1e9])
def test_a_species_may_start_at_zero_however_fast_it_moves(rate):
    found = on_few_cells(TissueCase(FROM_ZERO, "uniform", {"rate": rate})).evaluate(0, 0, [1 / rate, 500])
    assert found["C"] == pytest.approx([1 - math.exp(-1), 1], rel=1e-4)


def test_interferon_may_start_at_zero():
    case = load_case("uniform", UNIFORM | {"I_initial": 0, "T": 5})
    found = reference.solve(case, tolerance=1e-3).evaluate(0, 0, [0.03, 5])["I"]
    assert found == pytest.approx(reference.solve_well_mixed(case, [0.03, 5])["I"], rel=1e-3)


def test_robertsons_kinetics():
    case = TissueCase(ROBERTSON, "uniform", {"T": 40})
    known = [0.7158270687, 9.185534765e-6, 0.2841637457]  # the usual check values at t = 40
    assert list(reference.solve_well_mixed(case, 40).values()) == pytest.approx(known, rel=1e-8)
    assert list(last_means(reference.solve(case, tolerance=1e-3)).values())[:3] == pytest.approx(
        known, rel=1e-3
    )


def test_a_species_may_be_negative():
    times = np.linspace(0, 4, 9)
    solution = reference.solve(TissueCase(SIGNED, "uniform", {"T": 4}), tolerance=1e-3)
    assert solution.evaluate(0, 0, times)["A"] == pytest.approx(np.cos(times), abs=1e-3)


def test_a_drug_that_has_all_but_gone_takes_its_next_dose():
    drug = species("C", lambda s, q: 100 * s.step(0.01 - (s.t - 30 * s.floor(s.t / 30))) - 20 * s.C, 0.0)
    case, peak = TissueCase(model(drug), "uniform", {"T": 90}), 5 * (1 - math.exp(-0.2))
    assert on_few_cells(case).evaluate(0, 0, [0.01, 60.01])["C"] == pytest.approx(peak, rel=1e-3)
    assert reference.solve_well_mixed(case, [0.01, 60.01])["C"] == pytest.approx(peak, rel=1e-8)


def test_an_event_has_its_old_value_before_its_time_and_its_new_one_at_it(tmp_path):
    growing = model(species("C", lambda s, q: 0.1 * s.C, 1.0)).with_event([4, 10], C=lambda s, q: 0.4 * s.C)
    case, times = TissueCase(growing, "uniform", {"T": 10}), np.array([np.nextafter(4, 0), 4, 7, 10])
    exact = np.exp(0.1 * times) * [1, 0.4, 0.4, 0.16]
    reference.solve(case, tolerance=1e-3).save(tmp_path / "a.run")
    assert load_run(tmp_path / "a.run").evaluate(0, 0, times)["C"] == pytest.approx(exact, rel=1e-3)
    assert reference.solve_well_mixed(case, times)["C"] == pytest.approx(exact, rel=1e-8)


def test_a_sudden_kill_raises_the_pressure_of_undrained_tissue():
    killed = OSTEOSARCOMA.with_event(0.5, C=lambda s, q: 0.4 * s.C)
    case = TissueCase(killed, "uniform", {"tumor_width": np.inf, "T": 0.6})
    solution = reference.Discretisation(case, RingLayout((0.5, 0.9, 0.99, 0.999, 1.0)), 4).solve(1e-3)
    found, q = solution.evaluate(0, 0, [np.nextafter(0.5, 0), 0.5]), case.q
    # A free disk shrinks evenly, and keeps its fluid: c0 p + alpha ∇·u does not change.
    lam, mu = q.E * q.nu / (1 + q.nu) / (1 - 2 * q.nu), q.E / 2 / (1 + q.nu)
    load = (lam + 2 * mu / 3) * 0.6 * found["C"][0] / q.C0
    assert np.diff(found["p"])[0] == pytest.approx(
        q.alpha * load / (q.c0 * (lam + mu) + q.alpha**2), rel=1e-3
    )


def test_a_solve_like_another_follows_a_dose_that_has_moved():
    first = on_few_cells(BRIEF_CHEMO.with_parameters(T=35))
    moved = first.case.with_parameters(first=33.3)
    again = reference.solve(moved, like=first)
    assert again.details["radii"] == first.details["radii"]
    exact = reference.solve_well_mixed(moved, [33, 35], tolerance=1e-6)["C"]
    assert again.evaluate(0, 0, [33, 35])["C"] == pytest.approx(exact, rel=1e-4)


def typed(equation, **more):
    field = {"equation": equation, "initial": "2*x"}
    return as_case(
        {"duration": 1, "domain": {"shape": "interval", "x": [0, 1]}, "fields": {"u": field}} | more
    )


def test_a_typed_problem_can_be_well_mixed():
    case = typed("dt(u^2) = laplace(u) + 3", events=[{"at": [1], "u": "u/2"}])
    assert reference.solve_well_mixed(case, [[1, 0], [1 / 3, 1]])["u"] == pytest.approx(
        np.sqrt([[1, 1], [2, 1]])
    )


def test_a_source_at_one_place_is_not_well_mixed():
    with pytest.raises(InputError, match="equation of C depends on position"):
        reference.solve_well_mixed(TissueCase(INJECTION, "uniform"), 500)


@pytest.mark.parametrize(
    "case",
    [
        TissueCase(
            TWO_DOSES.with_species("C", reaction=lambda s, q: -s.exp(-1e6 * (s.t - 205) ** 2) * 99), "uniform"
        ),
        TissueCase(SPOT, "uniform", {"T": 20}),
    ],
    ids=["a dose", "a spot"],
)
def test_the_balance_refuses_what_a_blind_search_has_missed(case, monkeypatch):
    search = sharpness._search

    def blind(problem):
        return replace(search(problem), time_edges=np.array([0, problem.duration]), features=())

    monkeypatch.setattr(sharpness, "_search", blind)
    with pytest.raises(SolverError, match="balance of C does not close") as caught:
        reference.solve(case, tolerance=1e-3)
    assert caught.value.partial.error_estimate["C"] > 0.05


def check_draw(seed, dimension, tolerance, kind=None):
    drawn = random_doses(seed, kind, dimension)
    solution = reference.solve(drawn.case, tolerance=tolerance)
    assert drawn.error(solution) <= min(tolerance, 3 * solution.error_estimate["C"] + 1e-7)


@pytest.mark.parametrize("seed", [*range(5), *(pytest.param(s, marks=slow) for s in range(5, 90))])
def test_random_doses_and_sources_on_a_line(seed):
    check_draw(seed, 1, 1e-4)


@pytest.mark.parametrize("seed", [100, *(pytest.param(s, marks=slow) for s in range(101, 115))])
def test_random_kills_on_the_disk(seed):
    check_draw(seed, 2, 2e-4, "kills")


@slow
@pytest.mark.parametrize("kind", ["spots", "injections"])
@pytest.mark.parametrize("seed", range(200, 206))
def test_random_sources_on_the_disk_are_resolved_or_refused_with_their_place(seed, kind):
    try:
        check_draw(seed, 2, 1e-3, kind)
    except SolverError as refusal:
        assert "near x = " in str(refusal)


@pytest.mark.parametrize("seed", [*range(300, 305), *(pytest.param(s, marks=slow) for s in range(305, 400))])
def test_random_kills_in_a_well_mixed_system(seed):
    drawn, times = random_doses(seed, "kills", 1), np.linspace(0, 100, 33)
    found = reference.solve_well_mixed(drawn.case, times, tolerance=1e-8)["C"]
    assert found == pytest.approx(drawn.mean(times), rel=1e-6)
