"""Figures as plain functions of Solutions. `solutions` maps each label to a Solution."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Circle

from tumor_model import Case, Solution
from tumor_model.errors import unknown_name
from tumor_model.norms import components, without_rigid_motion
from verification.report import new_figure

PIXELS = 101  # across the disk
MAP_FRACTIONS = (0.002, 0.05, 0.1, 0.2, 0.4, 1.0)  # of the time span
PITCH = 2.12  # between the centres of neighbouring maps, in radii
# Okabe and Ito's colours, which colour-blind readers can tell apart. The dashes survive greyscale.
COLOURS = ("#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":")

Curves = Mapping[str, tuple[np.ndarray, Mapping[str, np.ndarray]]]  # label: (abscissa, {field: ordinate})


def literal(text: str) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def columns_of(case: Case, field: str) -> tuple[str, ...]:
    known = components(case.fields) | {name: (name,) for name in case.fields}
    if field not in known:
        raise unknown_name("field", field, known)
    return known[field]


def axis_label(case: Case, field: str) -> str:
    unit = case.model.units[columns_of(case, field)[0]]
    return literal(("|u|" if field == "u" else field) + (f" ({unit})" if unit else ""))


def scalar(values: Mapping[str, np.ndarray], columns: Sequence[str]) -> np.ndarray:
    """A field's value, or its length if it has two components."""
    return values[columns[0]] if len(columns) == 1 else np.hypot(*(values[name] for name in columns))


def map_times(end: float) -> list[float]:
    return [fraction * end for fraction in MAP_FRACTIONS]


