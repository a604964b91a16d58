"""Derivatives of the summary quantities by each parameter, checked with a second solver."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from tumor_model import Case, SolverError, TissueCase
from tumor_model.runs.quantities import Values
from verification.report import Section, Table
from verification.studies.bars import bar_chart
from verification.studies.differences import Differences, Elasticities, RelativeSensitivity, measured, scaled
from verification.studies.jobs import Job
from verification.studies.pool import Pool
from verification.studies.quantities import Quantities, as_text, quantity_table
from verification.studies.result import Study
from verification.studies.solvers import quickest
from verification.studies.store import Request

# The mesh's error is smooth in the parameters. That of adaptive steps is not, and a difference magnifies it.
STEPS_OVER_MESH = 0.02
FINER = 4  # how much more accurate the second mesh is
# Two solvers must agree to this share of a quantity's largest elasticity, or of 1 if that is more.
AGREEMENT = 0.005
PAPER_PARAMETERS, PAPER_FACTORS = ("delta_I", "lambda_MI"), (0.8, 1.2)


@dataclass(frozen=True)
class LocalStudy:
    case: Case
    quantities: Quantities
    tolerance: float
    pool: Pool

    def run(self, names: Sequence[str]) -> tuple[Study, list[Section]]:
        base, differences = self._on_one_mesh(self.tolerance, "Differences")
        found = differences.by(names)
        checker, second = self._repeated(differences, self._strongest(found) or names[:1])
        gap, required = _disagreement(found, second), max(AGREEMENT, 10 * self.tolerance)
        check = f"{checker} repeats the derivatives by {', '.join(second)} to within {gap:.1e}" + (
            "." if gap <= required else f", above the {required:g} required: do not rely on them."
        )
        labels = self.quantities.labels
        order = sorted(found, key=lambda name: -max(map(abs, _resolved(found[name]).values()), default=0))
        caption = (
            "Elasticities: the per cent change of each quantity for 1% more of each parameter. One that is "
            f"below its noise is shown as < that noise. {self.quantities.caption}"
        )
        tables = [self._table({"(its value)": as_text(base), **_cells(found, order)}, caption)]
        paper = self._paper_test(names)
        if paper:
            caption = "The paper's test: 20% less and more."
            if all(row.get("time_of_peak") is None for row in [base, *paper.values()]):
                caption += (
                    " The paper times the cancer peak, which this solution lacks: it levels off instead."
                )
            rows = {label: as_text(values) for label, values in ({"unchanged": base} | paper).items()}
            tables.append(quantity_table(labels, rows, "Parameter", caption))
        resolved = {name: _resolved(row) for name, row in found.items()}
        bars = bar_chart({"elasticity": resolved}, labels, "Elasticities of the leading parameters.")
        sections = [
            Section("The strongest parameters", bars),
            Section("Check", [check, self._table(_cells(second, list(second)), "Its elasticities.")]),
        ]
        data: dict[str, Any] = {
            "quantities": base,
            "elasticities": self._values(found),
            "noise": {name: {key: e.noise for key, e in row.items()} for name, row in found.items()},
            "unresolved": {
                name: [key for key in row if key not in resolved[name]] for name, row in found.items()
            },
            "paper_test": paper,
            "check": {"elasticities": self._values(second), "largest_disagreement": gap},
        }
        summary = " ".join([self._leaders(resolved), *self._abrupt(found), check])
        return Study(
            f"Local sensitivity of {self.case.name}", summary, data, tables, gap <= required
        ), sections

    def _on_one_mesh(self, tolerance: float, stage: str) -> tuple[Values, Differences]:
        """The quantities, and differences on the mesh that the case itself needs, with tighter steps."""
        mesh = Request(self.case, options={"tolerance": tolerance})

        def job(case: Case, share: float = STEPS_OVER_MESH) -> Job:
            return Job(Request(case, options={"tolerance": share * tolerance}, like=mesh), self.quantities)

        (own,) = measured(self.pool, "Choosing a mesh", [Job(mesh, self.quantities, keep_run=True)])
        usual, tighter = measured(
            self.pool, "The noise", [job(self.case), job(self.case, STEPS_OVER_MESH / 4)]
        )
        # What the mesh's own run finds to be zero, or cannot find, has no relative change.
        base = {key: value and tighter[key] for key, value in own.items()}
        jitter = {key: abs(a - b) for key, a in base.items() if a and (b := usual[key]) is not None}
        return base, Differences(self.case, job, self.pool, stage, jitter, tolerance)

    def _repeated(self, first: Differences, names: Sequence[str]) -> tuple[str, Elasticities]:
        """By an independent solver if one can, and otherwise on another mesh."""
        if (other := quickest(self.case)).is_network:

            def job(case: Case) -> Job:
                return Job(Request(case, other.name), self.quantities)

            with suppress(SolverError):
                by_network = replace(first, job=job, stage="The same by the PINN").by(names)
                return "The PINN, an independent solver,", by_network
        finer = self._on_one_mesh(self.tolerance / FINER, "The same on another mesh")[1]
        return f"The reference, {FINER} times more accurate,", finer.by(names)

    def _strongest(self, found: Elasticities) -> list[str]:
        """For each quantity, the parameter that it responds to most."""
        sizes = {
            name: {key: abs(value) for key, value in _resolved(row).items()} for name, row in found.items()
        }
        largest = {key: max(row.get(key, 0) for row in sizes.values()) for key in self.quantities.labels}
        return [name for name, row in sizes.items() if any(row[key] == largest[key] for key in row)]

    def _leaders(self, resolved: Mapping[str, Mapping[str, float]]) -> str:
        for key, quantity in self.quantities.declared.items():
            if column := {name: row[key] for name, row in resolved.items() if key in row}:
                leading = sorted(column.items(), key=lambda item: -abs(item[1]))[:3]
                listed = ", ".join(f"{name} ({value:+.3g}%)" for name, value in leading)
                return f"The {quantity.meaning or key} responds most to 1% more of {listed}."
        return "No quantity responds to these parameters by more than its noise."

    def _abrupt(self, found: Elasticities) -> list[str]:
        places = [
            f"{key} by {name} ({e.below:.3g} below, {e.above:.3g} above)"
            for name, row in found.items()
            for key, e in row.items()
            if e.is_abrupt
        ]
        more = ", and more" if len(places) > 3 else ""
        return (
            [f"There is no derivative, but a jump or a kink, for {', '.join(places[:3])}{more}."]
            if places
            else []
        )

    def _paper_test(self, names: Sequence[str]) -> dict[str, Values]:
        """De Luca & Marcellino's, for their model and those made from it."""
        tested = [name for name in PAPER_PARAMETERS if name in names and isinstance(self.case, TissueCase)]
        jobs = {
            f"{name} × {factor}": Job(Request(case, options={"tolerance": self.tolerance}), self.quantities)
            for name in tested
            for factor in PAPER_FACTORS
            if (case := scaled(self.case, name, factor))
        }
        outcomes = self.pool.run("The paper's test", list(jobs.values())) if jobs else []
        return {
            label + (f": {outcome.failure}" if outcome.failure else ""): outcome.quantities
            for label, outcome in zip(jobs, outcomes, strict=True)
        }

    def _values(self, found: Elasticities) -> dict[str, Values]:
        keys = self.quantities.labels
        return {
            name: {key: row[key].value if key in row and not row[key].is_abrupt else None for key in keys}
            for name, row in found.items()
        }

    def _table(self, rows: Mapping[str, Mapping[str, str]], caption: str) -> Table:
        return quantity_table(self.quantities.labels, rows, "Parameter", caption)


def _resolved(row: Mapping[str, RelativeSensitivity]) -> dict[str, float]:
    return {key: elasticity.value for key, elasticity in row.items() if elasticity.is_resolved}


def _disagreement(found: Elasticities, second: Elasticities) -> float:
    def largest(key: str) -> float:
        return max([1, *(abs(_resolved(row).get(key, 0)) for row in found.values())])

    gaps = [
        # What is shown as below its noise claims only that.
        (abs(other.value - own.value) - (0 if own.is_resolved else own.noise)) / largest(key)
        for name, row in second.items()
        for key, other in row.items()
        if (own := found[name].get(key)) and not own.is_abrupt
    ]
    return max([0.0, *gaps])


def _cells(found: Elasticities, order: Sequence[str]) -> dict[str, dict[str, str]]:
    def cell(elasticity: RelativeSensitivity) -> str:
        if not elasticity.is_resolved:
            return "not smooth" if elasticity.is_abrupt else f"< {elasticity.noise:.1g}"
        value = elasticity.value
        return (
            f"{value:.4g}" if abs(value) >= 10 else f"{value:.3f}" if abs(value) >= 1e-3 else f"{value:.1g}"
        )

    return {name: {key: cell(elasticity) for key, elasticity in found[name].items()} for name in order}
