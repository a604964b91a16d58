"""A user's own initial densities: a sum of shapes and of measured tables, held as plain data."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from tumor_model.domains import Domain
from tumor_model.equations.calculus import total
from tumor_model.equations.expression import ZERO, Expr, combine, number
from tumor_model.errors import InputError

MOST_SHAPES, FEWEST_MEASUREMENTS, MOST_MEASUREMENTS = 1000, 10, 5000
LARGEST_GAP = 0.3  # of the radius

Level = Annotated[float, Field(ge=0)]
Length = Annotated[float, Field(gt=0)]


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Uniform(_Shape):
    shape: Literal["uniform"]
    value: Level

    def formula(self, position: Sequence[Expr], radius: Expr) -> Expr:
        return number(self.value)


class Gaussian(_Shape):
    shape: Literal["gaussian"]
    peak: Level
    width: Length
    centre: Annotated[tuple[float, ...], Field(min_length=1, max_length=3)] = (0.0, 0.0)

    def _squared_distance(self, position: Sequence[Expr]) -> Expr:
        return total((a - b) ** 2 for a, b in zip_longest(position, self.centre, fillvalue=ZERO))

    def formula(self, position: Sequence[Expr], radius: Expr) -> Expr:
        return self.peak * combine("exp", -self._squared_distance(position) / (2 * number(self.width) ** 2))


class Ring(Gaussian):
    shape: Literal["ring"]  # type: ignore[assignment]
    radius: Length

    def _squared_distance(self, position: Sequence[Expr]) -> Expr:
        return (combine("sqrt", super()._squared_distance(position)) - self.radius) ** 2


class Rim(_Shape):
    shape: Literal["rim"]
    peak: Level
    width: Length

    def formula(self, position: Sequence[Expr], radius: Expr) -> Expr:
        return self.peak * combine(
            "exp", (combine("sqrt", total(a**2 for a in position)) - radius) / self.width
        )


class MeasuredDensity(_Shape):
    """A cubic spline through the square roots of the densities, so that its square is never negative."""

    shape: Literal["table"]
    x: list[float]
    y: list[float]
    values: Annotated[list[Level], Field(min_length=FEWEST_MEASUREMENTS, max_length=MOST_MEASUREMENTS)]
    smoothing: Level = 0.0  # the width of a Gaussian average over neighbouring measurements

    @cached_property
    def _root(self) -> Callable[[np.ndarray], np.ndarray]:
        from scipy.interpolate import RBFInterpolator
        from scipy.spatial.distance import cdist

        points, place = np.unique(np.c_[self.x, self.y], axis=0, return_inverse=True)
        values = np.bincount(place, self.values) / np.bincount(place)  # replicates are averaged
        if self.smoothing:
            near = np.exp(-cdist(points, points, "sqeuclidean") / (2 * self.smoothing**2))
            values = near @ values / near.sum(axis=1)
        return RBFInterpolator(points, np.sqrt(values), kernel="cubic")

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._root(points) ** 2

    def check_cover(self, name: str, domain: Domain) -> None:
        from scipy.spatial import KDTree

        points, gap = np.c_[self.x, self.y], LARGEST_GAP * domain.size / 2
        if (far := ~domain.contains(points) & (domain.distance(points) > 2 * gap)).any():
            raise InputError(
                f"initial {name}: the point {points[far][0].tolist()} lies far outside {domain.phrase}. "
                "Coordinates are in metres, from the disk's centre"
            )
        probes = domain.samples(2000)
        gaps = KDTree(points).query(probes)[0]
        if gaps.max() > gap:
            raise InputError(
                f"initial {name}: no measurement lies within {LARGEST_GAP} R of the point "
                f"{probes[gaps.argmax()].round(6).tolist()} m, so the density there would be a guess"
            )


Shape = Annotated[Uniform | Gaussian | Ring | Rim | MeasuredDensity, Field(discriminator="shape")]
Sum = Annotated[tuple[Shape, ...], Field(min_length=1, max_length=MOST_SHAPES)]
_SUM: TypeAdapter[Sum] = TypeAdapter(Sum)


def checked_shapes(name: str, shapes: Any, domain: Domain) -> tuple[Shape, ...]:
    try:
        checked = _SUM.validate_python([shapes] if isinstance(shapes, Mapping) else shapes)
    except ValidationError as error:
        fault = error.errors()[0]
        place = [f"shape {part + 1}" for part in fault["loc"][:1] if isinstance(part, int)]
        raise InputError(
            ": ".join([f"initial {name}", *place, *map(str, fault["loc"][2:3]), fault["msg"]])
        ) from error
    for shape in checked:
        if isinstance(shape, Gaussian) and any(shape.centre[domain.dimension :]):
            raise InputError(f"initial {name}: the centre has more coordinates than {domain.phrase}")
        if isinstance(shape, MeasuredDensity):
            if domain.dimension != 2:
                raise InputError(f"initial {name}: a table of x and y cannot fill {domain.phrase}")
            shape.check_cover(name, domain)
    return checked


def with_tables_read(name: str, unit: str, shapes: Any, folder: Path) -> Sequence[Any]:
    """Replace each `table = "FILE"` by the file's columns x, y and `name`."""

    def read(entry: Any) -> Any:
        if not isinstance(entry, Mapping) or "table" not in entry:
            return entry
        from tumor_model.tables import as_sheet, find_columns, listed

        sheet = as_sheet(folder / str(entry["table"]))
        wanted = {"x": "m", "y": "m", name: unit}
        found = find_columns(sheet, wanted)
        if len(found) < len(wanted):
            raise InputError(
                f"{sheet.source} needs the columns x, y and {name}. It has {listed(sheet.names)}"
            )
        sheet = sheet.rows(~np.isnan(sheet.numbers(found[name])))
        x, y, values = (sheet.numbers(found[column], required=True) for column in wanted)
        if (values < 0).any():
            raise InputError(f"{sheet.where(int(values.argmin()))}: the density {values.min():g} is negative")
        rest = {key: value for key, value in entry.items() if key != "table"}
        return {"shape": "table", "x": x.tolist(), "y": y.tolist(), "values": values.tolist(), **rest}

    return [read(entry) for entry in (shapes if isinstance(shapes, list) else [shapes])]
