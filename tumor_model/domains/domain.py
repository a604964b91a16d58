"""What every domain can do."""

from abc import abstractmethod
from functools import cached_property, lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tumor_model.domains.patches import BoundaryRule, Patch
from tumor_model.domains.rules import Rule, unit_points
from tumor_model.domains.symmetry import Symmetry, moves
from tumor_model.errors import InputError, unknown_name

AXES = ("x", "y", "z")
# Coordinates saved as float32 or with six digits land this far outside, relative to the largest of them.
ROUNDING = 2e-6
# By dimension: the nodes across the domain at fineness 1, for a rule that takes milliseconds to apply.
NODES_ACROSS = {1: 512, 2: 72, 3: 30}
# Lengths stay within these powers of ten, so that volumes and their inverses are ordinary floats.
SMALLEST, LARGEST = 1e-30, 1e30
# The narrowest feature, relative to the largest coordinate, that rounding leaves distinct.
NARROWEST = 10 * ROUNDING


def _number(value: Any) -> Any:
    if isinstance(value, bool | str | bytes):
        raise ValueError(f"must be a number, not {value!r:.40}")
    return value


Number = Annotated[float, Field(allow_inf_nan=False, ge=-LARGEST, le=LARGEST), BeforeValidator(_number)]


class Description(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Domain(Description):
    """A region of space. Each shape gives its bounds, measure, patches, inside and quadrature rule."""

    shape: str

    @property
    @abstractmethod
    def phrase(self) -> str:
        """For messages: "the disk of radius 0.5"."""

    @property
    @abstractmethod
    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner, in two rows."""

    @property
    @abstractmethod
    def measure(self) -> float:
        """The length, area or volume."""

    @property
    @abstractmethod
    def patches(self) -> dict[str, list[Patch]]:
        """The pieces of each named part of the boundary."""

    @abstractmethod
    def _inside(self, points: np.ndarray) -> np.ndarray:
        """Which points lie inside, with no allowance."""

    @abstractmethod
    def _rule(self, fineness: float) -> Rule:
        """Quadrature points, and positive weights on any scale."""

    def describe(self) -> dict[str, Any]:
        """JSON data from which `checked_domain` rebuilds the domain, with no other file."""
        return {key: value for key, value in self.model_dump(mode="json").items() if value not in (None, [])}

    @property
    def noun(self) -> str:
        return self.shape

    @property
    def dimension(self) -> int:
        return self.bounds.shape[1]

    @property
    def axes(self) -> tuple[str, ...]:
        return AXES[: self.dimension]

    @property
    def size(self) -> float:
        """The longest side of the bounds: a disk's diameter."""
        return float(np.ptp(self.bounds, axis=0).max())

    @property
    def parts(self) -> tuple[str, ...]:
        """The named parts of the boundary. They do not overlap, and "all" stands for their union."""
        return tuple(self.patches)

    @property
    def curved_parts(self) -> tuple[str, ...]:
        return tuple(part for part, patches in self.patches.items() if any(patch.curved for patch in patches))

    @property
    def allowance(self) -> float:
        """How far outside a point may lie and still count as on the boundary."""
        return ROUNDING * float(np.abs(self.bounds).max())

    def contains(self, points: ArrayLike) -> np.ndarray:
        """Which points count as in the domain. For a mask, those in its voxels do too."""
        return self.inside(points)

    def core(self, points: ArrayLike) -> np.ndarray:
        """Where a prediction must have a value. For a mask, that is in its voxels."""
        return self.inside(points)

    def inside(self, points: ArrayLike, rounding: bool = True) -> np.ndarray:
        """Which points lie within the boundary. Allowing for `rounding` is far slower. NaN lies outside."""
        points, (low, high) = self._checked(points), self.bounds
        found = ((points >= low - self.allowance) & (points <= high + self.allowance)).all(axis=1)
        doubtful = np.flatnonzero(found)[~self._inside(points[found])]
        found[doubtful] = rounding and self.distance(points[doubtful]) <= self.allowance
        return found

    def clip(self, points: ArrayLike) -> np.ndarray:
        """The points, with those outside moved to the nearest place on the boundary."""
        points = self._checked(points).copy()
        finite = np.flatnonzero(np.isfinite(points).all(axis=1))
        outside = finite[~self._inside(points[finite])]
        points[outside] = self.nearest(points[outside])
        return points

    def nearest(self, points: ArrayLike, part: str = "all") -> np.ndarray:
        """For each point, the nearest one on this part of the boundary."""
        points = self._checked(points)
        best, least = points.copy(), np.full(len(points), np.inf)
        for patch in self._patches_of(part):
            found = patch.nearest(points)
            gap = np.linalg.norm(found - points, axis=1)
            closer = gap < least
            best[closer], least[closer] = found[closer], gap[closer]
        return best

    def distance(self, points: ArrayLike, part: str = "all") -> np.ndarray:
        """How far each point is from this part of the boundary, on either side of it."""
        return np.linalg.norm(self.nearest(points, part) - self._checked(points), axis=1)

    def quadrature(self, fineness: float = 1) -> Rule:
        """Points, and positive weights that sum to 1. Twice the fineness halves the spacing."""
        points, weights = _remembered_rule(self, fineness)
        return points.copy(), weights / weights.sum()

    def boundary(self, part: str = "all", fineness: float = 1) -> BoundaryRule:
        """Points on a part, outward normals, and weights that sum to its measure (1 for a single point)."""
        spacing = self.size / (NODES_ACROSS[self.dimension] * fineness)
        rules = [patch.rule(spacing) for patch in self._patches_of(part)]
        return BoundaryRule(*map(np.concatenate, zip(*rules, strict=True)))

    def boundary_measure(self, part: str = "all") -> float:
        return sum(patch.measure for patch in self._patches_of(part))

    def samples(self, count: int, random: np.random.Generator | None = None) -> np.ndarray:
        """Points that each stand for the same share of the domain: evenly spread, or drawn from `random`."""
        drawn = count
        while True:
            points = self._cover(unit_points(drawn, self.dimension, random))
            points = points[self._inside(points)]
            if len(points) >= count:
                return points[np.linspace(0, len(points), count, endpoint=False).astype(int)]
            drawn = int(drawn * min(10, 1.01 * count / max(len(points), 1))) + 1

    def boundary_samples(
        self, count: int, part: str = "all", random: np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points that each stand for the same share of a part, and the outward normals there."""
        patches = self._patches_of(part)
        shares = np.cumsum([patch.measure for patch in patches])
        chosen = np.searchsorted(shares / shares[-1], unit_points(count, 1, random)[:, 0])
        points, normals = np.empty((2, count, self.dimension))
        for index, patch in enumerate(patches):
            here = chosen == index
            points[here], normals[here] = patch.at(unit_points(here.sum(), self.dimension - 1, random))
        return points, normals

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The turns and reflections, about the middle of the bounds, that leave the domain as it is."""
        centre = self.bounds.mean(axis=0)
        centre[np.abs(centre) < 1e-12 * self.size] = 0
        probes = {part: self.boundary(part, 0.5).points - centre for part in self.parts}
        found = []
        for name, matrix in moves(self.axes, centre):
            images = {
                part: other
                for part, offsets in probes.items()
                for other in self.parts
                # Far below any error that is graded, and above that of coordinates with ten digits.
                if self.distance(centre + offsets @ matrix.T, other).max() < 1e-9 * self.size
            }
            if len(images) == len(self.parts):
                found.append(Symmetry(name, matrix, centre, images))
        return tuple(found)

    def _cover(self, unit: np.ndarray) -> np.ndarray:
        """Map the unit cube evenly onto a region that holds the domain."""
        low, high = self.bounds
        return low + unit * (high - low)

    def _patches_of(self, part: str) -> list[Patch]:
        if part == "all":
            return [patch for patches in self.patches.values() for patch in patches]
        if part not in self.patches:
            raise unknown_name("part of the boundary", part, [*self.parts, "all"])
        return self.patches[part]

    def _checked(self, points: ArrayLike) -> np.ndarray:
        points = np.asarray(points, dtype=float)
        if points.shape[1:] != (self.dimension,):
            raise InputError(f"points in {self.phrase} have shape (n, {self.dimension}), not {points.shape}")
        return points

    def _check_extent(self) -> None:
        narrowest = np.ptp(self.bounds, axis=0).min()
        if narrowest < SMALLEST:
            raise ValueError(f"the {self.noun} must be at least {SMALLEST:g} across")
        if narrowest < NARROWEST * np.abs(self.bounds).max():
            raise ValueError(
                f"the {self.noun} is only {narrowest:g} across, which is lost in the rounding of coordinates "
                f"as large as {np.abs(self.bounds).max():g}: move the origin or rescale an axis"
            )


@lru_cache(maxsize=8)
def _remembered_rule(domain: Domain, fineness: float) -> Rule:
    return domain._rule(fineness)
