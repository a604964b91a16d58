"""One solve on a given mesh, with no estimate of its error."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.interpolate import PPoly

from reference.general import limits
from reference.general.indicators import Indicators, IndicatorSums
from reference.general.newton import OVERHEAD, UPDATE_COST
from reference.general.spaces import gathered
from reference.general.stepping import Lessons, SimplexStepper, is_blind
from reference.general.system import System
from reference.journal import Journal, SavedState
from reference.marching import Snapshot, march
from reference.recording import Recording
from tumor_model import Solution, SolverError
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.runs.cost import Stopwatch
from tumor_model.runs.representations.elements import ElementFields
from tumor_model.runs.representations.mesh import Piece
from tumor_model.runs.solution import Status

STEPS_A_RESTART, SWEEPS_A_STEP = 10, 2  # at least
NOISE_MARGIN = 30  # a field below this many times its rounding in one step holds nothing else


@dataclass(frozen=True)
class Attempt:
    solution: Solution
    failure: SolverError | None
    indicators: Indicators
    lessons: Lessons
    blind: bool  # whether some field's error did not limit the steps
    vanishing: list[str]  # the unknowns that hold only rounding, and are stored as zero
    violations: dict[str, float]
    work: float


def attempt(
    system: System,
    step_tolerance: float,
    lessons: Lessons,
    *,
    times: Sequence[float] | None = None,
    guess: Solution | None = None,
    spent: float = 0.0,
    report: Callable[[float], None] = lambda t: None,
    journal: Journal | None = None,
) -> Attempt:
    """A failure is raised only if it leaves nothing to show, or if the work, with that `spent`, is too much.

    A steady solve starts from `guess`. Every rank calls `report` with the time that each step reaches.
    """
    comm, failure = system.layout.comm, None
    journal = journal or Journal(system.case, comm)
    key = journal.key(system.cells.own.nodes, system.degree, step_tolerance, asdict(lessons))
    saved = journal.states.get(key, {})
    limits.check_work(spent + _least_work(system), comm.size)
    with np.errstate(all="ignore"):  # a step that overflows is just tried again
        course = _Course(system, step_tolerance, lessons, guess, saved)
        stepper, recording = course.stepper, course.recording
        steps = march(
            stepper, system.equations.problem, step_tolerance, times, recording.reached, lessons.triggered
        )
        try:
            for snapshot in () if saved.get("finished") else steps:
                course.add(snapshot)
                if snapshot.order and journal.is_due():
                    journal.write(key, *course.so_far("unfinished")[:2])
                report(snapshot.t)
                limits.check_work(spent + stepper.newton.work, comm.size)
        except SolverError as error:
            if not recording.steps or isinstance(error, limits.OverLimit):
                raise
            failure = error.with_traceback(None)
        finally:
            stepper.newton.destroy()
        state, solution, indicators, vanishing = course.so_far("failed" if failure else "finished")
        violations = stepper.watch.violations()
    if not failure:
        journal.finish(key, state, solution)
    return Attempt(
        solution,
        failure,
        indicators,
        replace(lessons, sizes=solution.details["sizes"], coupled=stepper.newton.coupled),
        is_blind(system, lessons),
        vanishing,
        violations,
        stepper.newton.work,
    )


class _Course:
    """All that a solve gathers from step to step. It goes on from what was `saved`, if anything."""

    def __init__(
        self,
        system: System,
        step_tolerance: float,
        lessons: Lessons,
        guess: Solution | None,
        saved: SavedState,
    ) -> None:
        self._system, self._step_tolerance, self._stopwatch = system, step_tolerance, Stopwatch()
        self._triggered = {"triggered": list(lessons.triggered)} if lessons.triggered else {}
        first = None if guess is None else _at_nodes(system, guess)
        self.stepper = SimplexStepper(system, step_tolerance, lessons, first)
        self.recording = Recording(system.layout.comm, min(step_tolerance / 10, 1e-6))
        self._sums, self._noise = IndicatorSums(system), np.zeros(len(system.case.unknowns))
        if saved:
            self.stepper.resume(saved["stepper"])
            self.recording.resume(saved["recording"])
            vars(self._sums).update(saved["sums"])
            self._noise = saved["noise"]

    def add(self, snapshot: Snapshot) -> None:
        layout, undrained = self._system.layout, self.stepper.undrained
        if not snapshot.order and undrained is not None:
            self.recording.add(snapshot.t, 0, layout.owned(undrained))
        self.recording.add(snapshot.t, snapshot.order, layout.owned(snapshot.state))
        self._sums.add(snapshot.t, snapshot.state)
        self._noise = np.maximum(self._noise, NOISE_MARGIN * self.stepper.newton.noise)

    def so_far(self, status: Status) -> tuple[SavedState, Solution, Indicators, list[str]]:
        """What to resume from, the solution, its indicators, and the unknowns that hold only rounding."""
        system, case, recording, failed = self._system, self._system.case, self.recording, status == "failed"
        noise = np.maximum(self._noise * (not failed), [case.negligible(u.columns[0]) for u in case.unknowns])
        indicators, pieces = self._sums.indicators(failed, noise), recording.so_far()
        names = [unknown.name for unknown in case.unknowns]
        details = {
            "degree": system.degree,
            "cells": system.cells.total,
            "unknowns": system.layout.total,
            "steps": recording.steps,
            "sweeps": self.stepper.newton.sweeps,
            "step_tolerance": self._step_tolerance,
            "sizes": dict(zip(names, np.c_[indicators.sizes, indicators.peaks].tolist(), strict=True)),
            "ranks": system.layout.comm.size,
            **self._triggered,
        }
        vanishing = [u for u, own in zip(case.unknowns, indicators.sizes <= noise, strict=True) if own]
        fields = _fields(system, pieces, [column for unknown in vanishing for column in unknown.columns])
        state = {
            "stepper": self.stepper.saved(),
            "recording": recording.saved(pieces),
            "sums": self._sums.saved(),
            "noise": self._noise,
        }
        solution = Solution(
            case, "fem", fields, recording.reached, {}, details, {}, self._stopwatch.read(), status
        )
        return state, solution, indicators, [unknown.name for unknown in vanishing]


def _fields(system: System, recorded: list[dict[str, Piece]], zeros: list[str]) -> ElementFields:
    case, spaces, pieces = system.case, system.layout.spaces, [dict(piece) for piece in recorded]
    for piece in pieces:
        for column, own in piece.items():
            modes, amplitudes = (
                gathered(system.layout.comm, own.modes),
                own.amplitudes.c / case.scales[column],
            )
            if column in zeros:
                modes, amplitudes = 0 * modes[:, :1], 0 * amplitudes[..., :1]
            piece[column] = Piece(modes, PPoly(amplitudes, own.amplitudes.x))
    whole = {space: space.whole() for space in dict.fromkeys(spaces.values())}
    return ElementFields(system.cells.whole(case.length_scale), {c: whole[spaces[c]] for c in spaces}, pieces)


def _least_work(system: System) -> float:
    problem = system.equations.problem
    sharp = sharp_inputs(problem)
    steps = len(sharp.time_edges) / 2 + STEPS_A_RESTART * (1 + len(sharp.jumps) + len(problem.events))
    return SWEEPS_A_STEP * steps * (OVERHEAD + UPDATE_COST[system.cells.dimension] * system.layout.total)


def _at_nodes(system: System, solution: Solution) -> np.ndarray:
    state, case = np.empty(system.layout.size), system.case
    for column, rows in system.layout.rows.items():
        points = system.positions(column) / case.length_scale
        state[rows] = (
            case.scales[column]
            * solution.representation.on_grid([column], points, np.zeros(1), None)[column][0]
        )
        system.layout.spaces[column].copy_to_neighbours(state[rows])
    return state
