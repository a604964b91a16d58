"""Each animal's course from the start of treatment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tumor_model.growth import Series
from verification.growth.arms.results import Response

FLOOR = 0.05  # of the typical first size. Next to zero, the logarithm of a reading is all noise
BLANK_DEVIATIONS = 3  # the usual limit of detection. Negative readings show how far a blank scatters
PARTIAL_RESPONSE, PROGRESSION = 0.5, 1.25  # of the size at the start, as is usual for xenografts' volumes


@dataclass(frozen=True)
class FollowUp:
    """The last measurement up to the start, as baseline, and all later ones. Replicates are averaged."""

    series: Series
    times: np.ndarray  # since the start of treatment
    sizes: np.ndarray  # zero where nothing was detected
    logarithms: np.ndarray  # of the sizes, or of the limit of detection

    @property
    def followed(self) -> bool:
        return len(self.times) > 1

    @property
    def span(self) -> float:
        return float(self.times[-1] - self.times[0])

    def rate(self, spans: np.ndarray) -> np.ndarray:
        """The exponential rate with the same area under √t ln(size / baseline), up to each of these spans.

        Even weights miss an effect that comes late, and weights of t one that passes.
        The area is integrated by parts.
        """
        elapsed, growth = self.times - self.times[0], self.logarithms - self.logarithms[0]
        steps = np.diff(growth) / np.diff(elapsed) * np.diff(elapsed**2.5)
        weighted_slope = np.interp(spans**2.5, elapsed**2.5, np.append(0, np.cumsum(steps))) / spans**2.5
        return (5 * np.interp(spans, elapsed, growth) / spans - 2 * weighted_slope) / 3

    @property
    def response(self) -> Response:
        if not (self.followed and self.sizes[0] > 0):
            return "not_evaluable"
        smallest = self.sizes[1:].min() / self.sizes[0]
        if smallest <= PARTIAL_RESPONSE:
            return "partial" if smallest > 0 else "complete"
        return "stable" if self.sizes[-1] <= PROGRESSION * self.sizes[0] else "progressive"


def courses_of(subjects: Sequence[Series], start: float | None) -> list[FollowUp]:
    detected = [series.sizes[~series.censored & (series.sizes > 0)] for series in subjects]
    firsts = [sizes[0] for sizes in detected if len(sizes)]
    vanishes = any(len(sizes) < len(series.sizes) for sizes, series in zip(detected, subjects, strict=True))
    floor = FLOOR * float(np.median(firsts or [1.0])) if vanishes else 0.0
    negative = np.concatenate([[], *(series.sizes[series.sizes < 0] for series in subjects)])
    blank = BLANK_DEVIATIONS * float(np.sqrt(np.mean(negative**2))) if len(negative) else 0.0
    return [_course(series, start, max(floor, blank), blank) for series in subjects]


def averaged(series: Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The times, and the mean size at each: with what was not detected as zero, and as its limit."""
    times, position, counts = np.unique(series.times, return_inverse=True, return_counts=True)
    detected = np.where(series.censored, 0, series.sizes)
    return times, np.bincount(position, detected) / counts, np.bincount(position, series.sizes) / counts


def _course(series: Series, start: float | None, floor: float, blank: float) -> FollowUp:
    if not len(series.times):
        return FollowUp(series, series.times, series.sizes, series.sizes)
    times, sizes, at_most = averaged(series)
    sizes[sizes < blank] = 0
    logarithms = np.log(np.maximum(at_most, floor))
    start = times[0] if start is None else start
    first = max(int(np.searchsorted(times, start, "right")) - 1, 0)
    return FollowUp(series, times[first:] - start, sizes[first:], logarithms[first:])


def animal_numbers(courses: Sequence[FollowUp]) -> np.ndarray:
    """From 0 up. Tumours of one animal grow alike, so only animals are independent."""
    names = [
        one.series.animal if one.series.animal != one.series.subject else n for n, one in enumerate(courses)
    ]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return np.array([numbers[name] for name in names], int)


def by_group(courses: Sequence[FollowUp]) -> dict[str | None, list[FollowUp]]:
    groups: dict[str | None, list[FollowUp]] = {}
    for course in courses:
        groups.setdefault(course.series.group, []).append(course)
    return groups
