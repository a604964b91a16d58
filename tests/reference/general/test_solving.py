"""The general elements on all that the language can say, against closed forms."""

import subprocess
import sys

import numpy as np
import pytest

import reference
from reference.general import blocks, limits
from tumor_model import SolverError, load_case, load_run
from tumor_model.errors import BlowUp
from tumor_model.runs.norms import ErrorGrid
from verification.proof.exact import exact_solution

LINE, SQUARE = {"shape": "interval", "x": [0, 1]}, {"shape": "box", "x": [0, 1], "y": [0, 1]}


def field(equation, initial=None, vector=False, **boundary):
    return {"equation": equation, "initial": initial, "vector": vector, "boundary": boundary}


def case_of(domain=LINE, duration=1, events=(), **fields):
    return load_case({"domain": domain, "duration": duration, "events": list(events), "fields": fields})


def errors(run, **formulas):
    return ErrorGrid.following(run, values=200_000).errors(run, exact_solution(run.case, formulas))


KNOWN = {
    "tiny units": (
        {
            "domain": {"shape": "interval", "x": [0, 1e-9]},
            "duration": 1e-12,
            "u": field("dt(u) = 1e-7*laplace(u)", "1e-20*cos(1e9*pi*x)"),
        },
        {"u": "1e-20*cos(1e9*pi*x)*exp(-1e11*pi^2*t)"},
    ),
    "a value that varies in time": (
        {"u": field("dt(u) + dx(u) = 0.1*laplace(u)", "sin(x)", all="u = exp(-0.1*t)*sin(x - t)")},
        {"u": "exp(-0.1*t)*sin(x - t)"},
    ),
    "a flux that varies in time": (
        {"u": field("dt(u) = laplace(u)", "exp(x)", left="dn(u) = -exp(t)", right="dn(u) = u")},
        {"u": "exp(x + t)"},
    ),
    "nonlinear storage": ({"u": field("dt(u^3) = 1 + x", "1")}, {"u": "(1 + t*(1 + x))^(1/3)"}),
    "a chain from zero": (
        {"a": field("dt(a) = cos(9*t)", "0"), "b": field("dt(b) = 1e12*a", "0")},
        {"a": "sin(9*t)/9", "b": "1e12*(1 - cos(9*t))/81"},
    ),
    "a narrow pulse": (
        {"u": field("dt(u) = laplace(u) + exp(-((t - 0.37)/1e-6)^2)", "0")},
        {"u": "1e-6*sqrt(pi)/2*(1 + erf((t - 0.37)/1e-6))"},
    ),
    "a pulse that a field sets off": (
        {"a": field("dt(a) = 1", "0"), "b": field("dt(b) = 1e4*exp(-((a - 0.5123)/1e-4)^2)", "1")},
        {"a": "t", "b": "1 + sqrt(pi)/2*(1 + erf((t - 0.5123)/1e-4))"},
    ),
    "a brief box": (
        {"u": field("dt(u) = step(t - 0.3)*step(0.3001 - t) - u", "0")},
        {"u": "step(t - 0.3)*(exp(min(t, 0.3001) - t) - exp(0.3 - t))"},
    ),
    "a thin layer": (
        {"duration": None, "u": field("1e-4*laplace(u) = dx(u)", left="u = 0", right="u = 1")},
        {"u": "exp((x - 1)/1e-4)"},
    ),
    "a coefficient that jumps": (
        {
            "duration": None,
            "u": field("div((1 + 9*step(x - 0.37))*grad(u)) = 0", left="u = 0", right="u = 1"),
        },
        {"u": "(min(x, 0.37) + max(x - 0.37, 0)/10)/0.433"},
    ),
    "a source that jumps just beside a vertex": (
        {"duration": None, "u": field("laplace(u) = step(x - 0.5005)", left="u = 0")},
        {"u": "max(x - 0.5005, 0)^2/2 - 0.4995*x"},
    ),
    "a singular first guess": (
        {"duration": None, "u": field("div(u^2*grad(u)) = 0", left="u = 1", right="u = 2")},
        {"u": "(1 + 7*x)^(1/3)"},
    ),
    "fourth order": (
        {"domain": SQUARE, "u": field("dt(u) = 0.01*laplace(m)", "cos(pi*x)"), "m": field("m = -laplace(u)")},
        {"u": "cos(pi*x)*exp(-0.01*pi^4*t)", "m": "pi^2*cos(pi*x)*exp(-0.01*pi^4*t)"},
    ),
    "Stokes": (
        {
            "domain": SQUARE,
            "duration": None,
            "u": field(
                "div(grad(u) - p*Id) = 0",
                vector=True,
                all="u = 0",
                left="u = [y*(1 - y), 0]",
                right="dot(grad(u) - p*Id, n) = 0",
            ),
            "p": field("div(u) = 0"),
        },
        {"ux": "y*(1 - y)", "uy": "0", "p": "2*(1 - x)"},
    ),
    "a free body": (
        {
            "domain": {"shape": "disk", "radius": 1, "centre": [3, 0]},
            "duration": None,
            "u": field("div(sym(grad(u)) - x*Id) = 0", vector=True),
        },
        {"ux": "(x^2 - y^2)/2", "uy": "x*y"},
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_it_meets_the_tolerance_and_knows_its_error(name):
    table, formulas = KNOWN[name]
    run = reference.solve(case_of(**table), tolerance=1e-4)
    for unknown, error in errors(run, **formulas).items():
        assert error / 2 - 1e-9 <= run.error_estimate[unknown] <= 1e-4


def test_an_event_has_its_new_value_at_once_and_so_has_a_field_that_follows():
    events = [{"at": [0.5, 1], "u": "u/2"}]
    run = reference.solve(
        case_of(events=events, u=field("dt(u) = u", "1"), v=field("0 = laplace(v) + u^2 - v"))
    )
    values = run.evaluate(0.3, [np.nextafter(0.5, 0), 0.5, np.nextafter(1, 0), 1])
    expected = np.exp([0.5, 0.5, 1, 1]) / [1, 2, 2, 4]
    assert values["u"] == pytest.approx(expected, rel=2e-5)
    assert values["v"] == pytest.approx(expected**2, rel=4e-5)


@pytest.mark.parametrize("at", [0, 0.5], ids=["a start", "an event"])
def test_values_that_break_a_condition_lose_nothing_of_what_they_store(at):
    # What is stored, u + u^3, follows the heat equation from 2.
    u = field("dt(u + u^3) = 0.1*laplace(u + u^3)", "0" if at else "1", all="u = 0")
    case = case_of(duration=at + 1, events=[{"at": [at], "u": "1"}] if at else [], u=u)
    run, x = reference.solve_fixed(case, 0.1, 4, 1e-6), np.linspace(0.02, 0.98, 25)
    waves = np.pi * np.arange(1, 9, 2)
    exact = (8 / waves * np.exp(-0.1 * waves**2)) @ np.sin(np.outer(waves, x))
    first, last = run.evaluate_grid(x, [at, at + 1])["u"]
    assert first == pytest.approx(1, rel=1e-6)
    assert last + last**3 == pytest.approx(exact, rel=2e-4)


def test_stiff_kinetics_from_zero_match_the_published_values():
    """Robertson's, at t = 40, as in the examples of CVODE and LSODE."""
    run = reference.solve(
        case_of(
            duration=40,
            a=field("dt(a) = -0.04*a + 1e4*b*c", "1"),
            b=field("dt(b) = 0.04*a - 1e4*b*c - 3e7*b^2", "0"),
            c=field("dt(c) = 3e7*b^2", "0"),
        ),
        tolerance=1e-4,
    )
    assert list(run.evaluate(0.5, 40).values()) == pytest.approx([0.715827, 9.18553e-6, 0.284164], rel=2e-4)


def test_a_field_that_is_zero_by_cancellation_is_no_obstacle():
    twins = {name: field(f"dt({name}) = laplace({name}) - {name}", "2 + cos(pi*x)") for name in "ab"}
    run = reference.solve(case_of(**twins, c=field("dt(c) = a - 3*(b/3)", "0")), tolerance=1e-3)
    assert abs(run.evaluate(0.2, 1)["c"]) < 1e-9


def test_a_blow_up_is_named_with_its_time():
    with pytest.raises(BlowUp, match="u grows without bound") as caught:
        reference.solve(case_of(duration=2, u=field("dt(u) = u^2", "1")))
    assert caught.value.day == pytest.approx(1, rel=1e-3)
    assert caught.value.partial.status == "failed"
    assert caught.value.partial.evaluate(0.5, 0.5)["u"] == pytest.approx(2, rel=1e-3)


def test_an_inverted_element_is_named_with_its_time():
    u = field("div((det(grad(u) + Id) - 1 + 2*t)*Id) = 0", vector=True, left="u = 0")
    with pytest.raises(BlowUp, match="inverted") as caught:
        reference.solve(case_of(u=u))
    assert caught.value.day == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"u": field("dt(u) = div((1 - u)*grad(u)) + 2", "0.1*cos(pi*x)")}, "diffusion of u turns negative"),
        ({"u": field("dt(u) = -1 - sqrt(u)", "0.2")}, "under a root, turns negative"),
        ({"duration": None, "u": field("laplace(u) + 4*exp(u) = 0", all="u = 0")}, "no steady solution"),
        (
            {"domain": SQUARE, "duration": None, "u": field("div(sym(grad(u))) = [1, 0]", vector=True)},
            "loads on u do not cancel",
        ),
    ],
)
def test_a_problem_with_no_solution_is_refused_by_cause(table, cause):
    with pytest.raises(SolverError, match=cause):
        reference.solve(case_of(**table), tolerance=1e-3)


