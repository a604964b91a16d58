"""Where each function in an expression does anything, from bounds on its argument.

This is a second search for sharp inputs, for the check of a solution's balance. It shares only interval
arithmetic with the one that solvers use, and reasons otherwise: exp, tanh and sin change on the scale 1 of
their arguments, and a power on the scale of its base.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

import numpy as np

from tumor_model.domains import Domain
from tumor_model.equations.arithmetic import apply
from tumor_model.equations.expression import TIME, Expr, Program, combine, evaluate, walk
from tumor_model.equations.intervals import Bounds, bounds_of

SATURATING, WAVES, SWITCHES = ("exp", "tanh", "erf", "cosh"), ("sin", "cos", "tan"), ("step", "floor")
SATURATED = 25  # exp(−25) is 1e-11
STRIDE = 1.5  # of an argument, in one window: four Gauss points then give five digits or more
HALVINGS_IN_TIME, HALVINGS_IN_SPACE = 45, 27
MOST_IN_TIME, MOST_IN_SPACE = 100_000, 4000  # windows in doubt at once, for one function


class ActiveWindows:
    """`values` holds a number for every leaf but the coordinates."""

    def __init__(
        self, expressions: Iterable[Expr], values: Mapping[str, float], domain: Domain, duration: float
    ) -> None:
        self._values, self._domain, self._duration = values, domain, duration
        cuts, cubes = [np.zeros(0)], [np.zeros((0, domain.dimension + 1))]
        for function, gates in _functions(expressions):
            axes = {leaf.label for leaf in function.leaves_of("coordinate")}
            spatial = axes != {TIME}
            for low, high, is_last in self._search(function, gates if spatial else (), TIME in axes, spatial):
                if TIME in axes and (is_last or function.op not in SWITCHES):
                    cuts += [low[:, -1], high[:, -1]]
                if spatial:
                    cubes.append(np.c_[(low + high)[:, :-1] / 2, (high - low)[:, 0]])
        self.cuts = np.unique(np.concatenate(cuts))  # in time
        table = np.unique(np.concatenate(cubes), axis=0)
        self.centres, self.sides = table[:, :-1], table[:, -1]

    def _search(
        self, function: Expr, gates: tuple[Expr, ...], timed: bool, spatial: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        """The corners of windows in which it acts, level by level, and whether that level is the last."""
        domain, program = self._domain, Program([function, self._argument(function), *gates])
        low = np.r_[domain.bounds[0], 0.0][None]
        width = np.r_[np.full(domain.dimension, domain.size), self._duration]
        halved = np.r_[np.full(domain.dimension, spatial), timed]
        shifts = np.array(list(product(*([0, 1] if cut else [0] for cut in halved))))
        for level in range(halvings := HALVINGS_IN_SPACE if spatial else HALVINGS_IN_TIME):
            boxes = dict(zip((*domain.axes, TIME), map(Bounds, low.T, (low + width).T), strict=True))
            value, argument, *factors = bounds_of(program, {**self._values, **boxes}, len(low))
            with np.errstate(all="ignore"):
                acts, doubtful = _judged(function, value, argument)
            for factor in factors:
                acts &= factor.magnitude > np.exp(-SATURATED)
            doubtful &= acts
            if level == halvings - 1 or doubtful.sum() > (MOST_IN_SPACE if spatial else MOST_IN_TIME):
                yield low[acts], low[acts] + width, True
                return
            yield low[acts & ~doubtful], low[acts & ~doubtful] + width, False
            if not doubtful.any():
                return
            width = width / (1 + halved)
            low = (low[doubtful, None] + shifts * width).reshape(-1, len(width))

    def _argument(self, function: Expr) -> Expr:
        """A power or a quotient is the exponential of what this gives."""
        first, last = function.args[0], function.args[-1]
        if function.op == "/":
            return apply("log", apply("abs", last))
        if function.op != "^":
            return first
        gentle = not last.leaves_of("coordinate") and 0 <= evaluate(last, self._values) <= 4
        return 0 * first if gentle else last * apply("log", apply("abs", first))


def _judged(function: Expr, value: Bounds, argument: Bounds) -> tuple[np.ndarray, np.ndarray]:
    """Where it acts, and where the window is too wide for it."""
    everywhere = np.ones(len(value.low), bool)
    if function.op in SWITCHES:
        return everywhere, value.width > 0
    if function.op in WAVES:
        return everywhere, argument.width > STRIDE
    depth = np.maximum(np.maximum(argument.low, -argument.high), 0)
    if function.op in SATURATING:  # a tail matters less the deeper it lies
        return depth < SATURATED, argument.width > np.minimum(STRIDE / 2 + depth, STRIDE + depth / 3)
    if function.op == "atan":
        return everywhere, argument.width > STRIDE / 2 + depth
    return (depth < 4 * SATURATED) & (argument.width > 0), argument.width > STRIDE / 2


def _functions(expressions: Iterable[Expr]) -> list[tuple[Expr, tuple[Expr, ...]]]:
    """Each function of the coordinates, with any factors beside it that can switch it off in space."""
    found: dict[tuple[Expr, tuple[Expr, ...]], None] = {}
    seen: set[tuple[Expr, tuple[Expr, ...]]] = set()
    stack: list[tuple[Expr, tuple[Expr, ...]]] = [(expression, ()) for expression in expressions]
    while stack:
        part, gates = entry = stack.pop()
        if entry in seen or not part.leaves_of("coordinate"):
            continue
        seen.add(entry)
        if part.op == "*":
            stack += [(arg, (*gates, *_gates(other))) for arg, other in (part.args, part.args[::-1])]
            continue
        stack += [(arg, gates if part.op in ("+", "-", "neg") else ()) for arg in part.args]
        if part.op in ("abs", "min", "max"):
            part = combine("step", combine("-", *part.args) if part.args[1:] else part.args[0])
        varies = part.op == "^" or (part.op == "/" and part.args[1].leaves_of("coordinate"))
        if varies or part.op in (*SATURATING, *WAVES, *SWITCHES, "atan"):
            found[part, gates] = None
    return list(found)


def _gates(factor: Expr) -> list[Expr]:
    products = walk([factor], lambda part: part.op == "*")
    return [
        part
        for part in (factor, *(arg for step in products for arg in step.args))
        if part.op in ("exp", "step")
        and all(leaf.op != "field" and leaf.label != TIME for leaf in part.leaves)
    ]
