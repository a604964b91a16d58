"""What a solution holds must change by what is made, less what leaves: each column's budget.

With a weight w, d/dt ∫w A = ∫w S − ∫∇w·F + ∮w F·n. The weight is 1, but falls to 0 towards any part of the
boundary where the flux is not given, since a solution's slopes on the boundary are its least accurate part.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from tumor_model.domains.domain import NODES_ACROSS
from tumor_model.domains.rules import Rule, gauss_panels
from tumor_model.equations.calculus import partial
from tumor_model.equations.expression import ZERO, Expr, field
from tumor_model.equations.windows import ActiveWindows
from tumor_model.runs.solution import Solution
from tumor_model.runs.triggers import triggered_times

NODES = 4  # Gauss times in a panel
# What transport moves from place to place cancels in the total only as well as the quadrature is exact.
QUADRATURE_ERROR = 0.02
SLOPE_ERROR = 0.1  # of terms in slopes, which coarse cells hold, and integrate over the ramp, only roughly
INTERPOLATION_ERROR = 0.5  # of the pointwise misfit to a start or an event, which largely cancels too
RAMP = 0.15  # of the domain's size: the weight rises from 0 to 1 over this
UNSEEN = 0.25  # of the spacing of a solution's own points: narrower windows get points of their own
MOST_UNSEEN, MOST_ON_BOUNDARY = 4000, 4000
VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class ColumnBudget:
    """One column over panels of time. Amounts are means over the domain."""

    unexplained: np.ndarray  # the gain that no term accounts for, beyond the error of the quadrature
    size: np.ndarray  # the root mean square of what is stored, or else of the terms that balance
    growth: np.ndarray  # the log of the factor by which an error grows over the panel
    off_boundary: np.ndarray  # how far it is from its given boundary values, over its largest value


class Budgets:
    def __init__(self, solution: Solution, triggers: bool = False) -> None:
        """With `triggers`, it also looks for brief terms that the solution's own fields set off."""
        self._solution, self._problem = solution, solution.case.problem
        problem, domain = self._problem, solution.case.domain
        own, weights = solution.quadrature()
        inputs = [part for balance in problem.balances.values() for part in balance.parts]
        inputs += [*problem.initial.values(), *{jump for e in problem.events for jump in e.jumps.values()}]
        given = [condition.given for condition in problem.conditions]
        values = self._typical_values([*inputs, *given], own)
        inside, outside = (ActiveWindows(some, values, domain, problem.duration) for some in (inputs, given))
        sources = [balance.source for balance in problem.balances.values()]
        triggered = triggered_times(solution, sources) if triggers else ()
        self.cuts = np.unique(np.r_[inside.cuts, outside.cuts, triggered])  # panels must end at these times
        unseen, shares = self._unseen(inside, own, weights)
        self._points, self._weights, self._own = np.r_[own, unseen], np.r_[weights, shares], len(own)
        self._narrowest = outside.sides.min(initial=np.inf)
        self.columns = [column for column in problem.columns if self._has_budget(column)]
        self._ramps: dict[tuple[str, ...], tuple[np.ndarray, np.ndarray]] = {}

    def over(self, starts: np.ndarray, ends: np.ndarray) -> dict[str, ColumnBudget]:
        """For panels that hold no event but at their start. A steady problem has one, from 0 to 0."""
        count = max(1, VALUES_AT_ONCE // ((NODES + 2) * len(self._points)))
        blocks = [self._over(starts[i : i + count], ends[i : i + count]) for i in range(0, len(ends), count)]
        return {c: ColumnBudget(*np.hstack([block[c] for block in blocks])) for c in self.columns}

    def unexplained_at(self, times: np.ndarray, column: str, wanted: Expr) -> np.ndarray:
        """What the column holds at `times` beyond `wanted`, which is taken just before them."""
        storage = self._problem.balances[column].storage
        if storage.leaves_of("field") != [field(column)]:  # other fields may shift it at once
            return np.zeros(len(times))
        found, count = [], max(1, VALUES_AT_ONCE // len(self._points))
        for some in np.split(times, range(count, len(times), count)):
            values, capacity = self._compute([field(column), partial(storage, field(column))], some)
            misfit = (values - self._compute([wanted], np.nextafter(some, 0))[0]) * capacity
            found.append(self._beyond_margin(misfit * self._ramp(column)[0], INTERPOLATION_ERROR))
        return np.concatenate(found) / (1 - INTERPOLATION_ERROR)

    def _over(self, starts: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
        nodes, shares = gauss_panels([0, 1], NODES)
        times = np.c_[starts, starts[:, None] + np.outer(ends - starts, nodes), np.nextafter(ends, 0)]
        spans = np.ones(1) if self._problem.steady else ends - starts
        steps = spans[:, None] * np.r_[0, shares, 0]
        wanted = {column: self._terms(column) for column in self.columns}
        varying = list({term: None for terms in wanted.values() for term in terms})
        values = dict(zip(varying, self._compute(varying, times.ravel()), strict=True))
        crossing = self._on_boundary(times, steps)
        return {
            column: self._entries(
                column, [values[term].reshape(*times.shape, -1) for term in terms], steps, crossing[column]
            )
            for column, terms in wanted.items()
        }

    def _terms(self, column: str) -> list[Expr]:
        balance, own = self._problem.balances[column], field(column)
        rates = [partial(balance.storage, own), partial(balance.source, own)]
        diffusivity = partial(balance.flux[0], field(column, "x"))
        flux = balance.flux if self._closed_parts(column) else ()
        return [own, balance.storage, balance.source, *rates, diffusivity, *flux]

    def _entries(
        self, column: str, terms: list[np.ndarray], steps: np.ndarray, crossing: np.ndarray
    ) -> np.ndarray:
        """`terms` are by panel, time and point, and `steps` the weights of those times."""
        balance, (ramp, slopes), own = self._problem.balances[column], self._ramp(column), self._own
        weights, spans = self._weights[:own], steps.sum(axis=1)
        values, storage, source, capacity, feedback, diffusivity, *flux = terms
        entered, boundary_margin, boundary_feedback, misfit = crossing

        def summed(rates: np.ndarray) -> np.ndarray:
            return np.einsum("pt,ptn->pn", steps, rates)

        def mean(local: np.ndarray) -> np.ndarray:
            return local[:, :own] @ weights

        made = summed(source)
        spread = sum(summed(entry) * slope for entry, slope in zip(flux, slopes, strict=False))
        moved = (storage[:, -1] - storage[:, 0] - made) * ramp + spread
        # Slopes are less accurate than values, even where their terms cancel at each point.
        sloped = mean(np.abs(spread + 0 * made) + (np.abs(made) if balance.source.order else 0))
        margin = boundary_margin + SLOPE_ERROR * sloped
        unexplained = self._beyond_margin(moved, QUADRATURE_ERROR * balance.has_flux, entered, margin)

        middle = np.abs(values[:, NODES // 2])
        response = mean(summed(feedback) * middle) + boundary_feedback
        drainage = mean(np.abs(summed(diffusivity)) * middle) / (RAMP * self._problem.domain.size) ** 2
        off_boundary = misfit / (np.abs(values).max() or np.inf) / spans
        if not balance.evolves:
            size = mean(np.abs(made)) + np.abs(response) + drainage + sloped
            return np.array([unexplained, size, 0 * size, off_boundary])
        # Where other fields fill most of the store, this one's error is measured against its own part.
        stored = storage if balance.storage.leaves_of("field") == [field(column)] else capacity * values
        first, last = (np.sqrt(mean(stored[:, end] ** 2)) for end in (0, -1))
        with np.errstate(all="ignore"):
            held = mean(np.abs(capacity[:, NODES // 2]) * middle)
            growth = np.nan_to_num((response - drainage * bool(flux)) / held)
            # Other fields can check what one field's own feedback would let grow.
            growth = np.fmin(growth, np.clip(np.nan_to_num(np.log(last / first)), 0, 50))
        return np.array([unexplained, np.hypot(first, last) / np.sqrt(2), growth, off_boundary])

    def _beyond_margin(
        self, gains: np.ndarray, share: float, entered: np.ndarray | float = 0, margin: np.ndarray | float = 0
    ) -> np.ndarray:
        """The total of `gains` at the points, less what `entered`, beyond its margin of error."""
        own, unseen = np.split(gains, [self._own], axis=1)
        weights, shares = np.split(self._weights, [self._own])
        whole = _shrunk(own @ weights - entered, share * np.abs(own) @ weights + margin)
        # Between the solution's own points, nothing may exceed what is found at them by much.
        return whole + _shrunk(unseen @ shares, 2 * np.abs(own).max(axis=1) * shares.sum())

    def _on_boundary(self, times: np.ndarray, steps: np.ndarray) -> dict[str, np.ndarray]:
        """By panel: what enters, its margin of error, its feedback, and the misfit to given values."""
        domain = self._problem.domain
        found = {column: np.zeros((4, len(times))) for column in self.columns}
        for part in domain.parts:
            conditions = [c for c in self._problem.conditions if c.part == part and c.column in found]
            conditions = [c for c in conditions if c.kind == "value" or c.given is not ZERO]
            if not conditions:
                continue
            points, normals, weights = domain.boundary(part, self._fineness())
            terms = [(field(c.column), c.given, partial(c.given, field(c.column))) for c in conditions]
            flat = self._solution.compute(sum(terms, ()), points, times.ravel(), normals)
            arrays = np.reshape(flat, (len(conditions), 3, *times.shape, -1))
            for condition, (values, given, feedback) in zip(conditions, arrays, strict=True):
                entry = found[condition.column]
                if condition.kind == "value":  # the median passes over corners where given values clash
                    entry[3] += (steps * np.median(np.abs(values - given), axis=2)).sum(axis=1)
                elif part not in self._closed_parts(condition.column):
                    closed = self._closed_parts(condition.column)
                    shares = weights * self._rise(points, closed)[0] / domain.measure
                    entering = np.einsum("pt,ptn->pn", steps, given)
                    entry[0] += entering @ shares
                    entry[1] += QUADRATURE_ERROR * np.abs(entering) @ shares
                    entry[2] += np.einsum("pt,ptn,n->p", steps, feedback * np.abs(values), shares)
        return found

    def _fineness(self) -> float:
        """Of the rule on the boundary: enough for the narrowest window there, up to a limit."""
        domain = self._problem.domain
        across = NODES_ACROSS[domain.dimension]
        most = (MOST_ON_BOUNDARY / 4) ** (1 / max(domain.dimension - 1, 1)) / across
        return min(max(1.0, 2 * domain.size / across / self._narrowest), most)

    def _closed_parts(self, column: str) -> tuple[str, ...]:
        """Those towards which the weight falls: the flux is not given, or too narrow to integrate."""
        domain = self._problem.domain
        coarse = domain.dimension > 1 and domain.size / NODES_ACROSS[domain.dimension] > (
            self._narrowest * self._fineness()
        )
        return tuple(
            c.part
            for c in self._problem.conditions
            if c.column == column and (c.kind == "value" or (coarse and c.given.leaves_of("coordinate")))
        )

    def _ramp(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        if (parts := self._closed_parts(column)) not in self._ramps:
            self._ramps[parts] = self._rise(self._points, parts)
        return self._ramps[parts]

    def _rise(self, points: np.ndarray, parts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The weight, and its slope along each axis."""
        domain = self._problem.domain
        width, weight, slopes = RAMP * domain.size, np.ones(len(points)), np.zeros(points.T.shape)
        for part in parts:
            away = (points - domain.nearest(points, part)).T
            distance = np.linalg.norm(away, axis=0)
            rest = np.maximum(1 - distance / width, 0)
            slopes = slopes * (1 - rest**3) + weight * 3 * rest**2 / width * away / (distance + 1e-300)
            weight = weight * (1 - rest**3)
        return weight, slopes

    def _has_budget(self, column: str) -> bool:
        """A constraint, such as div(u) = 0, says nothing of the size of its own field."""
        balance = self._problem.balances[column]
        inputs = [balance.source, *(c.given for c in self._problem.conditions if c.column == column)]
        holds_itself = any(leaf.label == column for part in balance.parts for leaf in part.leaves_of("field"))
        return holds_itself and (balance.evolves or any(part is not ZERO for part in inputs))

    def _unseen(self, windows: ActiveWindows, points: np.ndarray, weights: np.ndarray) -> Rule:
        domain = self._problem.domain
        nearest = KDTree(points).query(windows.centres)[1]
        spacing = (weights[nearest] * domain.measure) ** (1 / domain.dimension)
        narrow = np.flatnonzero(windows.sides < UNSEEN * spacing)
        corners = np.array(list(product((-(12**-0.5), 12**-0.5), repeat=domain.dimension)))
        inner = (windows.centres[narrow, None] + corners * windows.sides[narrow, None, None]).reshape(
            -1, domain.dimension
        )
        shares = np.repeat(windows.sides[narrow] ** domain.dimension, len(corners)) / len(corners)
        kept = np.random.default_rng(0).permutation(len(inner))[:MOST_UNSEEN]
        scale = max(1, len(inner) / MOST_UNSEEN) / domain.measure
        kept = kept[domain.contains(inner[kept])]
        return inner[kept], shares[kept] * scale

    def _typical_values(self, expressions: list[Expr], points: np.ndarray) -> dict[str, float]:
        some = points[:: max(1, len(points) // 64)]
        fields = self._solution.on_grid(some, [0, self._solution.time_reached / 2])
        values = {leaf.key: 1.0 for expression in expressions for leaf in expression.leaves}
        values |= {column: float(np.abs(samples).max()) or 1.0 for column, samples in fields.items()}
        return values | dict(self._problem.constants)

    def _compute(self, expressions: Sequence[Expr], times: np.ndarray) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return self._solution.compute(expressions, self._points, times)


def _shrunk(values: np.ndarray, margin: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.maximum(np.abs(values) - margin, 0)
