"""A study as fits.csv, with a row for each fit."""

import math
from typing import Any

import pandas as pd

from verification.growth.results import Fit, Study

IDENTITY = ("subject", "group", "model", "method", "points", "start")
MEASURES = ("rss", "rmse", "aicc", "rank", "delta_aicc", "akaike_weight", "doubling_time", "halving_time")


def flat_table(study: Study) -> pd.DataFrame:
    return pd.DataFrame(map(_row, study.fits)).replace([math.inf, -math.inf], math.nan)


def _row(fit: Fit) -> dict[str, Any]:
    def unpacked(name: str, part: Any) -> dict[str, Any]:
        return {f"{name}_{key}": value for key, value in vars(part).items()} if part else {}

    row = {name: getattr(fit, name) for name in IDENTITY}
    for name, value in fit.parameters.items():
        row[name] = value
        if name in fit.intervals:
            row |= unpacked(name, fit.intervals[name]) | {f"{name}_identified": fit.identified[name]}
    row |= {name: getattr(fit, name) for name in MEASURES}
    row |= unpacked("inflection", fit.inflection) | unpacked("holdout", fit.holdout)
    row |= unpacked("forecast", fit.forecast[-1])
    row |= {f"{name}_identified": flag for name, flag in fit.identified.items()}
    return row | ({"agrees_with_least_squares": fit.least_squares.agrees} if fit.least_squares else {})
