"""Errors, verdicts, studies and reports. Each name loads its module on first use, to keep start-up quick."""

import pkgutil
from typing import Any

_HOMES = {
    "compare": "comparison",
    "verify": "main_job",
    "grade": "grading",
    "assert_passes": "grading",
    "sweep": "studies.sweeps",
    "ablate": "studies.ablation",
    "sensitivity": "studies.sensitivities",
    "calibrate": "studies.calibration",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
