"""Coordinates in which the distance between rows means the same in every problem."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from tumor_model import Case
from tumor_model.runs.quadrature import USUAL_EDGES

UNIT_BALL = {1: 2.0, 2: np.pi, 3: 4 * np.pi / 3}
TIME_LENGTH = 5.0  # the span, so that 200 points in a disk at 40 times are evenly spaced
REACH = {1: 0.17, 2: 0.27, 3: 0.42}  # by dimension: no row speaks for a place that is farther away
MOST_LEVELS = 400  # more distinct times than this are gathered into bins


@dataclass(frozen=True, eq=False)
class TableFrame:
    """A table's rows, with the domain stretched to equal sides and to the measure of the unit ball."""

    case: Case
    points: np.ndarray
    t: np.ndarray

    @property
    def reach(self) -> float:
        return REACH[self.case.domain.dimension]

    def space(self, points: np.ndarray) -> np.ndarray:
        domain = self.case.domain
        sides = np.ptp(domain.bounds, axis=0)
        stretch = (UNIT_BALL[domain.dimension] * sides.prod() / domain.measure) ** (1 / domain.dimension)
        return (points - domain.bounds.mean(axis=0)) * (stretch / sides)

    def time(self, t: np.ndarray) -> np.ndarray:
        """As a share of the span."""
        return t / (self.case.duration or 1)

    def even(self, points: np.ndarray, t: np.ndarray) -> np.ndarray:
        return np.c_[self.space(points), TIME_LENGTH * self.time(t)]

    def warped(self, points: np.ndarray, t: np.ndarray) -> np.ndarray:
        """With time stretched where rows crowd in it, as they do where a field changes fast."""
        times, _, level = self.levels
        shares = np.bincount(level, minlength=times.size) / level.size
        plain = self.time(times)
        extra = np.maximum((shares[1:] + shares[:-1]) / 2 - np.diff(plain), 0)
        added = np.interp(t, times, np.r_[0, np.cumsum(extra)])
        return np.c_[self.space(points), TIME_LENGTH * (self.time(t) + added)]

    @cached_property
    def tree(self) -> KDTree:
        """Of the rows, warped."""
        return KDTree(self.warped(self.points, self.t), balanced_tree=False, compact_nodes=False)

    @cached_property
    def times(self) -> np.ndarray:
        return np.unique(self.t)

    @cached_property
    def levels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The time of each level, the share of the span that it stands for, and the level of each row."""
        if self.case.steady:
            return self.times, np.ones(1), np.zeros(self.t.size, int)
        if self.times.size > MOST_LEVELS:
            crowded = self.time(self.times[:: self.times.size // 50 + 1])
            edges = np.unique(np.r_[USUAL_EDGES, np.linspace(0, 1, 61), crowded].round(12))
            level = np.searchsorted(edges[1:-1], self.time(self.t), side="right")
            return (edges[1:] + edges[:-1]) / 2 * self.case.duration, np.diff(edges), level
        times, reach = self.time(self.times), self.reach / TIME_LENGTH
        edges = np.r_[0, (times[1:] + times[:-1]) / 2, max(1, times[-1])]
        spans = np.minimum(edges[1:], times + reach) - np.maximum(edges[:-1], times - reach)
        return self.times, np.maximum(spans, 1e-30), np.searchsorted(self.times, self.t)
