"""The whole job: the arms compared, and every law on every subject and on the population."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from tumor_model.errors import InputError, SolverError, unknown_name
from tumor_model.growth import LAWS, GrowthLaw, Series, find_law, v79
from tumor_model.growth.laws import regrows
from tumor_model.growth.problem import obstacle
from tumor_model.growth.series import with_limits
from tumor_model.noise import NoiseChoice, NoiseModel
from tumor_model.runs.cost import Progress, silent
from tumor_model.tables import listed
from verification.growth.arms import compare_arms, find_control, find_start
from verification.growth.batches import batches
from verification.growth.cautions import cautions
from verification.growth.dataset import Dataset
from verification.growth.fitting import STAGES, fit_batch
from verification.growth.population import PopulationFit, check_population, fit_population
from verification.growth.reading import read_growth
from verification.growth.results import Findings, Fit, Method, Settings, Skipped
from verification.growth.rivals import ranked, widen_forecasts
from verification.growth.screening import Screening, screen

THREADS = min(4, os.cpu_count() or 1)
V79 = Dataset("the V79 spheroids", [v79.SERIES], [f"from {v79.SOURCE}"], (), "day", "volume (1e9 µm³)")
NO_NOISE = "too few sizes above the limit of detection to tell the noise"

Law = str | GrowthLaw


class GrowthStudy(Findings):
    def save(self, folder: str | Path) -> Path:
        """Write the report, its tables and figures, keeping earlier ones. Returns the page's path."""
        from verification.growth.report.page import write_study

        return write_study(self, Path(folder))


