"""Levenberg-Marquardt within limits, on thousands of small problems at once."""

from collections.abc import Callable

import numpy as np

# residuals(z, jobs): a row of residuals for each row of z, which belongs to the problem numbered in jobs.
Residuals = Callable[[np.ndarray, np.ndarray], np.ndarray]

LONGEST_STEP = 4.0
PATIENCE = 3


def squares(residuals: np.ndarray) -> np.ndarray:
    total = np.einsum("...i,...i", residuals, residuals)
    return np.where(np.isnan(total), np.inf, total)


def jacobian(residuals: Residuals, z: np.ndarray, jobs: np.ndarray, at_z: np.ndarray | None) -> np.ndarray:
    """Shaped (job, coordinate, residual): by forward differences from `at_z`, or else by central ones."""
    count, size = z.shape

    steps = 1e-7 * np.eye(size) if at_z is not None else 3e-6 * np.vstack([np.eye(size), -np.eye(size)])
    shifted = residuals((z[:, None] + steps).reshape(-1, size), jobs.repeat(len(steps)))
    shifted = shifted.reshape(count, len(steps), -1)
    slopes = (
        (shifted[:, :size] - shifted[:, size:]) / 6e-6 if at_z is None else (shifted - at_z[:, None]) / 1e-7
    )
    return np.where(np.abs(slopes) < 1e100, slopes, 0)


@np.errstate(all="ignore")
def minimise(
    residuals: Residuals,
    z: np.ndarray,
    free: np.ndarray,
    limits: tuple[np.ndarray, np.ndarray],
    *,
    tolerance: float | np.ndarray = 1e-6,
    iterations: int = 60,
    central: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The minimum reached from each row of `z` by moving its `free` coordinates, and its sum of squares."""
    lower, upper = limits
    z, free = np.where(free, np.clip(z, lower, upper), z), np.broadcast_to(free, z.shape)
    misfit = residuals(z, np.arange(len(z)))
    cost = squares(misfit)
    damping, stalls = np.full(len(z), 1e-4), np.zeros(len(z), int)
    tolerances, identity = np.broadcast_to(tolerance, len(z)), np.eye(z.shape[1])
    jobs = np.flatnonzero(np.isfinite(cost))
    for _ in range(iterations):
        if not len(jobs):
            break
        here, before = z[jobs], cost[jobs]
        slopes = jacobian(residuals, here, jobs, None if central else misfit[jobs])
        gradient = np.einsum("jcr,jr->jc", slopes, misfit[jobs])
        moving = free[jobs] & ~np.where(gradient > 0, here <= lower, here >= upper)
        gradient *= moving
        normal = slopes @ slopes.mT * (moving[:, None] & moving[:, :, None])
        shift = damping[jobs] * np.einsum("jcc->j", normal) + 1e-200
        step = -np.linalg.solve(normal + shift[:, None, None] * identity, gradient[..., None])[..., 0]
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / LONGEST_STEP)
        trial = np.where(moving, np.minimum(np.maximum(here + step, lower), upper), here)
        trial_misfit = residuals(trial, jobs)
        after = squares(trial_misfit)

        better = after < before
        z[jobs[better]], misfit[jobs[better]], cost[jobs[better]] = (
            trial[better],
            trial_misfit[better],
            after[better],
        )
        promised = -np.einsum("jc,jc->j", step, 2 * gradient + np.einsum("jcd,jd->jc", normal, step))
        gain = (before - after) / promised
        stalled = ~(np.abs(before - after) > tolerances[jobs] * before + 1e-28)
        # A stall may only mean that damping hides a shallow direction, so drop it fast before giving up.
        change = np.where(better, np.where(stalled, 0.01, np.interp(gain, (0, 0.25, 0.75), (2, 1, 0.15))), 6)
        damping[jobs] = np.maximum(np.minimum(damping[jobs] * change, 1e15), 1e-15)
        stalls[jobs] = np.where(stalled, stalls[jobs] + 1, 0)
        jobs = jobs[stalls[jobs] < np.where(better & (damping[jobs] < 1e-9), 1, PATIENCE)]
    return z, cost
