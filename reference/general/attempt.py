"""One solve on a given mesh, with no estimate of its error."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PPoly

from reference.general import limits
from reference.general.indicators import Indicators, Survey
from reference.general.newton import OVERHEAD, UPDATE_COST
from reference.general.spaces import gathered
from reference.general.stepping import Lessons, Stepper, is_blind
from reference.general.system import System
from reference.marching import march
from reference.recording import Recording
from tumor_model import Solution, SolverError
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.runs.cost import Stopwatch
from tumor_model.runs.representations.elements import ElementFields
from tumor_model.runs.representations.mesh import Piece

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
) -> Attempt:
    """A failure is raised only if it leaves nothing to show, or if the work, with that `spent`, is too much.

    A steady solve starts from `guess`. Every rank calls `report` with the time that each step reaches.
    """
    case, clock, failure = system.case, Stopwatch(), None
    ranks = system.layout.comm.size
    limits.check_work(spent + _least_work(system), ranks)
    with np.errstate(all="ignore"):  # a step that overflows is just tried again
        stepper = Stepper(
            system, step_tolerance, lessons, None if guess is None else _at_nodes(system, guess)
        )
        recording, survey = Recording(system.layout.comm, min(step_tolerance / 10, 1e-6)), Survey(system)
        noise = np.zeros(len(case.unknowns))
        try:
            for snapshot in march(stepper, system.equations.problem, step_tolerance, times):
                if not snapshot.order and stepper.undrained is not None:
                    recording.add(snapshot.t, 0, system.layout.owned(stepper.undrained))
                recording.add(snapshot.t, snapshot.order, system.layout.owned(snapshot.state))
                survey.add(snapshot.t, snapshot.state)
                noise = np.maximum(noise, NOISE_MARGIN * stepper.newton.noise)
                report(snapshot.t)
                limits.check_work(spent + stepper.newton.work, ranks)
        except SolverError as error:
            if not recording.steps or isinstance(error, limits.OverLimit):
                raise
            failure = error.with_traceback(None)
        finally:
            stepper.newton.destroy()
        noise = np.maximum(noise * (failure is None), [case.negligible(u.columns[0]) for u in case.unknowns])
        indicators, violations = survey.indicators(failure is not None, noise), stepper.watch.violations()
    names = [unknown.name for unknown in case.unknowns]
    sizes = dict(zip(names, np.c_[indicators.sizes, indicators.peaks].tolist(), strict=True))
    details = {
        "degree": system.degree,
        "cells": system.cells.total,
        "unknowns": system.layout.total,
        "steps": recording.steps,
        "sweeps": stepper.newton.sweeps,
        "step_tolerance": step_tolerance,
        "sizes": sizes,
        "ranks": ranks,
    }
    vanishing = [u for u, own in zip(case.unknowns, indicators.sizes <= noise, strict=True) if own]
    fields = _fields(system, recording, [column for unknown in vanishing for column in unknown.columns])
    status = "failed" if failure else "finished"
    solution = Solution(case, "fem", fields, recording.reached, {}, details, {}, clock.read(), status)  # type: ignore[arg-type]
    return Attempt(
        solution,
        failure,
        indicators,
        Lessons(sizes, stepper.newton.coupled),
        is_blind(system, lessons),
        [unknown.name for unknown in vanishing],
        violations,
        stepper.newton.work,
    )


def _fields(system: System, recording: Recording, zeros: list[str]) -> ElementFields:
    case, spaces, pieces = system.case, system.layout.spaces, [dict(piece) for piece in recording.so_far()]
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
