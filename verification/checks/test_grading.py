"""Grading on true solutions: a table's error is the true error, and the balances tell right from wrong."""

from functools import cache

import numpy as np
import pytest

import reference
from tumor_model import OSTEOSARCOMA, InputError, TissueCase, load_case
from verification import compare, grade
from verification.diagnoses.symmetry import symmetries
from verification.grading.spreading import spread_points
from verification.report import Section, Table

MISSING_THE_FIRST_DAYS = "200 points at 40 times", "20,000 random rows"


def layouts(case):
    x, y = case.domain.samples(200).T
    random = np.random.default_rng(0)
    scattered = dict(zip("xy", case.disk.from_unit_square(*random.random((2, 20_000))), strict=True))
    a, b = random.random((2, 20_000))
    crowded = dict(zip("xy", case.disk.from_unit_square(a**2, b), strict=True))
    return {
        "init --points": spread_points(case),
        "200 points at 40 times": {
            "x": np.tile(x, 40),
            "y": np.tile(y, 40),
            "t": np.repeat(np.linspace(0, case.duration, 40), 200),
        },
        "20,000 random rows": scattered | {"t": case.duration * random.random(20_000)},
        "20,000, crowded early and central": crowded | {"t": case.duration * random.random(20_000) ** 3},
    }


def found(result):
    return {d.name for d in result.diagnoses if d.status == "found"}


@pytest.mark.parametrize(
    "scenario",
    ["clusters", *(pytest.param(name, marks=pytest.mark.slow) for name in ("uniform", "ring", "boundary"))],
)
def test_true_tables_pass_and_raise_no_alarm(scenario, reference_run, pinn_run):
    run = pinn_run(scenario)
    for layout, points in layouts(run.case).items():
        result = grade(points | run.evaluate(**points), against=reference_run(scenario))
        unsure = [name for name, verdict in result.verdicts.items() if verdict != "pass"]
        assert (layout, unsure, found(result)) == (
            layout,
            ["p"] if layout in MISSING_THE_FIRST_DAYS else [],
            set(),
        )


def test_tables_give_the_error_of_the_whole_solution(reference_run, publish):
    """The solution of another scenario stands for a wrong one, whose error varies in place and time."""
    wrong, true = reference_run("ring"), reference_run("clusters")
    exact = compare(wrong, true).fields
    ratios = {}
    for layout, points in layouts(true.case).items():
        errors = grade(points | wrong.evaluate(**points), against=true).fields
        ratios[layout] = {name: errors[name].relative_l2 / exact[name].relative_l2 for name in exact}
    rows = [[layout, *ratio.values()] for layout, ratio in ratios.items()]
    caption = "The error found from a table, over the error found by quadrature."
    publish(Section("Grading tables", [Table(["rows", *exact], rows, caption)]))
    for ratio in ratios.values():
        assert list(ratio.values()) == pytest.approx([1] * len(ratio), rel=0.02)


def test_rows_that_miss_a_peak_do_not_fail_a_prediction_that_is_within_the_tolerance(reference_run):
    run = reference_run("clusters")

    def predict(x, y, t):
        return {"p": run.evaluate(x, y, t, ["p"])["p"] * np.where(t > 12, 1.0011, 1)}

    assert grade(predict, against=run, tolerance=1e-3).verdict == "pass"
    points = layouts(run.case)["200 points at 40 times"]
    assert grade(points | predict(**points), against=run, tolerance=1e-3).verdict == "inconclusive"
    stricter = grade(points | predict(**points), against=run, tolerance=5e-4)
    assert stricter.verdict == "fail"
    assert any("comes on top" in note for note in stricter.notes)


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(
    ("changes", "broken"), [({"delta_N": 0.4}, "cell balance"), ({"kappa": 1e-13}, "fluid balance")]
)
def test_balances_notice_a_solution_of_other_equations(changes, broken, as_table):
    run, points = short_run(**changes), spread_points(short_run().case)
    assert broken in found(grade(points | run.evaluate(**points) if as_table else run, against=short_run()))


@cache
def short_run(**changes):
    return reference.solve(load_case("uniform", {"T": 20} | changes), tolerance=1e-3)


def test_symmetries_come_from_the_solution_itself(reference_run):
    names = [move.name for move in symmetries(reference_run("clusters"))]
    assert names == ["a half turn", "reflection in y = x", "reflection in y = −x"]


