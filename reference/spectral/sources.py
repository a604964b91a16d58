"""Rings and sectors that see every narrow start and source, before any solution can show them."""

import math

import numpy as np

from meshes import RingLayout
from tumor_model.equations.expression import TIME, evaluate
from tumor_model.equations.sharpness import Feature, sharp_inputs
from tumor_model.errors import SolverError
from tumor_model.library.tissue.case import TissueCase

MOST_SECTORS = 32  # past this, cells all round the disk cost more than a general mesh with a few small ones
THINNEST_RING = 2e-5  # of the radius, well above gmsh's tolerance
# Nodes need only see a wide input, since the solution's truncation then steers the mesh. A narrow one soon
# spreads out of their sight, so the first mesh must integrate it: cells are three times smaller.
NARROW = 0.08  # of the radius
TURNS = (0.7, 1.9, 4.3)  # no simple fraction of a circle


class BeyondRings(SolverError):
    """An input is too narrow for a mesh of rings. The general elements can refine about it."""


def seeing_inputs(case: TissueCase, layout: RingLayout, degree: int) -> RingLayout:
    """The layout, with as many more rings and sectors as the inputs need."""
    sharp, radius = sharp_inputs(case.problem), case.length_scale
    edges, sectors = np.array([0.0, *layout.radii]), layout.sectors
    for feature in sharp.features:
        sizes, distance = feature.sizes / radius, np.linalg.norm(feature.points, axis=1) / radius
        widest = sizes * degree / np.where(sizes < NARROW, 6, 2)
        around = 2 * np.pi * np.minimum(distance, 1) / widest * _depends_on_angle(feature)
        if around.max() > MOST_SECTORS or widest.min() < THINNEST_RING:
            place = feature.points[around.argmax() if around.any() else widest.argmin()]
            raise BeyondRings(f"a mesh of rings cannot resolve this case: {sharp.describe_place(place)}")
        sectors = max(sectors, 4 * math.ceil(around.max() / 4))
        edges = _halved(edges, distance, sizes / 4, widest)
    return RingLayout(tuple(edges[1:].tolist()), sectors)


def _halved(edges: np.ndarray, distance: np.ndarray, reach: np.ndarray, widest: np.ndarray) -> np.ndarray:
    """Until no ring within `reach` of each `distance` is wider than `widest`."""
    while True:
        widths = np.diff(edges)
        widths[0] /= 2  # the core is about two cells deep
        near = (edges[:-1, None] <= distance + reach) & (edges[1:, None] >= distance - reach)
        if not (wide := (near & (widths[:, None] > widest)).any(axis=1)).any():
            return edges
        edges = np.union1d(edges, (edges[:-1] + edges[1:])[wide] / 2)


def _depends_on_angle(feature: Feature) -> bool:
    turned = (feature.points @ [1, 1j]) * np.exp(1j * np.array([0, *TURNS]))[:, None]
    inputs = {"x": turned.real, "y": turned.imag, TIME: feature.spans.mean(axis=1), **feature.constants}
    with np.errstate(all="ignore"):
        values = np.nan_to_num(evaluate(feature.shape, inputs))
    return bool(np.ptp(values, axis=0).max() > 1e-8 * np.ptp(values))
