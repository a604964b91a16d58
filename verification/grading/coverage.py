"""How much of the domain and the time span a table leaves unsampled, whatever the fields do there.

A place is unsampled if it lies in a hole: a ball without rows that is wide for this table. Holes are sought
in time, in space, and in both at once, since a table can have every place and every time and still lack
the left half late on. Lengths are those of the table's Frame.
"""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from verification.grading.frame import TableFrame

MOST_UNSAMPLED = 0.1 - 1e-6  # so that exactly a tenth is too much, whatever the rounding
SPACE_PROBES, PROBES, BOUNDARY_PROBES = 8192, 20_000, 2000
# A hole's radius is at least this many times the typical distance to a row, kept within these bounds.
# In a disk, 200 even points at 40 even times just clear the lower bounds; 200 random points at 18, the upper.
WIDE, TIME_HOLE = 3.6, (0.015, 0.03)
SPACE_HOLE = {1: (0.03, 0.06), 2: (0.09, 0.22), 3: (0.18, 0.36)}
THINNEST_GAP = {1: 0.008, 2: 0.02, 3: 0.08}  # the spacing of the probes, or of rows once thinned
WIDE_IN_A_LATTICE = 2.0  # random points leave gaps by chance, and a lattice does not
WIDER_ON_THE_BOUNDARY = 0.3  # a lattice that is cut to a curved domain stops short of it here and there


class Coverage:
    def __init__(self, frame: TableFrame) -> None:
        self._frame, self._domain = frame, frame.case.domain
        self._places = _thinned(frame.space(frame.points))
        self._rows = _thinned(frame.even(frame.points, frame.t))
        self._probes = frame.space(self._domain.samples(SPACE_PROBES))
        self._clearance = self._distance(self._places, self._probes)
        self.in_space = self._unsampled_space()
        self.in_time = 0.0 if frame.case.steady else float(self._gaps[self.wide_gaps].sum())
        self.overall = max(
            self.in_space, self.in_time, 0.0 if frame.case.steady else self._unsampled_together()
        )

    @property
    def enough(self) -> bool:
        return self.overall < MOST_UNSAMPLED

    @property
    def complaint(self) -> str:
        noun = self._domain.noun
        parts = {f"the {noun}": self.in_space, "the time span": self.in_time}
        gaps = [f"{share:.0%} of {name}" for name, share in parts.items() if share >= MOST_UNSAMPLED]
        what = " and ".join(gaps) or f"{self.overall:.0%} of the {noun} and time span together"
        return f"The table leaves {what} unsampled, and a pass needs less than a tenth."

    def describe(self) -> dict[str, float]:
        in_time = {} if self._frame.case.steady else {"unsampled_time": self.in_time}
        return {f"unsampled_{self._domain.noun}": self.in_space, **in_time, "unsampled": self.overall}

    @cached_property
    def wide_gaps(self) -> np.ndarray:
        """Whether the stretch before each of the table's times, and that after the last, is a hole."""
        probes = np.linspace(0, 1, 1001)[:, None]
        typical = np.median(KDTree(self._frame.time(self._frame.times)[:, None]).query(probes)[0])
        widths = np.r_[1, np.full(self._gaps.size - 2, 2), 1] * np.clip(WIDE * typical, *TIME_HOLE)
        return self._gaps > widths

    def is_remote(self, points: np.ndarray, t: np.ndarray) -> np.ndarray:
        """Which points lie so far from every row that they are the middle of a hole."""
        places, least = self._frame.space(points), SPACE_HOLE[self._domain.dimension][0]
        in_space = self._distance(self._places, places) > self._radius(places, max(self._usual, least))
        return in_space | (self._distance(self._rows, self._frame.even(points, t)) > self._frame.reach)

    @cached_property
    def _gaps(self) -> np.ndarray:
        return np.diff(np.r_[0, self._frame.time(self._frame.times), 1])

    @cached_property
    def _spacing(self) -> np.ndarray:
        return np.minimum(self._places.query(self._places.data, k=[2])[0][:, 0], 2)

    @cached_property
    def _usual(self) -> float:
        close, far = np.quantile(self._spacing, [0.1, 0.9])
        return float((WIDE_IN_A_LATTICE if close > 0.85 * far else WIDE) * np.median(self._clearance))

    @cached_property
    def _boundary(self) -> KDTree:
        return _thinned(self._frame.space(self._domain.boundary_samples(BOUNDARY_PROBES)[0]))

    def _radius(self, places: np.ndarray, radius: float) -> np.ndarray:
        near = np.maximum(1 - self._boundary.query(places, distance_upper_bound=radius)[0] / radius, 0)
        return np.minimum(radius * (1 + WIDER_ON_THE_BOUNDARY * near), SPACE_HOLE[self._domain.dimension][1])

    def _unsampled_space(self) -> float:
        def holes(radius: float) -> np.ndarray:
            return _in_holes(self._probes, self._clearance, self._radius(self._probes, radius))

        least = SPACE_HOLE[self._domain.dimension][0]
        unsampled = holes(max(self._usual, least))
        if (thin := max(self._usual, THINNEST_GAP[self._domain.dimension])) < least:
            # A dense table can lack a thin ring or strip. A part that is merely sparser has lone rows in it.
            lone = KDTree(self._places.data[self._spacing > np.sqrt(2) * thin])
            unsampled |= holes(thin) & (self._distance(lone, self._probes) > least)
        return float(np.mean(unsampled))

    def _unsampled_together(self) -> float:
        frame = self._frame
        times = (
            np.arange(PROBES) * np.sqrt(2) % 1 * frame.case.duration
        )  # an irrational step fills the span evenly
        probes = frame.even(self._domain.samples(PROBES), times)
        return float(np.mean(_in_holes(probes, self._distance(self._rows, probes), frame.reach)))

    def _distance(self, tree: KDTree, probes: np.ndarray) -> np.ndarray:
        """From each probe to the nearest row, up to a little more than any hole needs."""
        most = 1.5 * self._frame.reach
        return np.minimum(tree.query(probes, distance_upper_bound=most)[0], most)


def _thinned(rows: np.ndarray) -> KDTree:
    """One of each set of rows that nearly coincide, since a tree searches slowly among those."""
    steps = np.round((rows - rows.min(axis=0)) * 200).astype(np.int64)
    keys = np.ravel_multi_index(tuple(steps.T), tuple(steps.max(axis=0) + 1))
    return KDTree(rows[np.unique(keys, return_index=True)[1]], balanced_tree=False)


def _in_holes(probes: np.ndarray, clearance: np.ndarray, radius: np.ndarray | float) -> np.ndarray:
    """Which probes lie in an empty ball, of more than this radius, around some probe."""
    holes = clearance > radius
    if holes.any() and not holes.all():
        # With one more coordinate, lying in any of the balls becomes a nearest-neighbour question.
        top = clearance.max()
        lifted = np.c_[probes[holes], np.sqrt(top**2 - clearance[holes] ** 2)]
        others = np.c_[probes[~holes], np.zeros((~holes).sum())]
        holes[~holes] = KDTree(lifted).query(others, distance_upper_bound=top)[0] < top
    return holes
