"""Halving boxes in space and time, until bounds show that a family of terms hides nothing in any of them."""

from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Self

import numpy as np

from tumor_model.domains import Domain
from tumor_model.equations.calculus import JUMPS, derivative
from tumor_model.equations.expression import TIME, Expr, Program, combine, walk
from tumor_model.equations.intervals import Bounds, bounds_of
from tumor_model.equations.terms import Family

MOST_BOXES = 400_000  # for one family: about a second's work, and more than any solver here could follow
# As shares of the duration: jumps are found to within the first, and the second is the shortest panel.
JUMP_MARGIN, BRIEFEST = 2e-14, 1e-12
NARROWEST = 1e-8  # of the domain's size
BESIDE = 0.1  # likewise: how far inside a term of a boundary condition is looked at too
# As shares of a term's own range: a box may hold the first, and less than the second counts as nothing.
MOST_CHANGE, FLAT_IN_TIME, FLAT_IN_SPACE = 0.6, 1e-10, 1e-7
# Width × steepest slope / change is 1 for a straight line, and large if the change is packed in one corner.
MOST_BEND = 2.5
# Boxes on an edge or a cusp never turn smooth. Together they may hold this share of the term's integral.
ROUGH_IN_TIME, ROUGH_IN_SPACE = 1e-12, 0.5


class TooSharp(Exception):
    """Bisection gave up at this box."""

    def __init__(self, centre: np.ndarray | None, time: float | None, crowded: bool) -> None:
        self.centre, self.time, self.crowded = centre, time, crowded


@dataclass(frozen=True)
class Boxes:
    """Cubes in space times spans of time, each for one term of a family."""

    term: np.ndarray
    centre: np.ndarray
    side: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def __len__(self) -> int:
        return len(self.term)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, part.name)[rows] for part in fields(self)))

    @classmethod
    def joined(cls, many: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(boxes, part.name) for boxes in many]) for part in fields(cls)))

    def halved_in_space(self) -> Self:
        corners = np.array(list(product((-0.25, 0.25), repeat=self.centre.shape[1])))
        copies = self[np.repeat(np.arange(len(self)), len(corners))]
        shifts = np.tile(corners, (len(self), 1)) * copies.side[:, None]
        return replace(copies, centre=copies.centre + shifts, side=copies.side / 2)

    def halved_in_time(self, duration: float) -> Self:
        """Near the middle, at a round binary share of the duration, so that all terms share their cuts."""
        spacing = duration * 2.0 ** np.floor(np.log2(0.51 * (self.end - self.start) / duration))
        cut = np.round((self.start + self.end) / 2 / spacing) * spacing
        return self.joined([replace(self, end=cut), replace(self, start=cut)])


