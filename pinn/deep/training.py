"""The training loop: progress, checkpoints and the Solution."""

import time
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pinn.deep.budget import Budget
from pinn.deep.fitting import Fitter
from pinn.deep.network import DEPTH, flat, width_of
from pinn.deep.passes import Passes
from pinn.deep.state import TrainingState
from pinn.framework import eagerly
from tumor_model import Case, Solution, SolverError
from tumor_model.files import check_writable
from tumor_model.runs.accuracy import default_threshold
from tumor_model.runs.cost import Progress, Stopwatch
from tumor_model.runs.representations.deep import DeepFields
from tumor_model.runs.runfile import resumable
from tumor_model.runs.solution import Status

SOLVER = "pinn-deep"
SECONDS_BETWEEN_CHECKPOINTS = 10.0


@eagerly()
@np.errstate(all="ignore")  # a trial step may leave the range of an equation, and is then refused
def train(case: Case, asked: dict[str, Any], progress: Progress, checkpoint: str | Path | None) -> Solution:
    if checkpoint is not None:
        check_writable(checkpoint)
    earlier = resumable(checkpoint, case, SOLVER, asked)
    stopwatch = Stopwatch(earlier.cost if earlier else None)
    resumed = TrainingState.from_run(earlier) if earlier else None
    budget = Budget(case, asked["minutes"], resumed.spent if resumed else 0.0)
    progress("Deep PINN: fitting the start", 0.0)
    fitter = Fitter(case, budget, asked["seed"])
    passes = Passes(fitter, asked["tolerance"] or default_threshold(case), resumed)
    passes.state.spent = budget.spent

    def solution(state: TrainingState, status: Status) -> Solution:
        fields, cost = DeepFields(fitter.frame, [each.window for each in state.windows]), stopwatch.read()
        reached = case.duration if state.passes else fields.windows[-1].span.start
        return Solution(case, SOLVER, fields, reached, asked, _details(state), cost=cost, status=status)

    def save(state: TrainingState) -> None:
        if checkpoint is not None:
            replace(solution(state, "unfinished"), checkpoint=state.to_arrays()).save(checkpoint)

    whole, saved_at = deepcopy(passes.state), time.monotonic()  # Ctrl-C may tear the state in use
    try:
        while not passes.finished and not (budget.exhausted and whole.passes):
            progress(_stage(case, whole), passes.done)
            late = budget.exhausted
            passes.train_round()
            whole = deepcopy(passes.state)
            if late and not whole.passes:
                raise SolverError(
                    f"the deep PINN used up its time at {case.when(whole.windows[-1].window.span.start)} of "
                    f"{case.duration:g}: allow it more with --minutes",
                    solution(whole, "failed") if whole.current else None,
                )
            if time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                save(whole)
                saved_at = time.monotonic()
    except KeyboardInterrupt:
        save(whole)
        raise
    return solution(whole, "finished")


def _stage(case: Case, state: TrainingState) -> str:
    reach = "" if case.steady else f" up to {case.when(state.windows[state.current].window.span.end)}"
    return f"Deep PINN: {'refining' if state.passes else 'training'}{reach}"


def _details(state: TrainingState) -> dict[str, Any]:
    layers = [network.layers for each in state.windows for network in each.window.networks]
    losses = [each.closed**2 for each in state.windows if each.paid]
    return {
        "windows": len(state.windows),
        "networks": len(layers) // len(state.windows),
        "depth": DEPTH,
        "widths": [width_of(own) for own in layers],
        "weights": sum(flat(own).size for own in layers),
        "steps": sum(each.steps for each in state.windows),
        "loss": max(losses, default=0.0),
        "window_losses": losses,
    }
