"""Fitting the mesh and the steps, until two solutions of different degrees agree to the tolerance."""

import logging
import math
from dataclasses import replace

import numpy as np
from mpi4py import MPI

from meshes import TooManyCells
from meshes.simplex import simplex_mesh, simplex_mesh_on
from reference.acceptance import Candidate
from reference.general import limits
from reference.general.attempt import Attempt, attempt
from reference.general.cells import Cells
from reference.general.equations import Equations
from reference.general.estimate import LEAST_SHARE, Judge
from reference.general.interfaces import with_jumps
from reference.general.planning import LOWEST_DEGREE, SURVEY_STEP_TOLERANCE, Planner
from reference.general.sizing import Plan
from reference.general.stepping import Lessons, is_blind
from reference.general.system import System
from reference.journal import Journal
from reference.ranks import from_first_rank, on_every_rank
from tumor_model import Case, Solution, SolverError
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.runs.cost import Progress
from tumor_model.runs.triggers import triggered_times

log = logging.getLogger(__name__)

FIRST_CELLS_ACROSS = {1: 16, 2: 6, 3: 4}
BOUNDARY_SHARE = 0.3  # of the tolerance, for the largest gap between the mesh and the true boundary
MOST_ROUNDS, MOST_IDLE_ROUNDS = 20, 3  # in all, and with no gain in the estimate
DIRECT_TOLERANCE = 5e-4  # from here up, a survey would cost nearly as much as the solve itself
# A plan that gains less than this needs no survey of its own: where that would cost as much as the solve,
# and where it costs a fifth or less, since a new mesh misses a bolder plan more often than not.
TRUSTED_GAIN_IF_DIRECT, TRUSTED_GAIN = 300, 3
NEARLY = 1.3  # a solution that is expected to miss by less than this is judged all the same
COARSE_STEP_FACTOR = 8  # with less, two sequences of steps can be so alike that their gap is too small
FINER_STEPS_SHARE = 0.4  # of that gap: twice the error of the finer steps
GUARD_SLACK = 30  # ripples below zero are about as large as the error


