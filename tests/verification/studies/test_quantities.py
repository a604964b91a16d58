"""Summary quantities of solutions that are known as formulas, and which ones a case gets."""

from dataclasses import replace

import numpy as np
import pytest

from tumor_model import OSTEOSARCOMA, InputError, Quantity, Species, Summary, load_case
from tumor_model.runs.quantities import summarise
from verification.proof.exact import exact_solution
from verification.studies.quantities import quantities_of

LINE = {"shape": "interval", "x": [0, 2]}
BALL = {"shape": "ball", "radius": 1}


def typed(domain=LINE, **tables):
    field = {"equation": "dt(u) = 0.1*u", "initial": "1"}
    return load_case({"duration": 30, "domain": domain, "fields": {"u": field}} | tables)


def summed_up(case, formulas, **options):
    wanted = quantities_of(case, **options)
    return summarise(exact_solution(case, formulas), wanted.declared, wanted.threshold)


def test_the_osteosarcoma_quantities_of_an_arch():
    case = load_case("uniform", {"T": 100})
    formulas = {
        "C": "C0*sin(pi*t/100)",
        "M": "exp(-t/100)",
        "p": "7*t*exp(1 - t)*(1 - ((x - 0.0031)^2 + y^2)/R^2)",
    }
    found, most = summed_up(case, formulas, threshold=0.5 * case.q.C0), case.q.C0 * case.domain.measure
    assert [found.pop("tumor_burden"), found.pop("nadir")] == pytest.approx([0, 0], abs=1e-6 * most)
    assert found.pop("time_to_regrowth") is None
    assert found == pytest.approx(
        {
            "time_to_half_peak": 100 / 6,
            "time_of_peak": 50,
            "area_under_curve": most * 200 / np.pi,
            "macrophage_loss": 1 - np.exp(-1),
            "peak_pressure": 7,
            "days_below_threshold": 100 / 3,
        },
        rel=1e-6,
    )


def test_a_burden_that_only_rises_has_no_peak_nadir_or_regrowth():
    found = summed_up(typed(), {"u": "exp(0.1*t)"}, tumour="u")
    assert [found[name] for name in ("time_of_peak", "nadir", "time_to_regrowth")] == [None] * 3


@pytest.mark.parametrize("domain", [LINE, BALL])
def test_a_schedule_of_two_doses(domain):
    summary = {"tumour": "u", "threshold": 1, "quantities": {"top": {"measure": "peak", "of": "u*(1 + x)"}}}
    case = typed(domain, events=[{"at": [10, 12.5], "u": "0.4*u"}], summary=summary)
    found = summed_up(case, {"u": "exp(0.1*t)*0.4^(step(t - 10) + step(t - 12.5))"})
    size, curve = case.domain.measure, np.exp([0, 1, 1.25, 3])
    assert found.pop("time_of_peak") is None
    assert found == pytest.approx(
        {
            "tumor_burden": size * 0.16 * curve[3],
            "time_to_half_peak": 10 * np.log(0.08 * curve[3]),
            "nadir": size * 0.16 * curve[2],
            "time_to_regrowth": 10 - 10 * np.log(0.16),
            "area_under_curve": size * 10 * np.diff(curve) @ [1, 0.4, 0.16],
            "time_below_threshold": -10 * np.log(0.16) - 12.5,
            "top": 0.16 * curve[3] * (1 + case.domain.bounds[1, 0]),
        },
        rel=1e-6,
    )


def test_a_peak_just_before_an_event():
    summary = {"tumour": "u", "quantities": {"top": {"measure": "peak", "of": "u"}}}
    case = typed(events=[{"at": 10.1, "u": "0.01*u"}], summary=summary)
    found = summed_up(case, {"u": "exp(0.1*t)*0.01^step(t - 10.1)*(2 - (x - 0.77)^2)"})
    assert (found["time_of_peak"], found["top"]) == pytest.approx((10.1, 2 * np.exp(1.01)), rel=1e-7)


@pytest.mark.parametrize(
    ("domain", "size"),
    [
        ({"shape": "interval", "x": [-1, 1]}, 2),
        ({"shape": "disk", "radius": 1}, np.pi),
        ({"shape": "box", "x": [-1, 1], "y": [-1, 1]}, np.pi),
        (BALL, 4 / 3 * np.pi),
    ],
)
def test_a_visible_volume_and_its_slight_growth_are_measured(domain, size):
    case = typed(domain, summary={"quantities": {"seen": {"measure": "total", "of": "step(u - exp(-1))"}}})
    square, power = " + ".join(f"({axis} - 0.13)^2" for axis in case.domain.axes), case.domain.dimension
    small, large = (summed_up(case, {"u": f"exp(-({square})/{r}^2)"})["seen"] for r in (0.4, 0.401))
    assert small == pytest.approx(size * 0.4**power, rel=2e-3)
    assert np.log(large / small) / np.log(0.401 / 0.4) == pytest.approx(power, rel=0.01)


