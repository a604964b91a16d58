"""Anderson mixing, which both solvers use to speed up their sweeps over the fields."""

from collections.abc import Callable

import numpy as np


class Anderson:
    """Accelerates x ← x + step(x). `total` sums an array over MPI ranks, if the vectors are spread."""

    def __init__(
        self, depth: int = 8, total: Callable[[np.ndarray], np.ndarray] = lambda local: local
    ) -> None:
        self._depth, self._total = depth, total
        self._step_changes: list[np.ndarray] = []
        self._image_changes: list[np.ndarray] = []
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def next(self, image: np.ndarray, weighted_step: np.ndarray) -> np.ndarray:
        """The next iterate, given x + step(x) and the step weighted as it should be measured."""
        last, self._last = self._last, (image, weighted_step)
        if last is None:
            return image
        self._image_changes = [*self._image_changes, image - last[0]][-self._depth :]
        self._step_changes = [*self._step_changes, weighted_step - last[1]][-self._depth :]
        vectors = np.array([*self._step_changes, weighted_step])
        products = self._total(vectors[:-1] @ vectors.T)
        gram, target = products[:, :-1], products[:, -1]
        size = np.sqrt(gram.diagonal()) + np.finfo(float).tiny ** 0.25
        mix = np.linalg.lstsq(gram / np.outer(size, size), target / size, rcond=1e-12)[0] / size
        return image - mix @ np.array(self._image_changes)
