"""Growth laws, and the measurements that they are fitted to."""

from tumor_model.growth.law import GrowthLaw, GrowthParameter
from tumor_model.growth.laws import LAWS, find_law
from tumor_model.growth.problem import Noise, Problem
from tumor_model.growth.series import Series

__all__ = ["LAWS", "GrowthLaw", "GrowthParameter", "Noise", "Problem", "Series", "find_law"]
