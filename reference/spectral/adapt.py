"""Choosing the mesh. A cell's highest Legendre coefficients are the error of the degree below."""

import math
from dataclasses import dataclass

import numpy as np

from meshes import RingLayout
from tumor_model import Case, Solution
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.norms import columns_by_field, error_scale
from tumor_model.runs.representations.cells import SIDE_MIDDLES
from tumor_model.runs.representations.mesh import MeshFields

FIRST_RADII = (0.2, 0.4, 0.6, 0.78, 0.9)
RIM_GRADING = 3.5
THINNEST_LAYER = 1e-4
SPLIT_RANGE = (0.55, 3.0)  # pieces per cell in one adaptation: the prediction holds no further


def first_layout(case: Case) -> RingLayout:
    """Rings thin towards the rim, until they resolve diffusion over a ten-thousandth of the time span."""
    problem = ScaledProblem(case)
    slowest = min((problem.diffusivity(s) for s in problem.species if s.diffusivity), default=np.inf)
    thinnest = max(8 * math.sqrt(slowest * 1e-4 * case.duration), THINNEST_LAYER)
    radii = list(FIRST_RADII)
    while 1 - radii[-1] > thinnest:
        radii.append(1 - (1 - radii[-1]) / RIM_GRADING)
    return RingLayout((*radii, 1.0))


@dataclass(frozen=True)
class Truncation:
    """Squared relative errors of the highest Legendre terms, over space and time. Each field has a row."""

    layout: RingLayout
    degree: int
    radial: np.ndarray  # a column for the disk inside the first circle, then one for each ring
    angular: np.ndarray
    sizes: dict[str, float]  # each field's scaled root mean square

    @classmethod
    def of(cls, solution: Solution, layout: RingLayout, degree: int) -> "Truncation":
        fields, case = solution.representation, solution.case
        assert isinstance(fields, MeshFields)
        west, east, south, north = fields.cells.positions(SIDE_MIDDLES).T
        ring = np.searchsorted(layout.radii, np.abs([west, east, south, north]).mean(axis=0))
        first_is_radial = np.abs(abs(east) - abs(west)) > np.abs(abs(north) - abs(south))
        area = np.abs(((east - west).conj() * (north - south)).imag)
        times, weights = solution.time_rule()

        radial, angular, sizes = [], [], {}
        for field, columns in columns_by_field(case).items():
            energy = (area / area.sum())[:, None, None] * sum(
                _energy(fields, c, times, weights) for c in columns
            )
            scale = case.scales[columns[0]]
            sizes[field] = max(error_scale(case, columns[0], scale * math.sqrt(energy.sum())) / scale, 1e-140)
            first, second = np.array([energy[:, -1].sum(1), energy[:, :, -1].sum(1)]) / sizes[field] ** 2
            around = np.where(first_is_radial, second, first) * (ring > 0)
            radial.append(np.bincount(ring, first + second - around))
            angular.append(around.sum())
        return cls(layout, degree, np.array(radial), np.array(angular), sizes)

    @property
    def error(self) -> float:
        return math.sqrt((self.radial.sum(axis=1) + self.angular).max())

    def layout_for(self, error: float) -> RingLayout:
        """The cheapest layout predicted to reach `error`. Cutting cells in n divides it by n^degree."""
        if self.error <= error:
            return self.layout
        power, sectors = 2 * self.degree, self.layout.sectors
        wanted = sectors * min((self.angular.max() / (error**2 / 2)) ** (1 / power), SPLIT_RANGE[1])
        new_sectors = max(sectors, 4 * math.ceil(wanted / 4))
        budget = error**2 - min(self.angular.max() * (sectors / new_sectors) ** power, error**2 / 2)

        radial = np.maximum(self.radial, 0) + 1e-300
        radial[:, 0] *= (self.layout.transition_layers / (new_sectors // 8)) ** self.degree
        pieces = radial.max(axis=0) ** (1 / (power + 1))
        pieces *= ((radial / pieces**power).sum(axis=1).max() / budget) ** (1 / power)
        pieces = np.clip(pieces, *SPLIT_RANGE)
        pieces[-1] = max(pieces[-1], 1)  # the rim layer matters at early times, which weigh little here
        counts = np.r_[0, np.cumsum(pieces)]
        even = np.linspace(0, counts[-1], math.ceil(counts[-1]) + 1)[1:]
        return RingLayout(tuple(np.interp(even, counts, [0, *self.layout.radii]).tolist()), new_sectors)


def _energy(fields: MeshFields, name: str, times: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean square, over time and over each cell, of every Legendre term."""
    squares: np.ndarray = np.zeros(())
    for pieces, during in fields.split(times):
        values = pieces[name].modes @ pieces[name].in_time(times[during]).T
        squares = squares + values**2 @ weights[during]
    norms = 1 / (2 * np.arange(squares.shape[1]) + 1)
    return squares * np.outer(norms, norms)
