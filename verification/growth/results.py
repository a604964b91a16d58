"""What fitting returns. NaN and infinity stand for "does not exist" and "no limit", and are null in JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from tumor_model.growth import GrowthLaw, Series
from tumor_model.noise import NoiseChoice, NoiseModel
from verification.growth.arms import Arm, Treatment
from verification.growth.dataset import Dataset
from verification.growth.population import PopulationFit

if TYPE_CHECKING:
    from pinn.growth.training import GrowthTraining

Method = Literal["least-squares", "pinn", "pinn-paper"]


@dataclass(frozen=True)
class GrowthTrainer:
    function: str  # in pinn.growth
    iteration: str  # what its history counts
    converges: bool  # so it must agree with least squares
    options: tuple[str, ...] = ()  # the settings that it alone takes


TRAINERS = {
    "pinn": GrowthTrainer("fit", "step", converges=True),
    "pinn-paper": GrowthTrainer("fit_paper", "epoch", converges=False, options=("epochs", "physics_weight")),
}


@dataclass(frozen=True)
class Settings:
    method: Method = "least-squares"
    noise: NoiseChoice = "auto"
    fix_initial: bool = False
    initial_size: float | None = None  # known at time 0, as that of the injected cells. p0 is pinned to it
    holdout: int | None = None  # last times to hold out; by default a fifth of them
    forecast: float | None = None  # how far past the last time; by default a quarter of the duration
    start: float | None = None  # of treatment; by default it is read off the study
    endpoint: float | None = None  # the size that ends an animal's time; likewise
    population: bool = False
    seed: int = 0
    epochs: int | None = None  # of pinn-paper
    physics_weight: float | None = None  # of pinn-paper

    @property
    def trainer(self) -> GrowthTrainer | None:
        """None for least squares."""
        return TRAINERS.get(self.method)

    @property
    def trainer_options(self) -> dict[str, Any]:
        """Those that were given, of the settings that only some trainers take."""
        names = (name for trainer in TRAINERS.values() for name in trainer.options)
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


@dataclass(frozen=True)
class ConfidenceInterval:
    low: float
    high: float


@dataclass(frozen=True)
class Inflection:
    time: float
    size: float


@dataclass(frozen=True)
class HeldOut:
    points: int
    rmse: float


@dataclass(frozen=True)
class Prediction:
    time: float
    size: float
    low: float
    high: float


@dataclass(frozen=True)
class CrossCheck:
    """A PINN's fit beside that of least squares."""

    agrees: bool
    parameters: dict[str, float]  # of least squares, as is rss
    rss: float
    network_rmse: float  # of the network's own curve


@dataclass(frozen=True)
class GoodnessOfFit:
    """What the least-squares fit says of the law itself, whichever method gave the estimates."""

    squares: float  # the sum of squared residuals, over the variance of the study's noise
    freedom: float
    sizes: list[float]  # at the times of the forecast


@dataclass
class Fit:
    subject: str
    group: str | None
    model: str
    method: Method
    parameters: dict[str, float]
    rss: float  # on the fitting scale: of sizes, their natural logarithms, or asinh(size / crossover)
    rmse: float
    points: int
    start: float  # the time of p0
    intervals: dict[str, ConfidenceInterval]
    identified: dict[str, bool]  # for each fitted parameter, and for the next three where they exist
    doubling_time: float
    halving_time: float
    inflection: Inflection | None
    holdout: HeldOut | None
    adequate: bool  # False if the law plainly does not fit, and then there is no forecast
    forecast: list[Prediction]
    least_squares: CrossCheck | None
    aicc: float
    law: GrowthLaw = field(repr=False)
    series: Series = field(repr=False)
    training: "GrowthTraining | None" = field(repr=False)
    noise: NoiseModel = field(repr=False)
    evidence: GoodnessOfFit = field(repr=False)
    rank: int | None = None
    delta_aicc: float | None = None
    akaike_weight: float | None = None

    def to_dict(self) -> dict[str, Any]:
        hidden = ("law", "series", "training", "noise", "evidence")
        return {name: value for name, value in vars(self).items() if name not in hidden}


@dataclass(frozen=True)
class Skipped:
    subject: str | None  # None for a population fit
    model: str
    reason: str


@dataclass(frozen=True)
class Findings:
    data: Dataset
    settings: Settings
    fits: Sequence[Fit]  # by subject, and then by rank
    skipped: Sequence[Skipped]
    control: str | None
    groups: Sequence[Arm]
    treatment: Treatment
    noise: NoiseModel | None  # None where no subject has enough points to tell
    population: Sequence[PopulationFit]  # by AIC
    warnings: Sequence[str]

    @property
    def by_subject(self) -> dict[str, list[Fit]]:
        subjects: dict[str, list[Fit]] = {}
        for fit in self.fits:
            subjects.setdefault(fit.subject, []).append(fit)
        return subjects

    @property
    def disagreements(self) -> list[Fit]:
        return [fit for fit in self.fits if fit.least_squares and not fit.least_squares.agrees]

    def to_dict(self) -> dict[str, Any]:
        return {
            "control": self.control,
            "treatment": self.treatment,
            "groups": self.groups,
            "noise": self.noise and self.noise.to_dict(),
            "population": [fit.to_dict() for fit in self.population],
            "fits": [fit.to_dict() for fit in self.fits],
            "skipped": self.skipped,
            "warnings": self.warnings,
            "input": {"source": self.data.source, "read_as": self.data.notes, "left_out": self.data.left_out},
            "settings": replace(self.settings, noise=self.noise.kind) if self.noise else self.settings,
        }
