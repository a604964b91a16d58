"""Candidate points: half of them even, and half near where the residuals were large."""

from dataclasses import dataclass

import numpy as np

from tumor_model.domains import Domain

ANCHORS = 128
NARROWEST, WIDEST = 0.008, 0.25  # half-widths of the boxes about anchors, of a network input's range of ±1


@dataclass(frozen=True)
class Points:
    positions: np.ndarray  # (count, dimension)
    clocks: np.ndarray  # from −1 to 1 over the window
    shares: np.ndarray  # of the whole region, for which each stands
    normals: np.ndarray

    def __len__(self) -> int:
        return len(self.clocks)

    def __getitem__(self, rows: np.ndarray | slice) -> "Points":
        return Points(*(part[rows] for part in vars(self).values()))


def joined(groups: list[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*(vars(group).values() for group in groups), strict=True)))


def inside(
    domain: Domain, count: int, anchors: np.ndarray, random: np.random.Generator, clock: float | None = None
) -> Points:
    """`anchors` has rows of a position and a clock. With a `clock`, all points are at that time."""
    even = count // 2 if len(anchors) else count
    places = np.c_[domain.samples(even, random), random.uniform(-1, 1, even)]
    density = np.full(even, float(even))
    if len(anchors):
        anchors = np.resize(random.permutation(anchors), (ANCHORS, anchors.shape[1]))
        reach = np.r_[np.ptp(domain.bounds, axis=0) / 2, 1.0]
        halves = np.exp(random.uniform(np.log(NARROWEST), np.log(WIDEST), (ANCHORS, 1))) * reach
        halves[:, -1] = np.sqrt(halves[:, -1])  # what is thin in space usually lasts
        if clock is not None:
            anchors, halves[:, -1] = np.c_[anchors[:, :-1], np.zeros(ANCHORS)], 1
        each = (count - even) // ANCHORS
        near = (anchors + halves * random.uniform(-1, 1, (each, *anchors.shape))).reshape(-1, len(reach))
        places = np.r_[places, near[domain.inside(near[:, :-1]) & (np.abs(near[:, -1]) <= 1)]]
        covered = np.ones((len(places), ANCHORS), dtype=bool)
        for place, anchor, half in zip(places.T, anchors.T, halves.T, strict=True):
            covered &= np.abs(place[:, None] - anchor) <= half
        density = even + each * 2 * domain.measure * (covered @ (1 / np.prod(2 * halves, axis=1)))
    clocks = places[:, -1] if clock is None else np.full(len(places), clock)
    return Points(places[:, :-1], clocks, 1 / density, np.zeros_like(places[:, :-1]))


def on_part(domain: Domain, part: str, count: int, random: np.random.Generator) -> Points:
    positions, normals = domain.boundary_samples(count, part, random)
    return Points(positions, random.uniform(-1, 1, count), np.full(count, 1 / count), normals)


def at_middle(domain: Domain, count: int, random: np.random.Generator) -> Points:
    positions = domain.clip(domain.bounds.mean(axis=0)[None]).repeat(count, axis=0)
    return Points(positions, random.uniform(-1, 1, count), np.full(count, 1 / count), 0 * positions)


def chosen(importance: np.ndarray, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Exactly `count` different rows, and the chance that each had, in proportion to its `importance`."""
    order = np.argsort(-importance)
    ranked = importance[order]
    levels = np.cumsum(ranked[::-1])[::-1][:count] / (count - np.arange(count))
    chances = np.minimum(1, importance / levels[np.argmax(ranked[:count] <= levels * (1 + 1e-12))])
    order = random.permutation(len(chances))
    marks = np.cumsum(chances[order])
    rows = order[
        np.searchsorted(marks * (count / marks[-1]), np.arange(count) + random.uniform(0.001, 0.999))
    ]
    return rows, chances[rows]
