from pathlib import Path
from typing import Annotated

import typer

from pinncheck.options import (
    AsJson,
    CaseArgument,
    Epochs,
    Minutes,
    ModelFile,
    NetworkName,
    Seed,
    Settings,
    case_from,
)
from pinncheck.results import Threshold, finish_with_verdict, refuse_mpi
from pinncheck.terminal import progress_bar


def verify(
    case: CaseArgument = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the report and both run files. Earlier ones move to DIR/earlier.",
            show_default="reports/verify-CASE",
        ),
    ] = None,
    tolerance: Threshold = None,
    solver: Annotated[
        NetworkName | None,
        typer.Option(
            help="The fast PINN, the deep PINN or the published recipe.",
            show_default="pinn where it applies, otherwise pinn-deep",
        ),
    ] = None,
    seed: Seed = 0,
    minutes: Minutes = None,
    epochs: Epochs = None,
    settings: Settings = None,
    model: ModelFile = None,
    as_json: AsJson = False,
) -> None:
    """Solve a case with a PINN and the finite-element reference, and report the difference.

    Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive, 4 a solver could not solve the case.
    """
    from verification.verdicts import main_job

    refuse_mpi()
    chosen = case_from(case, settings, model)
    out = out or Path("reports", f"verify-{Path(case or chosen.name).stem}")
    with progress_bar() as progress:
        result = main_job.verify(
            chosen,
            out=out,
            tolerance=tolerance,
            seed=seed,
            solver=solver,
            minutes=minutes,
            epochs=epochs,
            progress=progress,
        )
    finish_with_verdict(result, as_json)
