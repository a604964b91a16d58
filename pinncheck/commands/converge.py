from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pinncheck.options import AsJson, CaseArgument, ModelFile, Seed, Settings, case_from
from pinncheck.results import refuse_mpi
from pinncheck.terminal import print_json, print_table, progress_bar
from verification.verdicts.exit_status import FAIL, INCONCLUSIVE, PASS


class StudyKind(StrEnum):
    case = "case"
    proof = "proof"
    pinn = "pinn"


def converge(
    case: CaseArgument = None,
    study: Annotated[
        list[StudyKind] | None,
        typer.Option(
            help="case: refine your case. proof: manufactured solutions, closed forms and balances. "
            "pinn: error against network size. May be repeated.",
            show_default="all that apply",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the report. Earlier ones move to DIR/earlier.")
    ] = Path("reports/converge"),
    seed: Seed = 0,
    settings: Settings = None,
    model: ModelFile = None,
    as_json: AsJson = False,
) -> None:
    """Show that the solvers converge: on your case, and on problems with known solutions.

    Exit status: 0 every claim holds, 1 one fails, 2 bad input, 3 nothing to test, 4 a solver failed.
    """
    from tumor_model.library.tissue.case import is_on_disk, on_disk
    from verification.report import Table
    from verification.verdicts.report_folder import check_folder

    refuse_mpi()
    chosen = case_from(case, settings, model)
    wanted = study or [each for each in StudyKind if each != StudyKind.pinn or is_on_disk(chosen)]
    if StudyKind.pinn in wanted:
        on_disk(chosen, "the study of the fast PINN")
    check_folder(out)

    from verification.proof import suite

    with progress_bar() as progress:
        studies = suite.studies_of(chosen, wanted, progress, seed)
    data = suite.write_convergence_report(out, chosen, studies, seed)
    if as_json:
        print_json(data)
    else:
        refined = (evidence for evidence in studies if "fields" in evidence.data)
        tables = [part for evidence in refined for part in evidence.parts if isinstance(part, Table)]
        for table in (*tables, suite.overview(studies)):
            print_table(table)
        print(f"{data['verdict'].upper()}. {data['summary']}\nReport: {data['report']}")
    raise typer.Exit({"pass": PASS, "fail": FAIL, "inconclusive": INCONCLUSIVE}[data["verdict"]])
