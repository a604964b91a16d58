"""Measuring a candidate that can be evaluated anywhere, at points that follow the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from tumor_model import Solution
from tumor_model.domains.rules import Rule, gauss_panels
from tumor_model.runs.norms import ErrorGrid
from tumor_model.runs.quadrature import event_times, just_before, merged_steps, thinned, time_edges
from verification.verdicts.measurement import FieldError, Tally, TimeCourses, WeightedRows

# Three Gauss nodes leave gaps of 0.39 panels, which is then under 0.5% of the span.
WIDEST_PANEL = 0.0125
POINTS = {1: 400, 2: 1100, 3: 2500}  # by dimension: on the reference's cells, and as many again spread evenly
MORE_IF_STEADY = 16
FINENESS = 1, 2, 4  # each is tried only if the quadrature's own error leaves a verdict open
EDGE_POINTS, EDGE_TIMES = 128, 100
WEIGHTLESS = 1e-30  # for rows that count only towards the largest error


@dataclass(frozen=True, eq=False)
class Probed:
    errors: dict[str, FieldError]
    tally: Tally
    history: TimeCourses
    rows: WeightedRows  # a modest sample, with the start and the boundary


def probe_points(reference: Solution, fineness: float = 1, seed: int = 0) -> Rule:
    """Points on the reference's cells, and even ones too: a candidate may err where all is plain."""
    case = reference.case
    count = int(POINTS[case.domain.dimension] * fineness * (MORE_IF_STEADY if case.steady else 1))
    points, weights = thinned(*reference.quadrature(), count, seed)
    even = thinned(case.domain.samples(4 * count), np.ones(4 * count), count, seed)[0]
    owner = np.r_[np.arange(len(points)), KDTree(points).query(even)[1]]
    return np.r_[points, even], (weights / np.bincount(owner))[owner]


def probe_grid(
    reference: Solution, *others: Solution, nodes: int = 3, fineness: int = 1, seed: int = 0
) -> ErrorGrid:
    """Its times follow every solution's steps and the events, and leave no wide gap."""
    case, runs = reference.case, (reference, *others)
    space = probe_points(reference, np.sqrt(fineness), seed)
    if case.steady:
        return ErrorGrid(case, *space, np.zeros(1), np.ones(1))
    end = min(run.time_reached for run in runs)
    edges = time_edges(case, end, np.concatenate([merged_steps(run.times) for run in runs]))
    counts = np.r_[0, np.cumsum(np.ceil(np.diff(edges) / (WIDEST_PANEL * end)) * fineness)]
    times, weights = gauss_panels(np.interp(np.arange(counts[-1] + 1), counts, edges), nodes)
    return ErrorGrid(case, *space, times, weights / case.duration)


def probe(candidate: Solution, reference: Solution, columns: Sequence[str], tolerance: float) -> Probed:
    """Rules that share no time, and few points, each measure the error. Their scatter is its uncertainty."""

    def rows_on(grid: ErrorGrid) -> WeightedRows:
        given, true = (grid.sample(run, columns) for run in (candidate, reference))
        flat = (
            {name: a.ravel() for name, a in part.items()}
            for part in (given, true, grid.difference(given, true))
        )
        points, t = np.tile(grid.points, (grid.times.size, 1)), grid.times.repeat(len(grid.points))
        return WeightedRows(points, t, np.outer(grid.time_weights, grid.weights).ravel(), *flat)

    def tally_on(grid: ErrorGrid) -> Tally:
        return Tally.joined(
            Tally.of(case, rows_on(block), np.arange(block.times.size) * len(block.points))
            for block in grid.blocks()
        )

    case = reference.case
    first = probe_grid(reference, candidate)
    edges = rows_on(_with_edges(first, min(candidate.time_reached, reference.time_reached)))
    extremes = Tally.of(case, replace(edges, weights=edges.weights * WEIGHTLESS), np.zeros(1, int))
    rules: list[Tally] = []
    for fineness in FINENESS:
        for nodes in (3, 2):
            grid = (
                probe_grid(reference, candidate, nodes=nodes, fineness=fineness, seed=len(rules))
                if rules
                else first
            )
            share = fineness**2  # a finer rule counts for more
            rules.append(tally_on(replace(grid, time_weights=grid.time_weights * share)))
        tally = Tally.joined([*rules, extremes])
        plain = tally.errors(reference)
        errors = {
            field: replace(error, quadrature_error=_scatter(rules, field)) for field, error in plain.items()
        }
        if all(errors[field].verdict(tolerance) == plain[field].verdict(tolerance) for field in plain):
            break
    return Probed(errors, tally, rules[0].history(), edges)


def _scatter(rules: Sequence[Tally], field: str) -> float:
    """What two standard errors of the mean squared error come to in the error itself."""
    shares = [rule.weights.sum() for rule in rules]
    squares = np.array([rule.relative_error(field) for rule in rules]) ** 2
    mean = np.average(squares, weights=shares)
    spread = 2 * np.sqrt(np.average((squares - mean) ** 2, weights=shares) / (len(rules) - 1))
    return float(max(np.sqrt(mean + spread) - np.sqrt(mean), np.sqrt(mean) - np.sqrt(max(mean - spread, 0))))


def _with_edges(grid: ErrorGrid, end: float) -> ErrorGrid:
    """A small grid with what Gauss points miss: the boundary, the middle, the start, events and the end."""
    case, domain = grid.case, grid.case.domain
    points, weights = thinned(grid.points, grid.weights, len(grid.points) // 2)
    middle = domain.bounds.mean(axis=0, keepdims=True)
    extra = np.r_[np.unique(domain.boundary_samples(EDGE_POINTS)[0], axis=0), middle[domain.contains(middle)]]
    points, weights = np.r_[points, extra], np.r_[weights, np.full(len(extra), WEIGHTLESS)]
    events, some = (a[:: -(-a.size // EDGE_TIMES) or 1] for a in (event_times(case, end), grid.times))
    times = np.unique(np.r_[0, min(1, end), end, events, just_before(events, end), some])
    return ErrorGrid(case, points, weights, times, np.gradient(times) / end if end else np.ones(1))
