"""Backward differences of the stored quantities, and consistent states at the start and after events."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import field as default

import numpy as np

from reference.bdf import History
from reference.general.cells import cell_rule
from reference.general.failures import Watch
from reference.general.forms import INSIDE, Form, Row
from reference.general.formulas import Instant, memory
from reference.general.newton import MOST_SWEEPS, RENEWAL, Newton, Task
from reference.general.settling import settled
from reference.general.system import System
from reference.journal import SavedState, attributes
from tumor_model.equations.expression import ZERO, Expr, field, substitute
from tumor_model.equations.problem import Event
from tumor_model.equations.starts import at_start
from tumor_model.errors import SolverError
from tumor_model.library.tissue.case import TissueCase

SLOW_SWEEPS = 12  # on average, a step: from there on, one block for all fields is faster
SLACK = 4  # for a field whose errors do not add up from step to step:
FORGETFUL = 100  # it has no dt, or drains away this many times within the span
# The least that a field's error is measured against. Errors that nothing amplifies fade as the field does,
# so for them it is its peak, up to this many times its root mean square.
DAMPED_FLOOR = 10
SEEDED_FLOOR = 1e-6  # of that size, if it starts at zero and its source amplifies its errors
DEEPEST = 1e-30  # of its start, for any other, since it can recover
UNBALANCED = 1e-2  # of the loads: far above what their quadrature leaves


@dataclass
class Lessons:
    """What one solve passes on to the next."""

    # Each unknown's root mean square over space and time, and its largest over space.
    sizes: Mapping[str, Sequence[float]] = default(default_factory=dict)
    coupled: bool = False
    triggered: Sequence[float] = ()  # edges in time, around brief terms that the fields themselves set off


class SimplexStepper:
    """What `march` needs of the general elements."""

    def __init__(
        self, system: System, tolerance: float, lessons: Lessons, guess: np.ndarray | None = None
    ) -> None:
        self._system, self._equations, self._tolerance = system, system.equations, tolerance
        self.newton, self.watch = Newton(system, lessons.coupled), Watch(system)
        columns = system.case.fields
        self._rows = {column: self._equations.step(column) for column in columns}
        evolving = [column for column in columns if self._equations.evolves(column)]
        self._storage = Form(
            system.assembler, {c: Row(self._equations.balances[c].storage) for c in evolving}
        )
        carriers = sorted(
            {name for shares in self._equations.carriers.values() for name in shares} & {*evolving}
        )
        self._memories = [memory(name).key for name in carriers]
        self._carried = system.assembler.formulas(
            [self._equations.balances[name].storage for name in carriers]
        )
        points = len(cell_rule(system.cells.dimension, system.assembler.degree).points)
        self._points_shape = len(carriers), points, system.cells.count
        self._slack = np.array([SLACK if _forgets(system, u.columns[0]) else 1 for u in system.case.unknowns])
        self._floors = _floors_for(system, lessons)
        self._guess, self._started = guess, False
        self.undrained: np.ndarray | None = None  # the given state at a restart, if it breaks a condition
        self.history: History
        self._stored: History
        self._usual, self._wasted, self._mean_sweeps = 0, 0, 0.0

    def restart(self, t: float, event: Event | None) -> None:
        system, equations = self._system, self._equations
        if self._started:
            before, stored = self.history.states[0], self._stored.states[0]
            given = {
                column: equations.prepared(jump) for column, jump in (event.jumps if event else {}).items()
            }
            offset = system.integrals(given, before, event.time) if event else np.zeros(system.layout.size)
            for column in set(self._storage.columns) - set(given):
                offset[system.layout.rows[column]] = stored[system.layout.rows[column]]
        else:
            before = system.start_at_nodes if self._guess is None else self._guess
            given, offset = self._start(t)
        state, self.undrained = None, self._undrained(before, t, given, offset)
        if self.undrained is not None:
            # A layer of no thickness drains at once, so what is stored stays. If the condition acted on
            # the given values instead, whole cells would drain, and that loss would last.
            kept = Task(Instant(t), -self._storage(self.undrained, Instant(t)))
            state = self._consistent(self.undrained, kept, ())
        if state is None:  # or the storage does not determine the fields
            state = self._consistent(before, Task(Instant(t), -offset), given)
        if state is None:
            raise self.watch.unsettled(t, before)
        self._check_forces(state, t)
        self._started = True
        self.history, self._stored = History(state), History(self._held(state, t))
        self._recent = system.norms(state)
        self.watch.check(t, state)
        self.newton.use(self._rows)

    def attempt(self, elapsed: float, order: int, t: float) -> np.ndarray | None:
        newton, (rate, earlier) = self.newton, self._stored.derivative(elapsed, order)
        offset, at_points = np.split(earlier, [self._system.layout.size])
        memories = dict(zip(self._memories, at_points.reshape(self._points_shape), strict=True))
        task, guess = Task(Instant(t, rate, memories), offset), self.history.predict(elapsed, order)
        # Renewing costs some sweeps, so it is due once as many have been lost for want of it.
        due = self._wasted > RENEWAL[self._system.cells.dimension]
        fresh = newton.linearise(guess, task.now, only_stale=not due)
        before = newton.sweeps
        state = newton.iterate(guess, task, self._iterating)
        sweeps = MOST_SWEEPS if state is None else newton.sweeps - before
        if fresh:
            self._usual, self._wasted = max(2, min(sweeps, 6)), 0
        self._wasted += max(0, sweeps - self._usual)
        self._mean_sweeps += (sweeps - self._mean_sweeps) / 12
        if self._mean_sweeps > SLOW_SWEEPS:
            newton.couple()
        if state is None:
            self._wasted += MOST_SWEEPS
            return None if fresh else self.attempt(elapsed, order, t)
        state[np.abs(state) < 1e-140] = 0  # arithmetic on the smallest floats is a hundred times slower
        return None if self.watch.overshoots(t, state) else state

    def excess(self, error: np.ndarray, state: np.ndarray) -> float:
        norms = np.maximum(np.maximum(self._system.norms(state), self._recent), self._floors)
        allowed = self._slack * np.maximum(self._tolerance * norms, 30 * self.newton.noise)
        return float((self._system.norms(error) / (allowed + 1e-150)).max())

    def accept(self, elapsed: float, state: np.ndarray, t: float) -> None:
        self.watch.check(t, state)
        self.history.push(elapsed, state)
        self._stored.push(elapsed, self._held(state, t))
        self._recent = self._system.norms(state)

    def stalled(self, t: float) -> SolverError:
        return self.watch.stalled(t, self.history)

    def saved(self) -> SavedState:
        return {
            "state": self.history.states[0].copy(),
            "stored": self._stored.states[0].copy(),
            "newton": attributes(self.newton, ("noise", "sweeps", "work")),
            "coupled": self.newton.coupled,
            "watch": self.watch.saved(),
        }

    def resume(self, saved: SavedState) -> None:
        """Call `restart` next."""
        self.history, self._stored, self._started = History(saved["state"]), History(saved["stored"]), True
        if saved["coupled"]:
            self.newton.couple()
        vars(self.newton).update(saved["newton"])
        vars(self.watch).update(saved["watch"])

    def _consistent(self, guess: np.ndarray, task: Task, given: Collection[str]) -> np.ndarray | None:
        """The state with the task's integrals: of the `given` columns, and of the others' storage."""
        equations = self._equations
        rows = {
            column: Row(field(column) if column in given else equations.balances[column].storage)
            if equations.evolves(column)
            else row
            for column, row in self._rows.items()
        }
        return settled(self.newton, rows, guess, task, self._settling)

    def _undrained(
        self, before: np.ndarray, t: float, given: Mapping[str, Expr], offset: np.ndarray
    ) -> np.ndarray | None:
        """The state with the `given` values right up to the boundary, if they break a condition there."""
        system = self._system
        guess = system.with_boundary_values(before, t, given)
        conditioned = guess.copy()
        system.impose_values(conditioned, t, list(given))
        if (system.norms(conditioned - guess) <= self._tolerance * system.norms(guess)).all():
            return None
        return self._consistent(guess, Task(Instant(t), -offset, given), given)

    def _held(self, state: np.ndarray, t: float) -> np.ndarray:
        """The integrals of every storage, and then the carriers' at each point."""
        at_points = np.empty(self._points_shape)
        for batch in self._system.assembler.batches(INSIDE) if self._memories else ():
            for rows, values in zip(at_points, self._carried(batch, state, Instant(t)), strict=True):
                rows[:, batch.cells] = values
        return np.r_[self._storage(state, Instant(t)), at_points.ravel()]

    def _start(self, t: float) -> tuple[dict[str, Expr], np.ndarray]:
        """The columns whose values are given, and the integrals of those values or of the others' storage."""
        equations, initial = self._equations, self._equations.problem.initial
        given = {column: initial[column] for column in self._storage.columns}
        integrands = dict(given)
        if isinstance(self._system.case, TissueCase):  # at rest before the start, so a load comes suddenly
            stored = equations.problem.balances["p"].storage
            at_rest = substitute(stored, {leaf: ZERO for leaf in stored.leaves_of("field") if leaf.by})
            integrands["p"] = at_start(at_rest, initial)
            del given["p"]
        return given, self._system.integrals(integrands, self._system.start_at_nodes, t)

    def _iterating(self, norms: np.ndarray) -> np.ndarray:
        known = np.where(np.isinf(self._floors), 0, self._floors)
        return self._tolerance * np.maximum(np.maximum(norms, self._recent), known)

    def _settling(self, norms: np.ndarray) -> np.ndarray:
        """Tighter than a step, or the first steps would take what is left for a fast change."""
        return 0.1 * self._tolerance * np.maximum(norms, np.where(np.isinf(self._floors), 0, self._floors))

    def _check_forces(self, state: np.ndarray, t: float) -> None:
        """Nothing holds a free body in place, so it can be at rest only if the loads on it cancel."""
        layout = self._system.layout
        for motions in self._system.motions:
            columns = motions.columns
            form, unstrained = Form(self._system.assembler, {c: self._rows[c] for c in columns}), state.copy()
            for column in columns:
                unstrained[layout.rows[column]] = 0
            forces, loads = (form(of, Instant(t))[motions.span] for of in (state, unstrained))
            if motions.modes.unbalanced(forces, loads) > UNBALANCED:
                raise SolverError(
                    f"the loads on {columns[0][:-1]} do not cancel, and no condition holds it in place, "
                    "so there is no solution"
                )


