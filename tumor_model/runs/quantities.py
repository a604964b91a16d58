"""The value and the unit of each summary quantity."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from tumor_model.equations.case import Case
from tumor_model.equations.summary import Measure, Quantity
from tumor_model.runs.course import Course
from tumor_model.runs.level_sets import FINENESS, blurred_with_rule, has_edges
from tumor_model.runs.quadrature import time_edges
from tumor_model.runs.solution import Solution

type Values = dict[str, float | None]  # None where the solution has no such thing

POWERS = {1: ("",), 2: ("²", "^2", "2"), 3: ("³", "^3", "3")}


def summarise(run: Solution, quantities: Mapping[str, Quantity], threshold: float | None = None) -> Values:
    """`threshold` is the mean for time_below_threshold. Sums are over the domain as it has moved."""
    domain, expression = run.case.domain, run.case.problem.expression

    moving = next((unknown.name for unknown in run.case.unknowns if unknown.displacement), None)

    @cache
    def course(text: str) -> Course:
        return Course(run, expression(text))

    @cache
    def summed(text: str, time: float | None) -> Course:
        """Good at that time, or else at every step."""
        text = f"({text})*det(Id + grad({moving}))" if moving else text
        if not has_edges(expression(text)):
            return course(text)
        times = time_edges(run.case, run.time_reached, run.times) if time is None else np.array([time])
        fineness = FINENESS[domain.dimension][time is None]
        return Course(run, *blurred_with_rule(run, expression(text), times, fineness))

    start, state, curve = (partial(summed, time=time) for time in (0.0, run.time_reached, None))

    def time_below(of: str) -> float | None:
        if threshold is None:
            return None
        return curve(f"({of}) - {threshold!r}").time_below(0) if moving else curve(of).time_below(threshold)

    measures: dict[Measure, Callable[[str], float | None]] = {
        "total": lambda of: domain.measure * state(of).last,
        "mean": lambda of: state(of).last / state("1").last,
        "maximum": lambda of: course(of).maximum(),
        "minimum": lambda of: -course(f"-({of})").maximum(),
        "peak": lambda of: course(of).peak,
        "loss": lambda of: 1 - state(of).last / start(of).first if start(of).first else None,
        "area_under_curve": lambda of: domain.measure * curve(of).integral,
        "nadir": lambda of: (mean := curve(of).nadir) and domain.measure * mean,
        "time_of_peak": lambda of: curve(of).time_of_peak,
        "time_to_half_peak": lambda of: curve(of).time_to_half_peak,
        "time_to_regrowth": lambda of: curve(of).time_to_regrowth,
        "time_below_threshold": time_below,
    }
    found = {name: measures[quantity.measure](quantity.of) for name, quantity in quantities.items()}
    return {name: None if v is None or not math.isfinite(v) else v + 0.0 for name, v in found.items()}


def unit_of(quantity: Quantity, case: Case) -> str:
    """Empty if the case does not give all the units that it needs."""
    terms = {case.field_units.get(term.strip()) for term in re.split("[+-]", quantity.of)}
    own, length, time = terms.pop() if len(terms) == 1 else None, case.units.length, case.units.time
    if quantity.unit is not None:
        return quantity.unit
    if quantity.measure.startswith("time"):
        return time
    if own is None or quantity.measure == "loss":
        return ""
    if quantity.measure not in ("total", "nadir", "area_under_curve"):
        return own
    if not length:
        return ""
    powers = [length + power for power in POWERS[case.domain.dimension]]
    amount, _, per = own.partition("/")
    total = amount if per in powers else f"{own}·{powers[0]}" if own else powers[0]
    return total if quantity.measure != "area_under_curve" else f"{total}·{time}" if time else ""
