"""The inverse PINN: parameters that make the trained network pass through observations.

The equations are a constraint, not a term traded against the data: the network is retrained on them at
every trial, so it cannot fit the data with parameters that do not. Gauss–Newton steps act on the
parameters' logarithms, and each field's noise level is re-estimated from its residuals.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

import pinn
from pinn.observations import Observations
from pinn.training import Trainer
from tumor_model import Case, InputError, Solution, SolverError
from tumor_model.cost import Progress, silent
from tumor_model.errors import unknown_name
from tumor_model.norms import yardstick

TOLERANCE = 1e-3  # of the coarser of two rounds; the finer, which is used, is about ten times better
QUIETEST_NOISE = 1e-4  # of a field's peak: below this the network's own error would pass for information
DIFFERENCE = 4e-3
LONGEST_STEP, MOST_STEPS, MOST_RETREATS = 1.0, 25, 6
SETTLED = 0.15  # standard errors
# A vague prior, a factor of e^10 about the start, keeps parameters that the data ignore where they are.
PRIOR_WIDTH = 10.0


@dataclass(frozen=True, eq=False)
class Estimate:
    run: Solution  # its case holds the fitted parameters
    covariance: np.ndarray  # of their logarithms
    noise: dict[str, float]
    history: list[dict[str, float]]


def estimate(
    case: Case, names: Sequence[str], data: Observations, *, seed: int = 0, progress: Progress = silent
) -> Estimate:
    """Start from the case's values. Raises SolverError if the steps do not settle."""
    start, limits = _logarithms(case, names)
    quietest = {
        name: QUIETEST_NOISE * yardstick(case, name, np.nanmax(np.abs(seen)))
        for name, seen in data.values.items()
    }
    counts = {name: np.sum(~np.isnan(seen)) for name, seen in data.values.items()}
    freedom = 1 - len(names) / sum(counts.values())

    def at(logarithms: np.ndarray) -> Case:
        return case.with_parameters(**dict(zip(names, np.exp(logarithms), strict=True)))

    def train(logarithms: np.ndarray) -> _Trial:
        trainer = Trainer(at(logarithms), pinn.settings(TOLERANCE, seed), silent, None)
        run = trainer.solve()
        misfits = data.misfits(run)
        noise = {
            name: max(np.sqrt(np.mean(gap**2) / freedom), quietest[name]) for name, gap in misfits.items()
        }
        return _Trial(logarithms, trainer, run, misfits, noise)

    def weighted(misfits: Mapping[str, np.ndarray], logarithms: np.ndarray, by: _Trial) -> np.ndarray:
        parts = [misfits[name] / by.noise[name] for name in data.values]
        return np.concatenate([*parts, (logarithms - start) / PRIOR_WIDTH])

    now, history = train(start), []
    for number in range(1, MOST_STEPS + 1):
        history.append({name: now.run.case.parameters[name] for name in names})
        residual, columns = weighted(now.misfits, now.logarithms, now), []
        for index, unit in enumerate(np.eye(len(names))):
            progress(f"Inverse PINN: step {number}", index / len(names))
            difference = DIFFERENCE if now.logarithms[index] + DIFFERENCE < limits[1, index] else -DIFFERENCE
            nearby = now.logarithms + difference * unit
            misfits = data.misfits(now.trainer.neighbour(at(nearby)))
            columns.append((weighted(misfits, nearby, now) - residual) / difference)
        jacobian = np.array(columns).T
        covariance = np.linalg.inv(jacobian.T @ jacobian)
        reach = LONGEST_STEP
        for _ in range(MOST_RETREATS):
            room = np.clip(limits - now.logarithms, -reach, reach)
            step = lsq_linear(jacobian, -residual, bounds=room, method="bvls").x
            if np.linalg.norm(jacobian @ step) < SETTLED:
                return Estimate(now.run, covariance, now.noise, history)
            reach = np.abs(step).max() / 3
            try:
                trial = train(now.logarithms + step)
            except SolverError:  # a blow-up, most likely: step less far
                continue
            if np.linalg.norm(weighted(trial.misfits, trial.logarithms, now)) < np.linalg.norm(residual):
                now = trial
                break
        else:
            break
    last = ", ".join(f"{name} = {value:.4g}" for name, value in history[-1].items())
    raise SolverError(f"the calibration did not settle in {len(history)} steps. It stopped at {last}")


@dataclass(frozen=True, eq=False)
class _Trial:
    logarithms: np.ndarray
    trainer: Trainer
    run: Solution
    misfits: dict[str, np.ndarray]
    noise: dict[str, float]


def _logarithms(case: Case, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Of the starting values, and of the lowest and highest valid ones."""
    known = {parameter.name: parameter for parameter in case.model.parameters}
    for name in names:
        if name not in known:
            raise unknown_name("parameter", name, known)
        if name in ("R", "T"):
            raise InputError(f"{name} sets where and when the observations lie, so it cannot be fitted")
        if not 0 < case.parameters[name] < np.inf:
            raise InputError(
                f"{name} is fitted by its logarithm: give it a positive, finite start with --set"
            )
    bounds = np.clip([known[name].bounds for name in names], 1e-300, 1e300).T
    limits = np.log(bounds) + np.array([[1e-6], [-1e-6]])
    return np.clip(np.log([case.parameters[name] for name in names]), *limits), limits
