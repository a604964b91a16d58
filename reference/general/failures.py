"""Noticing that a solution has ceased to exist, and saying why."""

import basix
import numpy as np

from meshes.curving import CELLS
from reference.bdf import History
from reference.general.cells import Rule
from reference.general.formulas import Instant
from reference.general.system import System
from reference.journal import SavedState, attributes
from tumor_model.equations.calculus import total
from tumor_model.equations.case import Breakdown, Case
from tumor_model.equations.expression import Program, field, walk
from tumor_model.errors import BlowUp, SolverError

BROKEN, NEARLY_BROKEN = 0.99, 0.9  # steps shrink without end as a measure of breakdown nears 1
LARGEST = 1e120  # its square is still a float
RUNAWAY = 30  # a field that has grown this much as the steps shrink to nothing is their cause


def _inversion(case: Case) -> Breakdown | None:
    """Equations that hold det(Id + grad(u)), however it was written, take u for a finite displacement."""
    problem = case.problem
    parts = walk(part for balance in problem.balances.values() for part in balance.parts)
    for name in (unknown.name for unknown in case.unknowns if unknown.vector):
        ratio = problem.expression(f"det(Id + grad({name}))")
        numbers = np.random.default_rng(0).uniform(0.1, 0.4, len(ratio.leaves))
        trial = {leaf.key: number for leaf, number in zip(ratio.leaves_of("field"), numbers, strict=True)}
        value, *others = Program([ratio, *(part for part in parts if part.leaves == ratio.leaves)])(trial)
        if np.isclose(others, value, rtol=1e-12).any():
            return Breakdown(1 - ratio, f"an element is inverted, since det(Id + grad({name})) falls to 0")
    return None


class Watch:
    """It also measures how far the equations' guards have been relied on."""

    def __init__(self, system: System) -> None:
        self._system, self._case, self._guards = system, system.case, system.equations.guards
        dimension, self._breakdown = system.cells.dimension, system.case.breakdown or _inversion(system.case)
        lattice = np.array(basix.create_lattice(CELLS[dimension], 3, basix.LatticeType.equispaced, True))
        self._batches = list(system.cells.inside(Rule(lattice))) if self._breakdown or self._guards else []
        if self._breakdown:
            self._measure = system.assembler.formulas([self._breakdown.measure])
        self._guarded = [
            system.assembler.formulas(
                [g.quantity, total(field(leaf.label) ** 2 for leaf in g.quantity.leaves_of("field"))]
            )
            for g in self._guards
        ]
        self._sums, self._t = np.zeros((len(self._guards), 4)), 0.0
        self._measured = np.zeros(0), 0.0
        self._earlier: list[tuple[float, np.ndarray]] = []

    def overshoots(self, t: float, state: np.ndarray) -> bool:
        """Whether a step has gone well past a breakdown, whose time a shorter one must find."""
        return self._breakdown is not None and self._breakage(t, state) > (1 + BROKEN) / 2

    def check(self, t: float, state: np.ndarray) -> None:
        if self._breakdown and self._breakage(t, state) >= BROKEN:
            raise self._blow_up(t, self._breakdown.cause)
        peaks = self._peaks(state)
        if peaks.max() > LARGEST:
            raise self._blow_up(t, f"{self._case.unknowns[peaks.argmax()].name} exceeds {LARGEST:g}")
        if not self._earlier or t > 1.02 * self._earlier[-1][0]:
            self._earlier = [*self._earlier[-5:], (t, peaks)]
        weight, self._t = 1.0 if self._case.steady else t - self._t, t
        for sums, formulas in zip(self._sums, self._guarded, strict=True):
            for batch in self._batches:
                quantity, square = formulas(batch, state, Instant(t))
                negative, measure = quantity < 0, weight * np.broadcast_to(batch.measure, quantity.shape)
                for index, part in enumerate((np.nan_to_num(quantity, posinf=0, neginf=0) ** 2, square)):
                    sums[2 * index : 2 * index + 2] += (
                        (part * measure)[negative].sum(),
                        (part * measure).sum(),
                    )

    def saved(self) -> SavedState:
        return attributes(self, ("_sums", "_t", "_earlier"))

    def violations(self) -> dict[str, float]:
        """For each, the share of its size, or of its fields' if less, that lies where it is negative."""
        sums = self._system.layout.sum(self._sums)
        shares = np.sqrt(np.nan_to_num(sums[:, ::2] / sums[:, 1::2])).min(axis=1)
        return {guard.meaning: float(share) for guard, share in zip(self._guards, shares, strict=True)}

    def stalled(self, t: float, history: History) -> SolverError:
        state = history.states[0]
        if self._breakdown and self._breakage(t, state) > NEARLY_BROKEN:
            return self._blow_up(t, self._breakdown.cause)
        peaks = self._peaks(state)
        growth = np.nan_to_num(peaks / self._earlier[0][1], posinf=0)
        if growth.max() > RUNAWAY:
            name = self._case.unknowns[growth.argmax()].name
            return self._blow_up(
                t, f"{name} grows without bound, and has reached {peaks[growth.argmax()]:.2g}"
            )
        return SolverError(
            f"the time step shrank to nothing near {self._case.when(t)}: the solution may cease to exist "
            "there, or a term is not finite"
        )

    def unsettled(self, t: float, guess: np.ndarray) -> SolverError:
        equations = self._system.equations
        names = [unknown.name for unknown in self._case.unknowns if not equations.evolves(unknown.columns[0])]
        if not names:
            return SolverError(f"the fields' values at {self._case.when(t)} are not finite everywhere")
        what = "steady solution" if self._case.steady else f"{', '.join(names)} at {self._case.when(t)}"
        return SolverError(
            f"no {what} was found. There may be none, or more than one; or else give a better first guess, "
            'as initial = "…"'
        )

    def _blow_up(self, t: float, cause: str) -> SolverError:
        if self._case.steady:
            return SolverError(f"the steady solution breaks down: {cause}")
        t = float(f"{t:.10g}") if t > 1e-9 * self._case.duration else 0.0
        return BlowUp(t, cause, when=self._case.when(t))

    def _breakage(self, t: float, state: np.ndarray) -> float:
        if self._measured[0] is not state:
            values = (np.max(self._measure(batch, state, Instant(t))[0]) for batch in self._batches)
            self._measured = state, self._system.layout.largest(max(values, default=-np.inf))
        return self._measured[1]

    def _peaks(self, state: np.ndarray) -> np.ndarray:
        layout = self._system.layout
        peaks = np.array([np.abs(state[span]).max(initial=0) for span in layout.spans])
        return np.max(layout.comm.allgather(peaks), axis=0) if layout.comm.size > 1 else peaks
