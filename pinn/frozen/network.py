"""The network of one round of training, and the state that passes from window to window."""

from dataclasses import dataclass

import numpy as np

from pinn import tracing
from pinn.frozen import envelopes
from pinn.frozen.architecture import Architecture, envelope_layer, time_layer
from pinn.frozen.features import PolarGrid, SpatialBasis, TimeBasis, apply, fit, to_grid
from pinn.frozen.inputs import Inputs
from pinn.frozen.poroelasticity import Poroelasticity
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.representations import Arrays


class SeparableNetwork:
    """What all windows of one round share: the hidden layers and the mechanical operators."""

    def __init__(
        self, problem: ScaledProblem, inputs: Inputs, architecture: Architecture, seed: tuple[int, int]
    ) -> None:
        random = np.random.default_rng(seed)
        self.problem, self.architecture = problem, architecture
        self.space = SpatialBasis(
            architecture.radial_layer(random), architecture.harmonics, inputs.edges.circles
        )
        self.time, self.envelope = TimeBasis(time_layer(random)), envelope_layer()
        self.inputs, self.seed = inputs, seed
        self.run = tracing.Graphs(problem.case)
        self.poroelasticity = Poroelasticity(problem, self.space)
        self.tensors = tracing.as_tensors(
            (self.space.training, self.space.unseen, self.poroelasticity.operators)
        )

    def values(self, weights: np.ndarray, level: np.ndarray, points: PolarGrid) -> np.ndarray:
        return to_grid(apply(weights, points.value), points) * np.exp(self.envelope(points.r) @ level)

    def misfits(self, start: "WindowStart", exact: Arrays) -> Arrays:
        """What the network misses of each species at the unseen points, relative to its envelope."""
        points = self.space.unseen
        return {
            name: (exact[name] - self.values(start.weights[name], level, points))
            / np.exp(self.envelope(points.r) @ level)
            for name, level in start.levels.items()
        }

    def times(self, weights: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """The weights of this field times a function of the radius; exact if that is a constant."""
        points, middle = self.space.training, np.median(factor)
        rest = apply(weights, points.value) * (factor - middle) * points.area
        return middle * weights + apply(rest, points.value.mT)

    def volume(self, weights: Arrays, levels: Arrays) -> Arrays:
        """The profiles of V ("value") and of its radial "slope"."""
        points = self.space.training
        shape, tilt = self.envelope(points.r), self.envelope(points.r, 1)
        value, slope = {}, {}
        for name, level in levels.items():
            size = np.exp(shape @ level)
            value[name] = apply(weights[name], points.value) * size
            slope[name] = apply(weights[name], points.slope) * size + value[name] * (tilt @ level)
        zero = np.zeros((self.space.harmonics, 2, 1, points.r.size))
        return {"value": zero + self.problem.volume(value), "slope": zero + self.problem.volume(slope)}

    def swelling_displacement(
        self, weights: Arrays, levels: Arrays, old_weights: Arrays, old_levels: Arrays
    ) -> np.ndarray:
        """How far the tissue moves, at a fixed pressure, when the species change from the old ones."""
        new, old = self.volume(weights, levels), self.volume(old_weights, old_levels)
        operators = self.poroelasticity.operators
        return apply(new["value"] - old["value"], operators.by_swelling) + apply(
            new["slope"] - old["slope"], operators.by_swelling_slope
        )


@dataclass(frozen=True, eq=False)
class WindowStart:
    """The state in which a window begins."""

    time: float
    weights: Arrays  # of each species, p and u, with one time
    rates: Arrays  # of those weights, for a first guess
    levels: Arrays
    growths: Arrays
    initial_volume: Arrays  # profiles "value" and "slope"

    @classmethod
    def initial(cls, network: SeparableNetwork) -> "WindowStart":
        problem, points = network.problem, network.space.training
        state = problem.initial(points.x, points.y)
        levels = {
            name: envelopes.level(problem, name, state, 0, points, network.envelope, None, network.inputs)
            for name in state
        }
        sizes = {name: np.exp(network.envelope(points.r) @ level) for name, level in levels.items()}
        weights = {name: fit(state[name] / sizes[name], points) for name in state}
        volume = network.volume(weights, levels)
        zero = np.zeros((network.space.harmonics, 2, 1, network.space.width))
        weights |= {"p": zero, "u": np.concatenate([zero, zero], axis=-1)}
        rates = {name: 0 * value for name, value in weights.items()}
        return cls(0.0, weights, rates, levels, dict.fromkeys(levels, np.zeros(())), volume)
