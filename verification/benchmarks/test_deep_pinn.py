"""The deep PINN's true error, with one set of defaults for every problem."""

from functools import cache

import pytest

import pinn.deep
import reference
from tumor_model import load_case
from tumor_model.runs.accuracy import default_tolerance
from tumor_model.runs.cost import Stopwatch
from tumor_model.runs.norms import ErrorGrid
from verification import calibrate
from verification.checks.check_values import errors_against_check_values
from verification.report import Section, Table
from verification.studies.synthetic import noisy_observations

SCENARIOS = "uniform", "ring", "clusters", "boundary"
CHANGED = "lambda_C=0.11 D_C=2e-8 kappa=3e-14 nu=0.3 M_mean=8e7 tumor_width=0.0015 T=400"
# The largest error, and the most minutes.
TARGETS = {
    **dict.fromkeys(("glioma-disk", "acid-invasion", "chemotaxis", "burgers", "allen-cahn"), (1e-3, 5)),
    "four-holes": (1e-3, 5),
    **dict.fromkeys(("gray-scott", "radiotherapy-ball", "sarcoma-mask", "osteosarcoma-outline"), (1e-2, 15)),
    **dict.fromkeys(SCENARIOS, (1e-2, 10)),
    **dict.fromkeys(("osteosarcoma-ball", "finite-growth"), (0.1, 15)),  # only to catch a collapse
}
QUICK = (
    "glioma-disk",
    "acid-invasion",
    "chemotaxis",
    "burgers",
    "allen-cahn",
    "four-holes",
    "radiotherapy-ball",
)
CAPTION = (
    "The relative L2 error of the worst field. It is measured against the reference for the scenarios and "
    "the mask, and otherwise against independent check values. A CPU time no longer than the wall time means "
    f"that the run had one core. “Changed” stands for {CHANGED.replace(' ', ', ')}."
)


@cache
def solved(name, changed):
    changes = dict(pair.split("=") for pair in CHANGED.split()) if changed else {}
    case = load_case(name, {key: float(value) for key, value in changes.items()})
    if name not in (*SCENARIOS, "sarcoma-mask"):
        return case, None
    return case, reference.solve(case, tolerance=max(2e-4, default_tolerance(case)))


@pytest.fixture
def trained(benchmark, publish):
    def run(name, seed=0, changed=False, minutes=None):
        case, truth = solved(name, changed)
        network = benchmark.pedantic(pinn.deep.solve, [case], {"seed": seed, "minutes": minutes}, rounds=1)
        errors = (
            ErrorGrid.following(truth).errors(network, truth)
            if truth
            else errors_against_check_values(network, name)
        )
        worst, cost = max(errors, key=errors.get), network.cost
        row = {
            "problem": name + (", changed" if changed else ""),
            "seed": seed,
            "budget": f"{minutes} minutes" if minutes else "default",
            "error": f"{errors[worst]:.1e}",
            "in": worst,
            "loss": f"{network.details['loss']:.0e}",
            "weights": f"{network.details['weights']:,}",
            "wall time (s)": round(cost.wall_seconds),
            "CPU time (s)": round(cost.cpu_seconds),
        }
        publish(Section("The deep PINN", [Table(list(row), [list(row.values())], CAPTION)]))
        print(row, errors)
        assert errors[worst] < TARGETS[name][0]
        assert cost.wall_seconds < 60 * TARGETS[name][1]

    return run


@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in TARGETS]
)
def test_the_defaults(trained, name):
    trained(name)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_in_three_minutes(trained, name, seed):
    trained(name, seed, minutes=3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ring", "clusters"])
def test_a_scenario_with_seven_parameters_changed(trained, name):
    trained(name, changed=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["osteosarcoma-outline", "osteosarcoma-ball", "finite-growth"])
def test_a_long_problem_in_four_minutes(trained, name):
    trained(name, minutes=4)


@pytest.mark.parametrize("seed", range(2))
def test_the_inverse_pinn_recovers_the_glioma(benchmark, publish, tmp_path, seed):
    true = {"D": 0.0039, "rho": 7.5}
    seen = noisy_observations(reference.solve("glioma-disk"), ["u"], 2000, noise=0.02, seed=seed)
    case, clock = load_case("glioma-disk", {"D": 0.01, "rho": 4}), Stopwatch()
    options = {"solver": "pinn-deep", "out": tmp_path, "seed": seed}
    study = benchmark.pedantic(calibrate, [seen, case, list(true)], options, rounds=1)
    own, cost = study["network"]["values"], clock.read()
    row = {
        "seed": seed,
        **{f"{name}, network": f"{own[name] / true[name] - 1:+.2%}" for name in true},
        **{
            f"{name}, reference": f"{study['parameters'][name]['value'] / true[name] - 1:+.2%}"
            for name in true
        },
        "wall time (s)": round(cost.wall_seconds),
        "CPU time (s)": round(cost.cpu_seconds),
    }
    caption = (
        "The inverse PINN's errors, from 2,000 values of glioma-disk with 2% noise and a start twofold off."
    )
    publish(Section("The deep PINN", [Table(list(row), [list(row.values())], caption)]))
    print(row)
    assert own == pytest.approx(true, rel=0.02)
    assert cost.wall_seconds < 300
