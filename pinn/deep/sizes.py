"""The size of each field, against which its errors count. It is found from the equations and the network."""

from dataclasses import dataclass, replace

import numpy as np

from pinn.deep.scales import drive
from pinn.deep.survey import Survey, rms
from tumor_model.equations.problem import Problem
from tumor_model.runs.representations.deep import FieldNetwork, Frame

# An untrained field is small only because it has not grown yet. To follow it down would pin it at zero.
FASTEST_FALL, TRUSTED_MISFIT = 2.0, 0.07
LEAST_SHARE = 1e-3  # of its largest size: a field below this has died out


@dataclass
class Sizes:
    """An entry for each column. That of a logarithm is 1, since its errors are relative already."""

    now: np.ndarray
    largest: np.ndarray
    squares: np.ndarray  # the mean square over the whole span, as far as it is known

    def named(self, frame: Frame) -> dict[str, float]:
        return dict(zip(frame.columns.tolist(), self.now.tolist(), strict=True))

    def follow(self, problem: Problem, frame: Frame, survey: Survey, misfit: float) -> bool:
        """Move towards the network's own sizes, as far as its `misfit` allows. True once there."""
        least = np.maximum(LEAST_SHARE * self.largest, np.sqrt(self.squares))
        wanted = np.where(frame.floors > 0, 1.0, np.maximum(measured(problem, survey), least))
        self.now = np.maximum(wanted, self.now * np.clip(misfit / TRUSTED_MISFIT, 1 / FASTEST_FALL, 1))
        self.largest = np.maximum(self.largest, wanted)
        return bool(np.all(self.now <= FASTEST_FALL * wanted))

    def expect(self, problem: Problem, frame: Frame, survey: Survey, unknown: set[str]) -> None:
        """Size these empty columns by what the residuals, and the other fields' changes, will make them."""
        sizes, changes = self.named(frame), dict.fromkeys(problem.columns, 0.0)
        for _ in range(min(len(problem.unknowns), 4)):
            found = dict.fromkeys(problem.columns, 0.0)
            for m in (m for m in survey.measured if m.term.kind in ("equation", "condition")):
                push = np.abs(m.residuals) + drive(m.term, m.slopes, changes, m.rate, survey.wave)
                found[m.term.column] = max(found[m.term.column], rms(push / survey.gain(m, sizes), m.points))
            changes = {c: found[c] if c in unknown else min(found[c], sizes[c]) for c in found}
        for field in problem.unknowns:
            if (change := max(changes[c] for c in field.columns)) and field.columns[0] in unknown:
                sizes |= dict.fromkeys(field.columns, change)
        self.now = np.array(list(sizes.values()))
        self.largest = np.where(np.isin(frame.columns, list(unknown)), LEAST_SHARE * self.now, self.now)


def measured(problem: Problem, survey: Survey) -> np.ndarray:
    """The root mean square of w. The components of a vector share theirs."""
    own = dict(zip(problem.columns, (rms(w, survey.points) for w in survey.w), strict=True))
    return np.array(
        [np.hypot.reduce([own[c] for c in u.columns]) for u in problem.unknowns for _ in u.columns]
    )


def rescaled(network: FieldNetwork, offsets: np.ndarray, gains: np.ndarray) -> FieldNetwork:
    """The same function, with outputs in other units."""
    *hidden, (matrix, biases) = network.layers
    factors = np.resize(network.gains / gains, biases.size)
    last = (
        matrix * factors,
        biases * factors + np.pad((network.offsets - offsets) / gains, (0, biases.size - gains.size)),
    )
    return replace(network, layers=[*hidden, last], offsets=offsets, gains=gains)