def fit_growth(
    data: str | Path | pd.DataFrame | Dataset | Series | Sequence[Series] | None = None,
    model: Law | Sequence[Law] | None = None,
    *,
    control: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> GrowthStudy:
    """Compare the groups, and fit `model` or the built-in laws. `options` are the fields of Settings."""
    settings = _checked(Settings(**options))
    chosen = [model] if isinstance(model, str | GrowthLaw) else model or ()
    laws = list({law.name: law for law in map(find_law, chosen)}.values())
    dataset = _dataset(data, settings)
    subjects, control = dataset.subjects, find_control(dataset.subjects, control)
    if settings.population:
        check_population(subjects)
    groups, treatment = compare_arms(
        subjects, control, find_start(subjects, settings.start), settings.endpoint
    )
    limits = np.concatenate([series.sizes[series.censored] for series in subjects])
    treatment = replace(treatment, limit_of_detection=float(limits.min()) if len(limits) else None)

    screening = screen(subjects, laws, settings.noise, treatment.start, progress)
    if settings.initial_size is not None:
        subjects = _starting_from(settings.initial_size, subjects)
    plan = dict.fromkeys(laws, subjects) or _default_plan(subjects, screening)
    laws = list(plan)
    results = _fit_all(plan, subjects, settings, screening, treatment.start, progress)
    fits, skipped, noise = list[Fit](), list[Skipped](), screening.noise if screening else None
    for outcomes in results.values():
        skipped += [one for one in outcomes if isinstance(one, Skipped)]
        if noise and (rivals := [one for one in outcomes if isinstance(one, Fit)]):
            widen_forecasts(rivals, noise, treatment.limit_of_detection or 0)
            fits += ranked(rivals)
    population: list[PopulationFit] = []
    if settings.population:
        population, failed = _fit_populations(
            laws, subjects, noise, control, treatment.start, settings.fix_initial, progress
        )
        skipped = failed + skipped
    if not (fits or groups or population):
        first = next(skip for skip in skipped if skip.subject is not None)
        possible = all(not obstacle(law, one, settings.fix_initial) for law in laws for one in subjects)
        raise (SolverError if possible and screening else InputError)(
            f"nothing in {dataset.source} could be fitted. Subject {first.subject!r}, {first.model}: "
            f"{first.reason}. Read as: {'; '.join(dataset.notes) or 'given'}"
        )
    study = GrowthStudy(dataset, settings, fits, skipped, control, groups, treatment, noise, population, ())
    return replace(study, warnings=list(cautions(study)))


def _checked(settings: Settings) -> Settings:
    if settings.method not in get_args(Method):
        raise unknown_name("method", settings.method, get_args(Method))
    if settings.noise not in get_args(NoiseChoice):
        raise unknown_name("noise", settings.noise, get_args(NoiseChoice))
    if settings.forecast is not None and not 0 < settings.forecast < math.inf:
        raise InputError(f"the forecast must reach a positive time ahead, not {settings.forecast}")
    for name, size in (("endpoint", settings.endpoint), ("initial size", settings.initial_size)):
        if size is not None and not 0 < size < math.inf:
            raise InputError(f"the {name} must be a positive size, not {size}")
    if settings.holdout is not None and settings.holdout < 0:
        raise InputError(f"cannot hold out {settings.holdout} times")
    if settings.trainer_options.keys() - (settings.trainer.options if settings.trainer else ()):
        raise InputError("epochs and the physics weight belong to the method pinn-paper")
    return replace(settings, fix_initial=settings.fix_initial or settings.initial_size is not None)


def _dataset(data: Any, settings: Settings) -> Dataset:
    if data is None or isinstance(data, str | Path | pd.DataFrame):
        data = V79 if data is None else read_growth(data)
    elif not isinstance(data, Dataset):
        data = Dataset("the given series", [data] if isinstance(data, Series) else list(data))
    if not data.subjects or not all(isinstance(one, Series) for one in data.subjects):
        raise InputError("the data must be a file, a DataFrame, a Dataset, or one or more Series")
    if len({series.subject for series in data.subjects}) < len(data.subjects):
        raise InputError("each Series needs a subject name of its own")
    signed = settings.noise != "proportional" and any((series.sizes < 0).any() for series in data.subjects)
    return replace(data, subjects=with_limits(data.subjects, signed))


def _starting_from(size: float, subjects: Sequence[Series]) -> list[Series]:
    """The subjects with this size at time 0, for p0 to be pinned to."""
    if early := [one.subject for one in subjects if (one.times <= 0).any()]:
        raise InputError(
            f"an initial size is that at time 0, before any measurement, but {listed(early, 3)} had one "
            "by then. --fix-initial pins p0 to the first measurement"
        )
    return [
        Series(
            [0, *one.times], [size, *one.sizes], one.subject, one.group, [False, *one.censored], one.animal
        )
        for one in subjects
    ]


def _default_plan(
    subjects: Sequence[Series], screening: Screening | None
) -> dict[GrowthLaw, Sequence[Series]]:
    """Every built-in law for every subject, but those that regrow only where they are needed."""
    regrowing = [series for series in subjects if screening and series.subject in screening.regrowing]
    return {
        law: regrowing if regrows(law) else subjects for law in LAWS.values() if regrowing or not regrows(law)
    }


def _fit_all(
    plan: Mapping[GrowthLaw, Sequence[Series]],
    subjects: Sequence[Series],
    settings: Settings,
    screening: Screening | None,
    start: float | None,
    progress: Progress,
) -> dict[str, list[Fit | Skipped]]:
    """What became of each law, by subject."""
    jobs: list[tuple[GrowthLaw, list[Series]]] = []
    results: dict[str, list[Fit | Skipped]] = {series.subject: [] for series in subjects}
    for law, members in plan.items():
        fittable = []
        for series in members:
            if reason := obstacle(law, series, settings.fix_initial) or (None if screening else NO_NOISE):
                results[series.subject].append(Skipped(series.subject, law.name, reason))
            else:
                fittable.append(series)
        jobs += batches(law, fittable, start)
    if screening is None:
        return results
    if settings.trainer:
        jobs = [(law, [series]) for law, batch in jobs for series in batch]
    stages = count(1)

    def attempt(job: tuple[GrowthLaw, list[Series]]) -> Sequence[Fit | Skipped]:
        return _attempt(
            *job, settings, screening, lambda: progress("Fitting", min(next(stages) / STAGES / len(jobs), 1))
        )

    # NumPy releases the interpreter's lock on large batches. TensorFlow brings its own threads.
    threaded = not settings.trainer and len(subjects) > 100
    with ThreadPoolExecutor(THREADS) as pool:
        for outcomes in pool.map(attempt, jobs) if threaded else map(attempt, jobs):
            for outcome in outcomes:
                results[str(outcome.subject)].append(outcome)
    return results


def _attempt(
    law: GrowthLaw,
    batch: Sequence[Series],
    settings: Settings,
    screening: Screening,
    advance: Callable[[], None],
) -> Sequence[Fit | Skipped]:
    """One subject's failure does not stop the rest."""
    try:
        return fit_batch(law, batch, settings, screening, advance)
    except SolverError as error:
        if len(batch) == 1:
            return [Skipped(batch[0].subject, law.name, str(error))]
    return [
        result for series in batch for result in _attempt(law, [series], settings, screening, lambda: None)
    ]


def _fit_populations(
    laws: Sequence[GrowthLaw],
    subjects: Sequence[Series],
    noise: NoiseModel | None,
    control: str | None,
    start: float | None,
    pinned: bool,
    progress: Progress,
) -> tuple[list[PopulationFit], list[Skipped]]:
    if noise is None:
        raise InputError(
            "a population fit needs a subject with at least three sizes, to tell noise from spread"
        )
    fits, failed = [], []
    for done, law in enumerate(laws):
        progress("Fitting the population", done / len(laws))
        try:
            fits.append(fit_population(law, subjects, noise, control, start, pinned))
        except (InputError, SolverError) as error:
            if len(laws) == 1:
                raise type(error)(f"no population fit of {law.name}: {error}") from error
            failed.append(Skipped(None, law.name, str(error)))
    return sorted(fits, key=lambda fit: fit.aic), failed
