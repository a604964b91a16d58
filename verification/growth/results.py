"""What fitting returns. NaN and infinity stand for "does not exist" and "no limit", and are null in JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tumor_model.growth import GrowthLaw, Noise, Series
from verification.growth.dataset import Dataset

if TYPE_CHECKING:
    from pinn.growth.training import Training

Method = Literal["least-squares", "pinn", "pinn-paper"]


@dataclass(frozen=True)
class Settings:
    method: Method = "least-squares"
    noise: Noise = "additive"
    fix_initial: bool = False
    holdout: int | None = None  # last times to hold out; by default a fifth of them
    forecast: float | None = None  # how far past the last time; by default a quarter of the duration
    seed: int = 0
    epochs: int | None = None  # of pinn-paper
    physics_weight: float | None = None  # of pinn-paper


@dataclass(frozen=True)
class Interval:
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


@dataclass
class Fit:
    subject: str
    group: str | None
    model: str
    method: Method
    parameters: dict[str, float]
    rss: float  # of sizes, or for proportional noise of their natural logarithms
    rmse: float
    points: int
    start: float  # the time of p0
    intervals: dict[str, Interval]
    identified: dict[str, bool]  # for each fitted parameter, and for the next three where they exist
    doubling_time: float
    halving_time: float
    inflection: Inflection | None
    holdout: HeldOut | None
    forecast: list[Prediction]
    least_squares: CrossCheck | None
    aicc: float
    law: GrowthLaw = field(repr=False)
    series: Series = field(repr=False)
    training: "Training | None" = field(repr=False)
    rank: int | None = None
    delta_aicc: float | None = None
    akaike_weight: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("law", "series", "training")
        }


@dataclass(frozen=True)
class Skipped:
    subject: str
    model: str
    reason: str


@dataclass(frozen=True)
class GroupRate:
    """The mean of one law's rate over a group's animals, and its difference from the control's."""

    group: str
    model: str
    parameter: str
    animals: int
    without_rate: list[str]
    mean: float
    sd: float
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Study:
    data: Dataset
    settings: Settings
    fits: Sequence[Fit]  # by subject, and then by rank
    skipped: Sequence[Skipped]
    control: str | None
    groups: Sequence[GroupRate]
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
            "fits": [fit.to_dict() for fit in self.fits],
            "skipped": self.skipped,
            "control": self.control,
            "groups": self.groups,
            "warnings": self.warnings,
            "input": {"source": self.data.source, "read_as": self.data.notes, "left_out": self.data.left_out},
            "settings": self.settings,
        }

    def save(self, folder: str | Path) -> Path:
        """Write report.html, report.json and fits.csv, keeping earlier ones. Returns the page's path."""
        from verification.growth.report import write_study

        return write_study(self, Path(folder))
