"""Growth curves from a lab's own file: reading, fitting, statistics and the report."""

from verification.growth.dataset import Dataset, Layout
from verification.growth.reading import read_growth
from verification.growth.results import Fit
from verification.growth.study import GrowthStudy, fit_growth

__all__ = ["Dataset", "Fit", "Layout", "GrowthStudy", "fit_growth", "read_growth"]
