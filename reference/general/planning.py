"""What to try next: the goal that work allows, its mesh and its steps, as earlier solves have taught."""

import numpy as np
from mpi4py import MPI

from reference.acceptance import FAILURE_TOLERANCE
from reference.general import limits
from reference.general.attempt import Attempt
from reference.general.equations import Equations
from reference.general.sizing import Plan, planned

LOWEST_DEGREE, MOST_AT_FIRST = 3, 200_000  # unknowns, on the first mesh
FEWEST_CELLS_ACROSS = {1: 8, 2: 4, 3: 3}
GAP_OVER_TRUNCATION = {1: 1.5, 2: 1.8, 3: 2.4}  # as measured on smooth fields
AIM = {1: 0.5, 2: 0.6, 3: 0.5}  # of the goal, since a new mesh follows its plan only roughly
STEPS_SHARE = 0.3  # of the goal
MOST_BIAS = 1e4  # past this the indicators do not see the error at all
# The fewest pieces that an edge is cut into: before any miss, and after one that they did not see.
COARSENING, EVEN_REFINEMENT = 0.6, 1.6
PAIR_COST = 1.6  # of a solve and the one that it is compared with, over the first alone
SURVEY_STEP_TOLERANCE, TIGHTEST_STEP_TOLERANCE = 1e-3, 1e-11


def degree_for(dimension: int, tolerance: float) -> int:
    if dimension == 1:
        return 8
    if dimension == 2:
        return 5 if tolerance >= 2e-4 else 6 if tolerance >= 2e-7 else 8
    return 4 if tolerance >= 5e-3 else 5


def step_tolerance_for(goal: float) -> float:
    """The global error of a fifth-order method goes as the step tolerance to the power 5/6."""
    return float(np.clip(0.025 * goal**1.2, TIGHTEST_STEP_TOLERANCE, SURVEY_STEP_TOLERANCE / 10))


class Planner:
    """If `tolerance` takes more than modest work, the goal is relaxed, as far as `acceptable`."""

    def __init__(self, equations: Equations, tolerance: float, acceptable: float, comm: MPI.Comm) -> None:
        self._equations, self._tolerance, self._acceptable, self._comm = (
            equations,
            tolerance,
            acceptable,
            comm,
        )
        self._dimension = len(equations.axes)
        self.degree = degree_for(self._dimension, tolerance)
        self.work = 0.0  # so far
        self._goal, self._failing = tolerance, False
        self._bias = GAP_OVER_TRUNCATION[self._dimension]  # the estimate over what the indicators say
        self._step_bias = 1.0  # likewise, for the steps
        self._keenness = self._shortfall = 1.0  # above 1 where refining gains less than on a smooth field
        self._fewest_pieces = COARSENING

    def suit_degree(self, cells: int) -> None:
        """Where the shape alone takes many cells, a lower degree may do."""
        while (
            self.degree > LOWEST_DEGREE
            and cells * limits.unknowns_a_cell(self._equations, self.degree) > MOST_AT_FIRST
        ):
            self.degree -= 1

    def most_cells(self, degree: int | None = None) -> int:
        return limits.most_cells(self._equations, degree or self.degree, self._comm.size)

    @property
    def target(self) -> float:
        return max(self._goal, FAILURE_TOLERANCE) if self._failing else self._goal

    @property
    def enough(self) -> float:
        """Where work is what sets the goal, a solution that comes near it is not worth repeating."""
        near = min(3 * self._goal, self._acceptable) if self._goal > self._tolerance else 0.0
        return max(self.target, near)

    @property
    def step_tolerance(self) -> float:
        return step_tolerance_for(self.target / self._step_bias)

    def expected(self, indicated: float) -> float:
        return self._bias * indicated

    def plan(self, latest: Attempt) -> Plan:
        seen = latest.indicators
        widest = self._equations.problem.domain.size / FEWEST_CELLS_ACROSS[self._dimension]
        self._goal, self._failing = self._tolerance, latest.failure is not None
        while True:
            wanted = AIM[self._dimension] * self.target / self._bias
            wanted *= min(1, wanted / max(seen.error, 1e-300)) ** (self._keenness - 1)
            plan = self._comm.bcast(planned(seen, wanted, self._fewest_pieces, widest))
            modest = self._work_after(latest, plan.final_cells) <= limits.modest_work(self._equations)
            if (modest and plan.final_cells <= self.most_cells()) or self._goal >= self._acceptable:
                return plan
            self._goal = min(1.5 * self._goal, self._acceptable)

    def check_limits(self, latest: Attempt, plan: Plan) -> None:
        cells = max(plan.cells, plan.final_cells / 3)  # a far prediction is good to about that factor
        limits.check_memory(cells, self.most_cells())
        limits.check_work(self._work_after(latest, cells), self._comm.size)

    def learn_gain(self, before: float, promised: float, reached: float) -> None:
        """From the indicated errors on two meshes, and that which was planned for the second."""
        if before > 2 * promised > 0 and reached > 0:
            shortfall = np.log(before / promised) / max(np.log(before / reached), 1e-3)
            # One shortfall may only mean that the coarser mesh hid some detail.
            self._keenness, self._shortfall = float(np.clip(min(shortfall, self._shortfall), 1, 3)), shortfall

    def learn_miss(self, latest: Attempt, of_mesh: float, of_steps: float) -> None:
        steps = latest.solution.details["step_tolerance"]
        usual = self.target * (steps / step_tolerance_for(self.target)) ** (1 / 1.2)
        self._step_bias = float(np.clip(of_steps / (STEPS_SHARE * usual), self._step_bias, MOST_BIAS))
        self._bias = float(np.clip(of_mesh / max(latest.indicators.error, 1e-300), 1, MOST_BIAS))
        blind = self._bias == MOST_BIAS and of_mesh > self.target / 2
        self._fewest_pieces = EVEN_REFINEMENT if blind else 1.0

    def _work_after(self, latest: Attempt, cells: float) -> float:
        """In all, after a pair of solves on so many cells."""
        details = latest.solution.details
        steps = max(details["step_tolerance"] / self.step_tolerance, 1) ** 0.13 if details["steps"] else 1
        return self.work + PAIR_COST * latest.work * steps * cells / details["cells"]
