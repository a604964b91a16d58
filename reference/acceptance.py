"""When a refinement accepts a solution or believes a failure, and what it then hands over."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from mpi4py import MPI

from reference.ranks import from_first_rank
from tumor_model import Solution, SolverError
from tumor_model.runs.cost import Cost
from tumor_model.runs.imbalance import imbalance

ROUNDING = 1e-12  # no estimate is smaller
# A run that cannot be finished only has to show where it ends.
FAILURE_TOLERANCE, FAILURE_TIME_AGREEMENT = 1e-3, 5e-3
BEFORE_FAILURE = 0.9  # the share of its time that must be accurate
# Multiples of the tolerance that stand for the error: the least if only one solve fails, and the most.
ONE_FAILS, FAR_APART = 4, 8


def failure_error(first: Solution, second: Solution, errors: Mapping[str, float], tolerance: float) -> float:
    """A coarse mesh can blow up by itself, so a failure is believed only if both show it, at one time.

    `errors` are those before it.
    """
    apart = abs(first.time_reached / second.time_reached - 1) / FAILURE_TIME_AGREEMENT
    apart = min(apart if first.status == second.status else max(apart, ONE_FAILS), FAR_APART)
    return max(*errors.values(), apart * tolerance)


class Candidate:
    """The best solution of a refinement so far, with its estimate."""

    def __init__(self, tolerance: float, cost: Callable[[], Cost], comm: MPI.Comm) -> None:
        self._tolerance, self._cost, self._comm = tolerance, cost, comm
        self.solution: Solution | None = None

    def keep(self, solution: Solution, estimate: Mapping[str, float]) -> None:
        self.solution = replace(solution, error_estimate=estimate)

    def balance(self, vanishing: Collection[str] = ()) -> tuple[str, float]:
        """Raise the estimate to the imbalance, and return the worst field with its error.

        Two solutions can skip the same dose and agree, which their budgets show.
        """
        best = self.solution
        assert best is not None
        found = from_first_rank(self._comm, lambda: imbalance(best)) | dict.fromkeys(vanishing, 0.0)
        estimate = {name: max(error, found[name]) for name, error in best.error_estimate.items()}
        self.solution = replace(best, error_estimate=estimate, details={**best.details, "imbalance": found})
        return self._worst()

    def accepted(self) -> Solution:
        assert self.solution is not None
        return replace(self.solution, settings={"tolerance": self._tolerance}, cost=self._cost())

    def failed(self) -> Solution:
        return replace(self.accepted(), status="failed")

    def refusal(self, cause: str, unjudged: Solution | None = None) -> SolverError:
        """It holds the best solution, or else one that has no estimate."""
        message = f"the tolerance {self._tolerance:g} cannot be met: {cause}"
        if self.solution is None:
            self.solution = unjudged
            return SolverError(f"{message}. Ask for a looser tolerance", unjudged and self.failed())
        field, error = self._worst()
        message += f". The best solution has an estimated error of {error:.2g} in {field}"
        return SolverError(message, self.failed())

    def _worst(self) -> tuple[str, float]:
        assert self.solution is not None
        return max(self.solution.error_estimate.items(), key=lambda item: item[1])
