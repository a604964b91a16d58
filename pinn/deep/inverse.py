"""The inverse PINN: one network over the whole span, trained with the parameters on data and residuals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pinn.deep.blocks import widen
from pinn.deep.budget import Budget
from pinn.deep.fitting import STEPS_A_ROUND, Fitter
from pinn.deep.loss import Batch, Group, Rows
from pinn.deep.network import DEPTH, flat, width_of
from pinn.deep.opening import first_window
from pinn.deep.optimiser import Optimiser
from pinn.deep.sampling import Points
from pinn.deep.spans import Schedule
from pinn.deep.starts import Start
from pinn.deep.state import Block, WindowState, stalled
from pinn.deep.terms import GIVEN, Term, terms_of
from pinn.deep.windows import LAST_PATIENCE, LAST_WORTHWHILE, PATIENCE, WORTHWHILE
from pinn.framework import eagerly
from tumor_model import Case, InputError
from tumor_model.equations.expression import TIME, coordinate, field
from tumor_model.equations.problem import Problem
from tumor_model.runs.cost import Progress, silent
from tumor_model.runs.representations.deep import DeepWindow, Span

MOST_ROWS = 4000  # of one field's data in a round
HELD_ROUNDS = 4  # until the network follows the data, the equations are best met by having no terms at all
GOAL, SETTLED = 4e-3, 3e-3  # the misfit in the equations, and the change in a coordinate over PATIENCE rounds
# Noise pulls a network off its equations, and that biases the parameters. So the data count for less.
DATA_WEIGHT = 0.3
DIFFERENCE = 1e-6


class Observed(NamedTuple):
    """One field's measurements."""

    points: np.ndarray
    t: np.ndarray
    values: np.ndarray


class Coordinates(NamedTuple):
    """In which the parameters move: a step of 1 should be a large change."""

    start: np.ndarray
    limits: np.ndarray  # a row of lower bounds, and one of upper
    named: Callable[[np.ndarray], dict[str, float]]


@dataclass(frozen=True)
class Trained:
    values: dict[str, float]
    depth: int
    width: int
    weights: int
    steps: int
    loss: float  # of the equations, conditions and start


class JointFitter(Fitter):
    """Until it is given `data`, it is an ordinary one."""

    def __init__(self, case: Case, budget: Budget, seed: int, coordinates: Coordinates) -> None:
        super().__init__(case, budget, seed)
        # Over the whole span, a rising floor would make the first guess grow far out of range.
        self.frame = replace(self.frame, rises=0 * self.frame.rises)
        self.terms = terms_of(case, self.frame)
        self._coordinates, self.place, self.held = coordinates, coordinates.start, True
        self.data: Mapping[str, Observed] = {}

    def _problem_at(self, place: np.ndarray) -> Problem:
        return replace(self.problem, constants={**self.problem.constants, **self._coordinates.named(place)})

    def _data_rows(self, span: Span, column: str) -> Rows:
        """They count by their misfit over their size, as the other terms do."""
        points, t, values = self.data[column]
        some = self.random.permutation(values.size)[:MOST_ROWS]
        formula = self.frame.physical(column, field(column), coordinate(TIME))
        shares = np.full(some.size, 1 / some.size)
        places = Points(points[some], span.clock(t[some]), shares, 0 * points[some])
        weights = DATA_WEIGHT * np.sqrt(shares / (np.mean(values**2) or 1.0))
        return Rows(Term("data", column, formula - GIVEN, 1.0), places, weights, values[some])

    def _minimised(
        self, window: DeepWindow, group: Group, rows: list[Rows], optimiser: Optimiser
    ) -> tuple[Batch, np.ndarray]:
        rows = rows + [self._data_rows(window.span, column) for column in self.data]
        if self.held:
            return super()._minimised(window, group, rows, optimiser)
        count, limits = self.place.size, self._coordinates.limits

        def batch(place: np.ndarray) -> Batch:
            problem = self._problem_at(place)
            start = Start(problem, self.frame, None)
            asked = (
                start.given(r.term, r.points.positions) if r.term.kind == "start" else r.given for r in rows
            )
            moved = [replace(r, given=given) for r, given in zip(rows, asked, strict=True)]
            return Batch(problem, self.frame, window, group, moved)

        def at(unknowns: np.ndarray) -> np.ndarray:
            return batch(np.clip(unknowns[:count], *limits)).residuals(unknowns[count:])

        first = batch(self.place)
        weights, units = first.weights, [np.arange(count)[:, None], *(count + u for u in first.units())]
        for _ in range(STEPS_A_ROUND):
            residuals, jacobian = batch(self.place).linearised(weights)
            # The network's single-precision rounding is the same on both sides of these differences.
            shifted = [batch(place).residuals(weights) for place in self.place + DIFFERENCE * np.eye(count)]
            jacobian = np.c_[np.nan_to_num((shifted - residuals) / DIFFERENCE).T, jacobian]
            unknowns = optimiser.step(np.r_[self.place, weights], residuals, jacobian, at, units)
            self.place, weights = np.clip(unknowns[:count], *limits), unknowns[count:]
        self.problem = self._problem_at(self.place)
        return first, weights


@eagerly()
@np.errstate(all="ignore")
def fit(
    case: Case,
    data: Mapping[str, Observed],
    coordinates: Coordinates,
    seed: int = 0,
    progress: Progress = silent,
) -> Trained:
    """It promises no accuracy: check its values with a forward solver."""
    schedule, budget = Schedule(case.problem), Budget(case, None)
    if not case.steady and (end := schedule.end(0.0, np.inf)) < schedule.horizon:
        raise InputError(
            f"the inverse PINN is one smooth network, and {case.name} has an event, a jump or a pulse near "
            f"{case.when(end)}: use --solver fem"
        )
    fitter = JointFitter(case, budget, seed, coordinates)
    state = first_window(fitter, schedule)
    state.window = replace(state.window, span=state.window.span._replace(end=case.duration or 1.0))
    state.blocks = [Block(tuple(range(len(case.unknowns))))]  # the parameters tie them all together
    fitter.data = data
    misfit = _train(fitter, state, progress)
    layers = [network.layers for network in state.window.networks]
    width, weights = max(map(width_of, layers)), sum(flat(own).size for own in layers)
    return Trained(coordinates.named(fitter.place), DEPTH, width, weights, state.steps, misfit**2)


def _train(fitter: JointFitter, state: WindowState, progress: Progress) -> float:
    """Until the parameters settle and the equations are met, or time is up. It returns the misfit."""
    allowance, misfit, places, (block,) = fitter.budget.planned, np.inf, [], state.blocks
    while True:
        survey = fitter.survey(state)
        state.sizes.follow(fitter.problem, fitter.frame, survey, misfit)
        survey.weigh(state.sizes.named(fitter.frame))
        misfit, left = survey.misfit, allowance - fitter.budget.spent
        places.append(fitter.place)
        state.history.append(misfit)
        state.anchors = survey.anchors(fitter.problem.columns)
        fitter.held = len(places) <= HELD_ROUNDS
        settled = len(places) > HELD_ROUNDS + PATIENCE and np.ptp(places[-PATIENCE:], axis=0).max() < SETTLED
        if left < 0 or (settled and misfit < GOAL) or stalled(state.history, LAST_PATIENCE, LAST_WORTHWHILE):
            return misfit
        progress("Inverse PINN: training", 1 - left / allowance)
        if misfit > GOAL and stalled(state.history, PATIENCE, WORTHWHILE):
            widen(fitter, state, survey, block, left)
            state.history = state.history if block.history else []
        fitter.descend(state, survey, block)
