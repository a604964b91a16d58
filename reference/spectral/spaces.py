"""Spectral elements: Lagrange nodes at the Gauss–Lobatto points, which are also the quadrature points."""

import basix.ufl
import dolfinx
import numpy as np
import ufl
from mpi4py import MPI

from reference.compilation import compiled
from tumor_model.runs.representations.cells import CellMaps, legendre_table


class NodalSpace:
    """Continuous Q_degree. Its mass matrices, over the disk and over the rim, are diagonal."""

    def __init__(self, mesh: dolfinx.mesh.Mesh, degree: int) -> None:
        self.mesh, self.degree, self.comm = mesh, degree, mesh.comm
        self.element = basix.ufl.element(
            "Lagrange", "quadrilateral", degree, lagrange_variant=basix.LagrangeVariant.gll_warped
        )
        self.functions = dolfinx.fem.functionspace(mesh, self.element)
        self.size = self.functions.dofmap.index_map.size_local
        self.total_size = self.functions.dofmap.index_map.size_global
        self.x, self.y = self.functions.tabulate_dof_coordinates()[: self.size, :2].T.copy()

        lobatto = {"quadrature_rule": "GLL", "quadrature_degree": 2 * degree - 1}
        self.dx = ufl.Measure("dx", mesh, metadata=lobatto)
        test = ufl.TestFunction(self.functions)
        self.mass = self._weights(test * self.dx)
        rim_mass = self._weights(test * ufl.Measure("ds", mesh, metadata=lobatto))
        self.rim = np.flatnonzero(rim_mass > 1e-9)  # elsewhere it is rounding noise
        self.rim_mass = rim_mass[self.rim]

        self._ghosted = dolfinx.la.vector(self.functions.dofmap.index_map)
        self._to_legendre = _to_legendre(self.element.basix_element.points, degree)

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
        coefficients = []
        for row in rows:
            self._ghosted.array[: self.size] = row
            self._ghosted.scatter_forward()
            coefficients.append(self._ghosted.array[self.functions.dofmap.list] @ self._to_legendre)
        return _whole_mesh(self.mesh, np.stack(coefficients, axis=-1), self.degree)

    def _weights(self, form: ufl.Form) -> np.ndarray:
        vector = dolfinx.fem.assemble_vector(compiled(form, self.comm))
        vector.scatter_reverse(dolfinx.la.InsertMode.add)
        return vector.array[: self.size].copy()


def curved_cells(mesh: dolfinx.mesh.Mesh) -> CellMaps:
    """The geometry of the whole mesh, on every rank."""
    domain = mesh.ufl_domain()
    assert domain is not None
    element = domain.ufl_coordinate_element().basix_element
    nodes = (mesh.geometry.x @ [1, 1j, 0])[mesh.geometry.dofmaps[0]]
    return CellMaps(_whole_mesh(mesh, nodes @ _to_legendre(element.points, element.degree), element.degree))


def _to_legendre(unit_square_points: np.ndarray, degree: int) -> np.ndarray:
    return np.linalg.inv(legendre_table(2 * unit_square_points - 1, degree)).T


def _whole_mesh(mesh: dolfinx.mesh.Mesh, local: np.ndarray, degree: int) -> np.ndarray:
    """Join the ranks' cells in gmsh's order, which does not depend on the partition."""
    order = np.argsort(np.concatenate(mesh.comm.allgather(mesh.topology.original_cell_index)))
    joined = np.concatenate(mesh.comm.allgather(local))[order]
    return joined.reshape(len(joined), degree + 1, degree + 1, *local.shape[2:])
