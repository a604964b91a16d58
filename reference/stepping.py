"""Time steps: each solved by accelerated sweeps, and sized by its local error or taken from a list."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reference.bdf import ORDER, History
from reference.system import PRESSURE, CoupledSystem
from tumor_model.anderson import Anderson
from tumor_model.errors import SolverError
from tumor_model.scaling import crowding_blow_up

MOST_SWEEPS = 40
SLOW_SWEEPS = 6
SWEEP_TOLERANCE = 0.3  # of the step tolerance
STALE_RATE = 1.4  # blocks are renewed when the step has changed by this factor
# Errors in p and ∇·u do not add up from step to step, as those of the species do.
MECHANICAL_SLACK = 20
FEWEST_STEPS = 30
SHORTEST_STEP = 1e-13  # of the time span
CROWDED = 0.99


@dataclass(frozen=True)
class Snapshot:
    t: float
    order: int  # of the polynomial that leads up to it
    state: np.ndarray
    displacement: np.ndarray


class Stepper:
    """`sizes` holds each field's typical scaled size, which measures errors in those that start at zero."""

    def __init__(self, system: CoupledSystem, tolerance: float, sizes: Mapping[str, float]) -> None:
        self._system, self._space, self._tolerance = system, system.space, tolerance
        self._duration = system.problem.case.duration
        self._history = History(system.initial_state)
        self._linearised_rate = np.inf
        self.sweeps = 0
        starts = self._norms(system.initial_state)
        # A species can recover from any depth, so its error stays relative to its present size.
        floors = [
            1e-140 if start else 1e-3 * sizes[name] for name, start in zip(system.names, starts, strict=False)
        ]
        self._floors = np.array([*floors, sizes["p"], sizes["u"]])

    def adaptive(self) -> Iterator[Snapshot]:
        yield self._start()
        history, order, held = self._history, 1, 0
        size = 1e-7 * self._duration
        while (now := history.times[0]) < self._duration:
            if size < SHORTEST_STEP * self._duration:
                raise self._stalled()
            left = self._duration - now
            t = self._duration if left <= 1.05 * size else now + min(size, left / 2)
            snapshot = self._solve(t, order)
            if snapshot is None:
                size, held = (t - now) / 4, 0
                continue
            growth = self._growth(snapshot, order)
            if growth < 1:
                size, held = (t - now) * max(0.2, 0.8 * growth), 0
                if order > 2 and self._growth(snapshot, order - 1) > growth:
                    order -= 1
                continue
            held += 1
            if held >= order or growth < 1.1:
                known = len(history.times) - 1
                others = {
                    k: self._growth(snapshot, k)
                    for k in (order - 1, order + 1)
                    if 1 <= k <= min(known, ORDER)
                }
                options = others | {order: growth}
                order = max(options, key=options.__getitem__)
                factor = min(0.8 * options[order], 3.0)
                if not 0.9 < factor < 1.15:
                    size, held = min(size * factor, self._duration / FEWEST_STEPS), 0
            yield self._accept(snapshot)

    def through(self, times: Sequence[float]) -> Iterator[Snapshot]:
        """Step to each of `times`, at the highest order that the history allows."""
        yield self._start()
        for t in times:
            snapshot = self._solve(t, min(len(self._history.times), ORDER))
            if snapshot is None:
                raise SolverError(f"the step to day {t:.4g} did not converge")
            yield self._accept(snapshot)

    def _start(self) -> Snapshot:
        state = self._system.initial_state
        if self._crowding(state) >= CROWDED:
            raise crowding_blow_up(0.0)
        if not self._system.problem.case.forcing:
            return Snapshot(0.0, 0, state, np.zeros(2 * self._system.elasticity.space.size))
        # A load at t = 0 deforms the tissue at once, before any fluid has moved.
        loaded = self._solve(SHORTEST_STEP * self._duration, 1)
        if loaded is None:
            raise SolverError("the response to the load at day 0 did not converge")
        self._history.states[0] = loaded.state
        return Snapshot(0.0, 0, loaded.state, loaded.displacement)

    def _accept(self, snapshot: Snapshot) -> Snapshot:
        if self._crowding(snapshot.state) >= CROWDED:
            raise crowding_blow_up(snapshot.t)
        self._history.push(snapshot.t, snapshot.state)
        return snapshot

    def _solve(self, t: float, order: int) -> Snapshot | None:
        system, history = self._system, self._history
        step = system.step(t, *history.derivative(t, order))
        state = history.predict(t, order)
        if not np.isfinite(self._norms(state)).all():
            return None
        if not 1 / STALE_RATE < step.rate / self._linearised_rate < STALE_RATE:
            system.linearise(state, step)
            self._linearised_rate = step.rate
        mixer, first = Anderson(total=self._space.total), np.inf
        for sweep in range(MOST_SWEEPS):
            self.sweeps += 1
            image, u = system.sweep(state, step)
            if not sweep:
                allowed = self._allowed(image)[:, None]
            change = (image - state) / allowed
            size = self._norms(change).max()
            if size < SWEEP_TOLERANCE:
                return Snapshot(t, order, image, u)
            if not size < 1e3 * first:
                break
            first = first if sweep else size
            if sweep == SLOW_SWEEPS and step.rate != self._linearised_rate or sweep == 2 * SLOW_SWEEPS:
                self._linearised_rate = np.inf
            state = mixer.next(image.ravel(), (change * np.sqrt(self._space.mass)).ravel()).reshape(
                image.shape
            )
        self._linearised_rate = np.inf
        return None

    def _growth(self, snapshot: Snapshot, order: int) -> float:
        """The factor on this step's size that would just meet the tolerance at `order`."""
        history, state = self._history, snapshot.state
        if len(history.times) == 1:  # backward Euler's relative error is about the square of the change
            error = (
                self._norms(state - history.states[0]) / self._allowed(state)
            ).max() ** 2 * self._tolerance
        else:
            error = (self._norms(history.local_error(snapshot.t, state, order)) / self._allowed(state)).max()
        return float(max(error, 1e-12) ** (-1 / (order + 1)))

    def _allowed(self, state: np.ndarray) -> np.ndarray:
        allowed = self._tolerance * np.maximum(self._norms(state), self._floors)
        allowed[PRESSURE:] *= MECHANICAL_SLACK
        return allowed

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        return np.sqrt(self._space.mean(rows**2))

    def _crowding(self, state: np.ndarray) -> float:
        return self._space.largest(self._system.problem.crowding(self._system.species(state)))

    def _stalled(self) -> SolverError:
        day, state = self._history.times[0], self._history.states[0]
        if self._crowding(state) > 0.9:
            return crowding_blow_up(day)
        sizes = self._norms(state[:PRESSURE])
        return SolverError(
            f"the time step shrank to nothing near day {day:.4g}, with {self._system.names[sizes.argmax()]} at "
            f"{sizes.max():.3g} times its scale: the solution may blow up there, or a reaction is not finite"
        )
