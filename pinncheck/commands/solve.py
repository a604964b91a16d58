from pathlib import Path
from typing import Annotated

import typer

from pinncheck.options import (
    AsJson,
    CaseArgument,
    Epochs,
    Force,
    Minutes,
    ModelFile,
    Settings,
    SolverName,
    case_from,
)
from pinncheck.results import refuse_mpi
from verification.studies.solvers import SOLVERS


def solve(
    solver: Annotated[SolverName, typer.Option(help="The reference, the fast or deep PINN, or the recipe.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run file. An unfinished one resumes.")],
    case: CaseArgument = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            help="The relative L2 error sought.",
            show_default="fem 1e-5 and pinn-deep 1e-3, or 1e-3 and 1e-2 in three dimensions and on masks; "
            "pinn 1e-4",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**31 - 1, help="For the PINNs' random weights.", show_default="0"),
    ] = None,
    epochs: Epochs = None,
    minutes: Minutes = None,
    settings: Settings = None,
    model: ModelFile = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Solve a case with one solver and save the run.

    Exit status: 0 done, 2 bad input, 4 the solver could not solve the case, 130 interrupted.
    """
    from pinncheck import solving

    options = SOLVERS[solver].checked(tolerance=tolerance, seed=seed, epochs=epochs, minutes=minutes)
    chosen = case_from(case, settings, model)
    if not SOLVERS[solver].is_network:
        solving.solve_reference(chosen, options, out, force, as_json)
    else:
        refuse_mpi()
        solving.train(chosen, solver, options, out, force, as_json)
