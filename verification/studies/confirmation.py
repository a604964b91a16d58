"""Whether a calibration holds up: against the reference, and by the look of its residuals."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from verification.studies.estimation import BestFit
from verification.studies.observations import Observations
from verification.studies.weighting import UNRESOLVED

SOLVER_GAP = 0.25  # of the noise level
ROUGH = (
    3e-3  # of a field's size: a quick solver that is this close gives derivatives that serve for any noise
)
PATTERN, OUTLIER = 4.0, 7.0  # standard deviations
NEIGHBOURS = 5


def confirmation(found: BestFit, data: Observations) -> dict[str, dict[str, Any]]:
    """For each field, its noise and the figures that `failed_checks` judges."""
    case, fields = found.best.run.case, {}
    for name, part in data.parts.items():
        rows, noise, deviations = (
            data.rows[name],
            found.weighting.noise[name],
            found.weighting.deviations[part],
        )
        predicted = found.best.predicted[part]
        misfit = predicted - data.values[part]
        space, time = data.points[rows] / case.domain.size, data.t[rows, None] / (case.duration or 1)
        # A wrong dose shows at some times, a wrong source at some places, and a wrong rate at some levels.
        views = [space, predicted[:, None], *([] if case.steady else [time, np.c_[space, time]])]
        # Rows that agree to within the solver's own error would only dilute a pattern, or show the solver's.
        floors = found.weighting.floors[part]
        telling = (deviations > floors) | (np.abs(misfit) > UNRESOLVED * floors)
        scores = [pattern(places[telling], (misfit / deviations)[telling]) for places in views]
        allowed = np.maximum(deviations, ROUGH / SOLVER_GAP * _rms(predicted))
        fields[name] = {
            "count": rows.size,
            "noise": _rms(deviations),
            "noise_model": {
                "kind": noise.kind,
                "additive": noise.additive,
                "proportional": noise.proportional,
            },
            "reference_rms": _rms(misfit),
            "solver_gap": _rms(found.solver_gap[part] / allowed),
            "pattern": max(scores),
            "largest_residual": float(np.abs(misfit / deviations).max()),
        }
    return fields


def failed_checks(fields: Mapping[str, Mapping[str, Any]], solver: str) -> Iterator[str]:
    for name, found in fields.items():
        if not found["solver_gap"] <= SOLVER_GAP:
            yield f"{solver} in the search and the accurate reference differ in {name} (see --solver)"
        if not found["pattern"] <= PATTERN:
            yield f"the residuals of {name} have a pattern"
        elif found["largest_residual"] > OUTLIER:
            yield f"a value of {name} lies {found['largest_residual']:.0f} standard deviations from the fit"


def pattern(places: np.ndarray, residuals: np.ndarray) -> float:
    """How alike neighbouring residuals are, in standard deviations of what unit noise would give."""
    if len(places) <= NEIGHBOURS:
        return 0.0
    # Rows at one place or time would all take the same few neighbours, and be slow to search.
    spread = 1e-9 * (np.ptp(places) or 1) * np.random.default_rng(0).random(places.shape)
    neighbours = KDTree(places + spread).query(places + spread, k=NEIGHBOURS + 1)[1]
    pairs = np.unique(
        np.sort(np.c_[np.arange(len(places)).repeat(NEIGHBOURS + 1), neighbours.ravel()]), axis=0
    )
    products = residuals[pairs[pairs[:, 0] != pairs[:, 1]]].prod(axis=1)
    # The products' own size allows for uneven noise; the floor, for data with hardly any.
    return float(products.sum() / np.sqrt(max(np.sum(products**2), products.size)))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
