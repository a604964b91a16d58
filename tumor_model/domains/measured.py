"""What the shapes that come from files share."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool, StrictStr

from tumor_model.domains.domain import NODES_ACROSS, Description, Domain, Number
from tumor_model.domains.rules import Rule

type Matrix = tuple[tuple[Number, ...], ...]


class ShapeFile(Description):
    """The keys in a case file. What is read becomes a MeasuredDomain, which needs the file no more."""

    shape: str
    file: Path
    scale: Annotated[Number, Field(gt=0)] = 1  # multiplies the file's coordinates
    centred: StrictBool = False  # moves the centroid to the origin


class MeasuredDomain(Domain):
    name: StrictStr  # of the file, for messages only
    to_scan: Matrix  # 4 × (dimension + 1): from the domain's coordinates to those of scans that overlay it

    @property
    @abstractmethod
    def surface(self) -> Any:
        """Its boundary, which knows its `bounds` and the measure that it has `enclosed`."""

    @property
    def bounds(self) -> np.ndarray:
        return self.surface.bounds.copy()

    @property
    def measure(self) -> float:
        return self.surface.enclosed

    @abstractmethod
    def _depth(self, points: np.ndarray) -> np.ndarray:
        """The distance to the boundary, at least near it. Negative outside."""

    @property
    def phrase(self) -> str:
        return f"the {self.shape} {self.name}"

    def __repr_args__(self) -> Any:
        return [("name", self.name)]

    def _rule(self, fineness: float) -> Rule:
        from tumor_model.domains.cut_cells import cut_cell_rule

        fullness = (self.measure / np.ptp(self.bounds, axis=0).prod()) ** (1 / self.dimension)
        across = NODES_ACROSS[self.dimension] * fineness / max(fullness, 0.25)
        points, weights = cut_cell_rule(self._depth, self.bounds, max(across, 4))
        return self.clip(points), weights
