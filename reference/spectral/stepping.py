"""One implicit time step, solved by accelerated sweeps, and the error that it may make."""

from collections.abc import Mapping

import numpy as np

from reference.bdf import History
from reference.journal import SavedState, attributes
from reference.spectral.system import PRESSURE, CoupledSystem, Step
from tumor_model.anderson import Anderson
from tumor_model.equations.calculus import partial
from tumor_model.equations.expression import Program, field
from tumor_model.equations.problem import Event, Problem
from tumor_model.equations.signs import is_never_negative, is_supplied
from tumor_model.errors import SolverError
from tumor_model.library.tissue.scaling import crowding_blow_up

MOST_SWEEPS, SLOW_SWEEPS = 60, 6
SWEEP_TOLERANCE = 0.2  # of the step tolerance
STALE_RATE = 1.5  # blocks are renewed when the step has changed by this factor
INSTANT = 1e-13  # of the time span: too short for any fluid to move

# Errors in p and ∇·u do not add up from step to step, as those of the species do.
MECHANICAL_SLACK = 10
EARLY = 3e-3  # before this share of the time span they also weigh next to nothing
ROUNDING = (1e-10, 1e-12)  # what the elastic solve leaves in p and ∇·u
SMALLEST = 1e-140  # its square is still a float
# Of a species' typical size: below this its error is absolute. One that can multiply is followed deeper.
SUPPLIED_FLOOR, SEEDED_FLOOR = 1e-3, 1e-7
CROWDED = 0.99  # steps shrink without end as the crowding nears 1


