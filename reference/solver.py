"""The finite-element reference's entry points."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mpi4py import MPI
from threadpoolctl import threadpool_limits

from reference.general.fixed import solve_on
from reference.general.planning import step_tolerance_for
from reference.general.refinement import Refinement
from reference.journal import Journal
from reference.ranks import together
from reference.spectral import solver as spectral
from reference.spectral.sources import BeyondRings
from tumor_model import Solution, SolverError
from tumor_model.library.loading import as_case
from tumor_model.library.tissue.case import is_on_disk
from tumor_model.runs.accuracy import default_threshold, default_tolerance
from tumor_model.runs.cost import Progress, silent
from tumor_model.runs.norms import checked_tolerance
from tumor_model.runs.representations.elements import ElementFields
from tumor_model.runs.representations.mesh import MeshFields

TIGHTEST_TOLERANCE = 1e-8


def solve(
    case: Any,
    *,
    tolerance: float | None = None,
    progress: Progress = silent,
    comm: MPI.Comm = MPI.COMM_WORLD,
    like: Solution | None = None,
    checkpoint: str | Path | None = None,
) -> Solution:
    """Solve to a relative L2 error of `tolerance` in every field, or raise SolverError.

    With no tolerance it aims at the case's default, and may stop at the default threshold if that is dear.
    `like` lends its mesh and degree to one solve with no estimate, in which `tolerance` sets only the steps.
    A long solve keeps an unfinished run at `checkpoint`, from which the same call resumes.
    Under MPI every rank of `comm` must call this, and each gets the whole solution.
    """
    case = as_case(case)
    goal = default_tolerance(case) if tolerance is None else checked_tolerance(tolerance)
    if goal < TIGHTEST_TOLERANCE:
        raise SolverError(
            f"the tolerance {goal:g} cannot be met: rounding sets a limit of {TIGHTEST_TOLERANCE:g}"
        )
    # The dense blocks are too small to gain from threads.
    with threadpool_limits(1), together(comm):
        if like and isinstance(like.representation, ElementFields) and like.case.domain == case.domain:
            steps = like.details["step_tolerance"] if tolerance is None else step_tolerance_for(goal)
            solution = solve_on(case, like, like.details["degree"], 0, steps, None, comm)
            return replace(solution, settings=like.settings if tolerance is None else {"tolerance": goal})
        journal = Journal(case, comm, checkpoint, tolerance)
        if is_on_disk(case):
            with suppress(BeyondRings):
                if like and isinstance(like.representation, MeshFields):  # its mesh is of the unit disk
                    return spectral.solve_like(case, like, tolerance, comm)
                return spectral.solve(case, tolerance=goal, progress=progress, comm=comm, journal=journal)
        acceptable = default_threshold(case) if tolerance is None else goal
        return Refinement(case, goal, acceptable, progress, comm, journal).run()


def solve_fixed(
    case: Any,
    size: float | Solution,
    degree: int,
    step_tolerance: float = 1e-8,
    *,
    times: Sequence[float] | None = None,
    halvings: int = 0,
    comm: MPI.Comm = MPI.COMM_WORLD,
) -> Solution:
    """One solve by the general elements, with no estimate of its error.

    The mesh has edges of about `size`, or is that of an earlier run, and each edge is then halved `halvings`
    times. Steps adapt to `step_tolerance`, unless `times` lists their ends: then they are of order 5.
    """
    with threadpool_limits(1), together(comm):
        return solve_on(as_case(case), size, degree, halvings, step_tolerance, times, comm)
