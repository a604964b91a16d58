"""A map as a case holds it: values on a grid, joined by a cubic spline."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from pydantic import StrictStr

from tumor_model.domains import Domain
from tumor_model.domains.domain import Description
from tumor_model.domains.measured import Matrix
from tumor_model.errors import InputError
from tumor_model.images import transformed
from tumor_model.packing import unpack

if TYPE_CHECKING:
    from scipy.interpolate import NdBSpline

PROBED = 20_000  # points in the domain, besides those on its boundary
BEYOND = 1e-3  # of a grid's extent: how far it is continued, for coordinates that were rounded
OVERSHOOT = 0.01  # of the range: a smooth peak between nodes needs this, and an edge would take 10% or more
RINGING = 2  # nodes beyond the last overshoot. It falls fourfold with each


class StoredMap(Description):
    name: StrictStr  # of the file, for messages only
    values: StrictStr  # NaN where there is none
    axes: tuple[StrictStr, ...]  # the rising coordinates of the nodes, along each axis of the grid
    to_grid: Matrix  # from the problem's coordinates to those

    def __call__(self, points: np.ndarray) -> np.ndarray:
        spline, limits, signs = _spline(self.values, self.axes)
        return np.clip(spline(np.clip(transformed(np.array(self.to_grid), points), *limits)), *signs)

    def check_covers(self, domain: Domain) -> None:
        points = np.vstack([domain.samples(PROBED), domain.boundary().points])
        places = transformed(np.array(self.to_grid), points)
        low, high = _spline(self.values, self.axes)[1]
        lacking, cause = ((places < low) | (places > high)).any(axis=1), "lies beyond it"
        if not lacking.any() and (gaps := np.isnan(unpack(self.values))).any():
            # Beside the boundary a cell may lack some corners, as when the map was cut to the same shape.
            cells = [
                np.clip(np.searchsorted(nodes, along) - 1, 0, nodes.size - 2)
                for nodes, along in zip(map(unpack, self.axes), places.T, strict=True)
            ]
            around = [
                gaps[tuple(np.add(cells, step[:, None]))] for step in np.argwhere(np.ones([2] * gaps.ndim))
            ]
            lacking, cause = np.all(around, axis=0) & domain.core(points), "has no value (NaN)"
        if lacking.any():
            place = ", ".join(f"{value:.5g}" for value in points[lacking.argmax()])
            share = max(lacking[:PROBED].mean(), 0.01)
            raise InputError(
                f"{self.name} does not cover {domain.phrase}. The point ({place}) {cause}, "
                f"like about {share:.0%} of the domain. Are both in the same coordinates?"
            )


@lru_cache(maxsize=8)
def _spline(packed: str, axes: tuple[str, ...]) -> tuple["NdBSpline", np.ndarray, tuple[float, float]]:
    """The spline, the corners of its grid, and the bounds that its sign sets."""
    from scipy.interpolate import NdBSpline, make_interp_spline
    from scipy.ndimage import maximum_filter

    given = values = filled(unpack(packed).astype(float))
    nodes = [unpack(axis) for axis in axes]
    least, most = values.min(), values.max()
    signs = (0.0 if least >= 0 else -np.inf, 0.0 if most <= 0 else np.inf)
    knots, degrees = [], []
    for axis, along in enumerate(nodes):
        line = make_interp_spline(along, values, k=min(3, along.size - 1), axis=axis)
        values = np.moveaxis(line.c, 0, axis)
        knots.append(line.t)
        degrees.append(line.k)
    # A spline lies between its coefficients, so a diffusivity cannot ring below zero beside an edge.
    slack = OVERSHOOT * (most - least)
    floor = max(least - slack, least / 2) if least >= 0 else least - slack
    # Cutting off one side of the ringing would triple what a thin vessel holds. Coefficients that are the
    # values themselves do not ring, and keep the total.
    rings = maximum_filter((values < least - slack) | (values > most + slack), 2 * RINGING + 1)
    values = np.clip(np.where(rings, given, values), floor, min(most + slack, signs[1]))
    ends = np.array([along[[0, -1]] for along in nodes]).T
    limits = ends + BEYOND * np.ptp(ends, axis=0) * [[-1], [1]]
    return NdBSpline(tuple(knots), np.ascontiguousarray(values), tuple(degrees)), limits, signs


def filled(values: np.ndarray) -> np.ndarray:
    """With each gap taking the nearest value."""
    from scipy.ndimage import distance_transform_edt

    if not (gaps := np.isnan(values)).any():
        return values
    return values[tuple(distance_transform_edt(gaps, return_distances=False, return_indices=True))]
