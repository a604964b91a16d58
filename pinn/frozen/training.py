"""Rounds of training with ever larger networks, until two in a row agree."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pinn.framework import eagerly
from pinn.frozen.architecture import Architecture, Residuals
from pinn.frozen.checkpoints import RoundsSoFar
from pinn.frozen.inputs import Inputs
from pinn.frozen.marching import Round, Stalled, TooCoarse
from pinn.frozen.network import SeparableNetwork
from pinn.frozen.overlooked import overlooked
from pinn.frozen.roots import with_safe_roots
from tumor_model import Solution, SolverError, TissueCase
from tumor_model.domains.polar import Disk
from tumor_model.library.tissue.scaling import ScaledProblem, crowding_blow_up
from tumor_model.runs.cost import Progress, Stopwatch
from tumor_model.runs.norms import ErrorGrid
from tumor_model.runs.runfile import resumable

SOLVER = "pinn"
MOST_ROUNDS = 8
TIGHTEST_TOLERANCE, TIGHTEST_ACCURACY, LOOSEST_ACCURACY = 1e-8, 2e-9, 1e-3

SAME_DAY = 0.01  # two rounds must agree this well on a blow-up
# In tolerances. Where an edge falls between the points, two rounds can agree by chance, so the two before
# must be near each other too; and the error falls so slowly that the last half of the rounds gains little.
CONFIRMED, OUT_OF_REACH = 3.0, 20.0
OVERLOOKED = 0.01  # of an initial total
SECONDS_BETWEEN_CHECKPOINTS = 5.0
SAVING_SHARE = 0.1  # of the time, at most: a long schedule makes a large file


def _trains[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Eager, and with one BLAS thread: idle ones would spin on the cores that TensorFlow needs."""
    return eagerly()(threadpool_limits.wrap(limits=1)(function))


