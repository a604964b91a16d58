"""The network in TensorFlow: its outputs' derivatives by the inputs, and each residual's by the weights."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from pinn.framework import tf
from tumor_model.equations.arithmetic import Value
from tumor_model.runs.representations.deep import combined, through
from tumor_model.runs.representations.jets import Channels, Layers

type Widths = tuple[int, ...]  # of the features, each hidden layer and the outputs

DEPTH = 3
# Most new units are scaled to the spots that need them, so a small tumour in a large domain is found.
SHARP_SHARE, SHARP_SPREAD, MOST_SHARPER = 0.7, 0.6, 30.0
WIDTHS = (8, 11, 14, 17, 20, 24, 28, 33, 39)  # a step at each costs about twice one at the last


def widths_of(layers: Layers) -> Widths:
    return len(layers[0][0]), *(biases.size for _, biases in layers)


def width_of(layers: Layers) -> int:
    return layers[0][1].size


def weight_count(widths: Widths) -> int:
    return sum((a + 1) * b for a, b in zip(widths, widths[1:], strict=False))


def flat(layers: Layers) -> np.ndarray:
    return np.concatenate([np.vstack(layer).ravel() for layer in layers])


def layers_of(weights: np.ndarray, widths: Widths) -> Layers:
    layers, start = [], 0
    for a, b in zip(widths, widths[1:], strict=False):
        block = weights[start : start + (a + 1) * b].reshape(a + 1, b)
        layers.append((block[:-1], block[-1]))
        start += (a + 1) * b
    return layers


def renewed(
    layers: Layers, width: int, inputs: np.ndarray, spots: int, random: np.random.Generator, saturated: float
) -> Layers:
    """The same function at these `inputs`, with new units up to `width`, and in place of saturated ones.

    The first `spots` of the inputs lie where the units are needed most.
    """
    fresh, (matrix, biases) = [], layers[0]
    for onward, onward_biases in layers[1:]:
        activations = np.tanh(inputs @ matrix + biases)
        alive = activations.std(axis=0) > saturated
        added = width - alive.sum()
        # Each new unit turns at one of the points, so that it is of use there.
        directions = random.normal(size=(inputs.shape[1], added))
        sharp = random.random(added) < SHARP_SHARE
        near, overall = ((some @ directions).std(axis=0) for some in (inputs[:spots], inputs))
        directions /= np.where(sharp, np.maximum(near / SHARP_SPREAD, overall / MOST_SHARPER), overall) + 1e-9
        turns = -np.sum(inputs[random.integers(np.where(sharp, spots, len(inputs)))].T * directions, axis=0)
        fresh.append((np.c_[matrix[:, alive], directions], np.r_[biases[alive], turns]))
        inputs = np.tanh(inputs @ fresh[-1][0] + fresh[-1][1])
        matrix = np.r_[onward[alive], np.zeros((added, onward.shape[1]))]
        biases = onward_biases + activations[:, ~alive].mean(axis=0) @ onward[~alive]
    return [*fresh, (matrix, biases)]


def empty_layers(inputs: int, outputs: int) -> Layers:
    """With no hidden unit yet, and outputs of zero."""
    widths = inputs, *[0] * DEPTH, outputs
    return layers_of(np.zeros(weight_count(widths)), widths)


class Compiled:
    """`channels` names the derivatives that are carried: "value", then first ones, then second ones.

    One graph serves every width. Single precision is three times faster, and its rounding lies far below any
    loss that training reaches.
    """

    def __init__(self, channels: tuple[str, ...], columns: int, outputs: int) -> None:
        self._channels, self._columns = channels, columns
        matrix, stack = tf.TensorSpec([None, None]), tf.TensorSpec([len(channels), None, None])
        self._specs = [*[matrix] * DEPTH, tf.TensorSpec([None, outputs])], stack

    @cached_property
    def _outputs(self) -> Callable[..., Value]:
        def outputs(blocks: list[Value], seen: Value) -> Value:
            return tf.stack(self._forward(blocks, seen)[1])

        return tf.function(outputs, autograph=False).get_concrete_function(*self._specs)

    @cached_property
    def _factors(self) -> Callable[..., Value]:
        def factors(blocks: list[Value], seen: Value, seeds: Value) -> list[tuple[Value, Value]]:
            # Points do not interact, so one backward pass gives each its own derivatives.
            passes, outputs = self._forward(blocks, seen)
            sums = [part for _, layer in passes for part in layer.values()]
            backward = iter(tf.gradients(outputs, sums, tf.unstack(seeds)))
            stacks = ((list(fed.values()), [next(backward) for _ in fed]) for fed, _ in passes)
            return [(tf.stack(fed), tf.stack(slopes)) for fed, slopes in stacks]

        return tf.function(factors, autograph=False).get_concrete_function(*self._specs, self._specs[1])

    def _forward(
        self, blocks: list[Value], seen: Value
    ) -> tuple[list[tuple[Channels, Channels]], list[Value]]:
        layers = [(block[:-1], block[-1]) for block in blocks]
        passes = list(through(layers, dict(zip(self._channels, tf.unstack(seen), strict=True))))
        return passes, list(combined(passes[-1][1], passes[0][0]["value"], self._columns).values())

    def outputs(self, layers: Layers, seen: Value) -> np.ndarray:
        """Of shape (channels, points, outputs), from features of shape (channels, points, features)."""
        return _array(self._outputs(_blocks(layers), seen))

    def jacobian(self, layers: Layers, seen: Value, seeds: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, a row a point, for residuals whose derivatives by the `outputs` are `seeds`."""
        start = 0
        for stacks in self._factors(_blocks(layers), seen, single(seeds)):
            fed, slopes = (_array(stack).astype(np.float64) for stack in stacks)
            count, a, b = *fed.shape[1:], slopes.shape[2]
            block = out[:, start : (start := start + (a + 1) * b)].reshape(count, a + 1, b, copy=False)
            np.matmul(fed.transpose(1, 2, 0), slopes.transpose(1, 0, 2), out=block[:, :-1])
            block[:, -1] = slopes[0]


@cache
def has_gpu() -> bool:
    if found := bool(tf.config.list_physical_devices("GPU")):
        tf.config.experimental.enable_tensor_float_32_execution(False)  # it keeps only three digits
    return found


def single(values: ArrayLike) -> Value:
    return tf.constant(np.asarray(values, dtype=np.float32, order="C"))


def _blocks(layers: Layers) -> list[Value]:
    return [single(np.vstack(layer)) for layer in layers]


def _array(tensor: Value) -> np.ndarray:
    return tensor.numpy() if has_gpu() else np.asarray(memoryview(tensor))  # which saves a copy


@cache
def compiled(channels: tuple[str, ...], columns: int, outputs: int) -> Compiled:
    """It holds no equation, so problems can share it."""
    has_gpu()
    return Compiled(channels, columns, outputs)
