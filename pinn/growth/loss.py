"""The loss, data + penalty * physics, with the Gauss-Newton system that trains on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pinn.framework import tf
from pinn.growth.network import GrowthNetwork
from tumor_model.errors import InputError
from tumor_model.growth import FitProblem, GrowthLaw
from tumor_model.noise import NoiseKind


@dataclass(frozen=True)
class ScaledSubject:
    """One subject in scaled time. A forward problem has no measurements."""

    law: GrowthLaw
    units: np.ndarray
    duration: float
    times: np.ndarray
    observed: np.ndarray
    censoring: np.ndarray  # the noise's deviation where censored, or 0
    noise: NoiseKind = "additive"
    crossover: float = 1.0  # of combined noise, over the largest size

    @property
    def measurements(self) -> tuple[Any, ...]:
        """The last arguments of `misfit`."""
        return self.crossover, self.observed, self.censoring

    @classmethod
    def of(cls, problem: FitProblem) -> "ScaledSubject":
        duration = problem.duration[0]
        return cls(
            problem.law,
            problem.units[0],
            duration,
            problem.elapsed[0] / duration,
            problem.observed[0],
            problem.censored[0] * problem.deviation[0],
            problem.noise.kind,
            problem.noise.crossover / problem.largest[0],
        )


def scaled_rate(law: GrowthLaw, z: Any, growth: Any, times: Any, units: Any, duration: Any) -> Any:
    """What the law asks of the slope of `growth`, which is ln(p/p0)."""
    values = {name: column[..., 0] for name, column in law.values(z, units).items()}
    try:
        return duration * law.relative_rate(times * duration, values["p0"] * tf.exp(growth), values)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(
            f"the rate of {law.name} does not run on TensorFlow: use only arithmetic, q.exp, q.log and q.tanh"
        ) from error


def log_size(law: GrowthLaw, z: Any, growth: Any) -> Any:
    """The logarithm of the network's sizes over the largest measured."""
    return tf.math.log(law.initial.value(z[..., -1])) + growth


def misfit(
    law: GrowthLaw, noise: NoiseKind, z: Any, growth: Any, crossover: Any, observed: Any, censoring: Any
) -> Any:
    """The network's residuals, as FitProblem.residuals gives those of a curve."""
    size = log_size(law, z, growth)
    if noise != "proportional":
        size = tf.exp(size) if noise == "additive" else tf.asinh(tf.exp(size) / crossover)
    excess = (size - observed) / tf.where(censoring > 0, censoring, tf.ones_like(censoring))
    # TensorFlow has no ln Φ. Beyond 30 deviations erfc underflows, and the residual grows as the excess does.
    near = tf.clip_by_value(excess, -7.0, 30.0)
    censored = tf.sqrt(-2 * tf.math.log(tf.math.erfc(near / 2**0.5) / 2)) + tf.nn.relu(excess - 30)
    return tf.where(censoring > 0, censoring * censored, size - observed)


class Linearised(NamedTuple):
    """A row for each of several networks, with the law's coordinates `z`."""

    output: np.ndarray
    z: np.ndarray
    loss: np.ndarray
    data_loss: np.ndarray
    physics_loss: np.ndarray
    response: np.ndarray  # minus the best change of output weights: per unit of each z, then at fixed z
    gram: np.ndarray  # of the derivatives by z and the residuals, once the output weights have responded

    def updated(self, rows: np.ndarray, other: "Linearised", keep: np.ndarray) -> "Linearised":
        arrays = [array.copy() for array in self]
        for array, new in zip(arrays, other, strict=True):
            array[rows[keep]] = new[keep]
        return Linearised(*arrays)


def _pointwise(
    function: Callable[[Any, Any], Any], z: Any, output: Any, features: Any
) -> tuple[Any, Any, Any]:
    """function(z, growth) at each point, with its derivatives by the output weights and by z."""
    growth = tf.matmul(output, features, transpose_b=True)
    z = tf.repeat(z[:, None], tf.shape(features)[0], axis=1)
    with tf.GradientTape() as tape:
        tape.watch([z, growth])
        value = function(z, growth)
    by_z, by_growth = tape.gradient(value, [z, growth], unconnected_gradients="zero")
    return value, by_growth[..., None] * features, by_z


