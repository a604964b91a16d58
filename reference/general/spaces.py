"""Continuous polynomials on a DOLFINx mesh, and all the columns of a problem in one array."""

from collections.abc import Mapping, Sequence
from functools import cache

import basix
import basix.ufl
import dolfinx
import numpy as np
from mpi4py import MPI
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from meshes.curving import CELLS
from tumor_model.equations.problem import Unknown
from tumor_model.runs.representations.elements import Elements
from tumor_model.runs.representations.simplices import Lagrange


@cache
def lagrange(dimension: int, degree: int) -> basix.finite_element.FiniteElement:
    """With nodes that crowd towards the edges, so that high degrees stay well conditioned."""
    return basix.create_element(
        basix.ElementFamily.P, CELLS[dimension], degree, basix.LagrangeVariant.gll_warped
    )


class Space:
    """An array holds the nodes that this rank owns, and then copies of its neighbours' nodes."""

    def __init__(self, mesh: dolfinx.mesh.Mesh, degree: int) -> None:
        self.degree, self.comm = degree, mesh.comm
        self.element = lagrange(mesh.topology.dim, degree)
        dofmap = dolfinx.fem.functionspace(mesh, basix.ufl.wrap_element(self.element)).dofmap
        self.numbers = np.array(dofmap.list[: mesh.topology.index_map(mesh.topology.dim).size_local], np.intp)
        self._map = dofmap.index_map
        self.owned, self.total = self._map.size_local, self._map.size_global
        self.size = self.owned + self._map.num_ghosts
        self._shared = dolfinx.la.vector(self._map) if self.comm.size > 1 else None

    def copy_to_neighbours(self, values: np.ndarray) -> None:
        if self._shared is not None:
            self._shared.array[:] = values
            self._shared.scatter_forward()
            values[:] = self._shared.array

    def add_from_neighbours(self, values: np.ndarray) -> None:
        """Complete the sums at the owned nodes."""
        if self._shared is not None:
            self._shared.array[:] = values
            self._shared.scatter_reverse(dolfinx.la.InsertMode.add)
            values[:] = self._shared.array

    def summed(self, values: np.ndarray) -> np.ndarray:
        """Complete the sums everywhere, in place."""
        self.add_from_neighbours(values)
        self.copy_to_neighbours(values)
        return values

    def pieces(self) -> list[np.ndarray]:
        """Which nodes lie in each connected piece of the mesh."""
        numbers = self.whole().numbers
        links = np.ones(numbers.size, bool), (np.repeat(numbers[:, 0], numbers.shape[1]), numbers.ravel())
        count, labels = connected_components(coo_array(links, shape=(self.total, self.total)), directed=False)
        own = labels[self._map.local_to_global(np.arange(self.size, dtype=np.int32))]
        return [own == label for label in range(count)]

    def whole(self) -> Elements:
        """On the cells of all ranks."""
        numbers = self._map.local_to_global(self.numbers.ravel().astype(np.int32)).reshape(self.numbers.shape)
        return Elements(
            Lagrange(np.array(self.element.points)), gathered(self.comm, numbers.astype(np.int32))
        )


def gathered(comm: MPI.Comm, rows: np.ndarray) -> np.ndarray:
    return np.concatenate(comm.allgather(rows)) if comm.size > 1 else rows


class StateLayout:
    """Where each column lies in a state."""

    def __init__(
        self, mesh: dolfinx.mesh.Mesh, unknowns: Sequence[Unknown], degrees: Mapping[str, int]
    ) -> None:
        self.comm, self.unknowns = mesh.comm, unknowns
        spaces = {degree: Space(mesh, degree) for degree in sorted(set(degrees.values()))}
        self.spaces = {c: spaces[degrees[unknown.name]] for unknown in unknowns for c in unknown.columns}
        ends = np.cumsum([0, *(space.size for space in self.spaces.values())]).tolist()
        self.rows = {column: slice(*ends[index : index + 2]) for index, column in enumerate(self.spaces)}
        self.spans = [slice(self.rows[u.columns[0]].start, self.rows[u.columns[-1]].stop) for u in unknowns]
        self.size, self.total = ends[-1], sum(space.total for space in self.spaces.values())

    def owned(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return {column: state[self.rows[column]][: space.owned] for column, space in self.spaces.items()}

    def sum(self, local: np.ndarray) -> np.ndarray:
        return self.comm.allreduce(local) if self.comm.size > 1 else local

    def largest(self, local: float) -> float:
        return max(self.comm.allgather(local)) if self.comm.size > 1 else local

    def spread(self, by_unknown: np.ndarray) -> np.ndarray:
        """A state that has one number throughout each unknown."""
        return np.repeat(by_unknown, [span.stop - span.start for span in self.spans])
