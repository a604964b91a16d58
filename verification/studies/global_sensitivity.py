"""Morris screening and Sobol indices, through SALib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from SALib.analyze import morris as analyse_morris
from SALib.analyze import sobol as analyse_sobol
from SALib.sample import morris as sample_morris
from SALib.sample import sobol as sample_sobol

from tumor_model import Case, InputError, SolverError
from verification.report import Section, Table
from verification.studies.bars import bar_chart
from verification.studies.jobs import Job
from verification.studies.pool import Pool, check_count
from verification.studies.quantities import Quantities, quantity_table
from verification.studies.result import Study
from verification.studies.store import Request

USUAL_SAMPLES = {"morris": 10, "sobol": 64}
MEASURES = {
    "morris": {"mu_star": "mean absolute effect", "sigma": "spread of effects"},
    "sobol": {"ST": "total", "S1": "first order"},
}
# A quantity that varies by less than this many tolerances shows only the solver's error.
LEAST_VARIATION = 3


def global_study(
    case: Case,
    names: Sequence[str],
    quantities: Quantities,
    tolerance: float,
    pool: Pool,
    method: str,
    samples: int | None,
    spread: float,
    seed: int,
) -> tuple[Study, list[Section]]:
    """Each parameter is uniform within `spread` of its value. A sample is a block of several solves."""
    samples = USUAL_SAMPLES[method] if samples is None else samples
    if samples < 2 or (method == "sobol" and samples.bit_count() != 1):
        raise InputError(f"the samples must be at least 2, and for Sobol a power of two, not {samples}")
    block = len(names) + (1 if method == "morris" else 2)
    check_count(samples * block)
    problem: dict[str, Any] = {
        "num_vars": len(names),
        "names": list(names),
        "bounds": _ranges(case, names, spread),
    }
    if method == "morris":
        inputs = sample_morris.sample(problem, samples, seed=seed)
    else:
        inputs = sample_sobol.sample(problem, samples, calc_second_order=False, seed=seed)
    cases = (case.with_parameters(**dict(zip(names, row, strict=True))) for row in inputs)
    outcomes = pool.run(
        method.title(), [Job(Request(each, options={"tolerance": tolerance}), quantities) for each in cases]
    )
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    kept = np.array([not outcome.failure for outcome in outcomes]).reshape(samples, block).all(axis=1)
    if kept.sum() < 2:
        raise SolverError(
            f"{len(failures)} of {len(outcomes)} runs failed, so narrow the spread. First: {failures[0]}"
        )
    rows, indices = kept.repeat(block), {}
    for key in quantities.labels:
        values = np.array([outcome.quantities.get(key) for outcome in outcomes], float)[rows]
        if (
            np.ptp(values) > LEAST_VARIATION * tolerance * np.abs(values).max()
        ):  # false too if some runs lack it
            indices[key] = analyse(method, problem, inputs[rows], values, seed)

    summary = f"{len(outcomes)} solves, with each parameter uniform within {spread:.0%} of its value."
    if left_out := [q.meaning or key for key, q in quantities.declared.items() if key not in indices]:
        summary += f" Left out, as absent from some runs or nearly constant: {', '.join(left_out)}."
    if failures:
        summary += (
            f" {len(failures)} failed (first: {failures[0]}). Without their {samples - kept.sum()} samples "
            "the rest no longer cover the ranges evenly, so the indices are biased."
        )
    series = {
        label: {name: {key: found[name][measure] for key, found in indices.items()} for name in names}
        for measure, label in MEASURES[method].items()
    }
    data = {
        "indices": indices,
        "ranges": dict(zip(names, problem["bounds"], strict=True)),
        "failures": failures,
    }
    tables = [
        _table(indices, names, quantities, measure, label) for measure, label in MEASURES[method].items()
    ]
    study = Study(f"{method.title()} sensitivity of {case.name}", summary, data, tables, not failures)
    bars = bar_chart(series, quantities.labels, " and ".join(series).capitalize() + ".")
    return study, [Section("The strongest parameters", bars)]


def analyse(
    method: str, problem: dict[str, Any], inputs: np.ndarray, values: np.ndarray, seed: int
) -> dict[str, dict[str, float]]:
    """For each parameter, the measures and the half-widths of their 95% intervals."""
    if method == "morris":
        found = analyse_morris.analyze(problem, inputs, values, seed=seed + 1)  # SALib takes 0 for no seed
    else:
        found = analyse_sobol.analyze(problem, values, calc_second_order=False, seed=seed + 1)
    keys = [key for measure in MEASURES[method] for key in (measure, f"{measure}_conf") if key in found]
    return {name: {key: float(found[key][i]) for key in keys} for i, name in enumerate(problem["names"])}


def _ranges(case: Case, names: Sequence[str], spread: float) -> list[list[float]]:
    if not 0 < spread < 1:
        raise InputError(f"the spread is a fraction of each value, between 0 and 1, not {spread:g}")
    valid = {p.name: np.nextafter(p.bounds, p.bounds[::-1]) for p in case.declared}
    sides = np.array([1 - spread, 1 + spread])
    return [np.clip(np.sort(case.parameters[name] * sides), *valid[name]).tolist() for name in names]


def _table(
    indices: dict[str, dict[str, dict[str, float]]],
    names: Sequence[str],
    quantities: Quantities,
    measure: str,
    label: str,
) -> Table:
    def cell(found: dict[str, float]) -> str:
        margin = found.get(f"{measure}_conf")
        return f"{found[measure]:.3g}" + ("" if margin is None else f" ± {margin:.2g}")

    rows = {name: {key: cell(found[name]) for key, found in indices.items()} for name in names}
    caption = f"{label.capitalize()} ({measure})."
    if measure != "sigma":
        caption += f" ± gives the 95% interval. {quantities.caption}"
    return quantity_table({key: quantities.labels[key] for key in indices}, rows, "Parameter", caption)
