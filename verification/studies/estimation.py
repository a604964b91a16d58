"""Parameters that make a solution pass through observations, by Gauss–Newton steps.

The equations are a constraint, not a term traded against the data: every trial solves them. A quick solver
finds the way and the derivatives. The last steps take their misfits from the accurate reference.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, product

import numpy as np
from scipy.optimize import lsq_linear

from tumor_model import Case, InputError, Solution, SolverError
from tumor_model.noise import NoiseChoice
from tumor_model.runs.cost import Progress, silent
from verification.studies.free_parameters import FreeParameters
from verification.studies.observations import Observations
from verification.studies.scanning import scan
from verification.studies.solvers import Nearby
from verification.studies.weighting import Weighting

type Family = Callable[[Case], tuple[Solution, Nearby]]

# In the coordinates of FreeParameters, where 1 is a factor of e.
DIFFERENCE, LONGEST_STEP, LONGEST_PROBE = 1e-2, 1.0, 0.5
PRIOR_WIDTH = 10.0  # a vague prior about the start keeps parameters that the data ignore where they are
# Lengths of a step, in standard errors.
CLOSE, UNRESOLVED, SETTLED, PROBE = 3.0, 1.0, 0.15, 2.0
MOST_STEPS, MOST_RETREATS, MOST_CORRECTIONS = 30, 6, 6
# Adaptive steps make the quick solver jitter by about a third of the accurate one's error, and a
# difference must be ten times that.
PROBE_OVER_FLOOR = 3.0


@dataclass(frozen=True, eq=False)
class Trial:
    coordinates: np.ndarray
    run: Solution
    predicted: np.ndarray


@dataclass(frozen=True, eq=False)
class BestFit:
    best: Trial  # by the reference
    covariance: np.ndarray  # of the coordinates
    weighting: Weighting
    solver_gap: np.ndarray  # the quick solver's values less the reference's, at the same parameters
    untaken: float  # the length of the step that is left, in standard errors
    history: list[dict[str, float]]


@dataclass(eq=False)
class Estimation:
    """A mesh or a network serves while no coordinate has moved more than `reach` from where it was made."""

    free: FreeParameters
    data: Observations
    quick: Family
    accurate: Family
    accuracy: float  # of the accurate solver
    noise: NoiseChoice = "auto"
    reach: float = 0.3
    progress: Progress = silent
    history: list[dict[str, float]] = field(default_factory=list)
    _spans: dict[tuple[int, int], float] = field(default_factory=dict)  # the ends of each timing's interval

    def run(self) -> BestFit:
        """Start from the case's values. Raises SolverError if the steps do not settle."""
        quick = _Solves(self, self.quick, self.reach)
        now, weighting, jacobian = self._search(quick)
        self.progress("Calibration: the intervals", 0.0)
        jacobian = self._probed(quick, now, weighting, jacobian)
        self.progress("Calibration: the reference, at the fitted values", 0.0)
        accurate = _Solves(self, self.accurate, Estimation.reach)
        best = accurate.at(now.coordinates)
        gap = now.predicted - best.predicted
        weighting = self._weighting(best, self.noise)
        for _ in range(MOST_CORRECTIONS):
            is_last = self._remaining(best, weighting, jacobian) < UNRESOLVED
            if (better := self._improved(accurate, best, weighting, jacobian, retreats=1)) is None:
                break
            best, weighting = better, self._weighting(better, self.noise)
            self.history.append(self.free.named(best.coordinates))
            if is_last:
                break
        left = self._step(best, weighting, jacobian)  # a curved valley can stop the steps short
        matrix = self._weighted(jacobian, weighting)
        covariance = np.linalg.inv(matrix.T @ matrix) + np.outer(left, left)
        for (index, _), end in self._spans.items():  # between two observations, a dose's time is free
            covariance[index, index] = max(
                covariance[index, index], ((end - best.coordinates[index]) / 1.96) ** 2
            )
        return BestFit(
            best, covariance, weighting, gap, self._length(jacobian, weighting, left), self.history
        )

    def _search(self, quick: "_Solves") -> tuple[Trial, Weighting, np.ndarray]:
        """Far from the fit, the misfit is not noise, and weights that followed the values would mislead."""
        now = quick.at(self.free.start)
        kind: NoiseChoice = "additive"
        for number in range(1, MOST_STEPS + 1):
            self.history.append(self.free.named(now.coordinates))
            self.progress(f"Calibration: step {number}", 0.0)
            jacobian = np.transpose([*self._differences(quick, now)])
            if kind != self.noise and self._remaining(now, self._weighting(now, kind), jacobian) < 3 * CLOSE:
                kind = self.noise
            weighting = self._weighting(now, kind)
            is_close = self._remaining(now, weighting, jacobian) < CLOSE
            stepped = self._improved(quick, now, weighting, jacobian, 1 if is_close else MOST_RETREATS)
            rescheduled = self._rescheduled(quick, stepped or now, weighting)
            now = rescheduled or stepped or now
            if not rescheduled and (is_close or not stepped):
                if kind == self.noise:
                    return now, weighting, jacobian
                kind = self.noise
        last = ", ".join(f"{name} = {value:.4g}" for name, value in self.history[-1].items())
        raise SolverError(f"the calibration did not settle in {MOST_STEPS} steps. It stopped at {last}")

    def _differences(self, solves: "_Solves", now: Trial) -> Iterator[np.ndarray]:
        """Forwards, or backwards where a parameter can rise no further.

        A dose that moves across an observation looks like a huge slope, so there the gentler side counts.
        """
        for index, unit in enumerate(np.eye(now.coordinates.size)):
            slopes: list[np.ndarray] = []
            for shift in (DIFFERENCE, -DIFFERENCE):
                if slopes and index not in self.free.timing:
                    break
                if (found := solves.near(now.coordinates + shift * unit)) is not None:
                    slopes.append((found.predicted - now.predicted) / shift)
            if not slopes:
                raise self._no_derivatives(now)
            yield np.where(np.abs(slopes[0]) < np.abs(slopes[-1]), slopes[0], slopes[-1])

    def _rescheduled(self, solves: "_Solves", now: Trial, weighting: Weighting) -> Trial | None:
        """A clearly better trial with a dose at another time. If there is none, `_spans` is up to date."""
        for index, side in product(self.free.timing, (0, 1)):
            direction = (2 * side - 1) * np.eye(now.coordinates.size)[index]

            def rise(shift: float, direction: np.ndarray = direction) -> float:
                trial = solves.near(now.coordinates + shift * direction)
                return self._cost(trial, weighting) - self._cost(now, weighting) if trial else np.inf

            shift, is_better = scan(rise)
            if is_better:
                return solves.at(now.coordinates + shift * direction)
            self._spans[index, side] = (now.coordinates + shift * direction)[index]
        return None

    def _probed(
        self, solves: "_Solves", now: Trial, weighting: Weighting, jacobian: np.ndarray
    ) -> np.ndarray:
        """The Jacobian again, from about the ends of the intervals along the covariance's own axes.

        Short differences would take the solver's jitter for information about what the data leave open.
        """
        target = max(PROBE, PROBE_OVER_FLOOR * np.linalg.norm(weighting.floors / weighting.deviations))
        _, strengths, axes = np.linalg.svd(self._weighted(jacobian, weighting), full_matrices=False)
        columns = []
        for strength, axis in zip(strengths, axes, strict=True):
            length = min(target / strength, LONGEST_PROBE)
            for attempt in count():
                sides = {sign: solves.near(now.coordinates + sign * length * axis) for sign in (-1, 1)}
                changes = [sign * (side.predicted - now.predicted) for sign, side in sides.items() if side]
                if not changes and attempt >= MOST_RETREATS:
                    raise self._no_derivatives(now)
                if not changes:
                    length /= 3
                    continue
                signals = [np.linalg.norm(change / weighting.deviations) for change in changes]
                if min(signals) > target / 2 or length >= LONGEST_PROBE or attempt >= MOST_RETREATS:
                    break
                length = min(length * min(4, target / max(min(signals), 1e-9)), LONGEST_PROBE)
            columns.append(np.mean(changes, axis=0) / length)
        return np.transpose(columns) @ axes

    def _improved(
        self, solves: "_Solves", now: Trial, weighting: Weighting, jacobian: np.ndarray, retreats: int
    ) -> Trial | None:
        """A trial that fits better, or None if no step worth taking gives one."""
        reach, before = LONGEST_STEP, solves.anchor
        # A dose's time gets one try with the others, with which it may be correlated.
        for held in [*([False] if self.free.timing else []), *[True] * retreats]:
            step = self._step(now, weighting, jacobian, reach, held)
            length = self._length(jacobian, weighting, step)
            if length < SETTLED:
                break
            # Within a standard error the step is sure, and its gain may be lost in the solver's jitter.
            needed = length**2 / 2 if not held else -UNRESOLVED if length < UNRESOLVED else 0
            with suppress(SolverError, InputError):  # a blow-up or an impossible value: step less far
                trial = solves.at(now.coordinates + step)
                if self._cost(now, weighting) - self._cost(trial, weighting) > needed:
                    return trial
            solves.anchor = before
            reach = np.abs(step).max() / 3 if held else reach
        return None

    def _step(
        self, now: Trial, weighting: Weighting, jacobian: np.ndarray, reach: float = np.inf, held: bool = True
    ) -> np.ndarray:
        """If the times of doses are `held`, they are left to `_rescheduled`."""
        room = np.clip(self.free.limits - now.coordinates, -reach, reach)
        if held:
            room[:, self.free.timing] = [[-1e-12], [1e-12]]
        return lsq_linear(
            self._weighted(jacobian, weighting), -self._residuals(now, weighting), room, "bvls"
        ).x

    def _remaining(self, now: Trial, weighting: Weighting, jacobian: np.ndarray) -> float:
        return self._length(jacobian, weighting, self._step(now, weighting, jacobian))

    def _length(self, jacobian: np.ndarray, weighting: Weighting, step: np.ndarray) -> float:
        return float(np.linalg.norm(self._weighted(jacobian, weighting) @ step))

    def _weighting(self, now: Trial, kind: NoiseChoice) -> Weighting:
        return Weighting.chosen(self.data, now.predicted, kind, self.accuracy, now.coordinates.size)

    def _residuals(self, now: Trial, weighting: Weighting) -> np.ndarray:
        misfits = (now.predicted - self.data.values) / weighting.deviations
        return np.r_[misfits, (now.coordinates - self.free.start) / PRIOR_WIDTH]

    def _cost(self, now: Trial, weighting: Weighting) -> float:
        return float(np.sum(self._residuals(now, weighting) ** 2))

    @staticmethod
    def _weighted(jacobian: np.ndarray, weighting: Weighting) -> np.ndarray:
        return np.r_[jacobian / weighting.deviations[:, None], np.eye(jacobian.shape[1]) / PRIOR_WIDTH]

    def _no_derivatives(self, now: Trial) -> SolverError:
        place = ", ".join(f"{name} = {value:.4g}" for name, value in self.free.named(now.coordinates).items())
        return SolverError(f"the problem cannot be solved on either side of {place}")


class _Solves:
    """One solver's trials, on the mesh or network that it last made."""

    def __init__(self, estimation: Estimation, family: Family, reach: float) -> None:
        self._free, self._data, self._family, self._reach = estimation.free, estimation.data, family, reach
        self.anchor: tuple[np.ndarray, Nearby] | None = None

    def at(self, coordinates: np.ndarray) -> Trial:
        case = self._free.at(coordinates)
        if self.anchor and np.abs(coordinates - self.anchor[0]).max() <= self._reach:
            run = self.anchor[1](case)
        else:
            run, nearby = self._family(case)
            self.anchor = coordinates, nearby
        return Trial(coordinates, run, self._data.predicted(run))

    def near(self, coordinates: np.ndarray) -> Trial | None:
        """A trial with no new mesh. None if it is out of range or has no solution."""
        assert self.anchor
        if (np.clip(coordinates, *self._free.limits) != coordinates).any():
            return None
        try:
            run = self.anchor[1](self._free.at(coordinates))
        except (SolverError, InputError):
            return None
        return Trial(coordinates, run, self._data.predicted(run))
