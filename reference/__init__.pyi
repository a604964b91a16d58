from .fixed import Discretisation as Discretisation
from .ode import solve_well_mixed as solve_well_mixed
from .solver import MOST_NODES as MOST_NODES
from .solver import solve as solve
