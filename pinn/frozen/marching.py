"""One round of training: a network of fixed size, window after window, with lengths chosen on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pinn.frozen.architecture import COLLOCATION_TIMES, RADII, Residuals
from pinn.frozen.features import PolarGrid
from pinn.frozen.network import SeparableNetwork, WindowStart
from pinn.frozen.poroelasticity import cartesian
from pinn.frozen.restarts import jumped, restarted
from pinn.frozen.window import Window, rms
from tumor_model.runs.representations import Arrays
from tumor_model.runs.representations.separable import Output, SeparableFields

FIRST_WINDOW, LONGEST_WINDOW = 4e-6, 0.1  # of the time span
SHORTEST_WINDOW = 1e-13  # of the time so far, or at the start of the first window: rounding blurs less
MOST_WINDOWS = 600  # and more for each stop, since the pressure's layer after a dose takes about twenty
WINDOWS_A_STOP = 40
MOST_WEIGHTS = 500_000_000  # 4 GB
HOPELESS = 0.02  # a window with this error in space is not worth building on
COMFORTABLE_SWEEPS = 14
SAFETY = 0.87  # its eighth power is a third: the next window aims at that share of the error allowed
# Windows shrink without end on the last stretch before a blow-up, so a round stops this share of the
# time short of it; and sooner if the fields have become too sharp to follow.
IMMINENT, NEAR = 1e-3, 2e-2


class Stalled(Exception):
    """No window, however short, is accurate enough."""


class TooCoarse(Exception):
    def __init__(self, residuals: Residuals) -> None:
        self.residuals = residuals


@dataclass(frozen=True, eq=False)
class Round:
    """The windows trained so far. It never changes, so an interrupt cannot leave it half updated."""

    network: SeparableNetwork
    start: WindowStart
    length: float  # of the next window
    exact_start: Arrays  # the species at unseen points, before the next window fits them
    edges: tuple[float, ...] = (0.0,)
    outputs: tuple[dict[str, Output], ...] = ()
    # Integrals over the fraction of the time span. A species' error counts twice: against its size at
    # the time, since it may recover from any depth, and against its size overall, as in the verdict.
    relative_errors: Arrays = field(default_factory=dict)
    absolute_errors: Arrays = field(default_factory=dict)
    squared_sizes: dict[str, float] = field(default_factory=dict)
    roughness: float = 0.0  # the last window's error in space
    blow_up_day: float = np.inf

    @classmethod
    def begin(cls, network: SeparableNetwork) -> "Round":
        problem, unseen = network.problem, network.space.unseen
        check_room(network, network.inputs.stops.size - 1)
        start = WindowStart.initial(network)
        start = restarted(network, start) if problem.case.forcing else start
        return cls(network, start, FIRST_WINDOW * problem.case.duration, problem.initial(unseen.x, unseen.y))

    @property
    def done(self) -> float:
        return self.start.time / self.network.problem.case.duration

    @property
    def ended(self) -> bool:
        return self.done == 1 or self.blow_up_day < np.inf

    def advanced(self, until: float | None = None) -> "Round":
        """This round with one more window, whose end is chosen here unless `until` gives it."""
        network, problem, space = self.network, self.network.problem, self.network.space
        duration, restarts = problem.case.duration, network.inputs.restarts
        check_room(network, len(self.edges))
        window, next_length = self._accurate_window() if until is None else self._given_window(until)
        sizes, share = window.sizes(), window.length / duration
        errors = window.space_errors(self.exact_start)
        latest = _residuals([errors[name][0] / sizes[name] ** 2 for name in errors])
        state = window.state(space.training, slice(None))
        crowding = np.max(problem.crowding(state) + 0 * next(iter(state.values())), axis=(0, 2))
        # The moments after a restart may be rough: layers are thinner than any feature, and weigh little.
        settled = (window.until - restarts[restarts < window.until][-1]) / duration
        hopeless = latest.overall * min(1, np.sqrt(1e2 * settled)) > HOPELESS
        blow_up_day = _blow_up_day(self.start.time + window.elapsed, crowding, NEAR if hopeless else IMMINENT)
        if hopeless and blow_up_day == np.inf:
            raise TooCoarse(latest)
        relative = {name: errors[name][1] / sizes[name] ** 2 for name in state}
        squares = {name: _mean_square(values, space.training) for name, values in state.items()}
        absolute = {name: relative[name] * squares[name] for name in state} | {"p": errors["p"][1]}
        squares["p"] = rms(window.weights["p"]) ** 2
        after = replace(
            self,
            start=window.end(),
            length=next_length,
            exact_start=window.state(space.unseen),
            edges=(*self.edges, window.until),
            outputs=(*self.outputs, _outputs(network, window.start, window.weights)),
            relative_errors=_added(self.relative_errors, relative),
            absolute_errors=_added(self.absolute_errors, absolute),
            squared_sizes=_added(
                self.squared_sizes, {name: share * value for name, value in squares.items()}
            ),
            roughness=latest.overall,
            blow_up_day=blow_up_day,
        )
        restarting = window.until in restarts[:-1] or window.until in network.inputs.events
        return after._restarted() if restarting else after

    def residuals(self) -> Residuals:
        sizes = self.squared_sizes | {"p": self._usual_pressure**2}
        overall = [error / (sizes[name] + 1e-300) for name, error in self.absolute_errors.items()]
        return _residuals([*overall, *(error / self.done for error in self.relative_errors.values())])

    def fields(self) -> SeparableFields:
        windows, edges = self.outputs, self.edges
        if self.done == 1 and self.start.time in self.network.inputs.events:
            # An event at the very end has no window after it, so one past the span holds the new values.
            nodes = self.network.time.nodes.size
            held = {name: value.repeat(nodes, axis=2) for name, value in self.start.weights.items()}
            windows = (*windows, _outputs(self.network, self.start, held))
            edges = (*edges, edges[-1] * (1 + FIRST_WINDOW))
        outputs = {
            name: Output(*map(np.array, zip(*(window[name] for window in windows), strict=True)))
            for name in self.outputs[0]
        }
        layers = self.network.space.layer, self.network.envelope, self.network.time.layer
        return SeparableFields(*layers, np.array(edges), outputs)

    @property
    def _usual_pressure(self) -> float:
        """The pressure's size so far, over the whole span; at least what a slight, slow swelling causes."""
        problem = self.network.problem
        slight = 0.03 * abs(problem.drained_uptake) / (problem.mobility * problem.case.duration)
        return max(np.sqrt(self.squared_sizes.get("p", 0)), slight, 1e-30)

    def _restarted(self) -> "Round":
        """Across an event, or a jump in the inputs."""
        network, case = self.network, self.network.problem.case
        changed = jumped(network, self.start.time, self.exact_start, network.space.unseen)
        loaded = case.forcing or any(case.model[name].volume for name in changed)
        return replace(
            self,
            start=restarted(network, self.start),
            exact_start=self.exact_start | changed,
            length=min(self.length, FIRST_WINDOW * case.duration) if loaded else self.length,
        )

    @property
    def _next_stop(self) -> float:
        stops = self.network.inputs.stops
        return float(stops[np.searchsorted(stops, self.start.time, side="right")])

    def _given_window(self, until: float) -> tuple[Window, float]:
        window = Window(self.network, self.start, min(until, self._next_stop), self._usual_pressure)
        with np.errstate(all="ignore"):
            return (window, window.length) if window.train() else self._accurate_window()

    def _accurate_window(self) -> tuple[Window, float]:
        """A window whose error between its training times is small enough, and the length to try next."""
        duration, now, stop = self.network.problem.case.duration, self.start.time, self._next_stop
        length, mildest = min(self.length, LONGEST_WINDOW * duration), 0.7
        while length > SHORTEST_WINDOW * max(now, FIRST_WINDOW * duration):
            count = np.ceil((stop - now) / length - 1e-9)
            until = now + (stop - now) / count if count > 1 else stop
            window = Window(self.network, self.start, until, self._usual_pressure)
            with np.errstate(all="ignore"):
                excess = window.time_excess(self.roughness) if window.train() else np.nan
            factor = SAFETY * (excess + 1e-30) ** (-1 / COLLOCATION_TIMES) if np.isfinite(excess) else 0.4
            if excess <= 1:
                return window, window.length * min(factor, 4.0, max(1, COMFORTABLE_SWEEPS / window.sweeps))
            # A second miss means a sudden layer, whose error falls only slowly with the length.
            length, mildest = window.length * np.clip(factor, 0.2, mildest), 0.25
        raise Stalled("the solution changes too abruptly for any time window")


