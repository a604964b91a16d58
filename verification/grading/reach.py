"""How much of each field a table's rows reach. A field's amount, here, is the integral of its square."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tumor_model import Case, Solution
from tumor_model.runs.norms import columns_by_field
from verification.grading.coverage import Coverage
from verification.grading.frame import TableFrame
from verification.verdicts.measurement import length, place_words
from verification.verdicts.probing import probe_grid

MOST_UNREACHED = 0.02  # so the rows reach 99% of a field's size
VALUES = 400_000  # points × times, to draw from
DRAWS = 4000  # which tell a share of 2% to a tenth of itself
ABRUPT = (
    4.0  # two times do not speak for the gap between them if the field's size changes by this factor in it
)
PEAK = 2.0  # nor do rows for a place where the field is this many times larger than at any of them
MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class FieldSample:
    """Where a field of the reference lies: points drawn in proportion to its square."""

    size: float  # its root mean square
    times: np.ndarray
    sizes: np.ndarray  # its root mean square over the domain, at those times
    points: np.ndarray
    t: np.ndarray
    values: np.ndarray  # its magnitude at the points
    shares: np.ndarray  # of its amount, for each point

    def abrupt_gaps(self, times: np.ndarray) -> np.ndarray:
        """Whether its size changes abruptly in the stretch before each of `times`, and after the last."""
        gap, (low, high) = (
            np.searchsorted(times, self.times),
            np.repeat([[np.inf], [0.0]], times.size + 1, axis=1),
        )
        np.minimum.at(low, gap, self.sizes)
        np.maximum.at(high, gap, self.sizes)
        return high > ABRUPT * low


def field_samples(reference: Solution, columns: Sequence[str]) -> dict[str, FieldSample]:
    grid, random = probe_grid(reference).within(VALUES), np.random.default_rng(0)
    parts: dict[str, list[tuple[np.ndarray, ...]]] = {}
    for block in grid.blocks():
        values = block.sample(reference, columns)
        for field, names in columns_by_field(reference.case, columns).items():
            size = length(values, names)
            running = np.cumsum(block.time_weights[:, None] * size**2 * block.weights)
            drawn = np.searchsorted(running, running[-1] * (np.arange(DRAWS) + random.random(DRAWS)) / DRAWS)
            when, where = np.unravel_index(np.minimum(drawn, size.size - 1), size.shape)
            draws = (
                block.points[where],
                block.times[when],
                size[when, where],
                np.full(DRAWS, running[-1] / DRAWS),
            )
            parts.setdefault(field, []).append((np.sqrt(size**2 @ block.weights), *draws))
    samples = {}
    for field, blocks in parts.items():
        sizes, points, t, magnitudes, amounts = map(np.concatenate, zip(*blocks, strict=True))
        whole = float(np.sqrt(amounts.sum() / grid.time_weights.sum()))
        real = whole > reference.case.negligible(columns_by_field(reference.case)[field][0])
        shares = amounts / amounts.sum() if real else np.zeros(amounts.size)
        samples[field] = FieldSample(whole, grid.times, sizes, points, t, magnitudes, shares)
    return samples


@dataclass(frozen=True)
class Reach:
    unreached: float
    advice: str  # which rows to add


def reach_of(sample: FieldSample, frame: TableFrame, coverage: Coverage, at_rows: np.ndarray) -> Reach:
    """`at_rows` is the reference's magnitude at each row."""
    case, times = frame.case, frame.times
    gap, in_time = np.searchsorted(times, sample.t), np.zeros(sample.t.size, bool)
    if not case.steady:
        # The first and last times each speak for half the step to their neighbour.
        halves = np.diff(times)[[0, -1]] / 2 if times.size > 1 else np.zeros(2)
        in_time = (sample.t < times[0] - halves[0]) | (sample.t > times[-1] + halves[1])
        in_time |= (coverage.wide_gaps | sample.abrupt_gaps(times))[gap]
    around = 2 ** len(case.coordinate_units)  # the corners of a grid's cell
    near = frame.tree.query(
        frame.warped(sample.points, sample.t), around, distance_upper_bound=4 * frame.reach
    )[1]
    unseen = sample.values > PEAK * np.r_[at_rows, 0][near].max(axis=1)
    in_space = (unseen | coverage.is_remote(sample.points, sample.t)) & ~in_time
    late, away = sample.shares[in_time].sum(), sample.shares[in_space].sum()
    advice = []
    if late > MOST_UNREACHED / 2:
        advice.append(_stretches(case, times, np.bincount(gap, sample.shares * in_time, times.size + 1)))
    if away > MOST_UNREACHED / 2:
        advice.append(_region(case, sample.points[in_space], sample.t[in_space]))
    return Reach(float(late + away), ", and ".join(advice))


def _stretches(case: Case, times: np.ndarray, missed: np.ndarray) -> str:
    edges = np.r_[0, times, case.duration]
    worst = np.flatnonzero(missed > missed.max() / 20)
    named = np.sort(worst[np.argsort(-missed[worst])[:MOST_NAMED]])
    spans = ", ".join(f"between {case.when(edges[gap])} and {case.when(edges[gap + 1])}" for gap in named)
    rest = worst.size - named.size
    return f"at more times {spans}" + (f" and in {rest} more such gaps" if rest else "")


def _region(case: Case, points: np.ndarray, t: np.ndarray) -> str:
    (low, high), (first, last) = (np.quantile(a, [0.05, 0.95], axis=0) for a in (points, t))
    corners = (place_words(case.domain.axes, corner, 3) for corner in (low, high))
    when = (
        ""
        if case.steady
        else f", from {case.when(float(f'{first:.2g}'))} to {case.when(float(f'{last:.2g}'))}"
    )
    return f"at more places between {' and '.join(corners)}{when}"
