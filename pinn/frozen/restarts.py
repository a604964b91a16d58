"""Instants at which the state jumps: events, and sudden loads on the tissue."""

from dataclasses import replace

import numpy as np

from pinn.frozen import envelopes
from pinn.frozen.features import PolarGrid, apply, fit
from pinn.frozen.network import SeparableNetwork, WindowStart
from tumor_model.equations.expression import Program
from tumor_model.errors import InputError
from tumor_model.runs.representations import Arrays


def restarted(network: SeparableNetwork, before: WindowStart) -> WindowStart:
    """The state just after the time of `before`. Neither rates nor growths outlast a jump in the inputs."""
    problem, points, time = network.problem, network.space.training, before.time
    weights, levels = dict(before.weights), dict(before.levels)
    state = {name: network.values(weights[name], level, points) for name, level in levels.items()}
    changed = jumped(network, time, state, points)
    for name, values in changed.items():
        levels[name] = envelopes.level(
            problem, name, state | changed, time, points, network.envelope, levels[name], network.inputs
        )
        weights[name] = fit(values / np.exp(network.envelope(points.r) @ levels[name]), points)
    # No fluid moves in an instant, so the pressure takes up what the tissue's motion would squeeze out.
    operators = network.poroelasticity.operators
    drained = network.swelling_displacement(weights, levels, before.weights, before.levels)
    drained += _sudden_load(network, time)
    squeezed = apply(drained, operators.content_by_displacement)
    pressure = -apply(squeezed, np.linalg.pinv(operators.content_by_pressure))
    weights["p"] = weights["p"] + pressure
    weights["u"] = weights["u"] + drained + apply(pressure, operators.by_pressure)
    rates = {name: 0 * value for name, value in weights.items()}
    growths = dict.fromkeys(levels, np.zeros(()))
    return replace(before, weights=weights, rates=rates, levels=levels, growths=growths)


def jumped(network: SeparableNetwork, time: float, state: Arrays, points: PolarGrid) -> Arrays:
    """The new values of the species that an event at `time` names, if there is one."""
    if (event := network.inputs.events.get(time)) is None:
        return {}
    case = network.problem.case
    inputs = case.problem.inputs(np.c_[points.x.ravel(), points.y.ravel()] * case.length_scale, time)
    inputs |= {name: values.ravel() * case.scales[name] for name, values in state.items()}
    inputs |= {name: np.maximum(inputs[name], 0) for name in network.inputs.nonnegative}  # for roots
    with np.errstate(all="ignore"):
        values = np.broadcast_arrays(*Program(list(event.jumps.values()))(inputs), inputs["x"])
    if not np.isfinite(values).all():
        raise InputError(f"the event at {case.when(time)} gives values that are not finite")
    return {
        name: value.reshape(points.x.shape) / case.scales[name]
        for name, value in zip(event.jumps, values, strict=False)
    }


def _sudden_load(network: SeparableNetwork, time: float) -> np.ndarray | float:
    """The displacement that a jump in the forces causes. Before the start there are none."""
    if not network.problem.case.forcing:
        return 0.0
    margin = network.inputs.sharp.margin
    after = network.poroelasticity.forced_displacement(np.array([[time + margin]]))
    return after - network.poroelasticity.forced_displacement(np.array([[time - margin]])) if time else after
