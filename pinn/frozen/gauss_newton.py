"""Gauss–Newton steps that drive a window's losses to zero, one field after another.

Their matrix is averaged over the angle and the window, so it splits by harmonic and by eigenvalue of d/dt.
"""

from typing import NamedTuple

from pinn import residuals
from pinn.framework import tf
from pinn.frozen.losses import (
    Collocation,
    Fields,
    by_harmonic,
    fluid_residual,
    grid_jet,
    profile_jet,
    profiles_of,
    species_jets,
    species_loss,
)
from pinn.frozen.poroelasticity import Operators
from tumor_model.equations.arithmetic import Value
from tumor_model.library.tissue.scaling import ScaledProblem

# The Gauss–Newton matrix must stay invertible as crowding nears 1.
LEAST_CAPACITY = 0.15


class MechanicalBlock(NamedTuple):
    operators: Operators
    initial_volume: Value  # profiles
    initial_volume_slope: Value
    forced_displacement: Value  # weights at the training times


class Steps(NamedTuple):
    """The inverse Gauss–Newton matrices, (harmonic, eigenvalue, feature, feature), for each field."""

    inverses: Fields
    to_shifts: Value
    from_shifts: Value


def _step(steps: Steps, name: str, loss: Value) -> Value:
    """The change of weights that the Gauss–Newton matrix maps to `loss`."""
    shifted = tf.complex(tf.math.real(steps.to_shifts) @ loss, tf.math.imag(steps.to_shifts) @ loss)
    solved = tf.transpose(tf.transpose(shifted, [0, 2, 1, 3]) @ steps.inverses[name], [0, 2, 1, 3])
    back = steps.from_shifts
    return 2 * (tf.math.real(back) @ tf.math.real(solved) - tf.math.imag(back) @ tf.math.imag(solved))


def _pressure_step(steps: Steps, loss: Value, rim_pressure: Value) -> Value:
    return _step(steps, "p", tf.concat([loss, rim_pressure], axis=-1))[..., :-1]


def _after_start(weights: Value, trained: Value) -> Value:
    return tf.concat([weights[:, :, :1], trained], axis=2)


def _balance_mechanics(
    problem: ScaledProblem, view: Collocation, mechanics: MechanicalBlock, steps: Steps, weights: Fields
) -> Fields:
    """The pressure and displacement that go with these species. One step is exact."""
    points, operators = view.points, mechanics.operators
    displacement = mechanics.forced_displacement
    profiles = {s.name: profile_jet(view, s.name, weights[s.name]) for s in problem.species if s.volume}
    if profiles:
        swelling = (
            problem.volume({name: jet.value for name, jet in profiles.items()}) - mechanics.initial_volume
        )
        slope = (
            problem.volume({name: jet.x for name, jet in profiles.items()}) - mechanics.initial_volume_slope
        )
        displacement += by_harmonic(swelling, operators.by_swelling) + by_harmonic(
            slope, operators.by_swelling_slope
        )
    start = weights["p"][:, :, :1]
    drained = _after_start(weights["u"] - by_harmonic(start, operators.by_pressure), displacement)
    content = by_harmonic(drained, operators.content_by_displacement)
    content += _after_start(
        by_harmonic(start, operators.content_by_pressure), tf.zeros_like(content[:, :, 1:])
    )
    supplied = profiles_of(points, view.sources["p"]) * points.area
    gain = by_harmonic(supplied, points.value, transposed=True) - view.rate @ content
    pressure = _pressure_step(steps, gain, view.rim["p"])
    displacement += by_harmonic(pressure, operators.by_pressure)
    return {"p": _after_start(weights["p"], pressure), "u": _after_start(weights["u"], displacement)}


