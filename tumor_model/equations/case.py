"""A case: a problem with a number for every parameter. It is what commands and solvers take."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Protocol, Self

from tumor_model.domains import Domain
from tumor_model.equations.definition import Units
from tumor_model.equations.expression import Expr
from tumor_model.equations.parameters import Parameter
from tumor_model.equations.problem import Problem, Unknown
from tumor_model.equations.rigid_motion import RigidMotions, free_motions
from tumor_model.errors import InputError, unknown_name
from tumor_model.hashing import digest

EXTREME = 1e100  # its square is still a float


@dataclass(frozen=True)
class Breakdown:
    """The equations have no solution from where `measure`, an expression in the fields, reaches 1."""

    measure: Expr
    cause: str


@dataclass(frozen=True)
class Limit:
    """How far a solution strays from an assumption of its model."""

    name: str
    text: str
    figures: Mapping[str, float | None]


class Evaluable(Protocol):
    """What a case may ask of a Solution."""

    @property
    def time_reached(self) -> float: ...
    def on_grid(self, points: Any, times: Any, fields: Any, derivative: Any) -> Mapping[str, Any]: ...


class Case(ABC):
    """Generic code knows a case by these names alone. Its kinds are frozen dataclasses."""

    parameters: Mapping[str, float]

    @property
    @abstractmethod
    def name(self) -> str:
        """Short, for titles and folders."""

    @property
    @abstractmethod
    def declared(self) -> tuple[Parameter, ...]:
        """The parameters' defaults, units, meanings and ranges."""

    @property
    @abstractmethod
    def domain(self) -> Domain: ...

    @property
    @abstractmethod
    def duration(self) -> float:
        """0 if the problem is steady."""

    @property
    @abstractmethod
    def unknowns(self) -> tuple[Unknown, ...]: ...

    @property
    @abstractmethod
    def units(self) -> Units: ...

    @property
    @abstractmethod
    def problem(self) -> Problem:
        """The symbolic form. A run of format 1 may lack it: see `has_equations`."""

    @abstractmethod
    def with_parameters(self, /, **changes: float) -> Self:
        """A copy with other values. `duration` is always among the names that it takes."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The whole case as JSON values, with its equations as text."""

    def traced(self) -> Self:
        """The case as data alone, with any Python functions traced now. Public functions call it first."""
        return self

    @property
    def has_equations(self) -> bool:
        return True

    @property
    def labels(self) -> dict[str, str]:
        """What it is called, for other programs."""
        return {"name": self.name}

    @property
    def notes(self) -> tuple[str, ...]:
        """What every report on it must say."""
        return ()

    @property
    def breakdown(self) -> Breakdown | None:
        return None

    @property
    def length_scale(self) -> float:
        """Representations take points divided by this."""
        return 1.0

    @cached_property
    def scales(self) -> dict[str, float]:
        """Representations hold each column divided by this: a typical size only if a model gives one."""
        return dict.fromkeys(self.fields, 1.0)

    @property
    def steady(self) -> bool:
        return not self.duration

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns of a table of values, in order."""
        return tuple(column for unknown in self.unknowns for column in unknown.columns)

    @property
    def displacement(self) -> tuple[str, ...]:
        """The columns of the field that moves the tissue, if one does."""
        return next((unknown.columns for unknown in self.unknowns if unknown.displacement), ())

    @property
    def field_units(self) -> dict[str, str]:
        return {column: unknown.unit for unknown in self.unknowns for column in unknown.columns}

    @property
    def coordinate_units(self) -> dict[str, str]:
        """The columns of a table of points, in order, with their units."""
        return dict.fromkeys(self.domain.axes, self.units.length) | (
            {} if self.steady else {"t": self.units.time}
        )

    @property
    def changed(self) -> dict[str, float]:
        """The parameters that differ from their defaults."""
        return {
            p.name: self.parameters[p.name] for p in self.declared if self.parameters[p.name] != p.default
        }

    @property
    def identity(self) -> str:
        """A hash of its text. Cases that differ in anything have different ones."""
        return digest(self.describe())

    def free_motions(self, unknown: Unknown) -> RigidMotions:
        """Those that are no error in this field. A scalar has none."""
        return free_motions(self.problem, unknown)

    def negligible(self, column: str) -> float:
        """The size below which a column is known to be rounding noise, and counts as zero."""
        return 0.0

    def limits(self, solution: Evaluable) -> tuple[Limit, ...]:
        """What a report on this solution must say of the model's assumptions."""
        return ()

    def term(self, word: str, field: str = "") -> str:
        """The model's own name for a general notion, such as the balance of a field."""
        return f"{word} of {field}" if field else word

    def when(self, t: float) -> str:
        """A time in words: "day 3.5", or "t = 3.5" with any other unit after it."""
        return f"day {t:.4g}" if self.units.time == "day" else f"t = {t:.4g} {self.units.time}".strip()

    def __getstate__(self) -> dict[str, Any]:
        """Another process works out again what was cached."""
        return {part.name: getattr(self, part.name) for part in fields(self)}  # type: ignore[arg-type]


def checked_values(declared: tuple[Parameter, ...], given: Mapping[str, Any]) -> dict[str, float]:
    """A valid number for every parameter: the one `given`, or else its default."""
    known = {parameter.name: parameter for parameter in declared}
    for name in given:
        if name not in known:
            raise unknown_name("parameter", name, known)
    return {name: parameter.checked(given.get(name, parameter.default)) for name, parameter in known.items()}


def check_computable(values: Mapping[str, float]) -> None:
    for name, value in values.items():
        if EXTREME < abs(value) < float("inf"):
            raise InputError(f"{name} = {value:g} is too extreme to compute with: the limit is 1e±100")
