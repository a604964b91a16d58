"""Faults that show in single rows."""

import numpy as np

from tumor_model import Case
from tumor_model.equations.expression import field as field_leaf
from tumor_model.equations.signs import nonnegative
from tumor_model.runs.norms import columns_by_field, error_scale
from verification.diagnoses.finding import NotChecked, Reading
from verification.verdicts.measurement import WeightedRows, length

FLAT = 0.1  # of the true field's size, or of its variation: a collapsed network still ripples
NOISE = 1e-3  # of a field's size: a true field that varies less is itself constant
FEWEST_ROWS = 20


def never_negative(case: Case, rows: WeightedRows) -> list[str]:
    """The columns whose equations rule negative values out. Without equations, the reference must tell."""
    if case.has_equations:
        return sorted(nonnegative(case.problem), key=case.fields.index)
    return [column for column, values in rows.reference.items() if values.min() > 0]


def negativity(case: Case, rows: WeightedRows, columns: list[str]) -> Reading:
    sizes = {
        name: float(np.maximum(-values.min(), 0) / error_scale(case, name, np.abs(values).max()))
        for name in columns
        if (values := rows.candidate.get(name)) is not None
    }
    return Reading("Depth below zero, over the field's peak", sizes, threshold=1e-3)


def initial_gap(case: Case, rows: WeightedRows) -> Reading:
    count = int(np.searchsorted(rows.t, 0, side="right"))
    if not count:
        raise NotChecked("There are no rows at t = 0.")
    weights = rows.weights[:count] / rows.weights[:count].sum()
    gap, true = ({name: a[:count] for name, a in part.items()} for part in (rows.gap, rows.reference))
    if case.has_equations:
        # A given start counts as it is given, even where it breaks a condition. The rest is solved for.
        for name, values in case.problem.start(rows.points[:count]).items():
            if name in gap and case.problem.balances[name].storage.leaves_of("field") == [field_leaf(name)]:
                gap[name], true[name] = rows.candidate[name][:count] - values, values
    sizes = {}
    for field, columns in columns_by_field(case, gap).items():
        size = np.sqrt(weights @ length(true, columns) ** 2)
        usual = np.sqrt(np.average(length(rows.reference, columns) ** 2, weights=rows.weights))
        size = size if size > NOISE**2 * usual else usual
        sizes[field] = float(
            np.sqrt(weights @ length(gap, columns) ** 2) / error_scale(case, columns[0], size)
        )
    return Reading("Relative distance from the initial state at t = 0", sizes)


def collapse(case: Case, rows: WeightedRows) -> Reading:
    """The trivial solutions that training falls into. Some cases truly end so, and those are excused."""
    late = slice(np.searchsorted(rows.t, case.duration / 10), None)
    when = "" if case.steady else " after the first tenth of the time span"
    if rows.t[late].size < FEWEST_ROWS:
        raise NotChecked(f"There are too few rows{when}.")
    weights, sizes = rows.weights[late] / rows.weights[late].sum(), {}
    for name, values in rows.candidate.items():
        both = np.array([values[late], rows.reference[name][late]])
        size, true_size = np.sqrt(both**2 @ weights)
        spread, true_spread = np.sqrt((both - (both @ weights)[:, None]) ** 2 @ weights)
        real = true_size > max(case.negligible(name), NOISE * np.abs(rows.reference[name]).max())
        zero = size < FLAT * true_size
        constant = spread < FLAT * true_spread and true_spread > NOISE * true_size
        if np.isfinite(size):
            fault = "zero" if zero else "a constant" if constant else ""
            sizes[f"{name} (to {fault})" if real and fault else name] = float(bool(real and fault))
    return Reading(f"Fields that go flat{when}", sizes, sized=False)
