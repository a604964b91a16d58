from .forward import solve as solve
from .inverse import fit as fit
from .paper import fit_paper as fit_paper
from .training import GrowthTraining as GrowthTraining
