"""Parameters from noisy observations, by the inverse PINN, confirmed by the reference."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.spatial import KDTree

import reference
from tumor_model import Case, InputError, Solution
from tumor_model.cost import Progress, silent
from tumor_model.solution import check_coordinates
from tumor_model.tables import find_columns, read_table
from verification.figures import COLOURS, axis_label
from verification.points import COORDINATES, coordinates
from verification.report import Picture, Section, Table, new_figure
from verification.report_folder import check_folder
from verification.studies.result import Study

if TYPE_CHECKING:
    from pinn.inverse import Estimate, Observations

MOST_ROWS, MOST_PARAMETERS, FEWEST_VALUES = 200_000, 20, 10
WIDEST_FACTOR = 2.0  # a parameter whose interval reaches further than this is not identified
SOLVER_GAP = 0.25  # of the noise level
PATTERN = 4.0  # standard deviations


def calibrate(
    observations: str | Path | Mapping[str, ArrayLike],
    case: Case,
    fit: Sequence[str],
    *,
    seed: int = 0,
    out: str | Path = "reports/calibrate",
    progress: Progress = silent,
) -> Study:
    """Estimate the parameters `fit`, starting from the case's values, with 95% intervals.

    `observations` is a table file, or a mapping, of x, y, t and any fields. NaN marks a gap.
    """
    names = list(dict.fromkeys([fit] if isinstance(fit, str) else fit))
    if not 0 < len(names) <= MOST_PARAMETERS:
        raise InputError(f"name from 1 to {MOST_PARAMETERS} parameters to fit, not {len(names)}")
    x, y, t, values = _read(observations, case, len(names))
    check_folder(Path(out))
    solve = reference.solve  # without DOLFINx, this says so before the long part

    from pinn.inverse import Observations, estimate

    data = Observations(x, y, t, values)
    found = estimate(case, names, data, seed=seed, progress=progress)
    truth = solve(found.run.case, tolerance=1e-4, progress=progress)
    parameters = _intervals(found, names, sum(np.isfinite(seen).sum() for seen in values.values()))
    fields = _confirmation(found, truth, data)

    doubts = [
        f"the PINN and the reference differ in {name}"
        for name, f in fields.items()
        if f["solver_gap"] > SOLVER_GAP
    ]
    doubts += [
        f"the residuals of {name} have a pattern" for name, f in fields.items() if f["pattern"] > PATTERN
    ]
    summary = (
        "The reference, solved with the fitted values, confirms the fit, and the residuals look like noise."
    )
    if doubts:
        summary = (
            f"Do not rely on these values or intervals: {'; '.join(doubts)}. A pattern means that the model, "
            "a parameter that was held fixed or the starting point is wrong, or that the noise is correlated."
        )
    if vague := [name for name in names if not parameters[name]["identified"]]:
        summary += f" The data cannot identify {', '.join(vague)}."
    size = np.sqrt(found.covariance.diagonal())
    correlation = found.covariance / np.outer(size, size)
    result = {
        "parameters": parameters,
        "unidentified": vague,
        "fields": fields,
        "correlation": correlation,
        "steps": found.history,
    }
    study = Study(
        f"Calibration of {case.scenario}", summary, result, _tables(case, parameters, fields), not doubts
    )
    rows = [[name, *(f"{value:z.2f}" for value in row)] for name, row in zip(names, correlation, strict=True)]
    sections = [
        Section("Fit", [_residual_picture(truth, data)]),
        Section("Correlation", [Table(["", *names], rows, "Near ±1, the data pin down only a combination.")]),
    ]
    return study.published(Path(out), found.run.case, sections, seed)


def _read(
    source: str | Path | Mapping[str, ArrayLike], case: Case, unknowns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    if isinstance(source, str | Path):
        sheet = read_table(source)
        x, y, t = coordinates(sheet, case, case.duration)
        found = find_columns(sheet, case.model.units | COORDINATES)
        columns = {name: sheet.numbers(found[name]) for name in case.fields if name in found}
    else:
        columns = {
            name: np.ravel(np.asarray(source[name], float))
            for name in (*COORDINATES, *case.fields)
            if name in source
        }
        if not COORDINATES.keys() <= columns.keys() or len({column.size for column in columns.values()}) > 1:
            raise InputError("the observations need x, y and t, and columns of one length")
        x, y, t = (columns.pop(name) for name in COORDINATES)
        check_coordinates(case, x, y, t, case.duration)
    if x.size > MOST_ROWS:
        raise InputError(f"there are {x.size:,} rows of observations, and the limit is {MOST_ROWS:,}")
    values = {name: column for name, column in columns.items() if not np.isnan(column).all()}
    if not values:
        raise InputError(f"the observations hold none of the fields {', '.join(case.fields)}")
    for name, column in values.items():
        if np.isinf(column).any():
            raise InputError(f"row {np.isinf(column).argmax() + 1}: {name} is infinite")
        if (count := np.isfinite(column).sum()) < FEWEST_VALUES + unknowns:
            raise InputError(
                f"{name} has {count} values, and estimating its noise needs {FEWEST_VALUES + unknowns}"
            )
    return x, y, t, values


def _intervals(found: "Estimate", names: Sequence[str], count: int) -> dict[str, dict[str, Any]]:
    factors = np.exp(stats.t.ppf(0.975, count - len(names)) * np.sqrt(found.covariance.diagonal()))
    case = found.run.case
    valid = {parameter.name: parameter.bounds for parameter in case.model.parameters}
    intervals = {}
    for name, factor in zip(names, factors, strict=True):
        value, identified = case.parameters[name], bool(factor <= WIDEST_FACTOR)
        low, high = np.clip([value / factor, value * factor], *valid[name]).tolist()
        intervals[name] = {"value": value, "low": low, "high": high, "identified": identified}
    return intervals


def _confirmation(found: "Estimate", truth: Solution, data: "Observations") -> dict[str, dict[str, float]]:
    by_network, by_reference, fields = data.misfits(found.run), data.misfits(truth), {}
    places = np.c_[
        data.x / truth.case.domain.radius, data.y / truth.case.domain.radius, 2 * data.t / truth.case.duration
    ]
    for name, misfit in by_reference.items():
        noise, seen = found.noise[name], ~np.isnan(data.values[name])
        fields[name] = {
            "count": int(seen.sum()),
            "noise": float(noise),
            "reference_rms": float(np.sqrt(np.mean(misfit**2))),
            "solver_gap": float(np.sqrt(np.mean((misfit - by_network[name]) ** 2)) / noise),
            "pattern": pattern(places[seen], misfit / noise),
        }
    return fields


def pattern(places: np.ndarray, residuals: np.ndarray) -> float:
    """How alike neighbouring residuals are, in standard deviations of what unit noise would give."""
    neighbours = KDTree(places).query(places, k=6)[1]
    pairs = np.unique(np.sort(np.c_[np.arange(len(places)).repeat(6), neighbours.ravel()]), axis=0)
    products = residuals[pairs[pairs[:, 0] != pairs[:, 1]]].prod(axis=1)
    # The products' own size allows for uneven noise; the floor, for data with hardly any.
    return float(products.sum() / np.sqrt(max(np.sum(products**2), products.size)))


def _tables(case: Case, parameters: Mapping[str, Any], fields: Mapping[str, Any]) -> list[Table]:
    units = {parameter.name: parameter.unit for parameter in case.model.parameters}
    estimates = [
        [
            name,
            *(
                [f"{p['value']:.4g}", f"{p['low']:.4g} to {p['high']:.4g}"]
                if p["identified"]
                else ["not identified", None]
            ),
            units[name],
            case.parameters[name],
        ]
        for name, p in parameters.items()
    ]
    return [
        Table(["Parameter", "Estimate", "95% interval", "Unit", "Start"], estimates),
        Table(
            ["Field", "Values", "Noise", "Reference's RMS misfit", "PINN − reference", "Pattern"],
            [[name, *found.values()] for name, found in fields.items()],
            f"PINN − reference must stay below {SOLVER_GAP} of the noise, and Pattern below {PATTERN:g}.",
        ),
    ]


def _residual_picture(truth: Solution, data: "Observations") -> Picture:
    figure = new_figure(9, 2.8 * len(data.values))
    panels = figure.subplots(len(data.values), 2, squeeze=False)
    for (left, right), (name, misfit) in zip(panels, data.misfits(truth).items(), strict=True):
        seen, label = ~np.isnan(data.values[name]), axis_label(truth.case, name)
        observed, style = data.values[name][seen], {"markersize": 3, "color": COLOURS[0], "alpha": 0.6}
        left.plot(observed + misfit, observed, ".", **style)
        left.axline((0, 0), slope=1, color="black", linewidth=0.6)
        left.set(xlabel=f"fitted {label}", ylabel="observed")
        right.plot(data.t[seen], -misfit, ".", **style)
        right.axhline(0, color="black", linewidth=0.6)
        right.set(xlabel="t (day)", ylabel="observed − fitted")
    return Picture(figure, "The observations against the reference, solved with the fitted values.")
