"""The section of a report that says what was solved."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from verification.report.page import Part, Section, Table, TypesetEquations

if TYPE_CHECKING:
    from tumor_model import Case
    from tumor_model.equations.problem import Problem
    from tumor_model.equations.syntax import Syntax

LONGEST_SHOWN = 3000  # characters: nobody reads more, and a page must stay light
MOST_TIMES_SHOWN = 20


def problem_section(case: "Case") -> Section:
    """The equations, typeset, and the parameters."""
    span = (
        "The problem is steady." if case.steady else f"It runs from the start to {case.when(case.duration)}."
    )
    lengths = f", with lengths in {case.units.length}" if case.units.length else ""
    parts: list[Part] = [f"{case.name} is posed on {case.domain.phrase}{lengths}. {span}"]
    if case.has_equations:
        described = case.problem.definition.description
        parts += [*([described] if described else []), TypesetEquations(list(_rows(case.problem)))]
    return Section("The problem", [*parts, *case.notes, *([_parameters(case)] if case.declared else [])])


def _rows(problem: "Problem") -> Iterator[tuple[str, "Syntax | str"]]:
    definition = problem.definition
    for unknown in problem.unknowns:
        typed, name = definition.fields[unknown.name], unknown.name
        about = ", ".join(filter(None, [name, typed.meaning])) + (f" ({typed.unit})" if typed.unit else "")
        yield about, _parsed(typed.equation)
        if typed.initial is not None and any(problem.balances[c].evolves for c in unknown.columns):
            yield "at the start", _parsed(f"{name} = {typed.initial}")
        for part, equations in sorted(typed.boundary.items(), key=lambda item: item[0] == "all"):
            where = "elsewhere on the boundary" if len(typed.boundary) > 1 else "on the boundary"
            yield from ((where if part == "all" else f"on {part}", _parsed(text)) for text in equations)
        conditioned = {c.part for c in problem.conditions if c.column in unknown.columns}
        if "all" not in typed.boundary and conditioned - typed.boundary.keys():
            where = "elsewhere on the boundary" if typed.boundary else "on the boundary"
            yield where, "no traction" if unknown.vector else "no flux"
    for event in definition.events:
        times = ", ".join(event.at[:MOST_TIMES_SHOWN]) + (", …" if event.at[MOST_TIMES_SHOWN:] else "")
        for name, text in event.jumps.items():
            yield f"{name} jumps at t = {times}", _parsed(f"{name}_new = {text}")
    for name, text in definition.definitions.items():
        if name in problem.scope.used:
            yield "where", _parsed(f"{name} = {text}")
    for name in problem.maps:
        yield "where", f"{name} is interpolated from measured values"


def _parsed(text: str) -> "Syntax | str":
    from tumor_model.equations.syntax import parse_equation

    return parse_equation(text, "equation") if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…"


def _parameters(case: "Case") -> Table:
    changed = case.changed
    columns = {
        "name": [p.name for p in case.declared],
        "value": [f"{case.parameters[p.name]:.10g}" for p in case.declared],
        "unit": [p.unit for p in case.declared],
        "meaning": [p.meaning for p in case.declared],
        "origin": [f"changed from {p.default:g}" if p.name in changed else p.origin for p in case.declared],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return Table(list(filled), list(zip(*filled.values(), strict=True)), "Parameters")
