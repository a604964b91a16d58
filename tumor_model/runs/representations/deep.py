"""Fields stored as deep tanh networks, for one window of time after another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, NamedTuple, Self

import numpy as np

from tumor_model.domains.domain import AXES
from tumor_model.equations.arithmetic import Value, apply
from tumor_model.equations.case import Case
from tumor_model.runs.representations import Arrays, Derivative, groups
from tumor_model.runs.representations.jets import SECOND, Channels, Layers, chain_rule

CHUNK = 4096  # points at a time, so that a layer stays in the processor's cache
NEXT = "next/"


class Span(NamedTuple):
    """A window's clock runs from −1 to 1, evenly in the logarithm of (t − start + lag)."""

    start: float
    end: float
    lag: float

    @property
    def length(self) -> float:
        return self.end - self.start

    def lasting(self, length: float) -> "Span":
        return self._replace(end=self.start + length)

    @property
    def stretch(self) -> float:
        return float(np.log1p(self.length / self.lag)) / 2

    def clock(self, t: Value) -> Value:
        return apply("log", 1 + (t - self.start) / self.lag) / self.stretch - 1

    def time(self, clock: np.ndarray) -> np.ndarray:
        return self.start + self.lag * np.expm1((clock + 1) * self.stretch)

    def rate(self, t: Value) -> Value:
        """That of the clock."""
        return 1 / (self.stretch * (t - self.start + self.lag))


@dataclass(frozen=True, eq=False)
class Frame:
    """What all windows share. A column is floor × exp(rise × t) × sinh(w), or without a floor w itself."""

    columns: np.ndarray
    floors: np.ndarray
    rises: np.ndarray
    inputs: np.ndarray  # the letters of the coordinates, and t unless the problem is steady
    centre: np.ndarray
    reach: np.ndarray  # half the domain's extent along each axis
    length_scale: np.ndarray
    scales: np.ndarray  # the case's own, by which a Representation divides

    @classmethod
    def of(cls, case: Case, floors: np.ndarray, rises: np.ndarray) -> Self:
        bounds = case.domain.bounds
        return cls(
            np.array(case.fields),
            floors,
            rises,
            np.array(list(case.coordinate_units)),
            bounds.mean(axis=0),
            np.ptp(bounds, axis=0) / 2,
            np.array(case.length_scale),
            np.array([case.scales[column] for column in case.fields]),
        )

    @property
    def letters(self) -> str:
        return "".join(self.inputs)

    def floor(self, column: str, t: Value) -> Value | None:
        index = self.columns.tolist().index(column)
        floor, rise = float(self.floors[index]), float(self.rises[index])
        return floor * apply("exp", rise * t) if floor else None

    def physical(self, column: str, w: Value, t: Value) -> Value:
        """On arrays, tensors or expressions."""
        floor = self.floor(column, t)
        return w if floor is None else floor * apply("sinh", w)

    def w_of(self, column: str, values: np.ndarray, t: Value = 0.0) -> np.ndarray:
        floor = self.floor(column, t)
        return values if floor is None else np.arcsinh(values / floor)


def features(inputs: Value, letters: str, derivatives: Sequence[str] = ()) -> Channels:
    """What the first layer sees: the inputs, and then the product of each two in space.

    A unit can then turn on a closed curve, about a lump or along a rim, for which straight ones need a dozen.
    """
    unit, (first, second) = np.eye(len(letters)), np.triu_indices(len(letters.rstrip("t")))
    left, right = np.c_[unit, unit[:, first]], np.c_[0 * unit, unit[:, second]]
    factors = inputs @ left, inputs @ right + 1.0 * ~right.any(axis=0)
    found = {"value": factors[0] * factors[1]}
    for name in derivatives:
        a, b = letters.index(name[0]), letters.index(name[-1])
        found[name] = (
            factors[0] * right[a] + factors[1] * left[a]
            if len(name) == 1
            else 0 * factors[0] + (left[a] * right[b] + left[b] * right[a])
        )
    return found


def through(layers: Layers, fed: Channels) -> Iterator[tuple[Channels, Channels]]:
    """What goes into each layer, and what comes out of it before its activation."""
    sums: Channels = {}
    for matrix, biases in layers:
        if sums:
            value = apply("tanh", sums["value"])
            slope = 1 - value * value if len(fed) > 1 else None
            curvature = -2 * value * slope if SECOND.keys() & fed else None
            fed = chain_rule(sums, list(fed)[1:], value, slope, curvature)
        sums = {name: part @ matrix for name, part in fed.items()}
        sums["value"] += biases
        yield fed, sums


