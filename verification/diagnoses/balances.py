"""What the domain holds must change by what is made inside it, and by what crosses its boundary."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tumor_model import Solution
from tumor_model.equations.expression import field
from tumor_model.runs.budgets import Budgets, ColumnBudget
from verification.diagnoses.finding import NotChecked, Reading
from verification.diagnoses.gaps import require_equations_and_rows
from verification.diagnoses.snapshots import Snapshots

FEWEST_TIMES = 10
SMALLEST_FAULT = 0.02
EDGES = np.r_[0, np.geomspace(1e-4, 0.1, 7)[:-1], np.linspace(0.1, 1, 10)]  # of the span


class Balances:
    """Fields that were not predicted are taken from the reference."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots

    def reading(self, columns: Sequence[str]) -> Reading:
        snapshots = self._snapshots
        require_equations_and_rows(snapshots, FEWEST_TIMES)
        if not (predicted := [column for column in columns if column in snapshots.columns]):
            raise NotChecked("Its fields were not predicted.")
        if not (sizes := {column: self._found[column] for column in predicted if column in self._found}):
            raise NotChecked("The field has no source, and stores nothing.")
        # A true solution is in balance, so what this crude rule finds in the reference is its own error.
        noise = {column: self._control[column] / 2 for column, size in sizes.items() if size > SMALLEST_FAULT}
        meaning = (
            "What sources and flow across the boundary leave unexplained in the total, over the turnover"
        )
        return Reading(meaning, sizes, SMALLEST_FAULT, noise)

    @cached_property
    def _found(self) -> dict[str, float]:
        return _unexplained(self._snapshots.solution)

    @cached_property
    def _control(self) -> dict[str, float]:
        return _unexplained(replace(self._snapshots, columns=()).solution)


def _unexplained(solution: Solution) -> dict[str, float]:
    budgets, problem, end = Budgets(solution), solution.case.problem, solution.time_reached
    events = [event for event in problem.events if event.time < end]
    edges = np.unique(np.r_[EDGES * end, budgets.cuts[budgets.cuts < end], [event.time for event in events]])
    starts, ends = (edges[:-1], edges[1:]) if end else (edges, edges)

    def share(column: str, entries: ColumnBudget) -> float:
        balance, gains = problem.balances[column], entries.unexplained.copy()
        if not balance.evolves:
            return float(np.abs(gains).sum() / entries.size.sum())
        for jump in {event.jumps[column] for event in events if column in event.jumps}:
            times = np.array([event.time for event in events if event.jumps.get(column) is jump])
            gains[np.searchsorted(starts, times)] += budgets.unexplained_at(times, column, jump)
        # A fast reaction is a small difference of large terms, so they count towards the turnover.
        reacting = entries.size @ np.abs(entries.growth) if field(column) in balance.source.leaves else 0
        return float(np.abs(np.cumsum(gains)).max() / (entries.size.max() + reacting or 1))

    return {column: share(column, entries) for column, entries in budgets.over(starts, ends).items()}
