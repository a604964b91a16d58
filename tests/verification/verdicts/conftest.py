"""A made-up solution in closed form, so that these tests need no solver."""

from dataclasses import dataclass

import numpy as np
import pytest

from tumor_model import Solution, load_case
from tumor_model.runs import runfile
from tumor_model.runs.norms import columns_by_field


def formula(name, x, y, t):
    """Scaled fields, the same in every direction. p has a brief early peak, like the real one."""
    r2, growth = x**2 + y**2, t / (t + 100)
    if name == "p":
        return (1 - r2) * (10 * t * np.exp(-t) - 0.1 * growth)
    if name in ("ux", "uy"):
        return (x if name == "ux" else y) * 0.3 * growth * (1 - r2 / 4)
    return 0.02 * np.exp(-12.5 * r2) + growth * (1 - r2 / 2) if name == "C" else 1 + growth * r2 * len(name)


@dataclass(frozen=True)
class Formulas:
    kind = "formulas"
    times = np.empty(0)
    factor: float = 1.0  # multiplies C

    def at_points(self, names, points, t, derivative):
        x, y = points.T
        if derivative:
            step = {"x": 0, "y": 0, "t": 0} | {derivative: 1e-30j}
            values = self.at_points(names, points + [step["x"], step["y"]], t + step["t"], None)
            return {name: value.imag * 1e30 for name, value in values.items()}
        return {name: formula(name, x, y, t) * (self.factor if name == "C" else 1) for name in names}

    def on_grid(self, names, points, times, derivative):
        return self.at_points(names, points, times[:, None], derivative)

    def to_arrays(self):
        return {"factor": np.array(self.factor)}

    @classmethod
    def from_arrays(cls, arrays):
        return cls(float(arrays["factor"]))


@pytest.fixture(scope="session")
def made_up():
    def make(case=None, solver="fem", factor=1.0, estimate=1e-6, **changes):
        case = case or load_case("uniform")
        estimates = dict.fromkeys(columns_by_field(case), estimate) if estimate is not None else {}
        changes = {"time_reached": case.duration, "error_estimate": estimates} | changes
        changes = {"details": {"imbalance": {}}} | changes  # the formulas solve no equation
        return Solution(case, solver, Formulas(factor), **changes)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(runfile.KINDS, "formulas", f"{__name__}:Formulas")
        yield make


@pytest.fixture(scope="session")
def truth(made_up):
    return made_up()


@pytest.fixture(scope="session")
def table(truth):
    """table(points, times) holds the true values of every field. With times=None, points hold t too."""

    def make(points=None, times=np.linspace(0, 500, 40)):  # noqa: B008
        x, y, *t = truth.case.disk.sunflower(200) if points is None else points
        if times is not None:
            x, y, t = np.tile(x, len(times)), np.tile(y, len(times)), [np.repeat(times, len(x))]
        return {"x": x, "y": y, "t": t[0]} | truth.evaluate(x, y, t[0])

    return make


@pytest.fixture
def no_figures(monkeypatch):
    """Reports without their figures, which take most of the time."""
    from verification.report import Section
    from verification.verdicts import verdict_report

    for name in ("_maps", "_against_time"):
        monkeypatch.setattr(verdict_report, name, lambda result: Section("Figures"))
