"""Finite-element fields: in each piece of time, a few spatial modes times piecewise polynomials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.interpolate import PPoly

from tumor_model.domains.rules import Rule
from tumor_model.runs.representations import Arrays, Derivative
from tumor_model.runs.representations.cells import CellMaps, Sampler

POINTS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Piece:
    """One field over some time steps: the sum over m of modes[cell, i, j, m] × amplitudes(t)[m]."""

    modes: np.ndarray
    amplitudes: PPoly

    def in_time(self, times: np.ndarray, derivative: Derivative = None) -> np.ndarray:
        return self.amplitudes(times, nu=int(derivative == "t"))


@dataclass(frozen=True, eq=False)
class MeshFields:
    kind: ClassVar[str] = "mesh"

    cells: CellMaps
    pieces: Sequence[Mapping[str, Piece]]  # in order of time

    @property
    def times(self) -> np.ndarray:
        """Day 0 and the end of each step."""
        return np.unique(np.concatenate([piece["p"].amplitudes.x for piece in self.pieces]))

    def rule(self) -> Rule:
        return self.cells.rule(max(self.pieces[0]["p"].modes.shape[1] - 2, 3))

    def at_points(
        self, names: Sequence[str], points: np.ndarray, t: np.ndarray, derivative: Derivative
    ) -> Arrays:
        x, y = points.T
        values = {name: np.empty(x.size) for name in names}
        for piece, during in self.split(t):
            for chunk, sampler in self._samplers(x[during], y[during], derivative):
                rows = during[chunk]
                for name in names:
                    space, time = sampler(piece[name].modes), piece[name].in_time(t[rows], derivative)
                    values[name][rows] = np.einsum("pm,pm->p", space, time)
        return values

    def on_grid(
        self, names: Sequence[str], points: np.ndarray, times: np.ndarray, derivative: Derivative
    ) -> Arrays:
        x, y = points.T
        values = {name: np.empty((times.size, x.size)) for name in names}
        for chunk, sampler in self._samplers(x, y, derivative):
            for piece, during in self.split(times):
                for name in names:
                    time = piece[name].in_time(times[during], derivative)
                    values[name][during, chunk] = time @ sampler(piece[name].modes).T
        return values

    def split(self, times: np.ndarray) -> Iterator[tuple[Mapping[str, Piece], np.ndarray]]:
        """Each piece that holds some of `times`, with their indices. An event's time starts a piece."""
        starts = [piece["p"].amplitudes.x[0] for piece in self.pieces[1:]]
        owner = np.searchsorted(starts, times, side="right")
        for index in np.unique(owner):
            yield self.pieces[index], np.flatnonzero(owner == index)

    def _samplers(
        self, x: np.ndarray, y: np.ndarray, derivative: Derivative
    ) -> Iterator[tuple[slice, Sampler]]:
        for start in range(0, x.size, POINTS_AT_ONCE):
            chunk = slice(start, start + POINTS_AT_ONCE)
            yield chunk, self.cells.sampler(x[chunk] + 1j * y[chunk], derivative)

    def to_arrays(self) -> Arrays:
        arrays = {"cells": self.cells.maps}
        for index, fields in enumerate(self.pieces):
            for name, piece in fields.items():
                arrays[f"{index}/{name}/modes"] = piece.modes
                arrays[f"{index}/{name}/amplitudes"] = piece.amplitudes.c
                arrays[f"{index}/times"] = piece.amplitudes.x
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        names = [key.split("/")[1] for key in arrays if key.startswith("0/") and key.endswith("/modes")]

        def piece(index: int, name: str) -> Piece:
            amplitudes = PPoly(arrays[f"{index}/{name}/amplitudes"], arrays[f"{index}/times"])
            return Piece(arrays[f"{index}/{name}/modes"], amplitudes)

        count = sum(key.endswith("/times") for key in arrays)
        return cls(CellMaps(arrays["cells"]), [{n: piece(i, n) for n in names} for i in range(count)])
