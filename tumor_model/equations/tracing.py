"""Running a user's Python function once, on symbols, to get its expression."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from tumor_model.equations.arithmetic import FUNCTIONS, Value
from tumor_model.equations.expression import ONE, ZERO, Expr, combine, evaluate, number
from tumor_model.equations.scope import SHORTHANDS


class Untraceable(TypeError):
    """The function did something that no expression can record."""


class Trace:
    """One tracing. `pinned` gathers the parameters whose numbers decided something: `if q.dose > 0`."""

    def __init__(self, constants: Mapping[str, float]) -> None:
        self._constants = constants
        self.pinned: set[str] = set()

    def symbol(self, expression: Expr) -> "Symbol":
        return Symbol(expression, self)

    def number(self, expression: Expr) -> float:
        if varying := sorted(leaf.key for leaf in expression.leaves if leaf.op != "parameter"):
            raise Untraceable(
                f"it needs a plain number where the value depends on {', '.join(varying)}. Use arithmetic "
                "and functions like s.exp, s.max and s.step, in place of `if`, `math` or SciPy"
            )
        self.pinned.update(leaf.key for leaf in expression.leaves)
        return evaluate(expression, self._constants)


def expression_of(value: Value) -> Expr:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Symbol):
        return value.expression
    if not isinstance(value, int | float | np.number | np.bool_):
        raise Untraceable(f"it gives or uses a {type(value).__name__} where a single value belongs")
    return number(float(value))


def _at_least(a: Expr, b: Expr) -> Expr:
    return combine("step", a - b)


def _function(name: str) -> Callable[..., Expr]:
    return lambda *args: combine(name, *args)


# By NumPy's names.
_OPERATIONS: dict[str, Callable[..., Expr]] = {
    **{name: _function(name) for name in FUNCTIONS},
    **{f"arc{name}": _function(f"a{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{name: function for name, (function, _) in SHORTHANDS.items()},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "positive": lambda a: a,
    "square": lambda a: a**2,
    "absolute": _function("abs"),
    "fabs": _function("abs"),
    "maximum": _function("max"),
    "minimum": _function("min"),
    "remainder": SHORTHANDS["mod"][0],
    "floor_divide": lambda a, b: combine("floor", a / b),
    "hypot": lambda a, b: combine("sqrt", a**2 + b**2),
    "expm1": lambda a: combine("exp", a) - 1,
    "log1p": lambda a: combine("log", 1 + a),
    "log2": lambda a: combine("log", a) / math.log(2),
    "expit": lambda a: (1 + combine("tanh", a / 2)) / 2,
    "heaviside": lambda a, at_zero: at_zero * combine("step", a) + (1 - at_zero) * (1 - combine("step", -a)),
    "greater_equal": _at_least,
    "less_equal": lambda a, b: _at_least(b, a),
    "greater": lambda a, b: 1 - _at_least(b, a),
    "less": lambda a, b: 1 - _at_least(a, b),
    "bitwise_and": operator.mul,
    "logical_and": operator.mul,
    "bitwise_or": _function("max"),
    "logical_or": _function("max"),
    "invert": lambda a: 1 - a,
    "where": lambda test, a, b: test * a + (1 - test) * b,
    "clip": lambda a, low, high: combine("min", combine("max", a, low), high),
    "zeros_like": lambda a: ZERO,
    "ones_like": lambda a: ONE,
    "full_like": lambda a, value: value,
}


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands in for a number or an array, and records what is done to it."""

    shape = ()

    def __init__(self, expression: Expr, trace: Trace) -> None:
        self.expression, self._trace = expression, trace

    @staticmethod
    def apply_function(function: str, *values: Value) -> "Symbol":
        trace = next(value for value in values if isinstance(value, Symbol))._trace
        arguments = list(map(expression_of, values))
        many = function in ("min", "max")
        return Symbol(
            reduce(_OPERATIONS[function], arguments) if many else _OPERATIONS[function](*arguments), trace
        )

    def _called(self, function: Any, values: tuple[Value, ...], options: dict[str, Any]) -> Value:
        if function.__name__ in _OPERATIONS and options.keys() <= {"out", "dtype"}:
            return Symbol(_OPERATIONS[function.__name__](*map(expression_of, values)), self._trace)
        return function(
            *(float(value) if isinstance(value, Symbol) else value for value in values), **options
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Value, **options: Any) -> Value:
        if method != "__call__":
            raise Untraceable(f"it uses {ufunc.__name__}.{method}, which needs whole arrays")
        if any(isinstance(target, np.ndarray) for target in options.get("out", ())):
            options = {}  # as in total = np.zeros(x.shape); total += …
        return self._called(ufunc, values, options)

    def __array_function__(self, function: Any, types: Any, values: tuple, options: dict[str, Any]) -> Value:
        if function is np.shape:
            return self.shape
        if not any(isinstance(value, Symbol) for value in values):
            raise Untraceable(f"it uses {function.__name__}, which needs whole arrays")
        return self._called(function, values, options)

    def __float__(self) -> float:
        return self._trace.number(self.expression)

    def __bool__(self) -> bool:
        return bool(float(self))

    def __int__(self) -> int:
        return int(float(self))

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)
