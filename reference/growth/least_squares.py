"""Multi-start least squares, for all the subjects of a problem at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.growth.integration import curves
from reference.growth.levenberg import Residuals, linearised, minimise, squares
from tumor_model.errors import SolverError
from tumor_model.growth import FitProblem, GrowthLaw, Noise, Series, find_law

SMALLEST_VARIANCE = 1e-18  # on the fitting scale: exact data still have rounding errors


@dataclass(frozen=True)
class Optimum:
    """Each subject's best point and sum of squares, the grid's starts, and where they and others led."""

    problem: FitProblem
    z: np.ndarray
    cost: np.ndarray
    starts: np.ndarray
    minima: np.ndarray
    minima_costs: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return np.maximum((self.cost + self.problem.borrowed_cost) / self.problem.freedom, SMALLEST_VARIANCE)


@np.errstate(all="ignore")
def predict(problem: FitProblem, z: np.ndarray, rows: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
    """On the fitting scale, the curve of each row of `z`, which belongs to the subject in `rows`."""
    return problem.scale(rows).of(curves(problem.law, problem.law.values(z, problem.units[rows]), elapsed))


def residuals_of(problem: FitProblem, subjects: np.ndarray) -> Residuals:
    """The residuals of jobs that belong to these subjects."""

    def residuals(z: np.ndarray, jobs: np.ndarray) -> np.ndarray:
        rows = subjects[jobs]
        return problem.residuals(predict(problem, z, rows, problem.elapsed[rows]), rows)

    return residuals


@np.errstate(all="ignore")
def sum_of_squares(problem: FitProblem, z: np.ndarray) -> np.ndarray:
    """On the fitting scale, for points shaped (subject, any number, coordinate)."""
    rows = np.repeat(np.arange(len(problem)), z.shape[1])
    flat = residuals_of(problem, rows)(z.reshape(len(rows), -1), np.arange(len(rows)))
    return squares(flat).reshape(z.shape[:2])


@np.errstate(all="ignore")
def leverages(problem: FitProblem, z: np.ndarray) -> np.ndarray:
    """The share of a degree of freedom that the fit `z` of each subject spends on each of its points."""
    everyone = np.arange(len(problem))
    slopes = linearised(residuals_of(problem, everyone), z, everyone)[1][:, problem.free]
    _, strengths, directions = np.linalg.svd(slopes, full_matrices=False)
    # A parameter that has run off to its limit moves the curve by no more than rounding does.
    return np.einsum("sc,scp->sp", strengths > 1e-6 * strengths[:, :1], directions**2)


def local_minima(problem: FitProblem, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each start leads, roughly, and its sum of squares. Starts are (subject, start, coordinate)."""
    subjects, count, size = starts.shape
    jobs = np.column_stack([np.repeat(np.arange(subjects), count), starts.reshape(-1, size)])
    jobs, copies = np.unique(jobs, axis=0, return_inverse=True)
    residuals = residuals_of(problem, jobs[:, 0].astype(int))
    z, cost = minimise(residuals, jobs[:, 1:], problem.free, (problem.lower, problem.upper))
    return z[copies].reshape(starts.shape), cost[copies].reshape(subjects, count)


def grid_starts(problem: FitProblem) -> np.ndarray:
    return problem.starts(lambda z: sum_of_squares(problem, z))


def best_fit(problem: FitProblem) -> Optimum:
    starts, everyone = grid_starts(problem), np.arange(len(problem))
    minima, costs = local_minima(problem, np.hstack([starts, problem.guesses()]))
    z, cost = minimise(
        residuals_of(problem, everyone),
        minima[everyone, costs.argmin(axis=1)],
        problem.free,
        (problem.lower, problem.upper),
        tolerance=1e-14,
        iterations=400,
        central=True,
    )
    if not np.isfinite(cost).all():
        subject = problem.subjects[int(cost.argmax())].subject
        raise SolverError(f"{problem.law.name} has no finite curve from any start, for subject {subject!r}")
    return Optimum(problem, z, cost, starts, minima, costs)


def fit(
    law: str | GrowthLaw, times: Any, sizes: Any, *, noise: Noise = "additive", fix_initial: bool = False
) -> dict[str, float]:
    """The least-squares parameters of one series, with p0 at its first time."""
    problem = FitProblem(find_law(law), [Series(times, sizes)], noise, fix_initial)
    return problem.parameters(best_fit(problem).z)[0]
