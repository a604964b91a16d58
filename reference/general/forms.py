"""Weak forms and their Jacobians, assembled for many cells at once by dense matrix products."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import numpy as np

from reference.general.cells import CellBatch, Cells, Rule, cell_rule, facet_rule
from reference.general.formulas import Formulas, Instant
from reference.general.spaces import StateLayout
from tumor_model.equations.arithmetic import Value
from tumor_model.equations.expression import ZERO, Expr
from tumor_model.equations.problem import Problem

INSIDE = ""  # in place of the name of a part of the boundary
type Pair = tuple[str, str]  # the column whose equation it is, and the column that varies


@dataclass(frozen=True)
class Row:
    """The integral of value × φ + flux · ∇φ, plus that of boundary[part] × φ over each part."""

    value: Expr
    flux: tuple[Expr, ...] = ()
    boundary: Mapping[str, Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class JacobianTerm:
    """Of a Jacobian. Its matrix of factors has a row for φ or each slope of φ, and columns likewise."""

    pair: Pair
    place: str
    sloped: tuple[bool, bool]
    factors: tuple[Expr, ...]


class Assembler:
    """A problem's columns on a mesh, with the points at which its integrals are taken."""

    def __init__(self, problem: Problem, cells: Cells, layout: StateLayout, degree: int) -> None:
        self.problem, self.cells, self.layout, self.degree = problem, cells, layout, degree
        self._batches: dict[str, list[CellBatch]] = {}

    def batches(self, place: str) -> list[CellBatch]:
        if place not in self._batches:
            dimension = self.cells.dimension
            if place == INSIDE:
                found = self.cells.inside(cell_rule(dimension, self.degree))
            else:
                found = self.cells.along(
                    place, [facet_rule(dimension, self.degree, k) for k in range(dimension + 1)]
                )
            self._batches[place] = list(found)
        return self._batches[place]

    def formulas(self, expressions: Sequence[Expr]) -> Formulas:
        return Formulas(expressions, self.problem, self.layout)


class Form:
    """The rows of some columns."""

    def __init__(self, assembler: Assembler, rows: Mapping[str, Row]) -> None:
        self._assembler, self.columns = assembler, list(rows)
        entries: dict[str, list[tuple[str, tuple[Expr, ...]]]] = {}
        for column, row in rows.items():
            sloped = any(entry is not ZERO for entry in row.flux)
            entries.setdefault(INSIDE, []).append((column, (row.value, *row.flux[: sloped * len(row.flux)])))
            for part, given in row.boundary.items():
                if given is not ZERO:
                    entries.setdefault(part, []).append((column, (given,)))
        self._places = [
            (place, found, assembler.formulas([entry for _, integrands in found for entry in integrands]))
            for place, found in entries.items()
        ]

    def __call__(
        self,
        state: np.ndarray,
        now: Instant,
        out: np.ndarray | None = None,
        inside: Iterable[CellBatch] | None = None,
    ) -> np.ndarray:
        """A state that holds the integrals in these columns, at the nodes that this rank owns."""
        layout = self._assembler.layout
        out = np.zeros(layout.size) if out is None else out
        for column in self.columns:
            out[layout.rows[column]] = 0
        for place, entries, formulas in self._places:
            for batch in inside if place == INSIDE and inside is not None else self._assembler.batches(place):
                values = iter(formulas(batch, state, now))
                for column, integrands in entries:
                    space = layout.spaces[column]
                    local = _tested(
                        batch, batch.rule.tables(space.degree)[1], list(islice(values, len(integrands)))
                    )
                    np.add.at(out[layout.rows[column]], batch.numbers(space).ravel(), local.ravel())
        for column in self.columns:
            layout.spaces[column].add_from_neighbours(out[layout.rows[column]])
        return out


def _tested(batch: CellBatch, tables: np.ndarray, integrands: list[Value]) -> np.ndarray:
    """Each cell's integrals, in shape (nodes, cells)."""
    local = np.empty((len(integrands), *batch.x.shape[1:]))
    np.multiply(integrands[0], batch.measure, out=local[0])
    if len(integrands) > 1:
        np.einsum("ikqc,iqc->kqc", batch.weighted_inverse, _stacked(batch, integrands[1:]), out=local[1:])
    return tables[: len(local)].reshape(-1, tables.shape[2]).T @ local.reshape(-1, local.shape[2])


def _stacked(batch: CellBatch, values: Sequence[Value]) -> np.ndarray:
    stacked = np.empty((len(values), *batch.x.shape[1:]))
    for index, value in enumerate(values):
        stacked[index] = value
    return stacked


class Jacobian:
    def __init__(self, assembler: Assembler, terms: Sequence[JacobianTerm]) -> None:
        self._assembler = assembler
        self.leaves = frozenset().union(*(factor.leaves for term in terms for factor in term.factors))
        self.pairs = {term.pair for term in terms}
        by_place = {term.place: [other for other in terms if other.place == term.place] for term in terms}
        self._places = [
            (place, found, assembler.formulas([factor for term in found for factor in term.factors]))
            for place, found in by_place.items()
        ]

    def add_to(self, matrices: Mapping[Pair, np.ndarray], state: np.ndarray, now: Instant) -> None:
        """Each pair's array has a row for each cell, which holds that cell's matrix."""
        spaces = self._assembler.layout.spaces
        for place, terms, formulas in self._places:
            for batch in self._assembler.batches(place):
                values = iter(formulas(batch, state, now))
                for term in terms:
                    factors = _stacked(batch, list(islice(values, len(term.factors)))) * batch.measure
                    factors = factors.reshape(len(batch.x) if term.sloped[0] else 1, -1, *factors.shape[1:])
                    if term.sloped[0]:
                        factors = np.einsum("ikqc,ibqc->kbqc", batch.inverse, factors)
                    if term.sloped[1]:
                        factors = np.einsum("ikqc,aiqc->akqc", batch.inverse, factors)
                    products = _products(batch.rule, *(spaces[c].degree for c in term.pair), term.sloped)
                    matrices[term.pair][batch.cells] += factors.reshape(-1, len(batch.cells)).T @ products


@lru_cache(maxsize=48)
def _products(rule: Rule, test: int, trial: int, sloped: tuple[bool, bool]) -> np.ndarray:
    """Of every two basis functions, or their slopes, at each point, times its weight."""
    tests, trials = (
        table[1:] if slopes else table[:1]
        for table, slopes in zip((rule.tables(test)[1], rule.tables(trial)[0]), sloped, strict=True)
    )
    return np.einsum("aqi,bqj->abqij", tests, trials).reshape(-1, tests.shape[2] * trials.shape[2])
