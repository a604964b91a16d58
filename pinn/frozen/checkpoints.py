"""The state of an interrupted training, as the named arrays that a run file holds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pinn.frozen.architecture import Architecture
from pinn.frozen.inputs import Inputs
from pinn.frozen.marching import Round
from pinn.frozen.network import SeparableNetwork, WindowStart
from tumor_model import Solution
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.representations import Arrays
from tumor_model.runs.representations.separable import Output, SeparableFields

ROUND_STATE = (
    "length",
    "exact_start",
    "relative_errors",
    "absolute_errors",
    "squared_sizes",
    "roughness",
    "blow_up_day",
)


@dataclass(frozen=True, eq=False)
class RoundsSoFar:
    """The round under way, and the result of the last one that reached the end or a blow-up."""

    number: int
    round: Round
    previous: SeparableFields | None = None
    previous_blow_up_day: float = np.inf
    previous_error: float = np.inf  # as estimated

    def to_arrays(self) -> Arrays:
        return _flat(
            {
                "number": self.number,
                "previous": self.previous.to_arrays() if self.previous else {},
                "previous_blow_up_day": self.previous_blow_up_day,
                "previous_error": self.previous_error,
                "architecture": asdict(self.round.network.architecture),
                "start": asdict(self.round.start),
                "round": {name: getattr(self.round, name) for name in ROUND_STATE},
            }
        )

    @classmethod
    def resume(cls, run: Solution, problem: ScaledProblem, inputs: Inputs, seed: int) -> "RoundsSoFar":
        state, fields = _nested(run.checkpoint), run.representation
        assert isinstance(fields, SeparableFields)
        network = SeparableNetwork(
            problem, inputs, Architecture(**state["architecture"]), (seed, state["number"])
        )
        edges = tuple(fields.edges[fields.edges <= problem.case.duration].tolist())
        outputs = tuple(
            {name: Output(*(part[window] for part in output)) for name, output in fields.outputs.items()}
            for window in range(len(edges) - 1)
        )
        under_way = Round(
            network, WindowStart(**state["start"]), edges=edges, outputs=outputs, **state["round"]
        )
        previous = SeparableFields.from_arrays(state["previous"]) if "previous" in state else None
        return cls(
            state["number"], under_way, previous, state["previous_blow_up_day"], state["previous_error"]
        )


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for key, value in tree.items():
        arrays |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: np.asarray(value)}
        )
    return arrays


def _nested(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, value in arrays.items():
        *folders, key = path.split(".")
        branch = tree
        for folder in folders:
            branch = branch.setdefault(folder, {})
        branch[key] = value if value.ndim else value.item()
    return tree
