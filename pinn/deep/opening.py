"""Setting up a window: its span, its clock, and the networks from which its training begins."""

from dataclasses import replace

import numpy as np

from pinn.deep.blocks import CARRIED_DAMPING, decoupling_length, regroup
from pinn.deep.fitting import EVEN_PROBES, Fitter
from pinn.deep.loss import slices
from pinn.deep.network import WIDTHS, empty_layers, width_of
from pinn.deep.sampling import ANCHORS
from pinn.deep.sizes import Sizes, measured
from pinn.deep.spans import Schedule, moved
from pinn.deep.state import Block, WindowState
from pinn.deep.survey import Survey
from pinn.deep.time_scales import change_rate, instability, rates_at_start
from tumor_model.runs.representations.deep import DeepWindow, FieldNetwork, Span, features

MOST_CHANGE = 2.0  # in a window, in sizes or e-foldings: over many more, a wrong branch fits as well
MOST_LAGS = 100  # the length of a window after a restart, over its shortest time scale
START_ROUNDS, START_MISFIT = 6, 0.02  # enough to read rates off the residuals
SATURATED = 0.02  # a unit that varies less over a new window is replaced
LEAST_SIZE = 0.03  # of a start's peak, since even points can miss a narrow one


def first_window(fitter: Fitter, schedule: Schedule) -> WindowState:
    problem, frame = fitter.problem, fitter.frame
    start = np.array([frame.w_of(column, values) for column, values in problem.start(fitter.probes).items()])
    typical = np.sqrt(np.mean(start[:, :EVEN_PROBES] ** 2, axis=1))
    size = np.where(frame.floors > 0, 1.0, np.maximum(typical, LEAST_SIZE * np.abs(start).max(axis=1)))
    empty = set(frame.columns[size == 0].tolist())
    size[size == 0] = 1
    dimension, networks = problem.domain.dimension, []
    count = features(np.zeros((1, frame.inputs.size)), frame.letters)["value"].size
    owns = slices(len(unknown.columns) for unknown in problem.unknowns)
    for unknown, own in zip(problem.unknowns, owns, strict=True):
        outputs = len(unknown.columns) * (1 + dimension * unknown.vector)
        networks.append(FieldNetwork(empty_layers(count, outputs), start[own].mean(axis=1), size[own]))
    whole, blocks = problem.duration or 1.0, [Block((index,)) for index in range(len(networks))]
    window, sizes = DeepWindow(Span(0.0, whole, whole), networks), Sizes(size, size, 0 * size)
    state = WindowState(window, None, sizes, np.empty((0, dimension + 1)), blocks)
    for index, (unknown, own) in enumerate(zip(problem.unknowns, owns, strict=True)):
        relief = np.abs(start[own].T - np.median(start[own, :EVEN_PROBES], axis=1)).sum(axis=1) + 1e-300
        spots = fitter.random.choice(fitter.probes, ANCHORS, p=relief / relief.sum())
        spreads = problem.balances[unknown.columns[0]].has_flux
        fitter.renew(state, index, WIDTHS[spreads * min(dimension, 2)], spots)
    _restart(fitter, schedule, state, empty)
    return state


def next_window(
    fitter: Fitter, schedule: Schedule, before: WindowState, survey: Survey, growth: float
) -> WindowState:
    """At most `growth` times as long as the last, of which `survey` is."""
    problem, last, span = fitter.problem, before.window, before.window.span
    squares = before.sizes.squares + span.length / problem.duration * measured(problem, survey) ** 2
    anchors = np.c_[before.anchors[:, :-1], fitter.random.uniform(-1, 1, len(before.anchors))]
    blocks = [Block((index,), CARRIED_DAMPING) for index in range(len(last.networks))]
    state = WindowState(last, last, replace(before.sizes, squares=squares), anchors, blocks)
    if restarting := span.end in schedule.restarts:
        following, clocks = Span(span.end, schedule.horizon, schedule.horizon - span.end), (0.98, 1.0)
    else:
        fastest = max(change_rate(fitter, state, survey, since=0.6), instability(survey), 1e-300)
        length, lag = min(growth * span.length, MOST_CHANGE / fastest), span.lag + span.length
        length = decoupling_length(fitter, state, survey, Span(span.end, schedule.end(span.end, length), lag))
        following = Span(span.end, schedule.end(span.end, length), lag)
        # The networks run on past their window, but are trusted for only half a window more.
        clocks = 1, 1 + min(2 * following.stretch / span.stretch, 1.0)
    state.window = moved(last, following, *clocks, problem.domain.dimension)
    for index, network in enumerate(last.networks):
        spots = survey.anchors(fitter.columns((index,)))[:, :-1]
        fitter.renew(state, index, width_of(network.layers), spots, SATURATED)
    if restarting:
        _restart(fitter, schedule, state, set())
    else:
        regroup(fitter, state, survey)  # the new window's own fields are still a wild guess
    return state


def _restart(fitter: Fitter, schedule: Schedule, state: WindowState, empty: set[str]) -> None:
    """Hold the start throughout the window, and read off the residuals how fast things will happen."""
    problem = fitter.problem
    state.blocks = [Block((index,)) for index in range(len(problem.unknowns))]
    for _ in range(START_ROUNDS):
        survey = fitter.survey_of_start(state)
        survey.weigh(state.sizes.named(fitter.frame))
        if survey.misfit < START_MISFIT:
            break
        state.anchors = survey.anchors(problem.columns)
        for block in state.blocks:
            if survey.misfit_of(fitter.columns(block.group)) >= START_MISFIT:
                fitter.descend(state, survey, block)
    if not problem.steady:
        start, (fastest, change) = state.window.span.start, rates_at_start(fitter, state, empty)
        span = Span(start, schedule.end(start, min(MOST_CHANGE / change, MOST_LAGS / fastest)), 1 / fastest)
        state.window = moved(state.window, span, -1, -0.9, problem.domain.dimension)
    if empty:
        state.sizes.expect(problem, fitter.frame, fitter.survey(state), empty)
        sizes = state.sizes.named(fitter.frame)
        for index, (unknown, network) in enumerate(zip(problem.unknowns, state.window.networks, strict=True)):
            gains = [
                sizes[c] if c in empty else g for c, g in zip(unknown.columns, network.gains, strict=True)
            ]
            state.put(index, replace(network, gains=np.array(gains)))
    if len(state.blocks) > 1:
        survey = fitter.survey(state)
        survey.weigh(state.sizes.named(fitter.frame))
        regroup(fitter, state, survey)
