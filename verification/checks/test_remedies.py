"""Each remedy that a diagnosis names, measured on a small network that is trained without it and with it."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from tumor_model import load_case
from tumor_model.equations.arithmetic import apply
from tumor_model.runs.representations.jets import tanh_pass
from verification import grade
from verification.diagnoses import remedies
from verification.grading.spreading import spread_points
from verification.proof.exact import exact_solution
from verification.report import Section, Table

PAGE = Path(__file__).parents[2] / "docs" / "remedies.md"
STEPS = 800  # of BFGS. A trial takes as many without its remedy as with it
FIELD, LOSS = "start(x) * tf.exp(10 * t * output)", "tf.reduce_mean((residual / u) ** 2)"


@cache
def script(*changes):
    """The result of the page's script, with each (old, new) text replaced."""
    text = re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    exec(text, names := {})
    return names["result"]


def lost_tumour(mended):
    plain = (FIELD, "start(x) + t * output**2"), (LOSS, "tf.reduce_mean(residual**2)")
    return script() if mended else script(*plain)


def missed_start(mended):
    penalty = " + tf.reduce_mean((field(weights, xs, 0 * ts) - start(xs)) ** 2)"
    return script() if mended else script((FIELD, "1e-4 * tf.exp(10 * output)"), (LOSS, LOSS + penalty))


def trained(fields, loss, x, t, outputs=1, steps=STEPS):
    """Two layers of 12 units. `fields(network, x, t)` gives a dict, and `loss(fields, x, t)` a scalar."""
    from pinn.framework import tf

    shapes = [(2, 12), (1, 12), (12, 12), (1, 12), (12, outputs), (1, outputs)]
    random = np.random.default_rng(0)
    first = np.concatenate([random.normal(0, max(shape) ** -0.5, shape).ravel() for shape in shapes])
    x, t = (tf.constant(axis.ravel()) for axis in np.meshgrid(x, t))

    def given(weights):
        parts = list(map(tf.reshape, tf.split(weights, [a * b for a, b in shapes]), shapes))
        layers = list(zip(parts[::2], parts[1::2], strict=True))

        def network(*inputs):
            return tf.unstack(tanh_pass(layers, tf.stack(inputs, 1), [])["value"], axis=1)

        return lambda x, t: fields(network, x, t)

    @tf.function(autograph=False)
    def with_gradient(weights):
        value = loss(given(weights), x, t)
        return value, tf.gradients(value, weights)[0]

    def objective(weights):
        return [part.numpy() for part in with_gradient(weights)]

    return given(minimize(objective, first, jac=True, method="BFGS", options={"maxiter": steps, "gtol": 0}).x)


def d(value, *by):
    from pinn.framework import tf

    for axis in by:
        value = tf.gradients(value, axis)[0]
    return value


def squares(*residuals):
    from pinn.framework import tf

    return sum(tf.reduce_mean(residual**2) for residual in residuals)


def known(formulas, fields, length=1, duration=1):
    domain = {"shape": "interval", "x": [0, length]}
    return exact_solution(load_case({"duration": duration, "domain": domain, "fields": fields}), formulas)


def graded(predict, truth):
    """As a table too, in which the same faults must show."""
    rows = spread_points(truth)
    rows |= {name: np.asarray(values) for name, values in predict(rows["x"], rows["t"]).items()}
    result = grade(lambda x, t: {name: np.asarray(a) for name, a in predict(x, t).items()}, against=truth)
    assert advice(grade(rows, against=truth))[:1] == advice(result)[:1]
    return result


def advice(result):
    return [diagnosis.remedy for diagnosis in result.diagnoses if diagnosis.remedy]


UNIT = np.linspace(0, 1, 20)


def broken_boundary(mended, built_in=True):
    """Oxygen enters 1 mm of tissue, in metres and milliseconds, so the residual's terms are near 1000."""
    length, duration = 1e-3, 1e-3
    field = {
        "equation": "dt(u) = 1e-3*laplace(u) - 1e3*u",
        "initial": "cosh(1e3*x) + 0.1*sin(1e3*pi*x)",
        "boundary": {"all": "u = cosh(1e3*x)"},
    }
    formula = "cosh(1e3*x) + 0.1*sin(1e3*pi*x)*exp(-1e3*(1 + pi^2)*t)"
    truth = known({"u": formula}, {"u": field}, length, duration)

    def fields(network, x, t):
        s, r = x / length, t / duration
        distance = s * (1 - s) if mended and built_in else 1
        start = apply("cosh", s) + 0.1 * apply("sin", np.pi * s)
        return {"u": start + distance * r * network(2 * s - 1, 2 * r - 1)[0]}

    def loss(at, x, t):
        u = at(x, t)["u"]
        residual = (d(u, t) - 1e-3 * d(u, x, x) + 1e3 * u) * (1e-4 if mended and not built_in else 1)
        ends = (at(0 * x + side * length, t)["u"] - np.cosh(side) for side in (0, 1))
        return squares(residual, *ends)

    return graded(trained(fields, loss, length * UNIT, duration * UNIT), truth)


def broken_boundary_as_a_penalty(mended):
    return broken_boundary(mended, built_in=False)


