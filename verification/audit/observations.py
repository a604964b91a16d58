"""The quantities that the paper reports, read from a Solution. Days past a blow-up give NaN."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tumor_model import Solution, TissueCase
from tumor_model.library.tissue.case import on_disk
from tumor_model.runs.representations import Arrays
from verification.audit import published

DAYS = np.r_[0, np.geomspace(0.01, 1, 21)[:-1], np.arange(1, published.T + 1)]


@dataclass(frozen=True)
class ObservedRun:
    solution: Solution

    @property
    def case(self) -> TissueCase:
        return on_disk(self.solution.case, "the audit")

    def sample(self, x: np.ndarray, y: np.ndarray, days: np.ndarray, *fields: str) -> Arrays:
        reached = days <= self.solution.time_reached
        values = self.solution.evaluate_grid(x, y, np.where(reached, days, 0), fields)
        return {name: np.where(reached[:, None], value, np.nan) for name, value in values.items()}

    @cached_property
    def means(self) -> Arrays:
        """The mean of each species and of p over the disk, on DAYS."""
        case = self.case
        x, y, weights = case.disk.quadrature(rings=8, angles=24)
        values = self.sample(x, y, DAYS, *case.model.species_names, "p")
        return {name: value @ weights for name, value in values.items()}

    def mean(self, field: str, day: float) -> float:
        return float(np.interp(day, DAYS, self.means[field]))

    def peak(self, field: str) -> tuple[float, float]:
        """The day and height of the mean's maximum. N's counts from the minimum that the paper describes."""
        first = published.N_MINIMUM_DAY if field == "N" else 0
        later = np.searchsorted(DAYS, first)
        days, curve = DAYS[later:], self.means[field][later:]
        if np.isnan(curve).any():
            return np.nan, np.nan
        return float(days[curve.argmax()]), float(curve.max())

    def largest(self, field: str, day: float) -> float:
        disk = self.case.disk
        x, y = np.hstack([disk.sunflower(4000), disk.rim(200), [[0], [0]]])
        return float(self.sample(x, y, np.array([day]), field)[field].max())

    def on_rim(self, day: float, *fields: str) -> Arrays:
        values = self.sample(*self.case.disk.rim(64), np.array([day]), *fields)
        return {name: value[0] for name, value in values.items()}

    def rim_movement(self, day: float) -> float:
        """The mean outward displacement of the rim, which no rigid motion changes."""
        disk, u = self.case.disk, self.on_rim(day, "ux", "uy")
        nx, ny = disk.normal(*disk.rim(len(u["ux"])))
        return float(np.mean(u["ux"] * nx + u["uy"] * ny))

    def asymmetry(self, day: float) -> float:
        """The largest change in C under a half turn, over its peak."""
        x, y = self.case.disk.sunflower(500)
        here, opposite = (self.sample(s * x, s * y, np.array([day]), "C")["C"] for s in (1, -1))
        return float(np.abs(here - opposite).max() / (np.abs(here).max() or 1.0))
