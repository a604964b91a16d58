"""Turns time steps into MeshFields."""

import numpy as np
from scipy.interpolate import PPoly

from reference.recording import Recording
from reference.spectral.spaces import curved_cells
from reference.spectral.system import PRESSURE, CoupledSystem
from tumor_model.runs.representations.mesh import MeshFields, Piece

STRESS, LOAD = "#stress", "#load"


class Recorder:
    """The displacement is linear in its causes, so it is solved for their few modes, not at every step."""

    def __init__(self, system: CoupledSystem, accuracy: float) -> None:
        self._system, self.recording = system, Recording(system.space.comm, accuracy)

    def add(
        self, t: float, order: int, state: np.ndarray, stress: np.ndarray, load: np.ndarray | None
    ) -> None:
        columns = self._system.species(state) | {"p": state[PRESSURE], STRESS: stress}
        self.recording.add(float(t), order, columns if load is None else columns | {LOAD: load.ravel()})

    def fields(self, pieces: list[dict[str, Piece]]) -> MeshFields:
        """Given what the recording holds so far."""
        return MeshFields(curved_cells(self._system.space.mesh), list(map(self._in_cells, pieces)))

    def _in_cells(self, piece: dict[str, Piece]) -> dict[str, Piece]:
        space, elasticity = self._system.space, self._system.elasticity
        causes = [piece[name] for name in (STRESS, LOAD) if name in piece]
        forces = [elasticity.force_of(mode) for mode in piece[STRESS].modes.T]
        forces += [mode.reshape(2, -1) for load in causes[1:] for mode in load.modes.T]
        ux, uy = np.stack([elasticity.displacement(force) for force in forces], axis=1)
        course = PPoly(
            np.concatenate([cause.amplitudes.c for cause in causes], axis=2), causes[0].amplitudes.x
        )
        return {
            name: Piece(space.cellwise(own.modes.T), own.amplitudes)
            for name, own in piece.items()
            if name not in (STRESS, LOAD)
        } | {
            name: Piece(elasticity.space.cellwise(modes), course) for name, modes in (("ux", ux), ("uy", uy))
        }
