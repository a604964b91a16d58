"""The HTML report of a growth study, with its JSON, its tables and the figure for a paper."""

import warnings
from itertools import batched
from pathlib import Path
from typing import Any

from tumor_model.growth import v79
from tumor_model.tables import write_table
from verification.growth.report import arm_plots, population, subject_plots, subject_tables, summary
from verification.growth.report.arm_tables import arm_tables, treatment_note
from verification.growth.report.spreadsheet import fit_rows, group_rows
from verification.growth.results import Findings
from verification.growth.v79 import comparison, comparison_table
from verification.report import Picture, Section, Table, write_report
from verification.verdicts.report_folder import replacing

FIGURES = ("groups.pdf", "groups.svg")
FILES = ("report.html", "report.json", "fits.csv", "groups.csv", *FIGURES)
MOST_ROWS = 500
MOST_PANELS = 48


def is_v79(study: Findings) -> bool:
    return study.data.subjects[0] is v79.SERIES


def study_data(study: Findings) -> dict[str, Any]:
    return study.to_dict() | ({"published": comparison()} if is_v79(study) else {})


def _group_section(study: Findings, folder: Path) -> Section:
    """Also writes the groups' own files."""
    figure, (growth, *others) = arm_plots.paper_figure(study), arm_tables(study)
    write_table(folder / "groups.csv", group_rows(study))
    for name in FIGURES:
        figure.savefig(folder / name)
        figure.set_layout_engine("none")  # once laid out, it is drawn in half the time
    picture = Picture(figure, f"{arm_plots.paper_caption(study)} For a paper: {' and '.join(FIGURES)}.")
    return Section(
        "Groups", [treatment_note(study), growth, picture, *others, arm_plots.animals_picture(study)]
    )


def _population_section(study: Findings) -> Section:
    best, *others = map(population.estimate_table, study.population)
    return Section(
        "Population", [population.ranking_table(study), best, population.population_picture(study), *others]
    )


def _subject_sections(study: Findings) -> list[Section]:
    fits, subjects = study.fits[:MOST_ROWS], list(study.by_subject.values())
    panels: list[Any] = [
        subject_plots.fit_picture(study, some) for some in batched(subjects[:MOST_PANELS], 12)
    ]
    if len(subjects) > MOST_PANELS or len(fits) < len(study.fits):
        drawn = min(len(subjects), MOST_PANELS)
        panels.append(f"The first {drawn} subjects are drawn and {len(fits)} fits listed. fits.csv has all.")
    laws = {fit.model: fit.law.equation for fit in study.fits if fit.law.equation}
    equations = [Table(["Law", "dp/dt"], list(laws.items()))] if laws else []
    sections = [
        Section("Fits", [*panels, subject_tables.parameter_table(study, fits), *equations]),
        Section(
            "Quality of fit",
            [subject_tables.quality_table(study, fits), subject_plots.residual_picture(study)],
        ),
        Section("Doubling, inflection and forecast", [subject_tables.outlook_table(study, fits)]),
    ]
    if study.settings.trainer:
        training = subject_plots.training_picture(study, fits[:MOST_PANELS])
        sections.append(
            Section("PINN against least squares", [subject_tables.check_table(study, fits), training])
        )
    return sections


def _reading_section(study: Findings) -> Section:
    omitted = (
        summary.omission_table(study, MOST_ROWS) if summary.omissions(study) else "Nothing was left out."
    )
    source = f"{study.data.source}: {'; '.join(study.data.notes) or 'as given'}."
    return Section("How the data were read", [source, summary.noise_note(study), omitted])


def write_study(study: Findings, folder: Path) -> Path:
    with replacing(folder, FILES) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        sections = [Section("Cautions", list(study.warnings))] if study.warnings else []
        if study.groups:
            sections.append(_group_section(study, scratch))
        if study.population:
            sections.append(_population_section(study))
        if study.fits:
            write_table(scratch / "fits.csv", fit_rows(study))
            sections += _subject_sections(study)
        if is_v79(study):
            sections.append(Section("Published parameters", [comparison_table()]))
        write_report(
            scratch / "report.html",
            f"Growth curves: {Path(study.data.source).name}",
            [*sections, _reading_section(study)],
            summary=summary.headline(study),
            data=study_data(study),
            seed=study.settings.seed if study.settings.trainer else None,
        )
    return folder / "report.html"
