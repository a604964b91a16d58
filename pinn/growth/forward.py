"""The forward PINN: a curve from the equation alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pinn.framework import eagerly
from pinn.growth.loss import Loss, ScaledSubject, scaled_rate
from pinn.growth.network import FEATURES, UNSEEN_RULE, GrowthNetwork, layer_for
from tumor_model.errors import InputError, SolverError
from tumor_model.growth import GrowthLaw, find_law

TOLERANCE = 1e-7  # of a window's residual at unseen points, as a change of ln p
MOST_WINDOWS = 80
NO_DATA = np.empty(0)


@np.errstate(all="ignore")
def refine(
    task: ScaledSubject, network: GrowthNetwork, output: np.ndarray, z: np.ndarray
) -> tuple[GrowthNetwork, np.ndarray]:
    """Train on the equation alone, and halve windows until it holds at points that were not trained on."""
    task = replace(task, times=NO_DATA, observed=NO_DATA, censoring=NO_DATA)
    while network.windows <= MOST_WINDOWS:
        output = Loss(task, network, 1).settle(output, z, 100, 1e-3).output
        unseen = network.points(UNSEEN_RULE)
        rate = scaled_rate(task.law, z, unseen.values @ output[0], unseen.times, task.units, task.duration)
        defect = unseen.weights * (unseen.slopes @ output[0] - np.asarray(rate))
        errors = np.linalg.norm(defect.reshape(network.windows, -1), axis=1)
        if not np.isfinite(errors).all():
            break
        if errors.max() <= TOLERANCE:
            return network, output
        # A bad window spreads its error to others, so only the worst are halved.
        network, output = network.split(errors > max(TOLERANCE, errors.max() / 10), output)
    raise SolverError(f"the PINN could not satisfy the {task.law.name} equation with {MOST_WINDOWS} windows")


@eagerly()
def solve(
    law: str | GrowthLaw, parameters: Mapping[str, float], times: Any, start: float = 0, *, seed: int = 0
) -> np.ndarray:
    """The sizes at `times`, from p(start) = p0."""
    law, elapsed = find_law(law), np.asarray(times, float) - start
    if elapsed.min() < 0 or elapsed.max() == 0:
        raise InputError(f"times must follow the start, {start:g}")
    z = np.array([[unknown.coordinate(1.0) for unknown in law.unknowns]])
    units = np.array([parameters[name] for name in law.names], float)
    network = GrowthNetwork(layer_for(seed))
    output = np.zeros((1, network.windows * FEATURES))
    task = ScaledSubject(law, units, elapsed.max(), NO_DATA, NO_DATA, NO_DATA)
    # Gauss-Newton needs a near start, so the span grows to its full length in steps.
    for fraction in np.geomspace(1e-3, 1, 20):
        shorter = replace(task, duration=fraction * task.duration)
        with np.errstate(all="ignore"):
            output = Loss(shorter, network, 1).settle(output, z, 20, 1e-2).output
    network, output = refine(task, network, output, z)
    return parameters["p0"] * np.exp(network.features(elapsed / task.duration) @ output[0])