def test_a_tolerance_that_was_asked_for_is_met_or_refused(monkeypatch):
    case = load_case("burgers")
    monkeypatch.setitem(limits.MODEST_WORK, 1, 1)
    assert 1e-5 < reference.solve(case).error_estimate["u"] <= 1e-3
    assert reference.solve(case, tolerance=1e-5).error_estimate["u"] <= 1e-5
    monkeypatch.setattr(limits, "MOST_WORK", 3e5)
    with pytest.raises(SolverError, match="cannot be met.*limit") as caught:
        reference.solve(case, tolerance=1e-5)
    assert caught.value.partial.status == "failed"


def test_a_mesh_that_cannot_fit_is_refused_before_any_work():
    with pytest.raises(SolverError, match="limit"):
        reference.solve_fixed(load_case("glioma-disk"), 1e-4, 8)


def test_like_keeps_the_mesh_and_follows_the_parameters():
    def decay(rate):
        fields = {"u": field("dt(u) = k*laplace(u)", "cos(pi*x)")}
        return load_case({"domain": LINE, "duration": 1, "parameters": {"k": rate}, "fields": fields})

    first = reference.solve(decay(0.1))
    second = reference.solve(decay(0.2), like=first)
    assert np.array_equal(*(np.sort(run.representation.mesh.nodes, axis=0) for run in (first, second)))
    assert errors(second, u="cos(pi*x)*exp(-0.2*pi^2*t)")["u"] < 1e-5


