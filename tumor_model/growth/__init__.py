"""Growth laws, and the measurements that they are fitted to."""

from tumor_model.growth.law import GrowthLaw, GrowthParameter
from tumor_model.growth.laws import LAWS, find_law
from tumor_model.growth.problem import FitProblem
from tumor_model.growth.scale import Noise, Scale
from tumor_model.growth.series import Series

__all__ = ["LAWS", "GrowthLaw", "GrowthParameter", "Noise", "FitProblem", "Scale", "Series", "find_law"]
