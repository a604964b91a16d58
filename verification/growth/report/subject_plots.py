"""Figures of the fits to single subjects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from verification import figures
from verification.growth.cautions import fitted_sizes
from verification.growth.fitting import misfit, sizes_at
from verification.growth.results import TRAINERS, Findings, Fit
from verification.report import Picture, default_style, new_figure

COLOURS = (*figures.COLOURS[1:], "#882255", "#999933")  # black is for the measurements
RESIDUALS = {"additive": "measured − fitted", "proportional": "ln(measured / fitted)"}
PLAIN: dict[str, Any] = {"parse_math": False}  # users' names are never mathtext


def _colours(study: Findings) -> dict[str, str]:
    laws = sorted({fit.model for fit in study.fits})
    return {law: COLOURS[index % len(COLOURS)] for index, law in enumerate(laws)}


def _legend(figure: Any, colours: dict[str, str]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    for text in figure.legend(
        handles, colours, loc="outside upper center", ncols=5, frameon=False
    ).get_texts():
        text.set(**PLAIN)


def _draw_subject(axes: Any, fits: Sequence[Fit], colours: dict[str, str]) -> None:
    lead, series = fits[0], fits[0].series
    times = np.linspace(lead.start, lead.forecast[-1].time if lead.forecast else series.times[-1], 150)
    for fit in (fit for fit in fits if fit.adequate or fit is lead):
        sizes = sizes_at(fit.law, fit.parameters, times - fit.start)
        axes.plot(
            times, sizes, color=colours[fit.model], lw=2 if fit is lead else 0.9, zorder=2 + (fit is lead)
        )
    ahead, low, high = np.reshape([(one.time, one.low, one.high) for one in lead.forecast], (-1, 3)).T
    top = np.clip(np.nan_to_num(high.max(initial=0)), series.sizes.max(), 3 * series.sizes.max()) * 1.08
    axes.fill_between(ahead, low, np.minimum(high, 2 * top), color=colours[lead.model], alpha=0.18, lw=0)
    for shown, marker, face in ((~series.censored, "o", "black"), (series.censored, "v", "white")):
        axes.plot(series.times[shown], series.sizes[shown], marker, color="black", mfc=face, ms=3.5, zorder=4)
    if lead.noise.kind == "proportional":
        axes.set(yscale="log", ylim=(series.sizes.min() / 2, top * 1.3))
    else:
        axes.set_ylim(-0.03 * top, top)


@default_style()
def fit_picture(study: Findings, subjects: Sequence[Sequence[Fit]]) -> Picture:
    columns = min(3, len(subjects))
    rows = -(-len(subjects) // columns)
    figure, colours = new_figure(8, 4.2 if len(subjects) == 1 else 0.7 + 2.1 * rows), _colours(study)
    for index, fits in enumerate(subjects, 1):
        axes = figure.add_subplot(rows, columns, index)
        _draw_subject(axes, fits, colours)
        if len(study.data.subjects) > 1:
            title = fits[0].subject[:20] + (f" ({fits[0].group[:14]})" if fits[0].group else "")
            axes.set_title(title, fontsize=10, **PLAIN)
    figure.supxlabel(study.data.time_label[:60], fontsize=11, **PLAIN)
    figure.supylabel(study.data.size_label[:60], fontsize=11, **PLAIN)
    _legend(figure, colours)
    caption = (
        "Measurements, and the laws that fit them. The leading one is thick, with its 95% prediction band."
    )
    return Picture(figure, caption, dpi=120)


def _residuals(fit: Fit) -> np.ndarray:
    """Rows of time, fitted size and residual, for the sizes that were detected."""
    fitted = fitted_sizes(fit)
    return np.array([fit.series.times, fitted, misfit(fitted, fit.series, fit.noise)])[
        :, ~fit.series.censored
    ]


@default_style()
def residual_picture(study: Findings) -> Picture:
    figure = new_figure(8, 3.2)
    by_time, by_size = figure.subplots(1, 2, sharey=True)
    leads = [fits[0] for fits in study.by_subject.values()]
    colours = {law: colour for law, colour in _colours(study).items() if law in {fit.model for fit in leads}}
    for law, colour in colours.items():
        times, fitted, residuals = np.hstack([_residuals(fit) for fit in leads if fit.model == law])
        for axes, abscissa in ((by_time, times), (by_size, fitted)):
            axes.plot(abscissa, residuals, "o", color=colour, ms=3, alpha=0.7)
            axes.axhline(0, color="black", lw=0.7)
    by_time.set_xlabel(study.data.time_label[:60], **PLAIN)
    by_time.set_ylabel(RESIDUALS.get(leads[0].noise.kind, "residual, on the fitting scale"))
    by_size.set_xlabel("fitted size")
    _legend(figure, colours)
    return Picture(
        figure,
        "Residuals of each subject's first fit. A trend or a funnel speaks against the law or the noise.",
        120,
    )


@default_style()
def training_picture(study: Findings, fits: Sequence[Fit]) -> Picture:
    figure, colours = new_figure(8, 3.4), _colours(study)
    panels = figure.subplots(1, 2)
    for axes, part in zip(panels, ("data", "physics"), strict=True):
        for fit in fits:
            axes.plot(
                np.maximum(getattr(fit.training, f"{part}_loss"), 1e-30), color=colours[fit.model], lw=1
            )
        axes.set(yscale="log", ylabel=f"{part} loss", xlabel=TRAINERS[study.settings.method].iteration)
    _legend(figure, colours)
    return Picture(
        figure,
        "Training, on scaled sizes and times. A low loss alone proves nothing about the parameters.",
        120,
    )
