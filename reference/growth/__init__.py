"""Classical answers for growth laws: solve_ivp, multi-start least squares and profile likelihood."""

from reference.growth.integration import curves, integrate
from reference.growth.least_squares import Optimum, best_fit, fit, sum_of_squares
from reference.growth.profiles import Profiles, prediction_band, profile

__all__ = [
    "Optimum",
    "Profiles",
    "best_fit",
    "curves",
    "fit",
    "integrate",
    "prediction_band",
    "profile",
    "sum_of_squares",
]
