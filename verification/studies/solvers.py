"""The solvers by name, behind one interface. A new one is one more entry in SOLVERS."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tumor_model import Case, InputError, Solution
from tumor_model.errors import unknown_name
from tumor_model.library.tissue.case import is_on_disk, on_disk
from tumor_model.runs.accuracy import default_tolerance
from tumor_model.runs.cost import Progress, silent
from tumor_model.runs.norms import checked_tolerance

type Options = Mapping[str, Any]
type Nearby = Callable[[Case], Solution]  # solves a case with slightly other parameters, without adapting


@dataclass(frozen=True)
class Solver:
    """A network. Its package has `solve`, which resumes from a checkpoint, and `settings`."""

    is_network: ClassVar[bool] = True
    is_quick: ClassVar[bool] = False  # faster than the reference, on one core, so both run at once
    trains_parameters: ClassVar[bool] = False  # along with its weights, as an inverse PINN

    name: str
    title: str  # as it stands inside a sentence
    package: str
    options: tuple[str, ...]  # those that commands offer
    applies: Callable[[Case], bool] = lambda case: True

    def checked(self, **given: Any) -> dict[str, Any]:
        """The options that are not None."""
        options = {name: value for name, value in given.items() if value is not None}
        for name in options:
            if name not in self.options:
                takes = " and ".join(f"--{other}" for other in self.options)
                raise InputError(f"--{name} does not apply to the solver {self.name}, which takes {takes}")
        self._check(options)
        return options

    def check_applies(self, case: Case) -> None:
        if not self.applies(case):
            others = ", ".join(solver.name for solver in SOLVERS.values() if solver.applies(case))
            raise InputError(f"{self.title} cannot solve {case.name}. The solvers that can: {others}")

    def aim(self, case: Case, threshold: float) -> float | None:
        """The tolerance to ask of it, so that a right network passes `threshold` clearly. Some take none."""
        return None

    def settings(self, case: Case, options: Options) -> dict[str, Any]:
        """All that decides a run beside its case."""
        return importlib.import_module(self.package).settings(**options)

    def solve(
        self, case: Case, options: Options, checkpoint: Path | None = None, progress: Progress = silent
    ) -> Solution:
        """In this process alone, also under mpirun."""
        solve = importlib.import_module(self.package).solve
        return solve(case, checkpoint=checkpoint, progress=progress, **options)

    def family(self, case: Case, options: Options) -> tuple[Solution, Nearby]:
        """A solution, and a way to those near it that differ from it smoothly with the parameters."""
        raise InputError(f"{self.title} gives no derivatives by the parameters")

    def _check(self, options: Options) -> None:
        importlib.import_module(self.package).settings(**options)


class FastNetwork(Solver):
    is_quick: ClassVar[bool] = True

    def aim(self, case: Case, threshold: float) -> float:
        """A tenth of the threshold, or a half past its default, where each digit is dear."""
        return float(f"{np.clip(np.clip(1e-4, threshold / 10, threshold / 2), 1e-6, 1e-3):.3g}")

    def family(self, case: Case, options: Options) -> tuple[Solution, Nearby]:
        from pinn.frozen.training import Trainer

        trainer = Trainer(on_disk(case), self.settings(case, options), silent, None)
        return trainer.solve(), lambda other: trainer.neighbour(on_disk(other))


class DeepNetwork(Solver):
    trains_parameters: ClassVar[bool] = True

    def aim(self, case: Case, threshold: float) -> float:
        return threshold  # it keeps its own margin

    def check_applies(self, case: Case) -> None:
        importlib.import_module(self.package).check_strong_form(case)


class Reference(Solver):
    """It takes the option `like` too: a run whose mesh it reuses."""

    is_network: ClassVar[bool] = False

    def aim(self, case: Case, threshold: float) -> float:
        """A hundredth of the threshold, or a tenth past its default, where each digit is dear."""
        usual = default_tolerance(case)
        wanted = np.clip(usual, threshold / 100, threshold / 10)
        return float(f"{np.clip(wanted, 1e-7, max(usual, 1e-4)):.3g}")

    def settings(self, case: Case, options: Options) -> dict[str, Any]:
        return {"tolerance": options.get("tolerance")}

    def solve(
        self, case: Case, options: Options, checkpoint: Path | None = None, progress: Progress = silent
    ) -> Solution:
        solve = importlib.import_module(self.package).solve  # without DOLFINx, this says how to get it

        from mpi4py import MPI

        return solve(case, progress=progress, comm=MPI.COMM_SELF, checkpoint=checkpoint, **options)

    def family(self, case: Case, options: Options) -> tuple[Solution, Nearby]:
        run = self.solve(case, options)
        return run, lambda other: self.solve(other, {**options, "like": run})

    def _check(self, options: Options) -> None:
        if "tolerance" in options:
            checked_tolerance(options["tolerance"])


REFERENCE = Reference("fem", "the reference", "reference", ("tolerance",))
FAST_PINN = FastNetwork("pinn", "the fast PINN", "pinn", ("tolerance", "seed"), is_on_disk)
DEEP_PINN = DeepNetwork("pinn-deep", "the deep PINN", "pinn.deep", ("tolerance", "seed", "minutes"))
RECIPE = Solver("pinn-paper", "the paper's recipe", "pinn.paper", ("epochs", "seed"), is_on_disk)
SOLVERS: dict[str, Solver] = {solver.name: solver for solver in (REFERENCE, FAST_PINN, DEEP_PINN, RECIPE)}


def solver_named(name: str) -> Solver:
    if name not in SOLVERS:
        raise unknown_name("solver", name, SOLVERS)
    return SOLVERS[name]


def quickest(case: Case) -> Solver:
    """For studies that solve it many times."""
    return next(
        (solver for solver in SOLVERS.values() if solver.is_quick and solver.applies(case)), REFERENCE
    )


def usual_network(*cases: Case) -> Solver:
    """The first that aims at an accuracy, and takes all these cases."""
    networks = (solver for solver in SOLVERS.values() if solver.is_network and "tolerance" in solver.options)
    return next(solver for solver in networks if all(map(solver.applies, cases)))
