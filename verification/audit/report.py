"""The audit's page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from verification.audit import ladder_report, pictures, published
from verification.audit.claims import MEANINGS, number
from verification.audit.job import Audit
from verification.audit.ladder import RecipeLadder
from verification.audit.measured import MeasuredRun
from verification.audit.observations import ObservedRun
from verification.audit.summary import as_data, history_rows
from verification.audit.tables import convergence_table, cost_table, error_table, final_losses
from verification.growth.v79 import comparison_table
from verification.report import Section, Table, problem_section, write_report
from verification.verdicts.report_folder import REPORT_FILES, replacing

TITLE = "Audit of the published PINN results"
CLAIM_GROUPS = {
    "equations": "De Luca & Marcellino: statements tested against the equations alone.",
    "fields": "De Luca & Marcellino: field values against the reference, each judged on its own. "
    "Densities are in cells/m² and p in Pa.",
    "training": "De Luca & Marcellino: training, against our runs of the recipe. Lists follow the order "
    f"{', '.join(published.SCENARIOS)}, unless the claim gives another.",
    "growth": "Rodrigues, Mathematics 12(8):1195, 2024: growth laws for the V79 spheroids.",
}


def _scope(audit: Audit) -> Section:
    case = audit.references["uniform"].case
    changed = ", ".join(f"{name} = {value:g}" for name, value in case.changed.items())
    parts = [
        f"The subject is {published.SOURCE}. Its code, tables and figures were not available to us. "
        "The networks here follow its text; they are not the authors' own.",
        "The parameters were declared to be the paper's own." if audit.paper_tables else " ".join(case.notes),
        f"Changed from the defaults: {changed}."
        if changed
        else "Four assumed rates were chosen to keep uniform near the paper's ranges, so agreement "
        "there is not independent evidence.",
    ]
    ours = ObservedRun(audit.trainings["uniform"].run).largest("C", 300)
    parts.append(
        f"On day 300 of uniform, the largest C is {number(ours)} in our run of the recipe and "
        f"{number(published.LARGEST_C[300]['uniform'])} in the paper. The errors below are those of "
        "our runs; the claims tested against the equations are the evidence about the paper's fields."
    )
    for scenario, reference in audit.references.items():
        if reference.time_reached < published.T:
            parts.append(
                f"{scenario}: the solution blows up near day {reference.time_reached:.4g}. "
                "Errors cover the days before that."
            )
    movement = max(abs(ObservedRun(run).rim_movement(run.time_reached)) for run in audit.references.values())
    if movement > 0.1 * published.R:
        parts.append(
            f"The rim moves by {movement / published.R:.0%} of the radius, outside small-strain theory."
        )
    parts += [
        f"{scenario}: the fast PINN gave no solution: {why}." for scenario, why in audit.fast_failures.items()
    ]
    return Section("Scope", parts)


def _comparison_section(runs: Mapping[str, MeasuredRun]) -> Section:
    fields = list(next(iter(runs.values())).errors)
    rows = [
        [label, t.run.details["epochs"], *final_losses(t), *t.errors.values()] for label, t in runs.items()
    ]
    columns = ["Run", "Epochs", "Final loss", "Biological", "Mechanical", *fields]
    table = Table(columns, rows, "Losses, then true errors, on uniform. Each row is one seed.")
    return Section(
        "Points and architectures", [table, pictures.losses_and_errors(runs, "The comparisons of §4.2.")]
    )


def _claims(audit: Audit) -> Section:
    used = {claim.status for group in audit.claims.values() for claim in group}
    parts: list[str | Table] = [
        Table(["Status", "Meaning"], [row for row in MEANINGS.items() if row[0] in used])
    ]
    for group, introduction in CLAIM_GROUPS.items():
        rows = [
            [claim.status, f"{claim.reported} ({claim.where})", claim.found] for claim in audit.claims[group]
        ]
        parts += [introduction, Table(["Status", "Reported", "What we find"], rows)]
    return Section("Claims", [*parts, comparison_table()])


def sections(audit: Audit) -> list[Section]:
    history = pictures.losses_and_errors(
        audit.trainings, "Each loss term beside the true error of each field."
    )
    comparisons = {"the recipe": audit.trainings["uniform"], **audit.comparisons}
    return [
        _scope(audit),
        Section(
            "Loss and true error",
            [error_table(audit), convergence_table(audit), history, cost_table(audit)],
        ),
        *([_comparison_section(comparisons)] if audit.comparisons else []),
        *(ladder_report.sections(audit.ladder) if audit.ladder else []),
        _claims(audit),
        Section("Initial state", pictures.initial_state(audit)),
        Section("Cancer cells", [pictures.cancer_maps(audit, name) for name in audit.references]),
        Section("Means over the disk", [pictures.mean_curves(audit, name) for name in audit.references]),
        problem_section(audit.references["uniform"].case),
    ]


def write(audit: Audit, folder: Path, *, markdown: bool = False) -> Path:
    """Write the page, its data and history.csv. With `markdown`, the page is README.md with PNG files."""
    import pandas as pd

    seed = audit.trainings["uniform"].run.settings["seed"]
    history = {"history.csv": pd.DataFrame(history_rows(audit)).to_csv(index=False).encode()}
    return _write(folder, TITLE, sections(audit), as_data(audit), seed, markdown, history)


def write_ladder(ladder: RecipeLadder, folder: Path, *, markdown: bool = False) -> Path:
    parts, data = ladder_report.sections(ladder), ladder_report.as_data(ladder)
    return _write(folder, ladder_report.TITLE, parts, data, ladder.seeds[0], markdown, {})


def _write(
    folder: Path,
    title: str,
    parts: list[Section],
    data: dict[str, Any],
    seed: int,
    markdown: bool,
    more: Mapping[str, bytes],
) -> Path:
    from verification.report.markdown import markdown_files

    files = markdown_files(title, data["summary"], parts, data, seed) if markdown else {}
    names = [*(files or REPORT_FILES), *more]
    with replacing(folder, names) as scratch:
        for name, content in {**files, **more}.items():
            (scratch / name).write_bytes(content)
        if not markdown:
            write_report(scratch / names[0], title, parts, summary=data["summary"], data=data, seed=seed)
    return folder / names[0]
