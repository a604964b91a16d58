import math

import numpy as np
import pytest

from tumor_model import SolverError, load_case
from tumor_model.equations.arithmetic import FUNCTIONS, apply
from tumor_model.equations.expression import Program
from tumor_model.equations.intervals import Bounds
from tumor_model.equations.sharpness import sharp_inputs
from tumor_model.equations.signs import nonnegative
from tumor_model.library.loading import as_case

LINE, DISK = {"shape": "interval", "x": [0, 1]}, {"shape": "disk", "radius": 1}
ROOT_PI = math.sqrt(math.pi)


def problem_with(source, domain=LINE, **field):
    u = {"equation": f"dt(u) = laplace(u) + {source}", "initial": "1"} | field
    return as_case({"duration": 500, "domain": domain, "fields": {"u": u}}).problem


@pytest.mark.parametrize("function", [*FUNCTIONS, "*", "/", "^2", "^3", "^-2", "^0.5", "^"])
def test_bounds_hold_every_value(function):
    operators = {"*": lambda a, b: a * b, "/": lambda a, b: a / b, "^": lambda a, b: apply("abs", a) ** b}
    operators |= {f"^{n}": lambda a, b, n=n: a**n for n in (2, 3, -2, 0.5)}
    operation = operators.get(function) or (lambda *given: apply(function, *given[: FUNCTIONS[function]]))
    random = np.random.default_rng(0)
    low = random.normal(0, 3, (2, 500))
    high = low + 10 ** random.uniform(-2, 1, low.shape)
    with np.errstate(all="ignore"):
        bounds = operation(*map(Bounds, low, high))
        values = operation(*(low + (high - low) * random.random((50, *low.shape))).swapaxes(0, 1))
    assert not ((values < bounds.low) | (values > bounds.high)).any()
    assert np.isfinite(bounds.high).mean() > 0.3


MANY = " + ".join(f"exp(-((t - {1.3 + 1.6 * i})/0.001)^2)" for i in range(300))
TOTALS = {
    "exp(-((t - 205)/1e-6)^2)": 1e-6 * ROOT_PI,
    "u*(1e-9*t + 1e-3*exp(-((t - 205)/1e-2)^2))": 1.25e-4 + 1e-5 * ROOT_PI,
    "1e3*exp(-((t - 50)/1e-5)^2) + 1e-3*exp(-((t - 205)/1e-2)^2)": (1e-2 + 1e-5) * ROOT_PI,
    "tanh((t - 30.02)*1e4) - tanh((t - 30.03)*1e4)": 0.02,
    "1/(1 + exp(-(t - 30.02)*1e4)) - 1/(1 + exp(-(t - 30.03)*1e4))": 0.01,
    "step(t - 77.7)*step(77.7001 - t)": 1e-4,
    "step(1e-3 - (t - 7*floor(t/7)))": 72e-3,
    "step(t - 100)*(exp(-(t - 100)/2) - exp(-5*(t - 100)))": 1.8,
    "step(sin(20*pi*t) - 0.5)": 500 / 3,
    "max(0, 1 - abs(t - 333)/1e-3)": 1e-3,
    "max(0, sin(2*pi*t))": 500 / math.pi,
    "sin(pi*t/100)^1000": 500 * math.comb(1000, 500) / 2**1000,
    "exp(-u*((t - 205)/1e-3)^2)": 1e-3 * ROOT_PI,
    "log(exp(u*exp(-((t - 205)/1e-3)^2)))": 1e-3 * ROOT_PI,
    "abs(t^2 - 2*t + 1) - (t - 1)^2 + sqrt(t)": 500**1.5 / 1.5,
    "1/(1 + ((t - 250)/1e-4)^2)": 2e-4 * math.atan(250e4),
    "t*exp(-t/1e-3)": 1e-6,
    MANY: 0.3 * ROOT_PI,
    f"min(2, {MANY})": 0.3 * ROOT_PI,
}


@pytest.mark.parametrize("source", TOTALS, ids=lambda text: text[:50])
def test_a_few_points_a_panel_find_the_whole_dose(source):
    problem = problem_with(source)
    edges = sharp_inputs(problem).time_edges
    nodes, weights = np.polynomial.legendre.leggauss(6)
    t = edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2
    with np.errstate(over="ignore"):
        (values,) = Program([problem.balances["u"].source])({"t": t, "u": 1.0})
    assert np.diff(edges) @ values @ weights / 2 == pytest.approx(TOTALS[source], rel=1e-5)
    assert len(edges) <= 10_002


def test_jumps_are_exact():
    found = sharp_inputs(problem_with("step(t - 30.02) - step(t - 100*pi) + abs(t - 250)"))
    assert found.jumps == pytest.approx([30.02, 250, 100 * math.pi], abs=found.margin / 2, rel=0)


SPOT = "exp(-((x - 0.31)^2 + (y - 0.43)^2)/1e-4^2)"
RADIUS = "sqrt((x - 0.31)^2 + (y - 0.43)^2)"


