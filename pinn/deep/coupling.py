"""How the fields act on one another: which must be trained together, and how accurate each has to be."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from pinn.deep.loss import Group
from pinn.deep.scales import drive
from pinn.deep.survey import Survey, rms
from tumor_model.equations.expression import TIME
from tumor_model.equations.problem import Problem
from tumor_model.runs.representations.deep import Span

PROBES = 200
WAVES, FREQUENCIES = (0.4, 12.0), (2.0, 20.0)  # those that a network holds, over the smoothest and slowest
DECAY = 10.0  # an error that feeds back only through time dies within about so many passes
RIPPLE = 5.0  # the frequency of a network's error in time, over the slowest
LONGEST_CHAIN, MOST_DEMAND = 3, 50.0


class Feedback:
    """How much of an error comes back after a round in which groups of fields are trained in turn."""

    def __init__(
        self,
        problem: Problem,
        survey: Survey,
        span: Span,
        sizes: Mapping[str, float],
        random: np.random.Generator,
    ) -> None:
        symbol = _symbol(problem, survey, span, random) * [sizes[column] for column in problem.columns]
        self._symbol = symbol / (np.abs(symbol).max(axis=2, keepdims=True) + 1e-300)
        self._owners = np.array([k for k, unknown in enumerate(problem.unknowns) for _ in unknown.columns])
        self._effects = _effects(problem, survey, demanded(problem, survey, sizes))

    def ordered(self, groups: list[Group]) -> list[Group]:
        """Causes before their effects, which would otherwise lag a round behind."""
        waiting, found = list(groups), []
        while waiting:
            members = [np.isin(self._owners, group) for group in waiting]
            felt = [
                self._effects[own][:, np.any(members, axis=0) & ~own].sum(axis=1).max() for own in members
            ]
            found.append(waiting.pop(int(np.argmin(felt))))
        return found

    def of(self, groups: list[Group]) -> float:
        """The spectral radius of block Gauss–Seidel, at all but a tenth of the probes."""
        turns = np.array([next(n for n, group in enumerate(groups) if k in group) for k in self._owners])
        solved = turns[:, None] >= turns
        passing = np.linalg.solve(self._symbol * solved + 1e-12 * np.eye(turns.size), self._symbol * ~solved)
        return float(np.quantile(np.abs(np.linalg.eigvals(passing)).max(axis=1), 0.9))

    def merged(self, groups: list[Group], most: float) -> list[Group]:
        """In order, and with no more feedback than `most`."""
        groups = self.ordered(groups)
        while len(groups) > 1 and self.of(groups) > most:
            pairs = combinations(groups, 2)
            groups = min(([a + b if g == a else g for g in groups if g != b] for a, b in pairs), key=self.of)
        return groups


def _symbol(problem: Problem, survey: Survey, span: Span, random: np.random.Generator) -> np.ndarray:
    """The equations' answer to a wave in each column: a matrix a wave, where the residuals are large."""
    points, columns, axes = survey.points, problem.columns, problem.domain.axes
    unfitted = points.shares * sum(errors**2 for errors in survey.errors[: len(columns)]) + 1e-300
    some = random.choice(len(points), PROBES, p=unfitted / unfitted.sum())
    directions = random.normal(size=(len(axes), PROBES))
    waves = (
        survey.wave * random.permutation(np.geomspace(*WAVES, PROBES)) / np.linalg.norm(directions, axis=0)
    )
    factors = dict(zip(axes, 1j * waves * directions, strict=True))
    rates = span.rate(span.time(points.clocks)) / 2
    factors[TIME] = rates[some] * (DECAY + 1j * np.geomspace(*FREQUENCIES, PROBES))
    symbol = np.zeros((PROBES, len(columns), len(columns)), dtype=complex)
    for row, equation in enumerate(map(survey.equations.__getitem__, columns)):
        for leaf, slope in zip(equation.term.leaves, equation.slopes, strict=True):
            entry = np.broadcast_to(slope, len(points))[some] * np.prod([factors[a] for a in leaf.by], axis=0)
            symbol[:, row, columns.index(leaf.label)] += np.nan_to_num(entry, posinf=0, neginf=0)
    return symbol


def _effects(problem: Problem, survey: Survey, sizes: Mapping[str, float]) -> np.ndarray:
    """The relative error in each row's column that a smooth relative error in another field would cause."""
    columns, equations = problem.columns, survey.equations
    effects = np.zeros((len(columns), len(columns)))
    for row, (column, equation) in enumerate(equations.items()):
        # An error may act for this window alone, or to the end: take the mean.
        lasting = replace(equation, rate=np.sqrt(equation.rate / (problem.duration or 1.0)))
        scale = equation.relevance / (survey.gain(lasting, sizes) * sizes[column])
        own = next(unknown.columns for unknown in problem.unknowns if column in unknown.columns)
        for cause in {leaf.label for leaf in equation.term.leaves} - set(own):
            error = dict.fromkeys(columns, 0.0) | {cause: sizes[cause] / equations[cause].relevance}
            push = drive(equation.term, equation.slopes, error, RIPPLE * equation.rate, survey.wave)
            effects[row, columns.index(cause)] = rms(push * scale, equation.points)
    return effects


def demanded(problem: Problem, survey: Survey, sizes: Mapping[str, float]) -> dict[str, float]:
    """The size against which each column's errors count, given how much they move the other fields."""
    effects, shares = _effects(problem, survey, sizes) + 1e-300, np.ones(len(sizes))
    for _ in range(LONGEST_CHAIN):
        shares = np.minimum(np.min(shares[:, None] / effects, axis=0), 1)
    # Fields in a loop would otherwise raise their demands on each other without end.
    shares = np.maximum(shares / shares.max(), 1 / MOST_DEMAND)
    return {column: sizes[column] * share for column, share in zip(problem.columns, shares, strict=True)}
