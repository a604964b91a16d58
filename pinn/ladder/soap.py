"""SOAP (Vyas et al., arXiv 2409.11321): Adam in the eigenvectors of each layer's gradient covariances."""

from collections.abc import Sequence

import numpy as np

DECAY = 0.99  # of every running mean, as Wang et al. (arXiv 2502.00604) advise for a PINN's momentum
STEPS_BETWEEN_BASES = 20  # the eigenvectors drift slowly, and cost about as much as a step


class Soap:
    def __init__(self, shapes: Sequence[tuple[int, int]]) -> None:
        """`shapes` has each layer's inputs and outputs. Its biases follow its weights, as one more row."""
        self._layers = [_Layer(rows + 1, width) for rows, width in shapes]
        self._cuts = np.cumsum([(rows + 1) * width for rows, width in shapes])[:-1]
        self._steps = 0

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """What to subtract from the weights, for a learning rate of 1."""
        self._steps += 1
        parts = zip(self._layers, np.split(gradient, self._cuts), strict=True)
        return np.concatenate([layer.direction(part, self._steps).ravel() for layer, part in parts])


class _Layer:
    def __init__(self, rows: int, columns: int) -> None:
        self._mean, self._square = np.zeros((2, rows, columns), np.float32)
        self._covariances = [np.zeros((size, size), np.float32) for size in (rows, columns)]
        self._bases = [np.eye(size, dtype=np.float32) for size in (rows, columns)]

    def direction(self, flat: np.ndarray, step: int) -> np.ndarray:
        gradient = flat.reshape(self._mean.shape)
        left, right = self._bases
        self._mean += (1 - DECAY) * (gradient - self._mean)
        self._square += (1 - DECAY) * ((left.T @ gradient @ right) ** 2 - self._square)
        turned = left.T @ self._mean @ right / (np.sqrt(self._square * (1 - DECAY**step)) + 1e-8)
        for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True):
            covariance += (1 - DECAY) * (side @ side.T - covariance)
        if step % STEPS_BETWEEN_BASES == 0:
            self._bases = [np.linalg.eigh(covariance)[1] for covariance in self._covariances]
            # The second moments follow the axes as they turn.
            self._square = (self._bases[0].T @ left) ** 2 @ self._square @ (right.T @ self._bases[1]) ** 2
        return left @ turned @ right.T