class Refinement:
    """If `tolerance` takes more than modest work, an error up to `acceptable` will do."""

    def __init__(
        self,
        case: Case,
        tolerance: float,
        acceptable: float,
        progress: Progress,
        comm: MPI.Comm,
        journal: Journal | None = None,
    ) -> None:
        self._case, self._tolerance, self._progress, self._comm = case, tolerance, progress, comm
        self._journal, self._lessons = journal or Journal(case, comm), Lessons()
        self._equations, self._sharp = Equations(case.problem), sharp_inputs(case.problem)
        self._planner = Planner(self._equations, tolerance, acceptable, comm)
        self._latest: Attempt | None = None
        self._best = Candidate(tolerance, self._journal.cost, comm)
        self._misses: list[float] = []

    def run(self) -> Solution:
        try:
            return self._refine()
        except (limits.OverLimit, TooManyCells) as limit:
            raise self._refusal(str(limit)) from None

    def _refine(self) -> Solution:
        planner, steady, plan = self._planner, self._case.steady, None
        self._cells = self._meshed(None)
        planner.suit_degree(self._cells.total)
        blind = is_blind(System(self._case, self._equations, self._cells, 1), self._lessons)
        direct = self._tolerance > DIRECT_TOLERANCE
        if blind and direct and self._case.domain.dimension == 3:  # a low degree shows the fields' sizes
            blind = bool(self._solved("finding sizes", planner.degree - 2, SURVEY_STEP_TOLERANCE).failure)
        in_earnest = steady or (direct and not blind)
        trusted = TRUSTED_GAIN_IF_DIRECT if direct else TRUSTED_GAIN
        for _ in range(MOST_ROUNDS):
            before, steps = self._latest, planner.step_tolerance if in_earnest else SURVEY_STEP_TOLERANCE
            fine = self._solved("solving" if in_earnest else "fitting the mesh", planner.degree, steps)
            self._latest, indicated = fine, fine.indicators.error
            if plan and before and not (fine.failure or before.failure or before.blind):
                planner.learn_gain(before.indicators.error, plan.error, indicated)
            plan = planner.plan(fine)
            timely = steady or (in_earnest and steps < 4 * planner.step_tolerance)
            if timely and planner.expected(indicated) < NEARLY * planner.enough:
                if result := self._judged(fine):
                    return result
                plan = planner.plan(fine)
            planner.check_limits(fine, plan)
            error, promised = (planner.expected(e) / planner.target for e in (indicated, plan.error))
            log.debug("planned: %d cells, for %.2g", plan.cells, planner.target)
            in_earnest = steady or (error < trusted and promised < 1 and not (fine.blind and fine.failure))
            if error > 0.8 or not 0.7 < plan.cells / self._cells.total < 1.5:
                self._cells = self._meshed(plan)
            else:
                plan = None
        raise limits.OverLimit(f"the limit is {MOST_ROUNDS} refinements")

    def _meshed(self, plan: Plan | None) -> Cells:
        domain = self._case.domain
        mesh = simplex_mesh(
            domain,
            plan.sizes if plan else domain.size / FIRST_CELLS_ACROSS[domain.dimension],
            limits.shape_degree(domain.dimension, self._planner.degree),
            tolerance=BOUNDARY_SHARE * self._tolerance,
            most_cells=self._planner.most_cells(None if plan else LOWEST_DEGREE),
            caps=[self._sharp.places, *([plan.corners] if plan else [])],
            comm=self._comm,
        )
        cells = Cells(mesh)
        if domain.dimension > 1:
            return cells
        vertices = with_jumps(self._case.problem, cells.whole(1).nodes[:, 0])
        pairs = np.arange(len(vertices) - 1)[:, None] + [0, 1]
        return Cells(simplex_mesh_on(domain, vertices[:, None], pairs, 1, comm=self._comm))

    def _solved(self, purpose: str, degree: int, step_tolerance: float) -> Attempt:
        stage = f"Reference: {purpose} ({self._cells.total} cells of degree {degree})"

        def report(t: float) -> None:
            on_every_rank(self._comm, lambda: self._progress(stage, t / (self._case.duration or 1)))

        system = System(self._case, self._equations, self._cells, degree)
        guess = self._latest.solution if self._latest and self._case.steady else None
        result = attempt(
            system,
            step_tolerance,
            self._lessons,
            guess=guess,
            spent=self._planner.work,
            report=report,
            journal=self._journal,
        )
        self._planner.work, self._lessons = self._planner.work + result.work, result.lessons
        counts = {key: result.solution.details[key] for key in ("unknowns", "steps", "sweeps")}
        figures = result.indicators.error, result.work, result.solution.cost.cpu_seconds
        log.debug("%s %s: indicated %.2g, work %.2g, %.1f s; %s", stage, counts, *figures, result.failure)
        return result

    def _judged(self, fine: Attempt) -> Solution | None:
        """The result, if it is good enough. Otherwise learn whether the mesh or the steps are to blame."""
        planner, judge = self._planner, Judge(fine, self._cells.boundary_error, self._comm)

        def lower(step_factor: float, degrees: int = 1) -> Attempt:
            steps = step_factor * fine.solution.details["step_tolerance"]
            return self._solved("solving for comparison", planner.degree - degrees, steps)

        coarse = lower(COARSE_STEP_FACTOR)
        estimate = judge.of_mesh(coarse)
        failing, below = fine.failure or coarse.failure, None
        # In space a finer mesh is dear, and a near miss may only be the lower degree's.
        near = LEAST_SHARE * max(estimate.values()) < self._tolerance < max(estimate.values())
        if near and self._cells.dimension == 3 and not failing and judge.is_smooth(coarse):
            lowest = lower(COARSE_STEP_FACTOR, 2)
            below = None if lowest.failure else judge.gaps(lowest, coarse)
            estimate = judge.of_mesh(coarse, below)
        error = judge.before_failure(coarse, fine, planner.target) if failing else max(estimate.values())
        of_mesh, of_steps = error, 0.0
        unexplained = error > 1.2 * planner.expected(fine.indicators.error) or error < 2 * planner.enough
        if error > planner.enough and unexplained and not self._case.steady:
            between = lower(1)
            if failing or between.failure:
                pairs = (between, fine), (coarse, between)
                of_mesh, of_steps = (judge.before_failure(*pair, planner.target) for pair in pairs)
            else:
                mesh, steps = judge.of_mesh(between, below), judge.gaps(coarse, between)
                estimate = {name: math.hypot(mesh[name], FINER_STEPS_SHARE * steps[name]) for name in mesh}
                error, of_mesh, of_steps = (max(errors.values()) for errors in (estimate, mesh, steps))
        log.debug(
            "estimated: %.2g, with %.2g from the mesh and %.2g from the steps", error, of_mesh, of_steps
        )

        if fine.failure or not coarse.failure:
            self._best.keep(fine.solution, estimate)
        if fine.failure and error <= planner.target:
            fine.failure.partial = self._best.failed()
            raise fine.failure
        if error > planner.enough:
            planner.learn_miss(fine, of_mesh, of_steps)
            planner.plan(fine)  # another round may prove too dear
        if not failing and error <= planner.enough:
            if (error := self._balanced(fine)) <= planner.enough:
                return self._best.accepted()
            if self._learn_triggers(fine.solution):
                return None
            planner.learn_miss(fine, error, error)  # only the balance shows it, so either may be at fault
        self._misses.append(error)
        recent, earlier = self._misses[-MOST_IDLE_ROUNDS:], self._misses[:-MOST_IDLE_ROUNDS]
        if not failing and earlier and min(recent) > 0.8 * min(earlier):
            raise limits.OverLimit("refining has ceased to gain")
        return None

    def _learn_triggers(self, solution: Solution) -> bool:
        """Whether it is news that fields set off brief sources. Later steps will not pass over them."""
        sources = [balance.source for balance in self._case.problem.balances.values()]
        found = from_first_rank(self._comm, lambda: triggered_times(solution, sources).tolist())
        known = self._lessons.triggered
        self._lessons = replace(self._lessons, triggered=[*known, *found])
        return bool(found and not known)

    def _balanced(self, fine: Attempt) -> float:
        """Raise the best solution's estimate to what its own budgets imply, and return the worst."""
        for meaning, share in fine.violations.items():
            if share > GUARD_SLACK * self._planner.enough:
                raise SolverError(
                    f"{meaning} turns negative as the solution develops, so the equations have no solution",
                    self._best.failed(),
                )
        return self._best.balance(fine.vanishing)[1]

    def _refusal(self, cause: str) -> SolverError:
        if self._sharp.features:
            cause += f", and {self._sharp.describe_place()}"
        if self._latest is None and self._case.domain.shape == "mask":
            cause += ". The mask's own detail takes that much, and a wider `smoothing` in [domain] takes less"
        if self._latest and self._latest.failure:
            cause += f". On the last mesh, which may be to blame, {self._latest.failure}"
        return self._best.refusal(cause, self._latest.solution if self._latest else None)
