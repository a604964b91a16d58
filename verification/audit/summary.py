"""The audit in a paragraph, and as data."""

from collections import Counter
from typing import Any

from verification.audit import ladder_report, published
from verification.audit.claims import Status
from verification.audit.job import FULL_EPOCHS, Audit
from verification.audit.measured import MeasuredRun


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
    theirs = list(published.TOTAL_LOSS.values())
    text += (
        f" These are our networks, not the authors': theirs kept the tumour in three of the four "
        f"scenarios, and their losses were {_span(theirs, '{:.2g}')}, so our reading of the recipe may "
        "differ from what they ran."
    )
    if audit.fast:
        worst = max(max(fast.errors.values()) for fast in audit.fast.values())
        text += (
            f" The fast PINN solved {len(audit.fast)} of 4 scenarios, with no error above {100 * worst:.2g}%."
        )
    return f"{text} {ladder_report.headline(audit.ladder)}" if audit.ladder else text


def as_data(audit: Audit) -> dict[str, Any]:
    def trained(training: MeasuredRun) -> dict[str, Any]:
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
        "ladder": audit.ladder and ladder_report.as_data(audit.ladder),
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