@pytest.mark.parametrize("shape", ["disk", "ball"])
def test_halving_curved_cells_gains_the_full_order_with_multigrid(monkeypatch, shape):
    domain, exact = {"shape": shape, "radius": 1}, "exp(x)*sin(y)"
    case = case_of(domain, None, u=field("laplace(u) = 0", all=f"u = {exact}"))
    monkeypatch.setitem(blocks.MOST_FACTORISED, case.domain.dimension, 0)
    coarse, fine = (errors(reference.solve_fixed(case, 1, 2, halvings=k), u=exact)["u"] for k in (1, 2))
    assert 2.6 < np.log2(coarse / fine) < 3.5


ON_RANKS = """
import sys, reference, tumor_model
from mpi4py import MPI

def fails_alone(stage, fraction):
    if MPI.COMM_WORLD.rank == 0:
        raise OSError("no terminal")

case = tumor_model.load_run(sys.argv[1]).case
try:
    reference.solve(case, progress=fails_alone)
except (OSError, tumor_model.SolverError):
    run = reference.solve(case, tolerance=1e-3)
if MPI.COMM_WORLD.rank == 1:
    run.save(sys.argv[1])
"""


def test_two_ranks_agree_with_one_and_survive_a_failure_on_either(tmp_path):
    case = case_of(
        {"shape": "outline", "points": [[0, 0], [1, 0], [1, 1], [-1, 1], [-1, -1], [0, -1]]},
        0.1,
        [{"at": [0.05], "c": "c/2"}],
        c=field("dt(c) = c*(1 - c) + 0.1*h", "0.5 + 0.2*x"),
        h=field("0 = laplace(h) + c", all="h = 0"),
        u=field("div(sym(grad(u)) - c*Id) = 0", vector=True),
    )
    alone = reference.solve(case, tolerance=1e-3)
    alone.save(path := tmp_path / "a.run")
    subprocess.run(["mpirun", "-n", "2", sys.executable, "-c", ON_RANKS, path], check=True, timeout=600)
    shared = load_run(path)
    assert shared.details["ranks"] == 2
    assert max(ErrorGrid.following(alone, values=200_000).errors(shared, alone).values()) < 1e-3
