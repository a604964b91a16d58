"""Levenberg-Marquardt within limits, on thousands of small problems at once."""

from collections.abc import Callable
from functools import cache

import numpy as np

from tumor_model.growth.marquardt import damped_step

# residuals(z, jobs): a row of residuals for each row of z, which belongs to the problem numbered in jobs.
Residuals = Callable[[np.ndarray, np.ndarray], np.ndarray]

LONGEST_STEP = 4.0
PATIENCE = 3
FORWARD_STEP, CENTRAL_STEP = 1e-7, 3e-6  # where truncation and rounding about balance


def squares(residuals: np.ndarray) -> np.ndarray:
    total = np.vecdot(residuals, residuals)
    return np.where(np.isnan(total), np.inf, total)


def linearised(
    residuals: Residuals, z: np.ndarray, jobs: np.ndarray, central: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals and their slopes, shaped (job, coordinate, residual), from a single call."""
    count, size = z.shape
    steps = _stencil(size, central)
    found = residuals((z[:, None] + steps).reshape(-1, size), jobs.repeat(len(steps))).reshape(
        count, len(steps), -1
    )
    ahead, behind = found[:, 1 : size + 1], found[:, size + 1 :] if central else found[:, :1]
    slopes = (ahead - behind) / (2 * CENTRAL_STEP if central else FORWARD_STEP)
    return found[:, 0], np.where(np.abs(slopes) < 1e100, slopes, 0)


@cache
def _stencil(size: int, central: bool) -> np.ndarray:
    steps = [CENTRAL_STEP, -CENTRAL_STEP] if central else [FORWARD_STEP]
    return np.vstack([np.zeros(size), *(step * np.eye(size) for step in steps)])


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

    def quadratic(points: np.ndarray, jobs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        misfit, slopes = linearised(residuals, points, jobs, central)
        return squares(misfit), np.vecdot(slopes, misfit[:, None]), slopes @ slopes.mT

    z, free = np.where(free, np.clip(z, *limits), z), np.broadcast_to(free, z.shape)
    cost, gradients, normals = quadratic(z, np.arange(len(z)))
    tolerances = np.broadcast_to(tolerance, len(z))
    jobs = np.flatnonzero(np.isfinite(cost))
    damping, stalls = np.full(len(jobs), 1e-4), np.zeros(len(jobs), int)
    for _ in range(iterations):
        if not len(jobs):
            break
        before, gradient, normal = cost[jobs], gradients[jobs], normals[jobs]
        step, trial = damped_step(z[jobs], gradient, normal, damping, free[jobs], limits, LONGEST_STEP)
        after, *derivatives = quadratic(trial, jobs)

        better = after < before
        moved = jobs[better]
        for kept, new in zip((z, cost, gradients, normals), (trial, after, *derivatives), strict=True):
            kept[moved] = new[better]
        gain = (after - before) / np.vecdot(step, 2 * gradient + np.vecdot(normal, step[:, None]))
        stalled = ~(np.abs(before - after) > tolerances[jobs] * before + 1e-28)
        # A stall may only mean that damping hides a shallow direction, so drop it fast before giving up.
        change = np.where(better, np.where(stalled, 0.01, np.interp(gain, (0, 0.25, 0.75), (2, 1, 0.15))), 6)
        damping, stalls = np.maximum(np.minimum(damping * change, 1e15), 1e-15), (stalls + 1) * stalled
        going = stalls < np.where(better & (damping < 1e-9), 1, PATIENCE)
        jobs, damping, stalls = jobs[going], damping[going], stalls[going]
    return z, cost
