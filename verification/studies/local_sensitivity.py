"""Derivatives of the summary quantities by each parameter, checked with a second solver."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tumor_model import Case, InputError, SolverError
from verification.report import Section, Table
from verification.studies.bars import bar_chart
from verification.studies.jobs import Job, Outcome, freeze
from verification.studies.pool import Pool
from verification.studies.quantities import LABELS, Quantities, threshold_caption
from verification.studies.result import Study

STEP = 0.005
MESH_TOLERANCE = 2e-4
# Two solvers must agree to this share of a quantity's largest elasticity, or of 1 if that is more.
AGREEMENT = 0.005
PAPER_PARAMETERS, PAPER_FACTORS = ("delta_I", "lambda_MI"), (0.8, 1.2)

Elasticities = dict[str, Quantities]  # parameter → quantity → d ln(quantity) / d ln(parameter)


def local_study(
    case: Case, names: Sequence[str], threshold: float, pool: Pool
) -> tuple[Study, list[Section]]:
    pool.progress("Choosing one mesh and one set of time steps", 0.0)
    job = Job(case, threshold, frozen=freeze(case, MESH_TOLERANCE))
    base = _succeeded(pool.run("The case itself", [job]))[0]
    found = _elasticities(job, names, base, pool, "Differences")
    largest = {key: max(abs(row[key] or 0) for row in found.values()) for key in LABELS}
    strongest = {max(names, key=lambda name: abs(found[name][key] or 0)) for key in LABELS if largest[key]}  # noqa: B023
    checked = [name for name in names if name in strongest] or names[:1]
    second = _elasticities(Job(case, threshold, "pinn"), checked, base, pool, "The same by the PINN")
    gaps = [
        abs(value - (found[name][key] or 0)) / max(largest[key], 1)
        for name, row in second.items()
        for key, value in row.items()
        if value is not None
    ]
    agreed = max(gaps) <= AGREEMENT
    summary = (
        f"The PINN, an independent solver, repeats the derivatives by {', '.join(checked)} to within "
        f"{max(gaps):.1e}" + ("." if agreed else f", above the {AGREEMENT:g} required: do not rely on them.")
    )
    paper = _paper_test(case, [name for name in PAPER_PARAMETERS if name in names], threshold, pool)
    tables = [
        _table(
            {"(the quantity)": base} | dict(sorted(found.items(), key=lambda row: -_strength(row[1]))),
            "Elasticities: the per cent change of each quantity for 1% more of each parameter. "
            + threshold_caption(threshold),
        )
    ]
    sections = [
        Section(
            "The strongest parameters",
            [bar_chart({"elasticity": found}, "Elasticities of the leading parameters.")],
        ),
        Section("Check by the PINN", [summary, _table(second, "The PINN's elasticities.")]),
    ]
    if paper:
        caption = "The paper's test: 20% less and more."
        if all(row.get("time_of_peak") is None for row in [base, *paper.values()]):
            caption += " The paper times the cancer peak, which this solution lacks: it levels off instead."
        tables.append(_table({"unchanged": base} | paper, caption))
    data: dict[str, Any] = {"quantities": base, "elasticities": found, "paper_test": paper}
    data |= {"check": {"elasticities": second, "largest_disagreement": max(gaps)}}
    title = f"Local sensitivity of {case.scenario}"
    return Study(title, f"{_leaders(found)} {summary}", data, tables, agreed), sections


def _leaders(found: Elasticities) -> str:
    burden = {name: row["tumor_burden"] or 0 for name, row in found.items()}
    leading = sorted(burden, key=lambda name: -abs(burden[name]))[:3]
    listed = ", ".join(f"{name} ({burden[name]:+.2f}%)" for name in leading)
    return f"The final tumour burden responds most to 1% more of {listed}."


def _elasticities(job: Job, names: Sequence[str], base: Quantities, pool: Pool, stage: str) -> Elasticities:
    """By central differences, or one-sided ones at the end of a parameter's range."""
    cases = [_scaled(job.case, name, np.exp(step)) for name in names for step in (-STEP, STEP)]
    results = _succeeded(pool.run(stage, [replace(job, case=case) for case in cases]))
    found: Elasticities = {}
    for index, name in enumerate(names):
        low, high = results[2 * index : 2 * index + 2]
        span = float(np.log(cases[2 * index + 1].parameters[name] / cases[2 * index].parameters[name]))
        found[name] = {
            key: None
            if not size or (a := low[key]) is None or (b := high[key]) is None
            else (b - a) / span / abs(size)
            for key, size in base.items()
        }
    return found


def _scaled(case: Case, name: str, factor: float) -> Case:
    try:
        return case.with_parameters(**{name: case.parameters[name] * factor})
    except InputError:
        return case


def _succeeded(outcomes: Sequence[Outcome]) -> list[Quantities]:
    for outcome in outcomes:
        if outcome.failure:
            raise SolverError(f"the case has no derivatives, because close to it {outcome.failure}")
    return [outcome.quantities for outcome in outcomes]


def _paper_test(case: Case, names: Sequence[str], threshold: float, pool: Pool) -> dict[str, Quantities]:
    cases = {f"{name} × {factor}": _scaled(case, name, factor) for name in names for factor in PAPER_FACTORS}
    jobs = [Job(each, threshold, options={"tolerance": MESH_TOLERANCE}) for each in cases.values()]
    outcomes = pool.run("The paper's test", jobs) if jobs else []
    return {
        label + (f": {outcome.failure}" if outcome.failure else ""): outcome.quantities
        for label, outcome in zip(cases, outcomes, strict=True)
    }


def _strength(row: Quantities) -> float:
    return max(abs(value or 0) for value in row.values())


def _table(rows: dict[str, Quantities], caption: str) -> Table:
    def cell(value: float | None) -> str | None:
        return None if value is None else f"{value:.4g}" if abs(value) >= 10 else f"{value:z.3f}"

    cells = [[name, *(cell(row.get(key)) for key in LABELS)] for name, row in rows.items()]
    return Table(["Parameter", *LABELS.values()], cells, caption)
