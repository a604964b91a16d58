"""The result of `compare`, `verify` and `grade`."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tumor_model import Case, Solution
from verification.diagnoses import Diagnosis
from verification.report import Table
from verification.verdicts.exit_status import FAIL, INCONCLUSIVE, PASS
from verification.verdicts.measurement import FieldError, TimeCourses

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXIT_STATUS = {"pass": PASS, "fail": FAIL, "inconclusive": INCONCLUSIVE}


@dataclass(frozen=True)
class SnapshotError:
    """The errors at one of a table's few times, each relative to its field at that time."""

    t: float
    errors: dict[str, float | None]  # None where the field is next to nothing
    message: str


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    reference: Solution
    label: str  # what to call the candidate
    tolerance: float
    fields: dict[str, FieldError]
    ungraded: tuple[str, ...]
    caveats: tuple[str, ...]  # each of these rules out a pass
    notes: tuple[str, ...]
    diagnoses: tuple[Diagnosis, ...]
    history: TimeCourses
    maps: Callable[[str], "Figure"]  # the reference, the candidate and their difference, for a field
    candidate: Solution | None = None  # if a solver made it
    field_caveats: Mapping[str, str] = field(default_factory=dict)  # each rules out a pass of one field
    coverage: dict[str, Any] = field(default_factory=dict)  # of a table
    snapshots: tuple[SnapshotError, ...] = ()
    report: Path | None = None

    @property
    def case(self) -> Case:
        return self.reference.case

    @property
    def verdicts(self) -> dict[str, str]:
        found = {name: error.verdict(self.tolerance) for name, error in self.fields.items()}
        withheld = self.fields if self.caveats else self.field_caveats
        return found | {name: "inconclusive" for name in withheld if found[name] == "pass"}

    @property
    def verdict(self) -> str:
        return max(self.verdicts.values(), key=["pass", "inconclusive", "fail"].index)

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.verdict]

    @property
    def summary(self) -> str:
        ungraded = [f"Not graded: {', '.join(self.ungraded)}."] if self.ungraded else []
        return " ".join([*self._outcome(), *self._all_caveats, *ungraded])

    @property
    def _all_caveats(self) -> list[str]:
        return [*self.caveats, *dict.fromkeys(self.field_caveats.values())]

    def _outcome(self) -> list[str]:
        named = {
            name: self.fields[name] for name, verdict in self.verdicts.items() if verdict == self.verdict
        }
        worst = max(named, key=lambda name: np.nan_to_num(named[name].relative_l2, nan=np.inf))
        largest = f"The largest error is {named[worst].shown}, in {worst}."
        limit = f"the tolerance of {self.tolerance:g}"
        if self.verdict == "pass":
            where = f" at the {self.coverage['rows']:,} rows given" if self.coverage else ""
            return [f"Every graded field ({', '.join(named)}) is within {limit}{where}.", largest]
        if self.verdict == "fail":
            return [
                f"Outside {limit}: {', '.join(named)}.",
                *([largest] if np.isfinite(named[worst].relative_l2) else []),
            ]
        sentences = []
        if self._all_caveats:
            sentences.append(f"No field is clearly outside {limit}, but that is not enough for a pass.")
        close = {
            name: e for name, e in named.items() if e.verdict(self.tolerance) != "pass" and not self.caveats
        }
        if patchy := [name for name, e in close.items() if e.quadrature_error > (e.reference_error or 0)]:
            sentences.append(
                f"For {', '.join(patchy)}, the error changes too much with the points at which it is "
                f"measured to tell whether it is within {limit}. See where the largest error lies."
            )
        if rest := [name for name in close if name not in patchy]:
            sentences.append(
                f"For {', '.join(rest)}, the error is closer to {limit} than the reference's own error, "
                "so only a more accurate reference can decide."
            )
        return sentences

    @property
    def findings(self) -> list[str]:
        """The notes, the errors of any snapshots, and what the diagnoses found."""
        found = [f"{d.name[0].upper()}{d.name[1:]}: {d.text}" for d in self.diagnoses if d.status == "found"]
        return [*self.notes, *(snapshot.message for snapshot in self.snapshots), *found]

    def table(self) -> Table:
        def each(part: str, digits: int) -> list[str | None]:
            values = (getattr(error, part) for error in self.fields.values())
            return [None if value is None else f"{value:.{digits}e}" for value in values]

        columns = {
            "field": list(self.fields),
            "verdict": list(self.verdicts.values()),
            "relative L2": [error.shown for error in self.fields.values()],
            "reference error": each("reference_error", 1),
            **({} if self.coverage else {"quadrature error": each("quadrature_error", 0)}),
            "max error": each("max_error", 1),
            **({"from day 1": each("max_error_from_day_1", 1)} if self.case.units.time == "day" else {}),
        }
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def to_dict(self) -> dict[str, Any]:
        case, verdicts = self.case, self.verdicts
        fields = {name: asdict(error) | {"verdict": verdicts[name]} for name, error in self.fields.items()}
        if case.units.time != "day":
            for entries in fields.values():
                del entries["max_error_from_day_1"]
        return {
            "verdict": self.verdict,
            "summary": self.summary,
            "tolerance": self.tolerance,
            "fields": fields,
            "ungraded": self.ungraded,
            "doubts": self._all_caveats,
            "notes": self.notes,
            "diagnoses": [asdict(diagnosis) for diagnosis in self.diagnoses],
            "coverage": self.coverage or None,
            "snapshots": [asdict(snapshot) for snapshot in self.snapshots],
            "case": {
                **case.labels,
                # JSON has no infinity, and null would hide a parameter that is infinite.
                "parameters": {k: v if np.isfinite(v) else str(v) for k, v in case.parameters.items()},
                "notes": case.notes,
            },
            "reference": describe_run(self.reference),
            "candidate": self.candidate and describe_run(self.candidate),
            "report": self.report and str(self.report),
        }

    def __repr__(self) -> str:
        errors = ", ".join(f"{name} {error.shown}" for name, error in self.fields.items())
        return "\n".join([f"{self.verdict.upper()}. {self.summary}", f"Errors: {errors}", *self.findings])

    def __bool__(self) -> bool:
        """True for a pass only, so that `assert grade(...)` cannot succeed by accident."""
        return self.verdict == "pass"


def describe_run(run: Solution) -> dict[str, Any]:
    return {
        "solver": run.solver,
        "status": run.status,
        "time_reached": run.time_reached,
        "settings": dict(run.settings),
        "error_estimate": dict(run.error_estimate),
        "cost": asdict(run.cost),
    }
