"""The settings of the published training recipe. The defaults are those of the paper's section 3."""

from collections.abc import Mapping
from typing import Annotated, Any

import pydantic
from pydantic import Field

from tumor_model.errors import InputError

Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=2000)], ...], Field(min_length=1, max_length=20)]
PointCount = Annotated[int, Field(ge=1, le=10_000_000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@pydantic.dataclasses.dataclass(frozen=True, config=pydantic.ConfigDict(extra="forbid"))
class Recipe:
    epochs: Annotated[int, Field(ge=1, le=1_000_000)] = 2000
    seed: pydantic.NonNegativeInt = 0
    biology_widths: Widths = (50, 100, 100, 50)
    mechanics_widths: Widths = (30, 60, 30)
    bias_spread: Weight = 0.1
    interior_points: PointCount = 20_000
    initial_points: PointCount = 2000
    boundary_points: PointCount = 2000
    time_beta: tuple[Positive, Positive] = (1.5, 3.0)
    batch_size: PointCount = 1000
    first_rate: Positive = 1e-3
    last_rate: Positive = 1e-5
    decay_power: Positive = 1.0
    clip_norm: Positive = 1.0
    ramp_start: Annotated[float, Field(ge=0, le=1)] = 0.1
    ramp_epochs: pydantic.PositiveInt = 1000
    patience: pydantic.PositiveInt = 150
    initial_weight: Weight = 10.0
    boundary_weight: Weight = 5.0
    equation_weights: Mapping[str, Weight] = Field(default={"N": 0.5, "I": 0.1})  # the others have 1
    time_unit: Positive = 1.0  # in days: rates of change enter the loss per this much time

    @property
    def batches(self) -> int:
        return -(-self.interior_points // self.batch_size)

    def learning_rate(self, epochs_done: float) -> float:
        left = (1 - epochs_done / self.epochs) ** self.decay_power
        return self.last_rate + (self.first_rate - self.last_rate) * left

    def ramp(self, epochs_done: int) -> float:
        """The curriculum's weight on the equations."""
        return min(1.0, self.ramp_start + (1 - self.ramp_start) * epochs_done / self.ramp_epochs)


def checked_recipe(epochs: int | None = None, **changes: Any) -> Recipe:
    try:
        return Recipe(**changes) if epochs is None else Recipe(epochs=epochs, **changes)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"recipe setting {first['loc'][0]} = {first['input']!r}: {first['msg']}") from error


def settings(*, epochs: int | None = None, seed: int = 0, **changes: Any) -> dict[str, Any]:
    """What `solve` records for these arguments, and what a run must match to be resumed."""
    return pydantic.TypeAdapter(Recipe).dump_python(checked_recipe(epochs, seed=seed, **changes), mode="json")
