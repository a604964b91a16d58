"""The general elements against independent values, and their estimate where solutions are not smooth."""

import numpy as np
import pytest

import reference
from reference.general.refinement import Refinement
from tumor_model import load_case
from tumor_model.runs.cost import silent
from tumor_model.runs.norms import ErrorGrid
from verification.checks.check_values import errors_against_check_values
from verification.proof.exact import exact_solution
from verification.report import Section, Table

slow = pytest.mark.slow

# The error that is asked of default settings, which is never below the values' own.
TARGETS = [
    ("glioma-disk", 1e-5),
    ("acid-invasion", 1e-5),
    ("chemotaxis", 1e-5),
    ("burgers", 1e-5),
    ("allen-cahn", 2e-5),
    ("four-holes", 5e-5),
    ("radiotherapy-ball", 1e-3),
    ("osteosarcoma-outline", 1e-5),
    pytest.param("gray-scott", 1e-4, marks=slow),
    pytest.param("finite-growth", 1e-4, marks=slow),
    pytest.param("osteosarcoma-ball", 1e-3, marks=slow),
    pytest.param("sarcoma-mask", 3e-2, marks=slow),
]
# The values' own accuracy, where it is what a comparison would measure.
GOOD_TO = {"allen-cahn": 2e-5, "four-holes": 5e-5, "gray-scott": 1e-4, "sarcoma-mask": 3e-2}


def row_for(title, run, errors):
    worst = max(errors, key=errors.get)
    details = [run.details[key] for key in ("cells", "degree", "unknowns", "steps")]
    return [title, worst, errors[worst], run.error_estimate[worst], *details, run.cost.cpu_seconds]


def show(publish, title, row, caption):
    columns = [
        "problem",
        "worst field",
        "error",
        "estimate",
        "cells",
        "degree",
        "unknowns",
        "steps",
        "CPU time (s)",
    ]
    publish(Section(title, [Table(columns, [row], caption)]))


@pytest.mark.parametrize(("name", "target"), TARGETS)
def test_default_settings_match_the_check_values(publish, name, target):
    run = reference.solve(name)
    errors = errors_against_check_values(run, name)
    caption = "Default settings. The error is over the rows of the check values, and includes their own."
    show(publish, "The general elements against check values", row_for(name, run, errors), caption)
    assert max(errors.values()) < target
    assert max(run.error_estimate.values()) <= run.settings["tolerance"]
    if name not in GOOD_TO:
        assert max(errors.values()) < 2 * max(run.error_estimate.values())


def one_field(domain, equation, initial=None, duration=None, **boundary):
    field = {"equation": equation, "initial": initial, "boundary": boundary}
    return load_case({"domain": domain, "duration": duration, "fields": {"u": field}})


L_SHAPE = {"shape": "outline", "points": [[0, 0], [1, 0], [1, 1], [-1, 1], [-1, -1], [0, -1]]}
SLIT = {"shape": "outline", "points": [[0, 0], [1, 0], [1, 1], [-1, 1], [-1, -1], [1, -1], [1, -0.02]]}
SLIT_ANGLE = 2 * np.pi - np.arctan(0.02)


def at_a_corner(domain, angle):
    turned = f"x*cos({angle}/2) + y*sin({angle}/2)", f"y*cos({angle}/2) - x*sin({angle}/2)"
    exact = f"(x^2 + y^2)^(pi/{angle}/2)*cos(pi/{angle}*atan2({turned[1]}, {turned[0]}))"
    return one_field(domain, "laplace(u) = 0", all=f"u = {exact}"), exact


def cooling(*axes):
    """A start of 1 between cold walls, by images: two pairs of them suffice for so short a time."""
    walls = [
        f"(erf({a}/sqrt(4*t)) + erf((1 - {a})/sqrt(4*t)) - erf((1 + {a})/sqrt(4*t))"
        f" - erf((2 - {a})/sqrt(4*t)) + 1)"
        for a in axes
    ]
    domain = {"shape": "box" if axes[1:] else "interval", **{axis: [0, 1] for axis in axes}}
    return one_field(domain, "dt(u) = laplace(u)", "1", 0.05, all="u = 0"), "*".join(walls)


