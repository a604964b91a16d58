"""A network's residuals at fresh points: its true loss, its scales, and the rows to fit next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pinn.deep import sampling
from pinn.deep.loss import ROWS, Given, Outputs, Rows, slices
from pinn.deep.sampling import Points
from pinn.deep.scales import Response, drive, wave_number
from pinn.deep.terms import GIVEN, Term
from tumor_model.equations.arithmetic import Value
from tumor_model.equations.expression import TIME, field
from tumor_model.equations.problem import Problem
from tumor_model.runs.representations.deep import DeepWindow, Frame

# An error in a logarithm counts as this power of the field. With 1 the tail, from which a front grows, is
# lost; with 0 the network is spent on levels that the front overruns.
TAIL_POWER = 0.35
EDGE = 0.02  # keeps Chebyshev's weight finite
ROUGHNESS = 3.0  # the wave number of a trained network's residual, over that of the smoothest error


@dataclass(frozen=True)
class Measured:
    """One term at the candidate points."""

    term: Term
    points: Points
    given: np.ndarray
    residuals: np.ndarray
    slopes: list[Value]
    bending: np.ndarray  # the size of its parts in derivatives, which shows where the solution is sharp
    steepness: np.ndarray  # of its own w in space
    rate: Value  # one over the time for which an error would last
    relevance: Value  # how much an error in w matters at each point


def rms(values: Value, points: Points) -> float:
    return float(np.sqrt(np.average(np.nan_to_num(values + 0 * points.clocks) ** 2, weights=points.shares)))


def _region(term: Term) -> str:
    """The terms of one region share their points."""
    return {"event": "start", "condition": f"part {term.part}"}.get(term.kind, term.kind)


def _cues(measured: Measured, errors: np.ndarray, scale: np.ndarray) -> list[np.ndarray]:
    """Where rows are needed. By errors alone, each round would mend one spot and neglect the last."""
    return [errors, measured.bending * scale, measured.steepness * measured.relevance]


def _mixed(shares: np.ndarray, cues: list[np.ndarray]) -> np.ndarray:
    """Chances that sum to 1, and follow each cue equally."""
    parts = [shares * np.nan_to_num(cue, posinf=0) + 1e-300 * shares for cue in cues]
    return np.mean([part / part.sum() for part in parts], axis=0)


class Survey:
    def __init__(
        self,
        problem: Problem,
        frame: Frame,
        window: DeepWindow,
        terms: Sequence[Term],
        given: Given,
        count: int,
        anchors: np.ndarray,
        amplification: Mapping[str, Mapping[str, float]],
        random: np.random.Generator,
        start_at: float | None = -1.0,
    ) -> None:
        """Start terms hold at the clock `start_at`, or with None throughout the window."""
        self._problem, self._amplification, self._random = problem, amplification, random
        domain = problem.domain
        self.wave, self.measured = wave_number(domain), []
        regions: dict[str, tuple[Points, dict[str, Value]]] = {}
        typical: dict[str, float] = {}
        for term in terms:
            if (region := _region(term)) not in regions:
                if term.kind == "condition":
                    points = sampling.on_part(domain, term.part, count // (3 * len(domain.parts)) + 8, random)
                elif term.kind == "gauge":
                    points = sampling.at_middle(domain, 64, random)
                elif term.kind == "equation" or start_at is None:
                    points = sampling.inside(domain, count, anchors, random)
                else:
                    points = sampling.inside(domain, count // 2, anchors, random, start_at)
                outputs = Outputs(
                    problem, frame, window, [t for t in terms if _region(t) == region], points, domain.axes
                )
                fields = problem.inputs(points.positions, outputs.t, points.normals)
                for index in range(len(window.networks)):
                    fields |= outputs.fields(index)
                regions[region] = points, fields
            points, fields = regions[region]
            asked = given(term, points.positions) if region == "start" else np.zeros(len(points))
            value, *slopes = term.with_slopes(fields | {GIVEN.key: asked})
            parts = (
                np.abs(s * fields[leaf.key]) for leaf, s in zip(term.leaves, slopes, strict=False) if leaf.by
            )
            rate = 0.0 if self._problem.steady else window.span.rate(fields[TIME]) / 2
            bending = sum(parts, np.zeros(len(points)))
            steepness = np.sqrt(sum(fields[field(term.column, axis).key] ** 2 for axis in domain.axes))
            relevance: Value = 1.0
            if frame.floors[problem.columns.index(term.column)]:
                w = np.maximum(np.abs(fields[term.column]), np.abs(asked) * (term.kind == "start"))
                relevance = np.cosh(np.minimum(w, 100)) ** TAIL_POWER
                relevance /= typical.setdefault(term.column, rms(relevance, points))
                if term.kind == "condition":  # a tail meets it in a thin layer, which the front overruns too
                    relevance *= np.minimum(relevance, 1) ** 0.7
            self.measured.append(
                Measured(term, points, asked, value + 0 * asked, slopes, bending, steepness, rate, relevance)
            )
        self.points, self.fields = next(iter(regions.values()))
        self.w = np.array([self.fields[column] for column in problem.columns])
        self.equations = {m.term.column: m for m in self.measured if m.term.kind == "equation"}
        self._anchored = {c.column for c in self._problem.conditions if c.kind == "value"}

    def response(self, measured: Measured) -> Response:
        return Response(measured.term, measured.slopes, self._problem.domain.dimension)

    def gain(self, measured: Measured, sizes: Mapping[str, float], roughness: float = 1.0) -> np.ndarray:
        """The residual left by the smoothest error of 1 in the term's own w."""
        term, response, domain = measured.term, self.response(measured), self._problem.domain
        gain: Value = 1.0
        if term.kind == "equation":
            free_mean = self._problem.balances[term.column].evolves and term.column not in self._anchored
            wave = self.wave * (roughness if term.column in self._anchored else 1.0)
            gain = response.of_equation(measured.rate, 0.0 if free_mean else wave)
        elif term.kind == "condition":
            depth = self._depth(term.column, sizes)
            layer = min(1.0, depth * domain.boundary_measure(term.part) / domain.measure)
            gain = response.of_condition(depth) / np.sqrt(layer)
        elif term.kind == "event":
            gain = np.abs(response.level)
        if not rms(gain, measured.points):  # it settles its field only through others
            gain = drive(term, measured.slopes, sizes, measured.rate, self.wave) / sizes[term.column]
        gain = gain / self._amplification.get(term.kind, {}).get(term.column, 1.0)
        typical = np.median(gain) or rms(gain, measured.points) or 1.0
        return np.maximum(np.nan_to_num(gain), 0.1 * typical) + 0 * measured.points.clocks

    def _depth(self, column: str, sizes: Mapping[str, float]) -> float:
        """How far an error on the boundary reaches."""
        equation = self.equations[column]
        spread = rms(self.response(equation).diffusion / self.gain(equation, sizes), equation.points)
        return float(np.clip(np.sqrt(spread), 0.01 / self.wave, 1 / self.wave))

    def _crowding(self, measured: Measured) -> Value:
        """Chebyshev's weight. With an even one, the error at a window's end is ten times that within it."""
        if self._problem.steady or _region(measured.term) == "start":
            return 1.0
        return 0.7 / np.sqrt(1 + EDGE - measured.points.clocks**2)  # with a mean of 1

    def weigh(self, sizes: Mapping[str, float], refining: bool = False) -> None:
        """Errors in each column's w count relative to these `sizes`.

        At first every term counts as the smoothest error that it could leave. The weights for `refining` end
        more accurately, but under them a field that others drive never gets started.
        """
        self._sizes = sizes
        self._scales = [
            (m.term.emphasis * np.sqrt(self._crowding(m))) ** refining
            * m.relevance
            / (self.gain(m, sizes, ROUGHNESS**refining) * sizes[m.term.column])
            for m in self.measured
        ]
        self.errors = [
            np.nan_to_num(np.abs(m.residuals * scale), nan=1e3, posinf=1e3)
            for m, scale in zip(self.measured, self._scales, strict=True)
        ]
        self.misfits = {m.term: rms(e, m.points) for m, e in zip(self.measured, self.errors, strict=True)}

    def misfit_of(self, columns: Collection[str], sizes: Mapping[str, float] | None = None) -> float:
        """That of the worst of them, against other `sizes` if any are given."""
        squares = dict.fromkeys(self._problem.columns, 0.0)
        for term, misfit in self.misfits.items():
            squares[term.column] += (
                misfit * self._sizes[term.column] / (sizes or self._sizes)[term.column]
            ) ** 2
        return float(np.sqrt(max(squares[column] for column in columns)))

    @property
    def misfit(self) -> float:
        return self.misfit_of(self._problem.columns)

    def rows(self, count: int, columns: Collection[str]) -> list[Rows]:
        """Rows of these columns' terms, whose weighted loss is an unbiased estimate of the whole."""
        every = zip(self.measured, self.errors, self._scales, strict=True)
        own = [entry for entry in every if entry[0].term.column in columns]
        kinds = [measured.term.kind for measured, *_ in own]
        whole = sum(self.misfits[measured.term] for measured, *_ in own) or 1.0
        importance = []
        for measured, errors, scale in own:
            shares, kind = measured.points.shares, measured.term.kind
            density = _mixed(shares, [self._crowding(measured), *_cues(measured, errors, scale)])
            portion = ROWS[kind] / kinds.count(kind) + 0.5 * self.misfits[measured.term] / whole
            usable = np.isfinite(measured.residuals) + 1e-30
            importance.append(portion * usable * density)
        picked, chances = sampling.chosen(np.concatenate(importance), count, self._random)
        found = []
        for (measured, _, scale), among in zip(own, slices(map(len, importance)), strict=True):
            points, here = measured.points, (picked >= among.start) & (picked < among.stop)
            rows = Rows(measured.term, points, scale * np.sqrt(points.shares), measured.given)
            rows = rows[picked[here] - among.start]
            found.append(replace(rows, weights=rows.weights / np.sqrt(chances[here])))
        return [rows for rows in found if len(rows.points)]

    def anchors(self, columns: Collection[str]) -> np.ndarray:
        """Positions and clocks at which these columns' residuals are large, or their fields sharp."""
        own = [
            entry
            for entry in zip(self.measured, self.errors, self._scales, strict=True)
            if entry[0].term.column in columns
        ]
        points = sampling.joined([measured.points for measured, *_ in own])
        chances = np.concatenate(
            [(self.misfits[e[0].term] + 1e-30) * _mixed(e[0].points.shares, _cues(*e)) for e in own]
        )
        drawn = points[self._random.choice(len(points), sampling.ANCHORS, p=chances / chances.sum())]
        return np.c_[drawn.positions, drawn.clocks]
