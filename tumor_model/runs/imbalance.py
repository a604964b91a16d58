"""The relative error that a solution's own budgets imply, by a quadrature that knows nothing of its steps."""

from collections import defaultdict
from dataclasses import astuple

import numpy as np
from scipy.special import exprel

from tumor_model.equations.expression import Expr
from tumor_model.runs.budgets import Budgets, ColumnBudget
from tumor_model.runs.solution import Solution

FIRST_EDGES = np.r_[0, np.geomspace(1e-5, 0.05, 7)[:-1], np.linspace(0.05, 1, 20)]  # of the time span
UNCLAIMED = 1e-7  # the accuracy to look for in a solution that claims none
MOST_ROUNDS, MOST_HALVED = 30, 32  # and, in each round, a panel more for every eight at first
SETTLED = 0.2  # halving a panel changes a real imbalance by less than this share


def imbalance(solution: Solution) -> dict[str, float]:
    """For each field, roughly the least relative L2 error that it has, since its budget does not close.

    Below half of the solution's own estimate, the figure may be the quadrature's error.
    """
    ledger = _Ledger(solution)
    owners = {column: unknown.name for unknown in solution.case.unknowns for column in unknown.columns}
    for _ in range(MOST_ROUNDS):
        errors = {column: ledger.error(column) for column in ledger.columns}
        blamed = {
            column: shares
            for column, (error, shares) in errors.items()
            if error > solution.error_estimate.get(owners[column], UNCLAIMED) / 2
        }
        if not ledger.halve(blamed):
            break
    return {
        name: max((errors[c][0] for c in errors if owners[c] == name), default=0.0)
        for name in owners.values()
    }


class _Ledger:
    """Budgets over panels of time. As they are halved, only the quadrature's own error vanishes."""

    def __init__(self, solution: Solution) -> None:
        self._case, end = solution.case, solution.time_reached
        self._budgets = budgets = Budgets(solution, triggers=True)
        events = [event.time for event in self._case.problem.events if event.time < end]
        edges = np.unique(np.r_[FIRST_EDGES * end, budgets.cuts[budgets.cuts < end], events])
        self._edges = edges if end else np.zeros(2)
        self._entries = budgets.over(self._edges[:-1], self._edges[1:])
        self._unsettled = {column: np.ones(len(self._edges) - 1, bool) for column in self._entries}
        self._most_halved, self.columns = MOST_HALVED + len(edges) // 8, list(self._entries)
        evolving = [column for column in self.columns if self._case.problem.balances[column].evolves]
        self._sudden = {column: _sudden_gains(solution, budgets, column) for column in evolving}

    def error(self, column: str) -> tuple[float, np.ndarray]:
        """With each panel's part in it."""
        entries, spans = self._entries[column], np.diff(self._edges)
        if column not in self._sudden:
            return _instant(entries, np.ones(1) if self._case.steady else spans)
        gains = np.array([self._sudden[column].get(start, 0.0) for start in self._edges[:-1]])
        return _accumulated(entries, gains, spans, self._case.negligible(column))

    def halve(self, blamed: dict[str, np.ndarray]) -> bool:
        """Halve the panels most to blame, if any may yet change."""
        blame = np.zeros(len(self._edges) - 1)
        for column, shares in blamed.items():
            blame = np.maximum(blame, self._unsettled[column] * shares / (shares.max() or np.inf))
        blame[np.diff(self._edges) < 1e-13 * self._edges[-1]] = 0
        chosen = np.argsort(-blame)[: self._most_halved]
        if not (chosen := np.sort(chosen[blame[chosen] > 0.1])).size:
            return False
        starts, ends = self._edges[chosen], self._edges[chosen + 1]
        middles = (starts + ends) / 2
        for column, halves in self._budgets.over(np.r_[starts, middles], np.r_[middles, ends]).items():
            whole, (first, second) = (
                self._entries[column].unexplained[chosen],
                np.split(halves.unexplained, 2),
            )
            slack = SETTLED * np.abs(whole)
            changed = np.abs(first + second - whole) > slack
            # A fast transient can hide before the first node of a panel, and of its first half too.
            unsettled = np.r_[changed | (np.abs(second) < slack), changed]
            self._unsettled[column] = _split(self._unsettled[column], chosen, unsettled)
            rows = _split(np.array(astuple(self._entries[column])), chosen, np.array(astuple(halves)))
            self._entries[column] = ColumnBudget(*rows)
        self._edges = np.insert(self._edges, chosen + 1, middles)
        return True


def _split(old: np.ndarray, chosen: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """With each chosen panel replaced by two. `halves` lists the first ones, then the second."""
    old[..., chosen], second = np.split(halves, 2, axis=-1)
    return np.insert(old, chosen + 1, second, axis=-1)


def _sudden_gains(solution: Solution, budgets: Budgets, column: str) -> dict[float, float]:
    """What is unexplained at the start, and at each event that names the column."""
    problem = solution.case.problem
    times: dict[Expr, list[float]] = defaultdict(list)
    times[problem.initial[column]].append(0.0)
    for event in problem.events:
        if column in event.jumps and event.time < solution.time_reached:
            times[event.jumps[column]].append(event.time)
    return {
        time: gain
        for wanted, some in times.items()
        for time, gain in zip(some, budgets.unexplained_at(np.array(some), column, wanted), strict=True)
    }


def _accumulated(
    entries: ColumnBudget, sudden: np.ndarray, spans: np.ndarray, negligible: float
) -> tuple[float, np.ndarray]:
    """Each unexplained gain is an error that then grows or fades. Also gives each panel's part in it."""
    lasting = entries.unexplained * exprel(entries.growth)
    factors, error, carried = np.exp(entries.growth), 0.0, np.empty(len(spans))
    for index, (jump, factor, gain) in enumerate(zip(sudden, factors, lasting, strict=True)):
        carried[index] = error + jump
        error = carried[index] * factor + gain
    squares = carried**2 * exprel(2 * entries.growth) + lasting**2 / 2
    size = np.sqrt(spans @ entries.size**2)
    if size <= negligible * np.sqrt(spans.sum()):  # nothing is there: any gain is wholly missed
        size = max(np.sqrt(spans @ squares), 1.0)
    total = np.sqrt(spans @ squares) / size + spans @ entries.off_boundary / spans.sum()
    afterwards, kept = np.zeros(len(spans)), spans * exprel(2 * entries.growth)
    for index in range(len(spans) - 1, 0, -1):  # the time for which an error at a panel's end counts
        afterwards[index - 1] = kept[index] + factors[index] ** 2 * afterwards[index]
    return _finite(total), np.nan_to_num(np.abs(lasting) * np.sqrt(spans / 2 + afterwards))


def _instant(entries: ColumnBudget, spans: np.ndarray) -> tuple[float, np.ndarray]:
    """A field with no memory is wrong only while its terms do not balance, so halving changes nothing."""
    total = np.sqrt((entries.unexplained**2 / spans).sum() / ((entries.size**2 / spans).sum() or np.inf))
    return _finite(total + spans @ entries.off_boundary / spans.sum()), np.zeros(len(spans))


def _finite(error: float) -> float:
    """An error of 1 is a total loss, as is one that cannot be computed."""
    return float(np.fmin(error, 1.0))
