"""The fits of single subjects as tables, for the terminal and the report."""

import math
from collections.abc import Sequence
from typing import Any

from verification.growth.report.numbers import NOT_IDENTIFIED, number, span
from verification.growth.results import Findings, Fit
from verification.report import Table

SCALES = {"additive": "sizes", "proportional": "natural logarithms of sizes"}


def estimate(fit: Fit, name: str) -> str:
    if name not in fit.intervals:
        return f"{number(fit.parameters[name])} (pinned)" if name in fit.parameters else "–"
    low, high = fit.intervals[name].low, fit.intervals[name].high
    if fit.identified[name]:
        return span(fit.parameters[name], low, high)
    limits = [
        f"{word} {number(end, 2)}"
        for word, end in (("above", low), ("below", high))
        if 0 < abs(end) < math.inf
    ]
    return f"{NOT_IDENTIFIED} ({', '.join(limits)})" if limits else NOT_IDENTIFIED


def _moment(fit: Fit, time: float) -> str:
    """A time to about a hundredth of the duration, however far from zero it is."""
    return f"{round(time, 2 - math.floor(math.log10(fit.series.times[-1] - fit.start))):.12g}"


def _landmark(fit: Fit, name: str, text: str) -> str:
    return "–" if name not in fit.identified else text if fit.identified[name] else NOT_IDENTIFIED


def _law(fit: Fit) -> str:
    return fit.model if fit.adequate else f"{fit.model} (does not fit)"


def _table(study: Findings, fits: Sequence[Fit], rows: Sequence[dict[str, Any]], caption: str) -> Table:
    """Rows led by their subject and law, without the columns that say nothing."""
    many = len(study.data.subjects) > 1
    rows = [
        {"Subject": fit.subject if many else None, "Group": fit.group, "Law": _law(fit)} | row
        for fit, row in zip(fits, rows, strict=True)
    ]
    columns = [name for name in rows[0] if any(row[name] not in (None, "–") for row in rows)]
    return Table(columns, [[row[name] for name in columns] for row in rows], caption)


def parameter_table(study: Findings, fits: Sequence[Fit]) -> Table:
    names = sorted(
        dict.fromkeys(name for fit in fits for name in fit.parameters), key=lambda name: name == "p0"
    )
    origin = "the first time" if study.settings.initial_size is None else "time 0"
    caption = f"Parameters with 95% profile-likelihood intervals. p0 is the size at {origin}."
    if study.settings.trainer:
        caption += " The estimates are the PINN's; the intervals belong to the least-squares optimum."
    return _table(study, fits, [{name: estimate(fit, name) for name in names} for fit in fits], caption)


def quality_table(study: Findings, fits: Sequence[Fit]) -> Table:
    rows = [
        {
            "Rank": fit.rank,
            "ΔAICc": None if fit.delta_aicc is None else f"{fit.delta_aicc:.1f}",
            "Weight": None if fit.akaike_weight is None else f"{fit.akaike_weight:.2f}",
            "Points": fit.points,
            "RMSE": number(fit.rmse, 3),
            "Held-out RMSE": fit.holdout and f"{number(fit.holdout.rmse, 3)} (last {fit.holdout.points})",
        }
        for fit in fits
    ]
    noise = fits[0].noise
    scale = SCALES.get(noise.kind, f"asinh(size / {noise.crossover:.3g}), on which the noise is even")
    return _table(study, fits, rows, f"Errors are in {scale}, from integrating each fit's parameters.")


def _forecast(fit: Fit, limit: float) -> str:
    if not fit.forecast:
        return "none"
    last = fit.forecast[-1]
    if last.size < limit:
        return "undetected" if last.high <= limit else f"undetected (up to {number(last.high)})"
    return span(last.size, last.low, last.high)


def outlook_table(study: Findings, fits: Sequence[Fit]) -> Table:
    rows = [
        {
            "Doubling time": _landmark(fit, "doubling_time", number(fit.doubling_time, 3)),
            "Halving time": _landmark(fit, "halving_time", number(fit.halving_time, 3)),
            "Inflection": fit.inflection
            and _landmark(
                fit, "inflection", f"{number(fit.inflection.size, 3)} at {_moment(fit, fit.inflection.time)}"
            ),
            "Forecast for": f"{fit.forecast[-1].time:.9g}" if fit.forecast else None,
            "Forecast": _forecast(fit, study.treatment.limit_of_detection or 0),
        }
        for fit in fits
    ]
    laws = (
        "whichever of the fitted laws holds"
        if len(study.fits) > len(study.by_subject)
        else "if the law holds"
    )
    caption = f"Doubling is from p0. The forecast's range holds a new measurement with 95% chance, {laws}."
    return _table(study, fits, rows, caption)


def check_table(study: Findings, fits: Sequence[Fit]) -> Table:
    rows = [
        {
            "Agrees": "yes" if check.agrees else "NO",
            "RMSE, network's curve": number(check.network_rmse),
            "RMSE, PINN's parameters": number(fit.rmse),
            "RMSE, least squares": number((check.rss / fit.points) ** 0.5),
        }
        for fit in fits
        if (check := fit.least_squares)
    ]
    return _table(study, fits, rows, "Agreement: every parameter within 0.1%, or 1% of its standard error.")


def leading_fits(study: Findings) -> list[Fit]:
    """Every fit of a lone subject; otherwise each subject's best, or all where none can be ranked."""
    subjects = study.by_subject
    return [
        fit
        for fits in subjects.values()
        for fit in (fits[:1] if len(subjects) > 1 and fits[0].rank else fits)
    ]
