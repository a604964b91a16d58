"""Predictions that can be read anywhere in the domain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Self, cast

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.interpolate import make_interp_spline

from tumor_model import Solution
from tumor_model.domains import Domain
from tumor_model.domains.rules import Rule
from tumor_model.runs.representations import Arrays, Derivative, Representation
from verification.verdicts.measurement import WeightedRows

# By dimension: the degree of a fit to many rows and to few, and the fewest rows, which the latter needs.
DEGREES, FEWEST_ROWS = {1: (24, 12), 2: (14, 10), 3: (8, 6)}, {1: 40, 2: 150, 3: 250}
DRIFT_DEGREE = 3  # of the change in time within a slice
MOST_SLICES, USUAL_TIMES = 64, 40
LOOSEST = 1e3  # the condition number past which the rows leave part of the domain free
STEP = 1e-3  # of the domain's sides, for slopes: long enough for values in single precision
EDGE_POINTS = 48  # on the boundary, or on a part of it
FINENESS = 0.3  # of the rule for totals

Reader = Callable[[np.ndarray, np.ndarray, Sequence[str], Derivative], Arrays]  # as Solution.on_grid


def differenced(
    read: Callable[[np.ndarray], Arrays], domain: Domain, points: np.ndarray, axis: str
) -> Arrays:
    """Slopes along an axis, by steps to either side that stay in the domain."""
    step = STEP * np.diag(np.ptp(domain.bounds, axis=0))[domain.axes.index(axis)]
    ahead, behind = (np.where(domain.contains(p)[:, None], p, points) for p in (points + step, points - step))
    lengths, high, low = (ahead - behind).sum(axis=1), read(ahead), read(behind)
    return {name: (high[name] - low[name]) / np.where(lengths > 0, lengths, np.inf) for name in high}


@dataclass(frozen=True, eq=False)
class Snapshots:
    """`columns` come from `read`, and the rest from the reference. It serves as a representation on grids."""

    reference: Solution
    columns: Sequence[str]
    times: np.ndarray  # at which it is known best
    read: Reader
    misfits: Mapping[str, float] = field(default_factory=dict)  # the root mean square that a fit leaves
    leverage: float = 0.0  # the variance of a fit on the boundary, over that of the rows' scatter

    @classmethod
    def of(cls, candidate: Solution, reference: Solution, columns: Sequence[str], end: float) -> Self:
        return cls(
            reference, columns, np.unique(end * np.linspace(0, 1, USUAL_TIMES) ** 2), candidate.on_grid
        )

    @classmethod
    def fitted(cls, reference: Solution, rows: WeightedRows) -> Self:
        """The reference, plus a polynomial through a table's gaps in each slice of time that it covers."""
        domain, columns = reference.case.domain, list(rows.gap)
        basis, times, fits, misfits = _Polynomials(domain), [], [], []
        edge, leverages = basis(domain.boundary_samples(EDGE_POINTS)[0]), []
        many, few = (basis.count(degree) for degree in DEGREES[domain.dimension])
        for chosen in _slices(rows.t, FEWEST_ROWS[domain.dimension]):
            t, terms = rows.t[chosen], basis(rows.points[chosen])
            count = many if chosen.size >= 3 * many else few
            drift = (t - np.median(t))[:, None] / (np.ptp(t) or 1) * terms[:, : basis.count(DRIFT_DEGREE)]
            design = np.c_[terms[:, :count], drift[:, drift.any(axis=0)]]
            strengths, mixtures = np.linalg.eigh(design.T @ design)
            if strengths[0] * LOOSEST**2 > strengths[-1]:
                gaps = np.array([rows.gap[name][chosen] for name in columns])
                fit = gaps @ design @ mixtures / strengths @ mixtures.T
                fits.append(np.pad(fit[:, :count], [(0, 0), (0, many - count)]))
                misfits.append(np.mean((gaps - fit @ design.T) ** 2, axis=1))
                leverages.append(np.mean((edge[:, :count] @ mixtures[:count]) ** 2 @ (1 / strengths)))
                times.append(np.median(t))

        def gap(t: np.ndarray, names: Sequence[str], points: np.ndarray) -> Arrays:
            through = make_interp_spline(times, fits, k=min(1, len(times) - 1), check_finite=False)
            now, terms = through(np.clip(t, times[0], times[-1])), basis(points).T
            return {name: now[:, columns.index(name)] @ terms for name in names}

        def read(points: np.ndarray, t: np.ndarray, names: Sequence[str], axis: Derivative) -> Arrays:
            added = (
                differenced(partial(gap, t, names), domain, points, axis) if axis else gap(t, names, points)
            )
            return {
                name: true + added[name] for name, true in reference.on_grid(points, t, names, axis).items()
            }

        if not times:
            return cls(reference, (), np.empty(0), read)
        spans = np.gradient(times) if times[1:] else None
        left = dict(zip(columns, np.sqrt(np.average(misfits, axis=0, weights=spans)), strict=True))
        return cls(
            reference, columns, np.array(times), read, left, float(np.average(leverages, weights=spans))
        )

    @property
    def solution(self) -> Solution:
        return replace(
            self.reference, representation=cast(Representation, self), time_reached=float(self.times[-1])
        )

    def rule(self) -> Rule:
        case = self.reference.case
        points, weights = case.domain.quadrature(FINENESS * (3 if case.steady else 1))
        return points / case.length_scale, weights

    def on_grid(
        self, names: Sequence[str], points: np.ndarray, times: np.ndarray, derivative: Derivative
    ) -> Arrays:
        case = self.reference.case
        own, stretch = (
            [name for name in names if name in self.columns],
            case.length_scale if derivative else 1,
        )
        values = self.read(points * case.length_scale, times, own, derivative) if own else {}
        values = {name: column * (stretch / case.scales[name]) for name, column in values.items()}
        rest = [name for name in names if name not in own]
        return values | (
            self.reference.representation.on_grid(rest, points, times, derivative) if rest else {}
        )


class _Polynomials:
    """Orthonormal on the domain, in order of total degree, so that a lower degree is a leading block."""

    def __init__(self, domain: Domain) -> None:
        self._bounds, degree = domain.bounds, DEGREES[domain.dimension][0]
        powers = (p for p in product(range(degree + 1), repeat=domain.dimension) if sum(p) <= degree)
        self._powers = np.array(sorted(powers, key=sum))
        triangle = np.linalg.qr(self._legendre(domain.samples(12 * len(self._powers))), mode="r")
        self._mixtures = np.linalg.inv(triangle)

    def count(self, degree: int) -> int:
        return int((self._powers.sum(axis=1) <= degree).sum())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._legendre(points) @ self._mixtures

    def _legendre(self, points: np.ndarray) -> np.ndarray:
        low, high = self._bounds
        tables = legvander(((2 * points - low - high) / (high - low)).T, self._powers.max())
        return np.prod([table[:, power] for table, power in zip(tables, self._powers.T, strict=True)], axis=0)


def _slices(t: np.ndarray, fewest: int) -> list[np.ndarray]:
    """Rows that are close in time, in groups that never split a time."""
    slices, start = [], 0
    while start + fewest <= t.size:
        alone = t[start] == t[start + fewest - 1]
        last = min(start + fewest * (1 if alone else 2), t.size) - 1
        slices.append(range(start, start := int(np.searchsorted(t, t[last], side="right"))))
    kept = np.unique(np.linspace(0, len(slices) - 1, min(len(slices), MOST_SLICES)).round().astype(int))
    return [np.random.default_rng(0).permutation(np.array(slices[index]))[: 4 * fewest] for index in kept]
