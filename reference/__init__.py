"""Reference solvers. Each name loads its module on first use, so importing this loads no DOLFINx."""

import pkgutil
from typing import TYPE_CHECKING, Any

from tumor_model import InputError

if TYPE_CHECKING:
    from reference.fixed import Discretisation as Discretisation
    from reference.ode import solve_well_mixed as solve_well_mixed
    from reference.solver import solve as solve

_HOMES = {"solve": "solver", "Discretisation": "fixed", "solve_well_mixed": "ode"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"the finite-element reference needs DOLFINx and gmsh, which pip cannot install ({error}). "
            "Use ./run in a checkout of pinncheck, or: "
            "conda install -c conda-forge fenics-dolfinx=0.11 mpich python-gmsh"
        ) from error
