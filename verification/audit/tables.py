"""The audit's tables of errors, losses and costs."""

from typing import Any

from verification.audit import pictures, published
from verification.audit.claims import number
from verification.audit.job import Audit
from verification.audit.measured import MeasuredRun
from verification.report import Table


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


def final_losses(training: MeasuredRun) -> list[float]:
    return [training.final_loss(term) for term in ("total", "biology", "mechanics")]


def convergence_table(audit: Audit) -> Table:
    rows: list[list[Any]] = []
    for name, training in audit.trainings.items():
        reported = (published.FIRST_LOSS[name], published.TOTAL_LOSS[name], published.BIOLOGY_LOSS[name])
        bound = f"< {number(published.MECHANICS_LOSS_BOUND)}"
        rows.append([name, "as published", published.EPOCHS[name], *reported, bound, "not measured"])
        ours = (training.run.details["epochs"], training.losses["total"][0], *final_losses(training))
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


def cost_table(audit: Audit) -> Table:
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
