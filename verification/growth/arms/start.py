"""When treatment began, which few files say."""

from collections.abc import Sequence

import numpy as np

from tumor_model.errors import InputError
from tumor_model.growth import Series
from verification.growth.arms.courses import FollowUp, by_group, courses_of
from verification.growth.arms.results import Treatment

RISE, FALL = np.log(1.5), np.log(2)  # of an arm's typical size: more than calipers' noise gives one animal
DIVERGED = 1e-3  # arms that differ as surely as this were already being treated
MOST_TIMES = 200


def find_start(subjects: Sequence[Series], given: float | None) -> Treatment:
    times = np.unique(np.concatenate([series.times for series in subjects]))
    if given is not None:
        if not (np.isfinite(given) and len(times) and given < times[-1]):
            raise InputError(f"treatment must start before the last measurement, not at {given:g}")
        return Treatment(given, "as given")
    if len(times) and times[0] < 0 < times[-1]:
        return Treatment(0.0, "since earlier times are negative")
    if (turn := _turn(subjects, times[:: 1 + len(times) // MOST_TIMES])) is not None:
        return Treatment(turn, "when growth first turned to shrinkage")
    return Treatment(None, "since no start was given")


def _turn(subjects: Sequence[Series], times: np.ndarray) -> float | None:
    """The first time at which an arm that had grown begins to shrink, if the arms were alike till then."""
    courses = [course for course in courses_of(subjects, None) if course.followed]
    arms = [np.array([_logarithms(one, times) for one in arm]) for arm in by_group(courses).values()]
    peaks = []
    for logarithms in arms:
        # Steps within animals, since a mean of sizes falls whenever the largest animals leave.
        steps = np.diff(logarithms)
        counts = np.isfinite(steps).sum(axis=0)
        typical = np.where(2 * counts >= len(steps), np.nansum(steps, axis=0) / np.maximum(counts, 1), 0)
        curve = np.append(0, np.cumsum(typical))
        if (fallen := np.maximum.accumulate(curve) - curve > FALL).any():
            peak = int(curve[: fallen.argmax()].argmax())
            peaks.append((peak, curve[peak]))
    if not peaks or min(peaks)[1] < RISE:
        return None
    peak = min(peaks)[0]
    sizes = [arm[np.isfinite(arm[:, peak]), peak] for arm in arms]
    if 2 * sum(map(len, sizes)) < len(courses) or _differ([arm for arm in sizes if len(arm)]):
        return None
    return float(times[peak])


def _logarithms(course: FollowUp, times: np.ndarray) -> np.ndarray:
    return np.interp(times, np.unique(course.series.times), course.logarithms, left=np.nan, right=np.nan)


@np.errstate(all="ignore")
def _differ(arms: Sequence[np.ndarray]) -> bool:
    from scipy.stats import f_oneway

    return 1 < len(arms) < sum(map(len, arms)) and f_oneway(*arms).pvalue < DIVERGED
