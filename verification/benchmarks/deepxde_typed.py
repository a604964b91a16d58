"""Three built-in problems written for DeepXDE, after its Burgers, Allen–Cahn and Poisson examples."""

from functools import partial, reduce
from operator import sub
from typing import Any

import numpy as np

from tumor_model import Solution
from tumor_model.equations.arithmetic import Value
from tumor_model.runs.norms import ErrorGrid
from verification.benchmarks.deepxde_training import imported, in_own_process, train
from verification.grading.function import as_solution

# Those of its Burgers example. The other two have more points or wider layers, too slow for a short training.
LAYERS = [2, 20, 20, 20, 1]
POINTS = {"num_domain": 2540, "num_boundary": 80, "num_initial": 160}


def trained_error(reference: Solution, seconds: float, seed: int = 0) -> dict[str, float]:
    """The "error" after `seconds` of CPU time, with the steps and the loss."""
    return in_own_process(partial(_trained_error, reference, seconds, seed))


def _trained_error(reference: Solution, seconds: float, seed: int) -> dict[str, float]:
    dde = imported(seed)
    network = dde.nn.FNN(LAYERS, "tanh", "Glorot normal")
    model = dde.Model(PROBLEMS[reference.case.name](dde, network), network)
    details = train(dde, model, seconds, LOSS_WEIGHTS.get(reference.case.name))
    run = as_solution(lambda *axes: model.predict(np.column_stack(axes))[:, 0], reference.case)
    return details | {"error": ErrorGrid.following(reference).errors(run, reference)["u"]}


def _everywhere(_: np.ndarray, chosen: bool) -> bool:
    return chosen


def _strip(dde: Any) -> Any:
    return dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))


def _burgers(dde: Any, network: Any) -> Any:
    def residual(inputs: Value, u: Value) -> Value:
        u_x, u_t = (dde.grad.jacobian(u, inputs, j=axis) for axis in (0, 1))
        return u_t + u * u_x - 0.01 / np.pi * dde.grad.hessian(u, inputs, i=0, j=0)

    region = _strip(dde)
    conditions = [
        dde.icbc.DirichletBC(region, lambda _: 0, _everywhere),
        dde.icbc.IC(region, lambda inputs: -np.sin(np.pi * inputs[:, :1]), _everywhere),
    ]
    return dde.data.TimePDE(region, residual, conditions, **POINTS)


def _allen_cahn(dde: Any, network: Any) -> Any:
    def residual(inputs: Value, u: Value) -> Value:
        return (
            dde.grad.jacobian(u, inputs, j=1) - 1e-4 * dde.grad.hessian(u, inputs, i=0, j=0) - 5 * (u - u**3)
        )

    def with_start(inputs: Value, output: Value) -> Value:
        x, t = inputs[:, :1], inputs[:, 1:]
        return x**2 * dde.backend.cos(np.pi * x) + t * output

    region = _strip(dde)
    network.apply_output_transform(with_start)
    # The flux, and not the slope: the start has a slope there, and a full penalty on it spoils the rest.
    closed = dde.icbc.OperatorBC(
        region, lambda inputs, u, _: 1e-4 * dde.grad.jacobian(u, inputs, j=0), _everywhere
    )
    return dde.data.TimePDE(region, residual, [closed], **POINTS)


def _four_holes(dde: Any, network: Any) -> Any:
    def residual(inputs: Value, u: Value) -> Value:
        return dde.grad.hessian(u, inputs, i=0, j=0) + dde.grad.hessian(u, inputs, i=1, j=1)

    box = dde.geometry.Rectangle([-0.5, -0.5], [0.5, 0.5])
    holes = [dde.geometry.Disk([x, y], 0.1) for x in (-0.3, 0.3) for y in (-0.3, 0.3)]
    # Points by length: of its own on such a difference of shapes, only a sixteenth would lie on the box.
    rims = np.vstack([hole.uniform_boundary_points(40) for hole in holes])
    given = [dde.icbc.PointSetBC(box.uniform_boundary_points(240), 1), dde.icbc.PointSetBC(rims, 0)]
    return dde.data.PDE(reduce(sub, holes, box), residual, given, num_domain=1200)


PROBLEMS = {"burgers": _burgers, "allen-cahn": _allen_cahn, "four-holes": _four_holes}
LOSS_WEIGHTS = {
    "four-holes": (1, 500, 500)
}  # this domain is small, so its Laplacian would outweigh the boundary
