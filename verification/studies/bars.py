"""A bar chart of sensitivities, with a panel for each quantity."""

from collections.abc import Mapping

import numpy as np

from verification.figures import COLOURS
from verification.report import Picture, new_figure
from verification.studies.quantities import LABELS

LEADING = 8


def bar_chart(series: Mapping[str, Mapping[str, Mapping[str, float | None]]], caption: str) -> Picture:
    """`series` maps a measure to its value for each parameter and quantity. The first sets the order."""
    first = next(iter(series.values()))
    keys = [key for key in LABELS if any(row.get(key) is not None for row in first.values())]
    rows = max(1, -(-len(keys) // 2))
    figure = new_figure(9, 2.5 * rows)
    height = 0.8 / len(series)
    for index, key in enumerate(keys, 1):
        axes = figure.add_subplot(rows, 2, index)
        names = sorted(first, key=lambda name: -abs(first[name].get(key) or 0))[:LEADING]  # noqa: B023
        for offset, (label, values) in enumerate(series.items()):
            lengths = [values[name].get(key) or 0 for name in names]
            axes.barh(
                np.arange(len(names)) + offset * height,
                lengths,
                height,
                color=COLOURS[2 - offset],
                label=label,
            )
        axes.set_yticks(np.arange(len(names)) + 0.4 - height / 2, names)
        axes.invert_yaxis()
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_title(LABELS[key], fontsize="medium")
        if index == 1 and len(series) > 1:
            axes.legend(frameon=False)
    return Picture(figure, caption)
