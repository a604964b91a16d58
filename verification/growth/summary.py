"""A study as tables, for the terminal and the report."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from verification.growth.results import Fit, Study
from verification.report import Table

NOT_IDENTIFIED = "not identified"


def number(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "no limit"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:g}" if abs(rounded) < 1e6 else f"{value:.{digits}g}"


def span(value: float, low: float, high: float) -> str:
    return number(value) + f" ({number(low)} to {number(high)})" * (not math.isnan(low))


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
    return NOT_IDENTIFIED + f" ({', '.join(limits)})" * bool(limits)


def _moment(fit: Fit, time: float) -> str:
    """A time to about a hundredth of the duration, however far from zero it is."""
    return f"{round(time, 2 - math.floor(math.log10(fit.series.times[-1] - fit.start))):.12g}"


def _landmark(fit: Fit, name: str, text: str) -> str:
    return "–" if name not in fit.identified else text if fit.identified[name] else NOT_IDENTIFIED


def _table(study: Study, fits: Sequence[Fit], rows: Sequence[dict[str, Any]], caption: str) -> Table:
    """Rows led by their subject and law, without the columns that say nothing."""
    many = len(study.data.subjects) > 1
    rows = [
        {"Subject": fit.subject if many else None, "Group": fit.group, "Law": fit.model} | row
        for fit, row in zip(fits, rows, strict=True)
    ]
    columns = [name for name in rows[0] if any(row[name] not in (None, "–") for row in rows)]
    return Table(columns, [[row[name] for name in columns] for row in rows], caption)


def parameter_table(study: Study, fits: Sequence[Fit]) -> Table:
    names = sorted(
        dict.fromkeys(name for fit in fits for name in fit.parameters), key=lambda name: name == "p0"
    )
    caption = "Parameters with 95% profile-likelihood intervals. p0 is the size at the first time."
    if study.settings.method != "least-squares":
        caption += " The estimates are the PINN's; the intervals belong to the least-squares optimum."
    return _table(study, fits, [{name: estimate(fit, name) for name in names} for fit in fits], caption)


def quality_table(study: Study, fits: Sequence[Fit]) -> Table:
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
    scale = "natural logarithms of sizes" if study.settings.noise == "proportional" else "sizes"
    return _table(study, fits, rows, f"Errors are in {scale}, from integrating each fit's parameters.")


def outlook_table(study: Study, fits: Sequence[Fit]) -> Table:
    rows = [
        {
            "Doubling time": _landmark(fit, "doubling_time", number(fit.doubling_time, 3)),
            "Halving time": _landmark(fit, "halving_time", number(fit.halving_time, 3)),
            "Inflection": fit.inflection
            and _landmark(
                fit, "inflection", f"{number(fit.inflection.size, 3)} at {_moment(fit, fit.inflection.time)}"
            ),
            "Forecast for": f"{(last := fit.forecast[-1]).time:.9g}",
            "Forecast": span(last.size, last.low, last.high),
        }
        for fit in fits
    ]
    caption = (
        "Doubling is from p0. The forecast's range holds a new measurement with 95% chance, if the law holds."
    )
    return _table(study, fits, rows, caption)


def check_table(study: Study, fits: Sequence[Fit]) -> Table:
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


def group_table(study: Study) -> Table:
    rows = [
        [
            rate.group,
            f"{rate.model} {rate.parameter}",
            rate.animals,
            number(rate.mean),
            number(rate.sd, 3),
            "control" if rate.group == study.control else span(rate.difference, rate.low, rate.high),
        ]
        for rate in study.groups
    ]
    caption = "Growth rates, one an animal. Welch's 95% intervals, not adjusted for the number of groups."
    return Table(["Group", "Rate", "Animals", "Mean", "SD", "Difference from control"], rows, caption)


def leading_fits(study: Study) -> list[Fit]:
    """Every fit of a lone subject; otherwise each subject's best, or all where none can be ranked."""
    subjects = study.by_subject
    return [
        fit
        for fits in subjects.values()
        for fit in (fits[:1] if len(subjects) > 1 and fits[0].rank else fits)
    ]


def headline(study: Study) -> str:
    wins = Counter(fit.model for fit in study.fits if fit.rank == 1)
    count, settings = len(study.by_subject), study.settings
    text = (
        f"{sum(fits[0].points for fits in study.by_subject.values())} measurements"
        + f" of {count} subjects" * (count > 1)
        + f", fitted by {settings.method} with {settings.noise} noise."
        + f" Entries left out: {len(study.data.left_out)}." * bool(study.data.left_out)
        + f" Fits not made: {len(study.skipped)}." * bool(study.skipped)
    )
    if count > 1 and wins:
        return f"{text} Best by AICc: {', '.join(f'{law} in {n}' for law, n in wins.most_common())}."
    close = [fit.model for fit in study.fits[1:] if fit.delta_aicc is not None and fit.delta_aicc < 2]
    rivals = f", with {' and '.join(close)} about as good" * bool(close)
    return f"{text} Best by AICc: {study.fits[0].model}{rivals}." if wins else text


def omissions(study: Study) -> list[list[Any]]:
    """Rows of line, subject and reason: for measurements that were left out, then fits that were not made."""
    laws: dict[tuple[str, str], list[str]] = {}
    for skip in study.skipped:
        laws.setdefault((skip.subject, skip.reason), []).append(skip.model)
    unfitted = [
        [None, subject, f"no {', '.join(names)} fit: {reason}"] for (subject, reason), names in laws.items()
    ]
    return [*unfitted, *([item.line, item.subject, item.reason] for item in study.data.left_out)]


def omission_table(study: Study, most: int) -> Table:
    rows = omissions(study)
    rest = f" The first {most} of {len(rows)}: report.json has all." * (len(rows) > most)
    return Table(["Line", "Subject", "Left out"], rows[:most], rest.strip())
