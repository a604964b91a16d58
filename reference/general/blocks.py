"""One block of the Jacobian as a PETSc matrix, factorised, or solved by multigrid if it is large."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from petsc4py import PETSc

from reference.general.forms import Assembler, Jacobian, Pair
from reference.general.formulas import Instant
from reference.general.spaces import Space
from reference.sparse import allocated, factorising, solve_into

# By dimension, the most unknowns that are factorised. Past these, multigrid is faster, and far smaller.
MOST_FACTORISED = {1: np.inf, 2: 1_000_000, 3: 150_000}
# PETSc's own LU solves three times faster than MUMPS, which factorises large fronts faster.
MOST_FOR_PETSC = {1: np.inf, 2: 150_000, 3: 4000}
MUMPS_SPARE_ROOM = 14  # its control for spare memory, in per cent: pivots off the diagonal need more
KRYLOV_REDUCTION, MOST_KRYLOV_STEPS = 1e-2, 60  # Newton's iteration makes up the rest


class JacobianBlock:
    """`fixed` marks the entries of a state that a condition gives, and `pinned` those held by a spring."""

    def __init__(
        self,
        assembler: Assembler,
        columns: Sequence[str],
        pairs: Collection[Pair],
        fixed: np.ndarray,
        pinned: np.ndarray,
    ) -> None:
        self.columns, self._assembler = columns, assembler
        self._layout = layout = assembler.layout
        self._pairs = sorted({*pairs, *((column, column) for column in columns)})
        self._entries = self._interleaved({column: layout.spaces[column] for column in columns}, layout.rows)
        self.total = sum(layout.spaces[column].total for column in columns)
        self._numbers = self._numbered(
            self._entries, layout.size, {c: layout.spaces[c] for c in columns}, layout.rows
        )
        self._fixed, self._pinned = fixed[self._entries], np.flatnonzero(pinned[self._entries])
        self._free_numbers = np.where(fixed, -1, self._numbers).astype(PETSc.IntType)
        self._matrix: Any = self._allocated()  # petsc4py's stubs mistype much
        self._right: Any = self._matrix.createVecRight()
        self._answer: Any = self._matrix.createVecLeft()
        self._one_field = any(tuple(columns) == unknown.columns for unknown in layout.unknowns)
        self._solver: Any = None
        self._kind = "", False
        self.iterative = self.total > MOST_FACTORISED[assembler.cells.dimension]

    def linearise(self, jacobian: Jacobian, state: np.ndarray, now: Instant) -> None:
        spaces, count = self._layout.spaces, self._assembler.cells.count
        widths = [spaces[row].numbers.shape[1] * spaces[by].numbers.shape[1] for row, by in self._pairs]
        values = np.zeros(count * sum(widths) + len(self._entries))
        *parts, diagonal = np.split(values, count * np.cumsum(widths))
        local = {
            pair: part.reshape(count, width)
            for pair, part, width in zip(self._pairs, parts, widths, strict=True)
        }
        jacobian.add_to(local, state, now)
        diagonal[self._fixed] = 1
        self._matrix.setValuesCOO(values)
        own = self._matrix.getDiagonal()
        own.array[self._pinned] *= 2
        self._matrix.setDiagonal(own)
        self._choose_solver(bool(self._layout.largest(not own.array.all())))

    def solve(self, residual: np.ndarray, out: np.ndarray) -> int:
        """Into its columns of `out`, which are not finite if it is singular. Returns the steps taken."""
        self._right.array[:] = np.where(self._fixed, 0, residual[self._entries])
        solve_into(self._solver, self._right, self._answer)
        out[self._entries] = self._answer.array_r
        for column in self.columns:
            self._layout.spaces[column].copy_to_neighbours(out[self._layout.rows[column]])
        return max(1, self._solver.getIterationNumber())

    def destroy(self) -> None:
        for owned in filter(None, (self._solver, self._matrix, self._right, self._answer)):
            owned.destroy()

    @staticmethod
    def _interleaved(spaces: dict[str, Space], rows: dict[str, slice]) -> np.ndarray:
        """The entries that this rank owns, with those of one node together, as sparse solvers like them."""
        starts = [
            [rows[c].start for c in spaces if spaces[c] is space] for space in dict.fromkeys(spaces.values())
        ]
        nodes = [np.arange(space.owned) for space in dict.fromkeys(spaces.values())]
        return np.concatenate([np.add.outer(*pair).ravel() for pair in zip(nodes, starts, strict=True)])

    def _numbered(
        self, entries: np.ndarray, size: int, spaces: dict[str, Space], rows: dict[str, slice]
    ) -> np.ndarray:
        """Each entry's row in the matrix of all ranks."""
        numbers = np.zeros(size)
        numbers[entries] = (self._layout.comm.exscan(len(entries)) or 0) + np.arange(len(entries))
        for column, space in spaces.items():
            space.copy_to_neighbours(numbers[rows[column]])
        return numbers.astype(PETSc.IntType)

    def _allocated(self) -> PETSc.Mat:
        layout = self._layout
        of_cells = {c: self._free_numbers[layout.rows[c]][layout.spaces[c].numbers] for c in self.columns}
        rows = [np.repeat(of_cells[row], of_cells[by].shape[1], axis=1).ravel() for row, by in self._pairs]
        columns = [np.tile(of_cells[by], of_cells[row].shape[1]).ravel() for row, by in self._pairs]
        own = self._numbers[self._entries]
        return allocated(layout.comm, (len(own), len(own)), [*rows, own], [*columns, own])

    def _choose_solver(self, zero_on_diagonal: bool) -> None:
        comm, dimension = self._layout.comm, self._assembler.cells.dimension
        own = comm.size == 1 and self.total <= MOST_FOR_PETSC[dimension] and not zero_on_diagonal
        symmetric = not own and self._is_symmetric()
        kind = ("petsc" if own else "mumps", symmetric)
        if self._solver is not None and kind == self._kind and not self._solver.getPC().getFailedReason():
            return
        if self._solver is not None:
            self._solver.destroy()
        self._kind = kind
        self._solver = PETSc.KSP().create(comm)  # type: ignore[arg-type]
        self._solver.setOperators(self._matrix)
        if self.iterative:
            self._use_multigrid()
        else:
            factorising(self._solver, *kind)
        if not (own or self.iterative) and (zero_on_diagonal or not symmetric):
            self._solver.getPC().setFactorSetUpSolverType()
            self._solver.getPC().getFactorMatrix().setMumpsIcntl(
                MUMPS_SPARE_ROOM, 300 if zero_on_diagonal else 60
            )

    def _is_symmetric(self) -> bool:
        first, second = self._right, self._right.duplicate()
        random = np.random.default_rng(self._layout.comm.rank)
        first.array[:], second.array[:] = random.standard_normal((2, len(self._entries))) * ~self._fixed
        self._matrix.mult(first, self._answer)
        one_way, size = self._answer.dot(second), self._answer.norm()
        self._matrix.mult(second, self._answer)
        second.destroy()
        # The blocks only set the speed of the iteration, so nearly symmetric is enough.
        return self._one_field and abs(one_way - self._answer.dot(first)) < 1e-6 * size

    def _use_multigrid(self) -> None:
        """Smoothing at the full degree, and a correction from degree 1 on the same cells."""
        solver = self._solver
        solver.setType("fgmres")
        solver.setTolerances(rtol=KRYLOV_REDUCTION, atol=0, max_it=MOST_KRYLOV_STEPS)
        cycle = solver.getPC()
        cycle.setType("mg")
        cycle.setMGLevels(2)
        cycle.setMGInterpolation(1, self._interpolation())
        prefix = f"block{id(self)}_"
        solver.setOptionsPrefix(prefix)
        options: Any = PETSc.Options(prefix)
        options["pc_mg_galerkin"] = "both"
        cycle.setFromOptions()
        del options["pc_mg_galerkin"]
        smoother = cycle.getMGSmoother(1)
        smoother.setType("richardson")
        smoother.setTolerances(max_it=1)
        smoother.getPC().setType("sor")
        factorising(cycle.getMGCoarseSolve(), "mumps", False)

    def _interpolation(self) -> PETSc.Mat:
        layout, linear = self._layout, Space(self._assembler.cells.mesh, 1)
        spaces = dict.fromkeys(self.columns, linear)
        spans = {
            c: slice(index * linear.size, (index + 1) * linear.size) for index, c in enumerate(self.columns)
        }
        entries = self._interleaved(spaces, spans)
        coarse = self._numbered(entries, len(spans) * linear.size, spaces, spans)
        rows, columns, values = [], [], []
        for column in self.columns:
            space = layout.spaces[column]
            nodes, first = np.unique(space.numbers, return_index=True)
            cells, local = np.divmod(first[nodes < space.owned], space.numbers.shape[1])
            weights = np.asarray(linear.element.tabulate(0, np.array(space.element.points)))[0, :, :, 0][
                local
            ]
            fine = self._numbers[layout.rows[column]][: space.owned, None]
            rows.append(np.where(np.abs(weights) > 1e-12, fine, -1).ravel())
            columns.append(coarse[spans[column]][linear.numbers[cells]].ravel())
            # A given value takes next to no correction, and still keeps the coarse matrix regular.
            free = self._free_numbers[layout.rows[column]][: space.owned, None] >= 0
            values.append((weights * np.where(free, 1, 1e-30)).ravel())
        matrix = allocated(layout.comm, (len(self._entries), len(entries)), rows, columns)
        matrix.setValuesCOO(np.concatenate(values))  # type: ignore[arg-type]
        return matrix
