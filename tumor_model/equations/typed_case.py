"""A case whose equations were typed into a case file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tumor_model.domains import Domain, checked_domain
from tumor_model.domains.domain import AXES
from tumor_model.equations.building import build, scope_of, unknowns_of
from tumor_model.equations.case import Case, check_computable, checked_values
from tumor_model.equations.definition import Definition, Units, validated
from tumor_model.equations.parameters import Parameter
from tumor_model.equations.problem import Problem, Unknown
from tumor_model.equations.scope import RESERVED
from tumor_model.equations.starts import number_of
from tumor_model.errors import InputError
from tumor_model.maps.reading import MapFile
from tumor_model.maps.stored import StoredMap

DURATION = Parameter("duration", 1.0, "", "the time span", "", "(0, 1e100]")
LENGTHS = (*AXES, "radius", "centre")  # the keys of a domain that may hold expressions


@dataclass(frozen=True)
class TypedCase(Case):
    """`parameters` may be partial: the rest keep the definition's values."""

    definition: Definition
    parameters: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Mapping[str, Any], folder: Path = Path()) -> Self:
        """From the tables of a case file. Files that they name are read from `folder`, once and for all."""
        definition = validated(Definition, table)
        for name in (*definition.fields, *definition.parameters, *definition.definitions, *definition.maps):
            if name in RESERVED or name == DURATION.name or not re.fullmatch(r"[^\W\d]\w*", name):
                taken = ", ".join(sorted({*RESERVED, DURATION.name}))
                raise InputError(f"{name!r} cannot be a name: use letters, digits and _, and none of {taken}")
        numbers = cls(definition)._lengths[0]
        typed = {key: value for key, value in definition.domain.items() if value != numbers[key]}
        domain, maps = checked_domain(numbers, folder), {}
        for name, keys in definition.maps.items():
            with _naming_map(name):
                maps[name] = (
                    validated(MapFile, keys)
                    .read(name, folder, domain, whole=bool(typed))
                    .model_dump(mode="json")
                )
        return cls(definition.model_copy(update={"domain": domain.describe() | typed, "maps": maps}))

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", checked_values(self.declared, self.parameters))
        check_computable(self.parameters)

    def checked(self) -> Self:
        """Build the symbolic form now, so that every mistake is named before any work."""
        used = self.problem.scope.used | self._lengths[1] | self.definition.summary.names(self.problem.scope)
        if unused := [name for name in self.definition.parameters if name not in used]:
            raise InputError(
                f"no equation uses the parameter {', '.join(unused[:8])}. Is a term missing? Else delete it"
            )
        if unused := [name for name in self.definition.maps if name not in used]:
            raise InputError(
                f"no equation uses the map {', '.join(unused)}. Is a term missing? Else delete it"
            )
        return self

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def declared(self) -> tuple[Parameter, ...]:
        typed = self.definition.parameters.items()
        return tuple(Parameter(name, p.value, p.unit, p.meaning, "", "[-inf, inf]") for name, p in typed)

    @cached_property
    def domain(self) -> Domain:
        return checked_domain(self._lengths[0])

    @cached_property
    def _lengths(self) -> tuple[dict[str, Any], set[str]]:
        """The domain's table in numbers, and the parameters that it uses."""
        bare = self.definition.model_copy(update={"definitions": {}, "fields": {}})
        scope = scope_of(bare, (), {})

        def worked_out(value: Any, key: str) -> Any:
            if isinstance(value, Mapping):
                return {name: worked_out(entry, name) for name, entry in value.items()}
            if isinstance(value, list | tuple) and key != "points":
                return type(value)(worked_out(entry, key) for entry in value)
            typed = isinstance(value, str) and key in LENGTHS
            return number_of(value, f"domain.{key}", scope, self.parameters) if typed else value

        return worked_out(self.definition.domain, ""), scope.used

    @property
    def duration(self) -> float:
        return self.definition.duration or 0.0

    @cached_property
    def unknowns(self) -> tuple[Unknown, ...]:
        return unknowns_of(self.definition, self.domain.axes)

    @property
    def units(self) -> Units:
        return self.definition.units

    @property
    def current_definition(self) -> Definition:
        """With the parameters' present values."""
        typed = self.definition.parameters.items()
        values = {name: p.model_copy(update={"value": self.parameters[name]}) for name, p in typed}
        return self.definition.model_copy(update={"parameters": values})

    @cached_property
    def problem(self) -> Problem:
        maps = {}
        for name, stored in self.definition.maps.items():
            with _naming_map(name):
                maps[name] = validated(StoredMap, stored)
                maps[name].check_covers(self.domain)
        return build(self.current_definition, self.domain, maps)

    def with_parameters(self, /, **changes: float) -> Self:
        definition = self.definition
        if DURATION.name in changes:
            definition = definition.model_copy(
                update={"duration": DURATION.checked(changes.pop(DURATION.name))}
            )
        return replace(self, definition=definition, parameters={**self.parameters, **changes})

    def describe(self) -> dict[str, Any]:
        return {
            "definition": self.definition.model_dump(exclude_defaults=True),
            "values": dict(self.parameters),
        }


@contextmanager
def _naming_map(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"maps.{name}: {error}") from error
