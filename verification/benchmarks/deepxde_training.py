"""Training with DeepXDE, an optional dependency, for a given CPU time: Adam and then L-BFGS, in float64."""

import contextlib
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.optimize import minimize

from tumor_model import InputError, SolverError

ADAM_RATE = 1e-3  # as in its examples
ADAM_SHARE = 1 / 3  # of the time: L-BFGS gains the digits, once Adam has found the shape


def available() -> bool:
    return find_spec("deepxde") is not None


def in_own_process[T](task: Callable[[], T]) -> T:
    """DeepXDE switches TensorFlow's mode and precision for a whole process."""
    if not available():
        raise InputError("this baseline needs DeepXDE: pip install deepxde")
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_printing_to_stderr, task).result()


def _printing_to_stderr[T](task: Callable[[], T]) -> T:
    with contextlib.redirect_stdout(sys.stderr):
        return task()


def imported(seed: int) -> Any:
    os.environ["DDE_BACKEND"] = "tensorflow.compat.v1"  # its one backend that needs TensorFlow alone
    import pinn.framework  # noqa: F401, I001 - first, to keep TensorFlow quiet
    import deepxde as dde

    dde.config.set_default_float("float64")
    dde.config.set_random_seed(seed)
    return dde


def train(dde: Any, model: Any, seconds: float, weights: Sequence[float] | None = None) -> dict[str, float]:
    """The `seconds` leave out the building of graphs."""

    class CpuTimer(dde.callbacks.Callback):
        deadline = None

        def on_epoch_end(self) -> None:
            self.deadline = self.deadline or time.process_time() + ADAM_SHARE * seconds
            model.stop_training = time.process_time() > self.deadline

    model.compile("adam", lr=ADAM_RATE, loss_weights=weights)
    model.train(10**9, display_every=10**9, callbacks=[CpuTimer()])
    feed = model.net.feed_dict(False, model.data.train_x)
    details = {"adam_steps": model.train_state.iteration} | _lbfgs(
        dde, model, feed, (1 - ADAM_SHARE) * seconds
    )
    if not np.isfinite(details["loss"]):
        raise SolverError("DeepXDE's loss is not finite")
    return details


def _lbfgs(dde: Any, model: Any, feed: dict[Any, Any], seconds: float) -> dict[str, float]:
    """SciPy's L-BFGS-B on DeepXDE's loss, with DeepXDE's options.

    DeepXDE's own wrapper feeds trial weights in a way that Keras 3 ignores, so it stops after one step.
    """
    tf, variables = dde.backend.tf, dde.backend.tf.trainable_variables()
    loss = tf.reduce_sum(model.outputs_losses_train[1])
    weights, gradient = (
        tf.concat([tf.reshape(part, [-1]) for part in parts], 0)
        for parts in (variables, tf.gradients(loss, variables))
    )
    trial = tf.placeholder(weights.dtype, weights.shape)
    pieces = tf.split(trial, [variable.shape.num_elements() for variable in variables])
    assign = [v.assign(tf.reshape(piece, v.shape)) for v, piece in zip(variables, pieces, strict=True)]

    def loss_and_gradient(flat: np.ndarray) -> Any:
        model.sess.run(assign, {trial: flat})
        return model.sess.run((loss, gradient), feed)

    def stop_on_time(flat: np.ndarray) -> None:
        if time.process_time() > deadline:
            raise StopIteration  # SciPy then returns the weights that it has reached

    options = {key: dde.optimizers.LBFGS_options[key] for key in ("maxcor", "ftol", "gtol", "maxls")}
    options |= {"maxiter": 10**9, "maxfun": 10**9}
    start = model.sess.run(weights)
    before, deadline = float(loss_and_gradient(start)[0]), time.process_time() + seconds
    best = minimize(
        loss_and_gradient, start, method="L-BFGS-B", jac=True, callback=stop_on_time, options=options
    )
    model.sess.run(assign, {trial: best.x})
    return {"loss_after_adam": before, "lbfgs_steps": int(best.nit), "loss": float(best.fun)}
