"""The general reference on manufactured solutions, and against the spectral one."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf

import reference
from tumor_model import load_case
from tumor_model.runs.norms import ErrorGrid
from verification.proof import orders
from verification.proof.evidence import Claim, Evidence
from verification.proof.known_answers import against_manufactured
from verification.proof.manufactured import BALANCED
from verification.proof.manufacturing import manufacture_for
from verification.proof.random_problems import random_problem


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(s, marks=pytest.mark.slow) for s in range(8, 60))]
)
def test_the_estimate_holds_on_random_problems(seed):
    evidence = against_manufactured(random_problem(seed))
    assert evidence.claims
    assert evidence.failures == []
    assert max(claim.value for claim in evidence.claims) <= 1e-5


@pytest.mark.parametrize(("name", "diffusivity"), [("acid-invasion", 0.1), ("chemotaxis", 0.004)])
def test_orders_of_the_general_elements(name, diffusivity, holds):
    case = load_case(name, {"duration": 1, "D": diffusivity})
    made = manufacture_for(case, dict.fromkeys(case.fields, (0, 1)))
    holds(orders.order_in_space(made, 3))
    if case.domain.dimension == 1:
        holds(orders.order_in_time(made))


@pytest.mark.slow
def test_orders_of_the_tissue_on_the_ball(holds):
    case = load_case({"scenario": "uniform", "domain": {"shape": "ball", "radius": 0.01}}, BALANCED)
    sizes = case.scales | {"p": 2e4} | dict.fromkeys(("ux", "uy", "uz"), 0.003)
    made = manufacture_for(case, {c: (0, size) for c, size in sizes.items()})
    # From fewer cells, nearly all of which touch the rim, even the best approximation falls short of order 3.
    holds(orders.order_in_space(made, 2, meshes=2, cells_across=5))


@pytest.mark.parametrize(("days", "tolerance"), [(30, 1e-4), pytest.param(500, 1e-5, marks=pytest.mark.slow)])
def test_biots_equations_typed_reproduce_ring(days, tolerance, holds):
    mean = 2 * 0.5 * 0.2 * np.sqrt(2 * np.pi) * erf(0.5 / (0.2 * np.sqrt(2)))
    typed = load_case(Path(__file__).parent / "data/typed-ring.toml", {"ring_mean": mean, "duration": days})
    general = reference.solve(typed, tolerance=tolerance)
    spectral = reference.solve(load_case("ring", {"T": days}), tolerance=tolerance / 5)
    assert (general.representation.kind, spectral.representation.kind) == ("elements", "mesh")
    errors = ErrorGrid.following(spectral).errors(general, spectral)
    claims = [Claim(f"difference in {name}", error, at_most=tolerance) for name, error in errors.items()]
    holds(Evidence("Biot's equations, typed, against the built-in ring", [], claims))


def test_converge_manufactures_a_solution_for_a_typed_problem(tmp_path):
    words = ["converge", "acid-invasion", "--set", "duration=2", "--out", tmp_path, "--json"]
    command = [sys.executable, "-c", "from pinncheck import main; main()", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    titles = [study["title"] for study in json.loads(done.stdout)["studies"]]
    assert len(titles) == 4
    assert "manufactured" in titles[-1]
    page = (tmp_path / "report.html").read_text()
    assert "<math" in page
    assert not any(word in page for word in ("osteosarcoma", " day", " disk"))
