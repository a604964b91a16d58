"""Expressions at the points of a batch of cells. What does not hold a field is worked out only once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from reference.general.cells import CellBatch
from reference.general.spaces import StateLayout
from tumor_model.domains.domain import AXES
from tumor_model.equations.arithmetic import Value
from tumor_model.equations.expression import TIME, Expr, Program, combine, coordinate, node, walk
from tumor_model.equations.problem import Problem

RATE = node("rate", label="#rate")  # in a time step, dt(A) is this times A, plus what earlier steps give


@dataclass(frozen=True)
class Instant:
    t: float
    rate: float = 0.0
    memories: Mapping[str, np.ndarray] = field(default_factory=dict)  # by `memory`'s key: (points, cells)


def memory(column: str) -> Expr:
    """What earlier steps give to this column's dt(A), at the points of the usual rule inside the cells."""
    return node("rate", label=f"#memory of {column}")


class Formulas:
    def __init__(self, expressions: Sequence[Expr], problem: Problem, layout: StateLayout) -> None:
        self._problem, self._layout = problem, layout
        live, timed = _hoisted(expressions, "#timed", lambda leaf: leaf.op in ("field", "rate"))
        in_time, fixed = _hoisted(list(timed.values()), "#fixed", lambda leaf: leaf is coordinate(TIME))
        self._live, self._timed, self._fixed = Program(live), Program(in_time), Program(list(fixed.values()))
        self._timed_keys, self._fixed_keys = list(timed), list(fixed)
        self._moves = coordinate(TIME) in self._timed.leaves
        self._known: WeakKeyDictionary[CellBatch, tuple[dict, float, dict]] = WeakKeyDictionary()
        self._memories = [leaf.key for leaf in self._live.leaves if leaf.op == "rate" and leaf is not RATE]
        leaves = [leaf for leaf in self._live.leaves if leaf.op == "field"]
        self._columns = [
            (
                column,
                any(leaf.label == column and not leaf.by for leaf in leaves),
                [(leaf.key, AXES.index(leaf.by[0])) for leaf in leaves if leaf.label == column and leaf.by],
            )
            for column in dict.fromkeys(leaf.label for leaf in leaves)
        ]

    def __call__(self, batch: CellBatch, state: np.ndarray, now: Instant) -> list[Value]:
        """Each broadcasts to the shape (points, cells)."""
        values = {**self._inputs(batch, now.t), RATE.key: now.rate}
        values |= {key: now.memories[key][:, batch.cells] for key in self._memories}
        for column, plain, slopes in self._columns:
            space = self._layout.spaces[column]
            nodal, tables = (
                state[self._layout.rows[column]][batch.numbers(space)],
                batch.rule.tables(space.degree)[0],
            )
            if plain:
                values[column] = tables[0] @ nodal
            if slopes:
                gradient = np.einsum("ikqc,kqc->iqc", batch.inverse, tables[1:] @ nodal)
                values |= {key: gradient[axis] for key, axis in slopes}
        return self._live(values)

    def _inputs(self, batch: CellBatch, t: float) -> Mapping[str, Value]:
        fixed, when, timed = self._known.get(batch) or (self._fixed_inputs(batch), np.nan, {})
        if np.isnan(when) or (self._moves and when != t):
            timed = dict(zip(self._timed_keys, self._timed({**fixed, TIME: t}), strict=True))
            self._known[batch] = fixed, t, timed
        return timed

    def _fixed_inputs(self, batch: CellBatch) -> dict[str, Value]:
        values: dict[str, Value] = dict(zip(AXES, batch.x, strict=False))
        for leaf in self._fixed.leaves:
            if leaf.op == "map":
                values[leaf.key] = _map_values(self._problem, leaf, batch)
            elif leaf.op == "normal" and batch.normals is not None:
                values |= {f"n[{axis}]": entries for axis, entries in enumerate(batch.normals)}
        return dict(zip(self._fixed_keys, self._fixed({**self._problem.constants, **values}), strict=True))


def _map_values(problem: Problem, leaf: Expr, batch: CellBatch) -> np.ndarray:
    points = batch.x.reshape(len(batch.x), -1).T
    return problem.map_values(leaf.label, leaf.by, points).reshape(batch.x.shape[1:])


def rewritten(expressions: Sequence[Expr], change: Callable[[Expr], Expr]) -> list[Expr]:
    """With `change` applied to every part, innermost first."""
    new: dict[Expr, Expr] = {}
    for part in walk(expressions):
        new[part] = change(combine(part.op, *(new[arg] for arg in part.args)) if part.args else part)
    return [new[expression] for expression in expressions]


def _hoisted(
    expressions: Sequence[Expr], prefix: str, is_live: Callable[[Expr], bool]
) -> tuple[list[Expr], dict[str, Expr]]:
    """The expressions with a new leaf for each largest part that has no live leaf, and those parts."""
    parts: dict[str, Expr] = {}
    new: dict[Expr, Expr] = {}

    def standing_for(part: Expr) -> Expr:
        if part not in new and part.op != "number":
            new[part] = node("hoisted", label=f"{prefix}{len(parts)}")
            parts[new[part].key] = part
        return new.get(part, part)

    for part in walk(expressions, lambda part: any(map(is_live, part.leaves))):
        new[part] = _with_products(part.op, [standing_for(arg) for arg in part.args]) if part.args else part
    return [standing_for(expression) for expression in expressions], parts


def _with_products(op: str, args: list[Expr]) -> Expr:
    """NumPy takes a cube thirty times more slowly than it multiplies."""
    if op == "^" and args[1].op == "number" and args[1].label in (3, 4):
        return args[0] ** 2 * args[0] ** (args[1].label - 2)
    return node(op, tuple(args))
