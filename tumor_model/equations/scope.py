"""What the names in a text mean: from syntax to arrays of expressions."""

import graphlib
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce

import numpy as np

from tumor_model.domains.domain import AXES
from tumor_model.equations import tensors
from tumor_model.equations.arithmetic import FUNCTIONS
from tumor_model.equations.expression import TIME, ZERO, Expr, combine, coordinate, normal, number
from tumor_model.equations.syntax import Syntax, parse
from tumor_model.equations.tensors import Mistake, Tensor, each, kind, require, tensor
from tumor_model.errors import unknown_name

MOST_PARTS = 200_000

# Functions that are written in terms of others.
SHORTHANDS: dict[str, tuple[Callable[..., Expr], int]] = {
    "ln": (lambda a: combine("log", a), 1),
    "log10": (lambda a: combine("log", a) / math.log(10), 1),
    "sech": (lambda a: 1 / combine("cosh", a), 1),
    "erfc": (lambda a: 1 - combine("erf", a), 1),
    "sign": (lambda a: combine("step", a) - combine("step", -a), 1),
    "mod": (lambda a, b: a - b * combine("floor", a / b), 2),
}
DERIVATIVES = ("dt", "dx", "dy", "dz", "dn", "grad", "div", "laplace")
CALLS = (*FUNCTIONS, *SHORTHANDS, *tensors.ALGEBRA, *DERIVATIVES, "initial")
RESERVED = frozenset({*AXES, TIME, "n", "pi", "Id", *DERIVATIVES})


