"""How the fields act on one another: which must be trained together, and how accurate each has to be."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from pinn.deep.loss import Group
from pinn.deep.scales import drive
from pinn.deep.survey import Survey, rms
from pinn.deep.terms import Kind
from tumor_model.equations.arithmetic import Value
from tumor_model.equations.expression import TIME
from tumor_model.equations.problem import Problem
from tumor_model.runs.representations.deep import Span

PROBES = 200
WAVES, FREQUENCIES = (0.4, 12.0), (2.0, 20.0)  # those that a network holds, over the smoothest and slowest
DECAY = 10.0  # an error that feeds back only through time dies within about so many passes
SMOOTH_WAVES = 0.15, 0.7  # without a boundary value that holds the mean, and with one
USUAL_AMPLIFICATION, MOST_AMPLIFICATION = 4.0, 1e4  # the margins on the tolerance allow for the first
BOUNDARY_LOOP, MOST_AT_BOUNDARY = 0.5, 30.0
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
        waves = random.permutation(np.geomspace(*WAVES, PROBES))
        rates = DECAY + 1j * np.geomspace(*FREQUENCIES, PROBES)
        self._symbol = _symbol(problem, survey, span, sizes, waves, rates, random)
        anchored = any(condition.kind == "value" for condition in problem.conditions)
        # The slowest rate is at the window's end. This span has it throughout.
        lag = 1e3 * (length := 2 / span.rate(span.end))
        smooth = _symbol(problem, survey, Span(0, length, lag), sizes, SMOOTH_WAVES[anchored], 1 + 1j, random)
        responses = np.einsum("pii->pi", np.linalg.inv(smooth + 1e-12 * np.eye(len(sizes))) * smooth)
        typical = np.median(np.abs(responses), axis=0)
        self._inside = np.clip(
            typical * np.minimum(typical / USUAL_AMPLIFICATION, 1) ** 2, 1, MOST_AMPLIFICATION
        )
        self._columns = problem.columns
        self._owners = np.array([k for k, unknown in enumerate(problem.unknowns) for _ in unknown.columns])
        self._effects = _effects(problem, survey, demanded(problem, survey, sizes), "equation")
        at_boundary = _effects(problem, survey, sizes, "condition")
        self._boundary_loops = np.where((loops := at_boundary * at_boundary.T) > BOUNDARY_LOOP, loops, 0)

    def amplification(self) -> dict[str, dict[str, float]]:
        """For each kind of term and each column, how many times a residual understates the error.

        Two fields in a fast exchange each seem to forget an error at once, but together they keep it.
        """
        at_boundary = 1 / np.clip(1 - self._boundary_loops.max(axis=1), 1 / MOST_AT_BOUNDARY, 1)
        kinds = {"equation": self._inside, "condition": at_boundary}
        return {kind: dict(zip(self._columns, own.tolist(), strict=True)) for kind, own in kinds.items()}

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
        # The waves know no boundary. And a feedback just short of 1 does not diverge, but never ends.
        amplified = self._inside > USUAL_AMPLIFICATION
        loops = (self._boundary_loops > 0) | (self._effects > 0) & amplified & amplified[:, None]
        for pair in self._owners[np.argwhere(loops)]:
            groups = _joined(groups, *(next(group for group in groups if k in group) for k in pair))
        groups = self.ordered(groups)
        while len(groups) > 1 and self.of(groups) > most:
            groups = min((_joined(groups, *pair) for pair in combinations(groups, 2)), key=self.of)
        return groups


def _joined(groups: list[Group], a: Group, b: Group) -> list[Group]:
    return groups if a == b else [a + b if group == a else group for group in groups if group != b]


def _symbol(
    problem: Problem,
    survey: Survey,
    span: Span,
    sizes: Mapping[str, float],
    waves: Value,
    rates: Value,
    random: np.random.Generator,
) -> np.ndarray:
    """The equations' answer to a wave in each column: a matrix a probe, where the residuals are large.

    The `waves` and `rates` are multiples of those of the smoothest and slowest error.
    """
    points, columns, axes = survey.points, problem.columns, problem.domain.axes
    unfitted = points.shares * sum(errors**2 for errors in survey.errors[: len(columns)]) + 1e-300
    some = random.choice(len(points), PROBES, p=unfitted / unfitted.sum())
    directions = random.normal(size=(len(axes), PROBES))
    directions /= np.linalg.norm(directions, axis=0)
    factors = dict(zip(axes, 1j * survey.wave * waves * directions, strict=True))
    factors[TIME] = rates * span.rate(span.time(points.clocks[some])) / 2
    symbol = np.zeros((PROBES, len(columns), len(columns)), dtype=complex)
    for row, equation in enumerate(map(survey.equations.__getitem__, columns)):
        for leaf, slope in zip(equation.term.leaves, equation.slopes, strict=True):
            entry = np.broadcast_to(slope, len(points))[some] * np.prod([factors[a] for a in leaf.by], axis=0)
            symbol[:, row, columns.index(leaf.label)] += np.nan_to_num(entry, posinf=0, neginf=0)
    symbol *= [sizes[column] for column in columns]
    return symbol / (np.abs(symbol).max(axis=2, keepdims=True) + 1e-300)


def _effects(problem: Problem, survey: Survey, sizes: Mapping[str, float], kind: Kind) -> np.ndarray:
    """The relative error in each row's column that one in another field causes, through such terms."""
    columns = problem.columns
    effects = np.zeros((len(columns), len(columns)))
    for m in (measured for measured in survey.measured if measured.term.kind == kind):
        column = m.term.column
        # An error may act for this window alone, or to the end: take the mean.
        lasting = replace(m, rate=np.sqrt(m.rate / (problem.duration or 1.0)))
        own = next(unknown.columns for unknown in problem.unknowns if column in unknown.columns)
        inside = kind == "equation"
        gain = survey.gain(lasting, sizes) if inside else survey.response(m).of_condition(1 / survey.wave)
        scale = m.relevance / (np.where(gain > 0, gain, np.inf) * sizes[column])
        for cause in {leaf.label for leaf in m.term.leaves} - set(own):
            relevance = survey.equations[cause].relevance if inside else 1.0
            error = dict.fromkeys(columns, 0.0) | {cause: sizes[cause] / relevance}
            push = drive(m.term, m.slopes, error, RIPPLE * m.rate, survey.wave)
            place = columns.index(column), columns.index(cause)
            effects[place] = max(effects[place], rms(push * scale, m.points))
    return effects


def demanded(problem: Problem, survey: Survey, sizes: Mapping[str, float]) -> dict[str, float]:
    """The size against which each column's errors count, given how much they move the other fields."""
    effects, shares = _effects(problem, survey, sizes, "equation") + 1e-300, np.ones(len(sizes))
    for _ in range(LONGEST_CHAIN):
        shares = np.minimum(np.min(shares[:, None] / effects, axis=0), 1)
    # Fields in a loop would otherwise raise their demands on each other without end.
    shares = np.maximum(shares / shares.max(), 1 / MOST_DEMAND)
    return {column: sizes[column] * share for column, share in zip(problem.columns, shares, strict=True)}
