"""What a window starts from: the initial fields, or the end of the last window after any event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pinn.deep.terms import Term
from tumor_model.equations.expression import Expr, evaluate, field
from tumor_model.equations.problem import Problem
from tumor_model.runs.representations.deep import DeepWindow, Frame


@dataclass(frozen=True)
class Start:
    problem: Problem
    frame: Frame
    previous: DeepWindow | None

    @property
    def _jumps(self) -> Mapping[str, Expr]:
        time = self.previous.span.end if self.previous else 0.0
        return next((event.jumps for event in self.problem.events if event.time == time), {})

    def active(self, terms: Sequence[Term]) -> list[Term]:
        """Equations first. A column that an event does not name keeps the quantity that it stores."""
        jumps = self._jumps
        stored = {
            term.column for term in terms if term.kind == "event" and jumps and term.column not in jumps
        }
        evolving = {column for column, balance in self.problem.balances.items() if balance.evolves}
        wanted = {"start": evolving - stored, "event": stored}
        active = [term for term in terms if term.kind not in wanted or term.column in wanted[term.kind]]
        return sorted(active, key=lambda term: term.kind != "equation")

    def given(self, term: Term, positions: np.ndarray) -> np.ndarray:
        """The w that a start term asks for, or the stored quantity that an event term does."""
        problem, column = self.problem, term.column
        if self.previous is None:
            return self.frame.w_of(column, problem.start(positions)[column])
        t = np.full(len(positions), np.nextafter(self.previous.span.end, 0))
        wanted = (
            problem.balances[column].storage
            if term.kind == "event"
            else self._jumps.get(column, field(column))
        )
        inputs = problem.inputs(positions, t)
        for leaf in wanted.leaves_of("field"):
            before = self.previous.values(self.frame, positions, t, *leaf.by)  # type: ignore[arg-type]
            inputs[leaf.key] = before[:, problem.columns.index(leaf.label)]
        values = evaluate(wanted, inputs) + 0 * t
        return values if term.kind == "event" else self.frame.w_of(column, values, t)
