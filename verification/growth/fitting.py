"""One law on a batch of subjects: the fit by the chosen method, and everything that is said about it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from reference.growth import Optimum, Profiles, best_fit, curves, prediction_band, profile, sum_of_squares
from reference.growth.least_squares import SMALLEST_VARIANCE
from reference.growth.profiles import WIDEST_INTERVAL
from tumor_model.errors import SolverError
from tumor_model.growth import FitProblem, GrowthLaw, Scale, Series
from tumor_model.growth.problem import obstacle
from tumor_model.noise import NoiseModel
from verification.growth.adequacy import adequate
from verification.growth.landmarks import landmarks
from verification.growth.results import (
    TRAINERS,
    ConfidenceInterval,
    CrossCheck,
    Fit,
    GoodnessOfFit,
    HeldOut,
    Inflection,
    Prediction,
    Settings,
)
from verification.growth.screening import Screening

if TYPE_CHECKING:
    from pinn.growth.training import GrowthTraining

WIDEST_LANDMARK = 5
STAGES = 4
FORECAST_STEPS = np.array([0, 0.5, 1])


def sizes_at(law: GrowthLaw, parameters: dict[str, float], elapsed: np.ndarray) -> np.ndarray:
    return curves(law, {name: np.array([[value]]) for name, value in parameters.items()}, elapsed[None])[0]


@np.errstate(all="ignore")
def misfit(fitted: np.ndarray, series: Series, noise: NoiseModel) -> np.ndarray:
    """Measured minus fitted, on the fitting scale. A curve below the limit of a censored size has none."""
    residuals = Scale(noise).of(series.sizes) - Scale(noise).of(fitted)
    return np.where(series.censored, np.minimum(residuals, 0), residuals)


def _rms(values: np.ndarray) -> float:
    return float(np.hypot.reduce(values, initial=0) / np.sqrt(len(values)))


def train(law: GrowthLaw, series: Series, settings: Settings, noise: NoiseModel) -> "GrowthTraining":
    import pinn.growth

    options: dict[str, Any] = {
        "noise": noise,
        "censored": series.censored,
        "fix_initial": settings.fix_initial,
        "seed": settings.seed,
    }
    fit = getattr(pinn.growth, TRAINERS[settings.method].function)
    return fit(law, series.times, series.sizes, **options, **settings.trainer_options)


def held_out(
    law: GrowthLaw, subjects: Sequence[Series], settings: Settings, noise: NoiseModel
) -> list[HeldOut | None]:
    """Refit without the last times, by the same method, and measure the error on them."""
    early = {}
    for index, series in enumerate(subjects):
        times = np.unique(series.times)
        count = max(1, round(len(times) / 5)) if settings.holdout is None else settings.holdout
        if 0 < count < len(times):
            part = series.only(series.times < times[-count])
            if not obstacle(law, part, settings.fix_initial):
                early[index] = part
    errors: list[HeldOut | None] = [None] * len(subjects)
    if not early:
        return errors
    try:
        if not settings.trainer:
            problem = FitProblem(law, list(early.values()), noise, settings.fix_initial)
            estimates = problem.parameters(best_fit(problem).z)
        else:
            estimates = [train(law, part, settings, noise).parameters for part in early.values()]
    except SolverError:
        return errors
    for (index, part), parameters in zip(early.items(), estimates, strict=True):
        late = subjects[index].only(subjects[index].times > part.times[-1])
        fitted = sizes_at(law, parameters, late.times - part.times[0])
        errors[index] = HeldOut(len(late.times), _rms(misfit(fitted, late, noise)))
    return errors


def intervals_of(problem: FitProblem, profiles: Profiles) -> dict[str, np.ndarray]:
    """Each free parameter's (subject, low or high). An end that the data do not set is 0 or infinite."""
    values = problem.law.values(profiles.ends, problem.units[:, None, None])
    return {
        unknown.name: np.where(
            profiles.bounded[:, index],
            values[unknown.name][:, index, :, 0],
            [-np.inf if unknown.limits[0] < 0 else 0, np.inf],
        )
        for index, unknown in enumerate(problem.law.unknowns[: profiles.ends.shape[1]])
    }


