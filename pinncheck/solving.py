"""The work of `solve`: from a solver to a run file, without losing an earlier one."""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import typer

from pinncheck.results import check_new
from pinncheck.terminal import print_json, print_table, progress_bar
from tumor_model import Case, InputError, PinncheckError, Solution, SolverError
from tumor_model.files import claimed
from tumor_model.runs.runfile import resumable
from verification.report import Table
from verification.studies.solvers import REFERENCE, SOLVERS
from verification.verdicts.exit_status import CRASHED
from verification.verdicts.verdict import describe_run


def _interim_path(out: Path) -> Path:
    """Where an unfinished or failed run goes. Even under --force, only a finished run replaces a file."""
    return out.with_name(f"{out.stem}.partial{out.suffix}") if out.exists() else out


@contextmanager
def _resuming(case: Case, solver: str, options: dict[str, Any], out: Path, force: bool) -> Iterator[Path]:
    """Claims `out`, and gives the path for checkpoints, which may hold one already."""
    with claimed(out):
        settings = SOLVERS[solver].settings(case, options)
        resumes_here = resumable(out, case, solver, settings) is not None
        check_new(out, force or resumes_here)
        interim = out if resumes_here else _interim_path(out)
        if resumable(interim, case, solver, settings):
            print(f"Resuming the unfinished run in {interim}", file=sys.stderr)
        try:
            yield interim
        except KeyboardInterrupt:
            if resumable(interim, case, solver, settings):
                print(f"The same command resumes from {interim}", file=sys.stderr)
            raise
        if interim != out and resumable(interim, case, solver, settings):
            interim.unlink()


def train(case: Case, solver: str, options: dict[str, Any], out: Path, force: bool, as_json: bool) -> None:
    with _resuming(case, solver, options, out, force) as interim:
        _solve_and_save(partial(SOLVERS[solver].solve, case, options, interim), out, interim, as_json)


def solve_reference(case: Case, options: dict[str, Any], out: Path, force: bool, as_json: bool) -> None:
    """Under mpirun every rank solves, and the first alone touches files and prints."""
    import reference

    solve = partial(reference.solve, case, **options)  # without DOLFINx, this says how to get it

    from mpi4py import MPI

    world = MPI.COMM_WORLD
    if world.size > 1:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a rank that waits for the others never sees Ctrl-C
    with ExitStack() as stack:
        interim = None
        try:
            if world.rank == 0:
                interim = stack.enter_context(_resuming(case, REFERENCE.name, options, out, force))
        finally:
            interim = world.bcast(interim)
        if interim is None:
            raise typer.Exit(InputError.exit_status)
        solve = partial(solve, checkpoint=interim)
        try:
            if world.rank == 0:
                _solve_and_save(solve, out, interim, as_json)
            else:
                solve()
        except PinncheckError as error:
            world.barrier()  # mpirun may end every rank once one has failed, so let the first finish saving
            if world.rank == 0:
                raise
            raise typer.Exit(error.exit_status) from None
        except Exception:
            if world.size > 1:  # the others may be waiting for this rank, and would for ever
                traceback.print_exc()
                world.Abort(CRASHED)
            raise
        world.barrier()


def _solve_and_save(solve: Callable[..., Solution], out: Path, interim: Path, as_json: bool) -> None:
    try:
        with progress_bar() as progress:
            run = solve(progress=progress)
    except SolverError as error:
        if error.partial:
            error.partial.save(interim)
            case = error.partial.case
            reach = "" if case.steady else f", to {case.when(error.partial.time_reached)},"
            print(f"Kept what was computed{reach} as a failed run in {interim}", file=sys.stderr)
        raise
    run.save(out)
    if as_json:
        print_json({"out": out, **describe_run(run)})
        return
    if run.error_estimate:
        print_table(
            Table(["field", "estimated error"], [[k, f"{v:.1e}"] for k, v in run.error_estimate.items()])
        )
    else:
        print(f"This solver promises no accuracy: measure it with `pinncheck grade {out} --case CASE`.")
    print(f"Wrote {out}, solved in {run.cost.wall_seconds:.1f} s")
