import pytest

from tumor_model.library.loading import as_case
from tumor_model.runs.imbalance import imbalance
from verification.proof.exact import exact_solution

LINE, DISK = {"shape": "interval", "x": [0, 1]}, {"shape": "disk", "radius": 1}
CUBE = {"shape": "box", "x": [0, 1], "y": [0, 1], "z": [0, 1]}
DECAY, WAVE = "exp(-pi^2*t/10)*cos(pi*x)", "exp(-pi^2*t/10)*sin(pi*x)"
PULSE, DOSED = "exp(-((t - 0.377)/1e-6)^2)/1e-6/sqrt(pi)", "(1 + erf((t - 0.377)/1e-6))/2"


def imbalance_of(answer, source="0", domain=LINE, events=(), **field):
    u = {"equation": f"dt(u) = laplace(u)/10 + {source}", "initial": "1"} | field
    case = as_case({"duration": 1, "domain": domain, "fields": {"u": u}, "events": list(events)})
    return imbalance(exact_solution(case, {"u": answer}))["u"]


RIGHT = {
    "decay": {"answer": f"2 + {DECAY}", "initial": "2 + cos(pi*x)", "domain": CUBE},
    "drained": {"answer": WAVE, "initial": "sin(pi*x)", "boundary": {"all": "u = 0"}},
    "fed": {
        "answer": "x^2 + y^2 + 0.4*t",
        "initial": "x^2 + y^2",
        "domain": DISK,
        "boundary": {"all": "dn(u) = 2"},
    },
    "dosed": {"answer": f"exp(-{DOSED})", "source": f"-{PULSE}*u"},
    "filled": {"answer": f"{DOSED} + 1e-12*t", "source": PULSE, "initial": "0"},
    "stiff": {"answer": "2 - exp(-1e7*t)", "source": "1e7*(2 - u)"},
    "event": {"answer": "1 - 0.6*step(t - 0.5)", "events": [{"at": [0.5], "u": "0.4*u"}]},
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_answer_balances(name):
    assert imbalance_of(**RIGHT[name]) < 1e-7


# Each answer lacks something that adds about a thousandth to the field.
MISSED = {
    "a dose": {"source": f"1e-3*{PULSE}*u"},
    "a dose beside diffusion": RIGHT["decay"] | {"source": f"2e-3*{PULSE}", "domain": LINE},
    "a box": {"source": "1e3*(step(t - 0.3) - step(t - 0.300001))"},
    "a spot": {"source": "3e7*exp(-((x - 0.3)/1e-5)^2)*exp(-((y - 0.4)/1e-5)^2)", "domain": DISK},
    "a small disk": {"source": "3e7*step(1e-10 - (x - 0.3)^2 - (y - 0.4)^2)", "domain": DISK},
    "a narrow start": {"initial": "1 + 1e3*exp(-((x - 0.3)/1e-6)^2)"},
    "an inflow": {"boundary": {"left": f"dn(u) = 1e-2*{PULSE}"}},
    "a boundary value": {"boundary": {"left": f"u = 1 + 1e-3*{PULSE}"}},
    "an event": {"events": [{"at": [0.5], "u": "1.001*u"}]},
}


@pytest.mark.parametrize("name", MISSED)
def test_what_an_answer_misses_shows(name):
    assert 3e-4 < imbalance_of(**{"answer": "1"} | MISSED[name]) < 4e-3


def test_a_steady_answer_that_misses_a_spot_does_not_balance():
    u = {"equation": "-laplace(u) + u = 1 + 1e5*exp(-((x - 0.3)/1e-6)^2)"}
    case = as_case({"domain": LINE, "fields": {"u": u}})
    assert imbalance(exact_solution(case, {"u": "1"}))["u"] > 1e-3


@pytest.mark.parametrize(
    "source",
    [
        "1e3*exp(-((u - 1.377)/1e-6)^2)",
        "2e3*step(u - 1.377)*step(1.377001 - u)",
        "1e3*(tanh((u - 1.377)/1e-7) - tanh((u - 1.377001)/1e-7))",
        "1e3*exp(-5e3*u^60*(t - 0.377)^2)",
    ],
)
def test_a_missed_pulse_that_a_field_sets_off_shows(source):
    fields = {"u": "dt(u) = 1", "v": f"dt(v) = laplace(v) + {source}"}
    fields = {name: {"equation": equation, "initial": "1"} for name, equation in fields.items()}
    case = as_case({"duration": 1, "domain": LINE, "fields": fields})
    assert 1e-3 < imbalance(exact_solution(case, {"u": "1 + t", "v": "1"}))["v"] < 2e-3
