import numpy as np
import pytest

from tumor_model import InputError, load_case
from tumor_model.runs.norms import ErrorGrid
from verification import compare
from verification.studies.solvers import FAST_PINN, REFERENCE
from verification.verdicts.measurement import FieldError


@pytest.mark.parametrize(
    ("error", "estimate", "verdict"),
    [
        (0.25, 0.25, "pass"),
        (0.26, 0.25, "inconclusive"),
        (0.75, 0.25, "inconclusive"),
        (0.76, 0.25, "fail"),
        (0.0, None, "inconclusive"),
        (0.0, np.nan, "inconclusive"),
        (np.nan, 0.0, "fail"),
        (np.inf, None, "fail"),
    ],
)
def test_the_verdict_allows_for_the_error_of_the_reference(error, estimate, verdict):
    assert FieldError(error, estimate, 0.0, {}, None).verdict(0.5) == verdict


def test_errors_are_those_of_the_shared_norm_and_the_largest_is_located(made_up, truth):
    candidate = made_up(factor=1.01)
    result, grid = compare(candidate, truth), ErrorGrid.over(truth.case)
    errors = {name: error.relative_l2 for name, error in result.fields.items()}
    assert errors == pytest.approx(grid.relative_errors(grid.sample(candidate), grid.sample(truth)))
    assert errors["C"] == pytest.approx(0.01)
    assert result.fields["C"].max_error == pytest.approx(0.01)
    assert result.fields["C"].max_error_at == {"x": 0, "y": 0, "t": 500}
    assert (result.verdict, result.exit_status, bool(result)) == ("fail", 1, False)
    assert [name for name, verdict in result.verdicts.items() if verdict != "pass"] == ["C"]


def test_a_run_that_stops_early_can_fail_but_not_pass(made_up, truth):
    assert compare(made_up(time_reached=499.0), truth).verdict == "inconclusive"
    assert compare(made_up(time_reached=100.0, factor=1.1), truth).verdict == "fail"


def test_solutions_on_different_disks_are_refused(made_up, truth):
    with pytest.raises(InputError, match="same fields, coordinates, units and domain"):
        compare(made_up(load_case("uniform", {"R": 0.02})), truth)


def test_the_accuracies_asked_for_leave_room_for_a_clear_verdict():
    case = load_case("ring")
    assert (REFERENCE.aim(case, 1e-3), FAST_PINN.aim(case, 1e-3)) == (1e-5, 1e-4)
    for threshold in np.geomspace(2e-6, 0.9, 30):
        fem, pinn = REFERENCE.aim(case, threshold), FAST_PINN.aim(case, threshold)
        assert pinn + 2 * fem < threshold  # the reference's error counts in the gap and in the margin
