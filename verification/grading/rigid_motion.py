"""Free rigid motion in scattered rows, where it may differ from one time to the next.

A shift and a turn fitted to a few points, or to points in one corner, would swallow real errors too.
So a time gets its own fit only if its points are many and spread like the whole table's, and the
other rows share a spline in time whose every piece rests on such a set of points.
"""

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from tumor_model.runs.representations import Arrays
from tumor_model.runs.rigid_fit import free_modes
from verification.grading.frame import TableFrame

# The fewest points, and the largest squared offset of their centre over the table's variance. A shift
# absorbs up to half that share of a swelling's squared error. Pieces can grow, so they are held to more.
AT_A_TIME, IN_A_PIECE = (12, 0.5), (40, 0.08)
KNOTS = np.r_[np.geomspace(1e-4, 0.05, 14)[:-1], np.linspace(0.05, 1, 39)[:-1]]  # closer at the fast start


def aligned(frame: TableFrame, weights: np.ndarray, gap: Arrays) -> Arrays:
    """`gap`, less the free motion that fits it best."""
    found = free_modes(frame.case, frame.points, weights, gap)
    found = [modes for modes in found if all(np.isfinite(gap[column]).all() for column in modes.columns)]
    if not found:
        return gap
    spread, t, rest = _Spread(frame.space(frame.points), weights), frame.time(frame.t), dict(gap)
    level = np.searchsorted(frame.times, frame.t)
    crowded = np.bincount(level)[level] >= AT_A_TIME[0]
    level = np.where(crowded, np.cumsum(np.diff(level, prepend=-1).astype(bool) & crowded), 0)
    own = crowded & spread.is_wide(spread.sums(level, int(level.max()) + 1), *AT_A_TIME)[level]
    # All rows take part in the spline, or a lone point that is tracked through time would fit itself exactly.
    bases = [(own, sparse.csr_array((own * 1.0, level, np.arange(t.size + 1))))] if own.any() else []
    bases += [] if own.all() else [(~own, _spline_basis(t, spread))]
    for modes in found:
        for rows, basis in bases:
            fitted = modes.removed_along(basis, gap)
            rest |= {column: np.where(rows, values, rest[column]) for column, values in fitted.items()}
    return rest


class _Spread:
    """The weighted moments of sets of rows, to compare with the whole table's."""

    def __init__(self, places: np.ndarray, weights: np.ndarray) -> None:
        self._weights, self._terms = (
            weights,
            np.c_[np.ones(len(places)), places - np.average(places, 0, weights)].T,
        )
        self._usual = (self._terms[1:] * weights) @ self._terms[1:].T / weights.sum()

    def sums(self, sets: np.ndarray, count: int) -> np.ndarray:
        """A row for each set: the products of 1 and the coordinates, and last the squared weights."""
        products = (a * b for a in self._terms for b in self._terms)
        return np.array([np.bincount(sets, self._weights * p, count) for p in (*products, self._weights)]).T

    def is_wide(self, sums: np.ndarray, fewest: int, offset: float) -> np.ndarray:
        total, size = np.maximum(sums[:, 0], 1e-150), len(self._terms)
        moments = sums[:, :-1].reshape(-1, size, size) / total[:, None, None]
        centres = moments[:, 0, 1:]
        variances = moments[:, 1:, 1:] - centres[:, :, None] * centres[:, None]
        centred = (centres**2).sum(axis=1) <= offset * np.linalg.eigvalsh(self._usual)[0] + 1e-3
        wide = np.linalg.eigvalsh(variances - self._usual / 3)[:, 0] >= -1e-9
        return (sums[:, 0] ** 2 > 0.999 * fewest * sums[:, -1]) & centred & wide


def _spline_basis(t: np.ndarray, spread: _Spread) -> sparse.csr_array:
    sums, knots, start = spread.sums(np.searchsorted(KNOTS, t, side="right"), KNOTS.size + 1), [], 0
    for stop in range(1, KNOTS.size + 1):
        if spread.is_wide(
            np.array([sums[start:stop].sum(axis=0), sums[stop:].sum(axis=0)]), *IN_A_PIECE
        ).all():
            knots.append(KNOTS[stop - 1])
            start = stop
    degree = 3 if knots else 1
    ends = np.ones(degree + 1)
    return BSpline.design_matrix(t, np.r_[0 * ends, knots, max(1, t.max()) * ends], degree)
