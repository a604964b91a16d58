"""Training one time window, and measuring its residuals at points that it did not train on."""

import numpy as np

from pinn import tracing
from pinn.framework import tf
from pinn.frozen import envelopes, gauss_newton, losses
from pinn.frozen.features import PolarGrid, to_profiles
from pinn.frozen.network import SeparableNetwork, WindowStart
from tumor_model.anderson import Anderson
from tumor_model.runs.representations import Arrays

MOST_SWEEPS = 30
SWEEP_SHARE = 0.05  # of the accuracy sought; these errors add up over the windows
# A species carries on about the square of its error between the nodes, so its slack must stay modest.
MOST_SPECIES_SLACK, MOST_PRESSURE_SLACK = 100.0, 1e4
# In e-folds a window. A rate that changes more does not last: the species rises from nothing or nears zero.
FASTEST_RISE, FASTEST_FALL = 1.0, 4.0


class Window:
    def __init__(
        self, network: SeparableNetwork, start: WindowStart, until: float, usual_pressure: float
    ) -> None:
        self.network, self.start, self.until = network, start, until
        self.length = length = until - start.time
        self._case, self._usual_pressure = network.problem.case, usual_pressure
        self.elapsed = (network.time.nodes + 1) * length / 2
        self.weights = {
            name: start.weights[name] + start.rates[name] * self.elapsed[:, None] for name in start.weights
        }
        self.sweeps, self._envelope = 0, network.envelope(network.space.training.r)
        # Errors in the pressure and between the nodes do not carry on, so brief windows may have more.
        self.slack = float(np.clip(np.sqrt(1e-2 * self._case.duration / length), 1, MOST_PRESSURE_SLACK))

    def train(self) -> bool:
        """Sweep until the weights settle. False if they do not: the window is then too long."""
        network, basis, points = self.network, self.network.time, self.network.space.training
        view = self._view(points, basis.training)
        operators = network.tensors[2]
        forced = np.zeros_like(self.weights["u"][:, :, 1:])
        if self._case.forcing:
            forced = network.poroelasticity.forced_displacement(self._times(basis.training))
        volume = self.start.initial_volume
        mechanics = tracing.as_tensors(
            gauss_newton.MechanicalBlock(operators, volume["value"], volume["slope"], forced)
        )
        try:
            inverses = self.network.run(
                gauss_newton.invert, view, operators, basis.shifts * 2 / self.length, self.weights
            )
        except tf.errors.InvalidArgumentError:  # a singular matrix
            return False
        self._steps = tracing.as_tensors(gauss_newton.Steps(inverses, basis.to_shifts, basis.from_shifts))
        return self._sweep_until_settled(view, mechanics)

    def _sweep_until_settled(self, view: losses.Collocation, mechanics: gauss_newton.MechanicalBlock) -> bool:
        mixer = Anderson()
        measure: dict[str, float] = {}
        while self.sweeps < MOST_SWEEPS:
            self.sweeps += 1
            before = self.weights
            swept = self.network.run(gauss_newton.sweep, view, mechanics, self._steps, before)
            self.weights = tracing.as_arrays(swept)
            sizes = self.sizes()
            sizes["p"] *= self.slack
            changes = {name: self.weights[name] - before[name] for name in sizes}
            change = np.max([rms(changes[name]) / sizes[name] for name in sizes])
            if not change < 1e12:
                return False
            if change < SWEEP_SHARE * self.network.architecture.accuracy:
                return True
            if self.sweeps == 1:  # only from here on do the mechanics follow from the species
                continue
            measure = measure or {name: sizes[name] for name in self._case.model.species_names}
            step = np.concatenate([changes[name].ravel() / size for name, size in measure.items()])
            mixed = mixer.next(np.concatenate([value.ravel() for value in self.weights.values()]), step)
            parts = np.split(mixed, np.cumsum([value.size for value in self.weights.values()]))
            self.weights = {
                name: part.reshape(value.shape)
                for (name, value), part in zip(self.weights.items(), parts, strict=False)
            }
        return False

    def sizes(self) -> dict[str, float]:
        """What each field's errors are divided by."""
        inputs, sizes = self.network.inputs, {}
        for name, level in self.start.levels.items():
            # A signed species may end the window on a zero.
            size = rms(self.weights[name][:, :, -1:] if name in inputs.nonnegative else self.weights[name])
            envelope = np.exp((self._envelope @ level).max() + self.start.growths[name] * self.length)
            sizes[name] = size + inputs.floors[name] / max(envelope, 1e-100) + 1e-30
        return sizes | {"p": max(rms(self.weights["p"]), self._usual_pressure)}

    def time_excess(self, roughness: float) -> float:
        """The error that the loss at unseen times implies, over what is allowed.

        Shorter windows would only chase the errors in space, so as much as their `roughness` is allowed.
        """
        network = self.network
        view = self._view(network.space.training, network.time.unseen)
        errors = tracing.as_arrays(
            network.run(gauss_newton.error_between_times, view, self._steps, self.weights)
        )
        excesses = []
        for name, size in self.sizes().items():
            slack = self.slack if name == "p" else min(self.slack, MOST_SPECIES_SLACK)
            excesses.append(rms(errors[name]) / size / max(network.architecture.accuracy * slack, roughness))
        return float(np.max(excesses))

    def space_errors(self, exact_start: Arrays) -> dict[str, np.ndarray]:
        """Mean squared errors implied at unseen radii and angles: by radius, at RADII, then by angle.

        The first row holds them as they are. The second is weighted by the share of the span that they
        last, since a brief dose leaves its error behind until diffusion or decay removes it.
        """
        network, problem, space = self.network, self.network.problem, self.network.space
        view = self._view(space.unseen, network.time.training[1::3])
        residuals, damping = tracing.as_arrays(network.run(losses.pointwise_residuals, view, self.weights))
        misfits, duration = network.misfits(self.start, exact_start), self._case.duration
        errors = {}
        for name, residual in residuals.items():
            if name == "p":
                held = problem.content(1.0, 0.0) / self.length + problem.mobility * space.decay_rates
                lasts = self.length
            else:
                spread = problem.diffusivity(self._case.model[name])
                decay = np.maximum(damping[name], 0) + spread * space.decay_rates
                held, residual = 1 / self.length + decay, residual - misfits[name] / self.length
                lasts = np.maximum(self.length, 1 / (1 / (duration - self.start.time) + 2 * decay))
            errors[name] = space.squares(residual, np.array([held**-2.0, held**-2.0 * lasts / duration]))
        return errors

    def state(self, points: PolarGrid, nodes: slice = slice(-1, None)) -> Arrays:
        """The species on a grid, by default at the window's end."""
        return {
            name: self.network.values(self.weights[name][:, :, nodes], level, points)
            * np.exp(self.start.growths[name] * self.elapsed[nodes, None])
            for name, level in self.start.levels.items()
        }

    def end(self) -> WindowStart:
        """The start of the next window, under new envelopes."""
        network, problem, points = self.network, self.network.problem, self.network.space.training
        time, state = self.until, self.state(points)
        to_rate = network.time.matrix(np.ones(1), 1) * 2 / self.length
        weights = {name: value[:, :, -1:] for name, value in self.weights.items()}
        rates = {name: to_rate @ value for name, value in self.weights.items()}
        constant = np.eye(network.envelope.width)[0]
        present = {
            name: level + self.start.growths[name] * self.length * constant
            for name, level in self.start.levels.items()
        }
        old_weights, levels, growths = dict(weights), {}, {}
        for name, old in self.start.growths.items():
            levels[name] = envelopes.level(
                problem, name, state, time, points, network.envelope, present[name], network.inputs
            )
            ratio = np.exp(self._envelope @ (present[name] - levels[name]))
            weights[name], rate = (network.times(value[name], ratio) for value in (weights, rates))
            growth = old + np.sum(weights[name] * rate) / (np.sum(weights[name] ** 2) + 1e-300)
            growth = np.clip(
                growth, np.minimum(old, 0) - FASTEST_FALL / self.length, FASTEST_RISE / self.length
            )
            faint = np.abs(state[name]).max() < network.inputs.floors[name]
            growths[name] = np.asarray(0.0 if faint else growth)
            rates[name] = rate - (growths[name] - old) * weights[name]
        # Refitting shifts V a little. Unless u follows, the fluid would feel that as a blow.
        weights["u"] = weights["u"] + network.swelling_displacement(weights, levels, old_weights, present)
        return WindowStart(time, weights, rates, levels, growths, self.start.initial_volume)

    def _times(self, s: np.ndarray) -> np.ndarray:
        """A column. An input that jumps at the window's end is taken at its old value."""
        inputs = self.network.inputs
        last = self.until - (inputs.sharp.margin if self.until in inputs.stops else 0)
        return np.minimum(self.start.time + (s[:, None] + 1) * self.length / 2, last)

    def _view(self, points: PolarGrid, s: np.ndarray) -> losses.Collocation:
        network, elapsed = self.network, (s[:, None] + 1) * self.length / 2
        value, slope, bend = (network.envelope(points.r, order) for order in range(3))
        shapes = {
            name: losses.Envelope(
                np.exp(value @ level + self.start.growths[name] * elapsed),
                slope @ level,
                bend @ level + slope @ level / points.r + (slope @ level) ** 2,
                self.start.growths[name],
            )
            for name, level in self.start.levels.items()
        }
        times = self._times(s)
        sources = network.problem.sources(points.x, points.y, times)
        rim = network.problem.rim_data(points.x[..., -1:], points.y[..., -1:], times)
        nothing = np.zeros((len(points.x), s.size, 1))
        names = (*shapes, "p")
        view = losses.Collocation(
            network.tensors[0 if points is network.space.training else 1],
            times,
            network.time.matrix(s),
            network.time.matrix(s, 1) * 2 / self.length,
            shapes,
            {name: sources.get(name, nothing) for name in names},
            {name: to_profiles(rim.get(name, nothing), points) for name in names},
        )
        return tracing.as_tensors(view)


def rms(weights: np.ndarray) -> float:
    """The root mean square, over the disk and the nodes, of the field with these orthonormal weights."""
    return float(np.sqrt((np.sum(weights**2) + np.sum(weights[0] ** 2)) / weights.shape[2]))
