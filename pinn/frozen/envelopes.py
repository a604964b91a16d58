"""Envelopes, which give each species relative accuracy.

A tumour's thin edge grows by many orders of magnitude, and so does any error in it. Dividing a
species by a smooth envelope of its own size makes the network's error small wherever the species is.
"""

import numpy as np

from pinn.frozen.features import PolarGrid
from pinn.frozen.inputs import Inputs
from tumor_model import Species
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.representations.layers import RadialLayer

HARMLESS_GAIN, LARGEST_GAIN, TOLERATED_MISFIT = 3.0, 60.0, 1.5  # natural logarithms
SMALLEST_SIZE = 1e-250
RELIABLE = 1e-4  # values this far below their present envelope may be noise


def level(
    problem: ScaledProblem,
    name: str,
    state: dict[str, np.ndarray],
    t: float,
    points: PolarGrid,
    layer: RadialLayer,
    present: np.ndarray | None,
    inputs: Inputs,
) -> np.ndarray:
    """The envelope layer's weights for a window that starts from `state` on day `t`."""
    size = np.abs(state[name]).max(axis=(0, 1))
    features, peak = layer(points.r), size.max()
    constant = np.eye(layer.width)[0]
    if peak == 0:
        return 0 * constant
    depth = _gain(problem, problem.case.model[name], state, t, points) - HARMLESS_GAIN
    floor = max(peak * np.exp(-np.clip(depth, 0, LARGEST_GAIN)), inputs.floors[name], SMALLEST_SIZE)
    target = np.log(
        np.maximum(size, floor) + (0 if present is None else RELIABLE * np.exp(features @ present))
    )
    if present is not None and np.ptp(misfit := target - features @ present) < TOLERATED_MISFIT:
        return present + misfit.mean() * constant  # a new shape would cost a refit
    weight = np.sqrt(np.gradient(points.r))
    middle = np.average(target, weights=weight**2)
    return (
        middle * constant
        + np.linalg.lstsq(features * weight[:, None], (target - middle) * weight, rcond=1e-6)[0]
    )


def _gain(
    problem: ScaledProblem, species: Species, state: dict[str, np.ndarray], t: float, points: PolarGrid
) -> float:
    """The logarithm of how much one place can still outgrow another, while this species is rare or common."""

    def reaction(amount: float) -> np.ndarray:
        return problem.reaction(species, state | {species.name: amount}, points.x, points.y, t)

    step = 1e-4
    rates = [np.ravel(reaction(amount + step) - reaction(amount)) / step for amount in (step, 1.0)]
    return float(np.ptp(np.concatenate(rates))) * (problem.case.duration - t)
