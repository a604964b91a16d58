"""`python docs/gallery/draw.py FOLDER` draws the pictures from FOLDER/NAME.run, and solves any it lacks."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colorizer import ColorizingArtist
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

import reference
from tumor_model import Solution, load_run
from tumor_model.domains.triangulation import surface
from verification.figures.layouts import colour_scale
from verification.figures.panes import focus, panes_of
from verification.report import default_style, new_figure

HERE = Path(__file__).parent
TOLERANCE = 1e-2  # about one step of the colour scale

# The field to draw, and when. An interval is drawn against all of its time.
SHOWN = {
    "glioma-disk": ("u", 1),
    "acid-invasion": ("T", None),
    "chemotaxis": ("u", 1.5),
    "gray-scott": ("v", None),
    "burgers": ("u", None),
    "allen-cahn": ("u", None),
    "four-holes": ("u", None),
    "radiotherapy-ball": ("u", 120),
    "sarcoma-mask": ("c", 100),
    "uniform": ("C", 100),
    "ring": ("M", 20),
    "clusters": ("M", 20),
    "boundary": ("M", 20),
    "osteosarcoma-outline": ("C", 110),
    "osteosarcoma-ball": ("C", 110),
    "finite-growth": ("C", 130),
}

AZIMUTH, ELEVATION = np.radians([-50, 20])
TOWARDS = np.array([np.cos(AZIMUTH), np.sin(AZIMUTH), np.tan(ELEVATION)]) * np.cos(ELEVATION)  # the viewer
RIGHT = np.array([-np.sin(AZIMUTH), np.cos(AZIMUTH), 0])
SCREEN = np.array([RIGHT, np.cross(TOWARDS, RIGHT)])
LIGHT = (TOWARDS + [0.3, 0.6] @ SCREEN) / np.sqrt(1 + 0.3**2 + 0.6**2)
TISSUE = np.array([0.93, 0.78, 0.74])


def run_of(name: str, folder: Path) -> Solution:
    if not (path := folder / f"{name}.run").exists():
        reference.solve(name, tolerance=TOLERANCE).save(path)
    return load_run(path)


def draw_surface(axes: Axes, corners: np.ndarray, behind: float = -np.inf) -> None:
    """The triangles where y is above `behind`, the farthest first, in a view that would hold all of them."""
    seen = corners.reshape(-1, 3) @ SCREEN.T
    corners = corners[corners[..., 1].max(axis=1) > behind]
    corners = corners[np.argsort(corners.mean(axis=1) @ TOWARDS)]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lit = np.abs(normals @ LIGHT) / np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
    colours = (0.4 + 0.6 * lit)[:, None] * TISSUE
    cut = np.maximum(corners, [-np.inf, behind, -np.inf])
    axes.add_collection(PolyCollection(cut @ SCREEN.T, color=colours, linewidths=0.2, zorder=0))
    axes.set(xlim=(seen[:, 0].min(), seen[:, 0].max()), ylim=(seen[:, 1].min(), seen[:, 1].max()), aspect=1)


def draw_cut(
    row: list[Axes], run: Solution, field: str, times: list[float], corners: np.ndarray
) -> ColorizingArtist:
    """A body, cut open across y, at each time."""
    pane, level = panes_of(run, field, times)[1], focus(run, field, times)[1]
    values = run.on_grid(pane.points, np.array(times, dtype=float), [field])[field]
    onto_screen = Affine2D(np.array([*np.c_[SCREEN[:, [0, 2]], level * SCREEN[:, 1]], [0, 0, 1]]))
    for axes, face in zip(row, values, strict=True):
        image = pane.draw(axes, face, colour_scale(values), onto=onto_screen + axes.transData)
        image.set(interpolation="bilinear", zorder=1)
        draw_surface(axes, corners, level)
    return image


def thumbnail(run: Solution, field: str, time: float | None) -> Figure:
    figure = new_figure(1.8, 1.8, by_hand=True)
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.96))
    axes.set_axis_off()
    domain, times = run.case.domain, np.array([run.time_reached if time is None else time], dtype=float)
    if domain.dimension == 1:
        x, times = np.linspace(*domain.bounds, 300), np.linspace(0, run.time_reached, 300)
        values = run.on_grid(x, times, [field])[field]
        axes.imshow(values, origin="lower", **colour_scale(values))
    elif domain.dimension == 2:
        (pane,) = panes_of(run, field, times)
        values = run.on_grid(pane.points, times, [field, *run.case.displacement])
        moves = np.stack([values[u][0] for u in run.case.displacement], 1) if run.case.displacement else None
        axes.set_aspect(1)
        pane.draw(axes, values[field][0], colour_scale(values[field]), moves)
        places = pane.bounds if moves is None else pane.moved(moves)
        pane.frame(axes, np.array([places.min(axis=0), places.max(axis=0)]), moves is not None)
    else:
        draw_cut([axes], run, field, list(times), surface(domain, 60)[0])
    return figure


def sarcoma(run: Solution) -> Figure:
    figure, times = new_figure(7, 2.3), [20, 60, 100]
    whole, *row = figure.subplots(1, 1 + len(times))
    corners = surface(run.case.domain, 80)[0]
    draw_surface(whole, corners)
    image = draw_cut(row, run, "c", times, corners)
    for axes, title in zip([whole, *row], ["the contour", *map(run.case.when, times)], strict=True):
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()
    figure.colorbar(image, ax=row, label="c", shrink=0.8)
    return figure


if __name__ == "__main__":
    runs = Path(sys.argv[1])
    with default_style():
        sarcoma(run_of("sarcoma-mask", runs)).savefig(HERE / "sarcoma.png", dpi=130)
        for name, (field, time) in SHOWN.items():
            thumbnail(run_of(name, runs), field, time).savefig(HERE / f"{name}.png", dpi=100)
