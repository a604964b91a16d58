"""Sizes from parameters. Integration follows ln p, so accuracy is relative at any size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tumor_model.equations.arithmetic import State
from tumor_model.errors import InputError, SolverError
from tumor_model.growth import GrowthLaw, find_law

STEP_ERROR = 1e-6  # of the sixth-order result. The eighth-order one, which is kept, is far closer
MOST_STEPS = 100
SHORTEST = 1e-18  # of the way to the next time: from so short a step, MOST_STEPS would hardly get there
SUBSTEPS = np.array([2, 4, 6, 8])
NUDGE = np.array([[0], [1e-4]])  # of ln p, for the slope of the rate. Any slope keeps the order


def _extrapolation(counts: np.ndarray) -> np.ndarray:
    """The weights that take results with so many substeps to none, if errors go by even powers."""
    return np.linalg.inv(np.vander(counts**-2.0, increasing=True))[0]


WEIGHTS = np.array([_extrapolation(SUBSTEPS), [0, *_extrapolation(SUBSTEPS[1:])]])


def integrate(
    law: str | GrowthLaw, parameters: Mapping[str, float], times: Any, start: float = 0
) -> np.ndarray:
    """The baseline: the sizes at `times` by solve_ivp, from p(start) = p0."""
    from scipy.integrate import solve_ivp

    law = find_law(law)
    elapsed, position = np.unique(np.asarray(times, float) - start, return_inverse=True)
    if elapsed[0] < 0:
        raise InputError(f"times must not precede the start, {start:g}")
    if elapsed[-1] == 0:
        return np.full(position.shape, parameters["p0"])
    with np.errstate(all="ignore"):  # a trial step may overflow
        result = solve_ivp(
            lambda t, u: law.relative_rate(t, parameters["p0"] * np.exp(u), parameters),
            (0, elapsed[-1]),
            [0.0],
            method="DOP853",
            t_eval=elapsed,
            rtol=1e-13,
            atol=1e-13,
        )
    if not result.success:
        raise SolverError(f"{law.name} could not be integrated: {result.message}")
    return parameters["p0"] * np.exp(result.y[0][position])


def curves(law: GrowthLaw, values: Mapping[str, np.ndarray], elapsed: np.ndarray) -> np.ndarray:
    """Many curves at once: a row of `elapsed` times for each row of the columns in `values`.

    Where a curve does not exist, or cannot be followed, its sizes are not finite.
    """
    with np.errstate(all="ignore"):
        if law.closed_form:
            return law.closed_form(elapsed, State(**values))
        order = np.argsort(elapsed, axis=1)
        flat = {name: column[:, 0] for name, column in values.items()}
        growth = np.empty(elapsed.shape)
        np.put_along_axis(growth, order, _march(law, flat, np.take_along_axis(elapsed, order, 1)), 1)
        return values["p0"] * np.exp(growth)


def _march(law: GrowthLaw, values: Mapping[str, np.ndarray], times: np.ndarray) -> np.ndarray:
    """ln(p/p0). Unlike in solve_ivp, each row has steps of its own, and fails alone."""
    found = np.where(times == 0, 0.0, np.nan)
    target = np.argmax(times != 0, axis=1)
    rows, state = np.arange(len(times)), State(**values)
    t, u, stride = np.zeros(len(rows)), np.zeros(len(rows)), times[:, -1] / 4
    for _ in range(MOST_STEPS + 2 * times.shape[1]):
        remaining = times[rows, target] - t
        step = np.minimum(stride, remaining)
        slope, (change, rough) = _step(law, state, t, u, step)
        error = np.abs(change - rough) / STEP_ERROR
        accepted = error <= 1
        arrived = accepted & (step == remaining)
        t, u = np.where(accepted, t + step, t), np.where(accepted, u + change, u)
        wanted = step * np.minimum(np.fmax(0.8 * error ** (-1 / 7), 0.1), 6)
        wanted = np.where(accepted, wanted, np.minimum(wanted, 1 / np.abs(slope)))  # an e-folding at most
        stride = np.where(arrived, np.maximum(stride, wanted), wanted)
        found[rows[arrived], target[arrived]] = u[arrived]
        target += arrived
        going = (target < times.shape[1]) & np.isfinite(slope) & (stride > 1e-12 * t + SHORTEST * remaining)
        if not going.all():
            if not going.any():
                break
            rows, target, t, u, stride = (array[going] for array in (rows, target, t, u, stride))
            state = State(**{name: column[rows] for name, column in values.items()})
    return found


def _step(
    law: GrowthLaw, state: State, t: np.ndarray, u: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """d(ln p)/dt at the start, and the change of ln p to eighth and to sixth order.

    This is Bader and Deuflhard's linearly implicit midpoint rule, extrapolated. Searches try rates so
    high that explicit steps would crawl, and its four sequences of substeps share each call of the law.
    """
    size = state.p0 * np.exp(u)

    def relative_rate(time: np.ndarray, growth: np.ndarray) -> np.ndarray:
        state.t, p = time, size * np.exp(growth)
        return law.rate(p, state) / p

    slope, nudged = relative_rate(t, NUDGE)
    h = step / SUBSTEPS[:, None]
    damping = 1 / (1 - h * np.fmin((nudged - slope) / NUDGE[1], 0))
    growth = increment = damping * h * slope
    results = []
    for count in range(1, SUBSTEPS[-1] + 1):
        correction = damping * (h * relative_rate(t + count * h, growth) - increment)
        if count % 2 == 0:  # the coarsest sequence has arrived
            results.append(growth[0] + correction[0])
            h, damping, growth, increment, correction = (
                h[1:],
                damping[1:],
                growth[1:],
                increment[1:],
                correction[1:],
            )
        increment = increment + 2 * correction
        growth = growth + increment
    return slope, WEIGHTS @ results
