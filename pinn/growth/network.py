"""The network for ln(p/p0) against time scaled to [0, 1]: a tanh layer in each of several windows.

Hidden weights are sampled, an SVD layer makes the features' slopes orthonormal, and output weights are
trained. A window's features start at zero and hold their last value after it, so the curve is continuous
and starts at p0 exactly.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pinn.framework import tf
from tumor_model.domains.polar import gauss_panels

NEURONS = 24
FEATURES = 11
FIRST_EDGES = (0, 1 / 64, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # many laws change fastest at the start


TRAINING_RULE, UNSEEN_RULE = gauss_panels([0, 1], 14), gauss_panels([0, 1], 19)


class Layer:
    """One window's features of its own time, x in [0, 1]. The first is x itself."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.weights = tf.constant(random.uniform(0.4, 1.0, NEURONS))
        self.biases = tf.constant(random.uniform(-1.2, 0.4, NEURONS))
        nodes, weights = TRAINING_RULE
        slopes = self._hidden(nodes)[1]
        self.mean_slopes = tf.linalg.matvec(slopes, weights, transpose_a=True)
        strengths, _, directions = tf.linalg.svd(np.sqrt(weights)[:, None] * (slopes - self.mean_slopes))
        self.mixing = (directions / strengths)[:, : FEATURES - 1]

    def _hidden(self, x: np.ndarray) -> tuple[tf.Tensor, tf.Tensor]:
        active = tf.tanh(self.weights * x[:, None] + self.biases)
        return active - tf.tanh(self.biases), self.weights * (1 - active**2)

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features and their slopes, each shaped (point, feature)."""
        values, slopes = self._hidden(x)
        return (
            np.column_stack([x, (values - self.mean_slopes * x[:, None]) @ self.mixing]),
            np.column_stack([np.ones_like(x), (slopes - self.mean_slopes) @ self.mixing]),
        )


layer_for = cache(Layer)


@dataclass(frozen=True)
class CollocationTimes:
    """Where the equation is tested. Its residual counts as a change of ln p across the window."""

    times: np.ndarray
    values: np.ndarray  # (point, output weight)
    slopes: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class GrowthNetwork:
    layer: Layer
    edges: tuple[float, ...] = FIRST_EDGES

    @property
    def windows(self) -> int:
        return len(self.edges) - 1

    def features(self, times: np.ndarray) -> np.ndarray:
        local = np.clip((times[:, None] - self.edges[:-1]) / np.diff(self.edges), 0, 1)
        distinct, position = np.unique(local, return_inverse=True)
        return self.layer(distinct)[0][position].reshape(len(times), -1)

    def points(self, rule: tuple[np.ndarray, np.ndarray]) -> CollocationTimes:
        nodes, weights = rule
        widths = np.diff(self.edges)
        times = (np.array(self.edges[:-1])[:, None] + widths[:, None] * nodes).ravel()
        slopes = np.kron(np.diag(1 / widths), self.layer(nodes)[1])
        return CollocationTimes(
            times, self.features(times), slopes, np.outer(widths, np.sqrt(weights)).ravel()
        )

    @cached_property
    def training_points(self) -> CollocationTimes:
        return self.points(TRAINING_RULE)

    def split(self, chosen: np.ndarray, output: np.ndarray) -> tuple["GrowthNetwork", np.ndarray]:
        """The network with the chosen windows halved, and the output weights that keep its curve."""
        middles = (np.array(self.edges[:-1]) + np.diff(self.edges) / 2)[chosen]
        finer = GrowthNetwork(self.layer, tuple(sorted([*self.edges, *middles])))
        points = finer.training_points
        curve = self.features(points.times) @ output.T
        return finer, tf.linalg.lstsq(points.values, curve, fast=False).numpy().T
