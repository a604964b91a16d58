"""The network's derivatives, residuals and losses in one time window, as tensors.

The loss of a field is the part of its strong-form residual, inside and on the rim, that its own
features can represent.
"""

from typing import NamedTuple

from pinn import residuals
from pinn.framework import tf
from pinn.frozen.features import PolarGrid
from tumor_model import Species
from tumor_model.equations.arithmetic import Named, Value
from tumor_model.library.tissue.scaling import ScaledProblem

Fields = dict[str, Value]


class Envelope(NamedTuple):
    """A species is exp(g(r) + growth (t − t₀)) times the network, which so stays near 1."""

    size: Value  # (time, radius)
    slope: Value  # g′
    laplacian: Value  # Δg + g′²
    growth: Value


class Collocation(NamedTuple):
    """Points and times at which to take residuals, and what is known there."""

    points: PolarGrid
    times: Value  # (time, 1)
    value: Value  # maps the window's nodes to these times
    rate: Value
    envelopes: dict[str, Envelope]
    sources: Fields  # grids
    rim: Fields  # profiles with one radius


def by_harmonic(weights: Value, matrices: Value, transposed: bool = False) -> Value:
    shape = tf.shape(weights)
    flat = tf.matmul(tf.reshape(weights, [shape[0], -1, shape[3]]), matrices, transpose_b=transposed)
    return tf.reshape(flat, [shape[0], 2, shape[2], -1])


def grid_of(waves: Value, profiles: Value) -> Value:
    shape = tf.shape(profiles)
    return tf.reshape(waves @ tf.reshape(profiles, [2 * shape[0], -1]), [-1, shape[2], shape[3]])


def profiles_of(points: PolarGrid, grid: Value) -> Value:
    shape = tf.shape(grid)
    return tf.reshape(points.analysis @ tf.reshape(grid, [shape[0], -1]), [-1, 2, shape[1], shape[2]])


def profile_jet(view: Collocation, name: str, weights: Value) -> Named:
    points, now = view.points, view.value @ weights
    value, slope, laplacian = (
        by_harmonic(now, part) for part in (points.value, points.slope, points.laplacian)
    )
    rate = by_harmonic(view.rate @ weights, points.value)
    if name not in view.envelopes:
        return Named(value=value, x=slope, t=rate, laplacian=laplacian)
    g = view.envelopes[name]
    return Named(
        value=g.size * value,
        x=g.size * (slope + g.slope * value),
        t=g.size * (rate + g.growth * value),
        laplacian=g.size * (laplacian + 2 * g.slope * slope + g.laplacian * value),
    )


def grid_jet(view: Collocation, name: str, weights: Value) -> Named:
    """The graph drops whichever of these no residual uses."""
    points, profiles = view.points, profile_jet(view, name, weights)
    grids = {key: grid_of(points.waves, part) for key, part in vars(profiles).items()}
    return Named(
        **grids, y=grid_of(points.turned_waves, profiles.value / points.r), rim_slope=profiles.x[..., -1:]
    )


def species_jets(problem: ScaledProblem, view: Collocation, weights: Fields) -> dict[str, Named]:
    """And p's. Δp comes from the fluid balance, as the network's own is noisy on the rim."""
    jets = {name: grid_jet(view, name, weights[name]) for name in (*problem.case.model.species_names, "p")}
    jets["p"].laplacian = fluid_residual(problem, view, weights, with_flow=False) / problem.mobility
    return jets


def _species_residual(
    problem: ScaledProblem, view: Collocation, species: Species, jets: dict[str, Named]
) -> Value:
    balance = residuals.species_balance(problem, species, jets, view.points.x, view.points.y, view.times)
    return (balance - view.sources[species.name]) / view.envelopes[species.name].size


def species_loss(
    problem: ScaledProblem, view: Collocation, species: Species, jets: dict[str, Named]
) -> Value:
    points, name = view.points, species.name
    inside = profiles_of(points, _species_residual(problem, view, species, jets)) * points.area
    loss = by_harmonic(inside, points.value, transposed=True)
    if species.diffusivity:
        leak = problem.diffusivity(species) * (jets[name].rim_slope - view.rim[name])
        loss += leak / view.envelopes[name].size[:, -1:] * points.value[:, None, None, :, -1]
    return loss


def fluid_residual(
    problem: ScaledProblem, view: Collocation, weights: Fields, with_flow: bool = True
) -> Value:
    p, dilation_rate = (
        profile_jet(view, "p", weights["p"]),
        by_harmonic(view.rate @ weights["u"], view.points.dilation),
    )
    balance = residuals.fluid_balance(problem, p if with_flow else Named(t=p.t, laplacian=0.0), dilation_rate)
    return grid_of(view.points.waves, balance) - view.sources["p"]


def pointwise_residuals(problem: ScaledProblem, view: Collocation, weights: Fields) -> tuple[Fields, Fields]:
    """Each balance's residual on the view's grid, and how fast each species damps a change of itself."""
    jets = species_jets(problem, view, weights)
    found, damping = {"p": fluid_residual(problem, view, weights)}, {}
    for species in problem.species:
        name = species.name
        with tf.GradientTape() as tape:
            tape.watch(jets[name].value)
            found[name] = _species_residual(problem, view, species, jets)
        gradient = tape.gradient(found[name], jets[name].value, unconnected_gradients="zero")
        damping[name] = tf.reduce_mean(gradient * view.envelopes[name].size, [0, 1])
    return found, damping
