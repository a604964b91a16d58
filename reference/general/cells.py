"""Points of the reference cell, carried into a batch of cells. Arrays have the cells on their last axis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import basix
import numpy as np

from meshes.curving import CELLS
from meshes.simplex import SimplexMesh
from reference.general.spaces import Space, gathered, lagrange
from tumor_model.runs.representations.simplices import Lagrange, Simplices

POINTS_IN_A_BATCH = 12_000  # so that the arrays of a formula stay in the processor's cache
HIGHEST_RULE = {1: 200, 2: 30, 3: 15}  # Xiao and Gimbutas's rules, whose weights are positive, end there


class Rule:
    """Points and weights in the reference cell, or on its facet `side`."""

    def __init__(
        self, points: np.ndarray, weights: np.ndarray | None = None, side: int | None = None
    ) -> None:
        self.points, self.side = np.ascontiguousarray(points), side
        self.weights = np.full(len(points), 1 / len(points)) if weights is None else weights
        self._tables: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def tables(self, degree: int) -> tuple[np.ndarray, np.ndarray]:
        """The basis and its derivatives, in shape (1 + dimension, points, nodes), plain and weighted."""
        if degree not in self._tables:
            plain = np.asarray(lagrange(self.points.shape[1], degree).tabulate(1, self.points))[..., 0].copy()
            self._tables[degree] = plain, plain * self.weights[:, None]
        return self._tables[degree]


@cache
def cell_rule(dimension: int, degree: int) -> Rule:
    kind = basix.QuadratureType.xiao_gimbutas if dimension > 1 else basix.QuadratureType.gauss_jacobi
    points, weights = basix.make_quadrature(CELLS[dimension], min(degree, HIGHEST_RULE[dimension]), kind)
    return Rule(np.array(points), np.array(weights))


@cache
def facet_rule(dimension: int, degree: int, side: int) -> Rule:
    corners = np.asarray(basix.geometry(CELLS[dimension]))[
        basix.topology(CELLS[dimension])[dimension - 1][side]
    ]
    if dimension == 1:
        return Rule(corners, np.ones(1), side)
    flat = cell_rule(dimension - 1, degree)
    edges = corners[1:] - corners[0]
    return Rule(
        corners[0] + flat.points @ edges, flat.weights * np.sqrt(np.linalg.det(edges @ edges.T)), side
    )


@dataclass(frozen=True, eq=False)
class CellBatch:
    """In straight cells, what is the same at every point has an axis of length 1 for the points."""

    rule: Rule
    cells: np.ndarray
    x: np.ndarray  # (dimension, points, cells)
    inverse: np.ndarray  # [i, k, point, cell]: the derivative of local coordinate k by coordinate i
    measure: np.ndarray  # (points, cells): of the cell or facet, over that in the reference cell
    normals: np.ndarray | None  # as x

    def numbers(self, space: Space) -> np.ndarray:
        """Of shape (nodes, cells)."""
        if space.degree not in self._numbers:
            self._numbers[space.degree] = np.ascontiguousarray(space.numbers[self.cells].T)
        return self._numbers[space.degree]

    @cached_property
    def _numbers(self) -> dict[int, np.ndarray]:
        return {}

    @cached_property
    def weighted_inverse(self) -> np.ndarray:
        return self.inverse * self.measure


class Cells:
    """Those of a mesh that this rank owns."""

    def __init__(self, simplices: SimplexMesh) -> None:
        self.mesh, self.boundary_error = simplices.mesh, simplices.boundary_error
        topology, geometry = self.mesh.topology, self.mesh.geometry
        self.dimension = dimension = topology.dim
        self.count, self.total = (
            topology.index_map(dimension).size_local,
            topology.index_map(dimension).size_global,
        )
        shape = basix.create_element(
            basix.ElementFamily.P,
            CELLS[dimension],
            geometry.cmaps[0].degree,
            basix.LagrangeVariant.equispaced,
        )
        self.own = Simplices(
            np.array(geometry.x[:, :dimension]),
            np.array(geometry.dofmaps[0][: self.count]),
            Lagrange(np.array(shape.points)),
        )
        topology.create_connectivity(dimension, dimension - 1)
        around, sides = (
            topology.connectivity(dimension - 1, dimension),
            topology.connectivity(dimension, dimension - 1),
        )
        self._facets = {}
        for part, tag in simplices.tags.items():
            facets = simplices.facet_tags.find(tag)
            cells = around.array[around.offsets[facets]]
            self._facets[part] = (
                cells,
                (sides.array.reshape(-1, dimension + 1)[cells] == facets[:, None]).argmax(axis=1),
            )

    def inside(self, rule: Rule) -> Iterator[CellBatch]:
        for bent in (False, True):
            yield from self._batches(rule, np.flatnonzero(self.own.bent == bent), bent)

    def along(self, part: str, rules: list[Rule]) -> Iterator[CellBatch]:
        """A part of the boundary, given a rule for each side of the reference cell."""
        cells, sides = self._facets[part]
        for rule in rules:
            own = cells[sides == rule.side]
            yield from self._batches(rule, own, bool(self.own.bent[own].any()))

    def boundary_nodes(self, part: str, space: Space) -> np.ndarray:
        """Which nodes of `space` lie on a part."""
        cells, sides = self._facets[part]
        on_side = np.array(space.element.entity_closure_dofs[self.dimension - 1])
        marks = np.zeros(space.size)
        marks[space.numbers[cells[:, None], on_side[sides]]] = 1
        return space.summed(marks) > 0

    def positions(self, space: Space) -> np.ndarray:
        """Of its nodes."""
        places = np.zeros((space.size, self.dimension))
        places[space.numbers] = (
            self.own.shape.values(np.array(space.element.points)) @ self.own.nodes[self.own.cells]
        )
        return places

    @cached_property
    def volumes(self) -> np.ndarray:
        volumes = np.empty(self.count)
        for batch in self.inside(cell_rule(self.dimension, 4)):
            volumes[batch.cells] = (batch.rule.weights[:, None] * batch.measure).sum(axis=0)
        return volumes

    def whole(self, length_scale: float) -> Simplices:
        """The cells of all ranks, in order of rank."""
        comm, numbering = self.mesh.comm, self.mesh.geometry.index_map()
        cells = numbering.local_to_global(self.own.cells.ravel()).reshape(self.own.cells.shape)
        nodes = gathered(comm, self.own.nodes[: numbering.size_local])
        return Simplices(nodes / length_scale, gathered(comm, cells.astype(np.int32)), self.own.shape)

    def _batches(self, rule: Rule, cells: np.ndarray, bent: bool) -> Iterator[CellBatch]:
        if not cells.size:
            return
        tables = self.own.shape.with_slopes(rule.points)
        for some in np.array_split(cells, -(-cells.size * len(rule.points) // POINTS_IN_A_BATCH)):
            nodes = self.own.nodes[self.own.cells[some]]
            origin = nodes[:, :1]  # differences keep their digits in a tiny cell
            offsets = (nodes - origin).T
            if bent:
                jacobians = np.array([table @ offsets for table in tables[1:]])
            else:
                jacobians = offsets[:, 1 : self.dimension + 1].transpose(1, 0, 2)[:, :, None]
            inverse, determinant = _inverted(jacobians)
            measure, normals = np.abs(determinant), None
            if rule.side is not None:
                outward = np.asarray(basix.cell.facet_outward_normals(CELLS[self.dimension]))[rule.side]
                normals = np.einsum("ikqc,k->iqc", inverse, outward)
                stretch = np.linalg.norm(normals, axis=0)
                measure, normals = measure * stretch, normals / stretch
            yield CellBatch(rule, some, origin.T + tables[0] @ offsets, inverse, measure, normals)


def _inverted(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverses and determinants, with the matrices on the first two axes. NumPy's are ten times slower."""
    match len(matrices):
        case 1:
            adjugate = np.ones_like(matrices)
        case 2:
            adjugate = np.array([[matrices[1, 1], -matrices[0, 1]], [-matrices[1, 0], matrices[0, 0]]])
        case _:
            adjugate = np.stack(
                [np.cross(matrices[k - 2], matrices[k - 1], axis=0) for k in range(3)], axis=1
            )
    determinant = (matrices[0] * adjugate[:, 0]).sum(axis=0)
    return np.ascontiguousarray(adjugate / determinant), determinant
