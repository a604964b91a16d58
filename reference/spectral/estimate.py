"""The error of a solution, judged from one with a lower degree and longer steps."""

import numpy as np

from reference.acceptance import ROUNDING
from tumor_model import Solution
from tumor_model.equations.signs import nonnegative
from tumor_model.runs.norms import ErrorGrid

# The gap is about the coarse solution's error, and one more degree leaves a tenth to a half of that.
SHARE_OF_GAP = 0.5


def estimate_errors(
    coarse: Solution, fine: Solution, share_of_time: float = 1.0
) -> tuple[dict[str, float], dict[str, float]]:
    """The fine solution's relative L2 error in each field, and how far below zero those fall that may not."""
    grid = ErrorGrid.following(fine, end=share_of_time * min(coarse.time_reached, fine.time_reached))
    errors = {field: SHARE_OF_GAP * gap + ROUNDING for field, gap in grid.errors(coarse, fine).items()}
    return errors, _negativity(grid, fine)


def _negativity(grid: ErrorGrid, solution: Solution) -> dict[str, float]:
    columns = sorted(nonnegative(solution.case.problem))
    extremes: dict[str, list[float]] = {column: [] for column in columns}
    for block in grid.blocks():
        for column, values in block.sample(solution, columns).items():
            extremes[column] += values.min(), values.max()
    return grid.negativity({column: np.array(found) for column, found in extremes.items()}, columns)