@np.errstate(all="ignore")
def _identified(
    problem: FitProblem, profiles: Profiles, intervals: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    flags = {}
    for index, (name, ends) in enumerate(intervals.items()):
        signed = problem.law.unknowns[index].spacing == "linear"
        flags[name] = profiles.bounded[:, index].all(axis=1) & (
            signed | (ends[:, 1] < WIDEST_INTERVAL * ends[:, 0])
        )
    # A landmark counts if it holds fairly steady over the fits at the ends of all the intervals.
    ends = profiles.ends.reshape(-1, len(problem.free))
    rows = np.repeat(np.arange(len(problem)), len(ends) // len(problem))
    marks = landmarks(problem.law, problem.law.values(ends, problem.units[rows]), problem.duration[rows], 1)
    for name in ("doubling_time", "halving_time", "inflection"):
        spread = marks[name].reshape(len(problem), -1)
        flags[name] = spread.max(axis=1) < WIDEST_LANDMARK * spread.min(axis=1)
        if name != "inflection":  # these count from p0, and no data resolve a near-instant change
            flags[name] &= flags.get("p0", True) & (spread.min(axis=1) > 1e-3 * problem.duration)
    return flags


def agreement(optimum: Optimum, profiles: Profiles, z: np.ndarray) -> np.ndarray:
    """Whether `z` fits as well as the optimum, each parameter within 1e-3 or 1% of a standard error."""
    problem = optimum.problem
    ours, theirs = (
        np.hstack(list(problem.law.values(point, problem.units).values())) for point in (z, optimum.z)
    )
    close = np.isclose(ours, theirs, rtol=1e-3, atol=0)[:, problem.free]
    close |= np.abs(z - optimum.z)[:, problem.free] <= 0.01 * profiles.standard_errors
    excess = np.abs(sum_of_squares(problem, z[:, None])[:, 0] - optimum.cost)
    as_good = excess <= 0.01 * optimum.variance + 1e-12 * problem.points
    return as_good & (close | ~profiles.bounded.all(axis=2)).all(axis=1)


@np.errstate(all="ignore")
def _aicc(problem: FitProblem, cost: np.ndarray, unit: np.ndarray) -> np.ndarray:
    points, estimated = problem.counted - problem.fix_initial, problem.free.sum() + 1  # and the variance
    misfit = points * np.log(np.maximum((cost + problem.borrowed_cost) / points, SMALLEST_VARIANCE) * unit)
    return np.where(
        points > estimated + 1, misfit + 2 * estimated * points / (points - estimated - 1), np.nan
    )


def fit_batch(
    law: GrowthLaw,
    subjects: Sequence[Series],
    settings: Settings,
    screening: Screening,
    advance: Callable[[], None],
) -> list[Fit]:
    """Each fit's forecast assumes its own law. `advance` is called STAGES times."""
    noise = screening.noise
    problem = FitProblem(law, subjects, noise, settings.fix_initial)
    optimum = best_fit(problem)
    advance()
    profiles = profile(optimum)
    advance()
    z, classical = optimum.z, problem.parameters(optimum.z)
    trainings = [train(law, one, settings, noise) for one in subjects] if settings.trainer else []
    estimates = [training.parameters for training in trainings] or classical
    if trainings:
        z = problem.coordinates(estimates)

    values, cost = law.values(z, problem.units), sum_of_squares(problem, z[:, None])[:, 0]
    unit = problem.largest**2 if noise.kind == "additive" else np.ones(len(problem))
    intervals, marks = intervals_of(problem, profiles), landmarks(law, values, problem.duration, 10)
    flags, agrees = _identified(problem, profiles, intervals), agreement(optimum, profiles, z)
    fitting = adequate(optimum, screening.variances)
    horizon = problem.duration[:, None] / 4 if settings.forecast is None else settings.forecast
    ahead = problem.duration[:, None] + horizon * FORECAST_STEPS
    future = np.dstack(
        [
            problem.start[:, None] + ahead,
            curves(law, values, ahead),
            prediction_band(optimum, profiles, ahead, fitting),
        ]
    )
    advance()
    aicc, holdouts = _aicc(problem, cost, unit), held_out(law, subjects, settings, noise)
    advance()
    squares = (optimum.cost + problem.borrowed_cost) / problem.deviation**2
    expected = curves(law, law.values(optimum.z, problem.units), ahead)

    fits = []
    for row, series in enumerate(subjects):
        mark, rss = {name: float(column[row]) for name, column in marks.items()}, float(cost[row] * unit[row])
        start, check = float(problem.start[row]), None
        if trainings:
            own = _rms(misfit(trainings[row].network_sizes, series, noise))
            check = CrossCheck(bool(agrees[row]), classical[row], float(optimum.cost[row] * unit[row]), own)
        points = len(series.times) - (settings.initial_size is not None)
        inflection = Inflection(start + mark["inflection_time"], mark["inflection"])
        fits.append(
            Fit(
                subject=series.subject,
                group=series.group,
                model=law.name,
                method=settings.method,
                parameters=estimates[row],
                rss=rss,
                rmse=(rss / points) ** 0.5,
                points=points,
                start=start,
                intervals={name: ConfidenceInterval(*ends[row].tolist()) for name, ends in intervals.items()},
                identified={
                    name: bool(flag[row]) for name, flag in flags.items() if not np.isnan(mark.get(name, 0))
                },
                doubling_time=mark["doubling_time"],
                halving_time=mark["halving_time"],
                inflection=None if np.isnan(inflection.size) else inflection,
                holdout=holdouts[row],
                adequate=bool(fitting[row]),
                forecast=[Prediction(*one) for one in future[row].tolist()] if fitting[row] else [],
                least_squares=check,
                aicc=float(aicc[row]),
                law=law,
                series=series,
                training=trainings[row] if trainings else None,
                noise=noise,
                evidence=GoodnessOfFit(
                    float(squares[row]), float(problem.freedom[row]), expected[row].tolist()
                ),
            )
        )
    return fits