def combined(outputs: Channels, seen: Value, count: int) -> Channels:
    """`count` columns. Any further outputs are their slopes along each axis, as in a + b x + c y.

    Tanh units are poor at products, and a body that swells has a displacement of x times a function of time.
    """
    found = {name: part[:, :count] for name, part in outputs.items()}
    for index, axis in enumerate(AXES[: outputs["value"].shape[1] // count - 1]):
        slopes = {name: part[:, (index + 1) * count : (index + 2) * count] for name, part in outputs.items()}
        for name, slope in slopes.items():
            found[name] = found[name] + seen[:, index : index + 1] * slope
            if name != "value" and axis in name:
                found[name] += name.count(axis) * slopes[name.replace(axis, "", 1) or "value"]
    return found


@dataclass(frozen=True, eq=False)
class FieldNetwork:
    """For some neighbouring columns, it gives w = offsets + gains × outputs."""

    layers: Layers
    offsets: np.ndarray
    gains: np.ndarray

    def w(self, seen: Channels) -> Channels:
        """From the `features`, of which it takes as many as its first layer has rows."""
        count = self.layers[0][0].shape[0]
        *_, (_, outputs) = through(self.layers, {name: part[:, :count] for name, part in seen.items()})
        outputs = combined(outputs, seen["value"], self.gains.size)
        found = {name: part * self.gains for name, part in outputs.items()}
        return found | {"value": found["value"] + self.offsets}

    def to_arrays(self) -> Arrays:
        arrays = {"offsets": self.offsets, "gains": self.gains}
        for depth, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights{depth}": weights, f"biases{depth}": biases}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        depths = range(sum(key.startswith(f"{prefix}biases") for key in arrays))
        layers = [(arrays[f"{prefix}weights{d}"], arrays[f"{prefix}biases{d}"]) for d in depths]
        return cls(layers, arrays[f"{prefix}offsets"], arrays[f"{prefix}gains"])


@dataclass(frozen=True, eq=False)
class DeepWindow:
    """Between them, its networks give every column in order."""

    span: Span
    networks: Sequence[FieldNetwork]

    def inputs(self, frame: Frame, points: np.ndarray, t: np.ndarray) -> np.ndarray:
        centred = (points - frame.centre) / frame.reach
        return np.column_stack([centred, self.span.clock(t)]) if "t" in frame.inputs else centred

    def rates(self, frame: Frame, t: np.ndarray) -> dict[str, Value]:
        """The derivative of each input by its coordinate."""
        in_time = {"t": self.span.rate(t)[:, None]} if "t" in frame.inputs else {}
        return dict(zip(frame.inputs.tolist(), 1 / frame.reach, strict=False)) | in_time

    def values(self, frame: Frame, points: np.ndarray, t: np.ndarray, by: Derivative = None) -> np.ndarray:
        """In physical units, of shape (points, columns)."""
        seen = features(self.inputs(frame, points, t), frame.letters, [by] if by else [])
        found, logarithmic = [network.w(seen) for network in self.networks], frame.floors > 0
        w = np.hstack([channels["value"] for channels in found])
        rises, exponents = frame.rises[logarithmic], w[:, logarithmic]
        floors = frame.floors[logarithmic] * np.exp(rises * t[:, None])
        w[:, logarithmic] = floors * np.sinh(exponents)
        if not by:
            return w
        slope = np.hstack([channels[by] for channels in found]) * self.rates(frame, t)[by]
        slope[:, logarithmic] *= floors * np.cosh(exponents)
        if by == "t":
            slope[:, logarithmic] += rises * w[:, logarithmic]
        return slope

    def to_arrays(self) -> Arrays:
        """Each network lies one folder deeper than the last."""
        arrays = {"span": np.array(self.span)}
        for index, network in enumerate(self.networks):
            arrays |= {NEXT * index + key: value for key, value in network.to_arrays().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        count = sum(key.startswith(prefix) and key.endswith("/gains") for key in arrays)
        networks = [FieldNetwork.from_arrays(arrays, prefix + NEXT * index) for index in range(count)]
        return cls(Span(*arrays[f"{prefix}span"].tolist()), networks)


@dataclass(frozen=True, eq=False)
class DeepFields:
    kind: ClassVar[str] = "deep"
    frame: Frame
    windows: Sequence[DeepWindow]

    @property
    def times(self) -> np.ndarray:
        ends = [0.0, *(window.span.end for window in self.windows)]
        return np.array(ends if "t" in self.frame.inputs else [])

    def at_points(
        self, names: Sequence[str], points: np.ndarray, t: np.ndarray, derivative: Derivative
    ) -> Arrays:
        frame, values = self.frame, np.empty((len(names), t.size))
        wanted = [frame.columns.tolist().index(name) for name in names]
        for index, rows in groups(np.searchsorted(self.times[1:-1], t, side="right")):
            for some in np.array_split(rows, -(-rows.size // CHUNK)):
                found = self.windows[index].values(
                    frame, points[some] * frame.length_scale, t[some], derivative
                )
                values[:, some] = (found / frame.scales).T[wanted]
        values *= 1 if derivative in (None, "t") else frame.length_scale
        return dict(zip(names, values, strict=True))

    def on_grid(
        self, names: Sequence[str], points: np.ndarray, times: np.ndarray, derivative: Derivative
    ) -> Arrays:
        values = self.at_points(
            names, np.tile(points, (times.size, 1)), times.repeat(len(points)), derivative
        )
        return {name: column.reshape(times.size, len(points)) for name, column in values.items()}

    def to_arrays(self) -> Arrays:
        arrays = dict(vars(self.frame))
        for index, window in enumerate(self.windows):
            arrays |= {f"{index}/{key}": value for key, value in window.to_arrays().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        frame = Frame(*(arrays[part.name] for part in fields(Frame)))
        count = sum(key.endswith("/span") for key in arrays)
        return cls(frame, [DeepWindow.from_arrays(arrays, f"{index}/") for index in range(count)])
