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

MOST_FEEDBACK = 0.8  # of an error that comes back after a pass over the groups
PROBES = 200
WAVES, FREQUENCIES = (0.4, 12.0), (2.0, 20.0)  # those that a network holds, over the smoothest and slowest
RIPPLE = 5.0  # the frequency of a network's error in time, over the slowest
LONGEST_CHAIN, MOST_DEMAND = 3, 30.0


def groups_of(
    problem: Problem,
    survey: Survey,
    span: Span,
    sizes: Mapping[str, float],
    least: list[Group],
    random: np.random.Generator,
) -> list[Group]:
    """Those of `least`, merged until training one after another converges, and in the order for that."""
    if len(least) == 1:
        return least
    symbol = _symbol(problem, survey, span, random) * [sizes[column] for column in problem.columns]
    symbol /= np.abs(symbol).max(axis=2, keepdims=True) + 1e-300
    owners = np.array([k for k, unknown in enumerate(problem.unknowns) for _ in unknown.columns])
    effects, waiting = _effects(problem, survey, demanded(problem, survey, sizes)), list(least)
    groups: list[Group] = []
    while waiting:  # causes before their effects, which would otherwise lag a round behind
        members = [np.isin(owners, group) for group in waiting]
        felt = [effects[own][:, np.any(members, axis=0) & ~own].sum(axis=1).max() for own in members]
        groups.append(waiting.pop(int(np.argmin(felt))))

    def feedback(trial: list[Group]) -> float:
        """The spectral radius of a block Gauss–Seidel pass, at all but a tenth of the probes."""
        turns = np.array([next(n for n, group in enumerate(trial) if k in group) for k in owners])
        solved = turns[:, None] >= turns
        passing = np.linalg.solve(symbol * solved + 1e-12 * np.eye(turns.size), symbol * ~solved)
        return float(np.quantile(np.abs(np.linalg.eigvals(passing)).max(axis=1), 0.9))

    while len(groups) > 1 and feedback(groups) > MOST_FEEDBACK:
        pairs = combinations(groups, 2)
        groups = min(([a + b if g == a else g for g in groups if g != b] for a, b in pairs), key=feedback)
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
    factors[TIME] = rates[some] * (3 + 1j * np.geomspace(*FREQUENCIES, PROBES))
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
        shares = np.clip(np.min(shares[:, None] / effects, axis=0), 1 / MOST_DEMAND, 1)
    return {column: sizes[column] * share for column, share in zip(problem.columns, shares, strict=True)}
