from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pinncheck.options import AsJson, Seed
from pinncheck.reading_options import with_reading_options
from pinncheck.terminal import print_json, print_table, progress_bar
from tumor_model import InputError
from verification.verdicts.exit_status import INCONCLUSIVE

if TYPE_CHECKING:
    from verification.growth import GrowthStudy, Layout

MOST_ROWS = 40
FEW_ROWS = 6  # of single animals, which must not push the groups off the screen
LAW_HELP = (
    "verhulst, montroll, gompertz, bertalanffy, exponential, regrowth, regrowth-verhulst, regrowth-gompertz, "
    "or FILE.py:NAME, which executes the file. May be repeated. By default all are ranked, the last three "
    "only where tumours regrow."
)
STUDY = "Treatment studies"


@with_reading_options
def fit(
    data: Annotated[
        Path | None,
        typer.Argument(metavar="DATA", help="A CSV, TSV or xlsx file.", show_default="V79 spheroids"),
    ] = None,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help=LAW_HELP)] = None,
    method: Annotated[
        Literal["least-squares", "pinn", "pinn-paper"],
        typer.Option(help="A PINN is checked against least squares."),
    ] = "least-squares",
    fix_initial: Annotated[
        bool, typer.Option("--fix-initial", help="Pin p0 to the first measurement.")
    ] = False,
    initial_size: Annotated[
        float | None,
        typer.Option(metavar="SIZE", help="Pin p0 to this size at time 0, as of the injected cells."),
    ] = None,
    noise: Annotated[
        Literal["auto", "additive", "proportional", "combined"],
        typer.Option(
            help="Errors of one size, growing with the tumour, or both. By default the most likely."
        ),
    ] = "auto",
    population: Annotated[
        bool,
        typer.Option("--population", help="Also fit each law to all animals at once, with mixed effects."),
    ] = False,
    control: Annotated[
        str | None,
        typer.Option(metavar="GROUP", help="Compare the other groups with this one.", rich_help_panel=STUDY),
    ] = None,
    start: Annotated[
        float | None,
        typer.Option(
            metavar="TIME", help="When treatment began.", show_default="from the data", rich_help_panel=STUDY
        ),
    ] = None,
    endpoint: Annotated[
        float | None,
        typer.Option(
            metavar="SIZE",
            help="For the time to an endpoint.",
            show_default="from the data",
            rich_help_panel=STUDY,
        ),
    ] = None,
    holdout: Annotated[
        int | None,
        typer.Option(min=0, help="Last times to hold out in a second fit.", show_default="a fifth"),
    ] = None,
    forecast: Annotated[
        float | None,
        typer.Option(help="How far past the last time.", show_default="a quarter of the duration"),
    ] = None,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="For the report, its tables and figures. Earlier ones are kept."),
    ] = Path("reports/fit"),
    report: Annotated[bool, typer.Option(help="Write those files.")] = True,
    as_json: AsJson = False,
    seed: Seed = 0,
    epochs: Annotated[int | None, typer.Option(min=1, help="For pinn-paper.", show_default="5000")] = None,
    physics_weight: Annotated[
        float | None, typer.Option(min=0, help="λ, for pinn-paper.", show_default="0.01")
    ] = None,
    *,
    reading: "Layout",
) -> None:
    """Compare treatment groups, and fit growth laws to tumour measurements by least squares or PINN."""
    from tumor_model.growth.laws import load_law
    from verification.growth import Layout, fit_growth, read_growth
    from verification.growth.report.page import study_data
    from verification.verdicts.report_folder import check_folder

    if data is None and reading != Layout():
        raise InputError("options for reading a file need a file")
    laws = [load_law(name) for name in model or ()]
    dataset = None if data is None else read_growth(data, reading)
    if report:
        check_folder(out)
    with progress_bar() as progress:
        study = fit_growth(
            dataset,
            laws,
            control=control,
            progress=progress,
            method=method,
            noise=noise,
            fix_initial=fix_initial,
            initial_size=initial_size,
            population=population,
            start=start,
            endpoint=endpoint,
            holdout=holdout,
            forecast=forecast,
            seed=seed,
            epochs=epochs,
            physics_weight=physics_weight,
        )
    page = study.save(out) if report else None
    if as_json:
        print_json(study_data(study) | {"report": page})
    else:
        _print(study, page)
    if (trainer := study.settings.trainer) and trainer.converges and study.disagreements:
        raise typer.Exit(INCONCLUSIVE)


def _print(study: "GrowthStudy", page: Path | None) -> None:
    from verification.growth.report import arm_tables, population, summary
    from verification.growth.report.page import is_v79
    from verification.growth.v79 import comparison_table

    print(f"Read {study.data.source}: {'; '.join(study.data.notes)}.")
    if study.groups:
        print(arm_tables.treatment_note(study))
        for table in arm_tables.arm_tables(study):
            print_table(table)
    if study.population:
        print_table(population.ranking_table(study))
        print_table(population.estimate_table(study.population[0]))
    if study.fits:
        _print_subjects(study, FEW_ROWS if study.groups or study.population else MOST_ROWS)
    if is_v79(study):
        print_table(comparison_table())
    if summary.omissions(study):
        print_table(summary.omission_table(study, MOST_ROWS))
    print(f"\n{summary.noise_note(study)}\n{summary.headline(study)}")
    for warning in study.warnings:
        print(f"Caution: {warning}")
    if page:
        print(f"Report: {page}")


def _print_subjects(study: "GrowthStudy", most: int) -> None:
    from verification.growth.report import subject_tables

    fits = subject_tables.leading_fits(study)[:most]
    for table in (subject_tables.parameter_table, subject_tables.quality_table, subject_tables.outlook_table):
        print_table(table(study, fits))
    if study.settings.trainer:
        print_table(subject_tables.check_table(study, fits))
    if len(fits) < len(study.fits):
        print(f"Shown: {len(fits)} of {len(study.fits)} fits. fits.csv and --json have all.")
