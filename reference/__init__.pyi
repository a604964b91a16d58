from .fixed import Discretisation as Discretisation
from .ode import solve_well_mixed as solve_well_mixed
from .solver import solve as solve
