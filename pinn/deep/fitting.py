"""The moves of which training is made: survey the residuals, descend on them, and add units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pinn.deep.budget import Budget
from pinn.deep.loss import Batch, Group, Rows
from pinn.deep.network import renewed, weight_count, widths_of
from pinn.deep.optimiser import Optimiser
from pinn.deep.scales import floors_of
from pinn.deep.sizes import rescaled
from pinn.deep.starts import Start
from pinn.deep.state import Block, WindowState
from pinn.deep.survey import Survey, rms
from pinn.deep.terms import Term, terms_of
from tumor_model import Case, SolverError
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.runs.representations.deep import DeepWindow, Frame, features

ROWS_A_WEIGHT, FEWEST_ROWS = 4, 1500  # with two rows a weight, the network fits its rows and not the rest
MOST_WEIGHTS = 10_000  # in one step, which then takes 5 GB and about a minute
CANDIDATES_A_ROW = 2.5
STEPS_A_ROUND = 4  # on the same rows: fresh ones at every step gained nothing
EVEN_PROBES, SHARP_PROBES, SHARP_ANCHORS = 4000, 2000, 16
# In operations, beside the Gram product: a row's weight in one channel, a row, and a surveyed value.
PASS_COST, ROW_COST, SURVEY_COST = 150, 4e5, 3e5


class Fitter:
    def __init__(self, case: Case, budget: Budget, seed: int) -> None:
        self.problem, self.budget, self._seed, domain = case.problem, budget, seed, case.domain
        self.reseed(0)
        self._places = sharp_inputs(self.problem).places[0]
        sharp = domain.clip(self._places[:: len(self._places) // SHARP_PROBES + 1])
        self.probes = np.r_[domain.samples(EVEN_PROBES, self.random), sharp]
        self.frame = Frame.of(case, *floors_of(self.problem, self.probes))
        self.terms = terms_of(case, self.frame)

    def reseed(self, round_number: int) -> None:
        """Each round has its own stream, so a resumed training goes on as an unbroken one would."""
        self.random = np.random.default_rng([self._seed, round_number])

    def columns(self, group: Group) -> list[str]:
        return [column for index in group for column in self.problem.unknowns[index].columns]

    def survey(self, state: WindowState) -> Survey:
        return self._survey(state, self._start(state).active(self.terms), -1.0)

    def survey_of_start(self, state: WindowState) -> Survey:
        """As if the start were to hold throughout the window."""
        return self._survey(state, [term for term in self.terms if term.kind == "start"], None)

    def descend(self, state: WindowState, survey: Survey, block: Block) -> None:
        """One round of steps, on rows drawn from a survey that has been weighed."""
        if (count := weights_in(state, block)) > MOST_WEIGHTS:
            raise SolverError(
                f"the deep PINN must train {', '.join(self.columns(block.group))} together, and their "
                f"{count:,} weights exceed its limit of {MOST_WEIGHTS:,} in one step: use --solver fem"
            )
        before, rows = self.budget.spent, survey.rows(row_count(state, block), self.columns(block.group))
        for index in block.group:
            own = np.isin(self.frame.columns, self.columns((index,)))
            mean = np.average(survey.w[own], axis=1, weights=survey.points.shares)
            spread = np.array([rms(row, survey.points) for row in survey.w[own] - mean[:, None]])
            gains = np.maximum(spread, state.sizes.now[own])
            state.put(index, rescaled(state.window.networks[index], mean, gains))
        optimiser = Optimiser(block.damping, self.budget.charge)
        batch, weights = self._minimised(state.window, block.group, rows, optimiser)
        self.budget.charge(STEPS_A_ROUND * (PASS_COST * batch.passes + ROW_COST * row_count(state, block)))
        for index, layers in batch.layers(weights).items():
            state.put(index, replace(state.window.networks[index], layers=layers))
        block.damping, block.pace = optimiser.damping, self.budget.spent - before
        block.history.append(optimiser.loss**0.5)
        block.spent += block.pace
        state.steps += STEPS_A_ROUND

    def renew(
        self, state: WindowState, index: int, width: int, spots: np.ndarray, saturated: float = 1e-4
    ) -> None:
        """New units turn anywhere in the window, or more sharply among the positions `spots`."""
        window, network = state.window, state.window.networks[index]
        positions = np.r_[spots, self.problem.domain.samples(300, self.random)]
        t = window.span.time(self.random.uniform(-1, 1, len(positions)))
        seen = features(window.inputs(self.frame, positions, t), self.frame.letters)["value"]
        layers = renewed(network.layers, width, seen, len(spots), self.random, saturated)
        state.put(index, replace(network, layers=layers))

    def _minimised(
        self, window: DeepWindow, group: Group, rows: list[Rows], optimiser: Optimiser
    ) -> tuple[Batch, np.ndarray]:
        batch = Batch(self.problem, self.frame, window, group, rows)
        weights = batch.weights
        for _ in range(STEPS_A_ROUND):
            weights = optimiser.step(weights, *batch.linearised(weights), batch.residuals, batch.units())
        return batch, weights

    def _start(self, state: WindowState) -> Start:
        return Start(self.problem, self.frame, state.previous)

    def _survey(self, state: WindowState, terms: Sequence[Term], start_at: float | None) -> Survey:
        # Every equation offers a row at each point, so more of them need fewer points.
        needed = max(
            row_count(state, block) / len(self.columns(block.group)) ** 0.5 for block in state.blocks
        )
        count, anchors = int(CANDIDATES_A_ROW * needed), state.anchors
        if len(self._places):
            places = self.random.choice(self._places, SHARP_ANCHORS)
            anchors = np.r_[anchors, np.c_[places, self.random.uniform(-1, 1, SHARP_ANCHORS)]]
        self.budget.charge(SURVEY_COST * count * len(self.frame.columns))
        given = self._start(state).given
        return Survey(
            self.problem,
            self.frame,
            state.window,
            terms,
            given,
            count,
            anchors,
            state.amplification,
            self.random,
            start_at,
        )


def weights_in(state: WindowState, block: Block) -> int:
    return sum(weight_count(widths_of(state.window.networks[index].layers)) for index in block.group)


def row_count(state: WindowState, block: Block) -> int:
    return max(FEWEST_ROWS, ROWS_A_WEIGHT * weights_in(state, block))
