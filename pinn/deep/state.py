"""All that training needs to go on, and its form in a run file."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from pinn.deep.loss import Group
from pinn.deep.optimiser import FIRST_DAMPING
from pinn.deep.sizes import Sizes
from tumor_model import Solution
from tumor_model.runs.representations import Arrays
from tumor_model.runs.representations.deep import DeepFields, DeepWindow, FieldNetwork


@dataclass
class Block:
    """A group of networks, and how their training is going."""

    group: Group
    damping: float = FIRST_DAMPING
    history: list[float] = field(default_factory=list)  # its rows' misfit after each round at these widths
    pace: float = 0.0  # what its last round cost
    spent: float = 0.0


@dataclass
class WindowState:
    window: DeepWindow
    previous: DeepWindow | None  # from which it starts
    sizes: Sizes
    anchors: np.ndarray  # positions and clocks at which the residuals were large
    blocks: list[Block]
    amplification: dict[str, dict[str, float]] = field(default_factory=dict)  # by kind of term and column
    history: list[float] = field(default_factory=list)  # the misfit in each round under this loss
    misfit: float = np.inf  # when it was last measured
    closed: float = np.inf  # the misfit at the end of its last pass
    paid: float = 0.0  # for it, up to then
    cuts: int = 0  # how often it was shortened
    refining: bool = False  # whether it has been roughly fitted
    steps: int = 0

    @property
    def spent(self) -> float:
        return sum(block.spent for block in self.blocks)

    def put(self, index: int, network: FieldNetwork) -> None:
        networks = [network if k == index else other for k, other in enumerate(self.window.networks)]
        self.window = DeepWindow(self.window.span, networks)

    def forget(self) -> None:
        """The loss has changed, so its earlier values say nothing."""
        self.history = []
        for block in self.blocks:
            block.history = []


@dataclass
class TrainingState:
    windows: list[WindowState]
    current: int = 0
    second_try: bool = False  # whether it began again, with the longest budget
    passes: int = 0  # over the whole span, that are finished
    began: float = 0.0  # what had been spent when the current window was taken up
    pass_began: float = 0.0  # the same, for the current pass
    rounds: int = 0
    spent: float = 0.0

    def to_arrays(self) -> Arrays:
        """The networks are the run's own representation."""
        plain = vars(self) | {"windows": [vars(w) | {"window": None, "previous": None} for w in self.windows]}
        text = json.dumps(
            plain, default=lambda part: part.tolist() if hasattr(part, "dtype") else asdict(part)
        )
        return {"state": np.array(text)}

    @classmethod
    def from_run(cls, run: Solution) -> Self:
        assert isinstance(run.representation, DeepFields)
        plain, networks = json.loads(str(run.checkpoint["state"])), run.representation.windows
        for window, previous, own in zip(networks, [None, *networks], plain["windows"], strict=False):
            own["sizes"] = Sizes(**{name: np.array(values) for name, values in own["sizes"].items()})
            own["anchors"] = np.reshape(own["anchors"], (-1, run.case.domain.dimension + 1))
            own["blocks"] = [Block(**block | {"group": tuple(block["group"])}) for block in own["blocks"]]
            own |= {"window": window, "previous": previous}
        return cls(**plain | {"windows": [WindowState(**own) for own in plain["windows"]]})


def stalled(history: list[float], rounds: int, share: float) -> bool:
    """Whether so many rounds have failed to bring the misfit down to this share."""
    return len(history) > rounds and min(history[-rounds:]) > share * min(history[:-rounds])
