"""When a failing field's error arises: in a fast start, or more and more towards the end."""

from collections.abc import Collection

import numpy as np

from tumor_model import Solution
from tumor_model.runs.norms import columns_by_field
from verification.diagnoses.finding import NotChecked, Reading
from verification.verdicts.measurement import Tally, length

EARLY = 0.05  # of the span: evenly drawn training points leave little more than a handful of times in it
FAST = 4  # times its share of the span, for the share of a field's whole change that makes its start fast
GROWTH = 3  # from the first quarter of the span to the last: more than a steady network's error wanders
FEWEST_TIMES = 3  # in each stretch of time that is compared
POINTS = 200


def unresolved_start(tally: Tally, reference: Solution, failing: Collection[str]) -> Reading:
    early = _between(tally, 0, EARLY)
    _between(tally, EARLY, 1)
    sizes = dict.fromkeys(tally.fields, 0.0)
    for name in failing:
        squares = tally.fields[name].gap_squared
        share = squares[early].sum() / squares.sum()
        if share > 0.5 and _early_change(reference, name) > FAST * EARLY:
            sizes[name] = float(share)
    until = reference.case.when(EARLY * reference.case.duration)
    return Reading(f"Failing fields with most of their squared error in a fast change before {until}", sizes)


def growing_error(tally: Tally, failing: Collection[str]) -> Reading:
    """The error must grow by itself and beside the field: a field that grows or fades excuses only one."""
    quarters = [_between(tally, start, start + 0.25) for start in (0, 0.25, 0.5, 0.75)]
    sizes = {}
    for name, sums in tally.fields.items():
        gap, true = (
            np.sqrt([squares[quarter].sum() / tally.weights[quarter].sum() for quarter in quarters])
            for squares in (sums.gap_squared, sums.true_squared)
        )
        grows = gap[-1] > GROWTH * gap[0] * max(1, true[-1] / true[0]) and gap[-1] >= gap[1]
        first, last = gap[[0, -1]] / tally.scale(name)
        found = bool(grows) and name in failing
        sizes[f"{name} (from {first:.1e} to {last:.1e})" if found else name] = float(found)
    meaning = "Failing fields whose error grows from the first quarter of the span to the last"
    return Reading(meaning, sizes, sized=False)


def _between(tally: Tally, start: float, end: float) -> np.ndarray:
    """Which of the tally's times lie between these fractions of the span."""
    first, last = start * tally.case.duration, end * tally.case.duration
    chosen = (tally.times >= first) & (tally.times <= last)
    if chosen.sum() < FEWEST_TIMES:
        between = f"{tally.case.when(first)} and {tally.case.when(last)}"
        raise NotChecked(f"It needs rows at {FEWEST_TIMES} or more times between {between}.")
    return chosen


def _early_change(reference: Solution, name: str) -> float:
    """The share of all the true field's change, up and down, that comes early."""
    case = reference.case
    fractions = np.r_[0, np.geomspace(1e-4 * EARLY, EARLY, 13), np.linspace(EARLY, 1, 20)[1:]]
    columns, times = columns_by_field(case)[name], fractions * reference.time_reached
    values = reference.on_grid(case.domain.samples(POINTS), times, columns)
    steps = np.linalg.norm(length({c: np.diff(a, axis=0) for c, a in values.items()}, columns), axis=1)
    return float(steps[fractions[1:] <= EARLY].sum() / steps.sum())
