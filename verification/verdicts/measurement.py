"""Errors of each field over weighted rows, whether those come from a quadrature or from a user's table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tumor_model import Case, Solution
from tumor_model.runs.norms import columns_by_field, error_scale
from tumor_model.runs.representations import Arrays


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Flat arrays, in order of time. Each weight is the share of domain × span that its row stands for."""

    points: np.ndarray
    t: np.ndarray
    weights: np.ndarray
    candidate: Arrays
    reference: Arrays
    gap: Arrays  # candidate minus reference, less any free rigid motion


@dataclass(frozen=True)
class FieldError:
    relative_l2: float
    reference_error: float | None  # the reference's estimate of its own relative_l2
    max_error: float  # as a fraction of the field's peak
    max_error_at: dict[str, float]  # each coordinate
    max_error_from_day_1: float | None = None  # if time is in days
    quadrature_error: float = 0.0  # how far relative_l2 may be off, for want of more points

    def verdict(self, tolerance: float) -> str:
        if not np.isfinite([self.relative_l2, self.max_error]).all():
            return "fail"
        if self.reference_error is None:
            return "inconclusive"
        margin = self.reference_error + self.quadrature_error
        if self.relative_l2 + margin <= tolerance:
            return "pass"
        return "fail" if self.relative_l2 - margin > tolerance else "inconclusive"

    @property
    def shown(self) -> str:
        """The error in words. The reference cannot tell the digits of one that is below its own."""
        if self.reference_error and self.relative_l2 < self.reference_error:
            return f"below {self.reference_error:.1e}"
        return f"{self.relative_l2:.2e}"


class Sums(NamedTuple):
    """What is kept of one field. The first six are weighted sums at each level of time."""

    gap_squared: np.ndarray
    true_squared: np.ndarray
    given_squared: np.ndarray
    overlap: np.ndarray  # of the candidate with the reference
    true: np.ndarray  # a vector's length, or a scalar's value
    given: np.ndarray
    # The rest have an entry for each block of rows.
    peak: np.ndarray
    worst: np.ndarray
    worst_at: np.ndarray
    worst_from_1: np.ndarray  # from t = 1 on, or -1
    missing: np.ndarray  # how many values are not finite
    missing_at: np.ndarray


@dataclass(frozen=True, eq=False)
class TimeCourses:
    """For each field and time: the means over the domain, and the error over the whole field's size."""

    times: np.ndarray
    reference: Arrays
    candidate: Arrays
    error: Arrays


@dataclass(frozen=True, eq=False)
class Tally:
    """Rows summed at each level of time, so that any number of them can be measured a block at a time."""

    case: Case
    rows: int
    times: np.ndarray
    weights: np.ndarray
    fields: dict[str, Sums]

    @classmethod
    def of(cls, case: Case, rows: WeightedRows, starts: np.ndarray) -> Self:
        """`starts` has the first row of each level."""

        def total(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(rows.weights * values, starts)

        def place(row: np.intp) -> np.ndarray:
            return np.r_[rows.points[row], rows.t[row]][None]

        fields, later = {}, np.searchsorted(rows.t, 1.0)
        for field, columns in columns_by_field(case, rows.gap).items():
            gap, true, given = (length(part, columns) for part in (rows.gap, rows.reference, rows.candidate))
            aligned = {name: rows.reference[name] + rows.gap[name] for name in columns}
            missing = ~np.isfinite([rows.candidate[name] for name in columns]).all(axis=0)
            overlap = np.sum([rows.candidate[name] * rows.reference[name] for name in columns], axis=0)
            fields[field] = Sums(
                gap_squared=total(gap**2),
                true_squared=total(true**2),
                given_squared=total(given**2),
                overlap=total(overlap),
                true=total(true if columns[1:] else rows.reference[columns[0]]),
                given=total(length(aligned, columns) if columns[1:] else aligned[columns[0]]),
                peak=true.max(keepdims=True),
                worst=gap.max(keepdims=True),
                worst_at=place(gap.argmax()),
                worst_from_1=gap[later:].max(keepdims=True, initial=-1),
                missing=missing.sum(keepdims=True),
                missing_at=place(missing.argmax()),
            )
        weights = np.add.reduceat(rows.weights, starts)
        return cls(case, rows.t.size, total(rows.t) / weights, weights, fields)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        first, *_ = parts = list(parts)
        times, weights = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("times", "weights")
        )
        fields = {
            field: Sums(*map(np.concatenate, zip(*(part.fields[field] for part in parts), strict=True)))
            for field in first.fields
        }
        return cls(first.case, sum(part.rows for part in parts), times, weights, fields)

    def rms(self, squares: np.ndarray) -> float:
        return float(np.sqrt(squares.sum() / self.weights.sum()))

    def scale(self, field: str, size: float | None = None) -> float:
        """What the field's error is divided by."""
        size = self.rms(self.fields[field].true_squared) if size is None else size
        return error_scale(self.case, columns_by_field(self.case)[field][0], size)

    def relative_error(self, field: str) -> float:
        return self.rms(self.fields[field].gap_squared) / self.scale(field)

    def errors(self, reference: Solution) -> dict[str, FieldError]:
        errors, in_days = {}, self.case.units.time == "day"
        for field, sums in self.fields.items():
            peak, later = self.scale(field, float(sums.peak.max())), float(sums.worst_from_1.max())
            place = sums.worst_at[sums.worst.argmax()].tolist()
            errors[field] = FieldError(
                relative_l2=self.relative_error(field),
                reference_error=reference.error_estimate.get(field),
                max_error=float(sums.worst.max() / peak),
                max_error_at=dict(zip(self.case.coordinate_units, place, strict=False)),
                max_error_from_day_1=later / peak if in_days and later != -1 else None,
            )
        return errors

    def history(self) -> TimeCourses:
        found = TimeCourses(self.times, {}, {}, {})
        for field, sums in self.fields.items():
            found.reference[field], found.candidate[field] = (
                sums.true / self.weights,
                sums.given / self.weights,
            )
            found.error[field] = np.sqrt(sums.gap_squared / self.weights) / self.scale(field)
        return found


def length(values: Mapping[str, np.ndarray], columns: Sequence[str]) -> np.ndarray:
    if len(columns) == 1:
        return np.abs(values[columns[0]])
    return np.sqrt(sum(values[name] ** 2 for name in columns))


def place_words(names: Iterable[str], values: Iterable[float], digits: int = 4) -> str:
    """As in "(x, y) = (1, 2)". Values past the last name are left out."""
    shown = {name: f"{value:.{digits}g}" for name, value in zip(names, values, strict=False)}
    sides = ", ".join(shown), ", ".join(shown.values())
    return " = ".join(sides if len(shown) == 1 else (f"({side})" for side in sides))
