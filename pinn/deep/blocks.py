"""Which networks of a window take their steps together, and how large they may be."""

import numpy as np

from pinn.deep.coupling import Feedback
from pinn.deep.fitting import MOST_WEIGHTS, STEPS_A_ROUND, Fitter, weights_in
from pinn.deep.network import WIDTHS, width_of
from pinn.deep.state import Block, WindowState
from pinn.deep.survey import Survey
from pinn.deep.time_scales import instability
from tumor_model.runs.representations.deep import Span

CARRIED_DAMPING = 1e-5
DIVERGENT = 2.0  # a feedback that cannot be a false alarm. Training together costs four times as much
QUICK_FEEDBACK, SHORTENINGS = 0.5, (1, 0.6, 0.35)
MOST_RUNAWAY = 1.5  # in e-foldings
STEPS_TO_PAY = 40  # a wider network needs about so many to overtake a narrower one
COST_POWER = 4.0  # a step's cost grows as this power of the width


def regroup(fitter: Fitter, state: WindowState, survey: Survey, most_feedback: float = DIVERGENT) -> None:
    """A block that stays as it was keeps its record."""
    old = {block.group: block for block in state.blocks}
    feedback = _feedback(fitter, state, survey, state.window.span)
    groups = feedback.merged(list(old), most_feedback)
    state.amplification = feedback.amplification()
    state.blocks = [old.get(group) or Block(group, CARRIED_DAMPING) for group in groups]


def _feedback(fitter: Fitter, state: WindowState, survey: Survey, span: Span) -> Feedback:
    return Feedback(fitter.problem, survey, span, state.sizes.named(fitter.frame), fitter.random)


def decoupling_length(fitter: Fitter, state: WindowState, survey: Survey, span: Span) -> float:
    """Feedback through time is less in a shorter window, which is cheaper than training together."""
    groups, lengths = [block.group for block in state.blocks], span.length * np.array(SHORTENINGS)
    if len(groups) > 1:  # a field that others hold in check runs away while they wait their turn
        lengths *= min(1.0, MOST_RUNAWAY / (span.length * instability(survey, at_fronts=True) + 1e-300))
    for length in lengths:
        feedback = _feedback(fitter, state, survey, span.lasting(length))
        if feedback.of(feedback.ordered(groups)) < QUICK_FEEDBACK:
            return length
    return lengths[0]


def widen(fitter: Fitter, state: WindowState, survey: Survey, block: Block, seconds: float) -> None:
    """Give the block's worst network its next width, if that can pay off in this time."""
    index = max(block.group, key=lambda index: survey.misfit_of(fitter.columns((index,))))
    widths = {k: width_of(state.window.networks[k].layers) for k in block.group}
    wider = next((other for other in WIDTHS if other > widths[index]), np.inf)
    growth = np.hypot.reduce([*(widths | {index: wider}).values()]) / np.hypot.reduce([*widths.values()])
    fits = weights_in(state, block) * growth**2 < MOST_WEIGHTS
    if fits and block.pace / STEPS_A_ROUND * STEPS_TO_PAY * growth**COST_POWER < seconds:
        fitter.renew(state, index, int(wider), survey.anchors(fitter.columns((index,)))[:, :-1])
        block.history = []
