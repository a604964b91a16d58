"""The parameters published for the V79 spheroids beside the best fits, all judged by integrating them."""

from dataclasses import dataclass

import numpy as np

from reference.growth import best_fit, sum_of_squares
from reference.growth.least_squares import residuals_of
from reference.growth.levenberg import minimise
from tumor_model.growth import LAWS, FitProblem, v79
from verification.report import Table


@dataclass(frozen=True)
class V79Fit:
    law: str
    source: str
    parameters: dict[str, float]
    rmse: float


def comparison() -> list[V79Fit]:
    rows = []
    for name, published in v79.PUBLISHED.items():
        pinned, free = (FitProblem(LAWS[name], [v79.SERIES], fix_initial=fix) for fix in (True, False))
        z = pinned.coordinates([published | {"p0": v79.VOLUMES[0]}])
        residuals, limits = residuals_of(free, np.array([0])), (free.lower, free.upper)
        for source, problem, point in (
            ("published", pinned, z),
            (
                "published, initial value fitted",
                free,
                minimise(residuals, z, ~pinned.free, limits, tolerance=1e-12)[0],
            ),
            ("best fit", pinned, best_fit(pinned).z),
            ("best fit, initial value free", free, best_fit(free).z),
        ):
            rmse = problem.largest * np.sqrt(sum_of_squares(problem, point[None])[0] / problem.points)
            rows.append(V79Fit(name, source, problem.parameters(point)[0], rmse.item()))
    return rows


def comparison_table() -> Table:
    names = ("k", "C", "theta", "p0")
    rows = [
        [
            row.law,
            row.source,
            *(f"{row.parameters[n]:.5g}" if n in row.parameters else None for n in names),
            f"{row.rmse:.3f}",
        ]
        for row in comparison()
    ]
    return Table(
        ["Law", "Parameters", *names, "RMSE"],
        rows,
        f"Published parameters ({v79.SOURCE}) beside unweighted least squares. Each RMSE comes from "
        "integrating the law from day 3.46. Montroll's k and theta are only weakly identified.",
    )
