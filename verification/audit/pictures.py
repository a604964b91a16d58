"""Our versions of the paper's Figures 1 to 4, and the losses beside the true errors."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tumor_model import Solution
from verification import figures
from verification.audit.job import Audit
from verification.audit.measured import MeasuredRun
from verification.report import Picture, new_figure

LOSS_TERMS = ("total", "biology", "mechanics", "initial", "boundary")
FIGURE_3_DAYS = (0, 50, 100, 300, 500)
DPI = 100
REFERENCE, FAST, RECIPE = "reference", "fast PINN", "paper's recipe"


def solutions_of(audit: Audit, scenario: str) -> dict[str, Solution]:
    fast = {FAST: audit.fast[scenario].run} if scenario in audit.fast else {}
    return {REFERENCE: audit.references[scenario], RECIPE: audit.trainings[scenario].run} | fast


def _initial_maps(columns: Mapping[str, tuple[str, Mapping[str, Solution]]]) -> Figure:
    """A column for each (field, solutions), with its own colour scale, and a row for each solver."""
    solvers = [name for name in (REFERENCE, RECIPE, FAST) if all(name in s for _, s in columns.values())]
    figure = new_figure(2.1 * len(columns), 1.7 * len(solvers) + 0.9)
    grid = figure.subplots(len(solvers), len(columns), squeeze=False)
    for panels, (title, (field, solutions)) in zip(grid.T, columns.items(), strict=True):
        case = solutions[REFERENCE].case
        (pane,) = figures.panes_of(solutions[REFERENCE], field, [0])
        maps = [solutions[name].on_grid(pane.points, [0], [field])[field][0] for name in solvers]
        scale = figures.colour_scale(*maps, np.zeros(1))
        for axes, values in zip(panels, maps, strict=True):
            axes.set(aspect="equal")
            axes.set_axis_off()
            image = pane.draw(axes, values, scale)
            pane.frame(axes, pane.bounds)
        panels[0].set_title(title)
        bar = figure.colorbar(image, ax=panels, location="bottom", shrink=0.8, pad=0.02, aspect=12)
        bar.set_label(figures.axis_label(case, field), loc="left")
        bar.ax.locator_params(nbins=3)
    for axes, name in zip(grid[:, 0], solvers, strict=True):
        axes.text(-0.1, 0.5, name, rotation=90, ha="center", va="center", transform=axes.transAxes)
    return figure


def initial_state(audit: Audit) -> list[Picture]:
    macrophages = {scenario: ("M", solutions_of(audit, scenario)) for scenario in audit.references}
    others = {field: (field, solutions_of(audit, "uniform")) for field in ("C", "Tc", "N", "I")}
    return [
        Picture(_initial_maps(macrophages), "Figure 1: macrophages on day 0.", DPI),
        Picture(_initial_maps(others), "Figure 2: the other species on day 0 (uniform).", DPI),
    ]


def cancer_maps(audit: Audit, scenario: str) -> Picture:
    days = [day for day in FIGURE_3_DAYS if day <= audit.references[scenario].time_reached]
    figure = figures.field_maps(solutions_of(audit, scenario), "C", days)
    return Picture(figure, f"Figure 3, {scenario}: cancer cells, on one colour scale.", DPI)


def mean_curves(audit: Audit, scenario: str) -> Picture:
    figure = figures.average_curves(solutions_of(audit, scenario), ("C", "M", "Tc", "N", "I", "p"))
    return Picture(figure, f"Figure 4, {scenario}: means over the disk.", DPI)


def _lines(axes: Axes, epochs: list[int], curves: Mapping[str, list[float]]) -> None:
    for index, (name, values) in enumerate(curves.items()):
        style = {"color": figures.COLOURS[index], "linestyle": figures.DASHES[index % 4], "linewidth": 1.2}
        axes.loglog(epochs, values, label=name, marker="." if len(epochs) < 3 else "", **style)
    axes.spines[["top", "right"]].set_visible(False)


def losses_and_errors(trainings: Mapping[str, MeasuredRun], caption: str) -> Picture:
    figure = new_figure(10.0, 2.1 * len(trainings) + 1.0)
    grid = figure.subplots(len(trainings), 3, sharex=True, sharey="col", squeeze=False)
    for panels, (label, training) in zip(grid, trainings.items(), strict=True):
        epochs, losses = list(range(1, len(training.losses["total"]) + 1)), training.losses
        _lines(panels[0], epochs, {term: losses[term] for term in LOSS_TERMS})
        _lines(panels[1], epochs, {field: losses[f"equation {field}"] for field in training.errors})
        errors = {field: [row[field] for row in training.history.values()] for field in training.errors}
        _lines(panels[2], list(training.history), errors)
        panels[0].set_ylabel(label)
    titles = "loss terms", "loss of each equation", "true relative error"
    for top, bottom, title in zip(grid[0], grid[-1], titles, strict=True):
        top.set_title(title)
        bottom.set_xlabel("epoch")
        bottom.legend(loc="upper center", bbox_to_anchor=(0.5, -0.33), ncols=3, frameon=False, fontsize=8)
    return Picture(figure, caption, DPI)
