"""The network's own check for what lies between its points. It shares nothing with `sharp_inputs`.

A narrow peak comes from a function whose argument passes through zero, or comes nearest to it, and that
argument is broad. Newton's method finds those places. There, no input may stand out from the training
points around it.
"""

from collections.abc import Iterator

import numpy as np

from pinn.frozen.features import PolarGrid
from tumor_model.domains.rules import unit_points
from tumor_model.equations.calculus import derivative
from tumor_model.equations.expression import TIME, Expr, Program, coordinate, substitute, walk
from tumor_model.library.tissue.case import TissueCase

COORDINATES = ("x", "y", TIME)
SEEDS = 16
NEWTON_STEPS = 50  # each halves the distance to a double zero, so these reach rounding
TYPICAL = 0.618  # of its scale: a value of a field at which no term is likely to vanish
SLIGHT = 1e-6  # of an input's largest value
AROUND = np.arange(-2, 2)  # the two training points on either side
TIMES_AT_ONCE = 64


def overlooked(case: TissueCase, points: PolarGrid, times: np.ndarray) -> str | None:
    """Words for a peak that lies between these training points and times, if there is one."""
    for origin, expression in _inputs(case):
        with np.errstate(all="ignore"):
            found = _hidden_peak(expression, _cores(expression, case), case.length_scale, points, times)
        if found is not None:
            axes, unit = {leaf.label for leaf in expression.leaves}, case.units.length
            place = [f"x = {found[0]:.3g} {unit}, y = {found[1]:.3g} {unit}"] if axes - {TIME} else []
            place += [case.when(found[2])] if TIME in axes else []
            return f"{origin} has a peak between its training points, near {', '.join(place)}"
    return None


def _inputs(case: TissueCase) -> Iterator[tuple[str, Expr]]:
    """Each input that depends on time or position, as an expression in those alone."""
    problem = case.problem
    x, y, t = map(coordinate, COORDINATES)
    to_rim = {axis: axis * case.length_scale / (x**2 + y**2) ** 0.5 for axis in (x, y)}
    inputs = [(f"the equation of {name}", balance.source) for name, balance in problem.balances.items()]
    inputs += [(f"the initial {name}", start) for name, start in problem.initial.items()]
    inputs += [(f"the rim data of {c.column}", substitute(c.given, to_rim)) for c in problem.conditions]
    for event in problem.events:
        inputs += [
            (f"an event's new {c}", substitute(new, {t: event.time})) for c, new in event.jumps.items()
        ]
    for origin, expression in dict.fromkeys(inputs):
        known = {leaf: problem.constants[leaf.label] for leaf in expression.leaves_of("parameter")}
        known |= {leaf: TYPICAL * case.scales[leaf.label] for leaf in expression.leaves_of("field")}
        known |= dict.fromkeys(expression.leaves_of("normal", "map"), TYPICAL)
        if (explicit := substitute(expression, known)).leaves:
            yield origin, explicit


def _cores(expression: Expr, case: TissueCase) -> np.ndarray:
    """Rows of x, y and t: well-spread seeds, and from each the place where each argument is least."""
    radius, spans = case.length_scale, np.array([case.length_scale, case.length_scale, case.duration])
    seeds = np.c_[case.domain.samples(SEEDS), unit_points(SEEDS, 1) * case.duration]
    bending = (part for part in walk([expression]) if part.op not in ("+", "-", "*", "neg"))
    arguments = (arg for part in bending for arg in (part.args[1:] if part.op == "/" else part.args))
    cores = [seeds]
    for argument in dict.fromkeys(arg for arg in arguments if arg.leaves):
        program = Program([argument, *(derivative(argument, axis) for axis in COORDINATES)])
        here, best, least = seeds, seeds, np.full(SEEDS, np.inf)
        for _ in range(NEWTON_STEPS):
            value, *slopes, _ = np.broadcast_arrays(
                *program(dict(zip(COORDINATES, here.T, strict=True))), least
            )
            if not (better := np.abs(value) < least).any():
                break
            best, least = np.where(better[:, None], here, best), np.fmin(least, np.abs(value))
            slope = np.transpose(slopes) * spans
            here = here - np.nan_to_num(slope * (value / np.sum(slope**2, axis=1))[:, None]) * spans
            inward = radius / np.maximum(np.hypot(here[:, 0], here[:, 1]), radius)
            here = np.c_[here[:, :2] * inward[:, None], np.clip(here[:, 2], 0, case.duration)]
        cores.append(best)
    return np.concatenate(cores)


def _hidden_peak(
    expression: Expr, cores: np.ndarray, radius: float, points: PolarGrid, times: np.ndarray
) -> tuple[float, float, float] | None:
    """Every core's position is tried at every core's time, since a dose may be a pulse times a spot."""
    program, axes = Program([expression]), {leaf.label for leaf in expression.leaves}
    places = _distinct(cores[:, :2] / radius if axes - {TIME} else np.zeros((1, 2)))
    instants = _distinct(cores[:, 2:] / times[-1] if TIME in axes else np.zeros((1, 1)))[:, 0] * times[-1]
    angles = len(points.x)
    sector = np.ceil(np.arctan2(places[:, 1], places[:, 0]) / (2 * np.pi) * angles).astype(int)
    near = ((sector + AROUND[:, None, None]) % angles, 0, _around(points.r, np.hypot(*places.T)))
    x, y = (side[near].reshape(-1, 1, len(places)) * radius for side in (points.x, points.y))
    for some in np.array_split(np.clip(instants, times[0], times[-1]), -(-instants.size // TIMES_AT_ONCE)):
        (core,) = program({"x": places[:, 0] * radius, "y": places[:, 1] * radius, TIME: some[:, None]})
        (seen,) = program({"x": x, "y": y, TIME: times[_around(times, some)][:, None, :, None]})
        seen = seen + np.zeros((1, 1, some.size, len(places)))
        low, high = seen.min(axis=(0, 1)), seen.max(axis=(0, 1))
        # A peak that the points follow exceeds them by much less than they differ among themselves.
        excess = np.nan_to_num(np.maximum(core - high, low - core) - (high - low))
        if excess.max() > SLIGHT * np.nanmax(np.abs(seen)):
            when, where = np.unravel_index(excess.argmax(), excess.shape)
            return places[where, 0] * radius, places[where, 1] * radius, some[when]
    return None


def _distinct(rows: np.ndarray) -> np.ndarray:
    return rows[np.unique(rows.round(12), axis=0, return_index=True)[1]]


def _around(ascending: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.clip(np.searchsorted(ascending, values) + AROUND[:, None], 0, ascending.size - 1)
