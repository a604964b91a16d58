"""The TensorFlow graphs that train one time window.

The loss of a field is the part of its strong-form residual, inside and on the rim, that its own
features can represent. Gauss–Newton steps drive it to zero, one field after another. Their matrix is
averaged over the angle and the window, so that it splits by harmonic and by eigenvalue of d/dt.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from pinn import residuals
from pinn.features import Points
from pinn.framework import tf
from pinn.poroelasticity import Operators
from tumor_model import Case, Species
from tumor_model.arithmetic import Named, Value
from tumor_model.scaling import ScaledProblem

Fields = dict[str, Value]

# The Gauss–Newton matrix must stay invertible as crowding nears 1.
LEAST_CAPACITY = 0.15


class Envelope(NamedTuple):
    """A species is exp(g(r) + growth (t − t₀)) times the network, which so stays near 1."""

    size: Value  # (time, radius)
    slope: Value  # g′
    laplacian: Value  # Δg + g′²
    growth: Value


class View(NamedTuple):
    """Points and times at which to take residuals, and what is known there."""

    points: Points
    times: Value  # (time, 1)
    value: Value  # maps the window's nodes to these times
    rate: Value
    envelopes: dict[str, Envelope]
    sources: Fields  # grids
    rim: Fields  # profiles with one radius


class Mechanics(NamedTuple):
    operators: Operators
    initial_volume: Value  # profiles
    initial_volume_slope: Value
    forced_displacement: Value  # weights at the training times


class Steps(NamedTuple):
    """The inverse Gauss–Newton matrices, (harmonic, eigenvalue, feature, feature), for each field."""

    inverses: Fields
    to_shifts: Value
    from_shifts: Value


def _apply(weights: Value, matrices: Value, transposed: bool = False) -> Value:
    shape = tf.shape(weights)
    flat = tf.matmul(tf.reshape(weights, [shape[0], -1, shape[3]]), matrices, transpose_b=transposed)
    return tf.reshape(flat, [shape[0], 2, shape[2], -1])


def _grid(waves: Value, profiles: Value) -> Value:
    shape = tf.shape(profiles)
    return tf.reshape(waves @ tf.reshape(profiles, [2 * shape[0], -1]), [-1, shape[2], shape[3]])


def _profiles(points: Points, grid: Value) -> Value:
    shape = tf.shape(grid)
    return tf.reshape(points.analysis @ tf.reshape(grid, [shape[0], -1]), [-1, 2, shape[1], shape[2]])


def _profile_jet(view: View, name: str, weights: Value) -> Named:
    points, now = view.points, view.value @ weights
    value, slope, laplacian = (_apply(now, part) for part in (points.value, points.slope, points.laplacian))
    rate = _apply(view.rate @ weights, points.value)
    if name not in view.envelopes:
        return Named(value=value, x=slope, t=rate, laplacian=laplacian)
    g = view.envelopes[name]
    return Named(
        value=g.size * value,
        x=g.size * (slope + g.slope * value),
        t=g.size * (rate + g.growth * value),
        laplacian=g.size * (laplacian + 2 * g.slope * slope + g.laplacian * value),
    )


def _jet(view: View, name: str, weights: Value) -> Named:
    """The graph drops whichever of these no residual uses."""
    points, profiles = view.points, _profile_jet(view, name, weights)
    grids = {key: _grid(points.waves, part) for key, part in vars(profiles).items()}
    return Named(
        **grids, y=_grid(points.turned_waves, profiles.value / points.r), rim_slope=profiles.x[..., -1:]
    )


def _jets(problem: ScaledProblem, view: View, weights: Fields) -> dict[str, Named]:
    """For the species. Δp comes from the fluid balance, as the network's own is noisy on the rim."""
    jets = {name: _jet(view, name, weights[name]) for name in (*problem.case.model.species_names, "p")}
    jets["p"].laplacian = _fluid_residual(problem, view, weights, with_flow=False) / problem.mobility
    return jets


def _species_residual(problem: ScaledProblem, view: View, species: Species, jets: dict[str, Named]) -> Value:
    balance = residuals.species_balance(problem, species, jets, view.points.x, view.points.y, view.times)
    return (balance - view.sources[species.name]) / view.envelopes[species.name].size


def _species_loss(problem: ScaledProblem, view: View, species: Species, jets: dict[str, Named]) -> Value:
    points, name = view.points, species.name
    inside = _profiles(points, _species_residual(problem, view, species, jets)) * points.area
    loss = _apply(inside, points.value, transposed=True)
    if species.diffusivity:
        leak = problem.diffusivity(species) * (jets[name].rim_slope - view.rim[name])
        loss += leak / view.envelopes[name].size[:, -1:] * points.value[:, None, None, :, -1]
    return loss


