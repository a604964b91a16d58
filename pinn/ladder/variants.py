"""The changes that the ladder makes to the paper's recipe."""

from dataclasses import dataclass, replace
from itertools import accumulate

from pinn.paper import Recipe

BATCH = 250  # a quarter of the paper's: in a short training, more steps gain more than larger ones
SOAP_RATE = 3e-3  # that of Vyas et al., arXiv 2409.11321


@dataclass(frozen=True)
class Variant:
    """The defaults change nothing."""

    exact_start: bool = False
    scaled_residuals: bool = False
    log_cancer: bool = False  # it builds on the exact start
    log_time: bool = False
    soap: bool = False

    stop_at_loss: float = 0.0
    raw_days: bool = False
    cancer_unit: float = 1.0  # as a fraction of C0
    time_unit: float = 1.0
    initial_weight: float = Recipe().initial_weight

    def recipe(self, epochs: int, seed: int = 0) -> Recipe:
        """The paper's, with its ramp over half the epochs, as in a full training."""
        return Recipe(
            epochs=epochs,
            seed=seed,
            ramp_epochs=max(1, epochs // 2),
            batch_size=BATCH,
            first_rate=SOAP_RATE if self.soap else Recipe().first_rate,
            time_unit=self.time_unit,
            initial_weight=self.initial_weight,
        )


_CHANGES = {
    "the start built in": "exact_start",
    "residuals scaled": "scaled_residuals",
    "the logarithm of C": "log_cancer",
    "logarithmic time": "log_time",
    "SOAP for Adam": "soap",
}
_CLIMBED = accumulate(
    _CHANGES.values(), lambda below, name: replace(below, **{name: True}), initial=Variant()
)

# Each rung keeps the changes of those before it.
RUNGS = dict(zip(["the recipe", *(f"+ {label}" for label in _CHANGES)], _CLIMBED, strict=True))

# Other ways to read what the paper leaves open. Each is the recipe with that change alone.
READINGS = {
    "t enters the networks in days": Variant(raw_days=True),
    "C in units of its initial peak": Variant(cancer_unit=0.02),
    "rates per 500 days": Variant(time_unit=500),
    "the start weighs 100 times more": Variant(initial_weight=100 * Recipe().initial_weight),
}
