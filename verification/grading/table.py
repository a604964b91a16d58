"""Predictions given as rows of coordinates and values."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from tumor_model import Solution
from tumor_model.runs.norms import columns_by_field
from verification.diagnoses import Snapshots, diagnose
from verification.grading.coverage import Coverage
from verification.grading.frame import MOST_LEVELS, TableFrame
from verification.grading.maps import TableMaps
from verification.grading.points import PointTable, values_at
from verification.grading.reach import MOST_UNREACHED, field_samples, reach_of
from verification.grading.rigid_motion import aligned
from verification.grading.snapshot_errors import MOST_SNAPSHOTS, snapshot_errors
from verification.grading.weights import row_weights
from verification.verdicts.comparison import on_part, reference_caveats, reference_notes
from verification.verdicts.measurement import Tally, WeightedRows, length
from verification.verdicts.probing import probe_points
from verification.verdicts.unit_hints import coordinate_hints, field_hints
from verification.verdicts.verdict import Comparison

ROWS_IN_A_BIN, MOST_BINS = 400, 100  # for the curves of a table whose times are scattered
REMEDY = "`pinncheck init RUN --points FILE` writes rows that suffice, for the reference's run file."


def _weighted_rows(table: PointTable, reference: Solution) -> tuple[WeightedRows, TableFrame, Coverage]:
    """One row for each distinct point. The worst of its values counts, so repeats dilute nothing."""
    columns, order = list(table.values), np.lexsort((*table.points.T, table.t))
    places = np.c_[table.points, table.t][order]
    starts = np.flatnonzero(np.r_[True, np.diff(places, axis=0).any(axis=1)])
    frame = TableFrame(reference.case, places[starts, :-1], places[starts, -1])
    with ThreadPoolExecutor(1) as pool:
        weighing, covering = (
            pool.submit(row_weights, frame, probe_points(reference)),
            pool.submit(Coverage, frame),
        )
        true, given = values_at(reference, frame.points, frame.t, columns), {}
    for name in columns:
        given[name] = table.values[name][order]
        if starts.size < order.size:
            low, high = (extreme.reduceat(given[name], starts) for extreme in (np.minimum, np.maximum))
            given[name] = np.where(true[name] - low > high - true[name], low, high)
    weights = weighing.result()
    gap = aligned(frame, weights, {name: given[name] - true[name] for name in columns})
    return WeightedRows(frame.points, frame.t, weights, given, true, gap), frame, covering.result()


def _level_starts(frame: TableFrame) -> np.ndarray:
    t, times = frame.t, frame.times
    if times.size > MOST_LEVELS:
        times = np.unique(t[:: max(ROWS_IN_A_BIN, t.size // MOST_BINS)])
    return np.searchsorted(t, times)


@np.errstate(invalid="ignore", over="ignore")  # a table may hold NaN or anything else
def grade_table(table: PointTable, reference: Solution, tolerance: float) -> Comparison:
    case, columns, notes = reference.case, list(table.values), list(table.notes)
    rows, frame, coverage = _weighted_rows(table, reference)
    tally, samples = Tally.of(case, rows, _level_starts(frame)), field_samples(reference, columns)
    errors, sizes = tally.errors(reference), {field: sample.size for field, sample in samples.items()}
    caveats, field_caveats, unreached = reference_caveats(reference, errors, tolerance), {}, {}
    few_times = not case.steady and frame.times.size <= MOST_SNAPSHOTS
    if not coverage.enough:
        errors = on_part(errors, tally, rows.weights.sum(), sizes)
        notes += [hint for hint in coordinate_hints(case, rows.points, rows.t) if hint not in notes]
        count = "one snapshot" if frame.times.size == 1 else f"{frame.times.size} snapshots"
        lacking = f"The table holds only {count}, and says nothing of the other times."
        caveats.append(f"{lacking if few_times else coverage.complaint} {REMEDY}")
    misses = []  # they come last, since a mistake of units matters more
    for field, names in columns_by_field(case, columns).items() if coverage.enough else ():
        reach, error = reach_of(samples[field], frame, coverage, length(rows.reference, names)), errors[field]
        unreached[field], inflation = reach.unreached, tally.scale(field) / tally.scale(field, sizes[field])
        if reach.unreached > MOST_UNREACHED:
            # Such rows also understate the field's size, and dividing by that could fail a right prediction.
            errors[field] = replace(error, relative_l2=error.relative_l2 * min(inflation, 1))
            missed = f"The rows miss {reach.unreached:.0%} of {field}"
            if errors[field].verdict(tolerance) == "pass":
                field_caveats[field] = f"{missed}: add rows {reach.advice}."
            else:
                misses.append(f"{missed}, and any error there comes on top of the one shown.")
        elif error.verdict(tolerance) == "pass" and (
            error.relative_l2 * inflation + (error.reference_error or 0) > tolerance
        ):
            field_caveats[field] = (
                f"The rows make {field} look {inflation:.3g} times its true size, and without that its error "
                "is not within the tolerance: add rows around its peak."
            )
    if field_caveats:
        field_caveats[next(reversed(field_caveats))] += f" {REMEDY}"
    if repeats := table.t.size - rows.t.size:
        notes.append(f"{repeats:,} rows repeat the point of another. At each point the worst value counts.")
    return Comparison(
        reference,
        "prediction",
        tolerance,
        errors,
        ungraded=tuple(name for name in case.fields if name not in columns),
        caveats=tuple(caveats),
        field_caveats=field_caveats,
        notes=(*notes, *reference_notes(reference), *field_hints(tally), *misses),
        diagnoses=diagnose(rows, tally, Snapshots.fitted(reference, rows), tolerance),
        history=tally.history(),
        maps=TableMaps(rows, frame),
        coverage={"rows": rows.t.size, **coverage.describe(), "unreached": unreached},
        snapshots=snapshot_errors(tally, reference, sizes) if few_times else (),
    )
