"""What training a growth PINN returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class GrowthTraining:
    parameters: dict[str, float]
    network_sizes: np.ndarray  # the network's own curve at the sorted times; no fit is judged by it
    data_loss: np.ndarray  # after each step
    physics_loss: np.ndarray
