"""Setting up a window: its span, its clock, and the network from which its training begins."""

from dataclasses import replace

import numpy as np

from pinn.deep.coupling import Feedback
from pinn.deep.fitting import EVEN_PROBES, Fitter
from pinn.deep.loss import slices
from pinn.deep.network import WIDTHS, empty_layers, width_of
from pinn.deep.sampling import ANCHORS
from pinn.deep.sizes import Sizes, measured
from pinn.deep.spans import Schedule, moved
from pinn.deep.state import Block, WindowState
from pinn.deep.survey import Survey, rms
from tumor_model.equations.expression import TIME, field
from tumor_model.runs.representations.deep import DeepWindow, FieldNetwork, Span, features

MOST_CHANGE = 2.0  # in a window, in sizes or e-foldings: over many more, a wrong branch fits as well
MOST_LAGS = 100  # the length of a window after a restart, over its shortest time scale
START_ROUNDS, START_MISFIT = 6, 0.02  # enough to read rates off the residuals
SATURATED = 0.02  # a unit that varies less over a new window is replaced
CARRIED_DAMPING = 1e-5
QUICK_FEEDBACK, SHORTENINGS = 0.5, (1, 0.6, 0.35)
DIVERGENT = 2.0  # a feedback that cannot be a false alarm. Training together costs four times as much
PAST_SIZE = 0.5  # of a field's largest: its dying away needs no short windows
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
    last, span, dimension = before.window, before.window.span, fitter.problem.domain.dimension
    share = (span.end - span.start) / fitter.problem.duration
    sizes = replace(
        before.sizes, squares=before.sizes.squares + share * measured(fitter.problem, survey) ** 2
    )
    anchors = np.c_[before.anchors[:, :-1], fitter.random.uniform(-1, 1, len(before.anchors))]
    state = WindowState(
        last, last, sizes, anchors, [Block((k,), CARRIED_DAMPING) for k in range(len(last.networks))]
    )
    if restarting := span.end in schedule.restarts:
        following = Span(span.end, schedule.horizon, schedule.horizon - span.end)
        state.window = moved(last, following, 0.98, 1, dimension)
    else:
        fastest = max(change_rate(fitter, state, survey, since=0.6), _instability(survey), 1e-300)
        length = min(growth * (span.end - span.start), MOST_CHANGE / fastest)
        following = Span(span.end, schedule.end(span.end, length), span.lag + span.end - span.start)
        following = following._replace(
            end=schedule.end(span.end, _decoupling_length(fitter, state, survey, following))
        )
        # The networks run on past their window, but are trusted for only half a window more.
        state.window = moved(
            last, following, 1, 1 + min(2 * following.stretch / span.stretch, 1.0), dimension
        )
    for index, network in enumerate(last.networks):
        fitter.renew(
            state,
            index,
            width_of(network.layers),
            survey.anchors(fitter.columns((index,)))[:, :-1],
            SATURATED,
        )
    if restarting:
        _restart(fitter, schedule, state, set())
    else:
        regroup(fitter, state, survey)  # the new window's own fields are still a wild guess
    return state


def regroup(fitter: Fitter, state: WindowState, survey: Survey, most_feedback: float = DIVERGENT) -> None:
    """A block that stays as it was keeps its record."""
    old = {block.group: block for block in state.blocks}
    feedback = _feedback(fitter, state, survey, state.window.span)
    groups = feedback.merged(list(old), most_feedback)
    state.amplification = feedback.amplification()
    state.blocks = [old.get(group) or Block(group, CARRIED_DAMPING) for group in groups]


def _feedback(fitter: Fitter, state: WindowState, survey: Survey, span: Span) -> Feedback:
    return Feedback(fitter.problem, survey, span, state.sizes.named(fitter.frame), fitter.random)


def _decoupling_length(fitter: Fitter, state: WindowState, survey: Survey, span: Span) -> float:
    """Feedback through time is less in a shorter window, which is cheaper than training together."""
    groups, lengths = [block.group for block in state.blocks], (span.end - span.start) * np.array(SHORTENINGS)
    for length in lengths:
        feedback = _feedback(fitter, state, survey, span._replace(end=span.start + length))
        if feedback.of(feedback.ordered(groups)) < QUICK_FEEDBACK:
            return length
    return lengths[0]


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
        start, (lag, length) = state.window.span.start, _time_scales(fitter, state, empty)
        span = Span(start, schedule.end(start, min(length, MOST_LAGS * lag)), lag)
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


def _time_scales(fitter: Fitter, state: WindowState, empty: set[str]) -> tuple[float, float]:
    """The shortest, and the time in which some field would change by MOST_CHANGE."""
    span = state.window.span
    instant = moved(
        state.window,
        span._replace(end=span.start + 1e-6 * (span.end - span.start)),
        -1,
        -1,
        fitter.problem.domain.dimension,
    )
    survey, sizes = fitter.survey(replace(state, window=instant)), state.sizes.named(fitter.frame)
    relaxations, changes = [1 / fitter.problem.duration], [1e-300]
    for column, equation in survey.equations.items():
        response, points = survey.response(equation), equation.points
        if storage := rms(response.storage, points):
            relaxations.append(
                rms(np.abs(response.level) + response.diffusion * survey.wave**2, points) / storage
            )
            if column not in empty:
                changes.append(rms(equation.residuals * equation.relevance, points) / storage / sizes[column])
    return 1 / max(relaxations + changes), MOST_CHANGE / max(*changes, _instability(survey))


def change_rate(fitter: Fitter, state: WindowState, survey: Survey, since: float = -1.0) -> float:
    """The fastest rate, in sizes, at which an evolving field changes after this time on the clock."""
    late, sizes = survey.points.clocks > since, np.maximum(state.sizes.now, PAST_SIZE * state.sizes.largest)
    rates = [
        rms((survey.fields[key] * equation.relevance)[late], survey.points[late]) / size
        for (column, equation), size in zip(survey.equations.items(), sizes, strict=True)
        if fitter.problem.balances[column].evolves and (key := field(column, TIME).key) in survey.fields
    ]
    return max(rates, default=0.0)


def _instability(survey: Survey) -> float:
    """The fastest rate at which an error grows, over a tenth of the region or more."""
    responses, shares = map(survey.response, survey.equations.values()), survey.points.shares
    rates = (np.nan_to_num(-r.level / r.storage) + 0 * shares for r in responses if np.all(r.storage))
    return float(max([0.0, *(np.quantile(r, 0.9, method="inverted_cdf", weights=shares) for r in rates)]))
