"""Totals of an integrand that jumps, such as the volume in which a tumour is dense enough to be seen.

Summed on fixed points, it stays the same until the edge passes one, so it seems not to depend on anything.
"""

import math
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter

from tumor_model.domains import Domain
from tumor_model.domains.domain import NODES_ACROSS
from tumor_model.domains.rules import Rule
from tumor_model.equations.calculus import derivative, total
from tumor_model.equations.expression import TIME, Expr, combine, walk
from tumor_model.runs.solution import Solution

# By dimension, the fineness of the domain's rule: for one state, and for a curve through every step.
FINENESS = {1: (32, 4), 2: (6, 1.5), 3: (2.5, 1)}
BLUR = 1.2  # in spacings: wide enough for Gauss points, whose gaps are uneven, to sum it smoothly
FAINT = 1e-4  # of its greatest value: the blur has fallen to this four widths beyond an edge
AROUND_A_POINT = 48  # points along an axis: enough to hold the blur of the smallest region, after a zoom
MOST_ZOOMS, VALUES_AT_ONCE = 12, 2_000_000


def _is_edge(part: Expr) -> bool:
    if part.op != "step" or part.order or part.leaves_of("map"):
        return False
    return bool(part.leaves_of("field")) or any(leaf.label != TIME for leaf in part.leaves_of("coordinate"))


def has_edges(expression: Expr) -> bool:
    return any(map(_is_edge, walk([expression])))


def blurred(expression: Expr, domain: Domain, fineness: float) -> Expr:
    """With each step in the fields or in space spread over the spacing of the domain's rule.

    The ramp overshoots so that its second moment is zero: a curved edge then keeps its volume.
    """
    width, new = BLUR * domain.size / (NODES_ACROSS[domain.dimension] * fineness), {}
    for part in walk([expression]):
        if _is_edge(part):
            level = part.args[0]
            slope = combine("sqrt", total(derivative(level, axis) ** 2 for axis in domain.axes))
            s = combine("max", -8, combine("min", 8, (level + 1e-280) / (width * slope + 1e-300)))
            overshoot = s * combine("exp", -(s**2) / 2) / math.sqrt(8 * math.pi)
            new[part] = (1 + combine("erf", s / math.sqrt(2))) / 2 + overshoot
        else:
            new[part] = combine(part.op, *(new[arg] for arg in part.args)) if part.args else part
    return new[expression]


def blurred_with_rule(
    run: Solution, expression: Expr, times: np.ndarray, fineness: float
) -> tuple[Expr, Rule]:
    """What to sum at `times`, and where. A small region gets all the points, and a blur as much narrower."""
    domain = run.case.domain
    points, weights = domain.quadrature(fineness)
    budget = max(len(points), AROUND_A_POINT**domain.dimension)
    low, sides = domain.bounds[0], np.ptp(domain.bounds, axis=0)
    counts = np.ceil(sides / domain.size * NODES_ACROSS[domain.dimension] * fineness).astype(int)
    halves = np.array(list(product((0, 1), repeat=domain.dimension)))
    for zoom in range(MOST_ZOOMS):
        held = points[_is_felt(run, blurred(expression, domain, fineness), points, times)]
        cells = np.floor((held - low) / sides * counts).astype(int)
        if not zoom:  # the domain's own points are uneven, and miss some cells of a lattice
            marked = np.zeros(counts + 1, bool)
            marked[tuple(cells.clip(0).T)] = True
            cells = np.argwhere(maximum_filter(marked, 3))
        if not 0 < len(cells) * len(halves) <= budget:
            break
        counts, fineness = 2 * counts, 2 * fineness
        points = low + ((2 * cells[:, None] + halves).reshape(-1, domain.dimension) + 0.5) * sides / counts
        points = points[domain.inside(points)]
        weights = np.full(len(points), np.prod(sides / counts) / domain.measure)
    return blurred(expression, domain, fineness), (points, weights)


def _is_felt(run: Solution, expression: Expr, points: np.ndarray, times: np.ndarray) -> np.ndarray:
    parts = np.array_split(points, 1 + len(points) * len(times) // VALUES_AT_ONCE)
    with np.errstate(all="ignore"):
        sizes = np.concatenate(
            [np.abs(run.compute([expression], part, times)[0]).max(axis=0) for part in parts]
        )
    return sizes > FAINT * sizes.max()
