"""The osteosarcoma model through DeepXDE, set up as a careful user would.

Fields and inputs are scaled. One [50, 100, 100, 50] tanh network gives all the fields, and the loss weights
are the paper's.
"""

from functools import partial
from typing import Any

import numpy as np

from pinn.paper import Recipe, conditions, points
from pinn.paper.networks import centred_in_time
from tumor_model import OSTEOSARCOMA, InputError, Solution, SolverError, TissueCase
from tumor_model.equations.arithmetic import Named, Value
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.cost import Cost, Stopwatch
from tumor_model.runs.representations.dense import DenseFields, DenseNetwork
from verification.benchmarks.deepxde_training import imported, in_own_process, train

SOLVER = "deepxde"
RECIPE = Recipe(interior_points=2000, initial_points=400, boundary_points=400)  # every step sees them all


def solve(case: TissueCase, seconds: float, *, seed: int = 0) -> Solution:
    """Train for `seconds` of CPU time. The cost also counts importing DeepXDE and building its graphs."""
    if case.model != OSTEOSARCOMA or case.forcing:
        raise InputError("the DeepXDE baseline takes the built-in model, without forcing")
    network, details, cost = in_own_process(
        partial(_train, case.scenario, dict(case.parameters), seconds, seed)
    )
    asked = {"seconds": seconds, "seed": seed}
    return Solution(case, SOLVER, DenseFields([network]), case.duration, asked, details, cost=cost)


def _train(
    scenario: str, parameters: dict[str, float], seconds: float, seed: int
) -> tuple[DenseNetwork, dict[str, float], Cost]:
    stopwatch, case, dde = Stopwatch(), TissueCase(OSTEOSARCOMA, scenario, parameters), imported(seed)
    model, weights = _model(dde, ScaledProblem(case), seed)
    details = train(dde, model, seconds, weights)
    feed = model.net.feed_dict(False, model.data.train_x)
    flat, predicted = model.sess.run([dde.backend.tf.trainable_variables(), model.outputs], feed)
    layers = centred_in_time(list(zip(flat[::2], flat[1::2], strict=True)), case.duration)
    network = DenseNetwork(case.fields, layers)
    if not np.allclose(network(model.data.train_x, None), predicted, rtol=0, atol=1e-10, equal_nan=True):
        raise SolverError("the weights taken from DeepXDE do not reproduce its predictions")
    return network, details, stopwatch.read()


class _LazyJet(Named):
    """A field whose derivatives DeepXDE builds when they are first used, so that none is built in vain."""

    def __getattr__(self, name: str) -> Value:
        if name == "laplacian":
            return self.xx + self.yy
        axes = ["xyt".index(axis) for axis in reversed(name)]
        derivative = self.grad.jacobian if len(axes) == 1 else self.grad.hessian
        return derivative(self.outputs, self.inputs, self.column, *axes)[:, 0]


def _jets(dde: Any, fields: tuple[str, ...], inputs: Value, outputs: Value) -> conditions.Jets:
    return {
        name: _LazyJet(value=outputs[:, column], grad=dde.grad, inputs=inputs, outputs=outputs, column=column)
        for column, name in enumerate(fields)
    }


def _model(dde: Any, problem: ScaledProblem, seed: int) -> tuple[Any, list[float]]:
    """The model, and the weight of each of its loss terms."""
    case, sets = problem.case, points.draw_points(problem, RECIPE, np.random.default_rng(seed))
    # DeepXDE evaluates each operator on all its rows, in this order, and then picks the operator's own.
    rows = np.vstack([sets["initial"], sets["boundary"], sets["interior"]])

    def equations(inputs: Value, outputs: Value) -> list[Value]:
        jets, data = _jets(dde, case.fields, inputs, outputs), points.interior_data(problem, rows)
        residuals = conditions.interior(problem, jets, inputs[:, 0], inputs[:, 1], inputs[:, 2], data)
        return [residuals[name][:, None] for name in case.fields]

    def side_by_side(residuals: dict[str, Value]) -> Value:
        # Its loss is a mean over columns too, where the paper's is a sum.
        return dde.backend.stack(list(residuals.values()), 1) * len(residuals) ** 0.5

    def start(inputs: Value, outputs: Value, _: np.ndarray) -> Value:
        jets = _jets(dde, case.fields, inputs, outputs)
        return side_by_side(conditions.initial(jets, points.initial_data(problem, rows)))

    def rim(inputs: Value, outputs: Value, _: np.ndarray) -> Value:
        jets, data = _jets(dde, case.fields, inputs, outputs), points.boundary_data(problem, rows)
        return side_by_side(conditions.boundary(problem, jets, inputs[:, 0], inputs[:, 1], data))

    cylinder = dde.geometry.GeometryXTime(
        dde.geometry.Disk([0, 0], 1), dde.geometry.TimeDomain(0, case.duration)
    )
    operators = [
        dde.icbc.PointSetOperatorBC(sets["initial"], 0, start),
        dde.icbc.PointSetOperatorBC(sets["boundary"], 0, rim),
    ]
    data = dde.data.TimePDE(cylinder, equations, operators, anchors=sets["interior"])
    if not np.array_equal(data.train_x, rows):
        raise SolverError("this version of DeepXDE orders its training points differently from 1.15")
    network = dde.nn.FNN([3, *RECIPE.biology_widths, len(case.fields)], "tanh", "Glorot normal")
    network.apply_feature_transform(lambda inputs: inputs * [1, 1, 2 / case.duration] - [0, 0, 1])
    weights = [RECIPE.equation_weights.get(name, 1.0) for name in case.fields]
    return dde.Model(data, network), [*weights, RECIPE.initial_weight, RECIPE.boundary_weight]
