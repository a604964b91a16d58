"""Brief terms that a field sets off as it passes a value, as in exp(-((u - 5)/0.001)^2).

No search of the inputs can place them, and a solver may step over one. Its solution shows when they act.
"""

from collections.abc import Iterable

import numpy as np

from tumor_model.equations.expression import TIME, Expr, Program, walk
from tumor_model.equations.intervals import Bounds, bounds_of
from tumor_model.runs.quadrature import time_edges
from tumor_model.runs.solution import Solution

# Where a field differs from place to place, such a term is a layer, on which a solver's own points fall.
PLACES = 16
HIDDEN = 2  # a term hides in a span of time if it can be this many times its size at both ends
HALVINGS, MOST_SPANS, MOST_PEAKS = 36, 2000, 20
FLANKS = np.outer([-1, 1], 0.5 ** np.arange(8)).ravel()  # of half a span: edges that close in on its middle


def triggered_times(solution: Solution, expressions: Iterable[Expr]) -> np.ndarray:
    """Edges for panels of time around each such term that peaks unseen within a step or a usual panel."""
    if solution.case.steady or not (terms := _terms_in_fields(expressions)):
        return np.zeros(0)
    program, problem = Program(terms), solution.case.problem
    names = [leaf.label for leaf in program.leaves if leaf.op == "field"]

    def bounds(points: np.ndarray, *times: np.ndarray) -> np.ndarray:
        """On each term's size, with each field between its values at these times."""
        states = [solution.at(points, t, names) | {TIME: t} for t in times]
        spans = {name: np.sort([state[name] for state in states], axis=0) for name in states[0]}
        values = problem.inputs(points)
        values |= {name: Bounds(span[0], span[-1]) for name, span in spans.items()}  # type: ignore[misc]
        return np.array([term.magnitude for term in bounds_of(program, values, len(points))])

    # A term that the solver's steps resolve still hides from a quadrature on the usual panels.
    grids = [
        time_edges(solution.case, solution.time_reached, steps) for steps in (solution.times, np.zeros(0))
    ]
    panels = np.concatenate([np.c_[edges[:-1], np.nextafter(edges[1:], 0)] for edges in grids])
    points = np.repeat(problem.domain.samples(PLACES), len(panels), axis=0)
    starts, ends = np.tile(panels.T, PLACES)
    found = [np.zeros(0)]
    for _ in range(HALVINGS):
        most = HIDDEN * np.maximum(bounds(points, starts), bounds(points, ends))
        if not (rows := np.flatnonzero((bounds(points, starts, ends) > most).any(axis=0))[:MOST_SPANS]).size:
            break
        points, starts, ends, most = points[rows], starts[rows], ends[rows], most[:, rows]
        middles = (starts + ends) / 2
        peaks = np.c_[middles, ends - middles][(bounds(points, middles) > most).any(axis=0)]
        found += [middle + half * FLANKS for middle, half in np.unique(peaks, axis=0)[:MOST_PEAKS]]
        points, starts, ends = np.r_[points, points], np.r_[starts, middles], np.r_[middles, ends]
    return np.unique(np.concatenate(found))


def _terms_in_fields(expressions: Iterable[Expr]) -> list[Expr]:
    """Those that hold a function of the fields' values. A product of fields alone hides nothing."""
    found: dict[Expr, None] = {}
    for part in walk(expressions):
        if not part.args or part.order or not part.leaves_of("field"):
            continue
        plain = part.op in ("+", "-", "neg", "*") or (part.op == "/" and not part.args[1].leaves_of("field"))
        if not plain or any(arg in found for arg in part.args):
            found[part] = None
    return list(found)
