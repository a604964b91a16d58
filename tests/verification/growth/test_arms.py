"""The comparison of arms, against hand calculations and SciPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tumor_model import InputError
from tumor_model.growth import Series
from tumor_model.growth.series import with_limits
from verification.growth import fit_growth, read_growth
from verification.growth.arms import compare_arms, find_start
from verification.growth.arms.courses import courses_of

FILES = Path(__file__).parent / "files"
DAYS = np.arange(0, 31, 3.0)
VEHICLE = [0.1, 0.12, 0.09, 0.13]


def exponential(group, rates, days=DAYS):
    return [Series(days, 100 * np.exp(k * days), f"{group} {k}", group) for k in rates]


def compared(mice, start=None, endpoint=None):
    mice = with_limits(mice, signed=any((mouse.sizes < 0).any() for mouse in mice))
    arms, treatment = compare_arms(mice, "Vehicle", find_start(mice, start), endpoint)
    return {arm.group: arm for arm in arms}, treatment


@pytest.mark.parametrize(
    ("file", "best", "noise"),
    [("regrowth-study.csv", "Regress", "auto"), ("cure-study.csv", "Cure", "proportional")],
)
def test_a_relapsing_or_cured_arm_is_the_best(file, best, noise):
    study = fit_growth(FILES / file, "exponential", noise=noise, holdout=0)
    arm = min(study.groups[1:], key=lambda arm: arm.difference)
    assert (arm.group, arm.animals, arm.responses["progressive"]) == (best, 10, 0) and arm.high < 0
    assert arm.tumour_free == (10 if best == "Cure" else 0)
    assert (study.treatment.start, study.treatment.endpoint_size) == (10, 1500)
    assert study.noise.kind == "proportional" and not study.data.left_out
    assert all(not fit.adequate and not fit.forecast for fit in study.fits if fit.group == best)


def test_exponential_growth_gives_welchs_intervals_widened_for_the_number_of_arms():
    rates = {"A": [-0.02, 0.03, 0.0], "B": [0.1, 0.08, 0.15, 0.11, 0.1]}
    arms, _ = compared(
        [*exponential("Vehicle", VEHICLE), *(m for g in rates for m in exponential(g, rates[g]))]
    )
    for group, sample in rates.items():
        expected = stats.ttest_ind(sample, VEHICLE, equal_var=False).confidence_interval(0.95**0.5)
        assert (arms[group].low, arms[group].high) == pytest.approx(expected)
        assert arms[group].mean == pytest.approx(np.mean(sample))


def test_the_rate_matches_the_weighted_area():
    sizes, fine = [100, 180, 60, 30, 90, 400], np.linspace(0, 13, 100_001)
    (course,) = courses_of([Series(DAYS[:6], sizes)], None)
    growth = np.interp(fine, DAYS[:6], np.log(np.divide(sizes, 100)))
    expected = np.trapezoid(fine**0.5 * growth) / np.trapezoid(fine**1.5)
    assert course.rate(np.array([13.0])) == pytest.approx([expected], rel=1e-6)


def test_leaving_early_is_no_effect():
    """Growth slows with size, so a rate over a shorter time alone would be higher."""
    curves = [100 * np.exp(k * 20 * (1 - np.exp(-DAYS / 20))) for k in VEHICLE]
    mice = [
        Series(DAYS[:points], curve[:points], f"{group} {index}", group)
        for group, points in (("Vehicle", 11), ("Toxic", 5))
        for index, curve in enumerate(curves)
    ]
    assert compared(mice)[0]["Toxic"].difference == pytest.approx(0, abs=1e-12)


def test_inhibition_delay_and_time_to_the_endpoint():
    drug = [0.06, 0.05, 0.04, 0.01]
    arms, _ = compared([*exponential("Vehicle", VEHICLE), *exponential("Drug", drug)], endpoint=300)
    arm, changes = arms["Drug"], [np.expm1(30 * np.array(rates)).mean() for rates in (drug, VEHICLE)]
    assert (arm.inhibition.time, arm.inhibition.percent) == pytest.approx(
        (30, 100 * (1 - changes[0] / changes[1]))
    )
    # Fieller: at each end, the difference from the control scaled by that ratio is just significant.
    treated, control = (np.expm1(30 * np.array(rates)) for rates in (drug, VEHICLE))
    welch = stats.ttest_ind(treated, control * changes[0] / changes[1], equal_var=False)
    ends = 1 - np.array([arm.inhibition.low, arm.inhibition.high]) / 100
    scores = [stats.ttest_ind(treated, ratio * control, equal_var=False).statistic for ratio in ends]
    assert scores == pytest.approx(stats.t.ppf([0.025, 0.975], welch.df))
    times, untreated = np.log(3) / drug, np.log(3) / VEHICLE
    assert arm.survival.times == pytest.approx([*times[:3], 30])
    assert (arm.survival.fractions, arm.survival.censored_times) == (
        pytest.approx([0.75, 0.5, 0.25, 0.25]),
        [30],
    )
    assert arm.growth_delay == pytest.approx(np.median(times) - np.median(untreated))
    # Every control reaches it first, while all four treated animals are still at risk.
    share = np.array([4 / 8, 3 / 7, 2 / 6, 1 / 5])
    assert arm.survival.log_rank_p == pytest.approx(
        stats.chi2.sf((4 - share.sum()) ** 2 / (share @ (1 - share)), 1)
    )


def test_responses_are_counted_and_no_animal_is_lost_in_silence():
    courses = [[100, 40, 0], [100, 0, 60], [100, 45, 300], [100, 90, 120], [100, 90, 130], [100, 0], [100]]
    mice = [Series(DAYS[: len(sizes)], sizes, f"m{i}", "Drug") for i, sizes in enumerate(courses)]
    study = fit_growth([*exponential("Vehicle", VEHICLE), *mice], "exponential", holdout=0)
    arm = study.groups[1]
    assert arm.responses == {"complete": 3, "partial": 1, "stable": 1, "progressive": 1, "not_evaluable": 1}
    assert (arm.animals, arm.tumour_free, arm.without_rate) == (6, 2, ["m6"])
    assert any("'m6'" in warning for warning in study.warnings)


def test_the_start_of_treatment():
    mice = read_growth(FILES / "regrowth-study.csv").subjects
    assert compared([mouse for mouse in mice if mouse.group != "Regress"])[1].start is None
    assert compared(mice, start=7)[1].start == 7
    assert compared(exponential("Vehicle", VEHICLE, DAYS - 6))[1].start == 0
    with pytest.raises(InputError, match="before the last measurement"):
        compared(mice, start=49)


def test_readings_that_scatter_about_a_blank_are_no_response():
    random, hours = np.random.default_rng(0), np.linspace(0, 48, 100)
    wells = [
        Series(hours, 1 / (1 + 500 * np.exp(-k * hours)) + random.normal(0, 0.01, 100), f"{group} {i}", group)
        for group, k in (("Vehicle", 0.4), ("Drug", 0.3))
        for i in range(6)
    ]
    arms, treatment = compared(wells)
    assert treatment.start is None and arms["Drug"].high < 0 and arms["Drug"].responses["complete"] == 0


@pytest.mark.parametrize(("column", "shared"), [("Flank", True), ("Cage", False)])
def test_a_second_flank_that_copies_the_first_adds_no_certainty(column, shared):
    mice = exponential("Vehicle", VEHICLE) + exponential("Drug", [0.07, 0.1, 0.08, 0.11])
    rows = [
        {"Mouse": mouse.subject, "Group": mouse.group, column: label, "Day": day, "Volume": size}
        for mouse in mice
        for label in "AB"
        for day, size in zip(mouse.times, mouse.sizes, strict=True)
    ]
    once, twice = (
        [arm.low, arm.high, arm.inhibition.low, arm.inhibition.high, arm.survival.log_rank_p]
        for arm in (compared(study)[0]["Drug"] for study in (mice, read_growth(pd.DataFrame(rows)).subjects))
    )
    assert (twice == pytest.approx(once)) == shared
    assert twice[1] > 0 if shared else twice[1] < 0
