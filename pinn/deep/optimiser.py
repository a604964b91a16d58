"""Levenberg–Marquardt on all weights, with each step bent to follow the valley of the loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pinn.deep.network import has_gpu
from pinn.framework import tf

FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-4, 1e-13, 1e2  # of the largest curvature
UNMEASURABLE = 1e-3  # a smaller share of the loss is lost in rounding, and more damping would be a trap
TRIES = 6
FLATTEST = 1e-6  # of the largest curvature: a direction with less is damped as if it had this much

type Residuals = Callable[[np.ndarray], np.ndarray]


def gram(jacobian: np.ndarray) -> np.ndarray:
    """At least the lower triangle of Jᵀ J, which is most of the work of training.

    In single precision its rounding would keep the damping high, and cost a digit.
    """
    if has_gpu():
        on_device = tf.constant(jacobian)
        return tf.matmul(on_device, on_device, transpose_a=True).numpy().T
    return linalg.blas.dsyrk(1.0, jacobian.T, lower=1)


@dataclass
class Optimiser:
    damping: float
    charge: Callable[[float], None]  # is told the operations of each product and factorisation
    loss: float = np.inf  # after the last step

    def step(
        self,
        weights: np.ndarray,
        residuals: np.ndarray,
        jacobian: np.ndarray,
        at: Residuals,
        units: list[np.ndarray],
    ) -> np.ndarray:
        """Better weights, if it finds any. Each row in `units` has the places of one unit's weights."""
        loss, count = float(residuals @ residuals), len(weights)
        self.loss = loss
        curvature = gram(jacobian)
        self.charge(jacobian.size * count)
        largest = curvature.diagonal().max() + 1e-300
        places = [(unit[:, :, None], unit[:, None]) for unit in units]
        blocks = [curvature[place] for place in places]
        metrics = [largest * _root(block / largest) for block in blocks]
        for _ in range(TRIES):
            for place, block, metric in zip(places, blocks, metrics, strict=True):
                curvature[place] = block + self.damping * metric
            self.charge(0.7 * count**3)
            factor, indefinite = linalg.lapack.dpotrf(curvature, lower=True, clean=False)
            if indefinite:
                self._damp(4)
                continue
            step = _against(factor, jacobian, residuals)
            linear, reached = residuals + jacobian @ step, at(weights + step)
            # What the linear model missed is the second-order term, and the same factors correct for it.
            bend = _against(factor, jacobian, np.nan_to_num(reached - linear, posinf=0, neginf=0))
            trials = [(_loss(reached), step)]
            if np.linalg.norm(bend) < np.linalg.norm(step):
                trials.append((_loss(at(weights + step + bend)), step + bend))
            if halved := min(found for found, _ in trials) >= loss:
                trials.append((_loss(at(weights + step / 2 + bend / 4)), step / 2 + bend / 4))
            least, best = min(trials, key=lambda trial: trial[0])
            promised = max(loss - float(linear @ linear), 1e-300)
            gain = (loss - least) / promised
            if promised < UNMEASURABLE * loss or (gain > 0.75 and not halved):
                self._damp(1 / 3)
            else:
                self._damp(5 if not gain > 0 else 2 if halved or gain < 0.4 else 0.8)
            if gain > 0:
                self.loss = least
                return weights + best
        return weights

    def _damp(self, factor: float) -> None:
        self.damping = float(np.clip(self.damping * factor, LEAST_DAMPING, MOST_DAMPING))


def _root(blocks: np.ndarray) -> np.ndarray:
    """Each unit is damped by the root of its own curvature, which is halfway from Levenberg to Marquardt."""
    sizes, turns = np.linalg.eigh(blocks)
    return (turns * np.sqrt(np.maximum(sizes, FLATTEST))[:, None]) @ turns.mT


def _against(factor: np.ndarray, jacobian: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    return -linalg.lapack.dpotrs(factor, misfit @ jacobian, lower=True)[0]


def _loss(residuals: np.ndarray) -> float:
    return float(np.nan_to_num(residuals @ residuals, nan=np.inf, posinf=np.inf))
