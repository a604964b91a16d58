"""Choosing time steps and orders, with a fresh start after every event and every jump of an input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from reference.bdf import ORDER, History
from tumor_model.equations.problem import Event, Problem
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.errors import SolverError

SAFETY = 0.87  # aims at under half the tolerance at order 5, so that few steps are refused
LARGEST_GROWTH = (10.0, 4.0, 3.0, 3.0, 3.0)  # by order
FIRST_STEP = 1e-4  # of the time to the next restart, or of the last step before it
SHORTEST_STEP = 1e-13  # of the time reached: rounding takes over from there
EARLIEST = 1e-9  # of the span: what counts as the time reached at the start


@dataclass(frozen=True)
class Snapshot:
    t: float
    order: int  # of the polynomial that leads up to it, or 0 after a restart
    state: np.ndarray


class Stepper(Protocol):
    """A discretisation in space. Its `history` counts time from the last restart."""

    history: History

    def restart(self, t: float, event: Event | None) -> None:
        """Begin a new history, from a state that agrees with the inputs at `t`."""

    def attempt(self, elapsed: float, order: int, t: float) -> np.ndarray | None:
        """The state at the end of a step, with the inputs at `t`, or None if it cannot be found."""

    def excess(self, error: np.ndarray, state: np.ndarray) -> float:
        """An error over the most that is allowed in one step."""

    def accept(self, elapsed: float, state: np.ndarray, t: float) -> None: ...

    def stalled(self, t: float) -> SolverError: ...


def march(
    stepper: Stepper,
    problem: Problem,
    tolerance: float,
    times: Sequence[float] | None = None,
    since: float = 0.0,
    more_edges: Sequence[float] = (),
) -> Iterator[Snapshot]:
    """Steps adapt to `tolerance`, unless `times` lists their ends.

    The stepper may hold the state that an earlier march reached at `since`, before any event there.
    No step passes over a whole panel between the inputs' own edges in time, and `more_edges`.
    """
    sharp, events = sharp_inputs(problem), {event.time: event for event in problem.events}
    restarts = [since, *(t for t in sharp.restarts(problem).tolist() if t > since)]
    edges = np.union1d(sharp.time_edges, more_edges)
    # The longest step follows the tolerance, so that two solves never share the error of their steps.
    longest = problem.duration * min(0.1, 0.5 * tolerance ** (1 / (ORDER + 1)))
    for start, end in pairwise(restarts):
        margin = min(sharp.margin, (end - start) / 4)
        leg = _Leg(stepper, start, end, margin, SHORTEST_STEP * max(start, EARLIEST * problem.duration))
        stepper.restart(leg.inputs_time(0), events.get(start))
        yield Snapshot(start, 0, stepper.history.states[0])
        yield from leg.adaptive(edges, longest, tolerance) if times is None else leg.through(times)
    if problem.steady or problem.duration in events:
        stepper.restart(problem.duration, events.get(problem.duration))
        yield Snapshot(problem.duration, 0, stepper.history.states[0])


@dataclass(frozen=True)
class _Leg:
    """From one restart to the next."""

    stepper: Stepper
    start: float
    end: float
    margin: float  # an input that jumps at either end is taken this far inside
    shortest: float

    def inputs_time(self, elapsed: float) -> float:
        return min(max(self.start + elapsed, self.start + self.margin), self.end - self.margin)

    def through(self, times: Sequence[float]) -> Iterator[Snapshot]:
        inner = [t for t in times if self.start + self.margin < t < self.end - self.margin]
        for t in (*inner, self.end):
            elapsed, order = t - self.start, min(len(self.stepper.history.times), ORDER)
            if (state := self.stepper.attempt(elapsed, order, self.inputs_time(elapsed))) is None:
                raise SolverError(f"the step to t = {t:.4g} did not converge")
            yield self._accepted(elapsed, order, state)

    def adaptive(self, edges: np.ndarray, longest: float, tolerance: float) -> Iterator[Snapshot]:
        span, edges = self.end - self.start, edges - self.start
        size, order, held = max(FIRST_STEP * min(span, longest), 10 * self.shortest), 1, 0
        while (now := self.stepper.history.times[0]) < span:
            # A step may cross one edge of a panel, and so cannot pass over a brief input.
            reach = edges[min(np.searchsorted(edges, now, side="right") + 1, edges.size - 1)]
            if reach < span and size > reach - now:
                size, held = reach - now, 0
            if size < max(self.shortest, SHORTEST_STEP * now):
                raise self.stepper.stalled(self.start + now)
            elapsed = span if span - now <= 1.05 * size else now + min(size, (span - now) / 2)
            state = self.stepper.attempt(elapsed, order, self.inputs_time(elapsed))
            growth = 0.0 if state is None else self._growth(elapsed, state, order)
            if not now:  # the whole change stands for the error, which is in truth about its square
                growth *= max(1, 0.01 / tolerance) ** 0.25
            if state is None or growth < 1:
                size, held = (elapsed - now) * max(0.25 if now else 0.03, 0.9 * SAFETY * growth), 0
                if order > 1 and (state is None or self._growth(elapsed, state, order - 1) > growth):
                    order -= 1
                continue
            held += 1
            # High orders are stable only if the step holds still for a while after each change.
            if now and (held >= order or growth < 1.05):
                order, factor = self._best_order(elapsed, state, order)
                if not 0.95 < factor < 1.12:
                    size, held = min((elapsed - now) * factor, longest), 0
            yield self._accepted(elapsed, order, state)

    def _accepted(self, elapsed: float, order: int, state: np.ndarray) -> Snapshot:
        t = self.end if elapsed == self.end - self.start else self.start + elapsed
        self.stepper.accept(elapsed, state, self.inputs_time(elapsed))
        return Snapshot(float(t), order, state)

    def _best_order(self, elapsed: float, state: np.ndarray, order: int) -> tuple[int, float]:
        """The neighbouring order that allows the longest next step, and the factor on the step."""
        highest = min(order + 1, len(self.stepper.history.times) - 1, ORDER)
        growths = {k: self._growth(elapsed, state, k) for k in range(max(order - 1, 1), highest + 1)}
        best = max(growths, key=growths.__getitem__)
        return best, min(SAFETY * growths[best], LARGEST_GROWTH[best - 1])

    def _growth(self, elapsed: float, state: np.ndarray, order: int) -> float:
        """The factor on this step's size that would just meet the tolerance at `order`."""
        excess = self.stepper.excess(self.stepper.history.local_error(elapsed, state, order), state)
        return float(max(excess, 1e-12) ** (-1 / (order + 1)))
