"""A fitting problem: one law, many subjects, and the unit-free coordinates in which every method searches."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tumor_model.errors import InputError
from tumor_model.growth.law import GrowthLaw
from tumor_model.growth.scale import Noise, Scale, noise_model
from tumor_model.growth.series import Series
from tumor_model.noise import censored_residual

LARGEST_GRID = 1000


def obstacle(law: GrowthLaw, series: Series, fix_initial: bool) -> str | None:
    """Why the law cannot be fitted to the series, if it cannot."""
    needed, points, times = len(law.unknowns), len(series.times), len(set(series.times.tolist()))
    if points <= needed or times < needed:
        return f"too few points: {points} at {times} times, and it needs {needed + 1} at {needed} times"
    detected = np.where(series.censored, 0, series.sizes)
    if not (detected > 0).any():
        return "no size is above zero or the limit of detection"
    if fix_initial and not detected[series.times == series.times[0]].sum() > 0:
        return "the initial value cannot be pinned to zero, from which nothing grows"
    return None


class FitProblem:
    """Arrays have a row a subject, padded with its last point at weight zero.

    A point `z` of the search holds one coordinate for each of `law.unknowns`. Least squares is taken on
    the fitting scale, whose unit is each subject's largest size.
    """

    def __init__(
        self, law: GrowthLaw, subjects: Sequence[Series], noise: Noise = "additive", fix_initial: bool = False
    ) -> None:
        self.noise = noise_model(noise)
        for series in subjects:
            if reason := obstacle(law, series, fix_initial):
                raise InputError(f"cannot fit {law.name} to subject {series.subject!r}: {reason}")
            if self.noise.kind == "proportional" and not (series.sizes > 0).all():
                raise InputError(
                    f"subject {series.subject!r} has a size of zero or less, so its noise is not proportional"
                )
            if series.censored.any() and isinstance(noise, str):
                raise InputError(f"subject {series.subject!r} has censored sizes, which need a NoiseModel")
        self.law, self.subjects, self.fix_initial = law, subjects, fix_initial

        self.points = np.array([len(series.times) for series in subjects])
        columns = np.arange(self.points.max())
        times = np.array([series.times.take(columns, mode="clip") for series in subjects])
        sizes = np.array([series.sizes.take(columns, mode="clip") for series in subjects])
        self.weight = (columns < self.points[:, None]).astype(float)
        self.start, self.elapsed = times[:, 0], times - times[:, :1]
        self.duration, self.largest = self.elapsed[:, -1], sizes.max(axis=1)
        self.observed = self.scale().of(sizes)
        self.censored = np.array([series.censored.take(columns, mode="clip") for series in subjects])
        self.censored &= self.weight > 0
        self._any_censored = bool(self.censored.any())
        self.deviation = np.ones(len(subjects)) * np.ravel(self.scale().deviation)  # on the fitting scale

        # A censored size says little about the noise, so the study's estimate stands in for its residual.
        measured = (self.weight * ~self.censored).sum(axis=1)
        own = measured - len(law.unknowns)  # a pinned p0 uses up a measurement too
        borrowed = np.clip(self.noise.freedom - own, 0, self.points - measured)
        self.borrowed_cost = borrowed * self.deviation**2
        self.counted, self.freedom = measured + borrowed, np.maximum(own + borrowed, 1)

        self.units = np.column_stack(
            [self.duration**u.time_power * self.largest**u.size_power for u in law.unknowns]
        )
        self.lower, self.upper = np.transpose([u.coordinate(u.limits) for u in law.unknowns])
        self.free = np.array([*(True for _ in law.parameters), not fix_initial])
        at_start = self.weight * (self.elapsed == 0)
        first = self.scale().size_at(np.average(self.observed, axis=1, weights=at_start, keepdims=True))
        self.first_size = np.where(at_start.sum(axis=1) == 1, sizes[:, 0], first[:, 0])
        self.first_coordinate = law.initial.coordinate(
            np.where(self.first_size > 0, self.first_size / self.largest, 1e-3)
        )

    def __len__(self) -> int:
        return len(self.subjects)

    def scale(self, rows: Any = slice(None)) -> Scale:
        return Scale(self.noise, self.largest[rows, None])

    def residuals(self, predicted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Of curves on the fitting scale, each of which belongs to the subject in `rows`."""
        misfit = predicted - self.observed[rows]
        if self._any_censored:
            where = np.nonzero(self.censored[rows])
            deviation = self.deviation[rows[where[0]]]
            misfit[where] = deviation * censored_residual(misfit[where] / deviation)
        return misfit * self.weight[rows]

    def parameters(self, z: np.ndarray) -> list[dict[str, float]]:
        """Each subject's parameters, given a point for each."""
        values = self.law.values(z, self.units)
        if self.fix_initial:
            values["p0"] = self.first_size[:, None]
        return [dict(zip(values, row, strict=True)) for row in np.hstack(list(values.values())).tolist()]

    def coordinates(self, parameters: Sequence[Mapping[str, float]]) -> np.ndarray:
        """The inverse of `parameters`."""
        values = np.array([[one[name] for name in self.law.names] for one in parameters]) / self.units
        return np.column_stack([u.coordinate(v) for u, v in zip(self.law.unknowns, values.T, strict=True)])

    def starts(self, cost_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """For each starting value of each parameter, the best point of a grid that has it: good, yet varied.

        The result, like the points that `cost_of` is given, is shaped (subject, point, coordinate).
        """
        axes = [unknown.coordinate(unknown.starts) for unknown in self.law.unknowns]
        axes[-1] = np.array([np.nan, *([] if self.fix_initial else axes[-1])])  # NaN: the first measurement
        index = np.array(list(itertools.product(*(range(len(axis)) for axis in axes))))
        index = index[np.random.default_rng(0).permutation(len(index))[:LARGEST_GRID]]
        grid = np.column_stack([axis[column] for axis, column in zip(axes, index.T, strict=True)])
        points = np.where(np.isnan(grid), self.first_coordinate[:, None, None], grid)
        cost = np.hstack([cost_of(points[:, i : i + 50]) for i in range(0, len(grid), 50)])
        slices = [np.flatnonzero(column == value) for column in index.T for value in set(column.tolist())]
        best = np.column_stack([members[cost[:, members].argmin(axis=1)] for members in slices])
        return np.take_along_axis(points, best[..., None], axis=1)

    def guesses(self) -> np.ndarray:
        """The law's own starts, shaped like those of the grid."""
        if self.law.guesses is None:
            return np.empty((len(self), 0, len(self.free)))
        sizes = self.scale().size_at(self.observed) / self.largest[:, None]
        values = self.law.guesses(self.elapsed / self.duration[:, None], sizes)
        z = np.dstack([unknown.coordinate(values[unknown.name]) for unknown in self.law.unknowns])
        return np.where(self.free, z, self.first_coordinate[:, None, None])
