from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pinncheck.options import AsJson, Seed, Settings, case_from
from pinncheck.results import refuse_mpi
from pinncheck.studies import Workers
from pinncheck.terminal import print_json, print_table, progress_bar
from tumor_model import InputError


class AuditPart(StrEnum):
    CLAIMS = "claims"
    LADDER = "ladder"


def audit(
    case: Annotated[
        str | None,
        typer.Argument(metavar="CASE", help="A TOML case file. Its parameters apply to all four scenarios."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The report's folder. Earlier reports move to DIR/earlier.")
    ] = Path("reports/audit"),
    runs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where runs are kept, reused and resumed.", show_default="OUT/runs"),
    ] = None,
    full: Annotated[
        bool,
        typer.Option(
            "--full", help="Train the recipe as long as the paper did, and add its comparisons (hours)."
        ),
    ] = False,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, help="The recipe's cap on epochs.", show_default="100, or 2000 with --full"),
    ] = None,
    paper_tables: Annotated[
        bool, typer.Option("--paper-tables", help="The parameters given are the paper's Tables 1 and 2.")
    ] = False,
    only: Annotated[
        AuditPart | None,
        typer.Option(
            help="The claims without the ladder to the deep PINN, or the ladder alone, in OUT/ladder."
        ),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Write Markdown and PNG files, not HTML.")
    ] = False,
    seed: Seed = 0,
    workers: Workers = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Test the published results: retrain the paper's PINN, measure its true error and judge each claim."""
    from tumor_model import OSTEOSARCOMA, TissueCase
    from verification.audit import audit as run_audit
    from verification.audit import ladder_alone, ladder_report, report, summary, tables
    from verification.verdicts.report_folder import check_folder

    refuse_mpi()
    chosen = case_from(case, settings, None)
    papers = {p.name: chosen.parameters.get(p.name, p.default) for p in OSTEOSARCOMA.parameters}
    is_scenario = isinstance(chosen, TissueCase) and chosen.name in OSTEOSARCOMA.scenarios
    if not is_scenario or chosen.identity != TissueCase(OSTEOSARCOMA, chosen.name, papers).identity:
        raise InputError(f"the audit is of the paper's model, disk and start: {case} may set only parameters")
    check_folder(out)
    options: dict[str, Any] = {"runs": runs or out / "runs", "full": full, "epochs": epochs, "seed": seed}
    with progress_bar() as progress:
        options |= {"workers": workers, "progress": progress}
        if only is AuditPart.LADDER:
            check_folder(out / "ladder")
            ladder = ladder_alone(chosen.parameters, **options)
            page = report.write_ladder(ladder, out / "ladder", markdown=markdown)
            data, table = ladder_report.as_data(ladder), ladder_report.rung_table(ladder)
        else:
            result = run_audit(chosen.parameters, paper_tables=paper_tables, with_ladder=not only, **options)
            progress("Writing the report", 0.0)
            page = report.write(result, out, markdown=markdown)
            data, table = summary.as_data(result), tables.error_table(result)
    if as_json:
        print_json(data | {"report": page})
    else:
        print_table(table)
        print(data["summary"], f"Report: {page}", sep="\n")
