"""The terms of the paper's loss, on one batch."""

from collections.abc import Callable, Mapping, Sequence

from pinn.framework import tf
from pinn.paper import conditions
from pinn.paper.jets import forward
from pinn.paper.networks import Networks
from pinn.paper.points import COORDINATES
from tumor_model.equations.arithmetic import Named, Value
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.norms import columns_by_field
from tumor_model.runs.representations.jets import Channels, Layers

Differentiate = Callable[[Layers, bool, Value, Sequence[str]], Channels]
Residuals = dict[str, Value]
Rescale = Callable[[str, Residuals, conditions.Jets, Value], Residuals]  # of a set of points, at times t

# What each set of points needs from the biological network and from the mechanical one.
DERIVATIVES = {
    "interior": (("x", "y", "t", "laplacian"), ("x", "y", "t", "xx", "xy", "yy", "xt", "yt")),
    "initial": ((), ()),
    "boundary": (("x", "y"), ("x", "y")),
}


def _mean_square(*residuals: Value) -> Value:
    return tf.reduce_mean(tf.add_n([tf.square(residual) for residual in residuals]))


def loss_terms(
    networks: Networks,
    flat: Value,
    batch: Mapping[str, conditions.Data],
    differentiate: Differentiate = forward,
    rescale: Rescale = lambda where, residuals, jets, t: residuals,
) -> dict[str, Value]:
    """Each equation's weighted term, their sums "biology" and "mechanics", "initial" and "boundary"."""
    problem, recipe = ScaledProblem(networks.case), networks.recipe
    layers = networks.layers(flat, tf)

    def jets(where: str) -> conditions.Jets:
        found: dict[str, Named] = {}
        for index, names in enumerate(networks.names):
            points = batch[where][COORDINATES]
            channels = differentiate(layers[index], index == 0, points, DERIVATIVES[where][index])
            if "xx" in channels:
                channels["laplacian"] = channels["xx"] + channels["yy"]
            columns = {key: tf.unstack(channel, axis=1) for key, channel in channels.items()}
            found |= {name: Named(**{k: c[i] for k, c in columns.items()}) for i, name in enumerate(names)}
        return found

    def residuals(where: str) -> Residuals:
        found, data = jets(where), batch[where]
        x, y, t = tf.unstack(data[COORDINATES], axis=1)
        if where == "interior":
            return rescale(where, conditions.interior(problem, found, x, y, t, data), found, t)
        if where == "boundary":
            return rescale(where, conditions.boundary(problem, found, x, y, data), found, t)
        return rescale(where, conditions.initial(found, data), found, t)

    inside = residuals("interior")
    equations = {
        field: recipe.equation_weights.get(field, 1.0)
        * (1.0 if field == "u" else recipe.time_unit**2)
        * _mean_square(*(inside[column] for column in columns))
        for field, columns in columns_by_field(networks.case).items()
    }
    return {f"equation {field}": term for field, term in equations.items()} | {
        "biology": tf.add_n([equations[name] for name in networks.names[0]]),
        "mechanics": equations["p"] + equations["u"],
        "initial": _mean_square(*residuals("initial").values()),
        "boundary": _mean_square(*residuals("boundary").values()),
    }


def total_loss(networks: Networks, terms: Mapping[str, Value], ramp: Value = 1.0) -> Value:
    return (
        ramp * (terms["biology"] + terms["mechanics"])
        + networks.recipe.initial_weight * terms["initial"]
        + networks.recipe.boundary_weight * terms["boundary"]
    )
