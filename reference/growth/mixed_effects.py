"""Nonlinear mixed effects by maximum likelihood: a mean for each arm, the spreads, and the noise."""

from dataclasses import dataclass

import numpy as np

from reference.growth.least_squares import best_fit
from reference.growth.marginal import Cohort, Marginal
from tumor_model.errors import SolverError
from tumor_model.growth import FitProblem, Series

SPREADS = (1e-2, 10.0)  # below 1%, animals are alike; above a factor of e^10 a parameter means nothing
FIRST_SPREAD = 0.3
SMALLEST_NOISE = 1e-6
POOLED_POINTS = 400  # enough for a start
LONGEST_STEP = 2.0
MOST_STEPS = 150
SETTLED, ACCEPTABLE = 1e-4, 0.25  # gains in ln likelihood still on offer. The second is half a unit of AIC


@dataclass(frozen=True)
class MixedFit:
    """`estimates` holds each arm's mean coordinates, then the logarithms of the spreads and of the noise."""

    estimates: np.ndarray
    covariance: np.ndarray
    at_limit: np.ndarray
    log_likelihood: float


@np.errstate(all="ignore")
def fit_mixed(cohort: Cohort, arms: np.ndarray) -> MixedFit:
    """By damped Newton steps. `arms` numbers each subject's arm, from 0."""
    size, count = len(cohort.units), int(arms.max()) + 1
    shared = np.broadcast_to(count * size + np.arange(size + 1), (len(arms), size + 1))
    places = np.hstack([arms[:, None] * size + np.arange(size), shared])  # of each subject's derivatives
    limits = cohort.coordinates(np.transpose([unknown.limits for unknown in cohort.unknowns]) * cohort.units)
    lower, upper = (
        np.concatenate([np.tile(limit, count), np.full(size, np.log(spread)), [noise]])
        for limit, spread, noise in zip(limits, SPREADS, (np.log(SMALLEST_NOISE), np.inf), strict=True)
    )

    def evaluate(theta: np.ndarray, modes: np.ndarray | None) -> Marginal:
        means, scatter = theta[places[:, :size]], np.exp(theta[count * size :])
        return cohort.marginal(means, scatter[:-1], scatter[-1], means if modes is None else modes)

    means = [_pooled(cohort, arms == arm) for arm in range(count)]
    theta = np.concatenate(
        [*means, np.full(size, np.log(FIRST_SPREAD)), [np.log(max(cohort.scale.deviation, 0.01))]]
    )
    here, damping = evaluate(theta, None), 1.0
    if not np.isfinite(here.log_likelihood):
        raise SolverError("some subject has no finite curve near its arm's")
    for _ in range(MOST_STEPS):
        gradient, information = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        np.add.at(gradient, places, here.scores)
        np.add.at(information, (places[:, :, None], places[:, None]), -here.hessians)
        free = np.where(gradient > 0, theta < upper, theta > lower)
        curvatures, axes = np.linalg.eigh(information[np.ix_(free, free)])
        pull = gradient[free] @ axes
        # On a plateau, such as that of a huge capacity, the curvature promises more than any step gains.
        offered = (pull**2 / np.maximum(np.abs(curvatures), np.abs(pull) / LONGEST_STEP)).sum() / 2
        if offered < SETTLED or damping > 1e4 * np.abs(curvatures).max():
            break
        step = np.zeros(len(theta))
        step[free] = axes @ np.clip(pull / (np.abs(curvatures) + damping), -LONGEST_STEP, LONGEST_STEP)
        target = np.clip(theta + step, lower, upper)
        trial = evaluate(target, here.modes)
        if trial.log_likelihood > here.log_likelihood and np.isfinite(trial.hessians).all():
            theta, here, damping = target, trial, damping / 5
        elif offered < ACCEPTABLE / 50:  # what is left is the error of the quadrature
            break
        else:
            damping = max(10 * damping, 0.1)
    if not offered < ACCEPTABLE:
        raise SolverError("the likelihood did not reach a maximum")
    covariance = np.zeros(information.shape)
    covariance[np.ix_(free, free)] = axes / np.maximum(np.abs(curvatures), 1e-12) @ axes.T
    return MixedFit(theta, covariance, ~free, here.log_likelihood)


def _pooled(cohort: Cohort, members: np.ndarray) -> np.ndarray:
    """A start: one curve through all the points of an arm, drawn back from any plateau."""
    law, present = cohort.law, cohort.present & members[:, None]
    keep = np.random.default_rng(0).permutation(np.flatnonzero(present))[:POOLED_POINTS]
    times, sizes, censored = (
        array.ravel()[keep] for array in (cohort.elapsed, cohort.sizes, cohort.censored)
    )
    # p0 is at time zero, so the pool needs a point there.
    first = sizes[times.argmin()] if cohort.initial is None else np.median(cohort.initial[members])
    pooled = Series([0, *times], [first, *sizes], censored=[False, *censored])
    problem = FitProblem(law, [pooled], cohort.scale.noise, fix_initial=cohort.initial is not None)
    (found,) = problem.parameters(best_fit(problem).z)
    z = cohort.coordinates(np.array([found[name] for name in cohort.names]))
    usual = cohort.coordinates(
        np.transpose([(min(u.starts), max(u.starts)) for u in cohort.unknowns]) * cohort.units
    )
    return np.clip(z, usual[0] - 2, usual[1])
