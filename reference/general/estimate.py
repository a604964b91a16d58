"""The error of a solve, judged from one with a lower degree and longer steps on the same mesh."""

from dataclasses import dataclass

import numpy as np
from mpi4py import MPI

from reference.acceptance import BEFORE_FAILURE, ROUNDING, failure_error
from reference.general.attempt import Attempt
from reference.ranks import from_first_rank
from tumor_model.equations.calculus import jumps
from tumor_model.runs.norms import ErrorGrid

type Errors = dict[str, float]  # relative L2, for each unknown

COMPARED_VALUES = 6_000_000
ROUGH = 1.5
SLOWING = 3  # the next degree may gain this many times less than the last
LEAST_SHARE = 0.35  # of a gap: the finer steps alone leave 0.22 of their part in it


@dataclass(frozen=True)
class Judge:
    """The gap between two degrees is the error of the lower: on a smooth field, several times the other."""

    fine: Attempt
    boundary_error: float
    comm: MPI.Comm

    def gaps(self, first: Attempt, second: Attempt, share_of_time: float = 1.0) -> Errors:
        def measured() -> Errors:
            end = share_of_time * min(first.solution.time_reached, second.solution.time_reached)
            grid = ErrorGrid.following(second.solution, end=end, values=COMPARED_VALUES)
            return grid.errors(first.solution, second.solution)

        return self._of_fields(from_first_rank(self.comm, measured))

    def of_mesh(self, coarse: Attempt, below: Errors | None = None) -> Errors:
        """With what both solves share: the mesh's gap to the boundary, and the pollution from corners.

        The gaps one degree further `below` show how much each degree gains.
        """
        shared = self.fine.indicators.pollution.sum(axis=1) + self.boundary_error + ROUNDING
        gaps = np.array(list(self.gaps(coarse, self.fine).values()))
        factors = np.full(len(gaps), _error_over_gap(coarse, self.fine))
        if below:
            kept = gaps / (np.array(list(below.values())) + 1e-300)
            factors *= np.clip(SLOWING * kept, LEAST_SHARE, 1)
        names = (unknown.name for unknown in self.fine.solution.case.unknowns)
        return dict(zip(names, (factors * gaps + shared).tolist(), strict=True))

    def is_smooth(self, coarse: Attempt) -> bool:
        return _error_over_gap(coarse, self.fine) < ROUGH

    def before_failure(self, first: Attempt, second: Attempt, tolerance: float) -> float:
        return failure_error(
            first.solution, second.solution, self.gaps(first, second, BEFORE_FAILURE), tolerance
        )

    def _of_fields(self, errors: Errors) -> Errors:
        names = (unknown.name for unknown in self.fine.solution.case.unknowns)
        return {name: 0.0 if name in self.fine.vanishing else errors[name] for name in names}


def _error_over_gap(coarse: Attempt, fine: Attempt) -> float:
    problem = fine.solution.case.problem
    degree, axes = fine.indicators.degree, problem.domain.axes
    fluxes = [entry for balance in problem.balances.values() for entry in balance.flux]
    if any(jumps(entry, axis) for entry in fluxes for axis in axes):
        return degree - 1.0  # with such a jump inside cells, the error falls as one over the degree
    # Where a degree gains little, as at a degenerate front, the error is up to 1.3 times the gap.
    # A map's detail can be finer than the cells, and then it acts as many jumps.
    kept = np.sqrt(fine.indicators.truncation.sum() / (coarse.indicators.truncation.sum() + 1e-300))
    mapped = any(entry.leaves_of("map") for entry in fluxes)
    factor = float(np.clip(2 * kept / max(1 - kept, 1e-3), 1, degree - 1 if mapped else ROUGH))
    # A jump in any other term is integrated with an error that two rules can happen to share in part.
    others = [part for balance in problem.balances.values() for part in (balance.storage, balance.source)]
    others += [condition.given for condition in problem.conditions]
    return max(factor, 2.0) if any(jumps(part, axis) for part in others for axis in axes) else factor
