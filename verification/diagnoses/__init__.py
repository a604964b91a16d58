"""Faults that show in the predictions themselves. They explain a verdict and never change it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tumor_model import Case
from verification.diagnoses import boundary, coupling, pointwise, remedies, symmetry, timing
from verification.diagnoses.balances import Balances
from verification.diagnoses.finding import Diagnosis, NotChecked, Reading, judge
from verification.diagnoses.gaps import Gaps
from verification.diagnoses.snapshots import FINENESS, Snapshots
from verification.verdicts.measurement import Tally, WeightedRows

__all__ = ["Diagnosis", "Snapshots", "diagnose"]

type Check = tuple[str, Callable[[], Reading], str]  # its name, its measurement and its remedy


@np.errstate(all="ignore")  # a reading that is not a number counts as not checked
def diagnose(
    rows: WeightedRows, tally: Tally, snapshots: Snapshots, tolerance: float
) -> tuple[Diagnosis, ...]:
    """Those that apply to this case, under its own names for them. Only a failing network gets remedies."""
    errors = tally.errors(snapshots.reference)
    failing = [name for name, error in errors.items() if error.verdict(tolerance) == "fail"]
    finite = [name for name in failing if np.isfinite(errors[name].relative_l2)]
    found = []
    for name, check, remedy in _checks(tally.case, rows, tally, snapshots, finite, tolerance):
        diagnosis = _run(name, check)
        found.append(
            replace(diagnosis, remedy=remedy) if failing and diagnosis.status == "found" else diagnosis
        )
    return tuple(found)


def _checks(
    case: Case, rows: WeightedRows, tally: Tally, snapshots: Snapshots, failing: list[str], tolerance: float
) -> Iterator[Check]:
    """Each can cause those after it: what is given, then what is lost, then how the error spreads."""
    inside = Gaps(snapshots, *case.domain.quadrature(FINENESS))
    if not case.steady:
        yield "missed initial state", partial(pointwise.initial_gap, case, rows), remedies.START
    if not case.has_equations or case.problem.conditions:
        broken = partial(boundary.broken_conditions, inside, failing, tolerance)
        yield "broken boundary condition", broken, remedies.BOUNDARY
    if not case.steady:
        name = "unresolved first days" if case.units.time == "day" else "unresolved first moments"
        yield name, partial(timing.unresolved_start, tally, snapshots.reference, failing), remedies.FIRST_DAYS
    yield "collapse", partial(pointwise.collapse, case, rows), remedies.COLLAPSE
    if len(case.unknowns) > 1:
        yield "one field spoils others", partial(coupling.spoiling, inside, failing), remedies.SPOILING
    if not case.steady:
        yield "growing error", partial(timing.growing_error, tally, failing), remedies.GROWTH
    if unsigned := pointwise.never_negative(case, rows):
        yield case.term("negative values"), partial(pointwise.negativity, case, rows, unsigned), ""
    yield "broken symmetry", partial(symmetry.asymmetry, snapshots), ""
    balances = Balances(snapshots)
    names = {
        unknown.name: case.term("balance", unknown.name) for unknown in case.unknowns if not unknown.vector
    }
    for name in dict.fromkeys(names.values()):
        yield name, partial(balances.reading, [field for field in names if names[field] == name]), ""


def _run(name: str, check: Callable[[], Reading]) -> Diagnosis:
    try:
        return judge(name, check())
    except NotChecked as reason:
        return Diagnosis(name, "not checked", str(reason))
