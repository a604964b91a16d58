"""Grading in one, two and three dimensions, steady or not, against closed forms."""

import re
from dataclasses import replace

import nibabel
import numpy as np
import pytest

from tumor_model import InputError, load_case
from verification import assert_passes, compare, grade, verify
from verification.grading.spreading import spread_points
from verification.proof.exact import exact_solution
from verification.verdicts.probing import probe_grid

LINE = {"shape": "interval", "x": [0, 1]}
PLATE = {"shape": "box", "x": [0, 4], "y": [0, 1], "holes": [{"centre": [2, 0.5], "radius": 0.2}]}
BLOCK = {"shape": "box", "x": [0, 1], "y": [0, 1], "z": [0, 2]}


def known(formulas, **table):
    return exact_solution(load_case(table), formulas)


def heat(domain, start, rate, **more):
    field = {"equation": "dt(u) = 0.1*laplace(u)", "initial": f"1 + {start}"}
    formula = f"1 + exp(-0.1*{rate}*pi^2*t)*{start}"
    return known({"u": formula}, duration=2, domain=domain, fields={"u": field}, **more)


ROD = heat(LINE, "cos(pi*x)", 1)
CUBE = heat(BLOCK, "cos(pi*x)*cos(pi*z)", 2, units={"length": "mm", "time": "h"})
SHEET = known(
    {"u": "x^2 - y^2"},
    domain=PLATE,
    fields={"u": {"equation": "laplace(u) = 0", "boundary": {"all": "u = x^2 - y^2"}}},
)
KILLED = known(
    {"u": "exp(t)*(1 - 0.6*step(t - 0.37))"},
    duration=1,
    domain=LINE,
    fields={"u": {"equation": "dt(u) = u", "initial": "1"}},
    events=[{"at": [0.37], "u": "0.4*u"}],
)
RUNS = {"rod": ROD, "cube": CUBE, "sheet": SHEET, "killed": KILLED}


def tabled(run, points=None):
    points = points or spread_points(run.case, 1000 if run is CUBE else None, 30)
    return points | run.evaluate(**points)


def grid(times, count=100):
    x, t = np.meshgrid(np.linspace(0, 1, count), times)
    return {"x": x.ravel(), "t": t.ravel()}


def found(result):
    return {d.name for d in result.diagnoses if d.status == "found"}


@pytest.mark.parametrize("name", RUNS)
def test_a_table_at_our_points_passes_at_its_rows_and_a_wrong_one_has_its_true_error(name):
    run, rows = RUNS[name], tabled(RUNS[name])
    result = assert_passes(rows, against=run)
    assert f"at the {rows['u'].size:,} rows given" in result.summary
    assert not found(result)
    assert result.tolerance == (1e-2 if run is CUBE else 1e-3)
    assert grade(rows | {"u": 1.02 * rows["u"]}, against=run).fields["u"].relative_l2 == pytest.approx(0.02)


@pytest.mark.parametrize("name", ["rod", "sheet", "killed"])
def test_a_function_takes_the_coordinates_of_its_problem(name):
    run = RUNS[name]
    result = assert_passes(lambda *coordinates: run.evaluate(*coordinates)["u"], against=run)
    assert not found(result)
    assert list(result.fields["u"].max_error_at) == list(run.case.coordinate_units)


def test_a_function_in_three_dimensions_has_its_true_error():
    result = grade(lambda x, y, z, t: {"u": CUBE.evaluate(x, y, z, t)["u"] + 0.1 * z}, against=CUBE)
    decay = 0.4 * np.pi**2 * 2
    size = np.sqrt(1 + (1 - np.exp(-decay)) / decay / 4)
    assert result.fields["u"].relative_l2 == pytest.approx(0.1 * np.sqrt(4 / 3) / size, rel=0.01)
    assert found(result) == {"broken symmetry", "missed initial state", "broken boundary condition"}


@pytest.mark.parametrize(
    ("function", "message"), [(lambda x, y, t: 0, r"must take \(x, t\)"), (lambda t, x: 0, "in that order")]
)
def test_a_function_of_other_coordinates_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        grade(function, against=ROD)


def test_a_function_is_probed_with_no_gap_above_half_a_percent():
    seen = []
    grade(lambda x, t: seen.append(np.unique(t)) or ROD.evaluate(x, t), against=ROD)
    assert np.diff(np.unique(np.concatenate(seen))).max() < 0.005 * ROD.case.duration


