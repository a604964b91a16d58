"""PINNs for growth laws. TensorFlow loads when one of these names is first used."""

import pkgutil
from typing import Any

_HOMES = {"fit": "inverse", "solve": "forward", "fit_paper": "paper", "Training": "training"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
    raise AttributeError(f"the growth PINNs have no {name!r}")
