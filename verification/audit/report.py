"""The audit as a page and as data."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tumor_model.osteosarcoma import RECONSTRUCTION_NOTE
from verification.audit import pictures, published
from verification.audit.claims import MEANINGS, Status, number
from verification.audit.job import FULL_EPOCHS, Audit
from verification.audit.measured import Measured
from verification.audit.observations import Observed
from verification.growth.v79 import comparison_table
from verification.report import Section, Table, write_report
from verification.report_folder import REPORT_FILES, replacing

TITLE = "Audit of the published PINN results"
CLAIM_GROUPS = {
    "equations": "De Luca & Marcellino: statements tested against the equations alone.",
    "fields": "De Luca & Marcellino: field values against the reference, each judged on its own. "
    "Densities are in cells/m² and p in Pa.",
    "training": "De Luca & Marcellino: training, against our runs of the recipe. Lists follow the order "
    f"{', '.join(published.SCENARIOS)}, unless the claim gives another.",
    "growth": "Rodrigues, Mathematics 12(8):1195, 2024: growth laws for the V79 spheroids.",
}


def _span(values: list[float], form: str) -> str:
    low, high = form.format(min(values)), form.format(max(values))
    return low if low == high else f"{low} to {high}"


def _training_length(audit: Audit) -> str:
    cap = audit.trainings["uniform"].run.settings["epochs"]
    done = ", ".join(f"{t.run.details['epochs']} epochs on {name}" for name, t in audit.trainings.items())
    if cap == FULL_EPOCHS:
        return (
            f"We trained the paper's recipe in full (early stopping, at most {FULL_EPOCHS} epochs): {done}."
        )
    return (
        f"We trained the paper's recipe for {done}. The cap was {cap} and the paper's is {FULL_EPOCHS}, "
        "so this is not its full training."
    )


def headline(audit: Audit) -> str:
    counts = Counter(claim.status for group in audit.claims.values() for claim in group)
    tally = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    losses = [training.final_loss("total") for training in audit.trainings.values()]
    errors = [100 * training.errors["C"] for training in audit.trainings.values()]
    text = (
        f"Of {counts.total()} claims in the two papers: {tally}. {_training_length(audit)} Its loss ends at "
        f"{_span(losses, '{:.2g}')}, and its true error in the cancer density is {_span(errors, '{:.3g}%')}."
    )
    if audit.fast:
        worst = max(max(fast.errors.values()) for fast in audit.fast.values())
        text += (
            f" The fast PINN solved {len(audit.fast)} of 4 scenarios, with no error above {100 * worst:.2g}%."
        )
    return text


def _scope(audit: Audit) -> Section:
    changed = ", ".join(
        f"{name} = {value:g}" for name, value in audit.references["uniform"].case.changed.items()
    )
    parts = [
        f"The subject is {published.SOURCE}. Its code, tables and figures were not available to us. "
        "The networks "
        "here follow its text; they are not the authors' own.",
        "The parameters were declared to be the paper's own." if audit.paper_tables else RECONSTRUCTION_NOTE,
        f"Changed from the defaults: {changed}."
        if changed
        else "Four assumed rates were chosen to keep uniform near the paper's ranges, so agreement "
        "there is not independent evidence.",
    ]
    ours = Observed(audit.trainings["uniform"].run).largest("C", 300)
    parts.append(
        f"On day 300 of uniform, the largest C is {number(ours)} in our run of the recipe and "
        f"{number(published.LARGEST_C[300]['uniform'])} in the paper. The errors below are those of "
        "our runs; "
        "the claims tested against the equations are the evidence about the paper's own fields."
    )
    for scenario, reference in audit.references.items():
        if reference.time_reached < published.T:
            parts.append(
                f"{scenario}: the solution blows up near day {reference.time_reached:.4g}. Errors "
                "cover the days "
                "before that."
            )
    movement = max(abs(Observed(run).rim_movement(run.time_reached)) for run in audit.references.values())
    if movement > 0.1 * published.R:
        parts.append(
            f"The rim moves by {movement / published.R:.0%} of the radius, outside small-strain theory."
        )
    parts += [
        f"{scenario}: the fast PINN gave no solution: {why}." for scenario, why in audit.fast_failures.items()
    ]
    return Section("Scope", parts)


def error_table(audit: Audit) -> Table:
    fields = list(audit.trainings["uniform"].errors)
    rows = []
    for scenario, reference in audit.references.items():
        measured = {pictures.RECIPE: audit.trainings[scenario], pictures.FAST: audit.fast.get(scenario)}
        errors = {label: run.errors for label, run in measured.items() if run}
        errors["reference (own estimate)"] = dict(reference.error_estimate)
        rows += [[scenario, label, *(row.get(field) for field in fields)] for label, row in errors.items()]
    caption = (
        "Relative L2 error over the disk and the time span. Predicting zero everywhere scores 1. "
        "Errors below the reference's own estimate are not resolved."
    )
    return Table(["Scenario", "Solver", *fields], rows, caption)


def _losses(training: Measured) -> list[float]:
    return [training.final_loss(term) for term in ("total", "biology", "mechanics")]


def _convergence_table(audit: Audit) -> Table:
    rows: list[list[Any]] = []
    for name, training in audit.trainings.items():
        reported = (published.FIRST_LOSS[name], published.TOTAL_LOSS[name], published.BIOLOGY_LOSS[name])
        bound = f"< {number(published.MECHANICS_LOSS_BOUND)}"
        rows.append([name, "as published", published.EPOCHS[name], *reported, bound, "not measured"])
        ours = (training.run.details["epochs"], training.losses["total"][0], *_losses(training))
        rows.append([name, "our run", *ours, training.errors["C"]])
    columns = [
        "Scenario",
        "Recipe",
        "Epochs",
        "First loss",
        "Final loss",
        "Biological",
        "Mechanical",
        "Error in C",
    ]
    return Table(columns, rows, "The paper's convergence table, with the true error beside it.")


def _cost_table(audit: Audit) -> Table:
    rows = []
    for name in audit.references:
        runs = pictures.solutions_of(audit, name)
        labels = pictures.REFERENCE, pictures.FAST, pictures.RECIPE
        seconds = [round(runs[label].cost.cpu_seconds) if label in runs else None for label in labels]
        rows.append([name, *seconds, round(3600 * published.HOURS[name])])
    columns = ["Scenario", "Reference", "Fast PINN", "Paper's recipe", "As published"]
    return Table(
        columns, rows, "CPU seconds of each solve. The published figures are wall seconds on 8 cores."
    )


def _comparison_section(runs: Mapping[str, Measured]) -> Section:
    fields = list(next(iter(runs.values())).errors)
    rows = [[label, t.run.details["epochs"], *_losses(t), *t.errors.values()] for label, t in runs.items()]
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
            [error_table(audit), _convergence_table(audit), history, _cost_table(audit)],
        ),
        *([_comparison_section(comparisons)] if audit.comparisons else []),
        _claims(audit),
        Section("Initial state", pictures.initial_state(audit)),
        Section("Cancer cells", [pictures.cancer_maps(audit, name) for name in audit.references]),
        Section("Means over the disk", [pictures.mean_curves(audit, name) for name in audit.references]),
    ]


def as_data(audit: Audit) -> dict[str, Any]:
    def trained(training: Measured) -> dict[str, Any]:
        details = {key: training.run.details[key] for key in ("epochs", "best_epoch")}
        losses = {term: training.final_loss(term) for term in training.losses}
        return details | {
            "epoch_cap": training.run.settings["epochs"],
            "losses": losses,
            "errors": training.errors,
        }

    return {
        "summary": headline(audit),
        "changed_parameters": audit.references["uniform"].case.changed,
        "paper_tables": audit.paper_tables,
        "reference": {
            name: {"time_reached": run.time_reached, "error_estimate": dict(run.error_estimate)}
            for name, run in audit.references.items()
        },
        "pinn": {name: {"errors": fast.errors} for name, fast in audit.fast.items()}
        | {name: {"failure": why} for name, why in audit.fast_failures.items()},
        "pinn-paper": {name: trained(training) for name, training in audit.trainings.items()},
        "comparisons": {label: trained(training) for label, training in audit.comparisons.items()},
        "claims": dict(audit.claims),
    }


def history_rows(audit: Audit) -> list[dict[str, Any]]:
    """The losses and true errors of every training, at each snapshot."""
    runs = {**audit.trainings, **{f"uniform, {label}": run for label, run in audit.comparisons.items()}}
    return [
        {"run": label, "epoch": epoch}
        | {f"loss {term}": float(f"{values[epoch - 1]:.4g}") for term, values in training.losses.items()}
        | {f"error {field}": float(f"{error:.4g}") for field, error in errors.items()}
        for label, training in runs.items()
        for epoch, errors in training.history.items()
    ]


def write(audit: Audit, folder: Path, *, markdown: bool = False) -> Path:
    """Write the page, its data and history.csv. With `markdown`, the page is README.md with PNG files."""
    import pandas as pd

    from verification.report.markdown import markdown_files

    parts, data, seed = sections(audit), as_data(audit), audit.trainings["uniform"].run.settings["seed"]
    files = markdown_files(TITLE, data["summary"], parts, data, seed) if markdown else {}
    names = [*(files or REPORT_FILES), "history.csv"]
    with replacing(folder, names) as scratch:
        pd.DataFrame(history_rows(audit)).to_csv(scratch / names[-1], index=False)
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        if not markdown:
            write_report(scratch / names[0], TITLE, parts, summary=data["summary"], data=data, seed=seed)
    return folder / names[0]