@pytest.mark.parametrize("start", np.random.default_rng(0).uniform(0, 1.98, 4))
def test_no_lapse_of_half_a_percent_of_the_span_passes(start):
    def predict(x, t):
        return ROD.evaluate(x, t)["u"] * np.where((t > start) & (t < start + 0.01), 0.9, 1)

    assert grade(predict, against=ROD).verdict == "fail"


def test_an_error_that_only_one_rule_sees_is_neither_passed_nor_failed():
    unlucky = probe_grid(ROD).times

    def predict(x, t):
        return ROD.evaluate(x, t)["u"] * np.where(np.isin(t, unlucky), 1.004, 1)

    result = grade(predict, against=ROD)
    assert result.fields["u"].relative_l2 < 1e-3
    assert result.verdict == "inconclusive"
    assert "changes too much with the points" in result.summary


@pytest.mark.parametrize("times", [np.linspace(0.1, 2, 96), np.linspace(0, 1.9, 96)])
def test_a_table_that_lacks_either_end_of_the_span_is_told_which(times):
    result = grade(tabled(ROD, grid(times)), against=ROD)
    assert result.verdict == "inconclusive"
    assert ("t = 0 and t = 0.1" if times[0] else "t = 1.9 and t = 2") in result.summary


def test_times_in_the_middle_of_even_steps_reach_both_ends():
    assert_passes(tabled(ROD, grid(np.arange(0.025, 2, 0.05))), against=ROD)


def test_an_event_keeps_its_time_in_single_precision():
    field, events = {"equation": "dt(u) = 0", "initial": "1"}, [{"at": [0.7], "u": "0.4*u"}]
    run = known({"u": "1 - 0.6*step(t - 0.7)"}, duration=1, domain=LINE, fields={"u": field}, events=events)
    assert float(np.float32(0.7)) < 0.7
    assert_passes({name: values.astype(np.float32) for name, values in tabled(run).items()}, against=run)


def test_rows_that_straddle_a_narrow_peak_do_not_pass_it_until_they_follow_the_run():
    bump = "0.1 + exp(-((x - 0.505)/0.002)^2)"
    run = known(
        {"u": bump}, duration=1, domain=LINE, fields={"u": {"equation": "dt(u) = 0", "initial": bump}}
    )
    result = grade(tabled(run, grid(np.linspace(0, 1, 41), 101)), against=run)
    assert result.verdict == "inconclusive"
    assert re.search(r"at more places between x = 0.50\d and x = 0.50\d", result.summary)
    assert_passes(tabled(run, spread_points(run)), against=run)


def test_each_snapshot_gets_its_own_error_in_words():
    rows = tabled(ROD, grid([0, 0.5, 1, 1.5, 2]))
    result = grade(rows | {"u": rows["u"] * (1 + 0.0002 * rows["t"])}, against=ROD)
    assert [each.errors["u"] for each in result.snapshots] == pytest.approx([0, 1e-4, 2e-4, 3e-4, 4e-4])
    assert "At t = 1.5: u is off by 0.03%." in result.findings
    assert result.verdict == "inconclusive"
    assert "only 5 snapshots" in result.summary


def test_an_error_below_that_of_the_reference_is_shown_as_below_it():
    result = grade(tabled(ROD), against=replace(ROD, error_estimate={"u": 3e-6}))
    assert "The largest error is below 3.0e-06" in result.summary
    assert result.table().rows[0][2] == "below 3.0e-06"


def test_a_reference_whose_balance_does_not_close_passes_nothing():
    skipped_the_kill = exact_solution(KILLED.case, {"u": "exp(t)"})
    result = compare(skipped_the_kill, skipped_the_kill)
    assert result.verdict == "inconclusive"
    assert "balance does not close for u" in result.summary


@pytest.mark.parametrize("as_table", [False, True])
def test_the_balance_notices_a_solution_of_another_equation(as_table):
    wrong = exact_solution(KILLED.case, {"u": "exp(1.1*t)*(1 - 0.6*step(t - 0.37))"})
    result = grade(tabled(wrong) if as_table else wrong, against=KILLED)
    assert found(result) == {"balance of u", "growing error"}


def test_negative_values_are_a_fault_only_where_the_equations_rule_them_out():
    assert "negative values" in found(grade(lambda x, t: np.cos(3 * t) + 0 * x, against=KILLED))
    assert "negative values" not in {d.name for d in compare(SHEET, SHEET).diagnoses}


def test_a_nearly_flat_field_has_collapsed():
    result = grade(lambda x, t: 0.02 + 0.03 * x * t, against=KILLED)
    assert [list(d.fields) for d in result.diagnoses if d.name == "collapse"] == [["u (to zero)"]]


