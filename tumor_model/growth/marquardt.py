"""The step of Levenberg-Marquardt within limits, for many small problems at once."""

import numpy as np


def damped_step(
    z: np.ndarray,
    gradient: np.ndarray,
    normal: np.ndarray,
    damping: np.ndarray,
    free: np.ndarray,
    limits: tuple[np.ndarray, np.ndarray],
    longest: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's step, and where it leads within `limits`. A coordinate that presses on its limit stays."""
    lower, upper = limits
    moving = free & ~np.where(gradient > 0, z <= lower, z >= upper)
    normal = normal * (moving[:, None] & moving[:, :, None])
    ridge = damping * normal.trace(axis1=1, axis2=2) + 1e-200  # never singular, even if nothing moves
    damped = normal + ridge[:, None, None] * np.eye(z.shape[1])
    step = -np.linalg.solve(damped, (gradient * moving)[..., None])[..., 0]
    step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / longest)
    return step, np.where(free, np.minimum(np.maximum(z + step, lower), upper), z)
