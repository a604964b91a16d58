"""Prescribed time steps. BDF5 turns unstable if each step outgrows the last by more than about 12%."""

import numpy as np

STABLE_GROWTH = 1.1


def ramped_steps(duration: float, count: int) -> np.ndarray:
    """The ends of `count` steps that start tiny, while the order builds up, and level off.

    They follow one smooth curve, so doubling `count` halves every step.
    """
    curve = np.logaddexp(0, np.linspace(-11, 3.5, count + 1))
    return duration * (curve[1:] - curve[0]) / (curve[-1] - curve[0])


def gently_graded(times: np.ndarray) -> np.ndarray:
    """Day 0 and steps no longer than those between `times`, which grow slowly."""
    graded, size = [0.0], np.inf
    while graded[-1] < times[-1]:
        size = min(STABLE_GROWTH * size, float(np.interp(graded[-1], times[:-1], np.diff(times))))
        graded.append(graded[-1] + size)
    return np.array(graded) / graded[-1] * times[-1]
