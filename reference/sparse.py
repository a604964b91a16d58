"""PETSc's sparse matrices and direct solvers, as both kinds of element use them."""

from typing import Any

import numpy as np
from mpi4py import MPI
from petsc4py import PETSc

MUMPS_NO_MEMORY = -13


def allocated(
    comm: MPI.Comm, shape: tuple[int, int], rows: list[np.ndarray], columns: list[np.ndarray]
) -> Any:
    """A matrix with room for these entries. One with a negative index is left out."""
    matrix: Any = PETSc.Mat().create(comm)  # type: ignore[arg-type]
    matrix.setSizes([(size, PETSc.DECIDE) for size in shape])
    matrix.setType("aij")
    matrix.setPreallocationCOO(*(np.concatenate(part, dtype=PETSc.IntType) for part in (rows, columns)))
    return matrix


def factorising(solver: PETSc.KSP, package: str, symmetric: bool) -> None:
    solver.setType("preonly")
    solver.getPC().setType("cholesky" if symmetric else "lu")
    solver.getPC().setFactorSolverType(package)
    solver.getPC().setFactorPivot(zeropivot=1e-300)  # it is absolute, and units are the user's


def solve_into(solver: Any, right: PETSc.Vec, answer: PETSc.Vec) -> None:
    """The answer is not finite if the matrix is singular."""
    try:
        solver.solve(right, answer)
    except PETSc.Error:
        answer.set(np.nan)
    method = solver.getPC()
    # PETSc does not raise this, and MUMPS gives the same reason for a singular matrix's pivots.
    if method.getFailedReason() == PETSc.PC.FailedReason.FACTOR_OUTMEMORY and (
        method.getType() == "mg"
        or method.getFactorSolverType() != "mumps"
        or method.getFactorMatrix().getMumpsInfog(1) == MUMPS_NO_MEMORY
    ):
        raise MemoryError
