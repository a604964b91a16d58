"""Keeping a free body's rigid motions out of its displacement, and their work out of its forces."""

from collections.abc import Callable

import numpy as np


class RigidModes:
    """`shapes` are the motions at the nodes, a row each, and `loads` the mass matrix times them.

    `total` sums over the ranks. Where a rank has copies of others' nodes, `owned` marks its own.
    """

    def __init__(
        self,
        shapes: np.ndarray,
        loads: np.ndarray,
        total: Callable[[np.ndarray], np.ndarray],
        owned: np.ndarray | bool = True,
    ) -> None:
        factor = np.linalg.inv(np.linalg.cholesky(total(shapes @ (loads * owned).T)))
        self._shapes, self._loads, self._total = factor @ shapes, factor @ (loads * owned), total
        self.owned_shapes = self._shapes * owned

    def balance(self, forces: np.ndarray) -> None:
        """Take the net force and moment out."""
        forces -= self._total(self.owned_shapes @ forces) @ self._loads

    def unbalanced(self, forces: np.ndarray, loads: np.ndarray) -> float:
        """The net force and moment, as a share of the loads."""
        net, gross = (
            self._total(self.owned_shapes @ forces),
            self._total(np.abs(self.owned_shapes) @ np.abs(loads)),
        )
        return float(np.abs(net).max() / (gross.max() or np.inf))

    def remove(self, displacement: np.ndarray) -> None:
        displacement -= self._total(self._loads @ displacement) @ self._shapes
