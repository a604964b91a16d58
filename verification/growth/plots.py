"""The figures of a growth report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from verification import figures
from verification.growth.cautions import fitted_sizes
from verification.growth.fitting import misfit, sizes_at
from verification.growth.results import Fit, Study
from verification.report import Picture, new_figure

COLOURS = figures.COLOURS[1:]  # black is for the measurements
PLAIN: dict[str, Any] = {"parse_math": False}  # users' names are never mathtext


def _colours(study: Study) -> dict[str, str]:
    laws = sorted({fit.model for fit in study.fits})
    return {law: COLOURS[index % len(COLOURS)] for index, law in enumerate(laws)}


def _legend(figure: Any, colours: dict[str, str]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    for text in figure.legend(
        handles, colours, loc="outside upper center", ncols=5, frameon=False
    ).get_texts():
        text.set(**PLAIN)


def _draw_subject(axes: Any, fits: Sequence[Fit], colours: dict[str, str], logarithmic: bool) -> None:
    lead, series = fits[0], fits[0].series
    times = np.linspace(lead.start, lead.forecast[-1].time, 150)
    for fit in fits:
        sizes = sizes_at(fit.law, fit.parameters, times - fit.start)
        axes.plot(
            times, sizes, color=colours[fit.model], lw=2 if fit is lead else 0.9, zorder=2 + (fit is lead)
        )
    ahead, _, low, high = np.array([list(vars(prediction).values()) for prediction in lead.forecast]).T
    top = np.clip(np.nan_to_num(high.max()), series.sizes.max(), 3 * series.sizes.max()) * 1.08
    axes.fill_between(ahead, low, np.minimum(high, 2 * top), color=colours[lead.model], alpha=0.18, lw=0)
    axes.plot(series.times, series.sizes, "o", color="black", ms=3.5, zorder=4)
    if logarithmic:
        axes.set(yscale="log", ylim=(series.sizes.min() / 2, top * 1.3))
    else:
        axes.set_ylim(-0.03 * top, top)


def fit_picture(study: Study, subjects: Sequence[Sequence[Fit]]) -> Picture:
    columns = min(3, len(subjects))
    rows = -(-len(subjects) // columns)
    figure, colours = new_figure(8, 4.2 if len(subjects) == 1 else 0.7 + 2.1 * rows), _colours(study)
    for index, fits in enumerate(subjects, 1):
        axes = figure.add_subplot(rows, columns, index)
        _draw_subject(axes, fits, colours, study.settings.noise == "proportional")
        if len(study.data.subjects) > 1:
            title = fits[0].subject[:20] + (f" ({fits[0].group[:14]})" if fits[0].group else "")
            axes.set_title(title, fontsize=10, **PLAIN)
    figure.supxlabel(study.data.time_label[:60], fontsize=11, **PLAIN)
    figure.supylabel(study.data.size_label[:60], fontsize=11, **PLAIN)
    _legend(figure, colours)
    caption = "Measurements and integrated fits. The leading fit is thick, with its 95% prediction band."
    return Picture(figure, caption, dpi=120)


def residual_picture(study: Study) -> Picture:
    figure = new_figure(8, 3.2)
    by_time, by_size = figure.subplots(1, 2, sharey=True)
    leads = [fits[0] for fits in study.by_subject.values()]
    colours = {law: colour for law, colour in _colours(study).items() if law in {fit.model for fit in leads}}
    for law, colour in colours.items():
        times, sizes, fitted = np.hstack(
            [[fit.series.times, fit.series.sizes, fitted_sizes(fit)] for fit in leads if fit.model == law]
        )
        for axes, abscissa in ((by_time, times), (by_size, fitted)):
            axes.plot(
                abscissa, misfit(fitted, sizes, study.settings.noise), "o", color=colour, ms=3, alpha=0.7
            )
            axes.axhline(0, color="black", lw=0.7)
    by_time.set_xlabel(study.data.time_label[:60], **PLAIN)
    by_time.set_ylabel(
        "ln(measured / fitted)" if study.settings.noise == "proportional" else "measured − fitted"
    )
    by_size.set_xlabel("fitted size")
    _legend(figure, colours)
    return Picture(
        figure,
        "Residuals of each subject's first fit. A trend or a funnel speaks against the law or the noise.",
        120,
    )


def group_picture(study: Study, most: int = 12) -> Picture:
    """Every animal's measurements, a panel a group."""
    groups = list(dict.fromkeys(rate.group for rate in study.groups))[:most]
    columns = min(4, len(groups))
    rows = -(-len(groups) // columns)
    figure = new_figure(8, 0.6 + 2.4 * rows)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, group in zip(panels, groups, strict=False):
        members = [series for series in study.data.subjects if series.group == group]
        lines = np.hstack([np.column_stack([[s.times, s.sizes], [np.nan, np.nan]]) for s in members])
        axes.plot(*lines, ".-", color=COLOURS[group == study.control], lw=0.8, ms=3, alpha=0.8)
        axes.set_title(f"{group[:20]} (n = {len(members)})", fontsize=10, **PLAIN)
    for axes in panels[len(groups) :]:
        axes.set_visible(False)
    figure.supxlabel(study.data.time_label[:60], fontsize=11, **PLAIN)
    figure.supylabel(study.data.size_label[:60], fontsize=11, **PLAIN)
    return Picture(figure, "Each animal's measurements, by group.", dpi=120)


def training_picture(study: Study, fits: Sequence[Fit]) -> Picture:
    figure, colours = new_figure(8, 3.4), _colours(study)
    panels = figure.subplots(1, 2)
    for axes, part in zip(panels, ("data", "physics"), strict=True):
        for fit in fits:
            axes.plot(
                np.maximum(getattr(fit.training, f"{part}_loss"), 1e-30), color=colours[fit.model], lw=1
            )
        axes.set(
            yscale="log", ylabel=f"{part} loss", xlabel="step" if study.settings.method == "pinn" else "epoch"
        )
    _legend(figure, colours)
    return Picture(
        figure,
        "Training, on scaled sizes and times. A low loss alone proves nothing about the parameters.",
        120,
    )
