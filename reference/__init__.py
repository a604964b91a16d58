"""Reference solvers. The names in __init__.pyi load on first use, so importing this loads no DOLFINx."""

from typing import Any

import lazy_loader

from tumor_model import InputError

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    try:
        return _load(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"the finite-element reference needs DOLFINx and gmsh, which pip cannot install ({error}). "
            "Use ./run in a checkout of pinncheck, or: "
            "conda install -c conda-forge fenics-dolfinx=0.11 mpich python-gmsh"
        ) from error
    except (ImportError, OSError) as error:
        if "libstdc++" not in str(error):
            raise
        raise InputError(
            "DOLFINx cannot load, because pip's TensorFlow was imported first and has loaded the system's "
            "older C++ library. Put `import numpy` above `import tensorflow` (or deepxde, keras), and "
            "restart Python"
        ) from error
