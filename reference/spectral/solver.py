"""The finite-element reference: refine until two solutions agree to the tolerance."""

import multiprocessing
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from mpi4py import MPI

from meshes import RingLayout
from reference.acceptance import BEFORE_FAILURE, FAILURE_TOLERANCE, Candidate, failure_error
from reference.bdf import ORDER
from reference.journal import Journal, SavedState
from reference.ranks import from_first_rank
from reference.spectral.adapt import Truncation, first_layout
from reference.spectral.estimate import estimate_errors
from reference.spectral.fixed import Discretisation
from reference.spectral.sources import NARROW, BeyondRings, seeing_inputs
from tumor_model import Case, Solution, SolverError
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.library.tissue.case import TissueCase, on_disk
from tumor_model.runs.accuracy import default_tolerance
from tumor_model.runs.cost import Progress, silent
from tumor_model.workers import started, worker_count

MOST_NODES = 150_000
MOST_WORK = 200_000_000  # nodes × sweeps, which unlike a clock gives the same outcome on every machine
MOST_ROUNDS = 6
HIGHEST_DEGREE = 9  # gmsh's curved quadrilaterals end one degree higher
NEAR_MISS = 2  # what one more degree can be expected to gain
RESOLVED = 10  # a mesh whose truncation is this far below the goal is not the first suspect
USUAL_SURVEY_STEPS = 100
BUSY_SCHEDULE = 200  # panels of time: so many are a likely cause of too much work
UNBALANCED = 30  # no refinement closes a budget that is this many times further off than the estimate

SURVEY_STEP_TOLERANCE, TIGHTEST_STEP_TOLERANCE = 1e-3, 1e-11
COARSE_STEP_FACTOR = 5
WORTH_A_PROCESS = 3_000_000  # node updates: with less, the coarse solve is over before a process has started


def solve(case: Case, *, tolerance: float, progress: Progress, comm: MPI.Comm, journal: Journal) -> Solution:
    """Raises BeyondRings where the general elements may do better, and otherwise SolverError."""
    return _Refinement(on_disk(case), tolerance, progress, comm, journal).run()


def solve_like(case: Case, like: Solution, tolerance: float | None, comm: MPI.Comm) -> Solution:
    """Once, on the mesh of `like`. The steps are fit for `tolerance`, or else as tight as that run's."""
    case, details, goal = on_disk(case), like.details, tolerance or like.settings.get("tolerance")
    steps = None if tolerance else details.get("step_tolerance")
    layout = seeing_inputs(case, RingLayout(tuple(details["radii"]), details["sectors"]), details["degree"])
    steps = steps or _step_tolerance(goal or default_tolerance(case), details["steps"] / 4)
    with closing(Discretisation(case, layout, details["degree"], comm)) as discretisation:
        solution = discretisation.solve(steps, sizes=details.get("sizes"))
    return replace(solution, settings={"tolerance": goal})


@dataclass(frozen=True)
class _Outcome:
    solution: Solution
    failure: SolverError | None
    work: int


class _OverLimit(Exception):
    """Names the limit."""


@dataclass(frozen=True)
class _Job:
    """One solve, as another process can take it."""

    purpose: str
    case: TissueCase
    layout: RingLayout
    degree: int
    step_tolerance: float
    sizes: dict[str, float] | None
    spent: int

    def run(self, progress: Progress, comm: MPI.Comm, journal: Journal) -> _Outcome:
        stage = f"Reference: {self.purpose} ({self.layout.cell_count} cells of degree {self.degree})"
        work = 0

        def watch(day: float, more: int) -> None:
            nonlocal work
            progress(stage, day / self.case.duration)
            work += more
            if self.spent + work > MOST_WORK:
                raise _OverLimit(f"{MOST_WORK:,} node updates (reached on day {day:.4g})")

        with closing(Discretisation(self.case, self.layout, self.degree, comm)) as rings:
            try:
                solution = rings.solve(self.step_tolerance, sizes=self.sizes, watch=watch, journal=journal)
            except SolverError as failure:
                if failure.partial is None:
                    raise
                return _Outcome(failure.partial, failure, work)
        return _Outcome(solution, None, work)

    def run_apart(self, states: dict[str, SavedState]) -> tuple[_Outcome, dict[str, SavedState], float]:
        """With a journal's states, before and after, and the CPU time."""
        journal = Journal(self.case, MPI.COMM_SELF)
        journal.states = states
        return self.run(silent, MPI.COMM_SELF, journal), journal.states, journal.cost().cpu_seconds


