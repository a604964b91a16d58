"""A rough fit of every law, which tells a study's noise from its growth."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from reference.growth import curves
from reference.growth.least_squares import grid_starts, leverages, local_minima
from tumor_model.growth import LAWS, FitProblem, GrowthLaw, Scale, Series
from tumor_model.growth.laws import regrows
from tumor_model.growth.problem import obstacle
from tumor_model.noise import NoiseChoice, NoiseModel, choose_noise
from tumor_model.runs.cost import Progress
from verification.growth.batches import batches

MOST_SUBJECTS = 150  # these give the noise to about 2%, so a larger study is sampled evenly
MOST_POINTS = 120  # of a subject: enough to tell the laws apart
MOST_ROUNDS = 6
OUTLYING = 1e-3  # a subject whose misfit is less likely than this follows none of the laws
CLEAR_FALL = 4.0  # deviations of one measurement: about three of a difference
CLEAR_LEAD = 6.0  # in AIC: odds of 20 to 1


@dataclass(frozen=True)
class Screening:
    noise: NoiseModel
    variances: Mapping[str, float]  # of each subject about its best law, over the noise's
    regrowing: Collection[str]  # the subjects that may need a law that regrows


@dataclass(frozen=True)
class _Curve:
    series: Series
    law: GrowthLaw
    sizes: np.ndarray
    leverage: np.ndarray
    misfit: float  # the sum of squares, over the noise's variance

    @property
    def freedom(self) -> float:
        return float((1 - self.leverage)[~self.series.censored].sum())

    def without_turn(self) -> "_Curve":
        """No law knows how sharply a tumour turns to regrowth: that misfit would pass for noise."""
        times = self.series.times
        distinct, first = np.unique(times, return_index=True)
        steps = np.diff(self.sizes[first])
        if not len(turns := np.flatnonzero((steps[:-1] < 0) & (steps[1:] > 0))):
            return self
        keep = (times < distinct[turns[0]]) | (times > distinct[turns[0] + 2])
        rest = replace(
            self, series=self.series.only(keep), sizes=self.sizes[keep], leverage=self.leverage[keep]
        )
        return rest if rest.freedom > 1 else self


def screen(
    subjects: Sequence[Series],
    laws: Sequence[GrowthLaw],
    kind: NoiseChoice,
    start: float | None,
    progress: Progress,
) -> Screening | None:
    """The noise about each subject's best law, of `laws` and the built-in ones, given enough points.

    Since all the built-in laws take part, naming a wrong one does not make its misfit pass for noise.
    """
    usable = [series for series in subjects if not obstacle(LAWS["exponential"], series, False)]
    if not usable:
        return None
    sample = sorted(usable, key=lambda series: series.subject)[:: -(-len(usable) // MOST_SUBJECTS)]
    sample = [_thinned(series) for series in sample]
    jobs = [
        job
        for law in dict.fromkeys([*LAWS.values(), *laws])
        for job in batches(law, [series for series in sample if not obstacle(law, series, False)], start)
    ]
    signed = any((series.sizes <= 0).any() for series in usable)
    noise, points = _first_guess(sample, kind), dict[int, np.ndarray]()
    for turn in range(MOST_ROUNDS):
        rivals: dict[Series, list[_Curve]] = {}
        for index, (law, batch) in enumerate(jobs):
            progress("Finding the noise", 1 - 0.5**turn * (1 - index / len(jobs) / 2))
            problem = FitProblem(law, batch, noise)
            minima, costs = local_minima(problem, points[index][:, None] if turn else grid_starts(problem))
            points[index] = minima[np.arange(len(batch)), costs.argmin(axis=1)]
            for curve in _curves(problem, points[index], costs.min(axis=1)):
                rivals.setdefault(curve.series, []).append(curve)
        best, variance = _best_curves(rivals)
        if not (informative := [curve for curve in best if curve.freedom > 0.5]):
            return None
        earlier, noise = noise, _most_likely([curve.without_turn() for curve in informative], kind, signed)
        if turn and _alike(earlier, noise, sample):
            break

    # Unless some subject clearly shrinks, a law that regrows leads by chance, or by mimicking a lag.
    leads = {series.subject: _lead_of_regrowth(candidates, variance) for series, candidates in rivals.items()}
    regrowing = {
        one.subject
        for one in usable
        if (leads[one.subject] > 0 if one.subject in leads else _falls(one, noise))
    }
    variances = {curve.series.subject: curve.misfit / curve.freedom / variance for curve in informative}
    clear = any(leads[series.subject] > CLEAR_LEAD and _falls(series, noise) for series in rivals)
    return Screening(noise, variances, regrowing if clear else ())


def _thinned(series: Series) -> Series:
    """A random part of a long series: replicates are sorted by size, so an even one could be biased."""
    part = series.only(np.random.default_rng(0).permutation(len(series.times)) < MOST_POINTS)
    return series if obstacle(LAWS["montroll"], part, False) else part


def _falls(series: Series, noise: NoiseModel) -> bool:
    scale = Scale(noise)
    sizes = scale.of(series.sizes) / scale.deviation
    return bool((np.maximum.accumulate(sizes) - sizes).max() > CLEAR_FALL)


def _lead_of_regrowth(candidates: Sequence[_Curve], variance: float) -> float:
    aic = np.array([curve.misfit / variance + 2 * len(curve.law.unknowns) for curve in candidates])
    regrowing = np.array([regrows(curve.law) for curve in candidates])
    return float(aic[~regrowing].min(initial=np.inf) - aic[regrowing].min(initial=np.inf))


def _first_guess(subjects: Sequence[Series], kind: NoiseChoice) -> NoiseModel:
    """Calipers' 15%, and as much again at the smallest sizes. Additive noise would ignore those."""
    sizes = np.concatenate([series.sizes[series.sizes > 0] for series in subjects])
    additive = 0.15 * float(np.quantile(sizes, 0.5 if kind == "additive" else 0.05))
    return NoiseModel(0.0 if kind == "proportional" else additive, 0.0 if kind == "additive" else 0.15)