def _fluid_residual(problem: ScaledProblem, view: View, weights: Fields, with_flow: bool = True) -> Value:
    p, dilation_rate = (
        _profile_jet(view, "p", weights["p"]),
        _apply(view.rate @ weights["u"], view.points.dilation),
    )
    balance = residuals.fluid_balance(problem, p if with_flow else Named(t=p.t, laplacian=0.0), dilation_rate)
    return _grid(view.points.waves, balance) - view.sources["p"]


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
    problem: ScaledProblem, view: View, mechanics: Mechanics, steps: Steps, weights: Fields
) -> Fields:
    """The pressure and displacement that go with these species. One step is exact."""
    points, operators = view.points, mechanics.operators
    displacement = mechanics.forced_displacement
    profiles = {s.name: _profile_jet(view, s.name, weights[s.name]) for s in problem.species if s.volume}
    if profiles:
        swelling = (
            problem.volume({name: jet.value for name, jet in profiles.items()}) - mechanics.initial_volume
        )
        slope = (
            problem.volume({name: jet.x for name, jet in profiles.items()}) - mechanics.initial_volume_slope
        )
        displacement += _apply(swelling, operators.by_swelling) + _apply(slope, operators.by_swelling_slope)
    start = weights["p"][:, :, :1]
    drained = _after_start(weights["u"] - _apply(start, operators.by_pressure), displacement)
    content = _apply(drained, operators.content_by_displacement)
    content += _after_start(_apply(start, operators.content_by_pressure), tf.zeros_like(content[:, :, 1:]))
    supplied = _profiles(points, view.sources["p"]) * points.area
    gain = _apply(supplied, points.value, transposed=True) - view.rate @ content
    pressure = _pressure_step(steps, gain, view.rim["p"])
    displacement += _apply(pressure, operators.by_pressure)
    return {"p": _after_start(weights["p"], pressure), "u": _after_start(weights["u"], displacement)}


def sweep(problem: ScaledProblem, view: View, mechanics: Mechanics, steps: Steps, weights: Fields) -> Fields:
    """One Gauss–Newton step for each species, then one for the mechanics."""
    weights, jets = dict(weights), _jets(problem, view, weights)
    for species in problem.species:
        name = species.name
        step = _step(steps, name, _species_loss(problem, view, species, jets))
        weights[name] = _after_start(weights[name], weights[name][:, :, 1:] - step)
        jets[name] = _jet(view, name, weights[name])
    return weights | _balance_mechanics(problem, view, mechanics, steps, weights)


def invert(
    problem: ScaledProblem, view: View, operators: Operators, shifts: Value, weights: Fields
) -> Fields:
    """`Steps.inverses` near these weights."""

    def inverse(mass: Value, rest: Value) -> Value:
        real = tf.math.real(shifts)[:, None, None] * mass[:, None] + rest[:, None]
        return tf.linalg.inv(tf.complex(real, tf.math.imag(shifts)[:, None, None] * mass[:, None]))

    points, jets = view.points, _jets(problem, view, weights)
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
            rest = tf.matmul(
                rest * points.area, points.value, transpose_b=True
            ) + leak * tf.linalg.matrix_transpose(rim)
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


def error_between_times(problem: ScaledProblem, view: View, steps: Steps, weights: Fields) -> Fields:
    """The change of weights that the loss at unseen times asks for."""
    points, jets = view.points, _jets(problem, view, weights)
    errors = {s.name: _step(steps, s.name, _species_loss(problem, view, s, jets)) for s in problem.species}
    fluid = _profiles(points, _fluid_residual(problem, view, weights)) * points.area
    rim_gap = _apply(view.value @ weights["p"], points.value[..., -1:]) - view.rim["p"]
    return errors | {"p": _pressure_step(steps, _apply(fluid, points.value, transposed=True), rim_gap)}


def pointwise_residuals(problem: ScaledProblem, view: View, weights: Fields) -> tuple[Fields, Fields]:
    """Each balance's residual on the view's grid, and how fast each species damps a change of itself."""
    jets = _jets(problem, view, weights)
    found, damping = {"p": _fluid_residual(problem, view, weights)}, {}
    for species in problem.species:
        name = species.name
        with tf.GradientTape() as tape:
            tape.watch(jets[name].value)
            found[name] = _species_residual(problem, view, species, jets)
        gradient = tape.gradient(found[name], jets[name].value, unconnected_gradients="zero")
        damping[name] = tf.reduce_mean(gradient * view.envelopes[name].size, [0, 1])
    return found, damping


_TRACED: dict[Any, Any] = {}


def run(graph: Callable[..., Any], case: Case, *arguments: Any) -> Any:
    """Call a graph of this module. It is traced once a model, for all sizes and parameter values."""
    numbers = as_tensors((dict(case.parameters), case.scales))
    arguments = as_tensors(arguments)
    key = (graph, case.model.species, case.model.mechanics, tuple(case.parameters))
    if key not in _TRACED:

        def traced(numbers: Any, arguments: Any) -> Any:
            return graph(ScaledProblem(case, *numbers), *arguments)

        any_size = tf.nest.map_structure(
            lambda t: tf.TensorSpec([None] * t.shape.rank, t.dtype), (numbers, arguments)
        )
        _TRACED[key] = tf.function(traced, autograph=False).get_concrete_function(*any_size)
    return _TRACED[key](numbers, arguments)


def as_tensors(structure: Any) -> Any:
    def convert(value: Value) -> Value:
        return value if tf.is_tensor(value) else tf.constant(value, getattr(value, "dtype", tf.float64))

    return tf.nest.map_structure(convert, structure)


def as_arrays(structure: Any) -> Any:
    return tf.nest.map_structure(lambda tensor: tensor.numpy(), structure)