def sweep(
    problem: ScaledProblem, view: Collocation, mechanics: MechanicalBlock, steps: Steps, weights: Fields
) -> Fields:
    """One Gauss–Newton step for each species, then one for the mechanics."""
    weights, jets = dict(weights), species_jets(problem, view, weights)
    for species in problem.species:
        name = species.name
        step = _step(steps, name, species_loss(problem, view, species, jets))
        weights[name] = _after_start(weights[name], weights[name][:, :, 1:] - step)
        jets[name] = grid_jet(view, name, weights[name])
    return weights | _balance_mechanics(problem, view, mechanics, steps, weights)


def invert(
    problem: ScaledProblem, view: Collocation, operators: Operators, shifts: Value, weights: Fields
) -> Fields:
    """`Steps.inverses` near these weights."""

    def inverse(mass: Value, rest: Value) -> Value:
        real = tf.math.real(shifts)[:, None, None] * mass[:, None] + rest[:, None]
        return tf.linalg.inv(tf.complex(real, tf.math.imag(shifts)[:, None, None] * mass[:, None]))

    points, jets = view.points, species_jets(problem, view, weights)
    rim = points.value[..., -1:]
    inverses = {}
    for species in problem.species:
        c, g = jets[species.name], view.envelopes[species.name]
        with tf.GradientTape() as tape:
            tape.watch([c.value, c.x])
            residual = residuals.species_balance(problem, species, jets, points.x, points.y, view.times)
        gradients = tape.gradient(residual, [c.value, c.x], unconnected_gradients="zero")
        by_value, by_slope = (tf.reduce_mean(gradient, [0, 1]) for gradient in gradients)
        # Growth draws fluid in, which carries cells in: that lowers the effective weight of ∂c/∂t.
        own = problem.drained_uptake * problem.specific_volume(species) if species.advected else 0.0
        capacity = tf.maximum(
            1 - own * tf.reduce_mean(c.value, [0, 1]), tf.constant(LEAST_CAPACITY, tf.float64)
        )
        by_value += capacity * g.growth
        if species.diffusivity:
            d = problem.diffusivity(species)
            rest = (by_value + by_slope * g.slope - d * g.laplacian) * points.value
            rest += (by_slope - 2 * d * g.slope) * points.slope - d * points.laplacian
            leak = d * (points.slope[..., -1:] + g.slope[-1] * rim)
            rest = tf.matmul(rest * points.area, points.value, transpose_b=True)
            rest += leak * tf.linalg.matrix_transpose(rim)
            mass = tf.matmul(capacity * points.area * points.value, points.value, transpose_b=True)
            inverses[species.name] = inverse(mass, rest)
        else:  # without derivatives, harmonics of the same centre power share a matrix
            value, m = points.value[:4], tf.range(tf.shape(points.value)[0])
            mass, rest = (
                tf.matmul(a * points.area * value, value, transpose_b=True) for a in (capacity, by_value)
            )
            inverses[species.name] = tf.gather(inverse(mass, rest), tf.minimum(m, 2 + m % 2))
    # A Lagrange multiplier, in the last row and column, holds the pressure on the rim.
    border = tf.pad(tf.linalg.matrix_transpose(rim), [[0, 0], [0, 0], [0, 1]])
    outflow = tf.concat([tf.concat([operators.outflow, rim], axis=2), border], axis=1)
    return inverses | {"p": inverse(tf.pad(operators.content_by_pressure, [[0, 0], [0, 1], [0, 1]]), outflow)}


def error_between_times(problem: ScaledProblem, view: Collocation, steps: Steps, weights: Fields) -> Fields:
    """The change of weights that the loss at unseen times asks for."""
    points, jets = view.points, species_jets(problem, view, weights)
    errors = {s.name: _step(steps, s.name, species_loss(problem, view, s, jets)) for s in problem.species}
    fluid = profiles_of(points, fluid_residual(problem, view, weights)) * points.area
    rim_gap = by_harmonic(view.value @ weights["p"], points.value[..., -1:]) - view.rim["p"]
    return errors | {"p": _pressure_step(steps, by_harmonic(fluid, points.value, transposed=True), rim_gap)}
