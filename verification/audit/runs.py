"""The audit's runs, kept in a folder so that a second audit reuses the finished ones and resumes the rest."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tumor_model import BlowUp, Case, Solution, load_run

# Section 4.2 of the paper, on the uniform scenario.
COMPARISONS: dict[str, dict[str, Any]] = {
    "5,000 points": {"interior_points": 5000},
    "10,000 points": {"interior_points": 10_000},
    "[50, 100, 50]": {"biology_widths": (50, 100, 50)},
    "[100, 100, 100, 100]": {"biology_widths": (100, 100, 100, 100)},
}


def is_snapshot(epoch: int) -> bool:
    return epoch <= 20 or epoch % (5 if epoch <= 100 else 20) == 0


@dataclass(frozen=True)
class Runs:
    folder: Path

    def reference(self, case: Case, tolerance: float) -> Solution:
        """If the equations blow up, this is the solution up to that day."""
        import reference

        path = self._path("fem", case, {"tolerance": tolerance})
        try:
            return self._kept(path, lambda: reference.solve(case, tolerance=tolerance))
        except BlowUp as blow_up:
            if blow_up.partial is None or blow_up.partial.time_reached <= 0:
                raise
            return blow_up.partial

    def fast_pinn(self, case: Case, seed: int) -> Solution:
        import pinn

        path = self._path("pinn", case, {"seed": seed})
        return self._kept(path, lambda: pinn.solve(case, seed=seed, checkpoint=path))

    def recipe(self, case: Case, **changes: Any) -> Solution:
        from pinn import paper

        path = self._path("pinn-paper", case, paper.settings(**changes))

        def keep(epoch: int, network: Solution) -> None:
            if is_snapshot(epoch):
                network.save(path.with_suffix("") / f"{epoch}.run")

        return self._kept(
            path,
            lambda: paper.solve(case, checkpoint=path, on_epoch=keep, **changes),
        )

    def snapshots(self, run: Solution) -> dict[int, Path]:
        """The networks kept while `run` trained, by epoch."""
        folder = self._path(run.solver, run.case, run.settings).with_suffix("")
        kept = {epoch: folder / f"{epoch}.run" for epoch in range(1, run.details["epochs"] + 1)}
        return {epoch: path for epoch, path in kept.items() if path.is_file()}

    def _path(self, solver: str, case: Case, settings: Mapping[str, Any]) -> Path:
        # The name depends on all that was asked, so other parameters never replace or reuse a run.
        asked = json.dumps([dict(case.parameters), dict(settings)], sort_keys=True)
        return self.folder / f"{case.scenario}-{solver}-{hashlib.sha256(asked.encode()).hexdigest()[:12]}.run"

    @staticmethod
    def _kept(path: Path, solve: Callable[[], Solution]) -> Solution:
        if path.is_file() and (run := load_run(path)).status == "finished":
            return run
        run = solve()
        run.save(path)
        return run
