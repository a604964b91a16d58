"""The main job: solve a case with the reference and the PINN, and compare the two."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tumor_model import BlowUp, Case, InputError, Solution, SolverError, load_run
from tumor_model.hashing import digest
from tumor_model.library.loading import as_case
from tumor_model.runs.cost import Progress, silent
from tumor_model.workers import started, worker_count
from verification.studies.solvers import REFERENCE, Options, Solver, solver_named, usual_network
from verification.verdicts.comparison import compare, threshold_for
from verification.verdicts.report_folder import check_folder, keeping, publish
from verification.verdicts.verdict import Comparison

REFERENCE_RUN, PINN_RUN, CHECKPOINT = "reference.run", "pinn.run", "unfinished.run"
REFERENCE_CHECKPOINT = "unfinished-reference.run"


def solve_reference(
    case: Case, threshold: float, progress: Progress = silent, checkpoint: Path | None = None
) -> Solution:
    import reference

    return _best_effort(
        partial(
            reference.solve,
            case,
            tolerance=REFERENCE.aim(case, threshold),
            progress=progress,
            checkpoint=checkpoint,
        )
    )


def _best_effort(solve: Callable[[], Solution]) -> Solution:
    """A solver that reached the end but missed its own goal still left something to measure."""
    try:
        return solve()
    except SolverError as error:
        run = error.partial
        if isinstance(error, BlowUp) or run is None or run.time_reached < run.case.duration:
            raise
        return run


@dataclass(frozen=True)
class NetworkChoice:
    solver: Solver
    options: Options
    settings: dict[str, Any]


def network_for(
    case: Case, threshold: float, seed: int, name: str | None, **limits: float | None
) -> NetworkChoice:
    """The one named, or else the fast PINN where it applies, and otherwise the deep one."""
    solver = solver_named(name) if name else usual_network(case)
    if not solver.is_network:
        raise InputError(f"verify compares a network with the reference, and {solver.name} is the reference")
    solver.check_applies(case)
    options = solver.checked(tolerance=solver.aim(case, threshold), seed=seed, **limits)
    return NetworkChoice(solver, options, solver.settings(case, options))


def _checkpoint_in(folder: Path, case: Case, network: NetworkChoice) -> Path:
    """The usual name, unless the work of another command lies there."""

    def is_ours(path: Path) -> bool:
        try:
            run = load_run(path)
        except InputError:
            return False
        return run.case.identity == case.identity and run.settings == network.settings

    key = digest([case.identity, network.settings])[:10]
    usual = folder / CHECKPOINT
    own = usual.with_stem(f"{usual.stem}-{key}")
    return own if own.exists() or (usual.exists() and not is_ours(usual)) else usual


def _discard(checkpoint: Path) -> None:
    for path in (checkpoint, checkpoint.with_name(REFERENCE_CHECKPOINT)):
        path.unlink(missing_ok=True)


def _solve_both(
    case: Case, threshold: float, network: NetworkChoice, checkpoint: Path | None, progress: Progress
) -> Iterator[tuple[str, Solution]]:
    """The reference, and then the PINN, which trains meanwhile if it needs only one of two cores."""
    workers = worker_count(2) if network.solver.is_quick else 1
    shown = progress if workers == 1 else silent
    train = partial(network.solver.solve, case, network.options, checkpoint and checkpoint.resolve(), shown)
    with started({PINN_RUN: partial(_best_effort, train)}, workers) as trained:
        yield (
            REFERENCE_RUN,
            solve_reference(
                case, threshold, progress, checkpoint and checkpoint.with_name(REFERENCE_CHECKPOINT)
            ),
        )
        progress("PINN: training", 0.0)
        yield from trained


def verify(
    case: Case | str | Path | None = None,
    *,
    out: str | Path | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    solver: str | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Solve `case` both ways and compare. The folder `out` gets the report and both run files.

    `solver` names the network, `minutes` limits the deep one's training, and `epochs` the recipe's.
    """
    case = as_case(case)
    tolerance = threshold_for(case, tolerance)
    network = network_for(case, tolerance, seed, solver, minutes=minutes, epochs=epochs)
    folder = None if out is None else Path(out)
    if folder:
        check_folder(folder)
    checkpoint = folder and _checkpoint_in(folder, case, network)
    runs: dict[str, Solution] = {}
    try:
        for name, run in _solve_both(case, tolerance, network, checkpoint, progress):
            runs[name] = run
    except Exception as error:
        if isinstance(error, SolverError) and error.partial:
            runs[PINN_RUN if runs else REFERENCE_RUN] = error.partial
        if checkpoint and isinstance(error, BlowUp):  # there is nothing to resume
            _discard(checkpoint)
        with keeping(runs, folder, progress):
            raise
    with keeping(runs, folder, progress):
        progress("Comparing", 0.0)
        result = compare(runs[PINN_RUN], runs[REFERENCE_RUN], tolerance)
        if runs[PINN_RUN].status != "finished":
            note = "The PINN missed the accuracy that it aimed for. The verdict rests on its measured error."
            result = replace(result, notes=(note, *result.notes))
        if folder:
            progress("Writing the report", 0.0)
            result = publish(result, folder, runs)
    if checkpoint:
        _discard(checkpoint)
    return result
