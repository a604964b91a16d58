"""Balances need true solutions, so verification/checks/test_grading.py holds those."""

import numpy as np
import pytest

from tumor_model import load_case
from verification import grade
from verification.grading.spreading import spread_points
from verification.proof.exact import exact_solution


def found(result):
    """But for balances and the boundary, whose equations the made-up scenario does not solve."""
    ignored = "cell balance", "fluid balance", "broken boundary condition", "growing error"
    return {d.name: list(d.fields) for d in result.diagnoses if d.status == "found" and d.name not in ignored}


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda x, t, c: c, {}),
        (lambda x, t, c: c * 1.1, {"missed initial state": ["C"]}),
        (lambda x, t, c: c * (1 + 5 * x * t / 500), {"broken symmetry": ["C"]}),
        (lambda x, t, c: c - 1e9 * (t > 0) * (t < 20), {"negative densities": ["C"]}),
        (lambda x, t, c: c * (1 + 0.1 * (t == 0)), {"missed initial state": ["C"]}),
        (lambda x, t, c: c * (t < 30), {"collapse": ["C (to zero)"]}),
        (lambda x, t, c: np.where(t < 30, c, 1e9), {"collapse": ["C (to a constant)"]}),
    ],
)
def test_each_fault_is_found_and_no_other(table, truth, spoil, expected):
    rows = table()
    rows = {name: rows[name] for name in "xyt"} | {"C": spoil(rows["x"], rows["t"], rows["C"])}
    assert found(grade(rows, against=truth)) == expected


def test_rigid_motion_breaks_no_symmetry_but_a_shear_does(table, truth):
    rows = table()
    rows = {name: rows[name] for name in ("x", "y", "t", "ux", "uy")}
    assert (
        found(grade(rows | {"ux": rows["ux"] + 0.1 - rows["y"], "uy": rows["uy"] + rows["x"]}, against=truth))
        == {}
    )
    assert "broken symmetry" in found(grade(rows | {"ux": rows["ux"] * 1.1}, against=truth))


def known(formulas, fields, **more):
    table = {"domain": {"shape": "interval", "x": [0, 1]}, "fields": fields} | more
    return exact_solution(load_case(table), formulas)


HELD = {"equation": "dt(u) = 0.1*laplace(u)", "initial": "1 + cos(pi*x/2)", "boundary": {"right": "u = 1"}}
HEAT = "1 + exp(-0.025*pi^2*t)*cos(pi*x/2)"
ROD = known({"u": HEAT}, {"u": HELD}, duration=1)
FAST = known({"u": "1 + exp(-200*t)"}, {"u": {"equation": "dt(u) = 200*(1 - u)", "initial": "2"}}, duration=1)
# The signal s moves u about, and leaves its total as it is.
TAXIS = {
    "s": {"equation": "dt(s) = 0", "initial": "cos(pi*x)"},
    "u": {"equation": "dt(u) = -0.01*div(grad(s))", "initial": "1"},
}
MOVED = known({"s": "cos(pi*x)", "u": "1 + 0.01*pi^2*t*cos(pi*x)"}, TAXIS, duration=1)
STEADY = known({"u": "x"}, {"u": {"equation": "laplace(u) = 0", "boundary": {"all": "u = x"}}})


def causes(result):
    return {d.name: [key.partition(" (")[0] for key in d.fields] for d in result.diagnoses if d.remedy}


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(
    ("truth", "given", "expected"),
    [
        (ROD, {"u": f"{HEAT} + 5e-4*t*x"}, {}),
        (ROD, {"u": f"{HEAT} + 0.1*x^4*sin(pi*t)"}, {"broken boundary condition": ["u on right"]}),
        (ROD, {"u": f"{HEAT} + 0.1*(1 - x)^4*sin(pi*t)"}, {"broken boundary condition": ["u on left"]}),
        (ROD, {"u": f"{HEAT} + 0.1*sin(pi*x)^2*sin(pi*t)"}, {}),
        (ROD, {"u": f"{HEAT} + 0.1*sin(pi*x)^2*t"}, {"growing error": ["u"]}),
        (ROD, {"u": f"{HEAT} + 50*sin(pi*x)^2*t*exp(-100*t)"}, {}),
        (FAST, {"u": "1 + exp(-100*t)"}, {"unresolved first moments": ["u"]}),
        (STEADY, {"u": "0.99*x"}, {"broken boundary condition": ["u on right"]}),
        (
            MOVED,
            {"s": "(1 + sin(2*pi*t))*cos(pi*x)", "u": "1 + 0.01*pi*(pi*t + sin(pi*t)^2)*cos(pi*x)"},
            {"one field spoils others": ["s spoils u"]},
        ),
        (MOVED, {"s": "(1 + sin(2*pi*t))*cos(pi*x)", "u": "1 + 0.01*pi*(pi*t - sin(pi*t)^2)*cos(pi*x)"}, {}),
    ],
)
def test_each_cause_is_told_from_the_others(truth, given, expected, as_table):
    run = exact_solution(truth.case, given)
    rows = spread_points(truth.case, 100, 30)
    assert causes(grade(rows | run.evaluate(**rows) if as_table else run, against=truth)) == expected


def test_noise_in_a_table_breaks_no_condition():
    rows = spread_points(ROD.case, 100, 30)
    noise = 3e-3 * np.random.default_rng(0).normal(size=rows["x"].size)
    result = grade(rows | {"u": ROD.evaluate(**rows)["u"] + noise}, against=ROD)
    assert (result.verdict, causes(result)) == ("fail", {})


def test_causes_come_before_their_effects():
    result = grade(lambda x, t: 0 * x, against=ROD)
    assert list(causes(result)) == ["missed initial state", "broken boundary condition", "collapse"]


def test_a_pass_gets_no_remedy():
    result = grade(lambda x, t: ROD.evaluate(x, t)["u"] + (t == 0), against=ROD)
    assert (result.verdict, causes(result)) == ("pass", {})
    assert "missed initial state" in found(result)
