"""The few numbers that describe a disk mesh."""

from dataclasses import dataclass

import numpy as np

from tumor_model.errors import InputError


@dataclass(frozen=True)
class RingLayout:
    """An O-grid of the unit disk: a square core inside the first circle, then rings one cell thick."""

    radii: tuple[float, ...]  # of the circles, rising to 1
    sectors: int = 8  # cells around each ring

    def __post_init__(self) -> None:
        if not self.radii or self.radii[-1] != 1 or not (np.diff([0, *self.radii]) > 0).all():
            raise InputError(f"ring radii must rise from above 0 to 1, not {self.radii}")
        if self.sectors < 8 or self.sectors % 4:
            raise InputError(f"the sector count must be a multiple of 4 from 8 up, not {self.sectors}")

    @property
    def transition_layers(self) -> int:
        """Layers of cells between the square core and the first circle."""
        return self.sectors // 8

    @property
    def cell_count(self) -> int:
        return (self.sectors // 4) ** 2 + self.sectors * (self.transition_layers + len(self.radii) - 1)

    def refined(self, factor: int) -> "RingLayout":
        """Every cell split `factor` times in each direction."""
        rings = len(self.radii) - 1
        radii = np.interp(np.arange(rings * factor + 1) / factor, np.arange(rings + 1), self.radii)
        return RingLayout(tuple(radii.tolist()), self.sectors * factor)
