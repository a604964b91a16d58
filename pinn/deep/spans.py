"""Where the windows of time begin and end."""

from dataclasses import replace

import numpy as np

from tumor_model.equations.problem import Problem
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.runs.representations.deep import DeepWindow, Span

MOST_PANELS = 14  # a window is at most so many times the shortest panel of a sharp input inside it
AFTERMATH = 1e-4  # of the duration
GROWTHS = 1.1, 1.5  # the least and the most that is expected, of one window over the last


class Schedule:
    """A window ends at each of `restarts`, the last of which is the `horizon`."""

    def __init__(self, problem: Problem) -> None:
        sharp = sharp_inputs(problem)
        self._edges = sharp.time_edges
        self.restarts = sharp.restarts(problem)
        if problem.events and problem.events[-1].time == problem.duration:
            # The fields after it need a window of their own.
            self.restarts = np.r_[self.restarts, problem.duration * (1 + AFTERMATH)]
        self.horizon = float(self.restarts[-1])

    def end(self, start: float, length: float) -> float:
        """About `length` on, but not past a restart or over a pulse, and leaving no sliver."""
        stop = self.restarts[np.searchsorted(self.restarts, start, side="right")]
        edges = self._edges[np.searchsorted(self._edges, start, side="right") - 1 :]
        # It may always run up to a panel, and into it if the panel is long enough.
        length = min(length, np.maximum(edges[:-1] - start, MOST_PANELS * np.diff(edges)).min(initial=np.inf))
        pieces = (stop - start) / length
        return float(stop if pieces < 1.25 else start + (stop - start) / 2 if pieces < 2 else start + length)

    def windows_left(self, span: Span, before: Span | None) -> float:
        """A guess, with this one."""
        growth = np.clip(span.length / before.length, *GROWTHS) if before else GROWTHS[1]
        stop = self.restarts[np.searchsorted(self.restarts, span.start, side="right")]
        lengths = (self.restarts[-1] - span.end) / span.length
        growing = np.log1p(lengths * (growth - 1) / growth) / np.log(growth)
        return float(
            1
            + growing
            + np.sum(self.restarts[:-1] >= stop)
            + np.sum(self._edges[:-1] > span.end) / MOST_PANELS
        )


def moved(window: DeepWindow, span: Span, first: float, last: float, dimension: int) -> DeepWindow:
    """Over `span`, the networks run through what they gave from their clock's `first` to its `last`."""
    networks = []
    for network in window.networks:
        (matrix, biases), *later = network.layers
        timed = matrix.copy()
        timed[dimension] *= (last - first) / 2
        layers = [(timed, biases + matrix[dimension] * (first + last) / 2), *later]
        networks.append(replace(network, layers=layers))
    return DeepWindow(span, networks)
