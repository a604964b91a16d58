"""The true errors of networks: at the end, and along a training of the paper's recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tumor_model import Solution, load_run
from tumor_model.domains.polar import gauss_panels
from tumor_model.runs.norms import ErrorGrid
from tumor_model.runs.representations import Arrays

Errors = dict[str, float]


@dataclass(frozen=True, eq=False)
class ErrorMeasure:
    """Measures relative L2 errors against one reference, over the days that it reaches."""

    reference: Solution
    grid: ErrorGrid

    @classmethod
    def standard(cls, reference: Solution) -> "ErrorMeasure":
        return cls(reference, ErrorGrid.following(reference))

    @classmethod
    def quick(cls, reference: Solution) -> "ErrorMeasure":
        """A small share of the standard grid's points, for the hundreds of snapshots."""
        times, weights = gauss_panels(np.r_[0, np.geomspace(1e-4, 0.1, 7)[:-1], np.linspace(0.1, 1, 10)], 3)
        space = reference.case.domain.quadrature(0.25)
        return cls(reference, ErrorGrid(reference.case, *space, times * reference.time_reached, weights))

    @cached_property
    def _truth(self) -> Arrays:
        return self.grid.sample(self.reference)

    def errors(self, candidate: Solution) -> Errors:
        return self.grid.relative_errors(self.grid.sample(candidate), self._truth)

    def history(self, snapshots: Mapping[int, Path]) -> dict[int, Errors]:
        return {epoch: self.errors(load_run(path)) for epoch, path in snapshots.items()}


@dataclass(frozen=True, eq=False)
class MeasuredRun:
    run: Solution
    errors: Errors
    history: Mapping[int, Errors]  # by epoch; empty for the fast PINN

    @property
    def losses(self) -> Mapping[str, list[float]]:
        """Each term of the recipe's loss in every epoch."""
        return self.run.details["losses"]

    def final_loss(self, term: str) -> float:
        """In the epoch whose weights were restored."""
        return self.losses[term][self.run.details["best_epoch"] - 1]
