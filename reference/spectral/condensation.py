"""A direct solver by static condensation: dense inverses inside the cells, and a sparse LU on their sides."""

from typing import Any

import numpy as np
from petsc4py import PETSc

from reference.sparse import allocated, factorising, solve_into
from reference.spectral.spaces import NodalSpace


class CondensedSolver:
    """For a field with so many `components`, whose arrays have a row for each."""

    def __init__(self, space: NodalSpace, components: int = 1) -> None:
        self._space, self._components = space, components
        inside = np.zeros(space.numbers.shape[:2], bool)
        inside[1:-1, 1:-1] = True
        self._inner_nodes, self._side_nodes = (space.numbers[part].T.copy() for part in (inside, ~inside))
        self._inner, self._sides = (
            np.flatnonzero(np.tile(part.ravel(), components)) for part in (inside, ~inside)
        )
        self._skeleton = np.setdiff1d(np.arange(space.size), self._inner_nodes)

        count, comm = len(self._skeleton), space.comm
        numbers = np.zeros(space.size)
        numbers[self._skeleton] = (comm.exscan(count) or 0) + np.arange(count)
        # A node's components are adjacent, as sparse solvers like them.
        rows = components * space.with_neighbours(numbers).astype(int) + np.arange(components)[:, None]
        of_cells, own = self._by_cell(rows, self._side_nodes)[..., 0], rows[:, self._skeleton].ravel()
        width = of_cells.shape[1]
        entries = [np.repeat(of_cells, width, axis=1).ravel(), own], [np.tile(of_cells, width).ravel(), own]
        self._matrix = allocated(comm, (own.size, own.size), *entries)
        self._right, self._answer = self._matrix.createVecs()
        self._solver: Any = PETSc.KSP().create(comm)  # type: ignore[arg-type]
        self._solver.setOperators(self._matrix)
        # PETSc's own LU solves three times faster than MUMPS at these sizes, but only on one rank.
        factorising(self._solver, "petsc" if comm.size == 1 else "mumps", False)

    def factorise(self, matrices: np.ndarray, diagonal: np.ndarray) -> None:
        """The sum of the cells' `matrices`, [cell, component and node, likewise], and a `diagonal`."""
        inner, sides, diagonal = self._inner, self._sides, np.atleast_2d(diagonal)
        inner_rows, side_rows = matrices[:, inner], matrices[:, sides]
        within = inner_rows[..., inner]
        np.einsum("cii->ci", within)[:] += self._by_cell(diagonal, self._inner_nodes)[..., 0]
        try:
            inverse = np.linalg.inv(within)
        except np.linalg.LinAlgError:  # the step that meets it is tried again
            inverse = np.full(within.shape, np.nan)
        outwards = side_rows[..., inner]
        self._forward = np.concatenate([inverse, outwards @ inverse], axis=1)
        self._backward = inverse @ inner_rows[..., sides]
        complement = side_rows[..., sides] - outwards @ self._backward
        self._matrix.setValuesCOO(np.r_[complement.ravel(), diagonal[:, self._skeleton].ravel()])

    def solve(self, right: np.ndarray) -> np.ndarray:
        space, rows, count = self._space, np.atleast_2d(right), len(self._inner)
        eliminated = self._forward @ self._by_cell(rows, self._inner_nodes)
        passed_on = self._by_component(eliminated[:, count:], self._side_nodes)
        reduced = rows - [space.assembled(part, self._side_nodes) for part in passed_on]
        self._right.array[:] = reduced[:, self._skeleton].T.ravel()
        solve_into(self._solver, self._right, self._answer)

        answer: np.ndarray = np.zeros(rows.shape)
        answer[:, self._skeleton] = self._answer.array_r.reshape(-1, self._components).T
        on_sides = self._by_cell(np.array([space.with_neighbours(row) for row in answer]), self._side_nodes)
        inside = eliminated[:, :count] - self._backward @ on_sides
        answer[:, self._inner_nodes] = self._by_component(inside, self._inner_nodes)
        return answer.reshape(right.shape)

    def _by_cell(self, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """A column for each cell, of every component at these of its nodes."""
        return (
            rows.take(nodes, axis=1)
            .transpose(1, 0, 2)
            .reshape(len(nodes), self._components * nodes.shape[1], 1)
        )

    def _by_component(self, columns: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return columns.reshape(len(nodes), self._components, nodes.shape[1]).transpose(1, 0, 2)