class Bisection:
    """`part` keeps it to that part of the boundary."""

    def __init__(self, family: Family, domain: Domain, duration: float, part: str | None = None) -> None:
        self._family, self._domain, self._duration, self._part = family, domain, duration, part
        shape = family.shape
        used = {leaf.label for leaf in shape.leaves_of("coordinate")}
        self.timed, self.spatial = TIME in used, bool(used - {TIME})
        self._value = Program([shape])
        self._breaks = [part for part in walk([shape]) if part.op in (*JUMPS, "atan2")]
        self._program = Program([shape, *(derivative(shape, a) for a in (TIME, *domain.axes)), *self._breaks])
        self._least, self._most = np.full(family.count, np.inf), np.full(family.count, -np.inf)
        if part and self.spatial:
            # A term may be constant along its part, as any is at the end of an interval, but not across it.
            points, normals = domain.boundary_samples(4, part)
            for place in (*points, *(points - BESIDE * domain.size * normals)):
                self._look(self._whole(), np.tile(place, (family.count, 1)))

    def jumps(self) -> tuple[np.ndarray, np.ndarray]:
        """Terms, and times at which they jump or kink, in order."""
        found = [self._changes(switch) for switch in _switches(self._family.shape)]
        term, time = np.concatenate([np.zeros((2, 0)), *found], axis=1)
        order = np.lexsort((time, term))
        return term[order].astype(int), time[order]

    def boxes(self, term: np.ndarray, jumps: np.ndarray) -> tuple[Boxes, np.ndarray]:
        """Boxes that cover all, given the `jumps`, and which of them are not flat."""
        whole = self._whole()
        term, start = np.r_[whole.term, term], np.r_[whole.start, jumps]
        order = np.lexsort((start, term))
        term, start = term[order], start[order]
        end = np.where(np.diff(term, append=-1) == 0, np.roll(start, -1), self._duration)
        first = replace(whole[term], start=start, end=end)
        first = first[end - start >= BRIEFEST * self._duration]
        # Until its peak has been seen, a term's tails look large, and are cut finer than they need be.
        self._settle(first)
        return self._settle(first)

    def _whole(self) -> Boxes:
        count, domain = self._family.count, self._domain
        centres, ones = np.tile(domain.bounds.mean(axis=0), (count, 1)), np.ones(count)
        return Boxes(np.arange(count), centres, domain.size * ones, 0 * ones, self._duration * ones)

    def _changes(self, switch: Expr) -> np.ndarray:
        """The terms and the times at which a step or a floor changes, in two rows."""
        (level,) = switch.args
        inner = [part for part in walk([level]) if part.op in JUMPS]
        program = Program([level, derivative(level, TIME), *inner])
        plain = Program([level, level.args[0] if level.op in ("+", "-") else level])
        boxes, found = self._whole(), []
        while len(boxes):
            span, constants = boxes.end - boxes.start, self._constants(boxes)
            bounds, slope, *steps = bounds_of(
                program, constants | {TIME: Bounds(boxes.start, boxes.end)}, len(boxes)
            )
            # Where a level only touches zero, plain bounds leave ever more boxes in doubt.
            with np.errstate(all="ignore"):
                middle, operand = plain(constants | {TIME: boxes.start + span / 2})
                reach = np.where(sum(step.width for step in steps), np.inf, slope.magnitude * span)
                low, high = np.fmax(bounds.low, middle - reach), np.fmin(bounds.high, middle + reach)
            changing = np.floor(low) < np.floor(high) if switch.op == "floor" else (low < 0) & (high >= 0)
            located = (span < JUMP_MARGIN / 8 * self._duration) | (reach < 1e-16 * np.abs(operand))
            found.append(np.array([boxes.term, boxes.end])[:, changing & located])
            boxes = boxes[changing & ~located]
            if len(boxes) > MOST_BOXES / 4:
                raise TooSharp(None, float(boxes.start.min()), crowded=True)
            boxes = boxes.halved_in_time(self._duration)
        return np.concatenate(found, axis=1)

    def _settle(self, boxes: Boxes) -> tuple[Boxes, np.ndarray]:
        settled, lively = [], []
        ranges: list[np.ndarray] = []
        while len(boxes):
            value, by_time, by_space, rough = self._bounds(boxes)
            flat, smooth = self._judge(boxes, value, by_time + by_space)
            done = flat | (smooth & ~rough)
            columns = np.array([boxes.term, self._volume(boxes), value.low, value.high])
            if (rough := rough & ~flat).any():
                done |= (
                    rough & self._is_outlined(columns[:, rough], np.hstack([*ranges, columns]))[boxes.term]
                )
            settled.append(boxes[done])
            lively.append(~flat[done])
            ranges.append(columns[:, done])
            keep = ~done
            boxes = self._halved(boxes[keep], by_time[keep], by_space[keep], rough[keep])
            if len(boxes) + sum(map(len, settled)) > MOST_BOXES and len(boxes):
                raise self._too_sharp(boxes, crowded=True)
        return Boxes.joined(settled), np.concatenate(lively)

    def _bounds(self, boxes: Boxes) -> tuple[Bounds, np.ndarray, np.ndarray, np.ndarray]:
        """The value, the most that slopes in time and in space can change it, and where it is not smooth."""
        margin, half = JUMP_MARGIN * self._duration, boxes.side / 2
        inputs = self._constants(boxes) | {TIME: Bounds(boxes.start + margin, boxes.end - margin)}
        for axis, middle, limits in zip(
            self._domain.axes, boxes.centre.T, self._domain.bounds.T, strict=True
        ):
            inputs[axis] = Bounds(np.clip(middle - half, *limits), np.clip(middle + half, *limits))
        value, rate, *rest = bounds_of(self._program, inputs, len(boxes))
        slopes, breaks = rest[: self._domain.dimension], rest[self._domain.dimension :]
        with np.errstate(all="ignore"):
            by_time = rate.magnitude * (boxes.end - boxes.start)
            # Of a box that juts out of the domain, only the part within has entered the value's bounds.
            widths = (np.asarray(inputs[axis].width) for axis in self._domain.axes)  # type: ignore[union-attr]
            by_space = np.sum([slope.magnitude * w for slope, w in zip(slopes, widths, strict=True)], axis=0)
            rough = ~np.isfinite(value.width + by_time + by_space)
        for part, bounds in zip(self._breaks, breaks, strict=True):
            rough |= bounds.width > (6 if part.op == "atan2" else 0)
        return value, by_time, by_space, rough

    @np.errstate(all="ignore")
    def _look(self, boxes: Boxes, places: np.ndarray) -> None:
        """Widen each term's known range by its value at these places, in the middle of its boxes' times."""
        inputs = self._constants(boxes) | dict(zip(self._domain.axes, places.T, strict=True))
        (seen,) = self._value(inputs | {TIME: (boxes.start + boxes.end) / 2})
        seen = np.where(np.isfinite(seen), seen + np.zeros(len(boxes)), np.nan)
        np.fmin.at(self._least, boxes.term, seen)
        np.fmax.at(self._most, boxes.term, seen)

    def _judge(self, boxes: Boxes, value: Bounds, by_slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which boxes are flat, and which smooth, against the range that each term is known to have."""
        places = boxes.centre
        if self.spatial:
            places = self._domain.nearest(places, self._part) if self._part else self._domain.clip(places)
        self._look(boxes, places)
        with np.errstate(all="ignore"):
            change, known = value.width, np.maximum(self._most - self._least, 0)[boxes.term]
            least = (FLAT_IN_SPACE if self.spatial else FLAT_IN_TIME) * known
            flat = change <= np.maximum(least, 1e-14 * np.nan_to_num(value.magnitude, posinf=0) + 1e-300)
            # The further out in a tail, the less its shape matters.
            bend = MOST_BEND + np.log(known / change) / 2
            return flat, (change <= MOST_CHANGE * known) & (by_slopes <= bend * change)

    def _is_outlined(self, rough: np.ndarray, every: np.ndarray) -> np.ndarray:
        """For each term, whether its rough boxes hold little beside what surely stands out in it."""

        def totals(columns: np.ndarray, heights: np.ndarray) -> np.ndarray:
            return np.bincount(columns[0].astype(int), columns[1] * heights, self._family.count)

        with np.errstate(all="ignore"):
            term, _, low, high = every
            least, most = self._least[term.astype(int)], self._most[term.astype(int)]
            above, below = (totals(every, np.fmax(gap, 0)) for gap in (low - least, most - high))
            # Bounds on x/r are infinite at the origin, although its values are not.
            known = (self._most - self._least)[rough[0].astype(int)]
            unsure = totals(rough, np.where(np.isfinite(rough[3] - rough[2]), rough[3] - rough[2], 4 * known))
            sure = np.minimum(above, below)
            return (sure > 0) & (unsure <= (ROUGH_IN_SPACE if self.spatial else ROUGH_IN_TIME) * sure)

    def _halved(self, boxes: Boxes, by_time: np.ndarray, by_space: np.ndarray, rough: np.ndarray) -> Boxes:
        span, side = (boxes.end - boxes.start) / (self._duration or 1), boxes.side / self._domain.size
        in_time = in_space = np.ones(len(boxes), bool)
        if self.timed and self.spatial:
            in_time = np.where(rough, span >= side / 2, by_time >= by_space / 4)
            in_space = np.where(rough, side >= span / 2, by_space >= by_time / 4)
        in_time, in_space = in_time & self.timed, in_space & self.spatial
        if (spent := (in_time & (span < 2 * BRIEFEST)) | (in_space & (side < NARROWEST))).any():
            raise self._too_sharp(boxes[spent], crowded=False)
        whole_space, both = boxes[~in_space], boxes[in_time & in_space].halved_in_time(self._duration)
        cut = self._touching(Boxes.joined([boxes[~in_time], both]).halved_in_space())
        return Boxes.joined([whole_space.halved_in_time(self._duration), cut])

    def _touching(self, boxes: Boxes) -> Boxes:
        if not len(boxes):
            return boxes
        domain, radius = self._domain, 0.501 * boxes.side * np.sqrt(self._domain.dimension)
        doubtful = np.ones(len(boxes), bool) if self._part else ~domain.contains(boxes.centre)
        doubtful[doubtful] = domain.distance(boxes.centre[doubtful], self._part or "all") > radius[doubtful]
        return boxes[~doubtful]

    def _volume(self, boxes: Boxes) -> np.ndarray:
        across = (boxes.side / self._domain.size) ** (self._domain.dimension - bool(self._part))
        return across * (boxes.end - boxes.start) if self.timed else across

    def _constants(self, boxes: Boxes) -> dict[str, np.ndarray | Bounds]:
        return {name: values[boxes.term] for name, values in self._family.constants.items()}

    def _too_sharp(self, boxes: Boxes, crowded: bool) -> TooSharp:
        first = np.lexsort((boxes.start, boxes.side))[0]
        centre = self._domain.clip(boxes.centre[first : first + 1])[0] if self.spatial else None
        return TooSharp(centre, float(boxes.start[first]) if self.timed else None, crowded)


def _switches(shape: Expr) -> list[Expr]:
    """Steps and floors in time alone, which change wherever the shape jumps or kinks."""
    found = []
    for part in walk([shape]):
        if [leaf.label for leaf in part.leaves_of("coordinate")] == [TIME]:
            if part.op in JUMPS:
                found.append(part)
            elif part.op in ("abs", "min", "max"):
                found.append(combine("step", combine("-", *part.args) if part.args[1:] else part.args[0]))
    return found
