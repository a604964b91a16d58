"""Closed surfaces of triangles, and closed loops of segments."""

from itertools import combinations

import igl
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tumor_model.domains.facets import enclosed, scaled_normals, unit
from tumor_model.domains.rules import unique_rows

CLEARANCE = 1e-6  # of a boundary's size: STL holds its vertices to seven digits


def ridges(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct edges of triangles, or ends of segments, and which of them each cell has."""
    count = cells.shape[1]
    every = np.sort(cells, axis=1)[:, list(combinations(range(count), count - 1))]
    distinct, places = unique_rows(every.reshape(-1, count - 1))
    return distinct, places.reshape(cells.shape)


def neighbours(cells: np.ndarray) -> np.ndarray:
    """For each of the `ridges` of a closed boundary, the two cells that meet there."""
    return np.argsort(ridges(cells)[1].ravel(), kind="stable").reshape(-1, 2) // cells.shape[1]


def groups(pairs: np.ndarray, count: int) -> np.ndarray:
    """A number for each of `count` things, shared by those that `pairs` connect."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def loops(edges: np.ndarray) -> list[np.ndarray]:
    """The rows of directed `edges`, in the order in which each closed loop passes them."""
    leaving: dict[int, list[int]] = {}
    for row, start in enumerate(edges[:, 0].tolist()):
        leaving.setdefault(start, []).append(row)
    found = []
    for first, rows in leaving.items():
        while rows:
            loop = [rows.pop()]
            while (reached := int(edges[loop[-1], 1])) != first:
                loop.append(leaving[reached].pop())
            found.append(np.array(loop))
    return found


def crossing(vertices: np.ndarray, cells: np.ndarray) -> np.ndarray | None:
    """A place where an edge passes through a facet, if there is one."""
    low, size, dimension = vertices.min(axis=0), np.ptp(vertices, axis=0).max(), cells.shape[1]
    points = (vertices - low) / size  # libigl's tolerances are absolute
    if dimension == 3:
        edges, corners, walls = ridges(cells)[0], points, cells
    else:  # each segment stands for a wall through the plane
        above, below = (np.c_[points, np.full(len(points), height)] for height in (1, -1.7))
        edges, corners, points = cells, np.r_[above, below], np.pad(points, ((0, 0), (0, 1)))
        walls = np.r_[np.c_[cells, cells[:, 0] + len(points)], np.c_[cells + len(points), cells[:, 1]]]
    walls, tree = np.ascontiguousarray(walls, np.int64), igl.AABB()
    tree.init(corners, walls)
    along = points[edges[:, 1]] - points[edges[:, 0]]
    starts, along = points[edges[:, 0]] + CLEARANCE * along, (1 - 2 * CLEARANCE) * along
    hit, shares, _ = tree.intersect_ray_first(corners, walls, starts, along, 1.0)
    rows = np.flatnonzero((hit >= 0) & (shares < 1))
    facets = corners[walls[hit[rows]]]
    # An edge in a facet's own plane meets it only by rounding.
    heights = np.einsum("red,rd->re", points[edges[rows]] - facets[:, :1], unit(scaled_normals(facets)))
    rows = rows[(heights.min(axis=1, initial=0) < -CLEARANCE) & (heights.max(axis=1, initial=0) > CLEARANCE)]
    return low + size * (starts + shares[:, None] * along)[rows[0], :dimension] if rows.size else None


def oriented(vertices: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The cells of a closed boundary, in their order, each facing out of the solid."""
    cells = np.array(igl.bfs_orient(cells)[0]) if cells.shape[1] == 3 else _chained(cells)
    shells = _shells(cells)
    for shell, around in zip(shells, _surrounding(vertices, cells, shells), strict=True):
        if (enclosed(vertices[cells[shell]]) > 0) == around.sum() % 2:
            cells[shell] = cells[shell, ::-1]
    return cells


def solids(vertices: np.ndarray, cells: np.ndarray) -> list[list[np.ndarray]]:
    """For each piece of a solid, the rows of its outer shell and then of each cavity."""
    shells = _shells(cells)
    around = _surrounding(vertices, cells, shells)
    depth = around.sum(axis=1)
    return [
        [shells[outer], *(shells[n] for n in np.flatnonzero(around[:, outer] & (depth == depth[outer] + 1)))]
        for outer in np.flatnonzero(depth % 2 == 0)
    ]


def _shells(cells: np.ndarray) -> list[np.ndarray]:
    shell = groups(neighbours(cells), len(cells))
    return np.split(np.argsort(shell, kind="stable"), np.cumsum(np.bincount(shell))[:-1])


def _surrounding(vertices: np.ndarray, cells: np.ndarray, shells: list[np.ndarray]) -> np.ndarray:
    """Whether shell i lies within shell j."""
    probes = vertices[cells[[shell[0] for shell in shells]]].mean(axis=1)
    windings = np.column_stack([igl.winding_number(vertices, cells[shell], probes) for shell in shells])
    return (np.abs(windings) > 0.5) & ~np.eye(len(shells), dtype=bool)


def _chained(segments: np.ndarray) -> np.ndarray:
    """Each turned so that it starts where another ends."""
    count = len(segments)
    ends = np.argsort(segments.ravel(), kind="stable").reshape(-1, 2)
    # Node 2i is segment i as it is, and 2i + 1 the same reversed. Each loop gives two groups of them.
    ways = groups(np.vstack([ends ^ [0, 1], ends ^ [1, 0]]), 2 * count).reshape(count, 2)
    return np.where(ways[:, :1] < ways[:, 1:], segments, segments[:, ::-1])
