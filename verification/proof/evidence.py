"""What a study returns: claims that can fail, and the report section that shows them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verification.report import Picture, Section, Table, new_figure

Curves = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Claim:
    subject: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def holds(self) -> bool:
        low = -math.inf if self.at_least is None else self.at_least
        return bool(low <= self.value <= (math.inf if self.at_most is None else self.at_most))


@dataclass(frozen=True)
class Evidence:
    title: str
    parts: Sequence[str | Table | Picture]
    claims: Sequence[Claim]
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def failures(self) -> list[Claim]:
        return [claim for claim in self.claims if not claim.holds]

    @property
    def section(self) -> Section:
        rows = [[c.subject, c.value, c.at_least, c.at_most, "yes" if c.holds else "NO"] for c in self.claims]
        claims = Table(["claim", "measured", "at least", "at most", "holds"], rows)
        return Section(self.title, [*self.parts, *([claims] if rows else [])])

    def to_dict(self) -> dict[str, Any]:
        claims = [vars(claim) | {"holds": claim.holds} for claim in self.claims]
        return {"title": self.title, "claims": claims, **self.data}


def by_field(rows: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def observed_order(errors: Sequence[float]) -> float:
    """From the last two of a series in which the cell or step size halves."""
    return math.log2(errors[-2] / errors[-1])


@dataclass(frozen=True)
class Panel:
    title: str
    xlabel: str
    counts: Sequence[int]
    curves: Curves
    slope: float | None = None

    def table(self) -> Table:
        rows = [list(row) for row in zip(self.counts, *self.curves.values(), strict=True)]
        return Table([self.xlabel, *self.curves], rows, self.title)


def log_log(panels: Sequence[Panel], ylabel: str, caption: str) -> Picture:
    from verification.figures import COLOURS

    figure = new_figure(4.5 * max(len(panels), 1.4), 3.8)
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for index, (name, values) in enumerate(panel.curves.items()):
            style = {"color": COLOURS[index % len(COLOURS)], "marker": "osD^v<>p"[index % 8], "markersize": 4}
            axes.plot(panel.counts, np.maximum(values, 1e-16), label=name, **style)
        if panel.slope:
            counts, top = np.array(panel.counts), 2 * max(1e-16, *(v[-1] for v in panel.curves.values()))
            guide = top * (counts / counts[-1]) ** -float(panel.slope)
            axes.plot(counts, guide, "--", color="grey", label=f"order {panel.slope:g}")
        axes.set(xscale="log", yscale="log", xlabel=panel.xlabel, ylabel=ylabel, title=panel.title)
        axes.set_xticks(panel.counts, [f"{count:,}" for count in panel.counts])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", ncols=2, loc="lower left")
    return Picture(figure, caption)
