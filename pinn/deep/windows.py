"""One round of training in a window: when to go on, widen, shorten or stop."""

from collections.abc import Mapping

import numpy as np

from pinn.deep.blocks import regroup, widen
from pinn.deep.coupling import demanded
from pinn.deep.fitting import Fitter
from pinn.deep.spans import moved
from pinn.deep.state import WindowState, stalled
from pinn.deep.survey import Survey
from pinn.deep.time_scales import change_rate

# An error is from a tenth of the misfit to a few times it. So take a wide margin while that comes cheaply.
MARGINS = 0.15, 1.0
PATIENCE, WORTHWHILE = 6, 0.7  # in so many rounds, the misfit should fall to this share
LAST_PATIENCE, LAST_WORTHWHILE = 18, 0.95  # the same, once the networks cannot grow
WIDENING_PATIENCE = 3
HOPELESS = 0.05  # above this misfit, the weights for refining would only hinder
POOR_EFFORT = 2.0  # the allowances that a poor window gets on top
SETBACK, UNDONE = 1.5, 2.5  # rises of the misfit: from round to round, and over a block's own last
SLOW_FEEDBACK = 0.8
ROUGH_FIT, POOR_FIT = 0.015, 0.02  # the misfits at which refining begins, and above which a window is poor
MOST_CUTS, CUT = 2, 2.5
LEAST_CHANGE = 0.6  # in sizes: if the fields change less in a window, its length is not what stalls it
LEAST_PROMISE = 0.25  # of the best: a block with less sits the round out
MOST_SHARE = 2.5  # of the time, that a block can expect, over its share so far


def train_round(
    fitter: Fitter, state: WindowState, tolerance: float, spent: float, allowance: float, later: float
) -> Survey | None:
    """It returns the last survey once the window is done. It can expect `later` seconds in later passes."""
    survey, effort = fitter.survey(state), spent / allowance
    settled = state.sizes.follow(fitter.problem, fitter.frame, survey, state.misfit)
    sizes = state.sizes.named(fitter.frame)
    wanted = demanded(fitter.problem, survey, sizes)
    survey.weigh(wanted if state.refining else sizes, state.refining)
    state.misfit, state.anchors = survey.misfit, survey.anchors(fitter.problem.columns)
    state.history.append(state.misfit)
    slow, rough = stalled(state.history, PATIENCE, WORTHWHILE), survey.misfit_of(sizes, sizes)
    # Going on from a window that is badly wrong wastes all the later ones.
    poor, hopeless = rough > POOR_FIT and not state.paid, rough > HOPELESS and not state.refining
    # One whose start has moved must at least catch up with itself.
    behind = state.misfit > state.closed and spent < state.paid and not slow
    overdue = effort > 1 + poor * (POOR_EFFORT + state.cuts) and not (behind or _setback(state))
    reached = settled and state.refining and state.misfit <= tolerance * np.interp(effort, [0, 0.65], MARGINS)
    ending = reached or overdue or stalled(state.history, LAST_PATIENCE, LAST_WORTHWHILE)
    if poor and (slow or overdue) and not _setback(state) and _too_long(fitter, state, survey):
        _shorten(fitter, state)
    elif ending and (state.refining or hopeless):
        return survey
    elif not (state.refining or hopeless) and (ending or (settled and (slow or rough < ROUGH_FIT))):
        state.refining = True
        state.forget()
    else:
        if slow and _undone(fitter, state, survey):
            regroup(fitter, state, survey, SLOW_FEEDBACK)
        # More units cannot mend what the blocks undo between them.
        seconds = 0.0 if poor and _undone(fitter, state, survey) else max(allowance - spent, 0) + later
        _descend(fitter, state, survey, wanted, seconds)
    return None


def _setback(state: WindowState) -> bool:
    """A round can fit its own rows at the cost of a spot between them, which the next round mends."""
    history = state.history
    return len(history) > 1 and history[-1] > SETBACK * history[-2]


def _undone(fitter: Fitter, state: WindowState, survey: Survey) -> bool:
    """Whether blocks undo each other's work."""
    blocks = [block for block in state.blocks if block.history]
    return any(survey.misfit_of(fitter.columns(b.group)) > UNDONE * b.history[-1] for b in blocks)


def _too_long(fitter: Fitter, state: WindowState, survey: Survey) -> bool:
    span = state.window.span
    return state.cuts < MOST_CUTS and change_rate(fitter, state, survey) * span.length > LEAST_CHANGE


def _shorten(fitter: Fitter, state: WindowState) -> None:
    span = state.window.span
    shorter = span.lasting(span.length / CUT)
    state.window = moved(state.window, shorter, -1, span.clock(shorter.end), fitter.problem.domain.dimension)
    state.cuts += 1
    state.forget()


def _descend(
    fitter: Fitter, state: WindowState, survey: Survey, wanted: Mapping[str, float], seconds: float
) -> None:
    """Errors fall as a power of the work, so work gains most where it is least for the loss that is left."""
    misfits = [survey.misfit_of(fitter.columns(block.group), wanted) for block in state.blocks]
    spent = np.array([block.spent + block.pace for block in state.blocks]) + 0.03 * state.spent + 1e-9
    promises = np.square(misfits) / spent
    # A block's fresh misfit may only show the others' moves. What it could not fit shows a lack of units.
    unfitted = np.square(
        [block.history[-1] if block.history else m for block, m in zip(state.blocks, misfits, strict=True)]
    )
    shares = np.minimum(MOST_SHARE * spent / spent.sum(), unfitted / (unfitted.sum() + 1e-300))
    for block, promise, share in zip(state.blocks, promises, shares, strict=True):
        if promise >= LEAST_PROMISE * promises.max():
            if stalled(block.history, WIDENING_PATIENCE, WORTHWHILE):
                widen(fitter, state, survey, block, share * seconds)
            fitter.descend(state, survey, block)