@pytest.mark.parametrize(
    "domain", [{"shape": "interval", "x": [-1, 1]}, {"shape": "disk", "radius": 1}, BALL]
)
def test_a_region_far_smaller_than_the_spacing_of_the_points_is_measured(domain):
    case = typed(domain)
    square, power = " + ".join(f"({axis} - 0.13)^2" for axis in case.domain.axes), case.domain.dimension
    wanted = {
        "seen": Quantity(measure="total", of="step(u - exp(-1e-4))"),
        "chosen": Quantity(measure="total", of=f"step(0.005^2 - ({square}))"),
    }
    found = summarise(exact_solution(case, {"u": f"exp(-({square})/0.5^2)"}), wanted)
    size = {1: 2, 2: np.pi, 3: 4 / 3 * np.pi}[power] * 0.005**power
    assert found == pytest.approx(dict.fromkeys(wanted, size), rel=5e-3)


def test_a_tissue_that_has_grown_is_summed_over_its_new_shape():
    case = load_case("uniform", {"T": 10}, model="finite-growth")
    formulas = {"C": "3*t", "M": "1/(1 + t/10)^2", "p": "0", "ux": "x*t/10", "uy": "y*t/10"}
    found = summed_up(case, formulas, threshold=6.0)
    assert found["tumor_burden"] == pytest.approx(30 * 4 * case.domain.measure)
    assert (found["macrophage_loss"], found["days_below_threshold"]) == pytest.approx((0, 2), abs=1e-9)


def test_a_steady_problem_gets_quantities_of_its_fields():
    field = {"equation": "laplace(u) = 0", "boundary": {"all": "u = x*y"}}
    case = load_case({"domain": {"shape": "box", "x": [-1, 1], "y": [0, 3]}, "fields": {"u": field}})
    assert summed_up(case, {"u": "x*y"}) == pytest.approx({"mean_u": 0, "maximum_u": 3, "minimum_u": -3})
    with pytest.raises(InputError, match="needs a duration"):
        quantities_of(case, threshold=1)


def test_labels_have_the_problems_own_units():
    assert "(" not in "".join(quantities_of(typed(), "u").labels.values())
    field = {"equation": "dt(u) = u", "initial": "1", "unit": "cells/mm^3"}
    case = typed(BALL, fields={"u": field}, units={"length": "mm", "time": "h"})
    labels = quantities_of(case, "u").labels
    units = [labels[name].partition(" (")[2] for name in ("tumor_burden", "area_under_curve", "time_of_peak")]
    assert units == ["cells)", "cells·h)", "h)"]
    assert quantities_of(load_case("ring")).labels["tumor_burden"] == "Final tumour burden (cells)"


def species(name, meaning, reaction):
    return Species(name, meaning, lambda q: 2.0, reaction, lambda s, q: 1.0)


def model_of(*members, **changes):
    return load_case("uniform", model=replace(OSTEOSARCOMA, species=members, **changes)).traced()


@pytest.mark.parametrize("drug", ["A", "C"])
def test_the_tumour_is_not_guessed_from_words_or_from_an_inherited_name(drug):
    members = (
        species(drug, "anti-cancer drug", lambda s, q: 1 - s[drug]),
        species("T", "tumour cells", lambda s, q: (0.1 - s[drug]) * s.T),
    )
    found = quantities_of(model_of(*members))
    assert (found.tumour, found.threshold) == ("T", 0.2)
    assert "peak_pressure" in found.declared and "macrophage_loss" not in found.declared
    assert "macrophage_loss is left out" in found.caption


def test_two_species_that_could_be_the_tumour_raise_the_question():
    members = [species(name, "cancer cells", lambda s, q, name=name: s[name]) for name in "AB"]
    found = quantities_of(model_of(*members))
    assert "tumor_burden" not in found.declared and {"mean_A", "mean_B"} < found.declared.keys()
    assert "--tumour" in found.caption
    summary = Summary(tumour="A + B", quantities={"left": Quantity(measure="total", of="B")})
    assert quantities_of(model_of(*members, summary=summary)).declared["tumor_burden"].of == "A + B"


def test_both_kinds_of_macrophage_count():
    assert quantities_of(load_case(model="polarisation")).declared["macrophage_loss"].of == "M1 + M2"


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        ({"tumour": "v"}, "summary.tumour"),
        ({"tumour": "laplace(u)"}, "first derivatives"),
        ({"quantities": {"a": {"measure": "biggest", "of": "u"}}}, "maximum"),
        ({"quantities": {"a": {"measure": "mean", "off": "u"}}}, "Did you mean 'of'"),
        ({"quantities": {"a": {"measure": "time_below_threshold", "of": "u"}}}, "needs a threshold"),
    ],
)
def test_a_mistake_in_a_summary_is_named(summary, cause):
    with pytest.raises(InputError, match=cause):
        quantities_of(typed(summary=summary))