def _forgets(system: System, column: str) -> bool:
    equations, case = system.equations, system.case
    if (
        not equations.evolves(column)
        or not equations.values[column]
        or equations.growth_rate(column) is not ZERO
    ):
        return not equations.evolves(column)
    drainage = system.assembler.formulas([equations.diffusivity(column) / equations.capacity(column)])
    rates = (
        drainage(batch, system.start_at_nodes, Instant(0))[0] for batch in system.assembler.batches(INSIDE)
    )
    slowest = -system.layout.largest(max((-np.min(np.nan_to_num(rate)) for rate in rates), default=-np.inf))
    return bool(slowest * (np.pi / 2 / case.domain.size) ** 2 * case.duration > FORGETFUL)


def _floors_for(system: System, lessons: Lessons) -> np.ndarray:
    """The least that each unknown's error is measured against: inf where its size is not yet known."""
    floors = []
    for unknown, start in zip(system.case.unknowns, system.norms(system.start_at_nodes), strict=True):
        size, peak = lessons.sizes.get(unknown.name, (np.inf, np.inf))
        if any(system.equations.growth_rate(column) is not ZERO for column in unknown.columns):
            floors.append(DEEPEST * start or SEEDED_FLOOR * size)
        elif np.isinf(size) and start and system.equations.evolves(unknown.columns[0]):
            floors.append(start / DAMPED_FLOOR)
        else:
            floors.append(min(peak, DAMPED_FLOOR * size))
    return np.array(floors)


def is_blind(system: System, lessons: Lessons) -> bool:
    """Whether some field starts from nothing and has no known size, so that it cannot limit the steps."""
    return not system.case.steady and bool(np.isinf(_floors_for(system, lessons)).any())