def barenblatt(domain, square, dimension):
    spread = 1 / (dimension + 2)
    exact = f"max(0, (t + 1)^(-{dimension * spread})*(0.25 - {spread}/4*({square})/(t + 1)^{2 * spread}))"
    return one_field(domain, "dt(u) = laplace(u^2)", exact, 1), exact


def inclusion(contrast):
    """A round inclusion of another diffusivity, in an even gradient."""
    exact = f"x*(1 - {(contrast - 1) / (contrast + 1)}*0.25/max(0.25, x^2 + y^2))"
    equation = f"div((1 + {contrast - 1}*step(0.25 - x^2 - y^2))*grad(u)) = 0"
    return one_field({"shape": "box", "x": [-1, 1.1], "y": [-0.8, 1]}, equation, all=f"u = {exact}"), exact


ROUGH = {
    "a fast inclusion": lambda: inclusion(10),
    "a slow inclusion": lambda: inclusion(0.01),
    "an L-shape": lambda: at_a_corner(L_SHAPE, 1.5 * np.pi),
    "a slit": lambda: at_a_corner(SLIT, SLIT_ANGLE),
    "a start that breaks the condition": lambda: cooling("x"),
    "the same in a square": lambda: cooling("x", "y"),
    "a start with a jump": lambda: (
        one_field({"shape": "interval", "x": [0, 1]}, "dt(u) = 1e-3*laplace(u)", "step(0.4 - x)", 1),
        "(1 - erf((x - 0.4)/sqrt(4e-3*t)))/2",
    ),
    "Barenblatt's front": lambda: barenblatt({"shape": "interval", "x": [-3, 3]}, "x^2", 1),
    "the same in a disk": lambda: barenblatt({"shape": "disk", "radius": 3}, "x^2 + y^2", 2),
}


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        *((name, tolerance) for name in ("an L-shape", "a slit") for tolerance in (1e-3, 1e-5, 1e-7)),
        ("a start that breaks the condition", 1e-3),
        ("a start that breaks the condition", 1e-5),
        ("the same in a square", 1e-3),
        ("a start with a jump", 1e-3),
        ("a fast inclusion", 1e-2),
        ("a slow inclusion", 1e-2),
        ("Barenblatt's front", 1e-3),
        ("Barenblatt's front", 1e-4),
        ("the same in a disk", 3e-3),
        pytest.param("Barenblatt's front", 1e-5, marks=slow),
        pytest.param("a fast inclusion", 2e-3, marks=slow),
        pytest.param("the same in a square", 1e-4, marks=slow),
        pytest.param("the same in a disk", 1e-3, marks=slow),
    ],
)
def test_the_estimate_is_honest_where_the_solution_is_rough(publish, name, tolerance):
    case, exact = ROUGH[name]()
    run = reference.solve(case, tolerance=tolerance)
    errors = ErrorGrid.following(run, values=4_000_000).errors(run, exact_solution(case, {"u": exact}))
    row = row_for(f"{name}, to {tolerance:g}", run, errors)
    show(publish, "The general elements on rough solutions", row, "Against closed forms.")
    assert errors["u"] <= tolerance
    assert errors["u"] / 2 <= run.error_estimate["u"] <= tolerance


def test_the_general_and_the_spectral_elements_agree(publish):
    """They share the steps' control and the traced model, and nothing else."""
    from mpi4py import MPI

    case = load_case("clusters", {"T": 150})
    spectral, general = (
        reference.solve(case, tolerance=2e-4),
        Refinement(case, 2e-4, 2e-4, silent, MPI.COMM_SELF).run(),
    )
    gaps = ErrorGrid.following(spectral, general).errors(general, spectral)
    rows = [
        [name, max(run.error_estimate.values()), run.cost.cpu_seconds]
        for name, run in (("spectral", spectral), ("general", general))
    ]
    caption = f"`clusters` for 150 days, to 2e-4. The two differ by {max(gaps.values()):.1g}."
    publish(Section("The two references", [Table(["elements", "estimate", "CPU time (s)"], rows, caption)]))
    for field, gap in gaps.items():
        assert gap < 2 * (spectral.error_estimate[field] + general.error_estimate[field])
