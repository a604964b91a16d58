"""Maps of a table, in which each patch shows the nearest row. Nothing is smoothed or made up."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tumor_model.runs.representations import Arrays
from verification.grading.frame import TableFrame
from verification.grading.function import as_solution
from verification.grading.snapshot_errors import MOST_SNAPSHOTS
from verification.verdicts.measurement import WeightedRows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class TableMaps:
    rows: WeightedRows
    frame: TableFrame

    def __call__(self, field: str) -> "Figure":
        from verification.figures import comparison_maps, map_times

        case, own = self.frame.case, np.minimum(self.frame.times, self.frame.case.duration)
        times: list[float] | None = sorted({float(own[np.abs(own - t).argmin()]) for t in map_times(own[-1])})
        if case.domain.dimension == 1:  # a line for each of a few times, or else one map of space and time
            times = own.tolist() if own.size <= MOST_SNAPSHOTS else None
        given, true = (as_solution(partial(self._nearest, side), case) for side in (True, False))
        return comparison_maps(given, true, field, times, label="prediction", aligned=True)

    def _nearest(self, predicted: bool, *coordinates: np.ndarray) -> Arrays:
        frame, rows = self.frame, self.rows
        points = np.column_stack(coordinates[: frame.case.domain.dimension])
        t = np.zeros(len(points)) if frame.case.steady else coordinates[-1]
        row = frame.tree.query(frame.warped(points, t), distance_upper_bound=frame.reach)[1]
        found, row = row < rows.t.size, row % rows.t.size
        blank = dict.fromkeys(frame.case.fields, np.nan)
        return blank | {
            name: np.where(found, true[row] + (rows.gap[name][row] if predicted else 0), np.nan)
            for name, true in rows.reference.items()
        }  # type: ignore[return-value]