def pixels(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The centres of a map's pixels, row by row. Those beyond the rim are moved onto it."""
    side = ((np.arange(PIXELS) + 0.5) * 2 / PIXELS - 1) * case.domain.radius
    return case.domain.clip(*(a.ravel() for a in np.meshgrid(side, side)))


def colour_scale(*values: np.ndarray, centred: bool = False) -> dict:
    """Keywords for `imshow`: one scale for all these values, centred on zero if they take both signs."""
    finite = np.concatenate([a[np.abs(a) < 1e300] for a in values])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    reach = max(-low, high) or 1.0
    if centred or min(-low, high) > 0.01 * reach:
        return {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    return {"cmap": "viridis", "vmin": low, "vmax": max(high, low + 1e-6 * reach)}


def draw_disks(axes: Axes, maps: np.ndarray, scale: dict) -> list[AxesImage]:
    """A row of disks, one for each row of `maps`, which holds values at `pixels`."""
    images = []
    for index, values in enumerate(maps):
        centre = index * PITCH
        rim = axes.add_patch(Circle((centre, 0), 1, fill=False, linewidth=0.5, color="0.3"))
        square = np.clip(values, scale["vmin"], scale["vmax"]).reshape(PIXELS, PIXELS)
        image = axes.imshow(square, origin="lower", extent=(centre - 1, centre + 1, -1, 1), **scale)
        image.set_clip_path(rim)
        images.append(image)
    axes.set(xlim=(-PITCH / 2, (len(maps) - 0.5) * PITCH), ylim=(-PITCH / 2, PITCH / 2))
    axes.set_axis_off()
    return images


def _map_figure(
    case: Case,
    field: str,
    rows: Mapping[str, np.ndarray],
    times: Sequence[float],
    error: np.ndarray | None = None,
) -> Figure:
    # Laid out by hand, in inches: the cells are square, and a layout engine would triple the time.
    cell, left, right, top = 1.25, 0.35, 1.15, 0.3
    shared = colour_scale(*rows.values())
    strips = [(name, maps, shared) for name, maps in rows.items()]
    if error is not None:
        lengths = {"cmap": "Reds", "vmin": 0.0} if field == "u" else {}
        strips.append(("difference", error, colour_scale(error, centred=True) | lengths))
    width, height = left + cell * len(times) + right, top + cell * len(strips) + 0.22
    figure = Figure(figsize=(width, height))

    def place(x: float, row: float, across: float, down: float) -> Axes:
        bottom = height - top - (row + down) * cell
        return figure.add_axes((x / width, bottom / height, across / width, down * cell / height))

    images = []
    for row, (name, maps, scale) in enumerate(strips):
        axes = place(left, row, cell * len(times), 1)
        images.append(draw_disks(axes, maps, scale)[0])
        axes.text(-0.6 * PITCH, 0, literal(name), rotation=90, ha="center", va="center")
    under = -0.54 * PITCH  # a scale bar, one radius long
    axes.plot([-1, 0], [under, under], color="black", linewidth=1.5, clip_on=False, solid_capstyle="butt")
    axes.text(0.1, under, f"{1e3 * case.domain.radius:g} mm", fontsize=8, va="center")
    for index, time in enumerate(times):
        figure.axes[0].text(index * PITCH, 0.55 * PITCH, f"day {time:.4g}", ha="center")
    for first, count in [(0, len(rows))] + [(len(rows), 1)] * (error is not None):
        bar = figure.colorbar(images[first], place(width - right + 0.1, first + 0.12, 0.12, count - 0.24))
        bar.set_label(axis_label(case, field), fontsize=9)
        bar.ax.ticklabel_format(scilimits=(-2, 4), useMathText=True, useOffset=False)
        bar.ax.tick_params(labelsize=8)
        bar.ax.yaxis.get_offset_text().set(fontsize=8, ha="left")
    return figure


def _shared(solutions: Mapping[str, Solution]) -> tuple[Case, float]:
    return next(iter(solutions.values())).case, min(s.time_reached for s in solutions.values())


def field_maps(solutions: Mapping[str, Solution], field: str, times: Sequence[float] | None = None) -> Figure:
    """A row of maps for each solution and a column for each time, all on one colour scale."""
    case, end = _shared(solutions)
    times, columns = map_times(end) if times is None else times, columns_of(case, field)
    rows = {
        label: scalar(solution.evaluate_grid(*pixels(solution.case), times, columns), columns)
        for label, solution in solutions.items()
    }
    return _map_figure(case, field, rows, times)


@np.errstate(invalid="ignore", over="ignore")  # a candidate may hold NaN or anything else
def comparison_maps(
    candidate: Solution,
    reference: Solution,
    field: str,
    times: Sequence[float] | None = None,
    *,
    label: str = "PINN",
    aligned: bool = False,
) -> Figure:
    """Maps of the reference and the candidate on one colour scale, and of candidate minus reference.

    Rigid motion is removed from u, unless the candidate is `aligned` already.
    """
    case, end = _shared({"reference": reference, "candidate": candidate})
    times, columns = map_times(end) if times is None else times, columns_of(case, field)
    x, y = pixels(case)
    true, predicted = (s.evaluate_grid(x, y, times, columns) for s in (reference, candidate))
    gap = {name: predicted[name] - true[name] for name in columns}
    if field == "u" and not aligned:
        inside = 1.0 * (np.hypot(x, y) < case.domain.radius * (1 - 1e-9))
        gap["ux"], gap["uy"] = without_rigid_motion(x, y, inside, gap["ux"], gap["uy"])
        predicted = {name: true[name] + gap[name] for name in columns}
    rows = {"reference": scalar(true, columns), label: scalar(predicted, columns)}
    return _map_figure(case, field, rows, times, scalar(gap, columns))


def curve_panels(case: Case, curves: Curves, abscissa: str) -> Figure:
    """A panel for each field, with a line for each label."""
    fields = list(next(iter(curves.values()))[1])
    across = len(fields) if len(fields) < 4 else 3 if len(fields) in (5, 6, 9) else 4
    down = -(-len(fields) // across)
    figure = new_figure(max(2.5 * across, 4.5), 2.2 * down + 0.5)
    for index, field in enumerate(fields):
        axes = figure.add_subplot(down, across, index + 1, xlabel=abscissa, ylabel=axis_label(case, field))
        for line, (along, values) in enumerate(curves.values()):
            drawn = np.where(np.abs(values[field]) < 1e300, values[field], np.nan)
            colour, dashes = COLOURS[line % len(COLOURS)], DASHES[line % len(DASHES)]
            axes.plot(along, drawn, color=colour, linestyle=dashes, marker="." if len(along) < 16 else "")
        axes.ticklabel_format(axis="y", scilimits=(-2, 4), useMathText=True, useOffset=False)
        axes.spines[["top", "right"]].set_visible(False)
    labels = [literal(label) for label in curves]
    figure.legend(axes.lines, labels, loc="outside upper center", ncols=2 * across, frameon=False)
    return figure


def _scalars(case: Case, values: Mapping[str, np.ndarray], fields: Sequence[str] | None) -> dict:
    return {field: scalar(values, columns_of(case, field)) for field in fields or components(case.fields)}


def average_curves(solutions: Mapping[str, Solution], fields: Sequence[str] | None = None) -> Figure:
    """The mean of each field over the disk, against time."""
    curves = {}
    for label, solution in solutions.items():
        x, y, weights = solution.case.domain.quadrature(rings=8, angles=32)
        times = solution.time_reached * np.linspace(0, 1, 201) ** 2
        values = _scalars(solution.case, solution.evaluate_grid(x, y, times), fields)
        curves[label] = times, {field: value @ weights for field, value in values.items()}
    return curve_panels(_shared(solutions)[0], curves, "time (days)")


def profiles(
    solution: Solution,
    fields: Sequence[str] | None = None,
    times: Sequence[float] | None = None,
    angle: float = 45.0,
) -> Figure:
    """Each field along the diameter at `angle` degrees from the x axis, with a line for each time."""
    times = map_times(solution.time_reached) if times is None else times
    along = np.linspace(-1, 1, 401) * solution.case.domain.radius
    sampled = solution.evaluate_grid(
        along * np.cos(np.radians(angle)), along * np.sin(np.radians(angle)), times
    )
    values = _scalars(solution.case, sampled, fields)
    curves = {
        f"day {time:.4g}": (1e3 * along, {field: value[index] for field, value in values.items()})
        for index, time in enumerate(times)
    }
    return curve_panels(solution.case, curves, f"position at {angle:g}° (mm)")


def error_curves(times: np.ndarray, errors: Mapping[str, np.ndarray], tolerance: float) -> Figure:
    """Errors against time, on linear and on logarithmic time, which opens up the first day."""
    figure = new_figure(9.0, 3.4)
    linear, logarithmic = figure.subplots(1, 2, sharey=True)
    for axes, shown in ((linear, times >= 0), (logarithmic, times > 0)):
        for line, (field, values) in enumerate(errors.items()):
            style = {"color": COLOURS[line % len(COLOURS)], "marker": "." if len(times) < 16 else ""}
            axes.plot(times[shown], np.clip(values[shown], 1e-10, 1e10), label=literal(field), **style)
        axes.axhline(tolerance, color="0.4", linestyle="--", label="tolerance")
        axes.set(xlabel="time (days)", yscale="log")
        axes.spines[["top", "right"]].set_visible(False)
    linear.set_ylabel("relative error")
    # Given outright, since errors that are all NaN leave nothing to scale the axis by.
    first, last = (times[times > 0].min(), times.max()) if times.max() > 0 else (1, 1)
    logarithmic.set(xlim=(first / 2, last * 2), xscale="log")
    figure.legend(handles=list(linear.lines), loc="outside right center", frameon=False)
    return figure