class Scope:
    """`symbols` holds the fields, parameters and maps. `used` gathers the names that texts have used."""

    def __init__(
        self,
        axes: tuple[str, ...],
        symbols: Mapping[str, Tensor],
        definitions: Mapping[str, str],
        timed: bool,
    ) -> None:
        self.axes, self._timed = axes, timed
        self.used: set[str] = set()
        self.at_start: Callable[[Expr], Expr] | None = None  # what initial(…) does
        self._normal = tensor([normal(index) for index in range(len(axes))])
        self._values = {name: tensor(coordinate(name)) for name in (*axes, *([TIME] if timed else []))}
        self._values |= {"pi": tensor(number(math.pi)), "Id": tensors.identity(len(axes)), "n": self._normal}
        self._values |= symbols
        self._definitions = {name: parse(text, f"definitions.{name}") for name, text in definitions.items()}
        self._needs = {name: self._defined_in(syntax) for name, syntax in self._definitions.items()}
        self._values = {name: value for name, value in self._values.items() if name not in definitions}
        self._parts = 0
        try:
            self._sequence = list(graphlib.TopologicalSorter(self._needs).static_order())
        except graphlib.CycleError as error:
            circle = error.args[1]
            message = f"these definitions depend on each other: {' → '.join(circle[::-1][:8])}"
            raise self._definitions[circle[0]].mistake(message) from None

    def value(self, syntax: Syntax) -> Tensor:
        """That of an equation is its left side less its right."""
        needed = self._defined_in(syntax)
        for name in reversed(self._sequence):
            if name in needed:
                needed |= self._needs[name]
        self._parts = 0
        for name in self._sequence:
            if name in needed and name not in self._values:
                self._values[name] = self._lowered(self._definitions[name])
        return self._lowered(syntax)

    def plain(self, syntax: Syntax) -> Tensor:
        """Its value, with every derivative worked out."""
        try:
            return each(tensors.carried_out, self.value(syntax))
        except Mistake as mistake:
            raise syntax.mistake(str(mistake)) from None

    def scalar(self, syntax: Syntax) -> Expr:
        if (value := self.plain(syntax)).ndim:
            raise syntax.mistake(f"this must be a scalar, and is {kind(value)}")
        return value.item()

    def check_definitions(self) -> None:
        """Name the mistakes in those that nothing uses, too."""
        for name in self._sequence:
            if name not in self._values:
                self._values[name] = self._lowered(self._definitions[name])

    def _defined_in(self, syntax: Syntax) -> set[str]:
        return {name for name in _names(syntax) if name in self._definitions}

    def _lowered(self, syntax: Syntax) -> Tensor:
        if syntax.kind == "call" and syntax.text not in CALLS:
            if syntax.text in self._values:
                raise syntax.mistake(f"{syntax.text} is not a function: write a product with *")
            raise syntax.mistake(str(unknown_name("function", syntax.text, CALLS)))
        if not self.axes and (syntax.text in (*DERIVATIVES, *tensors.ALGEBRA) and syntax.kind == "call"):
            raise syntax.mistake("this must be a number, or an expression in the parameters")
        parts = [self._lowered(part) for part in syntax.parts]
        try:
            value = self._combined(syntax, parts)
        except Mistake as mistake:
            raise syntax.mistake(str(mistake)) from None
        self._parts += value.size
        if self._parts > MOST_PARTS:
            raise syntax.mistake(f"this has more than {MOST_PARTS:,} parts, which is the limit")
        if syntax.parts and any(e.op == "number" and not math.isfinite(e.label) for e in value.flat):
            raise syntax.mistake("this is not a finite number")
        return value

    def _combined(self, syntax: Syntax, parts: list[Tensor]) -> Tensor:
        match syntax.kind:
            case "number":
                return tensor(number(float(syntax.text)))
            case "name":
                return self._named(syntax.text)
            case "brackets":
                return parts[0]
            case "negative":
                return each(Expr.__neg__, parts[0])
            case "power":
                return each(Expr.__pow__, *(require(part, (0,), "^") for part in parts))
            case "list":
                return self._listed(parts)
            case "index":
                return reduce(self._indexed, parts)
            case "call":
                return self._called(syntax.text, parts)
        value = parts[0]
        for sign, part, place in zip(syntax.text or "=", parts[1:], syntax.parts[1:], strict=True):
            try:
                value = _arithmetic(sign, value, part)
            except Mistake as mistake:
                raise place.mistake(str(mistake)) from None
        return value

    def _named(self, name: str) -> Tensor:
        if name in self._values:
            self.used.add(name)
            return self._values[name]
        self._check_axis(name)
        if name in CALLS:
            raise Mistake(f"{name} needs an argument in brackets")
        raise Mistake(str(unknown_name("name", name, [*self._values, *self._definitions])))

    def _check_axis(self, name: str) -> None:
        if name == TIME and not self._timed:
            raise Mistake("without a duration the problem is steady, so it has no t. Give a duration")
        if name in AXES and name not in self.axes:
            raise Mistake(f"the domain has no {name}, only {' and '.join(self.axes)}")

    def _listed(self, parts: list[Tensor]) -> Tensor:
        if len(parts) != len(self.axes):
            raise Mistake(f"a vector has one entry a dimension: {len(self.axes)}, not {len(parts)}")
        if len({part.shape for part in parts}) > 1 or parts[0].ndim > 1:
            raise Mistake("the entries must be all scalars, or all vectors")
        return np.stack(parts)

    def _indexed(self, value: Tensor, index: Tensor) -> Tensor:
        if not value.ndim:
            raise Mistake("a scalar has no components")
        place = require(index, (0,), "an index").item()
        if place.op != "number" or place.label not in range(len(self.axes)):
            raise Mistake(f"an index is a whole number from 0 to {len(self.axes) - 1}")
        return tensor(value[int(place.label)])

    def _called(self, name: str, parts: list[Tensor]) -> Tensor:
        function, count = (tensors.ALGEBRA | SHORTHANDS).get(
            name, (partial(combine, name), FUNCTIONS.get(name, 1))
        )
        if len(parts) != count and not (name in ("min", "max") and len(parts) > 1):
            raise Mistake(f"{name} takes {('one argument', 'two arguments')[count - 1]}, not {len(parts)}")
        if name in tensors.ALGEBRA:
            return tensor(function(*parts))
        if name in DERIVATIVES:
            return self._differentiated(name, parts[0])
        if name == "initial":
            if self.at_start is None:
                raise Mistake("initial(…) has no meaning here")
            return each(self.at_start, each(tensors.carried_out, parts[0]))
        scalars = [require(part, (0,), name).item() for part in parts]
        return tensor(function(*scalars) if count == 1 else reduce(function, scalars))

    def _differentiated(self, name: str, value: Tensor) -> Tensor:
        value = tensors.differentiable(value)
        match name:
            case "grad":
                return tensors.grad(value, self.axes)
            case "div":
                return tensors.div(value, self.axes)
            case "laplace":
                return tensors.div(tensors.grad(value, self.axes), self.axes)
            case "dn":
                return tensors.dot(tensors.grad(require(value, (0, 1), name), self.axes), self._normal)
        self._check_axis(name[1])
        return tensors.along(value, name[1])


def _names(syntax: Syntax) -> Iterator[str]:
    if syntax.kind == "name":
        yield syntax.text
    for part in syntax.parts:
        yield from _names(part)


def _arithmetic(sign: str, left: Tensor, right: Tensor) -> Tensor:
    if sign in "+-=" and left.shape != right.shape:
        # "= 0" suits anything.
        if sign != "=" or not any(side.ndim == 0 and side.item() is ZERO for side in (left, right)):
            verb = {"+": "added to", "-": "taken from", "=": "set equal to"}[sign]
            raise Mistake(f"{kind(right)} is {verb} {kind(left)}")
    elif sign == "*" and left.ndim and right.ndim:
        raise Mistake(f"* is only by a scalar: for {kind(left)} times {kind(right)}, write dot(a, b)")
    elif sign == "/" and right.ndim:
        raise Mistake(f"nothing can be divided by {kind(right)}")
    return each(partial(combine, "-" if sign == "=" else sign), left, right)
