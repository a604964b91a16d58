"""The work-precision table and plot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tumor_model import Solution
from tumor_model.runs.cost import Cost
from tumor_model.runs.norms import ErrorGrid
from verification.figures import COLOURS
from verification.report import Picture, Section, Table, new_figure

ACCURACIES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
QUERY_POINTS, QUERY_TIMES, SCATTERED = 40_000, 200, 100_000


@dataclass(frozen=True)
class Measurement:
    method: str
    setting: str
    error: float  # of the worst field
    cost: Cost
    grid_seconds: float
    scattered_seconds: float


class FineReference:
    """A much finer reference run, sampled once."""

    def __init__(self, truth: Solution) -> None:
        self.error = max(truth.error_estimate.values())
        self._grid = ErrorGrid.over(truth.case)
        self._samples = self._grid.sample(truth)

    def measure(self, method: str, setting: str, run: Solution, cost: Cost) -> Measurement:
        error = max(self._grid.relative_errors(self._grid.sample(run), self._samples).values())
        domain, random = run.case.domain, np.random.default_rng(0)
        start = time.perf_counter()
        run.evaluate_grid(*domain.samples(QUERY_POINTS).T, np.linspace(0, run.time_reached, QUERY_TIMES))
        middle = time.perf_counter()
        run.evaluate(*domain.samples(SCATTERED).T, random.uniform(0, run.time_reached, SCATTERED))
        return Measurement(method, setting, error, cost, middle - start, time.perf_counter() - middle)


def section(found: Sequence[Measurement], truth: FineReference) -> Section:
    methods = list(dict.fromkeys(m.method for m in found))
    figure = new_figure(9, 3.8)
    for axes, clock in zip(figure.subplots(1, 2, sharey=True), ("wall", "cpu"), strict=True):
        for method, colour in zip(methods, COLOURS, strict=False):
            runs = [m for m in found if m.method == method]
            seconds = [getattr(m.cost, f"{clock}_seconds") for m in runs]
            axes.loglog(seconds, [m.error for m in runs], "o-", color=colour, label=method)
        axes.set_xlabel({"wall": "wall time (s)", "cpu": "CPU time (s)"}[clock])
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("relative L2 error of the worst field")
    figure.axes[0].legend(frameon=False)
    rows = [
        [
            m.method,
            m.setting,
            m.error,
            m.cost.wall_seconds,
            m.cost.cpu_seconds,
            m.grid_seconds,
            m.scattered_seconds,
        ]
        for m in found
    ]
    columns = [
        "Method",
        "Setting",
        "Error",
        "Wall (s)",
        "CPU (s)",
        "40,000 × 200 grid (s)",
        "100,000 scattered (s)",
    ]
    caption = (
        "Solving includes start-up, with a warm form cache; the last two columns are queries of all fields. "
        f"Errors are against a reference whose own is estimated at {truth.error:.1e}."
    )
    parts = [Picture(figure, "Error against the cost of solving."), Table(columns, rows, caption)]
    return Section("Work and precision", [*parts, _at_equal_accuracy(found, methods)])  # type: ignore[list-item]


def _at_equal_accuracy(found: Sequence[Measurement], methods: Sequence[str]) -> Table:
    rows = []
    for accuracy in ACCURACIES:
        enough = [m for m in found if m.error <= accuracy]
        quickest = [
            min((m.cost.wall_seconds for m in enough if m.method == name), default=None) for name in methods
        ]
        winners = [
            min(enough, key=lambda m: getattr(m.cost, clock)).method if enough else None  # noqa: B023
            for clock in ("wall_seconds", "cpu_seconds")
        ]
        rows.append([f"{accuracy:g}", *quickest, *winners])
    columns = ["Error at most", *(f"{name} (s)" for name in methods), "Wins on wall time", "Wins on CPU time"]
    return Table(columns, rows, "The quickest run of each method that reached each accuracy.")
