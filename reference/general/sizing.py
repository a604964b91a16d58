"""The next mesh: the fewest cells that are predicted to reach an error."""

from dataclasses import dataclass

import numpy as np

from meshes.sizing import Scattered
from reference.general.indicators import Indicators

# Into how many pieces an edge may be cut at once, by dimension: the prediction holds no further.
MOST_PIECES = {1: 8.0, 2: 4.0, 3: 2.2}
CORNERS_SHARE = 0.2  # of the error: refining at a point is cheap
DEEPEST_GRADING = 1e-3  # at a corner, at once
GRADED = 1.2  # a mesh has so many more cells than were asked for, since its sizes change only gradually
CELLS_A_HALVING = 25  # what grading towards a corner costs


@dataclass(frozen=True)
class Plan:
    sizes: Scattered
    corners: Scattered
    cells: float
    final_cells: float  # those that the error needs, which may take several meshes to reach
    error: float  # that which is predicted


def planned(seen: Indicators, error: float, fewest_pieces: float, widest: float) -> Plan:
    """Cutting cells in n divides the truncation by n to the degree, and what growth amplifies by more."""
    dimension, power = seen.centres.shape[1], 2 * seen.degree
    parts = (seen.truncation + 1e-300, power), (seen.amplified, 1.5 * power)
    fewest = np.maximum(fewest_pieces, np.minimum(seen.widths / widest, 1))

    def pieces_for(share: float, most: float) -> np.ndarray:
        """So that no new cell holds more than this much of the squared error."""
        wanted = [(part.max(axis=0) / share) ** (1 / (order + dimension)) for part, order in parts]
        return np.clip(np.maximum(*wanted), fewest, most)

    def predicted(pieces: np.ndarray) -> float:
        return float(np.sqrt(sum(part @ pieces**-order for part, order in parts).max()))  # type: ignore[union-attr]

    count = len(seen.corners.points)
    target, low, high = error * (1 - CORNERS_SHARE * bool(count)), -60.0, 0.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if predicted(pieces_for(10**middle, np.inf)) < target else (low, middle)
    pieces = pieces_for(10**low, MOST_PIECES[dimension])

    pollution = seen.pollution.max(axis=0) + 1e-300
    allowed = CORNERS_SHARE * error / max(count, 1)
    shrink = np.clip((allowed / pollution) ** (0.5 / seen.corners.exponents), DEEPEST_GRADING, 2)
    cells = np.sum(pieces**dimension) + CELLS_A_HALVING * np.sum(np.log2(1 / np.minimum(shrink, 1)))
    further = np.sum(pieces_for(10**low, np.inf) ** dimension - pieces**dimension)
    counts = float(GRADED * cells), float(GRADED * (cells + further))
    left = predicted(pieces) + pollution @ shrink ** (2 * seen.corners.exponents)
    corners = seen.corners.points, shrink * seen.corners.widths(seen.widths)
    return Plan((seen.centres, np.minimum(seen.widths / pieces, widest)), corners, *counts, float(left))
