"""Maps arranged on a page: a column for each time, or at one time side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colorizer import ColorizingArtist
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, BboxTransform, Transform

from tumor_model import Case
from verification.figures.labels import LARGEST_DRAWN, literal, time_label, with_unit
from verification.figures.panes import Pane
from verification.report import new_figure

FLATTEST, TALLEST = 0.25, 2.5  # a map's height over its width. Thinner domains are stretched


@dataclass(frozen=True, eq=False)
class Strip:
    """The maps of one solution, or of a difference. Strips with the very same `scale` share a colour bar."""

    name: str
    values: list[np.ndarray]  # for each pane: (times, points)
    scale: dict
    moves: list[np.ndarray] | None = None  # for each pane: (times, points, dimension)

    def draw(
        self, axes: Axes, panes: Sequence[Pane], which: int, time: int, onto: Transform | None = None
    ) -> ColorizingArtist:
        moves = self.moves[which][time] if self.moves else None
        return panes[which].draw(axes, self.values[which][time], self.scale, moves, onto)


def colour_scale(*values: np.ndarray, centred: bool = False) -> dict:
    """Keywords for `imshow`: one scale for all these values, centred on zero if they take both signs."""
    finite = np.concatenate([a[np.abs(a) < LARGEST_DRAWN] for a in values])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    reach = max(-low, high) or 1.0
    if centred or min(-low, high) > 0.01 * reach:
        return {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    return {"cmap": "viridis", "vmin": low, "vmax": max(high, low + 1e-6 * reach)}


def limits_of(panes: Sequence[Pane], which: int, strips: Sequence[Strip]) -> np.ndarray:
    """The corners of a view that holds the tissue wherever it moves."""
    pane = panes[which]
    moved = [pane.moved(strip.moves[which]).reshape(-1, 2) for strip in strips if strip.moves]
    places = np.concatenate([pane.bounds, *moved])
    return np.array([places.min(axis=0), places.max(axis=0)])


def proportion(limits: np.ndarray) -> float:
    width, height = np.ptp(limits, axis=0)
    return float(np.clip(height / width, FLATTEST, TALLEST))


def in_columns(
    case: Case, label: str, panes: Sequence[Pane], strips: Sequence[Strip], times: Sequence[float]
) -> Figure:
    # Laid out by hand, in inches, on one Axes: a layout engine, or an Axes a map, would triple the time.
    limits = [limits_of(panes, which, strips) for which in range(len(panes))]
    spans = np.array([np.ptp(view[:, 0]) * np.array([1, proportion(view)]) for view in limits])
    sizes = 1.2 * spans / max(spans[:, 0].max(), spans[:, 1].max() / 1.5)
    pitch, tops = (
        max(sizes[:, 0].max(), 0.8) + 0.08,
        np.r_[0, np.cumsum(np.maximum(sizes[:, 1], 0.95) + 0.08)],
    )
    left, right, top, bottom = 0.35 + 0.2 * (len(panes) > 1), 1.15, 0.3, 0.25
    width, height = left + pitch * len(times) + right, top + tops[-1] * len(strips) + bottom
    figure = new_figure(width, height, by_hand=True)
    page = figure.add_axes((0, 0, 1, 1), autoscale_on=False)
    page.set_axis_off()

    def place(x: float, down: float, across: float, tall: float) -> Bbox:
        return Bbox.from_bounds(x / width, 1 - (top + down + tall) / height, across / width, tall / height)

    def write(x: float, down: float, text: str, **style: object) -> None:
        figure.text(
            x / width, 1 - (top + down) / height, literal(text), {"ha": "center", "va": "center", **style}
        )

    for row, strip in enumerate(strips):
        start = row * tops[-1]
        write(0.17, start + tops[-1] / 2, strip.name, rotation=90)
        for which, (pane, (across, tall)) in enumerate(zip(panes, sizes, strict=True)):
            middle = start + (tops[which] + tops[which + 1]) / 2
            write(0.42, middle, pane.place, rotation=90, fontsize=8)
            for column in range(len(times)):
                box = place(left + (column + 0.5) * pitch - across / 2, middle - tall / 2, across, tall)
                onto = BboxTransform(Bbox(limits[which]), box) + page.transAxes
                image = strip.draw(page, panes, which, column, onto)
                page.add_artist(pane.boundary(bool(strip.moves))).set_transform(onto)
        sharing = [other for other in strips if other.scale is strip.scale]
        if strip is sharing[0]:
            bar = place(width - right + 0.1, start + 0.18, 0.12, len(sharing) * tops[-1] - 0.28)
            label_bar(figure.colorbar(image, figure.add_axes(bar.bounds)), label)
    for column, time in enumerate(times):
        write(left + (column + 0.5) * pitch, -0.12, case.when(time))
    write(left, height - top - 0.12, _extent(case, panes, limits), ha="left", fontsize=8, color="0.3")
    return figure


def _extent(case: Case, panes: Sequence[Pane], limits: Sequence[np.ndarray]) -> str:
    ends = {
        case.domain.axes[axis]: view[:, index]
        for pane, view in zip(panes, limits, strict=True)
        for index, axis in enumerate(pane.axes)
    }
    words = (f"{axis} from {low:.4g} to {high:.4g}" for axis, (low, high) in ends.items())
    return f"{', '.join(words)} {case.units.length}"


def side_by_side(
    case: Case, label: str, panes: Sequence[Pane], strips: Sequence[Strip], time: float
) -> Figure:
    limits = [limits_of(panes, which, strips) for which in range(len(panes))]
    shapes = [proportion(view) for view in limits]
    side = min(2.6, 9 / len(strips)) / max(1, max(shapes) / 1.3)
    figure = new_figure(max(side, 1.6) * len(strips) + 1.1, side * sum(shapes) + 0.55 * len(panes) + 1)
    grid = figure.subplots(len(panes), len(strips), sharey="row", squeeze=False, height_ratios=shapes)
    images = []
    for column, strip in zip(grid.T, strips, strict=True):
        for which, (axes, pane) in enumerate(zip(column, panes, strict=True)):
            image = strip.draw(axes, panes, which, 0)
            pane.frame(axes, limits[which], bool(strip.moves))
            across, up = (with_unit(case.domain.axes[axis], case.units.length) for axis in pane.axes)
            axes.set(xlabel=across, ylabel=up if strip is strips[0] else "", box_aspect=shapes[which])
            axes.spines[:].set_visible(False)
            axes.locator_params(nbins=4)
            words = [strip.name if which == 0 else "", pane.place]
            axes.set_title(literal(", ".join(filter(None, words))), fontsize=10)
        images.append(image)
    if not case.steady:
        figure.suptitle(literal(case.when(time)), fontsize=10)
    _bars_below(figure, grid, strips, images, label)
    return figure


def space_time(case: Case, label: str, x: np.ndarray, strips: Sequence[Strip], times: np.ndarray) -> Figure:
    figure = new_figure(min(3.2 * len(strips) + 1, 10), 3.6)
    grid, images = figure.subplots(1, len(strips), sharey=True, squeeze=False), []
    for axes, strip in zip(grid[0], strips, strict=True):
        across, up = np.meshgrid(x, times)
        if strip.moves:
            across = across + np.nan_to_num(strip.moves[0][..., 0], posinf=0, neginf=0)
        values = np.clip(strip.values[0], strip.scale["vmin"], strip.scale["vmax"])
        images.append(axes.pcolormesh(across, up, values, shading="gouraud", rasterized=True, **strip.scale))
        axes.set_xlabel(with_unit("x", case.units.length))
        axes.set_title(literal(strip.name), fontsize=10)
    grid[0, 0].set_ylabel(time_label(case))
    _bars_below(figure, grid, strips, images, label)
    return figure


def _bars_below(
    figure: Figure, grid: np.ndarray, strips: Sequence[Strip], images: Sequence[ColorizingArtist], label: str
) -> None:
    for index, (strip, image) in enumerate(zip(strips, images, strict=True)):
        sharing = [column for column, other in enumerate(strips) if other.scale is strip.scale]
        if index == sharing[0]:
            slender = 18 * len(sharing)
            bar = figure.colorbar(
                image, ax=grid[:, sharing], location="bottom", aspect=slender, shrink=0.9, pad=0.02
            )
            bar.ax.locator_params(nbins=4)
            label_bar(bar, label)


def label_bar(bar: Colorbar, label: str) -> None:
    bar.set_label(label, fontsize=9)
    bar.ax.ticklabel_format(scilimits=(-2, 4), useMathText=True, useOffset=False)
    bar.ax.tick_params(labelsize=8)
    bar.ax.yaxis.get_offset_text().set(fontsize=8, ha="left")
    bar.ax.xaxis.get_offset_text().set(fontsize=8)
