"""The audit's runs, from the store that studies use: a second audit reuses or resumes them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tumor_model import BlowUp, Solution, TissueCase
from verification.studies.solvers import FAST_PINN, RECIPE
from verification.studies.store import Request, Store

REFERENCE_TOLERANCE = 1e-5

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
    store: Store

    def reference(self, case: TissueCase, tolerance: float = REFERENCE_TOLERANCE) -> Solution:
        """If the equations blow up, this is the solution up to that day."""
        try:
            return self.store.run(Request(case, options={"tolerance": tolerance}))
        except BlowUp as blow_up:
            if blow_up.partial is None or blow_up.partial.time_reached <= 0:
                raise
            return blow_up.partial

    def fast_pinn(self, case: TissueCase, seed: int) -> Solution:
        return self.store.run(Request(case, FAST_PINN.name, {"seed": seed}))

    def recipe(self, case: TissueCase, **changes: Any) -> tuple[Solution, dict[int, Path]]:
        """The trained network, and the files of those kept on the way, by epoch."""
        request = Request(case, RECIPE.name, changes)
        folder = self.store.path(request).with_suffix("")

        def keep(epoch: int, network: Solution) -> None:
            if is_snapshot(epoch):
                network.save(folder / f"{epoch}.run")

        run = self.store.run(request, on_epoch=keep)
        kept = {epoch: folder / f"{epoch}.run" for epoch in range(1, run.details["epochs"] + 1)}
        return run, {epoch: path for epoch, path in kept.items() if path.is_file()}