@cache
def _compiled(law: GrowthLaw, noise: NoiseKind) -> Callable[..., Any]:
    """One graph a law: sizes, units and the penalty are run-time values."""

    def linearise(*arguments: Any) -> Any:
        output, z, units, duration, penalty, times, values, slopes, weights, features, *measurements = (
            arguments
        )
        rate, rate_by_output, rate_by_z = _pointwise(
            lambda z, growth: scaled_rate(law, z, growth, times, units, duration), z, output, values
        )
        error, size_by_output, size_by_z = _pointwise(
            lambda z, growth: misfit(law, noise, z, growth, *measurements), z, output, features
        )
        defect, observed = tf.matmul(output, slopes, transpose_b=True) - rate, measurements[1]
        share = 1 / tf.maximum(tf.cast(tf.size(observed), tf.float64), 1)
        row_weights = tf.concat([tf.sqrt(penalty) * weights, tf.sqrt(share) * tf.ones_like(observed)], 0)
        row_weights = row_weights[:, None]
        by_output = row_weights * tf.concat([slopes - rate_by_output, size_by_output], 1)
        rest = row_weights * tf.concat(
            [tf.concat([-rate_by_z, size_by_z], 1), tf.concat([defect, error], 1)[..., None]], 2
        )
        normal = tf.matmul(by_output, by_output, transpose_a=True)
        normal = tf.linalg.set_diag(normal, tf.linalg.diag_part(normal) * (1 + 1e-14))
        response = tf.linalg.cholesky_solve(
            tf.linalg.cholesky(normal), tf.matmul(by_output, rest, transpose_a=True)
        )
        rest -= by_output @ response
        data, physics = share * tf.reduce_sum(error**2, 1), tf.reduce_sum((weights * defect) ** 2, 1)
        return data + penalty * physics, data, physics, response, tf.matmul(rest, rest, transpose_a=True)

    ranks = (2, 2, 1, 0, 0, 1, 2, 2, 1, 2, 0, 1, 1)
    signature = [tf.TensorSpec([None] * rank, tf.float64) for rank in ranks]
    return tf.function(linearise, autograph=False).get_concrete_function(*signature)


class Loss:
    def __init__(self, task: ScaledSubject, network: GrowthNetwork, penalty: float) -> None:
        points = network.training_points
        features = network.features(task.times) if len(task.times) else points.values[:0]
        fixed = (task.units, task.duration, penalty, *vars(points).values(), features, *task.measurements)
        self._fixed = [tf.constant(array, tf.float64) for array in fixed]
        self._function = _compiled(task.law, task.noise)
        self.rounding = 1e-24 * penalty  # changes of the loss below this mean nothing

    def __call__(self, output: np.ndarray, z: np.ndarray) -> Linearised:
        loss, *rest = (
            part.numpy() for part in self._function(tf.constant(output), tf.constant(z), *self._fixed)
        )
        usable = np.isfinite(loss) & np.isfinite(rest[-1]).all(axis=(1, 2))
        return Linearised(output, z, np.where(usable, loss, np.inf), *rest)

    def settle(self, output: np.ndarray, z: np.ndarray, steps: int, tolerance: float) -> Linearised:
        """Train the output weights alone, by Gauss-Newton with backtracking."""
        state, fraction = self(output, z), np.ones(len(z))
        for _ in range(steps):
            gain = state.loss - state.gram[:, -1, -1]
            rows = np.flatnonzero((gain > tolerance * state.loss + self.rounding) & (fraction > 1e-6))
            if not len(rows):
                break
            trial = self(state.output[rows] - fraction[rows, None] * state.response[rows, :, -1], z[rows])
            better = trial.loss < state.loss[rows]
            state = state.updated(rows, trial, better)
            fraction[rows] = np.where(better, np.minimum(1, 3 * fraction[rows]), fraction[rows] / 4)
        return state
