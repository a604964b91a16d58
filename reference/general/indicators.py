"""Where the mesh is too coarse. A cell's highest orthogonal polynomials are the error of the degree below."""

from dataclasses import dataclass
from functools import cache
from math import comb, factorial

import basix
import numpy as np

from meshes.curving import CELLS
from meshes.sizing import CELL_MEASURE
from reference.acceptance import BEFORE_FAILURE
from reference.general.cells import Rule
from reference.general.corners import Corners, singular_corners
from reference.general.formulas import Instant
from reference.general.spaces import gathered, lagrange
from reference.general.system import System
from reference.journal import SavedState, attributes
from tumor_model.equations.expression import ZERO, walk

START_WEIGHT = 0.01  # tables have rows at t = 0, so a smooth start counts as this share of the time span
KINKS = ("step", "floor", "abs", "min", "max", "map")


@dataclass(frozen=True)
class Indicators:
    """Relative L2 errors over space and time, squared, with a row for each unknown and a column a cell."""

    degree: int
    centres: np.ndarray
    widths: np.ndarray
    truncation: np.ndarray  # of the terms of the highest degree
    amplified: np.ndarray  # what growth makes of the errors that are left where a field is still small
    corners: Corners
    pollution: np.ndarray  # not squared, for each unknown and corner: what it does to the whole field
    sizes: np.ndarray  # each unknown's root mean square,
    peaks: np.ndarray  # and the most that it is at any one time

    @property
    def error(self) -> float:
        return float(
            (np.sqrt((self.truncation + self.amplified).sum(axis=1)) + self.pollution.sum(axis=1)).max()
        )


@cache
def _to_orthogonal(dimension: int, degree: int) -> np.ndarray:
    """From nodal values to coefficients, lowest degree first, whose squares sum to the mean square."""
    nodes = np.array(lagrange(dimension, degree).points)
    values = basix.tabulate_polynomials(basix.PolynomialType.legendre, CELLS[dimension], degree, nodes)
    return np.linalg.inv(np.asarray(values).T) * np.sqrt(factorial(dimension))


class IndicatorSums:
    """Follows a solve, and sums the indicators over its steps."""

    def __init__(self, system: System) -> None:
        self._system, cells, equations = system, system.cells, system.equations
        self._shares = cells.volumes / system.layout.sum(cells.volumes.sum())
        self._numbers = {
            space: np.ascontiguousarray(space.numbers.T) for space in system.layout.spaces.values()
        }
        unknowns = system.case.unknowns
        rates = {
            index: equations.growth_rate(u.columns[0]) for index, u in enumerate(unknowns) if not u.vector
        }
        self._growing = [index for index, rate in rates.items() if rate is not ZERO]
        self._rates = system.assembler.formulas([rates[index] for index in self._growing])
        columns = (unknowns[index].columns[0] for index in self._growing)
        self._spreads = system.assembler.formulas(
            [equations.diffusivity(c) / equations.capacity(c) for c in columns]
        )
        self._widths = (cells.volumes / CELL_MEASURE[cells.dimension]) ** (1 / cells.dimension)
        self._middles = list(cells.inside(Rule(np.full((1, cells.dimension), 1 / (cells.dimension + 1)))))
        self._sums = np.zeros((3, len(unknowns), cells.count))  # squares: whole, truncated and amplified
        self._errors, self._last = np.zeros((2, len(unknowns), cells.count))
        self._t, self._peaks = 0.0, np.zeros(len(unknowns))
        self._kept: list[tuple[float, np.ndarray]] = []

    def add(self, t: float, state: np.ndarray) -> None:
        squares, truncation = self._spectra(state)
        weight, self._t = 1.0 if self._system.case.steady else t - self._t, t
        sizes = np.sqrt(squares) + 1e-150
        if self._growing:
            growth = np.empty((len(self._growing), len(self._shares)))
            for batch in self._middles:
                rates, spreads = (of(batch, state, Instant(t)) for of in (self._rates, self._spreads))
                for row, rate, spread in zip(growth, rates, spreads, strict=True):
                    row[batch.cells] = np.ravel(rate - spread * (np.pi / self._widths[batch.cells]) ** 2)
            # An error grows as the source says, but no faster than the field about it. Galerkin's method
            # leaves a cell's squared relative truncation in its mean, which diffusion damps only slowly.
            own = self._growing
            factor = np.fmin(np.exp(weight * growth), sizes[own] / (self._last[own] + 1e-150))
            self._errors[own] = np.maximum(self._errors[own] * factor, truncation[own] / sizes[own])
        self._last = sizes
        self._peaks = np.maximum(self._peaks, np.sqrt(self._system.layout.sum(squares @ self._shares)))
        self._sums = self._sums + weight * np.array([squares, truncation, self._errors**2])
        if not self._kept or t > 1.03 * self._kept[-1][0]:
            self._kept = [*self._kept[-5:], (t, self._sums)]

    def saved(self) -> SavedState:
        return attributes(self, ("_sums", "_errors", "_last", "_t", "_peaks", "_kept"))

    def indicators(self, failed: bool, noise: np.ndarray) -> Indicators:
        """An unknown that is no larger than its `noise` counts for nothing."""
        system, cells, comm = self._system, self._system.cells, self._system.layout.comm
        early = [kept for kept in self._kept if 0 < kept[0] <= BEFORE_FAILURE * self._t]
        span, sums = early[-1] if failed and early else (self._t, self._sums)
        squares, truncation, amplified = sums / (span or 1)
        initial = system.equations.problem.initial
        for index, start in enumerate(self._spectra(system.start_at_nodes)[1]):
            columns = system.case.unknowns[index].columns
            smooth = not any(part.op in KINKS for part in walk(initial[column] for column in columns))
            truncation[index] += START_WEIGHT * start * (smooth and system.equations.evolves(columns[0]))
        sizes = np.sqrt(system.layout.sum(squares @ self._shares))
        scales = np.where(sizes > noise, sizes, np.inf)[:, None] ** -2.0
        centres = cells.own.nodes[cells.own.cells[:, : cells.dimension + 1]].mean(axis=1)
        widths = gathered(comm, self._widths)
        shares = gathered(comm, self._shares)
        truncation, amplified = (gathered(comm, (part * scales).T).T for part in (truncation, amplified))
        corners = singular_corners(system)
        pollution = corners.pollution(truncation, widths, system.case.domain.size)
        return Indicators(
            system.degree,
            gathered(comm, centres),
            widths,
            truncation * shares,
            amplified * shares,
            corners,
            pollution,
            sizes,
            self._peaks,
        )

    def _spectra(self, state: np.ndarray) -> np.ndarray:
        """The mean square of each unknown in each cell, and that of its terms of the highest degree."""
        layout, dimension = self._system.layout, self._system.cells.dimension
        spectra = np.zeros((2, len(layout.unknowns), len(self._shares)))
        for index, unknown in enumerate(layout.unknowns):
            for column in unknown.columns:
                space = layout.spaces[column]
                terms = (
                    _to_orthogonal(dimension, space.degree) @ state[layout.rows[column]][self._numbers[space]]
                ) ** 2
                spectra[0, index] += terms.sum(axis=0)
                spectra[1, index] += terms[comb(space.degree - 1 + dimension, dimension) :].sum(axis=0)
                if dimension == 1:  # a single term can vanish by symmetry
                    spectra[1, index] += 0.01 * terms[-2]
        return spectra
