"""Spectral elements: Lagrange nodes at the Gauss–Lobatto points, which are also the quadrature points.

Values in cells have the shape (nodes across, nodes across, cells). Operators act on them one direction at a
time (sum factorisation), which reads a tenth of the memory that an assembled matrix would.
"""

from functools import cached_property

import basix.ufl
import dolfinx
import numpy as np
from mpi4py import MPI
from numpy.polynomial import legendre

from tumor_model.runs.representations.cells import CellMaps, legendre_table

ON_RIM = 1 - 1e-7  # a vertex this far out; the thinnest ring is far thicker
SIDES: tuple[tuple[int | slice, int | slice], ...] = (
    (0, slice(None)),
    (-1, slice(None)),
    (slice(None), 0),
    (slice(None), -1),
)


class NodalSpace:
    """Continuous Q_degree. An array of nodal values holds those that this rank owns."""

    def __init__(self, mesh: dolfinx.mesh.Mesh, degree: int) -> None:
        self.mesh, self.degree, self.comm = mesh, degree, mesh.comm
        element = basix.ufl.element(
            "Lagrange", "quadrilateral", degree, lagrange_variant=basix.LagrangeVariant.gll_warped
        )
        dofmap = dolfinx.fem.functionspace(mesh, element).dofmap
        self.size, self.total_size = dofmap.index_map.size_local, dofmap.index_map.size_global
        self._shared = dolfinx.la.vector(dofmap.index_map)
        places = element.basix_element.points
        order, across = np.lexsort(places.round(12).T[::-1]), degree + 1
        self.numbers = np.ascontiguousarray(dofmap.list[:, order].T, np.intp).reshape(across, across, -1)

        self._nodes = 2 * places[order[:across], 1] - 1
        self._to_legendre = np.linalg.inv(legendre.legvander(self._nodes, degree))
        self._slope = legendre.legval(self._nodes, legendre.legder(self._to_legendre)).T
        line = 2 * self._to_legendre[0]  # the Gauss–Lobatto weights

        shapes = _geometry(mesh)
        points = np.einsum(
            "ai,bj,cij->abc", *[legendre.legvander(self._nodes, shapes.shape[1] - 1)] * 2, shapes
        )
        first, second = (
            np.einsum("pm,cm->pc", table, shapes.reshape(len(shapes), table.shape[1])).reshape(points.shape)
            for table in (legendre_table(2 * places[order] - 1, shapes.shape[1] - 1, axis) for axis in (0, 1))
        )
        jacobian = (first.conj() * second).imag
        self.weights = np.outer(line, line)[..., None] * np.abs(jacobian)
        # [i, k]: the derivative of local coordinate k by coordinate i
        self.inverse = np.array([[second.imag, -first.imag], [-second.real, first.real]]) / jacobian
        self._metric = np.einsum("ik...,il...->kl...", self.inverse, self.inverse) * self.weights

        self.mass = self.assembled(self.weights)
        self.x, self.y = (self.averaged(part) for part in (points.real, points.imag))
        lengths = np.zeros(points.shape)
        for side, tangent in zip(SIDES, (second, second, first, first), strict=True):
            outer = (np.abs(points[side][[0, -1]]) > ON_RIM).all(axis=0)
            lengths[side] += outer * line[:, None] * np.abs(tangent[side])
        rim_mass = self.assembled(lengths)
        self.rim = np.flatnonzero(rim_mass)
        self.rim_mass = rim_mass[self.rim]

    def with_neighbours(self, values: np.ndarray) -> np.ndarray:
        """Followed by the values at the nodes that this rank shares and does not own."""
        if self.comm.size == 1:
            return values
        self._shared.array[: self.size] = values
        self._shared.scatter_forward()
        return self._shared.array.copy()

    def in_cells(self, values: np.ndarray) -> np.ndarray:
        return self.with_neighbours(values)[self.numbers]

    def assembled(self, local: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
        """At each node, the sum of its cells' entries. `numbers` names their nodes, if they are not all."""
        numbers = self.numbers if numbers is None else numbers
        sums = np.bincount(numbers.ravel(), local.ravel(), self._shared.array.size)
        if self.comm.size == 1:
            return sums
        self._shared.array[:] = sums
        self._shared.scatter_reverse(dolfinx.la.InsertMode.add)
        return self._shared.array[: self.size].copy()

    def averaged(self, local: np.ndarray) -> np.ndarray:
        """The projection of values that differ from cell to cell."""
        return self.assembled(self.weights * local) / self.mass

    def resampled(self, local: np.ndarray, source: "NodalSpace") -> np.ndarray:
        """Values in the cells of another space on this mesh, at the nodes of this one."""
        along = legendre.legvander(self._nodes, source.degree) @ source._to_legendre
        return along @ np.tensordot(along, local, axes=1)

    def local_slopes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In each cell, by its own two coordinates."""
        local = self.in_cells(values)
        return (self._slope @ local.reshape(len(local), -1)).reshape(local.shape), self._slope @ local

    def slopes(self, values: np.ndarray) -> list[np.ndarray]:
        """In each cell, by x and by y."""
        first, second = self.local_slopes(values)
        return [row[0] * first + row[1] * second for row in self.inverse]

    def against_slopes(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The transpose of `local_slopes`."""
        across = (self._slope.T @ first.reshape(len(first), -1)).reshape(first.shape)
        return self.assembled(across + self._slope.T @ second)

    def minus_laplacian(self, values: np.ndarray) -> np.ndarray:
        first, second = self.local_slopes(values)
        return self.against_slopes(*(row[0] * first + row[1] * second for row in self._metric)) / self.mass

    def slope_matrices(self, along: np.ndarray) -> np.ndarray:
        """[cell, node, node]: of the derivative along a direction, given in the cells' own coordinates."""
        across = self.degree + 1
        matrices, line = np.zeros((self.numbers.shape[2], *[across] * 4)), np.arange(across)
        matrices[:, :, line, :, line] = np.einsum("abc,ai->bcai", along[0], self._slope)
        matrices[:, line, :, line, :] += np.einsum("abc,bj->acbj", along[1], self._slope)
        return matrices.reshape(len(matrices), across**2, across**2)

    def stiffness(self, test: int, trial: int) -> np.ndarray:
        """[cell, node, node]: the integrals of two basis functions' slopes by these coordinates."""
        tested = self.slope_matrices(self.inverse[test] * self.weights)
        return tested.transpose(0, 2, 1) @ self.slope_matrices(self.inverse[trial])

    @cached_property
    def laplacian_matrices(self) -> np.ndarray:
        return self.stiffness(0, 0) + self.stiffness(1, 1)

    def total(self, local: np.ndarray) -> np.ndarray:
        """The sum over ranks."""
        return self.comm.allreduce(local) if self.comm.size > 1 else local

    def largest(self, values: np.ndarray) -> float:
        return self.comm.allreduce(float(np.max(values, initial=-np.inf)), MPI.MAX)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The average over the disk, with nodes along the last axis."""
        return self.total(values @ self.mass) / np.pi

    def cellwise(self, rows: np.ndarray) -> np.ndarray:
        """Nodal fields as Legendre coefficients [cell, i, j, row] of the whole mesh, on every rank."""
        local = np.array([self.in_cells(row) for row in rows])
        terms = np.einsum("ia,jb,rabc->cijr", self._to_legendre, self._to_legendre, local, optimize=True)
        return _whole_mesh(self.mesh, terms)


def curved_cells(mesh: dolfinx.mesh.Mesh) -> CellMaps:
    """The geometry of the whole mesh, on every rank."""
    return CellMaps(_whole_mesh(mesh, _geometry(mesh)))


def _geometry(mesh: dolfinx.mesh.Mesh) -> np.ndarray:
    """The Legendre coefficients [cell, i, j] of x + iy, in this rank's cells."""
    domain = mesh.ufl_domain()
    assert domain is not None
    element = domain.ufl_coordinate_element().basix_element
    nodes = (mesh.geometry.x @ [1, 1j, 0])[mesh.geometry.dofmaps[0]]
    terms = nodes @ np.linalg.inv(legendre_table(2 * element.points - 1, element.degree)).T
    return terms.reshape(len(terms), element.degree + 1, element.degree + 1)


def _whole_mesh(mesh: dolfinx.mesh.Mesh, local: np.ndarray) -> np.ndarray:
    """Join the ranks' cells in gmsh's order, which does not depend on the partition."""
    order = np.argsort(np.concatenate(mesh.comm.allgather(mesh.topology.original_cell_index)))
    return np.ascontiguousarray(np.concatenate(mesh.comm.allgather(local))[order])
