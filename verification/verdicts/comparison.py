"""How far one Solution lies from another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tumor_model import Case, InputError, Solution
from tumor_model.runs.accuracy import default_threshold
from tumor_model.runs.imbalance import imbalance
from tumor_model.runs.norms import ErrorGrid, checked_tolerance
from verification.diagnoses import Snapshots, diagnose
from verification.verdicts.measurement import FieldError, Tally
from verification.verdicts.probing import probe
from verification.verdicts.unit_hints import field_hints
from verification.verdicts.verdict import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LABELS = {"pinn": "PINN", "pinn-deep": "deep PINN", "pinn-paper": "paper's PINN"}
ROUNDING = 1e-9


def threshold_for(case: Case, tolerance: float | None) -> float:
    return default_threshold(case) if tolerance is None else checked_tolerance(tolerance)


def compare(candidate: Solution, reference: Solution, tolerance: float | None = None) -> Comparison:
    """The error of every field of `candidate`, and the verdict at `tolerance`."""
    notes = differences(candidate.case, reference.case)
    found = compare_columns(candidate, reference, threshold_for(reference.case, tolerance), reference.fields)
    return replace(found, candidate=candidate, notes=(*notes, *found.notes))


def differences(case: Case, other: Case) -> list[str]:
    """A note on what sets two cases apart, or an error if their solutions cannot be compared."""
    ours, theirs = ((c.field_units, c.coordinate_units, c.domain.describe()) for c in (case, other))
    if ours != theirs:
        raise InputError("the two solutions must have the same fields, coordinates, units and domain")
    differing = [
        name for name, value in case.parameters.items() if other.parameters.get(name, value) != value
    ]
    if case.has_equations and other.has_equations:
        problem, twin = case.problem, other.problem
        parts = {"equations": "balances", "start": "initial", "conditions": "conditions", "events": "events"}
        differing += [word for word, part in parts.items() if getattr(problem, part) != getattr(twin, part)]
    elif case.name != other.name:
        differing.append("name")
    return (
        [f"The two solutions are of different cases: they differ in {', '.join(differing)}."]
        if differing
        else []
    )


@np.errstate(invalid="ignore", over="ignore")  # a candidate may hold NaN or anything else
def compare_columns(
    candidate: Solution, reference: Solution, tolerance: float, columns: Sequence[str]
) -> Comparison:
    case, label = reference.case, LABELS.get(candidate.solver, candidate.solver)
    end = min(candidate.time_reached, reference.time_reached)
    if end <= 0 and not case.steady:
        raise InputError("there is nothing to compare: one of the solutions did not get past the start")
    found = probe(candidate, reference, columns, tolerance)
    errors, caveats = found.errors, reference_caveats(reference, found.errors, tolerance)
    if end < reference.time_reached * (1 - ROUNDING):
        caveats.append(f"The {label} reaches only {case.when(end)} of {case.duration:g}.")
        grid = ErrorGrid.following(reference).within(0)
        errors = on_part(
            errors, found.tally, end / case.duration, grid.norms(grid.sample(reference, columns))
        )

    def maps(field: str) -> "Figure":
        from verification.figures import comparison_maps

        return comparison_maps(candidate, reference, field, label=label)

    return Comparison(
        reference,
        label,
        tolerance,
        errors,
        ungraded=tuple(name for name in case.fields if name not in columns),
        caveats=tuple(caveats),
        notes=(*reference_notes(reference), *field_hints(found.tally)),
        diagnoses=diagnose(
            found.rows, found.tally, Snapshots.of(candidate, reference, columns, end), tolerance
        ),
        history=found.history,
        maps=maps,
    )


def reference_caveats(reference: Solution, fields: Iterable[str], tolerance: float) -> list[str]:
    """What is wrong with a reference, and rules out any pass."""
    case, caveats = reference.case, []
    if reference.status != "finished" or reference.time_reached < case.duration * (1 - ROUNDING):
        reach = (
            "" if case.steady else f" and reaches {case.when(reference.time_reached)} of {case.duration:g}"
        )
        caveats.append(f"The reference is not a finished run: it is marked {reference.status}{reach}.")
    if unknown := [field for field in fields if field not in reference.error_estimate]:
        caveats.append(f"The reference has no estimate of its own error in {', '.join(unknown)}.")
    if open_ := {f: gap for f, gap in _imbalance(reference, tolerance).items() if gap > tolerance}:
        listed = ", ".join(f"{field} (by {gap:.1e})" for field, gap in open_.items())
        caveats.append(f"The reference's own balance does not close for {listed}, so it cannot be trusted.")
    return caveats


def _imbalance(reference: Solution, tolerance: float) -> Mapping[str, float]:
    """The reference solvers record theirs. That of any other run is found here."""
    if "imbalance" in reference.details or not reference.case.has_equations:
        return reference.details.get("imbalance", {})
    return imbalance(replace(reference, error_estimate={u.name: tolerance for u in reference.case.unknowns}))


def reference_notes(reference: Solution) -> list[str]:
    notes = []
    if reference.solver in LABELS:
        notes.append(
            f"The reference is itself a network ({reference.solver}), not the finite-element solution."
        )
    if not reference.case.has_equations:
        notes.append(
            "The reference's file is too old to hold its equations, so its balance cannot be checked. "
            "If the model has a brief dose or a narrow source, solve it again."
        )
    return notes


def on_part(
    errors: Mapping[str, FieldError], tally: Tally, share: float, whole_sizes: Mapping[str, float]
) -> dict[str, FieldError]:
    """The errors on a `share` of domain × span, where all of the reference's own error might lie."""
    widened = dict(errors)
    for field, error in errors.items():
        if error.reference_error is not None:
            factor = tally.scale(field, whole_sizes[field]) / (tally.scale(field) * np.sqrt(share))
            widened[field] = replace(error, reference_error=error.reference_error * max(1.0, float(factor)))
    return widened
