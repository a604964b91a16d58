"""What several commands do with their results."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from pinncheck.terminal import print_json, print_table
from tumor_model import InputError, Solution, load_run
from tumor_model.files import check_writable
from tumor_model.launcher import under_mpirun

if TYPE_CHECKING:
    from verification.verdicts.verdict import Comparison

Threshold = Annotated[
    float | None,
    typer.Option(
        help="The largest relative L2 error that passes.", show_default="1e-3; 1e-2 in 3-D or on a mask"
    ),
]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run file from solve or verify.")]


def check_new(path: Path, force: bool, *inputs: Path) -> None:
    """Refuse an output that cannot be written, or that would replace an input or, unforced, anything."""
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is an input of this command: choose another --out")
    check_writable(path)
    if path.exists() and not force:
        raise InputError(f"{path} exists: choose another name, or give --force to replace it")


def refuse_mpi() -> None:
    """For work that every rank would repeat, each writing over the others' files."""
    if under_mpirun():
        raise InputError(
            "run this without mpirun: only `solve --solver fem`, sweep, sensitivity and ablate use ranks"
        )


def finish_with_verdict(result: "Comparison", as_json: bool) -> NoReturn:
    if as_json:
        print_json(result.to_dict())
    else:
        print_table(result.table())
        print(*result.findings, f"{result.verdict.upper()}. {result.summary}", sep="\n")
        print(f"Report: {result.report}")
    raise typer.Exit(result.exit_status)


def open_run(path: Path) -> Solution:
    """Open a run, with a warning if its solver did not finish."""
    run = load_run(path)
    if run.status != "finished":
        print(
            f"warning: {path} is marked {run.status}: its accuracy is not assured"
            + ("" if run.case.steady else f", and it ends at {run.case.when(run.time_reached)}"),
            file=sys.stderr,
        )
    return run


def report_files(paths: list[Path], as_json: bool) -> None:
    if as_json:
        print_json({"files": paths})
    else:
        print(*(f"Wrote {path}" for path in paths), sep="\n")
