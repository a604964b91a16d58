"""A traced model of species in tissue, typed out in the problem language."""

from collections.abc import Mapping, Sequence
from typing import Any

from tumor_model.domains.domain import AXES
from tumor_model.equations.calculus import total
from tumor_model.equations.definition import Definition, TypedEvent, validated
from tumor_model.equations.expression import ZERO, Expr, coordinate, field, node, parameter, substitute
from tumor_model.equations.printing import as_text, unused_name
from tumor_model.equations.problem import Map
from tumor_model.library.tissue.formulas import shape_name, text_names
from tumor_model.library.tissue.initial_fields import MeasuredDensity, Shape
from tumor_model.library.tissue.model import MECHANICAL_MEANINGS, MECHANICAL_UNITS, RESERVED, Forcing, Model
from tumor_model.library.tissue.strain import FiniteStrain, SmallStrain

UNITS = {"length": "m", "time": "day"}


def unit_in(unit: str, dimension: int) -> str:
    """Densities keep their numbers in any dimension, so an area beside cells becomes a length or a volume."""
    return unit.replace("m²", ("m", "m²", "m³")[dimension - 1]) if "cell" in unit else unit


class TissueText:
    """`maps` gathers the measured starts that the definition names."""

    def __init__(
        self, model: Model, values: Mapping[str, float], forcing: Forcing | None, axes: tuple[str, ...]
    ) -> None:
        self._axes, self._absent = axes, {coordinate(axis): ZERO for axis in AXES if axis not in axes}
        self._model, self._values, self._names = model, values, text_names(model)
        self._taken = {*self._names.values(), *model.species_names, *RESERVED, shape_name(model)}
        self._definitions: dict[str, str] = {}
        self._sources, self._rim = (
            _by_field(f) for f in (forcing and forcing.sources, forcing and forcing.rim)
        )
        self.maps: dict[str, Map] = {}

    def definition(
        self,
        scenario: str,
        mean_shape: float,
        starts: Mapping[str, Sequence[Shape]],
        events: Sequence[TypedEvent],
    ) -> Definition:
        model = self._model
        self._definitions[shape_name(model)] = self._text(_of(model.scenarios[scenario]) / mean_shape)
        velocity = self._defined("v", f"-{self._factor(model.mechanics.mobility)}*grad(p)")
        strain = (FiniteStrain if model.finite_growth else SmallStrain)(self._defined)
        fields = {
            name: self._species(name, strain, velocity, starts.get(name)) for name in model.species_names
        }
        fields |= self._mechanics(strain, velocity)
        own_events = [
            {"at": [self._text(time) for time in event.at.expressions]}  # type: ignore[union-attr]
            | {name: self._text(_of(jump)) for name, jump in event.jumps}
            for event in model.events
            if event.at.expressions  # type: ignore[union-attr]
        ]
        parameters = {
            self._names[p.name]: {
                "value": self._values[p.name],
                "unit": unit_in(p.unit, len(self._axes)),
                "meaning": p.meaning,
            }
            for p in model.parameters
        }
        table = {"name": model.name, "duration": self._values["T"], "units": UNITS, "domain": {}}
        table |= {"parameters": parameters, "definitions": self._definitions, "fields": fields}
        return validated(Definition, table | {"events": [*own_events, *events], "summary": model.summary})

    def _species(
        self, name: str, strain: SmallStrain, velocity: str, start: Sequence[Shape] | None
    ) -> dict[str, Any]:
        species = self._model[name]
        transport = f" + {strain.divergence(f'{name}*{velocity}')}" if species.advected else ""
        diffusion = [strain.diffusion(self._names[species.diffusivity], name)] if species.diffusivity else []
        on_rim = f"{strain.normal_slope(name)} = {self._text(self._rim.get(name, ZERO))}"
        source = self._text(_of(species.reaction) + self._sources.get(name, ZERO))
        gains = " + ".join([*diffusion, strain.amount(source)])
        initial = total(self._start(name, shape) for shape in start) if start else _of(species.initial)
        return {
            "equation": f"dt({strain.amount(name)}){transport} = {gains}",
            "initial": self._text(initial),
            "boundary": {"all": on_rim} if diffusion else {},
            "meaning": species.meaning,
            "unit": unit_in(species.unit, len(self._axes)),
        }

    def _start(self, name: str, shape: Shape) -> Expr:
        if not isinstance(shape, MeasuredDensity):
            return shape.formula(list(map(coordinate, self._axes)), parameter(self._names["R"]))
        self.maps[label := self._new_name(f"{name}_measured")] = shape
        return node("map", label=label)

    def _mechanics(self, strain: SmallStrain, velocity: str) -> dict[str, dict[str, Any]]:
        law, factor = self._model.mechanics, self._factor
        volume = total(_of(s.volume) * field(s.name) for s in self._model.species if s.volume)
        volume_name = self._defined("V", self._text(volume))
        mu, lam, bulk = (
            self._defined(name, self._text(_of(coefficient)))
            for name, coefficient in (("mu", law.shear), ("lambda", law.stiffness), ("K", law.bulk))
        )
        swelling = f"{volume_name} - initial({volume_name})"
        stress = strain.stress(mu, lam, bulk, f"{factor(law.pressure_share)}*p", swelling)
        content = f"{factor(law.storage)}*p + {factor(law.uptake)}*{strain.dilation}"
        supply = self._text(self._sources.get("p", ZERO))
        fluid = {
            "equation": f"dt({content}) + {strain.divergence(velocity)} = {supply}",
            "initial": "0",
            "boundary": {"all": f"p = {self._text(self._rim.get('p', ZERO))}"},
        }
        solid: dict[str, Any] = {
            "vector": True,
            "equation": f"-div({stress}) = {self._vector(self._sources)}",
        }
        solid["displacement"] = self._model.finite_growth
        if (traction := self._vector(self._rim)) != "0":
            solid["boundary"] = {"all": f"dot({stress}, n) = {traction}"}
        return {
            "p": fluid | {"meaning": MECHANICAL_MEANINGS["p"], "unit": MECHANICAL_UNITS["p"]},
            "u": solid | {"meaning": MECHANICAL_MEANINGS["u"], "unit": MECHANICAL_UNITS["ux"]},
        }

    def _vector(self, data: Mapping[str, Expr]) -> str:
        entries = [self._text(data.get(column, ZERO)) for column in (f"u{axis}" for axis in self._axes)]
        return "0" if set(entries) == {"0"} else f"[{', '.join(entries)}]"

    def _factor(self, coefficient: Any) -> str:
        expression = _of(coefficient)
        return f"({self._text(expression)})" if expression.op in ("+", "-") else self._text(expression)

    def _text(self, expression: Expr) -> str:
        (text,), definitions = as_text([substitute(expression, self._absent)], self._taken)
        self._definitions |= definitions
        self._taken.update(definitions)
        return text

    def _new_name(self, wanted: str) -> str:
        self._taken.add(name := unused_name(wanted, self._taken))
        return name

    def _defined(self, wanted: str, text: str) -> str:
        self._definitions[name := self._new_name(wanted)] = text
        return name


def _of(formula: Any) -> Expr:
    return formula.expressions[0]


def _by_field(formula: Any) -> dict[str, Expr]:
    return dict(zip(formula.shape, formula.expressions, strict=True)) if formula else {}
