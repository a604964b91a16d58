"""The training loop: early stopping, checkpoints and the Solution."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from pinn.paper.networks import Networks
from pinn.paper.recipe import checked_recipe, settings
from tumor_model.equations.case import Case
from tumor_model.errors import InputError, SolverError
from tumor_model.files import check_writable
from tumor_model.library.loading import as_case
from tumor_model.library.tissue.case import on_disk
from tumor_model.runs.cost import Progress, Stopwatch, silent
from tumor_model.runs.runfile import resumable
from tumor_model.runs.solution import Solution, Status

SOLVER = "pinn-paper"
SECONDS_BETWEEN_CHECKPOINTS = 20.0


@dataclass(frozen=True, eq=False)
class RecipeTraining:
    """Everything that a run needs to go on. Each epoch makes a new one, so Ctrl-C cannot tear it."""

    state: np.ndarray  # the weights and Adam's moments
    best_weights: np.ndarray
    losses: dict[str, list[float]] = field(default_factory=lambda: {"total": []})

    @classmethod
    def from_run(cls, run: Solution) -> Self:
        return cls(run.checkpoint["state"], run.checkpoint["best_weights"], run.details["losses"])

    @property
    def epochs(self) -> int:
        return len(self.losses["total"])

    @property
    def best_epoch(self) -> int:
        return int(np.argmin(self.losses["total"])) + 1 if self.epochs else 0

    def after(self, state: np.ndarray, terms: dict[str, float]) -> Self:
        improved = terms["total"] < min(self.losses["total"], default=np.inf)
        losses = {name: [*self.losses.get(name, ()), value] for name, value in terms.items()}
        return type(self)(state, state[0] if improved else self.best_weights, losses)


def solve(
    case: Case,
    *,
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    checkpoint: str | Path | None = None,
    on_epoch: Callable[[int, Solution], None] | None = None,
    **changes: Any,
) -> Solution:
    """Train the published recipe, with `changes` to any setting of `Recipe`. It promises no accuracy.

    `on_epoch` receives each epoch's number and the network as it stood then.
    """
    case, recipe = (
        on_disk(as_case(case), "the published recipe"),
        checked_recipe(epochs, seed=seed, **changes),
    )
    if events := case.problem.events:
        raise InputError(
            "the published recipe has no instant events, since its networks are continuous in time. "
            f"This case has one at {case.when(events[0].time)}: use --solver pinn or --solver fem"
        )
    asked = settings(epochs=epochs, seed=seed, **changes)
    if checkpoint is not None:
        check_writable(checkpoint)
    earlier = resumable(checkpoint, case, SOLVER, asked)
    stopwatch, networks = Stopwatch(earlier.cost if earlier else None), Networks(case, recipe)

    from pinn.paper.optimizer import Optimizer

    optimizer = Optimizer(networks)
    first = optimizer.first_state
    training = RecipeTraining.from_run(earlier) if earlier else RecipeTraining(first, first[0])

    def solution(weights: np.ndarray, status: Status) -> Solution:
        details = {"epochs": training.epochs, "best_epoch": training.best_epoch, "losses": training.losses}
        fields = networks.fields(weights)
        return Solution(
            case, SOLVER, fields, case.duration, asked, details, cost=stopwatch.read(), status=status
        )

    def save() -> None:
        if checkpoint is not None:
            resume = {"state": training.state, "best_weights": training.best_weights}
            replace(solution(training.best_weights, "unfinished"), checkpoint=resume).save(checkpoint)

    saved_at = time.monotonic()
    try:
        while training.epochs < min(recipe.epochs, training.best_epoch + recipe.patience):
            progress(
                f"training the paper's recipe, up to {recipe.epochs} epochs", training.epochs / recipe.epochs
            )
            state, terms = optimizer.epoch(training.state, training.epochs)
            if not (np.isfinite(terms["total"]) and np.isfinite(state).all()):
                raise SolverError(
                    f"the loss of the paper's recipe is not finite in epoch {training.epochs + 1}",
                    solution(training.best_weights, "failed"),
                )
            training = training.after(state, terms)
            if on_epoch:
                on_epoch(training.epochs, solution(state[0], "unfinished"))
            if time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                save()
                saved_at = time.monotonic()
    except KeyboardInterrupt:
        save()
        raise
    return solution(training.best_weights, "finished")
