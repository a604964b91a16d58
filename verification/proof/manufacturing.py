"""A manufactured solution for any problem's own equations and conditions.

The sources come from the equations as they were typed, so they also test how those are split into balances.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tumor_model import Case, InputError, Solution, TypedCase
from tumor_model.equations.calculus import inserted, partial, total
from tumor_model.equations.definition import Definition, validated
from tumor_model.equations.expression import TIME, ZERO, Expr, Program, combine, coordinate, field, substitute
from tumor_model.equations.printing import as_text
from tumor_model.equations.problem import Problem, Unknown
from tumor_model.equations.syntax import parse_equation
from tumor_model.runs.norms import ErrorGrid
from verification.proof.exact import exact_solution

type Ranges = Mapping[str, tuple[float, float]]

MOST_GROWTH = 2.0  # e-foldings of a disturbance: more would bury the order under amplified errors
WAVE_NUMBER = 3.2  # radians across the domain, which the coarsest mesh must already resolve


@dataclass(frozen=True)
class Manufactured:
    case: Case  # holds the sources and the boundary data
    exact: Solution


def ranges_of(run: Solution) -> Ranges:
    """The values that each column takes. Among them, a nonlinear diffusivity stays positive."""
    samples = ErrorGrid.following(run, values=200_000).sample(run)
    return {column: (float(values.min()), float(values.max())) for column, values in samples.items()}


def manufacture_for(case: Case, ranges: Ranges, seed: int = 0) -> Manufactured:
    """Smooth fields without symmetry, within `ranges`, and the forced case that they solve exactly."""
    problem = case.problem
    span = _calm_span(problem, _fields(case, ranges, case.duration, seed))
    exact = _fields(case, ranges, span, seed)
    table = problem.definition.model_dump(exclude_defaults=True, exclude={"events", "summary"})
    table |= {"domain": table["domain"] or case.domain.describe(), "duration": span or None}
    table["name"], table["definitions"] = f"{case.name}, manufactured", dict(problem.definition.definitions)

    for unknown in case.unknowns:
        starts = [substitute(exact[column], {coordinate(TIME): ZERO}) for column in unknown.columns]
        table["fields"][unknown.name]["initial"] = _text(starts, unknown, table)
    unforced = _typed(case, table).problem
    for unknown in case.unknowns:
        typed = table["fields"][unknown.name]
        left, _, right = typed["equation"].partition("=")
        sources = [inserted(entry, exact) for entry in _strong_form(unforced, unknown)]
        kept = [] if right.strip() == "0" else [right]
        typed["equation"] = f"{left}= {' + '.join([*kept, f'({_text(sources, unknown, table)})'])}"
        typed["boundary"] = {}
        for condition in (c for c in unforced.conditions if c.column in unknown.columns):
            sides = (
                _text([e], None, table) for e in (condition.residual, inserted(condition.residual, exact))
            )
            typed["boundary"].setdefault(condition.part, []).append(" = ".join(sides))
    forced = _typed(case, table)
    return Manufactured(forced, exact_solution(forced, exact))


def _typed(case: Case, table: Mapping[str, Any]) -> TypedCase:
    definition = validated(Definition, table)
    return replace(case, definition=definition) if isinstance(case, TypedCase) else TypedCase(definition)


def _strong_form(problem: Problem, unknown: Unknown) -> list[Expr]:
    try:
        equation = parse_equation(problem.definition.fields[unknown.name].equation, unknown.name)
        return list(problem.scope.plain(equation).flat)
    except InputError as error:
        raise InputError(
            f"no smooth solution can be manufactured, since a coefficient of {unknown.name} jumps"
        ) from error


def _text(expressions: list[Expr], unknown: Unknown | None, table: dict[str, Any]) -> str:
    """Adds the definitions that it needs to `table`."""
    taken = [*table["definitions"], *table["fields"], *table.get("parameters", ())]
    texts, definitions = as_text(expressions, taken)
    table["definitions"] |= definitions
    return f"[{', '.join(texts)}]" if unknown and unknown.vector else texts[0]


def _fields(case: Case, ranges: Ranges, span: float, seed: int) -> dict[str, Expr]:
    domain, random = case.domain, np.random.default_rng(seed)
    position = [coordinate(axis) for axis in domain.axes]
    centred = [
        (x - middle) / domain.size for x, middle in zip(position, domain.bounds.mean(axis=0), strict=True)
    ]
    scaled_time = 2.5 * coordinate(TIME) / span if span else ZERO

    def wave(phase: Expr) -> Expr:
        heading = random.normal(size=domain.dimension)
        heading *= WAVE_NUMBER * random.uniform(1, 1.4) / np.linalg.norm(heading)
        along = total(k * x for k, x in zip(heading, centred, strict=True))
        return combine("sin", along + random.uniform(0, 2 * np.pi) + phase)

    fields = {}
    for unknown in case.unknowns:
        for column in unknown.columns:
            low, high = ranges[column]
            width = max(high - low, 0.1 * max(abs(low), abs(high))) or 1.0
            ripple = 0.2 * wave(scaled_time) + 0.1 * wave(ZERO) * combine("cos", 1.5 * scaled_time)
            fields[column] = (low + high) / 2 + width * ripple
        fields |= _without_free_motion(case, unknown, fields, 0.6 + 0.4 * combine("sin", scaled_time))
    return fields


def _without_free_motion(
    case: Case, unknown: Unknown, fields: Mapping[str, Expr], course: Expr
) -> dict[str, Expr]:
    """Solvers remove it, and at finite strain a turn changes the equations."""
    motions = case.free_motions(unknown)
    if not len(motions):
        return {}
    # One shape times one `course` in time, so that a single fit serves all times.
    start = [substitute(fields[column], {coordinate(TIME): ZERO}) for column in unknown.columns]
    points, weights = case.domain.quadrature()
    values = np.transpose(Program(start)(case.problem.inputs(points)))
    root = np.sqrt(weights)[:, None]
    basis = (motions(points) * root).reshape(len(motions), -1).T
    amounts = np.linalg.lstsq(basis, (values * root).ravel())[0]
    shift, turn = amounts @ motions.shifts, np.tensordot(amounts, motions.turns, axes=1)
    position = [coordinate(axis) for axis in case.domain.axes]
    return {
        column: course * (shape - offset - total(k * x for k, x in zip(row, position, strict=True)))
        for column, shape, offset, row in zip(unknown.columns, start, shift, turn, strict=True)
    }


def _calm_span(problem: Problem, exact: Mapping[str, Expr]) -> float:
    """The duration, or less if the reactions would amplify a disturbance too far."""
    columns = [column for column, balance in problem.balances.items() if balance.evolves]
    points = problem.domain.samples(100)
    rates = [
        partial(problem.balances[row].source, field(column))
        / partial(problem.balances[row].storage, field(row))
        for row in columns
        for column in columns
    ]
    if not rates:
        return problem.duration
    with np.errstate(all="ignore"):
        values = Program([inserted(rate, exact) for rate in rates])(problem.inputs(points))
    matrices = np.array([value + np.zeros(len(points)) for value in values]).T.reshape(
        -1, *[len(columns)] * 2
    )
    growth = np.linalg.eigvals(np.nan_to_num(matrices, posinf=0, neginf=0)).real.max()
    return (
        float(f"{MOST_GROWTH / growth:.2g}") if growth * problem.duration > MOST_GROWTH else problem.duration
    )
