"""Solves on a mesh that is given, or is taken from an earlier run. They make no estimate of their error."""

from collections.abc import Sequence
from dataclasses import replace

from mpi4py import MPI

from meshes.simplex import simplex_mesh, simplex_mesh_on
from reference.general import limits
from reference.general.attempt import attempt
from reference.general.cells import Cells
from reference.general.equations import Equations
from reference.general.planning import SURVEY_STEP_TOLERANCE
from reference.general.stepping import Lessons, is_blind
from reference.general.system import System
from tumor_model import Case, InputError, Solution
from tumor_model.runs.cost import Stopwatch
from tumor_model.runs.representations.elements import ElementFields

HIGHEST_DEGREE = {1: 14, 2: 10, 3: 6}


def solve_on(
    case: Case,
    mesh: float | Solution,
    degree: int,
    halvings: int,
    step_tolerance: float,
    times: Sequence[float] | None,
    comm: MPI.Comm,
) -> Solution:
    stopwatch, domain, equations = Stopwatch(), case.domain, Equations(case.problem)
    if not 1 <= degree <= HIGHEST_DEGREE[domain.dimension]:
        raise InputError(f"the degree must be from 1 to {HIGHEST_DEGREE[domain.dimension]}, not {degree}")
    earlier = mesh if isinstance(mesh, Solution) else None
    cells = _cells(case, mesh, degree, halvings, limits.most_cells(equations, degree, comm.size), comm)
    system = System(case, equations, cells, degree)

    lessons = (
        Lessons(earlier.details["sizes"], False, earlier.details.get("triggered", ()))
        if earlier
        else Lessons()
    )
    if is_blind(system, lessons):
        lessons = attempt(system, SURVEY_STEP_TOLERANCE, lessons).lessons
    result = attempt(system, step_tolerance, lessons, times=times, guess=earlier if case.steady else None)
    solution = replace(result.solution, cost=stopwatch.read())
    if result.failure:
        result.failure.partial = solution
        raise result.failure
    return solution


def _cells(
    case: Case, mesh: float | Solution, degree: int, halvings: int, most: int, comm: MPI.Comm
) -> Cells:
    domain = case.domain
    shape = limits.shape_degree(domain.dimension, degree)
    if isinstance(mesh, Solution):
        if not isinstance(mesh.representation, ElementFields) or mesh.case.domain != domain:
            raise InputError("a mesh can be taken only from a run of the general elements on the same domain")
        first, scale = mesh.representation.mesh, mesh.case.length_scale
    else:
        cells = Cells(simplex_mesh(domain, mesh, shape, most_cells=most, comm=comm))
        if not halvings:
            return cells
        first, scale = cells.whole(1), 1.0
    limits.check_memory(len(first.cells) * 2 ** (domain.dimension * halvings), most)
    corners, shape = first.cells[:, : domain.dimension + 1], max(shape, first.shape.degree)
    return Cells(simplex_mesh_on(domain, scale * first.nodes, corners, shape, halvings, comm=comm))