def first_days(mended):
    """A drug clears in a five-hundredth of the span, down to the level that a slow infusion keeps up."""
    field = {"equation": "dt(u) = 500*(1 + t - u) + 1", "initial": "3 + cos(pi*x)"}
    truth = known({"u": "1 + t + (2 + cos(pi*x))*exp(-500*t)"}, {"u": field})

    def fields(network, x, t):
        clock = apply("log", 1 + 500 * t) / np.log(501) if mended else t
        (output,) = network(2 * x - 1, 2 * clock - 1)
        return {"u": 3 + apply("cos", np.pi * x) + apply("tanh", 10 * clock) * output}

    def loss(at, x, t):
        u = at(x, t)["u"]
        return squares((d(u, t) - 1) / 500 - (1 + t - u))

    times = np.linspace(0, 1, 40)
    return graded(
        trained(fields, loss, UNIT, (501**times - 1) / 500 if mended else times, steps=2 * STEPS), truth
    )


def growing_error(mended):
    """Two species cycle three times. Either way there are 120 training times, and as many steps."""
    typed = {
        "u": {"equation": "dt(u) = -(20 + x)*v", "initial": "1"},
        "v": {"equation": "dt(v) = (20 + x)*u", "initial": "0"},
    }
    truth = known({"u": "cos((20 + x)*t)", "v": "sin((20 + x)*t)"}, typed)
    count = 5 if mended else 1
    windows = [lambda x, t: {"u": 1 + 0 * x, "v": 0 * x}]

    def loss(at, x, t):
        u, v = at(x, t).values()
        return squares(d(u, t) / 20 + (1 + x / 20) * v, d(v, t) / 20 - (1 + x / 20) * u)

    for index in range(count):

        def fields(network, x, t, before=windows[-1], opening=index / count):
            s, start = (t - opening) * count, before(x, 0 * x + opening)
            u, v = network(2 * x - 1, 4 * s - 2)
            return {"u": start["u"] + s * u, "v": start["v"] + s * v}

        times = (index + np.linspace(0, 1, 120 // count)) / count
        windows.append(trained(fields, loss, UNIT[::3], times, 2, 5 * STEPS // count))

    def predict(x, t):
        chosen, each = np.minimum(t * count, count - 1).astype(int), [at(x, t) for at in windows[1:]]
        return {name: np.choose(chosen, [values[name] for values in each]) for name in "uv"}

    return graded(predict, truth)


def spoiling(mended):
    """A growth factor, at levels near 1e-5, drives the growth of cells."""
    typed = {
        "g": {"equation": "dt(g) = -2*g", "initial": "1e-5*(2 + cos(pi*x))"},
        "u": {"equation": "dt(u) = 1e5*g*u", "initial": "1"},
    }
    truth = known(
        {"g": "1e-5*(2 + cos(pi*x))*exp(-2*t)", "u": "exp((2 + cos(pi*x))*(1 - exp(-2*t))/2)"}, typed
    )

    def fields(network, x, t):
        g, u = network(2 * x - 1, 2 * t - 1)
        return {"g": 1e-5 * (2 + apply("cos", np.pi * x) + t * g), "u": 1 + t * u}

    def loss(at, x, t):
        g, u = at(x, t).values()
        return squares((d(g, t) + 2 * g) / (1e-5 if mended else 1), d(u, t) - 1e5 * g * u)

    return graded(trained(fields, loss, UNIT, UNIT, 2), truth)


TRIALS = {
    lost_tumour: (remedies.COLLAPSE, "The logarithm, and the residual divided by the field"),
    missed_start: (remedies.START, "The start built in"),
    broken_boundary: (remedies.BOUNDARY, "The condition built in"),
    broken_boundary_as_a_penalty: (remedies.BOUNDARY, "A dimensionless residual"),
    first_days: (remedies.FIRST_DAYS, "Logarithmic time"),
    spoiling: (remedies.SPOILING, "The residual divided by the field's size"),
    growing_error: (remedies.GROWTH, "Five windows"),
}


def test_every_remedy_has_a_trial():
    named = {text for name, text in vars(remedies).items() if name.isupper()}
    assert named == {remedy for remedy, _ in TRIALS.values()}


@pytest.mark.slow
@pytest.mark.parametrize("trial", TRIALS)
def test_the_fault_is_named_first_and_its_remedy_brings_a_pass(trial, publish):
    (remedy, change), before, after = TRIALS[trial], trial(False), trial(True)
    errors = [max(error.relative_l2 for error in result.fields.values()) for result in (before, after)]
    found = ", ".join(diagnosis.name for diagnosis in before.diagnoses if diagnosis.status == "found")
    caption = (
        "Networks of two layers of 12 units on problems in one dimension, trained with BFGS from one seed. "
        "The error is that of the worst field."
    )
    columns = ["Found, in this order", "Error", "The change", "Error after", "Verdict after"]
    publish(
        Section("Remedies", [Table(columns, [[found, errors[0], change, errors[1], after.verdict]], caption)])
    )
    assert (before.verdict, advice(before)[0]) == ("fail", remedy)
    assert after.verdict == "pass"
    assert not [diagnosis for diagnosis in after.diagnoses if diagnosis.status == "found"]
