"""The inverse PINN: the network and the law's parameters are trained together on data + penalty * physics.

With a mild penalty a network passes through the data while its parameters do not. So the penalty rises
until the network solves the equation, and the loss's minimum is that of the integrated law.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pinn.framework import eagerly, tf
from pinn.growth.forward import refine
from pinn.growth.loss import Linearised, Loss, ScaledSubject, misfit, scaled_rate
from pinn.growth.network import GrowthNetwork, layer_for
from pinn.growth.training import GrowthTraining
from tumor_model.errors import SolverError
from tumor_model.growth import FitProblem, GrowthLaw, Noise, Series, find_law
from tumor_model.growth.marquardt import damped_step

SEARCH_PENALTY, FINAL_PENALTY = 30.0, 3e5
FINALISTS = 4
MOST_TURNS = 25
LONGEST_STEP = 2.0
History = list[np.ndarray]  # for each step: the data and physics losses of every network


def _train(
    loss: Loss, problem: FitProblem, state: Linearised, history: History, steps: int, tolerance: float
) -> tuple[Linearised, bool]:
    """Damped Gauss-Newton on the parameters. Output weights follow, and settle before a step is judged."""
    state = loss.settle(state.output, state.z, 30, tolerance / 10)
    damping, calm = np.full(len(state.z), 1e-3), np.zeros(len(state.z))
    for _ in range(steps):
        history.append(np.array([state.data_loss, state.physics_loss]))
        rows = np.flatnonzero((calm < 3) & np.isfinite(state.loss))
        if not len(rows):
            return state, True
        z, gram = state.z[rows], state.gram[rows]
        curvature, gradient, limits = gram[:, :-1, :-1], gram[:, :-1, -1], (problem.lower, problem.upper)
        _, target = damped_step(z, gradient, curvature, damping[rows], problem.free, limits, LONGEST_STEP)
        direction = np.column_stack([target - z, np.ones(len(z))])
        output = state.output[rows] - np.einsum("nwc,nc->nw", state.response[rows], direction)
        trial = loss.settle(output, target, 6, tolerance / 10)

        gained = state.loss[rows] - trial.loss
        promised = state.loss[rows] - np.einsum("nc,ncd,nd->n", direction, gram, direction)
        slight = np.abs(gained) <= tolerance * state.loss[rows] + loss.rounding
        factor = np.where(gained > 0, np.where(slight, 0.01, np.where(gained > promised / 2, 0.15, 1.5)), 6)
        damping[rows] = np.clip(damping[rows] * factor, 1e-15, None)
        calm[rows] = np.where(slight | (damping[rows] > 1e6), calm[rows] + 1, 0)
        state = state.updated(rows, trial, gained > 0)
    return state, False


def _first_guesses(
    problem: FitProblem, task: ScaledSubject, network: GrowthNetwork
) -> tuple[np.ndarray, np.ndarray]:
    """A smooth network through the data, and varied parameters under which it nearly obeys the law."""
    points, sizes = network.training_points, problem.subjects[0].sizes
    logarithms = np.log(np.maximum(sizes, sizes[sizes > 0].min() / 2) / problem.largest[0])
    trend = np.polynomial.Polynomial.fit(task.times, logarithms, min(3, len(set(task.times)) - 1))
    curve, slope = trend(points.times), trend.deriv()(points.times)

    def cost_of(z: np.ndarray, floor: float) -> np.ndarray:
        offset = np.log(task.law.initial.value(z[0, :, -1:]))
        rate = scaled_rate(task.law, z[0, :, None], curve - offset, points.times, task.units, task.duration)
        defect = points.weights * (slope - np.maximum(rate, floor))
        return np.nan_to_num((defect**2).sum(axis=1) + (offset[:, 0] - trend(0)) ** 2, nan=np.inf)[None]

    # Above a sharp capacity the law's rate plunges, which hides such starts unless it is given a floor.
    z = np.unique(
        np.vstack([problem.starts(partial(cost_of, floor=floor))[0] for floor in (-np.inf, 0)]), axis=0
    )
    growth = np.minimum(curve, 0)[:, None] - np.log(task.law.initial.value(z[:, -1]))
    ramp = -np.expm1(-20 * points.times)[:, None]
    return tf.linalg.lstsq(points.values, ramp * growth, fast=False).numpy().T, z


@dataclass
class _Finalist:
    state: Linearised
    network: GrowthNetwork
    history: History
    converged: bool = False

    def growth(self, task: ScaledSubject) -> np.ndarray:
        return self.network.features(task.times) @ self.state.output[0]

    def advance(self, problem: FitProblem, task: ScaledSubject, first: bool) -> None:
        """Train at the final penalty: roughly while the parameters outgrow the network, and then fully."""
        network, output = refine(task, self.network, self.state.output, self.state.z)
        adequate = network is self.network and not first
        steps, tolerance = (60, 1e-10) if adequate else (15, 1e-5)
        loss, before = Loss(task, network, FINAL_PENALTY), self.state._replace(output=output)
        self.state, settled = _train(loss, problem, before, self.history, steps, tolerance)
        self.network = network
        self.converged = adequate and settled and refine(task, network, *self.state[:2])[0] is network


def _finish(problem: FitProblem, task: ScaledSubject, finalists: list[_Finalist]) -> _Finalist:
    failure = SolverError(f"the PINN's training on the {task.law.name} law did not converge")
    for turn in range(MOST_TURNS):
        alive = []
        for finalist in finalists:
            try:
                if not finalist.converged:
                    finalist.advance(problem, task, first=turn == 0)
                alive.append(finalist)
            except SolverError as error:
                failure = error
        # Of those that have reached one curve, only the best goes on.
        finalists = []
        curves: list[np.ndarray] = []
        for finalist in sorted(alive, key=lambda finalist: finalist.state.loss[0]):
            curve = np.asarray(
                misfit(task.law, task.noise, finalist.state.z, finalist.growth(task), *task.measurements)
            )
            if all(np.mean((curve - other) ** 2) > 1e-3 * finalist.state.loss[0] + 1e-14 for other in curves):
                finalists.append(finalist)
                curves.append(curve)
        if all(finalist.converged for finalist in finalists):
            break
    if not (finalists and finalists[0].converged):
        raise failure
    return finalists[0]


@np.errstate(all="ignore")
@eagerly()
def fit(
    law: str | GrowthLaw,
    times: Any,
    sizes: Any,
    *,
    noise: Noise = "additive",
    censored: Any = None,
    fix_initial: bool = False,
    seed: int = 0,
) -> GrowthTraining:
    problem = FitProblem(find_law(law), [Series(times, sizes, censored=censored)], noise, fix_initial)
    task, coarse = ScaledSubject.of(problem), GrowthNetwork(layer_for(seed))
    loss, search = Loss(task, coarse, SEARCH_PENALTY), History()
    found, _ = _train(loss, problem, loss(*_first_guesses(problem, task, coarse)), search, 40, 1e-5)

    ranking = np.argsort(found.loss)
    losses = found.loss[ranking]
    distinct = np.diff(losses, prepend=-np.inf) > 1e-3 * losses
    finalists = [
        _Finalist(Linearised(*(array[[row]] for array in found)), coarse, [step[:, [row]] for step in search])
        for row in ranking[distinct & (losses < 2 * losses[0] + 1e-6)][:FINALISTS]
    ]
    best = _finish(problem, task, finalists)
    (parameters,) = problem.parameters(best.state.z)
    return GrowthTraining(parameters, parameters["p0"] * np.exp(best.growth(task)), *np.hstack(best.history))