def zeroed(run, field, where):
    """A network that is exact, but for one field that is zero `where` it says."""
    return lambda x, y, t: {
        field: np.where(where(np.hypot(x, y), t), 0, run.evaluate(x, y, t, [field])[field])
    }


def test_a_function_that_lapses_for_five_days_fails(reference_run):
    run = reference_run("ring")
    result = grade(zeroed(run, "C", lambda r, t: (t > 202) & (t < 207)), against=run)
    assert result.verdict == "fail"
    assert result.fields["C"].relative_l2 == pytest.approx(0.11, abs=0.02)


def test_a_function_and_a_table_follow_the_brief_response_to_a_dose():
    dose = "dt(p) = 0.001*laplace(p) + exp(-((t - 33.3)/0.01)^2) + 1e-4 - 20*p"
    field = {"equation": dose, "initial": "0"}
    run = reference.solve(
        load_case({"duration": 180, "domain": {"shape": "interval", "x": [0, 1]}, "fields": {"p": field}})
    )

    def predict(x, t):
        return {"p": np.where(np.abs(t - 33.4) < 0.15, 0, run.evaluate(x, t)["p"])}

    assert grade(predict, against=run).fields["p"].relative_l2 == pytest.approx(1, abs=0.01)
    usual, following = spread_points(run.case), spread_points(run)
    verdicts = [grade(points | predict(**points), against=run).verdict for points in (usual, following)]
    assert verdicts == ["inconclusive", "fail"]
    assert grade(following | run.evaluate(**following), against=run).verdict == "pass"


@pytest.mark.slow
def test_a_function_that_misses_the_hours_after_each_dose_fails():
    days, hour = 30 + 28 * np.arange(6), 1 / 24

    def dosed(s, q):
        boxes = sum(s.tanh(10 * (s.t - day) / hour) - s.tanh(10 * (s.t - day - hour) / hour) for day in days)
        return OSTEOSARCOMA["C"].reaction(s, q) + np.log(0.4) * boxes / (2 * hour) * s.C

    case = TissueCase(OSTEOSARCOMA.with_species("C", reaction=dosed), "ring", {"T": 180})
    run = reference.solve(case, tolerance=1e-3)
    predict = zeroed(run, "p", lambda r, t: (t >= 30) & ((t - 30) % 28 < 6 * hour))
    result = grade(predict, against=run, tolerance=0.01)
    assert result.verdict == "fail"
    assert result.fields["p"].relative_l2 == pytest.approx(0.99, abs=0.01)

    usual, following = spread_points(case), spread_points(run)
    verdicts = [
        grade(points | predict(**points), against=run, tolerance=0.01).verdict
        for points in (usual, following)
    ]
    assert verdicts == ["inconclusive", "fail"]
    assert grade(following | run.evaluate(**following), against=run, tolerance=0.01).verdict == "pass"


@pytest.mark.parametrize(("field", "first", "step"), [("p", 10, 10), ("M", 45, 5), ("M", 15, 5)])
def test_a_table_that_starts_late_does_not_pass(reference_run, field, first, step):
    run, days = reference_run("ring"), np.arange(first, 501, step)
    x, y = np.tile(run.case.domain.samples(400), (days.size, 1)).T
    points = {"x": x, "y": y, "t": days.repeat(400)}
    result = grade(points | zeroed(run, field, lambda r, t: t < first)(**points), against=run)
    assert result.verdict == "inconclusive"
    assert f"add rows at more times between day 0 and day {first}" in result.summary


def test_our_own_points_find_a_small_hole(reference_run):
    run = reference_run("ring")
    points = spread_points(run.case)
    result = grade(points | zeroed(run, "C", lambda r, t: r < 0.03 * 0.01)(**points), against=run)
    assert result.verdict == "fail"
    assert result.fields["C"].relative_l2 == pytest.approx(0.029, rel=0.5)


def test_a_right_table_in_three_dimensions_is_refused_for_a_disk(reference_run):
    points = spread_points(reference_run("ring").case)
    with pytest.raises(InputError, match="has a column 'z'"):
        grade(points | {"z": points["x"], "C": points["t"]}, against=reference_run("ring"))


@pytest.mark.slow
def test_the_recipe_has_lost_the_tumour_after_forty_epochs(reference_run):
    from pinn import paper

    result = compare(paper.solve(load_case("ring"), epochs=40), reference_run("ring"))
    (collapse,) = (d for d in result.diagnoses if d.name == "collapse")
    assert any(name.startswith("C ") for name in collapse.fields), collapse
