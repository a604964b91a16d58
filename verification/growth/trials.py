"""Simulated xenograft studies with known truth, and how often the analysis gets them right."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tumor_model.equations.arithmetic import State
from tumor_model.growth import LAWS, Series
from tumor_model.noise import NoiseModel
from verification.growth.arms import Arm
from verification.growth.study import GrowthStudy

TYPICAL = {  # days and mm³: each reaches 1,500 in about four weeks
    "gompertz": {"k": 0.06, "C": 4000.0, "p0": 70.0},
    "verhulst": {"k": 0.16, "C": 2500.0, "p0": 70.0},
    "exponential": {"k": 0.11, "p0": 70.0},
}
SPREAD = {"k": 0.15, "C": 0.25, "p0": 0.25}  # between mice, of the logarithms
RELAPSE_DEPTH, RELAPSE_DAYS = 8.0, 14.0
CURE_RATE = 0.5  # a day


@dataclass(frozen=True)
class Design:
    """The arms are Vehicle, the inactive ones, Relapse (which shrinks eightfold and regrows) and Cure."""

    law: str = "gompertz"
    mice: int = 10  # in an arm
    inactive: int = 1
    interval: float = 3.5  # days between measurements
    days: float = 46.0
    start: float = 7.0  # of treatment
    noise: NoiseModel = NoiseModel(proportional=0.15)
    limit: float = 20.0  # smaller tumours are written down as zero
    removal: float = 1500.0


DESIGNS = (
    Design(),
    Design("exponential", mice=6, inactive=3, start=0.0, days=42.0),
    Design("verhulst", mice=8, inactive=2, interval=2.5, noise=NoiseModel(10.0, 0.1), removal=2000.0),
    Design(mice=5, inactive=2, interval=3.0, start=6.0, noise=NoiseModel(additive=15.0), days=39.0),
)


@dataclass(frozen=True)
class Mouse:
    design: Design
    arm: str
    parameters: dict[str, float]

    def size(self, days: np.ndarray) -> np.ndarray:
        """A relapse regrows by the mouse's own law from its lowest size. No built-in law has its shape."""
        grow, start = LAWS[self.design.law].closed_form, self.design.start
        assert grow
        untreated, treated = grow(days, State(**self.parameters)), np.maximum(days - start, 0)
        peak = grow(np.minimum(days, start), State(**self.parameters))
        if self.arm == "Cure":
            return peak * np.exp(-CURE_RATE * treated)
        if self.arm == "Relapse":
            shrunk = peak / RELAPSE_DEPTH ** np.minimum(treated / RELAPSE_DAYS, 1)
            return grow(np.maximum(treated - RELAPSE_DAYS, 0), State(**self.parameters | {"p0": shrunk}))
        return untreated

    def measured(self, days: np.ndarray, random: np.random.Generator) -> np.ndarray:
        noise, (relative, absolute) = self.design.noise, random.standard_normal((2, len(days)))
        sizes = self.size(days) * np.exp(noise.proportional * relative) + noise.additive * absolute
        return np.where(sizes < self.design.limit, 0, sizes)


def simulate(design: Design, seed: int) -> dict[Series, Mouse]:
    random, days = np.random.default_rng(seed), np.arange(0, design.days + 1e-9, design.interval)
    study = {}
    for arm in ("Vehicle", *(f"Inactive {index + 1}" for index in range(design.inactive)), "Relapse", "Cure"):
        for index in range(design.mice):
            parameters = {
                name: value * random.lognormal(0, SPREAD[name]) for name, value in TYPICAL[design.law].items()
            }
            mouse = Mouse(design, arm, parameters)
            sizes = mouse.measured(days, random)
            kept = np.append(0, np.cumsum(sizes > design.removal))[:-1] == 0
            study[Series(days[kept], sizes[kept], f"{arm} {index + 1}", arm)] = mouse
    return study


def findings(groups: Iterable[Arm]) -> Iterable[tuple[str, bool]]:
    """Each claim about the arms, and whether it came out so."""
    arms = {arm.group: arm for arm in groups}
    for name in ("Relapse", "Cure"):
        yield from ((f"{name} better", arms[name].high < 0), (f"{name} worse", arms[name].low > 0))
    yield (
        "Inactive flagged",
        any(arm.low > 0 or arm.high < 0 for name, arm in arms.items() if "Inactive" in name),
    )


def outcomes(study: GrowthStudy, mice: dict[Series, Mouse], seed: int) -> Iterable[tuple[str, bool]]:
    """Each claim that can be checked against the truth, and whether it came out so."""
    random, by_name = (
        np.random.default_rng([seed, 1]),
        {series.subject: mouse for series, mouse in mice.items()},
    )
    design = next(iter(by_name.values())).design
    yield from findings(study.groups)
    yield "Noise named", study.noise is not None and study.noise.kind == design.noise.kind
    for subject, fits in study.by_subject.items():
        mouse, best = by_name[subject], fits[0]
        kind = mouse.arm if mouse.arm in ("Relapse", "Cure") else "untreated"
        yield f"Forecast made, {kind}", best.adequate
        if best.adequate:
            last = best.forecast[-1]
            inside = last.low <= mouse.measured(np.array([last.time]), random)[0] <= last.high
            yield from (("Band covers", inside), (f"Band covers, {kind}", inside))
        for fit in fits:
            if fit.model == design.law:
                yield f"Untreated law accepted, {kind}", fit.adequate
                for name, ends in fit.intervals.items() if kind == "untreated" else ():
                    yield (
                        f"{design.law.title()}'s {name} covered",
                        ends.low <= mouse.parameters[name] <= ends.high,
                    )


def shares(results: Iterable[tuple[str, bool]]) -> pd.DataFrame:
    """For each claim, the share of cases in which it held, and their number."""
    return pd.DataFrame(results, columns=["claim", "held"]).groupby("claim")["held"].agg(["mean", "size"])
