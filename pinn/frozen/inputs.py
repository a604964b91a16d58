"""What the formulas ask of the network before it trains: where windows end, and what its points must see."""

from collections.abc import Sequence

import numpy as np

from pinn.frozen.edges import edges_of
from tumor_model.equations.expression import TIME, ZERO, Program, field, substitute
from tumor_model.equations.sharpness import BOXES_A_CELL, Feature, sharp_inputs
from tumor_model.equations.signs import nonnegative
from tumor_model.errors import InputError
from tumor_model.library.tissue.case import TissueCase

# Of a species' scale. One that is fed from outside can rise from nothing, as on the tail of a dose,
# faster than any window can follow. Below this, its errors are absolute.
FAINT = 1e-16
NARROW = 0.2  # of the radius: a wider input is no likely cause of a refusal
ANGLES_TRIED, CIRCLES_AT_ONCE = 768, 512  # enough angles to ask for more harmonics than any network has
NO_WAVE = 1e-9  # of the largest wave on a circle


class Inputs:
    def __init__(self, case: TissueCase) -> None:
        problem, species = case.problem, case.model.species_names
        self.sharp, self._radius = sharp_inputs(problem), case.length_scale
        self.stops = self.sharp.time_edges
        self.events = {event.time: event for event in problem.events}
        read = {
            leaf.label for e in problem.events for new in e.jumps.values() for leaf in new.leaves_of("field")
        }
        if others := sorted(read.difference(species)):
            raise InputError(
                f"an event reads {others[0]}, and in the fast PINN they read only species: use --solver fem"
            )
        self.restarts = self.sharp.restarts(problem)
        radii = np.union1d(
            np.linspace(0, 1, 1001), np.hypot(*self.sharp.places[0].T).clip(0, self._radius) / self._radius
        )
        self.edges = edges_of(case, radii)
        self.nonnegative = nonnegative(problem).intersection(species)
        sources = {name: substitute(problem.balances[name].source, {field(name): ZERO}) for name in species}
        self.floors = {name: 0.0 if source is ZERO else FAINT for name, source in sources.items()}

    def cells(self, radii: np.ndarray) -> np.ndarray:
        """At each of these ascending radii of the unit disk, the widest cell that sees what is beside it."""
        points, sizes = (part / self._radius for part in self.sharp.places)
        widest, outer = np.full(radii.size, np.inf), np.searchsorted(radii[:-1], np.hypot(*points.T))
        for side in (outer, np.maximum(outer - 1, 0)):
            np.minimum.at(widest, side, sizes)
        return widest

    def angles(self) -> float:
        """How many even angles see every input. A ring about the centre needs none, however thin."""
        needed = 0.0
        for feature in self.sharp.features:
            enough = 2 * np.pi * np.hypot(*feature.points.T) * BOXES_A_CELL / feature.sizes
            waiting = np.argsort(-enough)
            while (waiting := waiting[enough[waiting] > needed]).size and needed < ANGLES_TRIED / 2:
                rows, waiting = waiting[:CIRCLES_AT_ONCE], waiting[CIRCLES_AT_ONCE:]
                if _highest_wave(feature, rows, np.arange(3.0)).any():  # three angles spare most rings
                    waves = _highest_wave(feature, rows, np.arange(ANGLES_TRIED) * 2 * np.pi / ANGLES_TRIED)
                    needed = max(needed, np.minimum(waves, enough[rows]).max())
        return needed

    def moved(self, edges: Sequence[float], other: "Inputs") -> np.ndarray:
        """The windows of a nearby case, moved with its restarts. There are none if they would not fit."""
        old, new = other.restarts, self.restarts
        if old.size != new.size or other.stops.size != self.stops.size:
            return np.empty(0)
        fitting = np.allclose(np.interp(other.stops, old, new), self.stops, rtol=1e-12, atol=0)
        return np.interp(edges, other.stops, self.stops) if fitting else np.empty(0)

    @property
    def narrowest(self) -> str:
        """Words for a refusal, if any input is narrow in space or has a ragged edge."""
        narrow = self.sharp.places[1].min(initial=np.inf) < NARROW * self._radius
        causes = [self.sharp.describe_place()] if narrow else []
        if self.edges.ragged:
            causes.append(f"{self.edges.ragged} jumps along a line: smooth its step, as with tanh")
        return f" ({'; '.join(causes)})" if causes else ""


def _highest_wave(feature: Feature, rows: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """On the circle through each of these points. The point itself is among the samples, so no spot hides."""
    circles = (feature.points[rows] @ [1, 1j])[:, None] * np.exp(1j * turns)
    inputs = {name: values[rows, None] for name, values in feature.constants.items()}
    inputs |= {"x": circles.real, "y": circles.imag, TIME: feature.spans[rows].mean(axis=1, keepdims=True)}
    with np.errstate(all="ignore"):
        (values,) = Program([feature.shape])(inputs)
    waves = np.abs(np.fft.rfft(np.nan_to_num(values, posinf=0, neginf=0)))
    present = waves > NO_WAVE * waves.max(axis=1, keepdims=True)
    return (present * np.arange(waves.shape[1])).max(axis=1)