def test_free_motions_in_three_dimensions_are_no_error_in_a_table():
    pulled = {
        "vector": True,
        "equation": "div(sym(grad(u))) = 0",
        "boundary": {"all": "dot(sym(grad(u)), n) = n"},
    }
    run = known({"ux": "x", "uy": "y", "uz": "z"}, domain=BLOCK, fields={"u": pulled})
    rows = tabled(run, spread_points(run.case, 3000))
    turned = rows | {"ux": rows["ux"] + 3, "uy": rows["uy"] + rows["z"], "uz": rows["uz"] - rows["y"]}
    assert assert_passes(turned, against=run, fields=["u"]).fields["u"].relative_l2 < 1e-12


@pytest.mark.parametrize(("run", "extra"), [(ROD, "y"), (SHEET, "z"), (SHEET, "t")])
def test_a_coordinate_that_the_problem_lacks_is_refused(run, extra):
    rows = tabled(run)
    with pytest.raises(InputError, match=f"has a column '{extra}'.*--columns {extra}=_"):
        grade(rows | {extra: rows["x"]}, against=run)


def test_rows_outside_are_dropped_only_if_empty_or_on_request():
    x, y = (a.ravel() for a in np.meshgrid(np.linspace(0, 4, 161), np.linspace(0, 1, 41)))
    outside = ~SHEET.case.domain.contains(np.c_[x, y])
    rows = {"x": x, "y": y, "u": x**2 - y**2}
    blank = assert_passes(rows | {"u": np.where(outside, np.nan, rows["u"])}, against=SHEET)
    assert f"Dropped {outside.sum()} rows that lie outside the box and hold no value." in blank.notes
    with pytest.raises(InputError, match="--drop-outside"):
        grade(rows, against=SHEET)
    assert f"Dropped {outside.sum()} rows" in assert_passes(rows, against=SHEET, drop_outside=True).notes[0]


@pytest.mark.parametrize("name", ["rod", "sheet"])
def test_a_report_speaks_only_of_its_problem(name, tmp_path):
    grade(tabled(RUNS[name]), against=RUNS[name], out=tmp_path)
    page = re.sub(
        r'src="[^"]*"|(?s:<style.*?</style>)', "", (tmp_path / "report.html").read_text(encoding="utf-8")
    )
    assert "<math" in page
    text = page + (tmp_path / "report.json").read_text(encoding="utf-8")
    assert not re.findall(r"(?i)(?<![a-z])(days?|disk|mm|strain|rigid|cells?|densities|paper)\b", text)


def test_verify_names_the_solvers_for_a_problem_that_the_chosen_network_cannot_take(tmp_path):
    with pytest.raises(InputError, match="The solvers that can: fem, pinn-deep"):
        verify("burgers", out=tmp_path / "report", solver="pinn")
    assert not list(tmp_path.iterdir())


def test_the_voxels_of_a_mask_are_graded_as_a_table_and_as_volumes(tmp_path):
    affine, index = np.diag([1.0, 1.0, 2.0, 1.0]), np.indices((22, 22, 12))
    x, y, z = index * np.reshape([1.0, 1.0, 2.0], (3, 1, 1, 1))
    marked = np.maximum(np.hypot(x - 10.3, y - 10.6), np.abs(z - 11)) < 8.2
    marked[19:21, 10, 5], marked[2:4, 10, 5] = True, False  # a spike and a pit, which smoothing evens out
    nibabel.save(nibabel.Nifti1Image(marked.astype(np.uint8), affine), tmp_path / "mask.nii")
    domain = {"shape": "mask", "file": str(tmp_path / "mask.nii")}
    run = known({"c": "2"}, domain=domain, fields={"c": {"equation": "laplace(c) = c - 2"}})
    points = np.c_[x.ravel(), y.ravel(), z.ravel()]
    inside = run.case.domain.inside(points).reshape(x.shape)
    assert (marked & ~inside).any() and (inside & ~marked).any()

    rows = {
        name: values[marked | inside] for name, values in {"x": x, "y": y, "z": z, "c": 2.0 * marked}.items()
    }
    assert assert_passes(rows, against=run).coverage["rows"] == marked.sum()
    nibabel.save(nibabel.Nifti1Image(2.05 * marked, affine), tmp_path / "c.nii.gz")
    result = grade(tmp_path / "c.nii.gz", against=run)
    assert (result.verdict, result.fields["c"].relative_l2) == ("fail", pytest.approx(0.025))
