"""Doubling time, halving time and inflection point, read off the curves of any law."""

from collections.abc import Callable, Mapping

import numpy as np

from reference.growth import curves
from tumor_model.growth import GrowthLaw

ZOOM = np.linspace(0, 1, 11)


@np.errstate(all="ignore")
def landmarks(
    law: GrowthLaw, values: Mapping[str, np.ndarray], duration: np.ndarray, zooms: int
) -> dict[str, np.ndarray]:
    """For each row of `values`, with times counted from the start. NaN where there is none."""
    # Closed forms reach far, and back before the start; integration is kept to what is cheap and stable.
    ahead = np.geomspace(1e-3, 1000 if law.closed_form else 10, 40)
    back = -ahead[30::-1] if law.closed_form else np.empty(0)
    grid, rows = duration[:, None] * np.concatenate([back, [0], ahead]), np.arange(len(duration))

    def narrow(times: np.ndarray, pick: Callable[[np.ndarray], np.ndarray], after: int) -> np.ndarray:
        """Zoom in on the picked time, between the one before it and the one `after` places on."""
        for _ in range(zooms + 1):
            index = pick(times)
            low = times[rows, np.maximum(index - 1, 0)]
            high = times[rows, np.minimum(index + after, times.shape[1] - 1)]
            times = low[:, None] + (high - low)[:, None] * ZOOM
        return (low + high) / 2

    def time_to(factor: float) -> np.ndarray:
        def past(times: np.ndarray) -> np.ndarray:
            return (curves(law, values, times) / values["p0"] - factor) * (factor - 1) >= 0

        future = grid[:, len(back) :]
        return np.where(past(future).any(axis=1), narrow(future, lambda t: past(t).argmax(axis=1), 0), np.nan)

    def speed(times: np.ndarray) -> np.ndarray:
        sizes = curves(law, values, times)
        slopes = sizes * law.relative_rate(times, sizes, values)
        return np.where(np.isfinite(slopes) & (sizes > 0), slopes, -np.inf)

    peak = narrow(grid, lambda times: speed(times).argmax(axis=1), 1)
    speeds = speed(grid)
    fastest = speeds.argmax(axis=1)
    inside = (fastest > 0) & (fastest < grid.shape[1] - 1) & (speeds.max(axis=1) > 0)
    slows = np.isfinite(speeds[rows, np.minimum(fastest + 1, grid.shape[1] - 1)])  # rather than overflows
    peak = np.where(inside & slows & (speeds[:, len(back)] > 0), peak, np.nan)
    size = curves(law, values, np.nan_to_num(peak)[:, None])[:, 0]
    return {
        "doubling_time": time_to(2),
        "halving_time": time_to(0.5),
        "inflection_time": peak,
        "inflection": np.where(np.isnan(peak), np.nan, size),
    }
