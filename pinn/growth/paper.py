"""The recipe of Rodrigues (2024): data loss + λ * physics loss, by Adam. docs/growth.md lists our choices."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from pinn.adam import adam_step, unbiased
from pinn.framework import eagerly, tf
from pinn.growth.loss import ScaledSubject, log_size, misfit, scaled_rate
from pinn.growth.training import GrowthTraining
from tumor_model.errors import InputError, SolverError
from tumor_model.growth import FitProblem, GrowthLaw, Noise, Series, find_law
from tumor_model.noise import NoiseKind
from tumor_model.runs.representations.jets import tanh_pass

EPOCHS = 5000
MOST_EPOCHS = 1_000_000
LAYERS = (1, 20, 20, 20, 1)
COLLOCATION = np.linspace(0, 1, 100)
LEARNING_RATE, EPSILON = 3e-3, 1e-7
SHAPES = [shape for inputs, outputs in pairwise(LAYERS) for shape in ((inputs, outputs), (1, outputs))]


def _network(weights: Any, times: Any) -> tuple[Any, Any]:
    """ln(p/p0) and its slope, carried forward through the layers."""
    pieces = tf.split(weights, [rows * columns for rows, columns in SHAPES])
    arrays = [tf.reshape(piece, shape) for piece, shape in zip(pieces, SHAPES, strict=True)]
    centred = 2 * tf.concat([tf.zeros(1, tf.float64), times], 0)[:, None] - 1
    output = tanh_pass(list(zip(arrays[::2], arrays[1::2], strict=True)), centred, ["t"], inputs="t")
    return output["value"][1:, 0] - output["value"][0, 0], 2 * output["t"][1:, 0]


@cache
def _trainer(law: GrowthLaw, noise: NoiseKind) -> Callable[..., Any]:
    count, split = len(law.unknowns), len(COLLOCATION)

    def losses(trained: Any, units: Any, duration: Any, times: Any, *measurements: Any) -> Any:
        z = trained[:count]
        growth, slope = _network(trained[count:], tf.concat([COLLOCATION, times], 0))
        rate = scaled_rate(law, z, growth[:split], COLLOCATION, units, duration)
        # The paper's residual, dp/dt - f(p), per unit of the data's own time would make λ depend on units.
        residual = (slope[:split] - rate) * tf.exp(log_size(law, z, growth[:split]))
        error = misfit(law, noise, z, growth[split:], *measurements)
        return tf.stack([tf.reduce_mean(error**2), tf.reduce_mean(residual**2)])

    def train(first: Any, free: Any, epochs: Any, weight: Any, *data: Any) -> Any:
        def step(epoch: Any, state: Any, history: Any) -> Any:
            trained = state[0]
            with tf.GradientTape() as tape:
                tape.watch(trained)
                parts = losses(trained, *data)
                total = parts[0] + weight * parts[1]
            rate = unbiased(LEARNING_RATE, tf.cast(epoch + 1, tf.float64))
            state = adam_step(state, free * tape.gradient(total, trained), rate, EPSILON)
            return epoch + 1, state, history.write(epoch, parts)

        empty = tf.TensorArray(tf.float64, epochs, element_shape=[2])
        start = (0, tf.stack([first, 0 * first, 0 * first]), empty)
        _, state, history = tf.while_loop(lambda epoch, *_: epoch < epochs, step, start)
        return state[0], history.stack()

    return tf.function(train, autograph=False, reduce_retracing=True)


@eagerly()
def fit_paper(
    law: str | GrowthLaw,
    times: Any,
    sizes: Any,
    *,
    noise: Noise = "additive",
    censored: Any = None,
    fix_initial: bool = False,
    seed: int = 0,
    epochs: int = EPOCHS,
    physics_weight: float = 0.01,
) -> GrowthTraining:
    """Train for a fixed number of epochs. This promises no accuracy."""
    if not (1 <= epochs <= MOST_EPOCHS and 0 <= physics_weight < np.inf):
        raise InputError(
            f"epochs must be 1 to {MOST_EPOCHS:,}, and the physics weight finite and not negative"
        )
    problem = FitProblem(find_law(law), [Series(times, sizes, censored=censored)], noise, fix_initial)
    task, random = ScaledSubject.of(problem), np.random.default_rng(seed)
    z = [
        *(p.coordinate(p.starts[len(p.starts) // 2]) for p in task.law.parameters),
        problem.first_coordinate[0],
    ]
    glorot = [
        random.normal(0, (index % 2 == 0) * (2 / sum(s)) ** 0.5, s).ravel() for index, s in enumerate(SHAPES)
    ]
    trained = np.concatenate([z, *glorot])
    free = np.concatenate([problem.free, np.ones(len(trained) - len(z))])
    data = (physics_weight, task.units, task.duration, task.times, *task.measurements)
    trained, history = _trainer(task.law, task.noise)(
        tf.constant(trained),
        tf.constant(free),
        tf.constant(epochs),
        *(tf.constant(a, tf.float64) for a in data),
    )
    if not np.isfinite(trained).all():
        raise SolverError(f"the paper's recipe diverged on the {task.law.name} law")
    (parameters,) = problem.parameters(trained.numpy()[None, : len(z)])
    curve = parameters["p0"] * np.exp(_network(trained[len(z) :], task.times)[0])
    return GrowthTraining(parameters, curve, *history.numpy().T)
