"""Parameters from noisy observations, confirmed by the reference."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from scipy import stats

import reference
from tumor_model import Case
from tumor_model.errors import unknown_name
from tumor_model.library.loading import CaseSource, as_case
from tumor_model.noise import NoiseChoice
from tumor_model.runs.accuracy import default_tolerance
from tumor_model.runs.cost import Progress, silent
from tumor_model.runs.norms import checked_tolerance
from tumor_model.tables import ColumnNames, Tabular
from verification.figures import COLOURS, axis_label, literal
from verification.grading.points import Axes, read_points
from verification.report import Picture, Section, Table, new_figure
from verification.studies.confirmation import OUTLIER, PATTERN, SOLVER_GAP, confirmation, failed_checks
from verification.studies.estimation import CLOSE, BestFit, Estimation
from verification.studies.free_parameters import FreeParameters
from verification.studies.inverse_network import agreement, network_table, train_inverse
from verification.studies.observations import Observations, observations_in
from verification.studies.result import Study
from verification.studies.solvers import REFERENCE, quickest, solver_named
from verification.verdicts.report_folder import check_folder

TOLERANCE = 1e-4  # far below any real noise
QUICK = 10  # the search may be this much less accurate, since the reference corrects it
WIDEST_FACTOR = 2.0  # a parameter whose interval reaches further than this is not identified


def calibrate(
    observations: Tabular,
    case: Case | CaseSource,
    fit: Sequence[str],
    *,
    solver: str | None = None,
    noise: NoiseChoice = "auto",
    tolerance: float | None = None,
    seed: int = 0,
    columns: ColumnNames = None,
    axes: Axes = None,
    drop_outside: bool = False,
    out: str | Path = "reports/calibrate",
    progress: Progress = silent,
) -> Study:
    """Estimate the parameters `fit`, starting from the case's values, with 95% intervals.

    `observations` is a file, DataFrame or dict of arrays, of the coordinates and any fields. NaN marks a gap.
    The solver is the fast PINN where that applies, and otherwise the reference.
    `columns`, `axes` and `drop_outside` say how to read the table, as for `grade`.
    """
    case = as_case(case)
    chosen = solver_named(solver) if solver else quickest(case)
    chosen.check_applies(case)
    if noise not in get_args(NoiseChoice):
        raise unknown_name("noise", noise, get_args(NoiseChoice))
    accuracy = max(TOLERANCE, default_tolerance(case)) if tolerance is None else checked_tolerance(tolerance)
    free = FreeParameters(case, list(dict.fromkeys([fit] if isinstance(fit, str) else fit)))
    table = read_points(
        observations, case, case.duration, columns=columns, axes=axes, drop_outside=drop_outside
    )
    data = observations_in(table, len(free.names))
    check_folder(Path(out))
    _ = reference.solve  # without DOLFINx, this says so before the long part
    trained = train_inverse(free, data, seed, progress) if chosen.trains_parameters else None
    # The reference takes over from an inverse PINN, to check its values and to give the intervals.
    search = REFERENCE if trained else chosen
    if trained:
        free = FreeParameters(case.with_parameters(**trained.values), free.names)
    rough = {"tolerance": max(accuracy, min(QUICK * accuracy, 3e-3))}
    quick = partial(search.family, options=rough | ({"seed": seed} if search.is_network else {}))
    accurate = partial(REFERENCE.family, options={"tolerance": accuracy})
    reach = 0.0 if search.is_network else Estimation.reach  # a network's windows fit only its own case
    found = Estimation(free, data, quick, accurate, accuracy, noise, reach, progress).run()

    parameters, fields = intervals(found, free), confirmation(found, data)
    faults = list(failed_checks(fields, search.title))
    if found.untaken > CLOSE:
        faults.append(f"the search stopped {found.untaken:.0f} standard errors short of the best fit")
    vague = [name for name, interval in parameters.items() if not interval["identified"]]
    size = np.sqrt(found.covariance.diagonal())
    correlation = found.covariance / np.outer(size, size)
    result = {
        "solver": chosen.name,
        "parameters": parameters,
        "unidentified": vague,
        "fields": fields,
        "correlation": correlation,
        "steps": found.history,
        "notes": list(data.notes),
    }
    summary = _summary(found, noise, faults, vague)
    tables = _tables(case, found, result)
    if trained:
        result["network"] = asdict(trained)
        summary += f" {agreement(trained, parameters)}"
        tables.append(network_table(trained, parameters))
    if data.notes:
        summary += f" The table: {'; '.join(note.rstrip('.') for note in data.notes)}."
    study = Study(f"Calibration of {case.name}", summary, result, tables, not faults)
    rows = [
        [name, *(f"{value:z.2f}" for value in row)] for name, row in zip(free.names, correlation, strict=True)
    ]
    sections = [
        Section("Fit", [_residual_picture(found, data)]),
        Section(
            "Correlation", [Table(["", *free.names], rows, "Near ±1, the data pin down only a combination.")]
        ),
    ]
    return study.published(Path(out), [found.best.run.case], sections, seed if chosen.is_network else None)


def intervals(found: BestFit, free: FreeParameters) -> dict[str, dict[str, Any]]:
    freedom = found.best.predicted.size - len(free.names)
    reach, centre = stats.t.ppf(0.975, freedom) * np.sqrt(found.covariance.diagonal()), found.best.coordinates
    value, low, high = (free.named(np.clip(centre + side * reach, *free.limits)) for side in (0, -1, 1))
    return {
        name: {"value": value[name], "low": low[name], "high": high[name], "identified": bool(narrow)}
        for name, narrow in zip(free.names, reach <= np.log(WIDEST_FACTOR), strict=True)
    }


def _summary(found: BestFit, noise: NoiseChoice, faults: Sequence[str], vague: Sequence[str]) -> str:
    models = ", ".join(f"{model} in {name}" for name, model in found.weighting.noise.items())
    parts = [
        f"Do not rely on these values or intervals: {'; '.join(faults)}. The model, a parameter that was "
        "held fixed, the starting point or a measurement may be wrong, or the noise may be correlated."
        if faults
        else "The reference confirms the fit: with the fitted values, the residuals look like noise.",
        f"The likelihood chose {models}." if noise == "auto" else f"As asked, the fit assumes {models}.",
    ]
    return " ".join(parts + ([f"The data cannot identify {', '.join(vague)}."] if vague else []))


def _tables(start: Case, found: BestFit, result: Mapping[str, Any]) -> list[Table]:
    units = {p.name: [p.unit] for p in start.declared if p.name in result["parameters"]}
    has_units = any(unit for (unit,) in units.values())
    estimates = [
        [name, *_estimate_cells(p), *(units[name] if has_units else []), f"{start.parameters[name]:.6g}"]
        for name, p in result["parameters"].items()
    ]
    figures = ("reference_rms", "solver_gap", "pattern", "largest_residual")
    checks = [
        [name, field["count"], str(found.weighting.noise[name]), *(field[key] for key in figures)]
        for name, field in result["fields"].items()
    ]
    return [
        Table(
            ["Parameter", "Estimate", "95% interval", *(["Unit"] if has_units else []), "Start"], estimates
        ),
        Table(
            ["Field", "Values", "Noise", "RMS misfit", "Solvers' gap", "Pattern", "Largest residual"],
            checks,
            f"The last three are in standard deviations, and must stay below {SOLVER_GAP}, {PATTERN:g} and "
            f"{OUTLIER:g}.",
        ),
    ]


def _estimate_cells(interval: Mapping[str, Any]) -> list[str | None]:
    """With enough digits to tell the ends apart."""
    if not interval["identified"]:
        return ["not identified", None]
    width = (interval["high"] - interval["low"]) / (abs(interval["value"]) or 1)
    digits = int(np.clip(2.5 - np.log10(max(width, 1e-9)), 4, 9))
    return [
        f"{interval['value']:.{digits}g}",
        f"{interval['low']:.{digits}g} to {interval['high']:.{digits}g}",
    ]


def _residual_picture(found: BestFit, data: Observations) -> Picture:
    case, figure = found.best.run.case, new_figure(9, 2.8 * len(data.parts))
    along, unit = ("x", case.units.length) if case.steady else ("t", case.units.time)
    scores = (data.values - found.best.predicted) / found.weighting.deviations
    panels = figure.subplots(len(data.parts), 2, squeeze=False)
    for (left, right), (name, part) in zip(panels, data.parts.items(), strict=True):
        style = {"markersize": 3, "color": COLOURS[2], "alpha": 0.6}
        left.plot(found.best.predicted[part], data.values[part], ".", **style)
        left.axline((found.best.predicted[part].mean(),) * 2, slope=1, color="black", linewidth=0.6)
        left.set(xlabel=f"fitted {axis_label(case, name)}", ylabel="observed")
        right.plot(
            (data.points[:, 0] if case.steady else data.t)[data.rows[name]], scores[part], ".", **style
        )
        right.axhline(0, color="black", linewidth=0.6)
        right.set(
            xlabel=literal(f"{along} ({unit})" if unit else along), ylabel="(observed − fitted) / noise"
        )
    return Picture(figure, "The observations against the reference, solved with the fitted values.")
