"""The share of the domain and the time span that each row stands for."""

import numpy as np
from scipy.spatial import KDTree

from tumor_model.domains.rules import Rule
from verification.grading.frame import TableFrame


def row_weights(frame: TableFrame, cells: Rule) -> np.ndarray:
    """Voronoi volumes, counted in small cells: rows share their own cell, and an empty one joins the nearest.

    Counting random probes instead would give most rows of a large table no weight at all.
    """
    (centres, shares), (times, spans, level) = cells, frame.levels
    cell = level * len(centres) + KDTree(frame.space(centres)).query(frame.space(frame.points))[1]
    own = np.outer(spans, shares).ravel()
    counts = np.bincount(cell, minlength=own.size)
    empty = np.flatnonzero(counts == 0)
    probes = centres[empty % len(centres)], times[empty // len(centres)]
    nearest = np.r_[cell, -1][frame.tree.query(frame.warped(*probes), distance_upper_bound=frame.reach)[1]]
    if (far := nearest < 0).any():  # a crowd of rows in one place must not put the others out of reach
        occupied, row = np.unique(cell, return_index=True)
        tree = KDTree(frame.even(frame.points[row], frame.t[row]), balanced_tree=False)
        found = tree.query(frame.even(*(part[far] for part in probes)), distance_upper_bound=frame.reach)[1]
        nearest[far] = np.r_[occupied, -1][found]
    # The whole cell of the nearest row gains, so a right row cannot shield a wrong one beside it.
    volumes = own + np.bincount(nearest[nearest >= 0], own[empty[nearest >= 0]], minlength=own.size)
    return volumes[cell] / counts[cell]
