"""The reference against answers that do not come from it."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import reference
from tumor_model import OSTEOSARCOMA
from tumor_model.runs.norms import ErrorGrid
from verification.checks.check_values import errors_against_check_values
from verification.proof import network, orders
from verification.proof.balance import balances
from verification.proof.closed_forms import CLOSED_FORMS
from verification.proof.evidence import Claim, Evidence
from verification.proof.known_answers import against_closed_form
from verification.proof.manufactured import manufacture
from verification.proof.suite import DEGREES
from verification.proof.typed_forms import TYPED_FORMS, cryer_sphere, sphere_in_a_host


@pytest.fixture(scope="module")
def made():
    return manufacture()


@pytest.mark.parametrize("scenario", ["ring", "clusters"])
def test_check_values(scenario, reference_run, holds):
    errors = errors_against_check_values(reference_run(scenario))
    claims = [Claim(f"{scenario}: error in {name}", error, at_most=1e-4) for name, error in errors.items()]
    text = "Relative L2 errors over 600 values from an independent Zernike–Galerkin solver."
    holds(Evidence("The reference against check values", [text], claims))


@pytest.mark.parametrize("degree", DEGREES)
def test_order_in_space(made, degree, holds):
    holds(orders.order_in_space(made, degree))


def test_order_in_time(made, holds):
    holds(orders.order_in_time(made))


def test_the_pinn_improves_with_size(made, holds):
    holds(network.error_against_size(made))


@pytest.mark.parametrize("form", CLOSED_FORMS)
def test_closed_forms(form, holds):
    holds(against_closed_form(form()))


@pytest.mark.parametrize("form", TYPED_FORMS)
def test_typed_closed_forms(form, holds):
    holds(against_closed_form(form()))


@pytest.mark.slow
def test_cryers_sphere(holds):
    # The drained skin starts infinitely thin, so the fixed mesh is judged once it has thickened.
    form, centre = cryer_sphere(), np.zeros((1, 3))
    run = reference.solve_fixed(form.case, 0.4, 5, 1e-5)
    grid = ErrorGrid.over(form.case)
    late = grid.times >= form.case.duration / 20
    grid = replace(grid, times=grid.times[late], time_weights=grid.time_weights[late])
    error = grid.relative_errors(grid.sample(run, ["p"]), form.exact(grid.points, grid.times[:, None]))["p"]
    peak = (
        run.on_grid(centre, grid.times, ["p"])["p"].max() / form.exact(centre, grid.times[:, None])["p"].max()
    )
    claims = [
        Claim("error in p", error, at_most=1e-3),
        Claim("peak at the centre, over the series'", peak, 0.999, 1.001),
    ]
    holds(Evidence(form.name, ["From a twentieth of the time span on."], claims))


@pytest.mark.slow
def test_the_estimate_holds_on_cryers_sphere_from_its_start(holds):
    holds(against_closed_form(replace(cryer_sphere(), tolerance=3e-2)))


@pytest.mark.slow
def test_a_sphere_that_grows_in_a_host(holds):
    form = sphere_in_a_host()
    run = reference.solve_fixed(form.case, 0.4, 4, 1e-6)
    grid = ErrorGrid.following(run)
    errors = grid.relative_errors(grid.sample(run), form.exact(grid.points, grid.times[:, None]))
    claims = [Claim(f"error in {field}", error, at_most=1e-3) for field, error in errors.items()]
    holds(Evidence(form.name, ["At finite strain, in an incompressible neo-Hookean solid."], claims))


@pytest.mark.parametrize("scenario", OSTEOSARCOMA.scenarios)
def test_balances(scenario, reference_run, holds):
    holds(balances(reference_run(scenario)))


def test_converge_refines_a_users_case(tmp_path):
    words = ["converge", "ring", "--set", "T=30", "--study", "case", "--out", tmp_path, "--json"]
    command = [sys.executable, "-c", "from pinncheck import main; main()", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    space, time = json.loads(done.stdout)["studies"]
    assert "data:image/png" in (tmp_path / "report.html").read_text()
    assert np.array(space["cells"]).tolist() == [space["cells"][0] * n for n in (1, 4, 16)]
    for name in ("C", "M"):
        assert space["fields"][name]["order"] == pytest.approx(4, abs=0.7)
        assert time["fields"][name]["order"] == pytest.approx(5, abs=0.5), time["fields"]
    for field in space["fields"].values():
        assert abs(field["richardson"] / field["value"] - 1) <= field["gci"] < 1e-4
