"""Right predictions pass, and each trick that could let a wrong one pass does not."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tumor_model import InputError, load_case
from tumor_model.domains.polar import Disk
from verification import assert_passes, grade
from verification.grading.coverage import Coverage
from verification.grading.frame import TableFrame
from verification.grading.weights import row_weights

R = 0.01
CASE = load_case("uniform")
DAYS = np.linspace(0, 1, 40)


@pytest.fixture(autouse=True)
def _without_diagnoses(monkeypatch):
    """They have their own tests, and take most of the time here."""
    monkeypatch.setattr("verification.grading.table.diagnose", lambda *arguments: ())
    monkeypatch.setattr("verification.grading.table.Snapshots.fitted", lambda *arguments: None)
    monkeypatch.setattr("verification.verdicts.comparison.diagnose", lambda *arguments: ())


def scattered(count, radius=R, span=500, seed=0):
    a, b, c = np.random.default_rng(seed).random((3, count))
    return *Disk(radius).from_unit_square(a, b), span * c


def joined(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def only(table, *fields):
    return {name: table[name] for name in ("x", "y", "t", *fields)}


def test_a_subset_of_the_fields_passes_and_the_rest_are_named(table, truth):
    result = assert_passes(pd.DataFrame(only(table(), "C")).assign(Tcell=1.0), against=truth)
    assert list(result.fields) == ["C"]
    assert "Not graded: M, Tc, N, I, p, ux, uy" in result.summary
    assert "'Tcell'" in result.notes[0]
    with pytest.raises(AssertionError, match="lack u"):
        assert_passes(only(table(), "C", "ux"), against=truth, fields=["C", "u"])


def test_the_helper_rejects_an_inconclusive_verdict(table, truth):
    with pytest.raises(AssertionError, match="INCONCLUSIVE.*50% of the time span"):
        assert_passes(table(times=250 * DAYS), against=truth)


def test_crowding_rows_where_they_are_right_hides_nothing(table, truth):
    def wrong_outside(rows):
        return only(rows, "M") | {"M": rows["M"] + 5e5 * (np.hypot(rows["x"], rows["y"]) > R / 2)}

    even = grade(wrong_outside(table()), against=truth).fields["M"].relative_l2
    crowd = table(scattered(30_000, R / 5, 50), None)
    crowded = grade(wrong_outside(joined(table(), crowd)), against=truth).fields["M"].relative_l2
    assert crowded == pytest.approx(even, rel=0.05)
    assert even == pytest.approx(0.01 * np.sqrt(0.75) / 1.34, rel=0.03)  # M's root mean square is 1.34


def test_right_copies_of_a_wrong_row_hide_nothing(table, truth):
    right = only(table(), "C")
    result = grade(joined(*[right] * 5, right | {"C": right["C"] * 0.998}), against=truth)
    assert result.fields["C"].relative_l2 == pytest.approx(0.002)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 1e12])
def test_one_wild_value_fails(table, truth, value):
    rows = only(table(scattered(5000), None), "C", "ux", "uy")
    rows["C"][77] = rows["uy"][3] = value
    assert grade(rows, against=truth).verdicts == {"C": "fail", "u": "fail"}


def test_a_diverged_network_still_gets_its_report(table, truth, tmp_path):
    result = grade(only(table()) | {"C": np.nan}, against=truth, out=tmp_path)
    assert "C is NaN, infinite or empty at 8,000 of 8,000" in result.report.read_text(encoding="utf-8")


def test_masked_values_are_missing_values(table, truth):
    rows = only(table(), "C")
    assert grade(rows | {"C": np.ma.masked_less(rows["C"], 1e9)}, against=truth).verdict == "fail"


def test_a_row_on_a_brief_peak_cannot_inflate_its_size(table, truth):
    rows = only(table(times=np.r_[1, 500 * DAYS[1:]]), "p")
    whole = grade(only(table(times=500 * np.linspace(0, 1, 200) ** 3), "p"), against=truth)
    assert whole.verdict == "pass"
    result = grade(rows | {"p": rows["p"] + 0.015}, against=truth)
    assert result.fields["p"].relative_l2 < 1e-3
    assert result.verdict == "inconclusive"


def test_rows_that_miss_a_brief_peak_pass_only_the_other_fields(table, truth):
    result = grade(only(table(), "C", "p"), against=truth)
    assert result.verdicts == {"C": "pass", "p": "inconclusive"}
    assert "add rows at more times between day 0 and day 12.82" in result.summary


@pytest.mark.parametrize(
    "flaw", [{"estimate": None}, {"estimate": 2e-3}, {"status": "failed"}, {"time_reached": 499.0}]
)
def test_a_doubtful_reference_passes_nothing(table, made_up, flaw):
    assert grade(only(table(times=495 * DAYS), "C"), against=made_up(**flaw)).verdict == "inconclusive"


def moved(rows, shift, turn):
    return only(rows) | {
        "ux": rows["ux"] + shift - turn * rows["y"],
        "uy": rows["uy"] - shift + turn * rows["x"],
    }


def test_any_rigid_motion_at_shared_times_is_removed(table, truth):
    rows = table()
    result = grade(moved(rows, np.sin(rows["t"]), np.cos(7 * rows["t"])), against=truth)
    assert result.fields["u"].relative_l2 < 1e-10


def test_smooth_rigid_motion_at_scattered_times_is_removed(table, truth):
    rows = table(scattered(6000), None)
    assert_passes(moved(rows, R * np.sin(rows["t"] / 50), rows["t"] / 500), against=truth)


@pytest.mark.parametrize("layout", ["shared", "scattered", "pairs", "patches"])
def test_real_errors_in_u_survive_the_removal_of_rigid_motion(table, truth, layout):
    x, y, t = scattered(8000)
    if layout == "pairs":
        t = np.repeat(t[::2], 2)
    if layout == "patches":  # twenty points a time, but so close that a shift would fit any error
        x, y = (np.repeat(a[::20], 20) * 0.99 + a / 100 for a in (x, y))
        t = np.repeat(t[::20], 20)
    rows = table() if layout == "shared" else table((x, y, t), None)
    result = grade(only(rows) | {name: 1.01 * rows[name] for name in ("ux", "uy")}, against=truth)
    assert result.fields["u"].relative_l2 == pytest.approx(0.01, rel=0.03)


def product(points, times=DAYS):
    return np.tile(points[0], len(times)), np.tile(points[1], len(times)), np.repeat(times, len(points[0]))


def framed(x, y, t):
    return TableFrame(CASE, R * np.c_[x, y], 500 * t)


def where(rows, keep):
    return tuple(a[keep(*rows)] for a in rows)


EVEN, DENSE = product(Disk().sunflower(200)), product(Disk().sunflower(1500))
FINE = product(Disk().sunflower(4000))
SQUARE = [a.ravel() for a in np.meshgrid(*[np.linspace(-1, 1, 17)] * 2)]
LAYOUTS = {
    "200 points at 40 times": (True, EVEN),
    "without day 0": (True, product(Disk().sunflower(200), np.arange(1, 41) / 40)),
    "a square lattice": (True, product(where(SQUARE, lambda x, y: np.hypot(x, y) <= 1))),
    "200 random points": (True, product(scattered(200, 1))),
    "scattered": (True, scattered(3000, 1, 1)),
    "40 points": (False, product(Disk().sunflower(40))),
    "11 times": (False, product(Disk().sunflower(200), np.linspace(0, 1, 11))),
    "no last tenth": (False, product(Disk().sunflower(200), 0.9 * DAYS)),
    "no first tenth": (False, product(Disk().sunflower(200), 0.1 + 0.9 * DAYS)),
    "no rim": (False, where(DENSE, lambda x, y, t: np.hypot(x, y) < 0.945)),
    "no centre": (False, where(DENSE, lambda x, y, t: np.hypot(x, y) > 0.32)),
    "no wedge": (False, where(DENSE, lambda x, y, t: np.abs(np.arctan2(y, x) - 1) > 0.11 * np.pi)),
    "no ring": (False, where(EVEN, lambda x, y, t: np.abs(np.hypot(x, y) - 0.5) > 0.1)),
    "no thin ring": (False, where(FINE, lambda x, y, t: np.abs(np.hypot(x, y) - 0.6) > 0.05)),
    "no strip": (False, where(FINE, lambda x, y, t: np.abs(x - 0.1) > 0.085)),
    "dense, with a sparse edge": (True, np.hstack([EVEN, where(FINE, lambda x, y, t: np.hypot(x, y) < 0.8)])),
    "no left half late on": (False, where(EVEN, lambda x, y, t: (x > 0) | (t < 0.75))),
    "one point late on": (False, where(EVEN, lambda x, y, t: (t < 0.85) | (np.hypot(x, y) < 0.06))),
    "a line": (False, product((np.linspace(-1, 1, 200), np.zeros(200)))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_coverage(layout):
    enough, rows = LAYOUTS[layout]
    assert Coverage(framed(*rows)).enough == enough


@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(st.integers(1, 600), st.floats(1e-6, 1), st.floats(0, 1), st.integers(0, 99))
def test_every_row_has_weight_and_together_no_more_than_the_whole(count, radius, span, seed):
    weights = row_weights(framed(*scattered(count, radius, span, seed)), CASE.domain.quadrature(0.5))
    assert weights.min() > 0
    assert weights.sum() <= 1 + 1e-9


def test_a_partial_table_can_fail(table, truth):
    rows = only(table(times=[100.0]), "C")
    assert grade(rows, against=truth).verdict == "inconclusive"
    assert grade(rows | {"C": rows["C"] * 1.01}, against=truth).verdict == "fail"


@pytest.mark.parametrize(
    ("columns", "factor", "named"),
    [("xy", 1e3, "millimetres"), ("xy", 1 / R, "scaled"), ("t", 86400, "seconds"), ("t", -1, "time span")],
)
def test_coordinates_outside_are_bad_input_and_their_unit_is_guessed(table, truth, columns, factor, named):
    rows = table()
    with pytest.raises(InputError, match=f"row .*{named}"):
        grade(rows | {name: rows[name] * factor for name in columns}, against=truth)


def test_mistakes_of_units_are_named(table, truth):
    rows = table()
    factors = {"C": 1 / 1.343e10, "M": 1e-6, "p": 1e-3, "ux": 1e3, "uy": 1e3}
    notes = grade(rows | {name: rows[name] * f for name, f in factors.items()}, against=truth).notes
    for note, named in zip(notes, ["scaled", "cells/mm²", "kPa", "millimetres", "rows miss"], strict=True):
        assert named in note
    assert "scaled" in grade(rows | {"t": rows["t"] / 500}, against=truth).notes[0]


@pytest.mark.parametrize(
    ("renamed", "message"),
    [({"C": "cancer"}, "none of the fields"), ({"C": "T"}, "both read as t"), ({"x": "x (mm)"}, "convert")],
)
def test_columns_that_could_be_misread_are_refused(table, truth, renamed, message):
    with pytest.raises(InputError, match=message):
        grade(pd.DataFrame(only(table(), "C")).rename(columns=renamed), against=truth)


def test_headings_may_differ_in_case_and_carry_units(table, truth):
    renamed = {"x": "X (m)", "t": "t [days]", "Tc": "TC (cells/m^2)"}
    assert_passes(pd.DataFrame(only(table(), "Tc")).rename(columns=renamed), against=truth, fields=["Tc"])


def test_a_function_is_graded_even_if_it_changes_its_arguments(truth):
    def predict(x, y, t):
        values = truth.evaluate(x, y, t, ["C", "ux"])
        values["ux"] += 1 + y * t
        x /= R
        return {"C": values["C"][:, None] * np.where(t < 1, 1.5, 1)[:, None], "ux": values["ux"]}

    result = assert_passes(predict, against=truth)
    assert result.fields["C"].max_error > 0.01
    assert result.fields["C"].max_error_from_day_1 < 1e-12


@pytest.mark.parametrize(
    ("answer", "message"),
    [(np.ones(3), "a dict"), ({"c": 1}, "none of"), ({"C": np.ones(3)}, "shape"), ({"C": 1j}, "complex")],
)
def test_a_bad_function_is_refused_before_any_solve(answer, message, monkeypatch):
    monkeypatch.setattr("verification.grading.solve_reference", None)
    with pytest.raises(InputError, match=message):
        grade(lambda x, y, t: answer, "ring")


def test_grading_imports_no_pinn_and_no_framework():
    code = (
        "import sys, pinncheck, verification.grading, verification.verdicts.verdict_report;"
        "sys.exit(bool({'pinn', 'tensorflow', 'dolfinx'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
