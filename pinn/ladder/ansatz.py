"""How a variant makes fields from the networks' outputs, and scales their residuals."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pinn.framework import tf
from pinn.ladder.variants import Variant
from pinn.paper.conditions import Jets
from pinn.paper.jets import forward
from pinn.paper.loss import Residuals
from pinn.paper.networks import Networks
from tumor_model.equations.arithmetic import Value, apply
from tumor_model.equations.calculus import derivative
from tumor_model.equations.expression import Expr, Program, as_expr, coordinate, field, parameter, substitute
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.representations.jets import Channels, Layers

FASTEST = 0.05  # days: about the time in which I and p settle
SLOWEST = 0.1  # of the span: the time in which the tumour takes hold
DISK_EIGENVALUE = 5.783  # the lowest of −Δ on the unit disk, with zero on the rim
FLOOR = 1e-9  # of C0: it keeps the logarithm's derivatives within single precision


class Ansatz:
    def __init__(self, networks: Networks, variant: Variant) -> None:
        self._names, self._variant, self._case = networks.names, variant, networks.case
        q, mobility = self._case.q, ScaledProblem(self._case).mobility
        slow = dict.fromkeys(self._case.fields, 1 / (SLOWEST * self._case.duration))
        own = {"N": q.delta_N, "I": q.delta_I, "p": 1 / FASTEST, "ux": q.delta_N, "uy": q.delta_N}
        # How fast each field can leave its start. The tissue moves as fast as N decays.
        self._rates = {name: rate + own.get(name, 0.0) for name, rate in slow.items()}
        self._drainage = DISK_EIGENVALUE * mobility

    def channels(self, layers: Layers, softplus: bool, points: Value, derivatives: Sequence[str]) -> Channels:
        """As `pinn.paper.jets.forward`, for this variant's fields."""
        names, (x, y, t) = self._names[0 if softplus else 1], tf.unstack(points, axis=1)
        clock = self._clock()
        time, pace = Program([clock, derivative(clock, "t")])({"t": t})
        outputs = forward(layers, softplus, tf.stack([x, y, time], axis=1), derivatives)
        known = {"x": x, "y": y, "t": t}
        for channel, values in outputs.items():
            for name, column in zip(names, tf.unstack(values, axis=1), strict=True):
                # Second derivatives enter a Laplacian only by their sum, so one of them may carry it all.
                by = {"value": "", "laplacian": "xx"}.get(channel, channel)
                known[field(name, *by).key] = column * pace if "t" in by else column
                known.setdefault(field(name, "y", "y").key, 0.0)
        formulas = [self._formula(name) for name in names]
        found = Program([_channel(f, channel) for channel in outputs for f in formulas])(known)
        return {
            channel: tf.stack(found[index * len(names) :][: len(names)], axis=1)
            for index, channel in enumerate(outputs)
        }

    def rescale(self, where: str, residuals: Residuals, jets: Jets, t: Value) -> Residuals:
        variant = self._variant
        units = {"C": variant.cancer_unit}
        if variant.log_cancer and where == "interior":
            units["C"] = jets["C"].value
        scaled = {name: residual / units.get(name, 1.0) for name, residual in residuals.items()}
        if variant.scaled_residuals and where == "interior":
            # Times how long an error lasts, a rate reads as an error. None has lasted longer than t.
            for name in self._names[0]:
                scaled[name] /= self._rates[name] + 1 / (t + 1)
            scaled["p"] /= self._drainage
        return scaled

    def with_early_times(self, t: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """With logarithmic time, a third of the times are drawn evenly on that scale."""
        early = FASTEST * np.expm1(random.random(t.size) * np.log1p(self._case.duration / FASTEST))
        return np.where(np.arange(t.size) % 3 == 0, early, t) if self._variant.log_time else t

    def _clock(self) -> Expr:
        """What the networks take for t. They map 0 and the duration to −1 and 1."""
        t, duration = coordinate("t"), self._case.duration
        if self._variant.log_time:
            return (t + duration * apply("log", 1 + t / FASTEST) / np.log1p(duration / FASTEST)) / 2
        return (t + 1) * duration / 2 if self._variant.raw_days else t

    def _formula(self, name: str) -> Expr:
        """The scaled field, from the output of the same name, on the unit disk."""
        case, variant = self._case, self._variant
        output = field(name) * (variant.cancer_unit if name == "C" else 1.0)
        if not variant.exact_start:
            return output
        numbers: dict[Expr, Value] = {parameter(key): value for key, value in case.problem.constants.items()}
        numbers |= {coordinate(axis): coordinate(axis) * case.length_scale for axis in "xy"}
        start = as_expr(substitute(case.problem.initial[name], numbers) / case.scales[name])
        fading = apply("exp", -self._rates[name] * coordinate("t"))
        if variant.log_cancer and name == "C":
            return apply("exp", fading * apply("log", start + FLOOR) + (1 - fading) * apply("log", output))
        return fading * start + (1 - fading) * output


def _channel(formula: Expr, channel: str) -> Expr:
    if channel == "laplacian":
        return _channel(formula, "xx") + _channel(formula, "yy")
    return formula if channel == "value" else reduce(derivative, channel, formula)
