"""The finite-element reference: refine until two solutions agree to the tolerance."""

from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from mpi4py import MPI

from meshes import RingLayout
from reference.balance import with_imbalance
from reference.estimate import BEFORE_FAILURE, FAILURE_TIME_AGREEMENT, FAILURE_TOLERANCE, estimate_errors
from reference.ranks import from_first_rank
from reference.spectral.adapt import Tails, first_layout
from reference.spectral.fixed import Discretisation
from reference.spectral.sources import NARROW, BeyondRings, seeing_inputs
from tumor_model import Case, Solution, SolverError
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.library.tissue.case import TissueCase, on_disk
from tumor_model.runs.accuracy import default_tolerance
from tumor_model.runs.cost import Progress, Stopwatch

MOST_NODES = 150_000
MOST_WORK = 200_000_000  # nodes × sweeps, which unlike a clock gives the same outcome on every machine
MOST_ROUNDS = 6
HIGHEST_DEGREE = 9  # gmsh's curved quadrilaterals end one degree higher
NEAR_MISS = 2  # what one more degree can be expected to gain
RESOLVED = 10  # a mesh whose tails are this far below the goal is not the first suspect
USUAL_SURVEY_STEPS = 100
BUSY_SCHEDULE = 200  # panels of time: so many are a likely cause of too much work
UNBALANCED = 30  # no refinement closes a budget that is this many times further off than the estimate

SURVEY_STEP_TOLERANCE, TIGHTEST_STEP_TOLERANCE = 1e-3, 1e-11
COARSE_STEP_FACTOR = 5


def solve(case: Case, *, tolerance: float, progress: Progress, comm: MPI.Comm) -> Solution:
    """Raises BeyondRings where the general elements may do better, and otherwise SolverError."""
    return _Refinement(on_disk(case), tolerance, progress, comm).run()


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
class _Attempt:
    solution: Solution
    failure: SolverError | None = None


class _OverLimit(Exception):
    """Names the limit."""