def check_room(network: SeparableNetwork, windows: int) -> None:
    space, inputs = network.space, network.inputs
    each = network.time.nodes.size * 2 * space.harmonics * space.width * len(network.problem.case.fields)
    most = min(MOST_WINDOWS + WINDOWS_A_STOP * (inputs.stops.size - 2), MOST_WEIGHTS // each)
    if windows > most:
        busy = f" ({inputs.sharp.describe_time()})" if inputs.stops.size > 2 else ""
        raise Stalled(f"it needs more than {most:,} time windows{busy}")


def _added(totals: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    return {name: totals.get(name, 0) + value for name, value in more.items()}


def _mean_square(grid: np.ndarray, points: PolarGrid) -> float:
    return float(2 * points.area @ np.mean(grid**2, axis=(0, 1)))


def _blow_up_day(days: np.ndarray, crowding: np.ndarray, horizon: float) -> float:
    """When the crowding reaches 1, if it does on these days or within `horizon`. Otherwise infinity."""
    if crowding.max() >= 1:
        return float(np.interp(1, np.maximum.accumulate(crowding), days))
    early, late = np.diff(crowding[:: days.size // 2]) / np.diff(days[:: days.size // 2])
    runs_away = crowding[-1] > 0.5 and late > early and crowding[-1] + late * horizon * days[-1] >= 1
    return float(days[-1]) if runs_away else np.inf


def _outputs(network: SeparableNetwork, start: WindowStart, weights: Arrays) -> dict[str, Output]:
    weights = dict(weights)
    weights["ux"], weights["uy"] = cartesian(weights.pop("u"))
    return {
        name: Output(
            np.moveaxis(network.space.raw_weights(value), 2, 0),
            start.levels.get(name, np.zeros(network.envelope.width)),
            start.growths.get(name, np.zeros(())),
        )
        for name, value in weights.items()
    }


def _residuals(squares_by_field: list[np.ndarray]) -> Residuals:
    worst = np.sqrt(np.max(squares_by_field, axis=0))
    return Residuals(worst[: RADII.size], float(worst[-1]))
