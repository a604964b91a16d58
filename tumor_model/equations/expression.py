"""Scalar expressions: the symbolic form that every solver and every check reads.

Equal expressions are one object, so `is` compares them, and a shared part is stored and evaluated once.
Unlike SymPy's, they keep the order in which they were written, and building one takes constant time
whatever a case file holds. Nothing here recurses, so a sum of a thousand doses is no trouble.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from tumor_model.equations.arithmetic import Value, apply

TIME = "t"
OPERATORS: dict[str, Callable[..., Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
}


class Expr:
    """A number, a leaf, or one of OPERATORS or FUNCTIONS applied to `args`.

    The `op` of a leaf is "parameter", "coordinate" (t too), "normal", "field" or "map". A field is one
    column, such as ux, and `by` lists the coordinates by which it is differentiated.
    """

    __slots__ = ("op", "args", "label", "by", "leaves", "__weakref__")
    __array_ufunc__ = None  # so that a NumPy number on the left defers to our operators
    op: str
    args: tuple["Expr", ...]
    label: Any  # a number's value or a leaf's name
    by: tuple[str, ...]
    leaves: frozenset["Expr"]  # those that it depends on

    @property
    def key(self) -> str:
        """A leaf as it is typed: "D", "x", "n[0]", "u" or "dx(u)"."""
        return "".join(f"d{axis}(" for axis in self.by) + str(self.label) + ")" * len(self.by)

    def leaves_of(self, *kinds: str) -> list["Expr"]:
        """In an order that is the same in every process."""
        return sorted((leaf for leaf in self.leaves if leaf.op in kinds), key=lambda leaf: leaf.key)

    @property
    def order(self) -> int:
        """That of the highest derivative of a field in it."""
        return max((len(leaf.by) for leaf in self.leaves if leaf.op == "field"), default=0)

    @staticmethod
    def apply_function(function: str, *values: Value) -> "Expr":
        return combine(function, *values)

    def __add__(self, other: Value) -> "Expr":
        return _binary("+", self, other)

    def __radd__(self, other: Value) -> "Expr":
        return _binary("+", other, self)

    def __sub__(self, other: Value) -> "Expr":
        return _binary("-", self, other)

    def __rsub__(self, other: Value) -> "Expr":
        return _binary("-", other, self)

    def __mul__(self, other: Value) -> "Expr":
        return _binary("*", self, other)

    def __rmul__(self, other: Value) -> "Expr":
        return _binary("*", other, self)

    def __truediv__(self, other: Value) -> "Expr":
        return _binary("/", self, other)

    def __rtruediv__(self, other: Value) -> "Expr":
        return _binary("/", other, self)

    def __pow__(self, other: Value) -> "Expr":
        return _binary("^", self, other)

    def __rpow__(self, other: Value) -> "Expr":
        return _binary("^", other, self)

    def __neg__(self) -> "Expr":
        return combine("neg", self)

    def __repr__(self) -> str:
        return f"<{self.op} of {', '.join(sorted(a.key for a in self.leaves))}>" if self.args else self.key

    def __reduce__(self) -> tuple:
        nodes = walk([self])
        place = {node: index for index, node in enumerate(nodes)}
        return _rebuilt, ([(n.op, [place[a] for a in n.args], n.label, n.by) for n in nodes],)


_KNOWN: WeakValueDictionary[tuple, Expr] = WeakValueDictionary()


def node(op: str, args: tuple[Expr, ...] = (), label: Any = None, by: tuple[str, ...] = ()) -> Expr:
    if (found := _KNOWN.get((op, args, label, by))) is None:
        found = _KNOWN[op, args, label, by] = Expr()
        found.op, found.args, found.label, found.by = op, args, label, by
        found.leaves = frozenset() if args or op == "number" else frozenset([found])
        for arg in args:
            if not arg.leaves <= found.leaves:
                found.leaves = arg.leaves if found.leaves <= arg.leaves else found.leaves | arg.leaves
    return found


def _rebuilt(rows: list[tuple]) -> Expr:
    nodes: list[Expr] = []
    for op, args, label, by in rows:
        nodes.append(node(op, tuple(nodes[index] for index in args), label, by))
    return nodes[-1]


def number(value: float) -> Expr:
    return node("number", label=float(value) + 0.0)


def parameter(name: str) -> Expr:
    return node("parameter", label=name)


def coordinate(name: str) -> Expr:
    return node("coordinate", label=name)


def normal(axis: int) -> Expr:
    return node("normal", label=f"n[{axis}]")


def field(column: str, *by: str) -> Expr:
    return node("field", label=column, by=tuple(sorted(by)))


ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)


def as_expr(value: Value) -> Expr:
    return value if isinstance(value, Expr) else number(value)


def _binary(op: str, left: Value, right: Value) -> Expr:
    known = all(isinstance(value, Expr | int | float | np.number) for value in (left, right))
    return combine(op, left, right) if known else NotImplemented


def combine(op: str, *values: Value) -> Expr:
    """Only what is exact is simplified: numbers, zeros, ones, signs and a − a."""
    args = tuple(map(as_expr, values))
    if all(arg.op == "number" for arg in args):
        with np.errstate(all="ignore"):
            return number(_operation(op)(*(np.float64(arg.label) for arg in args)))
    a, b = args[0], args[-1]
    match op:
        case "neg" if a.op == "neg":
            return a.args[0]
        case "neg" if a.op == "*" and a.args[0].op == "number":
            return combine("*", -a.args[0].label, a.args[1])
        case "*" | "/" if a.op == "neg":
            return -combine(op, a.args[0], b)
        case "*" | "/" if b.op == "neg":
            return -combine(op, a, b.args[0])
        case "+" | "-" if b is ZERO:
            return a
        case "+" | "-" if a is ZERO:
            return b if op == "+" else -b
        case "+" | "-" if b.op == "neg":
            return combine("-" if op == "+" else "+", a, b.args[0])
        case "-" if a is b:
            return ZERO
        case "*" | "/" if a is ZERO or (b is ZERO and op == "*"):
            return ZERO
        case "*" | "/" | "^" if b is ONE:
            return a
        case "*" | "/" if b is MINUS_ONE:
            return -a
        case "*" if a is ONE or a is MINUS_ONE:
            return b if a is ONE else -b
        case "/" if a is b:
            return ONE
        case "^" if b is ZERO:
            return ONE
    return node(op, args)


def _operation(op: str) -> Callable[..., Value]:
    return OPERATORS.get(op) or (lambda *values: apply(op, *values))


def walk(roots: Iterable[Expr], enter: Callable[[Expr], bool] = lambda part: True) -> list[Expr]:
    """Every part once, each after its arguments. Parts that `enter` refuses are left out, with theirs."""
    found: dict[Expr, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        part, entered = stack.pop()
        if entered:
            found[part] = None
        elif part not in found and enter(part):
            stack += [(part, True), *((arg, False) for arg in reversed(part.args))]
    return list(found)


def substitute(expression: Expr, changes: Mapping[Expr, Value]) -> Expr:
    """With some of its leaves replaced, all at once."""
    new = {leaf: as_expr(changes[leaf]) for leaf in expression.leaves if leaf in changes}
    changed = frozenset(new)
    for part in walk([expression], lambda part: bool(part.args) and not changed.isdisjoint(part.leaves)):
        new[part] = combine(part.op, *(new.get(arg, arg) for arg in part.args))
    return new.get(expression, expression)


class Program:
    """Expressions made ready to evaluate often, on numbers, arrays, tensors, UFL, SymPy or intervals.

    Call it with a value for the `key` of each of its `leaves`. A constant comes back as a plain float.
    """

    def __init__(self, expressions: Sequence[Expr]) -> None:
        parts = walk(expressions)
        slot = {part: index for index, part in enumerate(parts)}
        self.leaves = [part for part in parts if not part.args and part.op != "number"]
        self._inputs = [(slot[leaf], leaf.key) for leaf in self.leaves]
        self._start = [part.label if part.op == "number" else None for part in parts]
        self._outputs = [slot[expression] for expression in expressions]
        # Large arrays are dropped after their last use.
        last_use = {arg: part for part in parts for arg in part.args}
        last_use |= dict.fromkeys(expressions, ZERO)
        self._steps = [
            (
                slot[part],
                _step(part),
                [slot[arg] for arg in part.args],
                [slot[arg] for arg in part.args if last_use[arg] is part],
            )
            for part in parts
            if part.args
        ]

    def __call__(self, values: Mapping[str, Value]) -> list[Value]:
        slots = self._start.copy()
        for index, key in self._inputs:
            slots[index] = values[key]
        for index, step, args, spent in self._steps:
            slots[index] = step(*[slots[arg] for arg in args])
            for arg in spent:
                slots[arg] = None
        return [slots[index] for index in self._outputs]


def _step(part: Expr) -> Callable[..., Value]:
    if part.op in ("+", "-", "*", "neg"):
        return OPERATORS[part.op]
    operation, last = _operation(part.op), part.args[-1]
    # A whole exponent stays whole, so that every library takes it of a negative base.
    whole = part.op == "^" and last.op == "number" and last.label.is_integer() and abs(last.label) < 2**31

    def step(*values: Value) -> Value:
        if all(isinstance(value, float | int) for value in values):
            # Python's own floats raise on 1/0, and turn complex under a root.
            with np.errstate(all="ignore"):
                return float(operation(*map(np.float64, values)))
        return values[0] ** int(last.label) if whole else operation(*values)

    return step


def evaluate(expression: Expr, values: Mapping[str, Value]) -> Value:
    return Program([expression])(values)[0]