class RingStepper:
    """What `march` drives. `sizes` holds each field's typical scaled size."""

    def __init__(self, system: CoupledSystem, tolerance: float, sizes: Mapping[str, float]) -> None:
        self._system, self._space, self.tolerance = system, system.space, tolerance
        self._case, self.sizes = system.problem.case, sizes
        self.history = History(system.initial_state)
        self.load: np.ndarray | None = None  # on the latest state found
        self.jumped: np.ndarray | None = None  # the species just after an event, before the rim has drained
        self.sweeps = 0
        self._linearised_rate = np.inf
        self._supplied = {name for name in system.names if is_supplied(self._case.problem, name)}
        self._floors = np.array([*(SMALLEST for _ in system.names), sizes["p"], sizes["u"]])

    def restart(self, t: float, event: Event | None) -> None:
        state = self.history.states[0].copy()
        self.jumped = self._after(event, state) if event else None
        if self.jumped is not None:
            state[:PRESSURE] = self.jumped
        self.history = History(state)
        self._check_crowding(state, t)
        # A species can recover from any depth, so its error stays relative to its present size,
        # unless something can fill it from nothing.
        for row, (name, size) in enumerate(self._system.species(self._norms(state)).items()):
            if self._floors[row] == SMALLEST and (not size or name in self._supplied):
                self._floors[row] = _floor(self._case.problem, name) * self.sizes[name]
        if event or self._case.forcing:  # a sudden load deforms the tissue before any fluid has moved
            if (loaded := self.attempt(INSTANT * self._case.duration, 1, t)) is None:
                raise SolverError(f"the tissue finds no balance under the sudden load on day {t:.6g}")
            self.history = History(loaded)

    def attempt(self, elapsed: float, order: int, t: float) -> np.ndarray | None:
        step = self._system.step(t, *self.history.derivative(elapsed, order))
        state = self.history.predict(elapsed, order)
        if not 1 / STALE_RATE < step.rate / self._linearised_rate < STALE_RATE:
            self._system.linearise(state, step)
            self._linearised_rate = step.rate
        sweeps_before = self.sweeps
        solved = self._iterate(state, step)
        if solved is None or self.sweeps - sweeps_before > SLOW_SWEEPS:
            self._linearised_rate = np.inf
        return solved

    def excess(self, error: np.ndarray, state: np.ndarray) -> float:
        allowed = self._allowed(state)
        if self.history.times.size == 1:  # the error is then the whole change, which no floor should hold up
            typical = [self.tolerance * self.sizes[name] for name in self._system.names]
            allowed[:PRESSURE] = np.maximum(
                allowed[:PRESSURE], typical * (self._floors[:PRESSURE] > SMALLEST)
            )
        errors = self._norms(error) / allowed
        errors[PRESSURE:] *= np.sqrt(np.clip(self.history.times[0] / (EARLY * self._case.duration), 1e-4, 1))
        return float(errors.max())

    def accept(self, elapsed: float, state: np.ndarray, t: float) -> None:
        self._check_crowding(state, t)
        self.history.push(elapsed, state)

    def stalled(self, t: float) -> SolverError:
        state = self.history.states[0]
        if self._crowding(state) > 0.9:
            return crowding_blow_up(t)
        sizes = self._norms(state[:PRESSURE])
        return SolverError(
            f"the time step shrank to nothing near day {t:.4g}, with "
            f"{self._system.names[sizes.argmax()]} at {sizes.max():.3g} times its scale: "
            "the solution may blow up there, or a reaction is not finite"
        )

    def saved(self) -> SavedState:
        return {"state": self.history.states[0].copy(), "own": attributes(self, ("_floors", "sweeps"))}

    def resume(self, saved: SavedState) -> None:
        """Call `restart` next."""
        self.history = History(saved["state"])
        vars(self).update(saved["own"])

    def _after(self, event: Event, state: np.ndarray) -> np.ndarray:
        case, species = self._case, self._system.species(state[:PRESSURE].copy())
        points = case.length_scale * np.c_[self._space.x, self._space.y]
        before = {name: values * case.scales[name] for name, values in species.items()}
        jumps = Program(list(event.jumps.values()))
        if others := {leaf.label for leaf in jumps.leaves if leaf.op == "field"} - set(before):
            raise SolverError(f"an event may depend on the species, but not on {', '.join(sorted(others))}")
        for name, value in zip(
            event.jumps, jumps(case.problem.inputs(points, event.time) | before), strict=True
        ):
            species[name] = value / case.scales[name] + np.zeros(len(points))
            if not np.isfinite(self._space.mean(species[name])):
                raise SolverError(f"the event on day {event.time:.6g} makes {name} not finite")
        return np.array(list(species.values()))

    def _iterate(self, state: np.ndarray, step: Step) -> np.ndarray | None:
        mixer, smallest = Anderson(total=self._space.total), np.inf
        for sweep in range(MOST_SWEEPS):
            self.sweeps += 1
            image = self._system.sweep(state, step)
            if not sweep:
                allowed = self._allowed(image)[:, None]
            change = (image - state) / allowed
            size = self._norms(change).max()
            if size < SWEEP_TOLERANCE:
                self.load = step.load
                return image
            # A sudden load takes two sweeps to reach every field, so growth means nothing before.
            if not np.isfinite(size) or size > 1e3 * smallest:
                break
            smallest = min(smallest, size) if sweep > 1 else np.inf
            weighted = change * np.sqrt(self._space.mass)
            state = mixer.next(image.ravel(), weighted.ravel()).reshape(image.shape)
        return None

    def _allowed(self, state: np.ndarray) -> np.ndarray:
        # The step's start counts too, since a signed species can end it on zero.
        sizes = np.maximum(self._norms(state), self._norms(self.history.states[0]))
        allowed = self.tolerance * np.maximum(sizes, self._floors)
        allowed[PRESSURE:] = np.maximum(MECHANICAL_SLACK * allowed[PRESSURE:], ROUNDING)
        return allowed

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        return np.sqrt(self._space.mean(rows**2))

    def _crowding(self, state: np.ndarray) -> float:
        return self._space.largest(self._system.problem.crowding(self._system.species(state)))

    def _check_crowding(self, state: np.ndarray, t: float) -> None:
        if self._crowding(state) >= CROWDED:
            raise crowding_blow_up(t if t > INSTANT * self._case.duration else 0.0)


def _floor(problem: Problem, name: str) -> float:
    decays = is_never_negative(problem, -partial(problem.balances[name].source, field(name)))
    return SUPPLIED_FLOOR if decays else SEEDED_FLOOR
