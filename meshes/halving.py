"""Cutting every edge of a mesh in two."""

from itertools import combinations

import numpy as np

from meshes.curving import curved
from tumor_model.domains import Domain

# By dimension, each child's vertices, as pairs of the parent's whose middle they are.
CHILDREN = {
    1: ["00 01", "01 11"],
    2: ["00 01 02", "01 11 12", "02 12 22", "01 02 12"],
    3: ["00 01 02 03", "01 11 12 13", "02 12 22 23", "03 13 23 33"],
}
# Those of a tetrahedron leave an octahedron, which can be cut in four about any of its three diagonals.
ABOUT_A_DIAGONAL = [
    ["02 13 01 03", "02 13 03 23", "02 13 23 12", "02 13 12 01"],
    ["01 23 02 03", "01 23 03 13", "01 23 13 12", "01 23 12 02"],
    ["03 12 01 02", "03 12 02 23", "03 12 23 13", "03 12 13 01"],
]


def halved(domain: Domain, vertices: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New vertices on a curved part of the boundary lie on it."""
    dimension = domain.dimension
    if dimension == 1:
        middles = len(vertices) + np.arange(len(cells))
        points, quadratic, names = (
            np.r_[vertices, vertices[cells].mean(axis=1)],
            np.c_[cells, middles],
            ["01"],
        )
    else:
        mesh = curved(domain, vertices, cells, 2)
        edges = reversed(list(combinations(range(dimension + 1), 2)))  # as Basix numbers them
        points, quadratic, names = mesh.nodes, mesh.cells, [f"{a}{b}" for a, b in edges]
    names = [f"{k}{k}" for k in range(dimension + 1)] + names

    def cut(children: list[str]) -> np.ndarray:
        return quadratic[:, [[names.index(name) for name in child.split()] for child in children]]

    children = cut(CHILDREN[dimension])
    if dimension == 3:  # any but the shortest diagonal leaves worse cells at each halving
        ways = np.array([cut(way) for way in ABOUT_A_DIAGONAL])
        lengths = np.linalg.norm(points[ways[:, :, 0, 0]] - points[ways[:, :, 0, 1]], axis=2)
        children = np.concatenate([children, ways[lengths.argmin(axis=0), np.arange(len(cells))]], axis=1)
    return points, children.reshape(-1, dimension + 1)
