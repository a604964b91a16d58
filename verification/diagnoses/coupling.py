"""A field that obeys its own equation, and is wrong only because another field in it is wrong."""

from collections.abc import Collection

import numpy as np
from scipy.integrate import cumulative_trapezoid

from tumor_model.runs.norms import columns_by_field
from verification.diagnoses.balances import FEWEST_TIMES
from verification.diagnoses.finding import NotChecked, Reading
from verification.diagnoses.gaps import Gaps, require_equations_and_rows

# A field's residual grows by some factor when another field is put right. Above the first factor it follows
# that field's error, and below the second it follows none. The band between them keeps mutual errors out.
FOLLOWS, INDEPENDENT = 3.0, 1.5


def spoiling(inside: Gaps, failing: Collection[str]) -> Reading:
    snapshots = inside.snapshots
    require_equations_and_rows(snapshots, FEWEST_TIMES)
    fields = columns_by_field(snapshots.reference.case, snapshots.columns)
    if len(fields) < 2:
        raise NotChecked("It needs predictions of two or more fields.")
    growth = _growth(inside, fields) if failing else {}
    sizes = {}
    for culprit in fields:
        spoilt = [name for name in fields if name in failing and growth[name].get(culprit, 0) > FOLLOWS]
        found = bool(spoilt) and max(growth[culprit].values()) < INDEPENDENT
        sizes[f"{culprit} spoils {' and '.join(spoilt)}" if found else culprit] = float(found)
    meaning = "Fields whose error is passed on by equations that are themselves obeyed"
    return Reading(meaning, sizes, sized=False)


def _growth(inside: Gaps, fields: dict[str, tuple[str, ...]]) -> dict[str, dict[str, float]]:
    """For each field and each other: its residual with that other put right, over its residual as given."""
    tests, given = _test_functions(inside), set(inside.snapshots.columns)
    growth = {}
    for name, columns in fields.items():
        true = _weak_residual(inside, columns, (), *tests)
        own, *others = (
            np.linalg.norm(_weak_residual(inside, columns, given - set(right), *tests) - true)
            for right in ((), *(fields[other] for other in fields if other != name))
        )
        factors = np.nan_to_num(np.array(others) / own, nan=1.0)
        growth[name] = dict(zip((other for other in fields if other != name), factors, strict=True))
    return growth


def _test_functions(inside: Gaps) -> tuple[np.ndarray, np.ndarray]:
    """1, and each coordinate and its square, times the distance to the boundary. Then their gradients."""
    domain, points = inside.snapshots.reference.case.domain, inside.points
    away, halves = (points - domain.nearest(points)).T, np.ptp(domain.bounds, axis=0) / 2
    distance, centred = np.linalg.norm(away, axis=0), ((points - domain.bounds.mean(axis=0)) / halves).T
    along = np.diag(1 / halves)[:, :, None] * np.ones(len(points))
    powers = np.r_[np.ones((1, len(points))), centred, 2 * centred**2 - 1]
    slopes = np.r_[0 * along[:1], along, 4 * centred[:, None] * along]
    gradients = slopes * distance + powers[:, None] * np.nan_to_num(away / distance)
    return powers * distance * inside.weights, gradients * inside.weights


def _weak_residual(
    inside: Gaps, columns: tuple[str, ...], predicted: Collection[str], tests: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """For each column, time and test function. That of a field that evolves is summed from the start."""
    found = []
    for column in columns:
        balance = inside.snapshots.reference.case.problem.balances[column]
        storage, *flux, source = inside.compute(balance.parts, predicted)
        residual = np.einsum("atn,kan->tk", np.array(flux), slopes) - source @ tests.T
        if balance.evolves:
            residual = cumulative_trapezoid(residual, inside.snapshots.times, axis=0, initial=0)
            residual += (storage - storage[0]) @ tests.T
        found.append(residual)
    return np.array(found)
