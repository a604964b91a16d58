"""Flat views of a domain: all of it in two dimensions, and three slices in three."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.colorizer import ColorizingArtist
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Transform
from scipy.ndimage import binary_dilation

from tumor_model import Solution
from tumor_model.domains import Domain
from tumor_model.domains.rules import lattice
from verification.figures.labels import LARGEST_DRAWN, columns_of, scalar

PIXELS = {2: 141, 3: 81}  # along each side of a map, by the domain's dimension
PLANES = ((0, 1), (0, 2), (1, 2))
SURVEYED = 4000  # points at which a field is looked at, to place its slices


@dataclass(frozen=True, eq=False)
class Pane:
    axes: tuple[int, int]  # the coordinates that run across it and up it
    place: str  # of a slice, as in "z = 0"
    bounds: np.ndarray
    shown: np.ndarray  # which pixels lie in the domain, or next to it
    points: np.ndarray  # theirs, with those outside moved onto the boundary
    outline: Path

    def draw(
        self,
        axes: Axes,
        values: np.ndarray,
        scale: dict,
        moves: np.ndarray | None = None,
        onto: Transform | None = None,
    ) -> ColorizingArtist:
        """Values at `points`, cut to the domain, or with the tissue displaced by `moves`.

        `onto` places it, if the axes' own coordinates are not the domain's.
        """
        onto = onto or axes.transData
        colours = self._image(np.clip(values, scale["vmin"], scale["vmax"]), np.nan)
        if moves is not None:
            x, y = (self._image(along, 0.0) for along in self.moved(moves).T)
            return axes.pcolormesh(x, y, colours, shading="gouraud", rasterized=True, transform=onto, **scale)
        half = np.ptp(self.bounds, axis=0) / (len(self.shown) - 1) / 2
        extent = (self.bounds + [-half, half]).T.ravel()
        image = axes.imshow(
            colours,
            origin="lower",
            extent=tuple(extent),
            aspect=axes.get_aspect(),
            interpolation="nearest",
            transform=onto,
            **scale,
        )
        image.set_clip_path(self.outline, onto)
        return image

    def frame(self, axes: Axes, limits: np.ndarray, displaced: bool = False) -> None:
        axes.add_artist(self.boundary(displaced))
        axes.set(xlim=limits[:, 0], ylim=limits[:, 1])

    def boundary(self, displaced: bool) -> PathPatch:
        """The boundary, which is dashed where the tissue has left it."""
        style = {"linestyle": (0, (4, 3)), "color": "0.6"} if displaced else {"color": "0.3"}
        return PathPatch(self.outline, fill=False, linewidth=0.5, zorder=3, clip_on=False, **style)

    def nearest(self, places: np.ndarray) -> np.ndarray:
        """For places in the pane's plane, which of `points` is drawn there."""
        last = len(self.shown) - 1
        cells = np.rint((places - self.bounds[0]) / np.ptp(self.bounds, axis=0) * last)
        across, up = cells.clip(0, last).astype(int).T
        return self._image(np.arange(len(self.points)), 0)[up, across]

    def moved(self, moves: np.ndarray) -> np.ndarray:
        return (self.points + np.where(np.abs(moves) < LARGEST_DRAWN, moves, 0))[..., self.axes]

    def _image(self, values: np.ndarray, elsewhere: float) -> np.ndarray:
        image = np.full(self.shown.shape, elsewhere)
        image[self.shown] = values
        return image


def panes_of(solution: Solution, field: str, times: Sequence[float] | np.ndarray) -> list[Pane]:
    domain = solution.case.domain
    if domain.dimension == 2:
        return [_pane(domain, (0, 1), 0.0, PIXELS[2])]
    centre = focus(solution, field, times)
    return [_pane(domain, axes, centre[3 - sum(axes)], PIXELS[3]) for axes in PLANES]


@np.errstate(all="ignore")
def focus(solution: Solution, field: str, times: Sequence[float] | np.ndarray) -> np.ndarray:
    """A point in the domain, in round numbers, amid the places where a field departs from its usual value."""
    domain, columns = solution.case.domain, columns_of(solution.case, field)
    points = domain.samples(SURVEYED)
    values = scalar(solution.on_grid(points, times, columns), columns)
    departure = (values - np.median(values, axis=1, keepdims=True)) ** 2
    weights = np.nansum(departure / departure.sum(axis=1, keepdims=True), axis=0) + 1e-9
    step = 10 ** np.floor(np.log10(np.ptp(domain.bounds, axis=0) / 20))
    middle = domain.bounds.mean(axis=0)
    centre = weights @ points / weights.sum()
    centre = np.where(np.abs(centre - middle) < 0.03 * np.ptp(domain.bounds, axis=0), middle, centre)
    centre = np.round(centre / step) * step + 0.0
    # The centre of a hollow or bent shape lies outside it, which is fine while every slice still cuts it.
    if (np.abs(points - centre) < 0.02 * np.ptp(domain.bounds, axis=0)).mean(axis=0).min() > 0.01:
        return centre
    return points[weights.argmax()]


@lru_cache(maxsize=12)
def _pane(domain: Domain, axes: tuple[int, int], level: float, pixels: int) -> Pane:
    bounds = domain.bounds[:, axes]
    points = np.full((pixels**2, domain.dimension), level)
    points[:, axes] = lattice(bounds[0], bounds[1], pixels)
    inside = domain.inside(points).reshape(pixels, pixels)
    shown, near_outside = (binary_dilation(part, np.ones((3, 3))) for part in (inside, ~inside))
    # The outline is where the distance to the boundary, taken negative outside, passes through zero.
    depth = np.full(inside.shape, domain.size)
    depth[shown & near_outside] = domain.distance(points[(shown & near_outside).ravel()]) + 1e-9 * domain.size
    depth = np.pad(np.where(inside, depth, -depth), 1, constant_values=-domain.size)
    x, y = (np.pad(np.linspace(low, high, pixels), 1, mode="edge") for low, high in bounds.T)
    lines = contour_generator(x, y, depth, line_type="SeparateCode").lines(0)
    outline = Path.make_compound_path(*map(Path, *lines))
    place = f"{domain.axes[3 - sum(axes)]} = {level:.5g}" if domain.dimension == 3 else ""
    return Pane(axes, place, bounds, shown, domain.clip(points[shown.ravel()]), outline)
