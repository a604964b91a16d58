"""What a reader should know before trusting a study's numbers."""

import math
from collections.abc import Iterator

import numpy as np

from tumor_model.tables import listed
from verification.growth.fitting import misfit, sizes_at
from verification.growth.results import Fit, Study


def fitted_sizes(fit: Fit) -> np.ndarray:
    return sizes_at(fit.law, fit.parameters, fit.series.times - fit.start)


def _spread_trend(study: Study) -> float:
    """In standard deviations: the rank correlation of residuals' magnitudes with sizes, within subjects."""
    total, variance = 0.0, 0.0
    for fits in study.by_subject.values():
        fit = min(fits, key=lambda fit: fit.rss)
        fitted = fitted_sizes(fit)
        residuals = np.abs(misfit(fitted, fit.series.sizes, study.settings.noise))
        rounding = 1e-5 * (fitted.max() if study.settings.noise == "additive" else 1)
        if fit.points > 5 and fit.rmse > rounding:
            ranks = np.argsort(np.argsort([fitted, residuals]))
            total += np.ravel(np.corrcoef(ranks))[1] * (fit.points - 1)
            variance += fit.points - 1
    return total / math.sqrt(variance) if variance else 0.0


def cautions(study: Study) -> Iterator[str]:
    if study.disagreements:
        names = listed([f"{fit.subject}, {fit.model}" for fit in study.disagreements], 5)
        yield (
            f"The PINN and least squares disagree on {names}. Trust the one with the lower RMSE; "
            "intervals and bands are those of least squares."
        )
    trend = _spread_trend(study)
    if study.settings.noise == "additive" and trend > 2.5:
        yield "Residuals grow with size, so these intervals and bands may mislead: try --noise proportional."
    if study.settings.fix_initial:
        yield "The first measurement is taken as exact: intervals and bands leave out its error."
    if len({fit.model for fit in study.fits}) > 1 and (
        unscored := sum(math.isnan(fit.aicc) for fit in study.fits)
    ):
        yield f"{unscored} of {len(study.fits)} fits have too few points for AICc, and are not ranked."
    leaders = [fit.points for fit in study.fits if fit.rank == 1]
    if leaders and np.median(leaders) < 10:
        yield "With under 10 points a subject, AICc favours the simplest law even where growth is slowing."
    if len({rate.group for rate in study.groups}) > 1 and study.control is None:
        yield "Name a group with --control to compare the others with it."
    if lost := list(dict.fromkeys(name for rate in study.groups for name in rate.without_rate)):
        yield f"The group summary lacks {listed(lost, 8)}, with no measurable rate. That may bias it."