class _Refinement:
    def __init__(
        self, case: TissueCase, tolerance: float, progress: Progress, comm: MPI.Comm, journal: Journal
    ) -> None:
        self._case, self._tolerance, self._progress, self._comm = case, tolerance, progress, comm
        self._journal, self._best, self._work = journal, Candidate(tolerance, journal.cost, comm), 0
        self._degree = 4 if tolerance >= 2e-4 else 6 if tolerance >= 5e-6 else 8
        self._layout = seeing_inputs(case, first_layout(case), self._degree)
        self._sizes: dict[str, float] | None = None
        self._survey_steps = self._survey_sweeps = 0

    def run(self) -> Solution:
        try:
            return self._refine(self._survey())
        except _OverLimit as limit:
            raise self._refusal(f"it would pass the limit of {limit}") from None

    def _refusal(self, cause: str) -> SolverError:
        sharp = sharp_inputs(self._case.problem)
        if sharp.places[1].min(initial=np.inf) < NARROW * self._case.length_scale / 2:
            refusal = self._best.refusal(f"{cause}, and {sharp.describe_place()}")
            return BeyondRings(str(refusal), refusal.partial)
        if len(sharp.time_edges) > BUSY_SCHEDULE:
            cause += f". The inputs need {len(sharp.time_edges):,} steps or more: {sharp.describe_time()}"
        return self._best.refusal(cause)

    def _survey(self) -> float:
        """Fit the mesh to solutions with long steps. Returns the accuracy to aim for."""
        for _ in range(MOST_ROUNDS):
            attempt = self._solved(self._job("fitting the mesh", self._degree, SURVEY_STEP_TOLERANCE))
            goal, truncation = self._goal(attempt), self._truncation(attempt)
            self._adopt(truncation.layout_for(goal))
            self._survey_steps, self._survey_sweeps = (
                attempt.solution.details[k] for k in ("steps", "sweeps")
            )
            if truncation.error < 100 * goal:
                break
        return goal

    def _refine(self, goal: float) -> Solution:
        step_tolerance, coarse = _step_tolerance(goal, self._survey_steps), None
        for retried in range(MOST_ROUNDS):
            job = self._job("solving", self._degree, step_tolerance)
            coarse, fine = self._pair(job) if coarse is None else (coarse, self._solved(job))
            goal = self._goal(fine)
            shortfall = self._judge(coarse, fine) / goal
            if shortfall <= 1 and not fine.failure:
                shortfall = self._check_budgets() / goal
            if shortfall <= 1 and fine.failure:
                fine.failure.partial = self._best.failed()
                raise fine.failure
            if shortfall <= 1:
                return self._best.accepted()

            if shortfall <= NEAR_MISS and self._degree < HIGHEST_DEGREE:  # one new solve instead of two
                coarse, self._degree = fine, self._degree + 1
                step_tolerance /= COARSE_STEP_FACTOR
            else:
                coarse, truncation, gain = None, self._truncation(fine), 2 * shortfall
                if truncation.error > goal / RESOLVED or retried:
                    self._adopt(truncation.layout_for(truncation.error / gain))
                if truncation.error < gain * goal:  # the mesh alone does not explain the gap
                    step_tolerance /= min(gain, 30) ** 1.2
            step_tolerance = max(
                min(step_tolerance, _step_tolerance(goal, self._survey_steps)), TIGHTEST_STEP_TOLERANCE
            )
            if (
                self._work + self._nodes * fine.solution.details["sweeps"] * (1 if coarse else 1.5)
                > MOST_WORK
            ):
                raise _OverLimit(f"{MOST_WORK:,} node updates")
        raise _OverLimit(f"{MOST_ROUNDS} refinements")

    def _judge(self, coarse: _Outcome, fine: _Outcome) -> float:
        """Keep the fine solution with its estimate, and return its worst defect."""
        errors, negativity = self._estimate(coarse, fine)
        self._best.keep(fine.solution, errors)
        if fine.failure or coarse.failure:
            errors, negativity = self._estimate(coarse, fine, BEFORE_FAILURE)
            error = failure_error(coarse.solution, fine.solution, errors, self._goal(fine))
            return max([error, *negativity.values()])
        return max([*errors.values(), *negativity.values()])

    def _estimate(self, coarse: _Outcome, fine: _Outcome, share: float = 1.0) -> tuple[dict[str, float], ...]:
        return from_first_rank(self._comm, lambda: estimate_errors(coarse.solution, fine.solution, share))

    def _check_budgets(self) -> float:
        """Raise the best solution's estimate to its imbalance, and return the worst."""
        field, error = self._best.balance()
        if error > UNBALANCED * self._tolerance:
            raise SolverError(
                f"the balance of {field} does not close, which implies an error of about {error:.1g}: "
                "the mesh or the time steps have missed a source, a dose or part of the start",
                self._best.failed(),
            )
        return error

    def _adopt(self, layout: RingLayout) -> None:
        self._layout = seeing_inputs(self._case, layout, self._degree)

    def _goal(self, attempt: _Outcome) -> float:
        return max(self._tolerance, FAILURE_TOLERANCE) if attempt.failure else self._tolerance

    def _truncation(self, attempt: _Outcome) -> Truncation:
        truncation = from_first_rank(
            self._comm, lambda: Truncation.of(attempt.solution, self._layout, self._degree)
        )
        self._sizes = truncation.sizes
        return truncation

    @property
    def _nodes(self) -> int:
        return self._layout.cell_count * self._degree**2

    def _job(self, purpose: str, degree: int, step_tolerance: float) -> _Job:
        if self._nodes > MOST_NODES:
            raise _OverLimit(f"{MOST_NODES:,} mesh nodes")
        return _Job(purpose, self._case, self._layout, degree, step_tolerance, self._sizes, self._work)

    def _solved(self, job: _Job) -> _Outcome:
        outcome = replace(job, spent=self._work).run(self._progress, self._comm, self._journal)
        self._work += outcome.work
        return outcome

    def _pair(self, job: _Job) -> tuple[_Outcome, _Outcome]:
        """A solve of lower degree with longer steps, and the job itself: side by side, if that pays."""
        rough = self._job("solving for comparison", job.degree - 1, COARSE_STEP_FACTOR * job.step_tolerance)
        sweeps = self._survey_sweeps * (SURVEY_STEP_TOLERANCE / job.step_tolerance) ** (1 / (ORDER + 1))
        if self._nodes * sweeps < WORTH_A_PROCESS or not _has_spare_core(self._comm):
            return self._solved(rough), self._solved(job)
        with started({rough.purpose: partial(rough.run_apart, dict(self._journal.states))}, 2) as results:
            fine = self._solved(job)
            ((_, (coarse, states, seconds)),) = results
        self._journal.states = states | self._journal.states
        self._work, self._journal.elsewhere = self._work + coarse.work, self._journal.elsewhere + seconds
        return coarse, fine


def _has_spare_core(comm: MPI.Comm) -> bool:
    """Ranks, and the workers of a study, already share the cores among them."""
    alone = comm == MPI.COMM_WORLD and comm.size == 1 and multiprocessing.parent_process() is None
    return alone and worker_count() > 1


def _step_tolerance(goal: float, survey_steps: float) -> float:
    """The global error of a fifth-order method goes as the step tolerance to the power 5/6.

    It also grows with the number of steps, as in a long schedule.
    """
    share = goal / max(1, survey_steps / USUAL_SURVEY_STEPS)
    return max(min(0.25 * share**1.2, SURVEY_STEP_TOLERANCE / 10), TIGHTEST_STEP_TOLERANCE)