class _Refinement:
    def __init__(self, case: TissueCase, tolerance: float, progress: Progress, comm: MPI.Comm) -> None:
        self._case, self._tolerance, self._progress, self._comm = case, tolerance, progress, comm
        self._clock, self._work = Stopwatch(), 0
        self._degree = 4 if tolerance >= 2e-4 else 6 if tolerance >= 5e-6 else 8
        self._layout = seeing_inputs(case, first_layout(case), self._degree)
        self._sizes: dict[str, float] | None = None
        self._best: Solution | None = None
        self._survey_steps = 0

    def run(self) -> Solution:
        try:
            return self._refine(self._survey())
        except _OverLimit as limit:
            message = f"the tolerance {self._tolerance:g} cannot be met within the limit of {limit}"
            raise self._refusal(message) from None

    def _refusal(self, message: str) -> SolverError:
        if self._best is None:
            message += ": ask for a looser one"
        else:
            field, error = max(self._best.error_estimate.items(), key=lambda item: item[1])
            message += f": the best solution has an estimated error of {error:.2g} in {field}"
        partial, sharp = self._best and self._stamped(failed=True), sharp_inputs(self._case.problem)
        if sharp.places[1].min(initial=np.inf) < NARROW * self._case.length_scale / 2:
            return BeyondRings(f"{message}. Note that {sharp.describe_place()}", partial)
        if len(sharp.time_edges) > BUSY_SCHEDULE:
            message += f". The inputs need {len(sharp.time_edges):,} steps or more: {sharp.describe_time()}"
        return SolverError(message, partial)

    def _survey(self) -> float:
        """Fit the mesh to solutions with long steps. Returns the accuracy to aim for."""
        for _ in range(MOST_ROUNDS):
            attempt = self._attempt("fitting the mesh", self._discretise(self._degree), SURVEY_STEP_TOLERANCE)
            goal, tails = self._goal(attempt), self._tails(attempt)
            self._adopt(tails.layout_for(goal))
            self._survey_steps = attempt.solution.details["steps"]
            if tails.error < 100 * goal:
                break
        return goal

    def _refine(self, goal: float) -> Solution:
        step_tolerance, coarse = _step_tolerance(goal, self._survey_steps), None
        for retried in range(MOST_ROUNDS):
            if coarse is None:
                rough = COARSE_STEP_FACTOR * step_tolerance
                coarse = self._attempt("solving for comparison", self._discretise(self._degree - 1), rough)
            fine = self._attempt("solving", self._discretise(self._degree), step_tolerance)
            goal = self._goal(fine)
            shortfall = self._judge(coarse, fine) / goal
            if shortfall <= 1 and not fine.failure:
                shortfall = self._check_budgets() / goal
            if shortfall <= 1 and fine.failure:
                fine.failure.partial = self._stamped(failed=True)
                raise fine.failure
            if shortfall <= 1:
                return self._stamped()

            if shortfall <= NEAR_MISS and self._degree < HIGHEST_DEGREE:  # one new solve instead of two
                coarse, self._degree = fine, self._degree + 1
                step_tolerance /= COARSE_STEP_FACTOR
            else:
                coarse, tails, gain = None, self._tails(fine), 2 * shortfall
                if tails.error > goal / RESOLVED or retried:
                    self._adopt(tails.layout_for(tails.error / gain))
                if tails.error < gain * goal:  # the mesh alone does not explain the gap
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

    def _judge(self, coarse: _Attempt, fine: _Attempt) -> float:
        """Keep the fine solution with its estimate, and return its worst defect."""
        errors, negativity = self._estimate(coarse, fine)
        self._best = replace(fine.solution, error_estimate=errors)
        if fine.failure or coarse.failure:
            # A mesh that is too coarse can blow up by itself: believe only what both solutions show.
            day_gap = abs(coarse.solution.time_reached / fine.solution.time_reached - 1)
            if not (fine.failure and coarse.failure) or day_gap > FAILURE_TIME_AGREEMENT:
                return (NEAR_MISS if coarse.failure and not fine.failure else 8) * self._goal(fine)
            errors, negativity = self._estimate(coarse, fine, BEFORE_FAILURE)
        return max([*errors.values(), *negativity.values()])

    def _estimate(self, coarse: _Attempt, fine: _Attempt, share: float = 1.0) -> tuple[dict[str, float], ...]:
        return from_first_rank(self._comm, lambda: estimate_errors(coarse.solution, fine.solution, share))

    def _check_budgets(self) -> float:
        """Raise the best solution's estimate to its imbalance, and return the worst."""
        best = self._best
        assert best is not None
        self._best = from_first_rank(self._comm, lambda: with_imbalance(best))
        field, error = max(self._best.error_estimate.items(), key=lambda item: item[1])
        if error > UNBALANCED * self._tolerance:
            raise SolverError(
                f"the balance of {field} does not close, which implies an error of about {error:.1g}: "
                "the mesh or the time steps have missed a source, a dose or part of the start",
                self._stamped(failed=True),
            )
        return error

    def _adopt(self, layout: RingLayout) -> None:
        self._layout = seeing_inputs(self._case, layout, self._degree)

    def _goal(self, attempt: _Attempt) -> float:
        return max(self._tolerance, FAILURE_TOLERANCE) if attempt.failure else self._tolerance

    def _tails(self, attempt: _Attempt) -> Tails:
        tails = from_first_rank(self._comm, lambda: Tails.of(attempt.solution, self._layout, self._degree))
        self._sizes = tails.sizes
        return tails

    @property
    def _nodes(self) -> int:
        return self._layout.cell_count * self._degree**2

    def _discretise(self, degree: int) -> Discretisation:
        if self._nodes > MOST_NODES:
            raise _OverLimit(f"{MOST_NODES:,} mesh nodes")
        return Discretisation(self._case, self._layout, degree, self._comm)

    def _attempt(self, purpose: str, discretisation: Discretisation, step_tolerance: float) -> _Attempt:
        stage = f"Reference: {purpose} ({self._layout.cell_count} cells of degree {discretisation.degree})"

        def watch(day: float, work: int) -> None:
            self._progress(stage, day / self._case.duration)
            self._work += work
            if self._work > MOST_WORK:
                raise _OverLimit(f"{MOST_WORK:,} node updates (reached on day {day:.4g})")

        try:
            return _Attempt(discretisation.solve(step_tolerance, sizes=self._sizes, watch=watch))
        except SolverError as failure:
            if failure.partial is None:
                raise
            return _Attempt(failure.partial, failure)
        finally:
            discretisation.close()

    def _stamped(self, failed: bool = False) -> Solution:
        assert self._best is not None
        return replace(
            self._best,
            settings={"tolerance": self._tolerance},
            cost=self._clock.read(),
            status="failed" if failed else "finished",
        )


def _step_tolerance(goal: float, survey_steps: float) -> float:
    """The global error of a fifth-order method goes as the step tolerance to the power 5/6.

    It also grows with the number of steps, as in a long schedule.
    """
    share = goal / max(1, survey_steps / USUAL_SURVEY_STEPS)
    return max(min(0.25 * share**1.2, SURVEY_STEP_TOLERANCE / 10), TIGHTEST_STEP_TOLERANCE)