@np.errstate(all="ignore")
def _curves(problem: FitProblem, z: np.ndarray, costs: np.ndarray) -> list[_Curve]:
    sizes = curves(problem.law, problem.law.values(z, problem.units), problem.elapsed)
    leverage, misfit = leverages(problem, z), costs / problem.deviation**2
    return [
        _Curve(series, problem.law, sizes[row, :count], leverage[row, :count], misfit[row])
        for row, (series, count) in enumerate(zip(problem.subjects, problem.points, strict=True))
        if np.isfinite(misfit[row]) and np.isfinite(sizes[row]).all()
    ]


def _best_curves(rivals: Mapping[Series, Sequence[_Curve]]) -> tuple[list[_Curve], float]:
    """Each subject's curve of the lowest AIC, and the typical variance about these, which AIC needs."""
    best, variance = [], 0.0
    for _ in range(3):
        best = [
            min(candidates, key=lambda curve: curve.misfit + 2 * len(curve.law.unknowns) * variance)
            for candidates in rivals.values()
        ]
        variance = _typical([(curve.misfit, curve.freedom) for curve in best if curve.freedom > 0.5])
    return best, variance


def _typical(sums: Sequence[tuple[float, float]]) -> float:
    """The variance at which half of these sums of squares, with their freedom, exceed their medians."""
    estimates = [squares / chdtri(freedom, 0.5) for squares, freedom in sums]
    return max(float(np.median(estimates or [1.0])), 1e-30)


def _most_likely(best: Sequence[_Curve], kind: NoiseChoice, signed: bool) -> NoiseModel:
    def chosen(kept: Sequence[_Curve], kind: NoiseChoice) -> NoiseModel:
        observed, predicted, censored, leverage = np.hstack(
            [[curve.series.sizes, curve.sizes, curve.series.censored, curve.leverage] for curve in kept]
        )
        noise = choose_noise(observed, predicted, kind=kind, censored=censored, leverage=leverage)
        return chosen(kept, "combined") if signed and noise.kind == "proportional" else noise

    noise = chosen(best, kind)
    sums = [(_squares(curve, noise), curve.freedom) for curve in best]
    variance = _typical(sums)
    kept = [
        curve
        for curve, (squares, freedom) in zip(best, sums, strict=True)
        if squares <= variance * chdtri(freedom, OUTLYING)
    ]
    return chosen(kept, kind) if 0 < len(kept) < len(best) else noise


@np.errstate(all="ignore")
def _squares(curve: _Curve, noise: NoiseModel) -> float:
    residuals = (curve.sizes - curve.series.sizes) / noise.deviation(curve.sizes)
    return float((residuals[~curve.series.censored] ** 2).sum())


def _alike(one: NoiseModel, other: NoiseModel, subjects: Sequence[Series]) -> bool:
    """Whether they weigh the sizes alike, to 10%."""
    sizes = np.concatenate([series.sizes[series.sizes > 0] for series in subjects])
    return one.kind == other.kind and np.allclose(one.deviation(sizes), other.deviation(sizes), 0.1, 0)
