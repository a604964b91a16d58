"""Run the solvers, measure them and judge the claims."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tumor_model import OSTEOSARCOMA, InputError, Solution, SolverError, TissueCase
from tumor_model.files import check_writable
from tumor_model.library.tissue.case import on_disk
from tumor_model.runs.cost import Progress, silent
from tumor_model.workers import run_all, worker_count
from verification.audit import arguments, field_claims, growth_claims, ladder, published, training_claims
from verification.audit.claims import PaperClaim
from verification.audit.ladder import RecipeLadder
from verification.audit.measured import ErrorMeasure, MeasuredRun
from verification.audit.observations import ObservedRun
from verification.audit.runs import COMPARISONS, Runs
from verification.studies.store import Store

SHORT_EPOCHS, FULL_EPOCHS = 100, 2000
SENSITIVITY_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Audit:
    """Solutions are keyed by scenario, and claims by their group."""

    references: Mapping[str, Solution]
    fast: Mapping[str, MeasuredRun]
    fast_failures: Mapping[str, str]
    trainings: Mapping[str, MeasuredRun]
    comparisons: Mapping[str, MeasuredRun]
    claims: Mapping[str, list[PaperClaim]]
    paper_tables: bool
    ladder: RecipeLadder | None = None


def audit(
    parameters: Mapping[str, Any] | None = None,
    *,
    runs: str | Path,
    full: bool = False,
    epochs: int | None = None,
    paper_tables: bool = False,
    with_ladder: bool = True,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> Audit:
    """Audit the four scenarios with these `parameters`, keeping every run in the folder `runs`.

    `full` trains as long as the paper did, unless `epochs` is given, and adds its comparisons.
    `paper_tables` says that the parameters are the paper's own, so that field values can be decided.
    """
    epochs = (FULL_EPOCHS if full else SHORT_EPOCHS) if epochs is None else epochs
    cases, kept = _prepared(parameters, runs, epochs, seed, paper_tables)
    workers = worker_count(workers)

    tasks = {name: partial(kept.reference, case) for name, case in cases.items()}
    references = run_all("The reference", tasks, workers, progress)
    nudges = {name: partial(_nudged, kept, cases["uniform"], name) for name in ("delta_I", "lambda_MI")}
    nudged = run_all("The paper's test of sensitivity", nudges, workers, progress)
    networks = {name: partial(_fast, kept, reference, seed) for name, reference in references.items()}
    attempts = run_all("The fast PINN", networks, workers, progress)
    fast = {name: found for name, found in attempts.items() if isinstance(found, MeasuredRun)}
    failures = {name: found for name, found in attempts.items() if isinstance(found, str)}

    train = partial(_trained, kept, epochs=epochs, seed=seed)
    recipes = {name: partial(train, reference) for name, reference in references.items()}
    if full:
        recipes |= {label: partial(train, references["uniform"], **how) for label, how in COMPARISONS.items()}
    comparisons = run_all(f"The paper's recipe, up to {epochs} epochs each", recipes, workers, progress)
    trainings = {name: comparisons.pop(name) for name in references}

    climbed = None
    if with_ladder:
        climbed = ladder.climb(kept, references[ladder.SCENARIO], full, epochs, seed, workers, progress)

    progress("Judging the claims", 0.0)
    observed = {name: ObservedRun(reference) for name, reference in references.items()}
    claims = {
        "equations": arguments.claims(observed),
        "fields": field_claims.claims(observed, nudged, paper_tables),
        "training": training_claims.claims(trainings, comparisons, in_full=epochs == FULL_EPOCHS),
        "growth": growth_claims.claims(),
    }
    return Audit(references, fast, failures, trainings, comparisons, claims, paper_tables, climbed)


def ladder_alone(
    parameters: Mapping[str, Any] | None = None,
    *,
    runs: str | Path,
    full: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> RecipeLadder:
    """The ladder of `audit`, without the rest."""
    epochs = FULL_EPOCHS if epochs is None else epochs
    cases, kept = _prepared(parameters, runs, epochs, seed, paper_tables=False)
    workers = worker_count(workers)
    progress("The reference", 0.0)
    return ladder.climb(kept, kept.reference(cases[ladder.SCENARIO]), full, epochs, seed, workers, progress)


def _prepared(
    parameters: Mapping[str, Any] | None, runs: str | Path, epochs: int, seed: int, paper_tables: bool
) -> tuple[dict[str, TissueCase], Runs]:
    """The scenarios and the store, once every input is checked."""
    from pinn.paper import settings

    cases = {name: TissueCase(OSTEOSARCOMA, name, parameters or {}).traced() for name in published.SCENARIOS}
    settings(epochs=epochs, seed=seed)
    _check_parameters(cases["uniform"], paper_tables)
    check_writable(Path(runs, "run"))
    return cases, Runs(Store(Path(runs)))


def _check_parameters(case: TissueCase, paper_tables: bool) -> None:
    if (case.disk.radius, case.duration) != (published.R, published.T):
        raise InputError(
            f"the paper's claims are about R = {published.R:g} m and T = {published.T:g} days, so the audit "
            "cannot change these two; use `pinncheck verify` for other cases"
        )
    if paper_tables and not case.changed:
        raise InputError(
            "--paper-tables needs the paper's values in a case file or --set: the defaults are not them"
        )


def _nudged(kept: Runs, case: TissueCase, name: str) -> list[ObservedRun]:
    values = (case.parameters[name] * (1 + sign * published.SENSITIVITY_CHANGE) for sign in (-1, 1))
    return [
        ObservedRun(kept.reference(case.with_parameters(**{name: v}), SENSITIVITY_TOLERANCE)) for v in values
    ]


def _fast(kept: Runs, reference: Solution, seed: int) -> MeasuredRun | str:
    """The measured network, or why there is none."""
    try:
        run = kept.fast_pinn(on_disk(reference.case), seed)
    except SolverError as error:
        return str(error)
    return MeasuredRun(run, ErrorMeasure.standard(reference).errors(run), {})


def _trained(kept: Runs, reference: Solution, **changes: Any) -> MeasuredRun:
    run, snapshots = kept.recipe(on_disk(reference.case), **changes)
    history = ErrorMeasure.quick(reference).history(snapshots)
    return MeasuredRun(run, ErrorMeasure.standard(reference).errors(run), history)
