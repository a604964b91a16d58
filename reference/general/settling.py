"""Solving from a poor guess: a steady problem, or the fields that follow the others at once."""

from collections.abc import Mapping

import numpy as np

from reference.general.forms import Form, Row
from reference.general.formulas import Instant
from reference.general.newton import Allowed, Newton, Task
from tumor_model.equations.expression import field

MOST_NEWTON_STEPS, LEAST_DAMPING = 25, 1 / 256
MOST_INVENTED_STEPS, MOST_REFUSED = 200, 7  # in all, and in a row
NUDGE = 1e-7  # for a difference
ROUGHLY = 1e-3  # the relative accuracy of a step in invented time


def settled(
    newton: Newton, rows: Mapping[str, Row], guess: np.ndarray, task: Task, allowed: Allowed
) -> np.ndarray | None:
    """By Newton's method, and where that fails by following the equations in an invented time."""
    newton.use(rows)
    newton.linearise(guess, task.now)
    guess = _lifted(newton, guess, task)
    state = newton.iterate(guess, task, allowed)
    if state is None:
        state = _damped(newton, guess, task, allowed)
    if state is None and newton.couple():
        state = _damped(newton, guess, task, allowed)
    return _relaxed(newton, rows, guess, task, allowed) if state is None else state


def _lifted(newton: Newton, guess: np.ndarray, task: Task) -> np.ndarray:
    """With the boundary's values, carried smoothly inwards. A bare jump would invert cells, or overshoot."""
    system, given = newton.system, guess.copy()
    task.impose_values(system, given)
    if not system.norms(given - guess).any():
        return guess
    lifted = given + newton.response(guess, NUDGE * (given - guess), task.now) / NUDGE
    return lifted if np.isfinite(system.norms(lifted)).all() else given


def _damped(newton: Newton, state: np.ndarray, task: Task, allowed: Allowed) -> np.ndarray | None:
    """A step is shortened until the correction that would follow it is smaller (Deuflhard's test)."""
    norms = newton.system.norms
    for _ in range(MOST_NEWTON_STEPS):
        newton.linearise(state, task.now)
        step = newton.sweep(state, task) - state
        scales = np.maximum(norms(state), norms(state + step)) + newton.noise / ROUGHLY + 1e-150
        size, damping = np.linalg.norm(norms(step) / scales), 1.0
        if not np.isfinite(size):
            return None
        if size < ROUGHLY and (solved := newton.iterate(state, task, allowed)) is not None:
            return solved
        while True:
            trial = state + damping * step
            if np.linalg.norm(norms(newton.sweep(trial, task) - trial) / scales) < (1 - damping / 4) * size:
                break
            if (damping := damping / 2) < LEAST_DAMPING:
                return newton.iterate(state, task, allowed)
        state = trial
    return None


def _relaxed(
    newton: Newton, rows: Mapping[str, Row], state: np.ndarray, task: Task, allowed: Allowed
) -> np.ndarray | None:
    """Give each field that has no dt one, and take ever longer steps of Euler's implicit method."""
    system, equations, rate, refused = newton.system, newton.system.equations, 1.0, 0
    instant = [column for column in rows if not equations.evolves(column)]
    invented = {**rows, **{column: equations.balance(column, field(column)) for column in instant}}
    stored = Form(system.assembler, {column: Row(field(column)) for column in instant})
    for _ in range(MOST_INVENTED_STEPS if instant else 0):
        step = Task(
            Instant(task.now.t, rate), task.offset - rate * stored(state, task.now), task.unconditioned
        )
        newton.use(invented)
        newton.linearise(state, step.now)
        moved = newton.iterate(state, step, lambda norms: ROUGHLY * norms)
        if moved is None:
            if (refused := refused + 1) > MOST_REFUSED:
                break
            rate *= 4**refused  # the unit of this time is unknown
            continue
        refused = 0
        at_rest = (system.norms(moved - state) <= 10 * ROUGHLY * system.norms(moved)).all()
        state, rate = moved, rate / (10 if at_rest else 2)
        if at_rest:
            newton.use(rows)
            newton.linearise(state, task.now)
            if (solved := newton.iterate(state, task, allowed)) is not None:
                return solved
    return None
