"""Our assembly by matrix products, against DOLFINx's own of the same weak form."""

import basix.ufl
import dolfinx
import numpy as np
import pytest
import ufl

from meshes.simplex import simplex_mesh
from reference.general import blocks
from reference.general.cells import Cells
from reference.general.equations import Equations
from reference.general.forms import Form
from reference.general.formulas import Instant
from reference.general.newton import Newton
from reference.general.system import System
from tumor_model import load_case


def system_for(domain, fields, size, degree):
    case = load_case({"duration": 1, "domain": domain, "fields": fields})
    return System(case, Equations(case.problem), Cells(simplex_mesh(case.domain, size, 2)), degree)


@pytest.mark.parametrize("shape", ["disk", "ball"])
def test_the_residual_on_curved_cells_is_that_of_ufl(shape):
    u = {
        "equation": "dt(u^2) = div((1 + u^2)*grad(u) + u*y*grad(x)) + t*dx(u)",
        "initial": "2 + sin(x + 2*y)",
        "boundary": {"all": "dn(u) = x - u"},
    }
    system = system_for({"shape": shape, "radius": 1}, {"u": u}, 0.9, 3)
    ours = Form(system.assembler, {"u": system.equations.step("u")})(system.start_at_nodes, Instant(0.5, 3.0))

    mesh, element = system.cells.mesh, system.layout.spaces["u"].element
    space = dolfinx.fem.functionspace(mesh, basix.ufl.wrap_element(element))
    u, phi = dolfinx.fem.Function(space), ufl.TestFunction(space)
    u.x.array[:] = system.start_at_nodes
    x, n, rule = (
        ufl.SpatialCoordinate(mesh),
        ufl.FacetNormal(mesh),
        {"quadrature_degree": 7, "quadrature_rule": "xiao_gimbutas"},
    )
    flux = (1 + u**2) * ufl.grad(u) + u * x[1] * ufl.grad(x[0])
    form = ((3 * u**2 - 0.5 * u.dx(0)) * phi + ufl.dot(flux, ufl.grad(phi))) * ufl.dx(metadata=rule)
    form -= ((1 + u**2) * (x[0] - u) + u * x[1] * n[0]) * phi * ufl.ds(degree=7)
    theirs = dolfinx.fem.assemble_vector(dolfinx.fem.form(form)).array
    assert ours == pytest.approx(theirs, abs=1e-11)


COUPLED = {
    "c": {
        "equation": "dt(c*(1 + div(u))) = div((1 + c^2)*grad(c) - c*u) - c^3",
        "initial": "1 + x*y",
        "boundary": {"all": "dn(c) = -c*ux"},
    },
    "u": {
        "vector": True,
        "equation": "div((1 + c)*sym(grad(u)) - c*Id) = u",
        "initial": "0.1*grad(sin(x)*y)",
    },
}


@pytest.mark.parametrize(("multigrid", "accuracy"), [(False, 1e-5), (True, 0.2)])
def test_the_jacobian_undoes_a_small_change(monkeypatch, multigrid, accuracy):
    monkeypatch.setitem(blocks.MOST_FACTORISED, 2, 0 if multigrid else np.inf)
    system = system_for({"shape": "disk", "radius": 1}, COUPLED, 0.6, 2)
    newton, state, now = Newton(system, coupled=True), system.start_at_nodes, Instant(0.0, 5.0)
    newton.use({column: system.equations.step(column) for column in system.case.fields})
    newton.linearise(state, now)
    change = 1e-8 * np.random.default_rng(0).standard_normal(state.size)
    left = system.norms(change + newton.response(state, change, now)) / system.norms(change)
    assert left.max() < accuracy
