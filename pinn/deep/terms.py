"""The terms of the loss: strong-form residuals in the network's outputs, with their derivatives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from tumor_model import Case, InputError
from tumor_model.equations.arithmetic import Value
from tumor_model.equations.calculus import gradient, inserted, jumps, partial, total
from tumor_model.equations.expression import TIME, Expr, Program, coordinate, field, node
from tumor_model.runs.representations.deep import Frame

GIVEN = node("map", label="given value")  # no problem's own name has a space

# A misfit in a start or a boundary value is an error outright, while one in an equation mostly averages out.
OUTRIGHT = 2.0

type Kind = Literal["equation", "condition", "start", "event", "gauge", "data"]


@dataclass(frozen=True, eq=False)
class Term:
    """Its `residual` should vanish. A field in it stands for w, which is the column's own only if linear."""

    kind: Kind
    column: str
    residual: Expr
    emphasis: float
    part: str = ""  # of the boundary

    @property
    def name(self) -> str:
        return f"{self.kind} of {self.column}" + (f" on {self.part}" if self.part else "")

    @cached_property
    def leaves(self) -> list[Expr]:
        return self.residual.leaves_of("field")

    def value(self, inputs: Mapping[str, Value]) -> Value:
        return self._programs[0](inputs)[0]

    def with_slopes(self, inputs: Mapping[str, Value]) -> list[Value]:
        """The residual, and its derivatives by each of `leaves`."""
        return self._programs[1](inputs)

    @cached_property
    def _programs(self) -> tuple[Program, Program]:
        slopes = gradient(self.residual, self.leaves)
        return Program([self.residual]), Program([self.residual, *slopes])


def terms_of(case: Case, frame: Frame) -> list[Term]:
    """A logarithmic column's residuals are those of its w, so losing the field earns nothing."""
    problem, axes = case.problem, case.domain.axes
    formulas = {column: frame.physical(column, field(column), coordinate(TIME)) for column in case.fields}

    def term(kind: Kind, column: str, residual: Expr, emphasis: float = 1.0, part: str = "") -> Term:
        slope = partial(formulas[column], field(column))
        return Term(kind, column, inserted(residual, formulas) / slope, emphasis, part)

    terms = []
    for column, balance in problem.balances.items():
        terms.append(term("equation", column, balance.residual(axes)))
        terms.append(Term("start", column, field(column) - GIVEN, OUTRIGHT))
        if problem.events and balance.evolves and balance.storage.leaves_of("field") != [field(column)]:
            terms.append(term("event", column, balance.storage - GIVEN, OUTRIGHT))
    for c in problem.conditions:
        terms.append(term("condition", c.column, c.residual, OUTRIGHT if c.kind == "value" else 1.0, c.part))
    middle = case.domain.bounds.mean(axis=0)
    for unknown in case.unknowns:
        motions = case.free_motions(unknown)
        for shift, turn in zip(motions.shifts, motions.turns, strict=True):
            # Fixing the field and its curl at one point leaves no rigid motion free.
            moved = total(k * field(c) for k, c in zip(shift + turn @ middle, unknown.columns, strict=True))
            turned = total(turn[i, j] * field(unknown.columns[i], axes[j]) for i, j in np.ndindex(turn.shape))
            terms.append(term("gauge", unknown.columns[0], moved + case.domain.size**2 / 4 * turned))
    return terms


def check_strong_form(case: Case) -> None:
    """Differentiating a jump loses its delta function, and training would then solve another problem."""
    for column, balance in case.problem.balances.items():
        in_flux = any(jumps(entry, axis) for entry, axis in zip(balance.flux, case.domain.axes, strict=True))
        if in_flux or jumps(balance.storage, TIME):
            raise InputError(
                f"the deep PINN cannot solve {case.name}: the equation of {column} has a step under "
                f"{'div' if in_flux else 'dt'}, so it has no strong form. Smooth the step, "
                "as in (1 + tanh(x/width))/2, or use --solver fem"
            )


def letters(channel: str) -> str:
    return "" if channel == "value" else channel


@cache
def keys(columns: tuple[str, ...], channel: str) -> list[str]:
    return [field(column, *letters(channel)).key for column in columns]


def channels_of(terms: Sequence[Term], columns: Sequence[str], also: Sequence[str]) -> tuple[str, ...]:
    """The derivatives of these columns that the terms need, with those that they build on."""
    used = {"".join(leaf.by) for term in terms for leaf in term.leaves if leaf.label in columns} | set(also)
    derivatives = sorted((used | set("".join(used))) - {""}, key=lambda name: (len(name), name))
    return ("value", *derivatives) if used else ()
