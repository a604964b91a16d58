"""Corners in the plane at which a solution is singular. Their error spreads over the whole domain."""

from dataclasses import dataclass

import numpy as np

from reference.general.spaces import Space, gathered
from reference.general.system import System

STRAIGHT = 0.995  # an exponent above this is that of a smooth boundary, as its curved cells render it
POLLUTION = 1.5  # fitted on an L-shape and a slit


@dataclass(frozen=True)
class Corners:
    """At a distance r from one, a field goes as r to the power of its exponent."""

    points: np.ndarray
    exponents: np.ndarray
    cells: np.ndarray  # those that touch a corner,
    owners: np.ndarray  # and which they touch

    def widths(self, of_cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, of_cells[self.cells], len(self.points)) / np.bincount(self.owners)

    def pollution(self, truncation: np.ndarray, widths: np.ndarray, size: float) -> np.ndarray:
        """From the cells' squared `truncation`. It goes as their width to twice the exponent (Wahlbin)."""
        worst = np.zeros((len(self.points), len(truncation)))
        np.maximum.at(worst, self.owners, truncation[:, self.cells].T)
        # As a corner opens to a straight line, the boundary's smooth part takes over.
        weights = np.minimum(1, 3 * (1 - self.exponents)) * (self.widths(widths) / size) ** self.exponents
        return POLLUTION * np.sqrt(worst.T) * weights


def singular_corners(system: System) -> Corners:
    """Re-entrant ones, and obtuse ones where a given value ends. Edges in three dimensions are not sought."""
    cells, comm = system.cells, system.layout.comm
    if cells.dimension != 2:
        return Corners(np.zeros((0, cells.dimension)), np.zeros(0), np.zeros(0, int), np.zeros(0, int))
    vertices, own = Space(cells.mesh, 1), cells.own
    slopes = own.shape.with_slopes(own.shape.nodes[:3])[1:, None] @ own.nodes[own.cells]
    first, second = slopes[..., 0] + 1j * slopes[..., 1]
    one_way = np.stack([first[:, 0], second[:, 1] - first[:, 1], -second[:, 2]], axis=1)
    other_way = np.stack([second[:, 0], -first[:, 1], first[:, 2] - second[:, 2]], axis=1)
    angles = np.zeros(vertices.size)
    np.add.at(angles, vertices.numbers, np.abs(np.angle(one_way / other_way)))
    exponents = np.pi / vertices.summed(angles)

    on_part = {part: cells.boundary_nodes(part, vertices) for part in system.case.domain.parts}
    mixed = np.zeros(vertices.size, bool)
    for given in filter(None, system.equations.values.values()):
        sides = ([on for part, on in on_part.items() if (part in given) == kind] for kind in (True, False))
        mixed |= np.logical_and(*(np.any(side, axis=0) for side in sides))
    exponents[mixed] /= 2
    singular = np.any(list(on_part.values()), axis=0) & (exponents < STRAIGHT)

    numbers = vertices.whole().numbers
    is_corner = gathered(comm, singular[: vertices.owned])
    touching, which = np.nonzero(is_corner[numbers])
    points, exponents = (
        gathered(comm, of[: vertices.owned])[is_corner] for of in (cells.positions(vertices), exponents)
    )
    return Corners(points, exponents, touching, (np.cumsum(is_corner) - 1)[numbers[touching, which]])
