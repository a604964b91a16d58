"""Many cases and seeds, side by side."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tumor_model import OSTEOSARCOMA, Case, InputError, load_run
from tumor_model.library.loading import CaseSource, as_case
from tumor_model.runs.cost import Progress, silent
from verification.report import Table
from verification.studies.jobs import Job, Outcome
from verification.studies.pool import check_count, open_pool
from verification.studies.quantities import Quantities, quantities_of, quantity_table
from verification.studies.result import Study
from verification.studies.side_by_side import MOST_DRAWN, side_by_side
from verification.studies.solvers import REFERENCE, Solver, solver_named, usual_network
from verification.studies.store import Request

type Cases = Sequence[Case | CaseSource] | Mapping[str, Case | CaseSource] | Case | str | Path


def sweep(
    cases: Cases | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    solver: str | None = None,
    seeds: int = 1,
    tolerance: float | None = None,
    epochs: int | None = None,
    tumour: str | None = None,
    threshold: float | None = None,
    out: str | Path = "reports/sweep",
    workers: int | None = None,
    progress: Progress = silent,
) -> Study | None:
    """Solve each case, by default the four scenarios, at every combination of the values in `vary`.

    The solver is the reference, or the fast PINN if there are several `seeds`. A network is also
    measured against the reference. Under mpirun, ranks other than the first return None.
    """
    given, vary = _labelled(cases or list(OSTEOSARCOMA.scenarios)), vary or {}
    chosen = _solver(solver, seeds, list(given.values()))
    options = chosen.checked(tolerance=tolerance, epochs=epochs)
    check_count(len(given) * math.prod(map(len, vary.values())) * seeds)
    wanted = _quantities(given, tumour, threshold)
    named = {
        label: (case, wanted[origin])
        for origin in given
        for label, case in _varied(origin, given[origin], vary)
    }
    with open_pool(Path(out), workers, progress) as pool:
        if pool is None:
            return None
        exact = {} if chosen.is_network else options
        truths = [Job(Request(case, options=exact), measured, True) for case, measured in named.values()]
        outcomes = pool.run("Reference", truths)
        if chosen.is_network:
            jobs = [
                Job(
                    Request(truth.request.case, chosen.name, options | {"seed": seed}),
                    truth.quantities,
                    keep_run=True,
                    against=None if outcome.failure else truth.request,
                )
                for truth, outcome in zip(truths, outcomes, strict=True)
                for seed in range(seeds)
            ]
            outcomes = pool.run("Networks", jobs)
    groups = {label: outcomes[i * seeds : (i + 1) * seeds] for i, label in enumerate(named)}
    rows = [_row(label, *named[label], group) for label, group in groups.items()]
    failed = sum(bool(outcome.failure) for outcome in outcomes)
    summary = f"{len(outcomes) - failed} of {len(outcomes)} runs by {chosen.title} finished."
    if seeds > 1:
        summary += f" Figures are the mean ± standard deviation over {seeds} seeds."
    first = next(iter(wanted.values()))
    data = {"solver": chosen.name, "threshold": first.threshold, "cases": rows}
    study = Study("Sweep", summary, data, _tables(rows, [measured for _, measured in named.values()]))
    drawn = [(label, kept) for label, (one, *_) in groups.items() if (kept := one.run) and not one.failure]
    runs = {label: load_run(pool.store.folder / name) for label, name in drawn[:MOST_DRAWN]}
    problems = {case.problem.definition.name: case for case in reversed(given.values())}
    seed = f"0 to {seeds - 1}" if chosen.is_network else None
    return study.published(Path(out), [*reversed(problems.values())], side_by_side(runs, first), seed)


def _labelled(cases: Cases) -> dict[str, Case]:
    if isinstance(cases, Mapping):
        return {label: as_case(case) for label, case in cases.items()}
    loaded = [as_case(case) for case in ([cases] if isinstance(cases, Case | str | Path) else cases)]
    counts = Counter(case.name for case in loaded)
    return {c.name if counts[c.name] == 1 else f"{c.name} #{i}": c for i, c in enumerate(loaded, 1)}


def _solver(name: str | None, seeds: int, cases: Sequence[Case]) -> Solver:
    chosen = solver_named(name) if name else usual_network(*cases) if seeds > 1 else REFERENCE
    if seeds < 1:
        raise InputError(f"there must be at least 1 of the seeds, not {seeds}")
    if seeds > 1 and not chosen.is_network:
        raise InputError("several seeds apply only to a network")
    for case in cases:
        chosen.check_applies(case)
    return chosen


def _quantities(
    given: Mapping[str, Case], tumour: str | None, threshold: float | None
) -> dict[str, Quantities]:
    """Cases with the same quantities share the first one's threshold, so that they can be compared."""
    found: dict[str, Quantities] = {}
    for label, case in given.items():
        own = quantities_of(case, tumour, threshold)
        model = case.problem.definition.name
        alike = (found[other] for other in found if given[other].problem.definition.name == model)
        found[label] = next((q for q in alike if (q.declared, q.labels) == (own.declared, own.labels)), own)
    return found


