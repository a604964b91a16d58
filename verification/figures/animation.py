"""A run as a GIF."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from tumor_model import Solution
from tumor_model.files import atomic_path
from verification.figures.curves import draw_lines, panel_grid
from verification.figures.labels import axis_label, literal, scalar, with_unit
from verification.figures.layouts import Strip, colour_scale, label_bar, limits_of, proportion
from verification.figures.maps import View
from verification.report import default_style, new_figure

FRAMES, FRAME_MILLISECONDS = 61, 100

type Painter = Callable[[int], None]  # draws one frame's map or line on the canvas


@default_style()
def save_animation(run: Solution, fields: Sequence[str], path: Path) -> None:
    """Its clock starts slowly, since most problems change fastest at first."""
    times = run.time_reached * np.linspace(0, 1, FRAMES) ** 2
    down, across = (len(fields), 3) if run.case.domain.dimension == 3 else panel_grid(len(fields))
    figure = new_figure(2.9 * across + 0.6, 2.4 * down + 0.4)
    views: list[tuple[View, list[Axes], Strip]] = []
    for field in fields:
        view = View(run, field, times.tolist(), run.time_reached)
        count = len(view.panes) or 1
        panels = [figure.add_subplot(down, across, len(views) * count + n + 1) for n in range(count)]
        views.append((view, panels, _framed(figure, panels, view, run)))
    clock, canvas = figure.suptitle(" "), FigureCanvasAgg(figure)
    frames: list[Image.Image] = []
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)  # drawn once: the axes cost more than the maps
    painters = [
        _painter(canvas, axes, view, strip, which)
        for view, panels, strip in views
        for which, axes in enumerate(panels)
    ]
    for frame, time in enumerate(times):
        canvas.restore_region(background)
        clock.set_text(literal(run.case.when(time)))
        figure.draw_artist(clock)
        for paint in painters:
            paint(frame)
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        # The first frame's colour bars hold every colour, and one palette keeps the frames from flickering.
        palette = frames[0] if frames else None
        frames.append(
            picture.quantize(method=Image.Quantize.MAXCOVERAGE, palette=palette, dither=Image.Dither.NONE)
        )
    with atomic_path(path) as scratch:
        frames[0].save(
            scratch,
            "GIF",
            save_all=True,
            append_images=frames[1:],
            duration=FRAME_MILLISECONDS,
            loop=0,
            optimize=False,
        )


def _framed(figure: Figure, panels: list[Axes], view: View, run: Solution) -> Strip:
    """Draws what stays the same in every frame, and returns what changes."""
    values, label = scalar(view.sample(run), view.columns), axis_label(run.case, view.field)
    strip = Strip("", view.split(values), colour_scale(values), view.moves(run))
    if not view.panes:
        axes, x = panels[0], _along(view, strip)
        draw_lines(axes, [(x.ravel(), values.ravel())])  # sets the limits
        axes.autoscale_view()
        axes.set(xlabel=with_unit("x", run.case.units.length), ylabel=label, autoscale_on=False)
        axes.lines[0].remove()
        return strip
    for which, (axes, pane) in enumerate(zip(panels, view.panes, strict=True)):
        limits = limits_of(view.panes, which, [strip])
        (image := strip.draw(axes, view.panes, which, 0)).set_visible(False)
        pane.frame(axes, limits, bool(strip.moves))
        axes.set(title=pane.place, box_aspect=proportion(limits))
        axes.set_axis_off()
    label_bar(figure.colorbar(image, ax=axes, shrink=0.75), label)
    return strip


def _along(view: View, strip: Strip) -> np.ndarray:
    return view.points[:, 0] + (strip.moves[0][..., 0] if strip.moves else 0 * strip.values[0])


def _painter(canvas: FigureCanvasAgg, axes: Axes, view: View, strip: Strip, which: int) -> Painter:
    def stamp(artist: Artist) -> None:
        canvas.figure.draw_artist(artist)
        artist.remove()

    values = strip.values[which]
    if not view.panes:
        x = _along(view, strip)
        return lambda frame: stamp(axes.plot(x[frame], values[frame], color="black")[0])
    if strip.moves:
        return lambda frame: stamp(strip.draw(axes, view.panes, which, frame))

    # A map that stays put covers the same pixels in every frame, so only their colours need change.
    canvas.get_renderer().clear()
    stamp(image := view.panes[which].draw(axes, np.zeros(values.shape[1]), strip.scale))
    pixels = np.asarray(canvas.buffer_rgba()).view(np.uint32)[..., 0]
    rows, columns = np.nonzero(np.asarray(canvas.buffer_rgba())[..., 3] == 255)
    places = axes.transData.inverted().transform(np.c_[columns + 0.5, len(pixels) - rows - 0.5])
    nearest = view.panes[which].nearest(places)

    def recolour(frame: int) -> None:
        pixels[rows, columns] = image.to_rgba(values[frame], bytes=True).view(np.uint32)[nearest, 0]

    return recolour
