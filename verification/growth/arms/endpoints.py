"""The time that each animal takes to reach an endpoint, and the Kaplan–Meier curves of the arms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verification.growth.arms.courses import PROGRESSION, FollowUp, animal_numbers
from verification.growth.arms.results import Survival, Treatment

FACTORS = (4.0, 2.0, PROGRESSION)  # quadrupling is the usual endpoint, but slow tumours never get there


def with_endpoint(
    treatment: Treatment, courses: Sequence[FollowUp], control: Sequence[FollowUp], given: float | None
) -> Treatment:
    """The endpoint given, the size at which animals were removed, or growth that half the control reach."""
    if given is not None:
        return replace(treatment, endpoint_size=given, endpoint_reason="as given")
    tolerated = max(float(course.sizes[:-1].max()) for course in courses)
    end = max(course.times[-1] for course in courses)
    removed = [course.sizes[-1] for course in control if course.sizes[-1] > tolerated]
    early = sum(course.sizes[-1] > tolerated and course.times[-1] < end for course in courses)
    if tolerated > 0 and early > 1 and 2 * len(removed) >= len(control):
        size = _roundest(tolerated, min(removed))
        return replace(treatment, endpoint_size=size, endpoint_reason="above which no animal was kept")
    growth = np.median([course.logarithms.max() - course.logarithms[0] for course in control])
    factor = next((factor for factor in FACTORS if growth >= np.log(factor)), FACTORS[-1])
    return replace(treatment, endpoint_factor=factor, endpoint_reason="since no endpoint was given")


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`."""
    steps = 10.0 ** (np.floor(np.log10(low)) - np.arange(15))
    return next((float(f"{size:.15g}") for size in np.ceil(low / steps) * steps if size <= high), low)


def time_to_endpoint(course: FollowUp, treatment: Treatment) -> tuple[float, bool]:
    """When the size first reached it, by exponential interpolation; or when it was last seen below it."""
    if treatment.endpoint_size is not None:
        target = np.log(treatment.endpoint_size)
    else:
        target = course.logarithms[0] + np.log(treatment.endpoint_factor or 1)
    if not (above := course.logarithms >= target).any():
        return float(course.times[-1]), False
    step = slice(max(above.argmax() - 1, 0), above.argmax() + 1)
    return max(float(np.interp(target, course.logarithms[step], course.times[step])), 0.0), True


def _first_of_each_animal(courses: Sequence[FollowUp], outcomes: np.ndarray) -> np.ndarray:
    """The outcome of its first tumour to reach the endpoint, or else of the one that was followed longest."""
    times, reached = outcomes.T
    order = np.lexsort((np.where(reached, times, -times), -reached))
    return outcomes[order[np.unique(animal_numbers(courses)[order], return_index=True)[1]]]


@np.errstate(all="ignore")
def survival(
    arm: Sequence[FollowUp], control: Sequence[FollowUp], treatment: Treatment, arms: int
) -> Survival:
    """The arm's curve, tested against that of the control if there is one, as one of so many `arms`."""
    from scipy import stats

    if not arm:
        return Survival(0, np.nan, [], [], [])
    ours, theirs = (
        np.reshape([time_to_endpoint(course, treatment) for course in group], (-1, 2))
        for group in (arm, control)
    )
    tumours, *samples = (
        stats.CensoredData.right_censored(one[:, 0], one[:, 1] == 0)
        for one in (ours, _first_of_each_animal(arm, ours), _first_of_each_animal(control, theirs))
    )
    curve, reached = stats.ecdf(tumours).sf, ours[:, 1] > 0
    # A curve that rests at one half has its median midway along that step, as a sample's is.
    halves = [
        curve.quantiles[curve.probabilities < 0.5 + slack].min(initial=np.inf) for slack in (1e-9, -1e-9)
    ]
    chance = stats.logrank(*samples).pvalue if control and (reached.any() or theirs[:, 1].any()) else np.nan
    return Survival(
        int(reached.sum()),
        float(np.mean(halves) if np.isfinite(halves[1]) else halves[0]),
        curve.quantiles.tolist(),
        curve.probabilities.tolist(),
        np.sort(ours[~reached, 0]).tolist(),
        float(-np.expm1(arms * np.log1p(-chance))),
    )
