"""An arm's growth against the control's. The animal is the unit, however often it was measured."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from verification.growth.arms.courses import FollowUp, animal_numbers
from verification.growth.arms.results import Inhibition


def _critical(variances: np.ndarray, counts: np.ndarray, level: float) -> float:
    """Student's t at Welch's degrees of freedom, for the sum of two means with these variances."""
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum() if variances.any() else np.inf
    return float(stdtrit(freedom, (1 + level) / 2))


@np.errstate(all="ignore")
def rate_difference(
    arm: Sequence[FollowUp], control: Sequence[FollowUp], level: float
) -> tuple[float, float, float]:
    """The mean difference in growth rate over all pairs of animals, with its interval.

    Each pair is compared over the time that both were followed. So without an effect a pair's difference
    is as likely to have either sign, whatever removes animals. The variance is the jackknife's, which
    gives Welch's interval when all are followed equally long.
    """
    # A rate over a short time is mostly noise, which falls as the square of that time.
    full_weight = np.median([course.span for course in control]) / 2
    sums, weights = ([np.zeros(len(arm)), np.zeros(len(control))] for _ in range(2))
    for side, (ours, theirs) in enumerate([(arm, control), (control, arm)]):
        spans = np.array([course.span for course in theirs])
        for index, course in enumerate(ours):
            shared = np.minimum(spans, course.span)
            weight = np.minimum(shared / full_weight, 1) ** 2
            terms = (-1) ** side * weight * course.rate(shared)
            sums[side][index] += terms.sum()
            sums[1 - side] += terms
            weights[side][index] = weight.sum()
    animals = animal_numbers(arm), animal_numbers(control)
    sums, weights = (list(map(np.bincount, animals, of_tumours)) for of_tumours in (sums, weights))
    total, total_weight, counts = sums[0].sum(), weights[0].sum(), np.array(list(map(len, sums)))
    difference = float(total / total_weight)
    if counts.min() < 2:
        return difference, np.nan, np.nan
    without_each = [
        (total - own) / (total_weight - weight) for own, weight in zip(sums, weights, strict=True)
    ]
    variances = (counts - 1) * [estimates.var() for estimates in without_each]
    half = _critical(variances, counts, level) * float(np.sqrt(variances.sum()))
    return difference, difference - half, difference + half


@np.errstate(all="ignore")
def inhibition(arm: Sequence[FollowUp], control: Sequence[FollowUp], level: float) -> Inhibition | None:
    """Tumour growth inhibition with Fieller's interval, at the last time that 3/4 of the control reach."""
    time = float(np.quantile([course.times[-1] for course in control], 0.25, method="lower"))
    changes = [
        np.array([np.interp(time, course.times, course.sizes) - course.sizes[0] for course in group])
        for group in (arm, control)
    ]
    treated, untreated = changes[0].mean(), changes[1].mean()
    if not untreated > 0:
        return None
    deviations = [
        np.bincount(animal_numbers(group), change - change.mean()) / len(group)
        for group, change in zip((arm, control), changes, strict=True)
    ]
    ratio, counts, ends = treated / untreated, np.array(list(map(len, deviations))), [np.nan, np.nan]
    if counts.min() > 1:
        variances = np.array([one @ one for one in deviations]) * counts / (counts - 1)
        # Fieller's g, of the arm and of the control
        g = _critical(variances * [1, ratio**2], counts, level) ** 2 * variances / untreated**2
        half = np.sqrt(g[1] * ratio**2 + g[0] * (1 - g[1]))
        ends = [(ratio + half) / (1 - g[1]), (ratio - half) / (1 - g[1])] if g[1] < 1 else [np.inf, -np.inf]
    percent, low, high = (float(100 * (1 - value)) for value in (ratio, *ends))
    return Inhibition(
        time, percent, low, high, sum(bool(course.times[-1] < time) for course in (*arm, *control))
    )