def _varied(label: str, case: Case, vary: Mapping[str, Sequence[Any]]) -> list[tuple[str, Case]]:
    found = []
    for values in itertools.product(*vary.values()):
        changed = case.with_parameters(**dict(zip(vary, values, strict=True)))
        _ = copy(changed).problem  # names an impossible value now; the copy saves keeping thousands
        settings = (f"{name}={changed.parameters.get(name, changed.duration):.12g}" for name in vary)
        found.append((" ".join([label, *settings]), changed))
    if not found:
        raise InputError("each varied parameter needs at least one value")
    return found


def _row(label: str, case: Case, quantities: Quantities, group: Sequence[Outcome]) -> dict[str, Any]:
    def statistics(samples: Sequence[Mapping[str, float | None]]) -> dict[str, dict[str, float | None]]:
        columns = {
            name: np.array([s[name] for s in samples], float) for name in (samples[0] if samples else ())
        }
        return {
            name: {"mean": float(v.mean()), "deviation": float(v.std(ddof=1)) if v.size > 1 else None}
            for name, v in columns.items()
        }

    finished = [outcome for outcome in group if not outcome.failure]
    return {
        "label": label,
        "scenario": case.name,
        "parameters": case.changed,
        "tumour": quantities.tumour,
        "quantities": statistics([outcome.quantities for outcome in finished]),
        "errors": statistics([outcome.errors for outcome in finished]),
        "runs": [asdict(outcome) for outcome in group],
    }


def _tables(rows: Sequence[dict[str, Any]], wanted: Sequence[Quantities]) -> list[Table]:
    def cells(found: Mapping[str, Any], digits: int) -> dict[str, str]:
        return {
            name: f"{v['mean']:.{digits}g}" + ("" if v["deviation"] is None else f" ± {v['deviation']:.2g}")
            for name, v in found.items()
            if not np.isnan(v["mean"])
        }

    tables = []
    for quantities in {id(each): each for each in wanted}.values():
        own = (row for row, each in zip(rows, wanted, strict=True) if each is quantities)
        columns = {row["label"]: cells(row["quantities"], 5) for row in own}
        tables.append(quantity_table(quantities.labels, columns, "Case", quantities.caption))
    if fields := list(dict.fromkeys(name for row in rows for name in row["errors"])):
        errors = [[row["label"], *map(cells(row["errors"], 2).get, fields)] for row in rows]
        tables.append(Table(["Case", *fields], errors, "Relative L2 error against the reference."))
    if failures := [[row["label"], run["failure"]] for row in rows for run in row["runs"] if run["failure"]]:
        tables.append(Table(["Case", "Why it failed"], failures))
    return tables
