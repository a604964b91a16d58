"""One window's loss: a weighted sum of squared residuals, scaled so that it reads as a relative error."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from math import prod
from operator import or_

import numpy as np

from pinn.deep import sampling
from pinn.deep.network import Compiled, compiled, flat, layers_of, single, weight_count, widths_of
from pinn.deep.sampling import Points
from pinn.deep.terms import GIVEN, Term, channels_of, keys, letters
from tumor_model.equations.arithmetic import Value
from tumor_model.equations.problem import Problem
from tumor_model.runs.representations.deep import DeepWindow, Frame, features
from tumor_model.runs.representations.jets import Layers

# The share of the rows that each kind of term gets, if all are fitted equally well.
ROWS = {"equation": 0.7, "condition": 0.12, "start": 0.18, "event": 0.05, "gauge": 0.005}

type Group = tuple[int, ...]  # the networks, one an unknown, that take their steps together
type Given = Callable[[Term, np.ndarray], np.ndarray]  # what a start or an event asks for, at these positions


@dataclass(frozen=True)
class Rows:
    """One term at some points. Its residuals count `weights` times."""

    term: Term
    points: Points
    weights: np.ndarray
    given: np.ndarray

    def __getitem__(self, some: np.ndarray) -> "Rows":
        return Rows(self.term, self.points[some], self.weights[some], self.given[some])


class Outputs:
    """Each network's w at some points, with the derivatives that these terms hold."""

    def __init__(
        self,
        problem: Problem,
        frame: Frame,
        window: DeepWindow,
        terms: Sequence[Term],
        points: Points,
        also: Sequence[str] = (),
    ) -> None:
        self.t = window.span.time(points.clocks) * (not problem.steady)
        self.columns = [unknown.columns for unknown in problem.unknowns]
        self.channels = [channels_of(terms, columns, also) for columns in self.columns]
        names = {name for channels in self.channels for name in channels}
        seen = features(
            window.inputs(frame, points.positions, self.t), frame.letters, list(names - {"value"})
        )
        rates, self._networks = window.rates(frame, self.t), window.networks
        self._seen = {own: single([seen[name] for name in own]) for own in set(self.channels) if own}
        # What turns a derivative by the network's inputs into one by the coordinates.
        ones = np.ones((len(points), 1))
        self._rates = {name: prod((rates[a] for a in letters(name)), start=ones) for name in names}

    def _compiled(self, index: int) -> Compiled:
        return compiled(
            self.channels[index], len(self.columns[index]), self._networks[index].layers[-1][1].size
        )

    def fields(self, index: int, layers: Layers | None = None) -> dict[str, np.ndarray]:
        """Those of one network, by their leaves' keys. It may be given other `layers`."""
        network, channels = self._networks[index], self.channels[index]
        found: dict[str, np.ndarray] = {}
        if channels:
            outputs = self._compiled(index).outputs(layers or network.layers, self._seen[channels])
            for name, output in zip(channels, outputs, strict=True):
                w = (output * self._rates[name] * network.gains + network.offsets * (name == "value")).T
                found |= dict(zip(keys(self.columns[index], name), w.copy(), strict=True))
        return found

    def jacobian(self, index: int, layers: Layers, slopes: Mapping[str, np.ndarray], out: np.ndarray) -> None:
        """For residuals, one a point, with these derivatives by the `fields`."""
        channels, gains = self.channels[index], self._networks[index].gains
        seeds = [
            np.column_stack([slopes[key] for key in keys(self.columns[index], name)])
            * self._rates[name]
            * gains
            for name in channels
        ]
        self._compiled(index).jacobian(
            layers, self._seen[channels], np.nan_to_num(seeds, posinf=0, neginf=0), out
        )


class Batch:
    """Some rows' residuals, as functions of the weights of the networks in `group` alone."""

    def __init__(
        self, problem: Problem, frame: Frame, window: DeepWindow, group: Group, rows: list[Rows]
    ) -> None:
        points, self._rows = sampling.joined([some.points for some in rows]), rows
        self._outputs = Outputs(problem, frame, window, [some.term for some in rows], points)
        self._widths = {index: widths_of(window.networks[index].layers) for index in group}
        self._columns = dict(zip(group, slices(map(weight_count, self._widths.values())), strict=True))
        self._slices = slices(len(some.points) for some in rows)
        self.weights = np.concatenate([flat(window.networks[index].layers) for index in group])
        self._jacobian = np.empty((len(points), self.weights.size))
        others = (index for index in range(len(window.networks)) if index not in group)
        held = {key: values for index in others for key, values in self._outputs.fields(index).items()}
        self._known = [
            problem.inputs(some.points.positions, self._outputs.t[here], some.points.normals)
            | {GIVEN.key: some.given}
            | {key: values[here] for key, values in held.items()}
            for some, here in zip(rows, self._slices, strict=True)
        ]
        # What a pass through the networks costs.
        self.passes = len(points) * sum(
            weight_count(widths) * len(self._outputs.channels[index])
            for index, widths in self._widths.items()
        )

    def layers(self, weights: np.ndarray) -> dict[int, Layers]:
        return {index: layers_of(weights[own], self._widths[index]) for index, own in self._columns.items()}

    def units(self) -> list[np.ndarray]:
        """For each layer, a row a unit: the places of its weights among all."""
        numbered = self.layers(np.arange(self.weights.size)).values()
        return [np.vstack(layer).T for layers in numbered for layer in layers]

    def _each(self, fields: dict[str, np.ndarray]) -> Iterator[tuple[Rows, slice, dict[str, Value]]]:
        for rows, here, known in zip(self._rows, self._slices, self._known, strict=True):
            yield rows, here, known | {key: values[here] for key, values in fields.items()}

    def _fields(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return reduce(or_, (self._outputs.fields(*network) for network in self.layers(weights).items()))

    def residuals(self, weights: np.ndarray) -> np.ndarray:
        each = self._each(self._fields(weights))
        return np.concatenate([rows.weights * rows.term.value(values) for rows, _, values in each])

    def linearised(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals, and their Jacobian, which the next call overwrites."""
        fields, residuals = self._fields(weights), np.empty(len(self._jacobian))
        slopes = {key: np.zeros(residuals.size) for key in fields}
        for rows, here, values in self._each(fields):
            value, *own = rows.term.with_slopes(values)
            residuals[here] = rows.weights * value
            for leaf, slope in zip(rows.term.leaves, own, strict=True):
                if leaf.key in slopes:
                    slopes[leaf.key][here] = rows.weights * slope
        for index, layers in self.layers(weights).items():
            self._outputs.jacobian(index, layers, slopes, self._jacobian[:, self._columns[index]])
        return residuals, self._jacobian


def slices(counts: Iterable[int]) -> list[slice]:
    """One after another."""
    return [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
