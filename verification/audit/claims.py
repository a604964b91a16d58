"""A published claim, and the rules that give it a status."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

AGREEMENT = 0.1  # the relative difference up to which a reported value counts as reproduced


class Status(StrEnum):
    RULED_OUT = "ruled out"
    CONDITIONAL = "ruled out (conditional)"
    NOT_REPRODUCED = "not reproduced"
    REPRODUCED = "reproduced"
    AGREES = "undecidable (agrees)"
    UNDECIDABLE = "undecidable"
    NOT_TESTED = "not tested"


MEANINGS = {
    Status.RULED_OUT: "The paper's own equations exclude it, whatever its parameter tables hold.",
    Status.CONDITIONAL: "The equations exclude it, given the stated condition on the parameters.",
    Status.NOT_REPRODUCED: "All the inputs are known, and we compute something else.",
    Status.REPRODUCED: f"All the inputs are known, and we compute the same: values within {AGREEMENT:.0%}, "
    "days within the stated range.",
    Status.AGREES: "We compute the same, but from rates that we assumed, or from one seed of our own "
    "network. That confirms no more than a disagreement would refute.",
    Status.UNDECIDABLE: "We compute something else, but the paper's parameters or unstated training choices "
    "could explain that.",
    Status.NOT_TESTED: "It needs the full trainings: run the audit with --full.",
}


@dataclass(frozen=True)
class PaperClaim:
    where: str
    reported: str
    found: str
    status: Status


def agrees(computed: float, reported: float) -> bool:
    return bool(abs(computed - reported) <= AGREEMENT * abs(reported))


def judged(same: bool, inputs_known: bool = True) -> Status:
    """Without the paper's own inputs, agreement decides as little as disagreement."""
    if inputs_known:
        return Status.REPRODUCED if same else Status.NOT_REPRODUCED
    return Status.AGREES if same else Status.UNDECIDABLE


def ruled_out_if(proved: bool) -> Status:
    return Status.RULED_OUT if proved else Status.UNDECIDABLE


def number(value: float) -> str:
    """NaN stands for a day that the solution does not reach."""
    return (
        "no solution"
        if np.isnan(value)
        else f"{value:.3g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    )


def listed(values: Iterable[float]) -> str:
    return ", ".join(map(number, values))
