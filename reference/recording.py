"""Compressing time steps as they arrive, so that memory follows the compressed size."""

from collections.abc import Mapping

import numpy as np
from mpi4py import MPI
from scipy.interpolate import PPoly

from reference.bdf import ORDER
from reference.journal import SavedState
from tumor_model.runs.representations.mesh import Piece

STEPS_PER_PIECE = 60


class Recording:
    """Keeps every snapshot of every column to the relative `accuracy`."""

    def __init__(self, comm: MPI.Comm, accuracy: float) -> None:
        self._comm, self._accuracy = comm, accuracy
        self._pieces: list[dict[str, Piece]] = []
        self._snapshots: list[tuple[float, int, Mapping[str, np.ndarray]]] = []
        self._start = 0  # the snapshots before this one only support the first polynomials
        self.reached, self.steps = 0.0, 0

    def add(self, t: float, order: int, columns: Mapping[str, np.ndarray]) -> None:
        """Values at this rank's nodes. `order` is that of the step that led to them, or 0 after a restart."""
        if not order or len(self._snapshots) > self._start + STEPS_PER_PIECE:
            self._pieces = self.so_far()
            self._snapshots = self._snapshots[-ORDER:] if order else []
            self._start = max(len(self._snapshots) - 1, 0)
        self._snapshots.append((t, order, columns))
        self.reached, self.steps = t, self.steps + bool(order)

    def so_far(self) -> list[dict[str, Piece]]:
        """In order of time, with modes of shape (this rank's nodes, modes)."""
        if not self._snapshots:
            return list(self._pieces)
        times, orders, values = zip(*self._snapshots, strict=True)
        weights = _interpolation(np.array(times), orders, self._start)
        latest = {c: self._compressed(np.array([v[c] for v in values]), weights) for c in values[0]}
        return [*self._pieces, latest]

    @property
    def has_snapshots(self) -> bool:
        return bool(self._snapshots)

    def saved(self, pieces: list[dict[str, Piece]]) -> SavedState:
        """Given what it holds `so_far`."""
        arrays = [
            {c: (p.modes, p.amplitudes.c, p.amplitudes.x) for c, p in piece.items()} for piece in pieces
        ]
        return {"pieces": arrays, "reached": self.reached, "steps": self.steps}

    def resume(self, saved: SavedState) -> None:
        """The next snapshot must be a restart."""
        self.reached, self.steps = saved["reached"], saved["steps"]
        self._pieces = [
            {column: Piece(modes, PPoly(*course)) for column, (modes, *course) in piece.items()}
            for piece in saved["pieces"]
        ]

    def _compressed(self, rows: np.ndarray, weights: PPoly) -> Piece:
        sizes = np.sqrt(self._comm.allreduce(np.einsum("sn,sn->s", rows, rows)))[:, None] + 1e-150
        rows /= sizes
        # The SVD of the ranks' stacked triangular factors has the singular values of all the rows.
        triangles = np.concatenate(self._comm.allgather(np.linalg.qr(rows.T, mode="r")))
        _, strengths, patterns = self._comm.bcast(np.linalg.svd(triangles, full_matrices=False))
        patterns = patterns[: max(1, int(np.sum(strengths > self._accuracy)))]
        return Piece(rows.T @ patterns.T, PPoly(weights.c @ (sizes * patterns.T), weights.x))


def _interpolation(times: np.ndarray, orders: tuple[int, ...], start: int) -> PPoly:
    """The weight of each snapshot against time, by the polynomials that the steps themselves used."""
    if times.size == 1:
        return PPoly(np.ones((1, 1, 1)), np.repeat(times, 2))
    weights = np.zeros((ORDER + 1, times.size - 1 - start, times.size))
    for interval, end in enumerate(range(start + 1, times.size)):
        order, size = orders[end], times[end] - times[end - 1]
        stencil = slice(end - order, end + 1)
        powers = np.linalg.inv(np.vander((times[stencil] - times[end - 1]) / size))
        weights[ORDER - order :, interval, stencil] = powers / size ** np.arange(order, -1, -1).reshape(-1, 1)
    return PPoly(weights, times[start:])
