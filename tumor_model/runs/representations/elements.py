"""Fields on simplices: in each piece of time, a few spatial modes times piecewise polynomials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from scipy.interpolate import PPoly
from scipy.sparse import csr_array

from tumor_model.domains.domain import AXES
from tumor_model.equations.expression import TIME
from tumor_model.runs.representations import Arrays, Derivative, groups
from tumor_model.runs.representations.mesh import Piece
from tumor_model.runs.representations.simplices import Lagrange, Simplices

POINTS_AT_ONCE, MOST_REMEMBERED, REMEMBERED_CHUNKS = 20_000, 120_000, 24
MOST_POINTS_ACROSS = {1: 12, 2: 5, 3: 3}  # a cell, in `rule`


@dataclass(frozen=True, eq=False)
class Elements:
    """Continuous polynomials of one degree."""

    basis: Lagrange
    numbers: np.ndarray  # of each cell's nodes

    @cached_property
    def size(self) -> int:
        return int(self.numbers.max()) + 1


@dataclass(frozen=True, eq=False)
class ElementFields:
    kind: ClassVar[str] = "elements"

    mesh: Simplices
    elements: Mapping[str, Elements]  # for each column. Columns may share one
    pieces: Sequence[Mapping[str, Piece]]  # in order of time, with modes of shape (nodes, modes)

    @cached_property
    def times(self) -> np.ndarray:
        return np.unique(np.concatenate([self._steps(piece) for piece in self.pieces]))

    def rule(self) -> tuple[np.ndarray, np.ndarray]:
        degree = max(elements.basis.degree for elements in self.elements.values())
        return self.mesh.rule(min(degree + 1, MOST_POINTS_ACROSS[self.mesh.dimension]))

    def at_points(
        self, names: Sequence[str], points: np.ndarray, t: np.ndarray, derivative: Derivative
    ) -> Arrays:
        values = {name: np.empty(len(points)) for name in names}
        for piece, during in self._split(t):
            for chunk, samplers in self._samplers(names, points[during], derivative):
                rows = during[chunk]
                for name in names:
                    space, time = samplers[name] @ piece[name].modes, piece[name].in_time(t[rows], derivative)
                    values[name][rows] = np.einsum("pm,pm->p", space, time)
        return values

    def on_grid(
        self, names: Sequence[str], points: np.ndarray, times: np.ndarray, derivative: Derivative
    ) -> Arrays:
        values = {name: np.empty((times.size, len(points))) for name in names}
        factors = []
        for piece, during in self._split(times):
            for name in names:
                modes, time = piece[name].modes, piece[name].in_time(times[during], derivative)
                if during.size < modes.shape[1] and len(points) * 10 > len(modes):
                    modes, time = modes @ time.T, np.eye(during.size)
                factors.append((name, during, modes, time))
        for chunk, samplers in self._samplers(names, points, derivative):
            for name, during, modes, time in factors:
                values[name][during, chunk] = time @ (samplers[name] @ modes).T
        return values

    def _steps(self, piece: Mapping[str, Piece]) -> np.ndarray:
        return next(iter(piece.values())).amplitudes.x

    def _split(self, times: np.ndarray) -> Iterator[tuple[Mapping[str, Piece], np.ndarray]]:
        """Each piece that holds some of `times`, with their indices.

        An event starts a piece. One of no length keeps its instant: the fields before a condition acts.
        """
        spans = (self._steps(piece)[[0, -1]] for piece in self.pieces[:-1])
        starts = [np.nextafter(end, np.inf) if start == end else end for start, end in spans]
        for index, during in groups(np.searchsorted(starts, times, side="right")):
            yield self.pieces[index], during

    def _samplers(
        self, names: Sequence[str], points: np.ndarray, derivative: Derivative
    ) -> Iterator[tuple[slice, dict[str, csr_array]]]:
        """For some of the points at a time, the matrices that take values at the nodes to them."""
        by = None if derivative == TIME else derivative
        sampler = self._sampler.__wrapped__ if len(points) > MOST_REMEMBERED else self._sampler
        for start in range(0, len(points), POINTS_AT_ONCE):
            chunk = slice(start, start + POINTS_AT_ONCE)
            key = points[chunk].astype(float).tobytes()
            made = {elements: sampler(key, elements, by) for elements in {self.elements[n] for n in names}}
            yield chunk, {name: made[self.elements[name]] for name in names}

    @cached_property
    def _sampler(self) -> Any:
        """Norms and budgets ask about the same points again and again."""
        mesh = self.mesh

        @lru_cache(REMEMBERED_CHUNKS)
        def located(points: bytes) -> tuple[np.ndarray, np.ndarray]:
            return mesh.locate(np.frombuffer(points).reshape(-1, mesh.dimension))

        @lru_cache(REMEMBERED_CHUNKS)
        def sampler(points: bytes, elements: Elements, by: Derivative) -> csr_array:
            cells, local = located(points)
            if by is None:
                weights = elements.basis.values(local)
            else:
                along = mesh.inverse_jacobians(cells, local)[:, AXES.index(by)]
                weights = np.einsum("pk,kpn->pn", along, elements.basis.with_slopes(local)[1:])
            starts = np.arange(len(cells) + 1, dtype=np.int32) * weights.shape[1]
            return csr_array(
                (weights.ravel(), elements.numbers[cells].ravel(), starts), (len(cells), elements.size)
            )

        return sampler

    def __reduce__(self) -> tuple:
        return self.from_arrays, (self.to_arrays(),)

    def to_arrays(self) -> Arrays:
        arrays = {"nodes": self.mesh.nodes, "cells": self.mesh.cells, "shape": self.mesh.shape.nodes}
        for name, elements in self.elements.items():
            degree = elements.basis.degree
            arrays[f"degrees/{name}"] = np.array(degree)
            arrays[f"elements/{degree}/nodes"] = elements.basis.nodes
            arrays[f"elements/{degree}/numbers"] = elements.numbers
        for index, fields in enumerate(self.pieces):
            arrays[f"times/{index}"] = self._steps(fields)
            for name, piece in fields.items():
                arrays[f"modes/{index}/{name}"] = piece.modes
                arrays[f"amplitudes/{index}/{name}"] = piece.amplitudes.c
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        mesh = Simplices(arrays["nodes"], arrays["cells"], Lagrange(arrays["shape"]))
        degrees = {key.partition("/")[2]: int(arrays[key]) for key in arrays if key.startswith("degrees/")}
        by_degree = {
            degree: Elements(
                Lagrange(arrays[f"elements/{degree}/nodes"]), arrays[f"elements/{degree}/numbers"]
            )
            for degree in set(degrees.values())
        }
        for elements in by_degree.values():  # SciPy's sparse products trust their indices
            if (
                elements.numbers.shape != (len(mesh.cells), len(elements.basis.nodes))
                or elements.numbers.min() < 0
            ):
                raise ValueError("its elements do not fit its mesh")

        def piece(index: int, name: str) -> Piece:
            amplitudes = PPoly(arrays[f"amplitudes/{index}/{name}"], arrays[f"times/{index}"])
            return Piece(arrays[f"modes/{index}/{name}"], amplitudes)

        count = sum(key.startswith("times/") for key in arrays)
        pieces = [{name: piece(index, name) for name in degrees} for index in range(count)]
        return cls(mesh, {name: by_degree[degree] for name, degree in degrees.items()}, pieces)