@pytest.mark.parametrize(
    "given",
    [
        {"source": f"1e3*exp(-x^2 - y^2) + 1e-3*u*{SPOT}"},
        {"source": f"{SPOT}*exp(-(t - 5)^2)"},
        {"source": f"1 - step({RADIUS} - 1e-4)"},
        {"source": f"1 + step({RADIUS} - 1e-4) - step({RADIUS} - 2e-4)"},
        {"source": f"1 - tanh(({RADIUS} - 2e-4)/1e-4)"},
        {"source": f"1/(1 + exp(({RADIUS} - 2e-4)/1e-4))"},
        {"source": "0", "initial": f"1 + {SPOT}"},
    ],
    ids=str,
)
def test_a_spot_is_found_and_nothing_else(given):
    found = sharp_inputs(problem_with(domain=DISK, **given))
    assert 1e-5 < found.size(np.array([[0.31, 0.43]]), within=2e-4)[0] < 6e-4
    assert found.size(np.array([[-0.5, -0.5]]))[0] == np.inf
    assert "near x = 0.31, y = 0.43" in found.describe_place()


def test_a_moving_spot_is_followed():
    found = sharp_inputs(problem_with("exp(-((x - t/1000)^2 + y^2)/0.01^2)", DISK))
    assert found.size(np.c_[np.linspace(0, 0.5, 50), np.zeros(50)]).max() < 0.05
    assert np.diff(found.time_edges).max() < 20


def test_a_pulse_in_a_condition_is_found():
    flux = {"rim": "dn(u) = exp(-((t - 205)/1e-3)^2)*exp(-((x - 0.6)/1e-3)^2)"}
    found = sharp_inputs(problem_with("0", DISK, boundary=flux))
    assert (np.abs(found.time_edges - 205) < 2e-3).sum() >= 3
    assert (found.size(np.array([[0.6, 0.8], [0.6, 0.0]])) < 1e-2).tolist() == [True, False]


@pytest.mark.parametrize(
    "source", ["x/sqrt(x^2 + y^2 )", "cos(3*atan2(y, x))", "sqrt(1 - x^2 - y^2)", "step(x)"]
)
def test_an_edge_or_a_cusp_alone_needs_no_tiny_cells(source):
    assert sharp_inputs(problem_with(source, DISK)).places[1].min(initial=1) > 0.02


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ("exp(-((t - 205)/1e-12)^2)", "day 205|t = 205"),
        ("sin(1e5*t)", "t = 0"),
        ("step(sin(1e5*t))", "t = 0"),
        ("exp(-((x - 0.31)^2 + y^2)/1e-11^2)", "x = 0.31"),
        ("exp(-((x - 0.31)/1e-6)^2)", "x = 0.31"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_its_place(source, place):
    with pytest.raises(SolverError, match=f"equation of u.*({place})"):
        sharp_inputs(problem_with(source, DISK))


@pytest.mark.parametrize(
    ("source", "field", "kept"),
    [
        ("u*(1 - u)", {}, True),
        ("exp(-t)*x - u/(1 + u)", {}, True),
        ("-1", {}, False),
        ("sin(t)", {}, False),
        ("0", {"initial": "x - 0.1"}, False),
        ("0", {"boundary": {"left": "u = -1"}}, False),
        ("0", {"boundary": {"left": "dn(u) = -1"}}, False),
        ("0", {"boundary": {"left": "dn(u) = 1 - u"}}, True),
    ],
)
def test_negativity_is_ruled_out_only_where_the_equations_do_so(source, field, kept):
    assert nonnegative(problem_with(source, **field)) == ({"u"} if kept else set())


def test_the_species_of_the_built_in_model_stay_positive_and_are_smooth_in_time():
    problem = load_case("ring").problem
    assert nonnegative(problem) == {"C", "M", "Tc", "N", "I"}
    assert sharp_inputs(problem).time_edges.tolist() == [0, 500]


@pytest.mark.parametrize(
    ("domain", "value"),
    [
        ({"shape": "interval", "x": [0, 1]}, "sin(3*x + 1)"),
        ({"shape": "interval", "x": [0, 1]}, "exp(-t)*cos(x)"),
        ({"shape": "box", "x": [0, 1], "y": [0, 1]}, "exp(x) + sin(pi*x)*sin(pi*y)"),
        ({"shape": "disk", "radius": 2}, "log(x^2 + y^2)"),
        ({"shape": "ball", "radius": 2}, "exp(-x^2 - y^2 - z^2)"),
    ],
)
def test_a_condition_that_is_constant_along_its_part_is_not_sharp(domain, value):
    field = {"equation": "dt(u) = laplace(u)", "initial": 0, "boundary": {"all": f"u = {value}"}}
    case = load_case({"duration": 1, "domain": domain, "fields": {"u": field}})
    assert sharp_inputs(case.problem).places[1].min(initial=np.inf) > case.domain.size / 30


def test_smooth_data_on_the_side_of_an_oblong_box_is_not_sharp():
    # The sides lie just inside the halves of the square around the box.
    box = {"shape": "box", "x": [-0.2501, 0.2501], "y": [0, 1]}
    problem = problem_with("0", box, boundary={"left": "u = sin(1 + x)", "right": "dn(u) = exp(x)"})
    assert sharp_inputs(problem).places[1].min(initial=1) > 0.05
