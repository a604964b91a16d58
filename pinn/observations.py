"""Measured values of fields at scattered points and times."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tumor_model import Solution


@dataclass(frozen=True, eq=False)
class Observations:
    x: np.ndarray
    y: np.ndarray
    t: np.ndarray
    values: Mapping[str, np.ndarray]  # NaN where a field was not observed

    @property
    def count(self) -> int:
        return sum(int(np.sum(~np.isnan(seen))) for seen in self.values.values())

    def misfits(self, run: Solution) -> dict[str, np.ndarray]:
        """The run minus the observations, for the rows that hold each field."""
        predicted = run.evaluate(self.x, self.y, self.t, list(self.values))
        return {name: (predicted[name] - seen)[~np.isnan(seen)] for name, seen in self.values.items()}
