"""A manufactured solution for the solvers on the disk: SymPy finds the sources from the strong form."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy
from sympy import cos, sin

from tumor_model import OSTEOSARCOMA, Forcing, Model, TissueCase
from tumor_model.equations.arithmetic import State
from tumor_model.equations.expression import coordinate
from tumor_model.equations.tracing import Trace, expression_of
from tumor_model.library.tissue.mechanics import lame
from tumor_model.runs.representations import Arrays
from verification.proof.exact import exact_solution
from verification.proof.manufacturing import Manufactured

x, y, t = sympy.symbols("x y t", real=True)
Formulas = Mapping[str, sympy.Expr]

# Each term of each equation then changes its field by a few tenths of its scale a day.
BALANCED = {
    "T": 2.0, "R": 0.01, "E": 7.2e4, "nu": 0.3, "alpha": 0.7, "c0": 1e-5, "kappa": 1e-14,
    "C0": 1e10, "N0": 4e9, "Tc0": 2e7, "M_mean": 5e7, "D_C": 1.5e-5, "D_M": 2.5e-5, "D_Tc": 1e-5,
    "lambda_C": 1.0, "lambda_CM": 1.2e-8, "delta_CTc": 3e-8, "delta_CI": 0.5, "delta_C": 0.35,
    "lambda_MI": 0.7, "delta_M": 0.5, "lambda_TcC": 8e-11, "delta_Tc": 0.45,
    "alpha_NC": 0.6, "delta_N": 0.55, "lambda_ITc": 3e-8, "delta_I": 0.7,
}  # fmt: skip


def manufacture(model: Model = OSTEOSARCOMA, parameters: Mapping[str, float] | None = None) -> Manufactured:
    """Smooth fields without symmetry, with positive species, and the forced case that they solve exactly."""
    balanced = {p.name: BALANCED[p.name] for p in model.parameters if p.name in BALANCED}
    plain = TissueCase(model, next(iter(model.scenarios)), balanced | dict(parameters or {}))
    fields = _fields(plain)
    for name in model.species_names:
        model = model.with_species(name, initial=_at_start(name, fields[name]))
    sources, rim = _strong_form(plain, fields)
    case = replace(plain, model=model, forcing=Forcing(_numeric(sources), _numeric(rim)))
    symbols = [Trace({}).symbol(coordinate(name)) for name in "xyt"]
    exact = {name: expression_of(value) for name, value in _numeric(fields)(*symbols).items()}
    return Manufactured(case, exact_solution(case, exact))


def _fields(case: TissueCase) -> Formulas:
    q = case.q
    a, b, scaled_time = x / q.R, y / q.R, 2 * t / q.T

    def wave(index: int, phase: sympy.Expr = 0) -> sympy.Expr:
        heading = 0.4 + 2.4 * index
        return sin((1.6 + 0.1 * (index % 5)) * (np.cos(heading) * a + np.sin(heading) * b) + index + phase)

    fields = {
        name: case.scales[name]
        * (0.6 + 0.25 * wave(i + 1, 1.5 * scaled_time) + 0.15 * wave(i + 9) * cos(2 * scaled_time))
        for i, name in enumerate(case.model.species_names)
    }
    # The model starts with no pressure and no displacement.
    early, late = sin(1.7 * scaled_time), 1 - cos(1.2 * scaled_time)
    lam, mu = lame(q)
    fields["p"] = 0.2 * (lam + 2 * mu) * (early * wave(20) + 0.5 * late * wave(21))
    first = _without_rigid_motion(case, wave(22), wave(23))
    second = _without_rigid_motion(case, wave(24), wave(25))
    for axis, name in enumerate(("ux", "uy")):
        fields[name] = q.R * (0.15 * early * first[axis] + 0.1 * late * second[axis])
    return fields


def _without_rigid_motion(case: TissueCase, ux: sympy.Expr, uy: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    px, py, weights = case.disk.quadrature(rings=100)

    def mean(formula: sympy.Expr) -> float:
        return float(weights @ sympy.lambdify((x, y), formula)(px, py))

    rotation = mean(x * uy - y * ux) / mean(x**2 + y**2)
    return ux - mean(ux) + rotation * y, uy - mean(uy) - rotation * x


def _strong_form(case: TissueCase, fields: Formulas) -> tuple[Formulas, Formulas]:
    """What the fields leave over in the equations, and on the rim."""
    q, mechanics = case.q, case.model.mechanics

    def grad(f: sympy.Expr) -> sympy.Matrix:
        return sympy.Matrix([f.diff(x), f.diff(y)])

    def div(vector: sympy.Matrix) -> sympy.Expr:
        return vector[0].diff(x) + vector[1].diff(y)

    p, u = fields["p"], sympy.Matrix([fields["ux"], fields["uy"]])
    normal, v = sympy.Matrix([x, y]) / q.R, -mechanics.mobility(q) * grad(p)
    state = State(x=x, y=y, t=t, **{name: fields[name] for name in case.model.species_names})
    sources, rim, volume = {"p": mechanics.content(p, div(u), q).diff(t) + div(v)}, {"p": p}, sympy.S.Zero
    for species in case.model.species:
        c = fields[species.name]
        sources[species.name] = c.diff(t) - species.reaction(state, q)
        if species.diffusivity:
            sources[species.name] -= q[species.diffusivity] * div(grad(c))
            rim[species.name] = grad(c).dot(normal)
        if species.advected:
            sources[species.name] += div(c * v)
        if species.volume:
            volume += species.volume(q) * c

    strain = (u[0].diff(x), (u[0].diff(y) + u[1].diff(x)) / 2, u[1].diff(y))
    xx, xy, yy = mechanics.stress(strain, p, volume - volume.subs(t, 0), q)
    for name, row in (("ux", sympy.Matrix([xx, xy])), ("uy", sympy.Matrix([xy, yy]))):
        sources[name], rim[name] = -div(row), row.dot(normal)
    return sources, rim


def _numeric(formulas: Formulas) -> Callable[..., Arrays]:
    function = sympy.lambdify((x, y, t), list(formulas.values()), "numpy", cse=True, docstring_limit=0)
    return lambda *point: dict(zip(formulas, function(*point), strict=True))


def _at_start(name: str, formula: sympy.Expr) -> Callable[[State, Any], np.ndarray]:
    function = _numeric({name: formula})
    return lambda s, q: function(s.x, s.y, 0.0)[name]