class Trainer:
    def __init__(
        self, case: TissueCase, settings: dict[str, Any], progress: Progress, checkpoint: str | Path | None
    ) -> None:
        self._case = case = case.traced()
        self._inputs, self._settings = Inputs(case), settings
        self._problem = ScaledProblem(with_safe_roots(case, self._inputs.nonnegative))
        self._tolerance, self._seed = settings["tolerance"], settings["seed"]
        self._progress, self._checkpoint = progress, checkpoint
        self._interrupted = resumable(checkpoint, case, SOLVER, settings)
        self._stopwatch = Stopwatch(self._interrupted.cost if self._interrupted else None)
        self._next_save = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        self._training: RoundsSoFar

    @_trains
    def solve(self) -> Solution:
        if self._tolerance < TIGHTEST_TOLERANCE:
            raise SolverError(f"rounding errors keep the PINN from tolerances below {TIGHTEST_TOLERANCE:g}")
        if self._interrupted:
            self._training = RoundsSoFar.resume(self._interrupted, self._problem, self._inputs, self._seed)
            self._progress(f"PINN: resuming from day {self._interrupted.time_reached:.4g}", 0.0)
        else:
            first = Architecture.first(
                self._problem, self._inputs, min(self._tolerance / 5, LOOSEST_ACCURACY)
            )
            self._training = RoundsSoFar(1, self._begin(first, 1, "its inputs are too fine", None))
        try:
            while (solution := self._train_round()) is None:
                pass
        except KeyboardInterrupt:
            self._save()
            raise
        return solution

    @_trains
    def solve_fixed(self, architecture: Architecture) -> Solution:
        """One round, with no estimate of its error."""
        self._training = RoundsSoFar(1, self._begin(architecture, 1, "this size was asked for", None))
        try:
            self._march()
        except (Stalled, TooCoarse) as error:
            raise SolverError(f"a PINN of this size cannot follow the solution {self._where}") from error
        if (day := self._training.round.blow_up_day) < np.inf:
            raise crowding_blow_up(day, self._failed())
        return self._solution()

    @_trains
    def neighbour(self, case: TissueCase) -> Solution:
        """After `solve`: the same network and windows, trained on a case with slightly other parameters.

        The two then differ smoothly with the parameters, free of the noise that adapting would add.
        Windows move with events and switches, and are chosen afresh if a smooth dose has moved.
        """
        solved, case = self._training.round.network, case.traced()
        inputs = Inputs(case)
        problem = ScaledProblem(with_safe_roots(case, inputs.nonnegative))
        if solved.architecture.seeing(inputs) is not solved.architecture:  # a narrow source has moved away
            return Trainer(case, self._settings, self._progress, None).solve()
        try:
            nearby = Round.begin(SeparableNetwork(problem, inputs, solved.architecture, solved.seed))
            for edge in inputs.moved(self._training.round.edges, self._inputs):
                while nearby.start.time < edge and not nearby.ended:
                    nearby = nearby.advanced(until=edge)
            while not nearby.ended:
                nearby = nearby.advanced()
        except (Stalled, TooCoarse) as error:
            raise SolverError("a small change of the parameters makes the case unsolvable") from error
        if nearby.done < 1:
            raise crowding_blow_up(nearby.blow_up_day)
        return Solution(case, SOLVER, nearby.fields(), case.duration)

    def _train_round(self) -> Solution | None:
        """The solution, if this round settles it. Otherwise the next round is made ready."""
        accuracy = self._training.round.network.architecture.accuracy
        try:
            self._march()
        except Stalled as error:
            raise self._error(f"{self._where}, {error}", self._failed()) from error
        except OverflowError as error:
            raise self._error(f"{self._where}, the fields overflow", self._failed()) from error
        except TooCoarse as error:
            self._grow(self._training, error.residuals, accuracy, f"the fields are too sharp {self._where}")
            return None
        training, latest = self._training, self._training.round
        solution, residuals = self._solution(), latest.residuals()
        ragged = self._inputs.edges.ragged
        shortfall, worst = "one round cannot be checked", np.inf
        if latest.blow_up_day < np.inf:
            shortfall = f"the solution seems to blow up near day {latest.blow_up_day:.4g}"
            if abs(latest.blow_up_day - training.previous_blow_up_day) <= SAME_DAY * latest.blow_up_day:
                raise crowding_blow_up(latest.blow_up_day, self._failed())
        elif training.previous and training.previous_blow_up_day == np.inf:
            estimate, negativity = self._measure(
                solution, replace(solution, representation=training.previous)
            )
            worst = float(np.max([*estimate.values(), negativity, residuals.overall]))
            if worst <= self._tolerance and (
                not ragged or training.previous_error <= CONFIRMED * self._tolerance
            ):
                self._check_nothing_missed()
                return replace(solution, error_estimate=estimate, cost=self._stopwatch.read())
            shortfall = f"its estimated error is still {worst:.1e}"
            if ragged and training.number >= MOST_ROUNDS / 2 and worst > OUT_OF_REACH * self._tolerance:
                raise self._error(f"{shortfall}{self._inputs.narrowest}", self._failed())
        training = replace(
            training, previous=latest.fields(), previous_blow_up_day=latest.blow_up_day, previous_error=worst
        )
        # Tighten little while this aim is still missed, or when the next round has only to confirm this one.
        tightening = 3 if residuals.overall > 3 * accuracy or worst < 10 * self._tolerance else 10
        self._grow(training, residuals, max(accuracy / tightening, TIGHTEST_ACCURACY), shortfall)
        return None

    def _march(self) -> None:
        network = self._training.round.network
        stage = (
            f"PINN round {self._training.number}: "
            f"{network.space.width} radial features, {network.space.harmonics} harmonics"
        )
        while not self._training.round.ended:
            self._progress(stage, self._training.round.done)
            self._training = replace(self._training, round=self._training.round.advanced())
            if time.monotonic() > self._next_save:
                self._save()

    def _measure(self, solution: Solution, coarser: Solution) -> tuple[dict[str, float], float]:
        """How far the coarser round is from this one, and how negative this one's densities get."""
        grid, nonnegative = ErrorGrid.following(solution), sorted(self._inputs.nonnegative)
        samples, edges = grid.sample(solution, nonnegative), self._inputs.edges
        negativity = grid.negativity(samples, nonnegative)
        if (
            edges.circles.size or edges.ragged
        ):  # smooth features overshoot at any edge, in an ever thinner band
            negativity = grid.relative_errors(
                {name: np.maximum(c, 0) for name, c in samples.items()}, samples
            )
        return grid.errors(coarser, solution), max(negativity.values(), default=0.0)

    def _check_nothing_missed(self) -> None:
        """Comparing two rounds cannot tell, since both can overlook the same peak."""
        case, latest = self._case, self._training.round
        points, edges = latest.network.space.training, np.array(latest.edges)
        times = edges[:-1, None] + np.diff(edges)[:, None] * (latest.network.time.training + 1) / 2
        if peak := overlooked(case, points, times.ravel() - self._inputs.sharp.margin):
            raise self._error(peak, self._failed())
        if not case.problem.maps:
            return
        # A measured start has no formula to examine, so its total must do.
        x, y, weights = Disk().quadrature(rings=400, angles=256)
        seen = self._problem.initial(points.x, points.y)
        for name, exact in self._problem.initial(x, y).items():
            missed = abs(2 * points.area @ seen[name].mean(axis=(0, 1)) - weights @ exact)
            if missed > max(OVERLOOKED, self._tolerance) * (weights @ np.abs(exact)):
                raise self._error(f"the initial {name} has a peak that is too narrow for it", None)

    def _grow(self, training: RoundsSoFar, residuals: Residuals, accuracy: float, shortfall: str) -> None:
        if training.number == MOST_ROUNDS:
            raise self._error(
                f"after {MOST_ROUNDS} rounds {shortfall}{self._inputs.narrowest}", self._failed()
            )
        architecture = training.round.network.architecture.refined(
            residuals, accuracy, self._inputs.edges.circles
        )
        number = training.number + 1
        self._training = replace(
            training, number=number, round=self._begin(architecture, number, shortfall, training)
        )

    def _begin(
        self, architecture: Architecture, number: int, shortfall: str, before: RoundsSoFar | None
    ) -> Round:
        if not architecture.within_limits:
            size = f"{architecture.features} radial features and {architecture.harmonics} harmonics"
            raise self._error(
                f"{shortfall}{self._inputs.narrowest}, and {size} exceed its size limit",
                self._failed() if before else None,
            )
        try:
            return Round.begin(
                SeparableNetwork(self._problem, self._inputs, architecture, (self._seed, number))
            )
        except Stalled as error:
            raise self._error(str(error), self._failed() if before else None) from error

    def _error(self, cause: str, partial: Solution | None) -> SolverError:
        aim = f"reach the tolerance {self._tolerance:g}" if self._tolerance else "solve this"
        return SolverError(f"the PINN cannot {aim}: {cause}", partial)

    @property
    def _where(self) -> str:
        return f"near {self._case.when(self._training.round.start.time)}"

    def _solution(self) -> Solution:
        latest = self._training.round
        fields = latest.fields()
        details = {
            "rounds": self._training.number,
            "windows": len(latest.outputs),
            "radial_features": latest.network.space.width,
            "harmonics": latest.network.space.harmonics,
            "weights": sum(output.weights.size for output in fields.outputs.values()),
            "residual_at_unseen_points": latest.residuals().overall,
        }
        reached = min(latest.edges[-1], latest.blow_up_day)
        return Solution(
            self._case, SOLVER, fields, reached, self._settings, details, cost=self._stopwatch.read()
        )

    def _failed(self) -> Solution | None:
        return replace(self._solution(), status="failed") if self._training.round.outputs else None

    def _save(self) -> None:
        if self._checkpoint and self._training.round.outputs:
            began = time.monotonic()
            unfinished = replace(self._solution(), status="unfinished", checkpoint=self._training.to_arrays())
            unfinished.save(self._checkpoint)
            spent = time.monotonic() - began
            self._next_save = began + max(SECONDS_BETWEEN_CHECKPOINTS, spent / SAVING_SHARE)
