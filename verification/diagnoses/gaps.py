"""The reference, and how far the predictions are from it, as inputs for the problem's own expressions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tumor_model.equations.arithmetic import Value
from tumor_model.equations.expression import Expr, Program, field
from tumor_model.runs.representations import Arrays
from verification.diagnoses.finding import NotChecked
from verification.diagnoses.snapshots import Snapshots, differenced


@dataclass(frozen=True, eq=False)
class Gaps:
    """Values and slopes by the `key` of their leaf, at each of the snapshots' times and each point."""

    snapshots: Snapshots
    points: np.ndarray
    weights: np.ndarray
    normals: np.ndarray | None = None

    @cached_property
    def true(self) -> dict[str, Value]:
        reference, times = self.snapshots.reference, self.snapshots.times
        values = reference.case.problem.inputs(self.points, times[:, None], self.normals)
        values |= reference.on_grid(self.points, times)
        for axis in reference.case.domain.axes:
            slopes = reference.on_grid(self.points, times, None, axis)  # type: ignore[arg-type]
            values |= {field(column, axis).key: slope for column, slope in slopes.items()}
        return values

    @cached_property
    def gap(self) -> dict[Expr, np.ndarray]:
        """For the columns that were predicted. Differences of the gap leave no error in a true solution."""
        snapshots, domain = self.snapshots, self.snapshots.reference.case.domain

        def read(points: np.ndarray) -> Arrays:
            given = snapshots.read(points, snapshots.times, snapshots.columns, None)
            true = snapshots.reference.on_grid(points, snapshots.times, snapshots.columns)
            return {column: given[column] - true[column] for column in true}

        found = {field(column): gap for column, gap in read(self.points).items()}
        for axis in domain.axes:
            slopes = differenced(read, domain, self.points, axis)
            found |= {field(column, axis): slope for column, slope in slopes.items()}
        return found

    def compute(self, expressions: Sequence[Expr], predicted: Collection[str] = ()) -> np.ndarray:
        """With the `predicted` columns as they were given, and the rest as they truly are."""
        given = {leaf.key: self.true[leaf.key] + a for leaf, a in self.gap.items() if leaf.label in predicted}
        shape = self.snapshots.times.size, len(self.points)
        return np.array([np.broadcast_to(a, shape) for a in Program(expressions)(self.true | given)])

    def rms(self, values: np.ndarray) -> float:
        times = self.snapshots.times
        spans = np.gradient(times) if times.size > 1 else None
        return float(np.sqrt(np.average(values**2 @ self.weights, weights=spans) / self.weights.sum()))


def require_equations_and_rows(snapshots: Snapshots, fewest_times: int) -> None:
    case = snapshots.reference.case
    if not case.has_equations:
        raise NotChecked("It needs the equations, which this run file is too old to hold.")
    if snapshots.times.size < (1 if case.steady else fewest_times):
        when = "" if case.steady or fewest_times == 1 else f" at {fewest_times} or more times"
        raise NotChecked(f"It needs rows that cover the {case.domain.noun}{when}.")
