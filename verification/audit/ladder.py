"""The ladder from the paper's recipe to the deep PINN: every rung trained briefly, and measured."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial

import numpy as np

from pinn.ladder import READINGS, RUNGS, Variant
from tumor_model import Solution, SolverError
from tumor_model.library.tissue.case import on_disk
from tumor_model.runs.archive import code_identity
from tumor_model.runs.cost import Progress, Stopwatch
from tumor_model.workers import run_all
from verification.audit import published
from verification.audit.measured import ErrorMeasure, Errors
from verification.audit.observations import ObservedRun
from verification.audit.runs import Runs
from verification.grading.function import as_solution
from verification.studies.solvers import DEEP_PINN
from verification.studies.store import Request, digest

SCENARIO = "uniform"  # the paper keeps the tumour in it, and makes its own comparisons on it
SEEDS = 3
SHORT_EPOCHS, FULL_EPOCHS = 5, 25  # by 25, the recipe's error in C is that of its full training
SHORT_MINUTES, FULL_MINUTES = 1.0, 1.5  # for the deep PINN, whose first pass over the span takes nearly one
DAYS = (100, 300)  # on which the paper gives the largest C
DEEP, EARLY_STOP, EVEN_START = "the deep PINN", "stop at the paper's loss", "C starts even, as in Eq. 13"


@dataclass(frozen=True)
class RungResult:
    """One training. If it has a `failure`, it has nothing else."""

    errors: Errors = field(default_factory=dict)
    largest: list[float] = field(default_factory=list)  # C on each of DAYS
    loss: float | None = None
    cpu_seconds: float = 0.0
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class RecipeLadder:
    reference: Solution
    epochs: int
    minutes: float  # of the deep PINN
    seeds: range
    rungs: Mapping[str, list[RungResult]]
    readings: Mapping[str, list[RungResult]]

    @cached_property
    def true_largest(self) -> list[float]:
        return _largest_cancer(self.reference)


def climb(
    kept: Runs, reference: Solution, full: bool, cap: int, seed: int, workers: int, progress: Progress
) -> RecipeLadder:
    epochs = min(cap, FULL_EPOCHS if full else SHORT_EPOCHS)
    seeds, minutes = range(seed, seed + SEEDS), FULL_MINUTES if full else SHORT_MINUTES
    progress("The ladder's second reference", 0.0)
    even = kept.reference(on_disk(reference.case).with_parameters(tumor_width=np.inf))
    variants = RUNGS | READINGS | {EARLY_STOP: Variant(stop_at_loss=published.TOTAL_LOSS[SCENARIO])}
    tasks = {DEEP: partial(_deep, kept, reference, minutes, seeds)}  # the longest goes first
    tasks |= {label: partial(_variant, kept, reference, v, epochs, seeds) for label, v in variants.items()}
    tasks[EVEN_START] = partial(_variant, kept, even, Variant(), epochs, seeds)
    found = run_all(f"The ladder, {epochs} epochs a rung", tasks, workers, progress)
    rungs = {label: found.pop(label) for label in (*RUNGS, DEEP)}
    return RecipeLadder(reference, epochs, minutes, seeds, rungs, found)


def _largest_cancer(run: Solution) -> list[float]:
    return [ObservedRun(run).largest("C", day) for day in DAYS]


def _variant(
    kept: Runs, reference: Solution, variant: Variant, epochs: int, seeds: range
) -> list[RungResult]:
    """A run file cannot hold these networks, so the store keeps what was measured."""
    from pinn.ladder.training import VariantTrainer

    case, measure = on_disk(reference.case), ErrorMeasure.quick(reference)
    trainer = VariantTrainer(case, variant, epochs)

    def trained(seed: int) -> RungResult:
        stopwatch = Stopwatch()
        try:
            network = trainer.train(seed)
        except SolverError as error:
            return RungResult(failure=str(error))
        seconds, run = stopwatch.read().cpu_seconds, as_solution(network, case)
        return RungResult(measure.errors(run), _largest_cancer(run), network.loss, seconds)

    def outcome(seed: int) -> RungResult:
        name = f"ladder-{digest(code_identity(), case.identity, asdict(variant), epochs, seed)}"
        if (recorded := kept.store.recorded(name)) is None:
            kept.store.record(name, recorded := asdict(trained(seed)))
        return RungResult(**recorded)

    return [outcome(seed) for seed in seeds]


def _deep(kept: Runs, reference: Solution, minutes: float, seeds: range) -> list[RungResult]:
    measure = ErrorMeasure.quick(reference)

    def outcome(seed: int) -> RungResult:
        try:
            run = kept.store.run(Request(reference.case, DEEP_PINN.name, {"seed": seed, "minutes": minutes}))
        except SolverError as error:
            return RungResult(failure=str(error))
        return RungResult(measure.errors(run), _largest_cancer(run), None, run.cost.cpu_seconds)

    return [outcome(seed) for seed in seeds]
