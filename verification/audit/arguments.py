"""Claims that are tested against the equations alone. docs/audit.md derives each bound.

A status here follows from the reported numbers and the form of the model, never from our parameters. The
reference solution appears only as an illustration.
"""

from collections.abc import Mapping

import numpy as np

from tumor_model import OSTEOSARCOMA, TissueCase
from tumor_model.equations.arithmetic import Named, State
from verification.audit import published
from verification.audit.claims import PaperClaim, Status, listed, number, ruled_out_if
from verification.audit.observations import DAYS, ObservedRun

# Two bounds treat the reported curves as smooth and the cells as mixed. They must fail by this factor.
MARGIN = 100

ONE_SIDED = {
    "uniform": (
        100,
        "the tumour has shifted toward (0.003, 0.002) m on day 100, and to the other side by day 500",
    ),
    "ring": (300, "C is 9.71e9 in the upper right and 7.2e9 in the lower left on day 300"),
    "clusters": (300, "the tumour prefers the upper-left quadrant on day 300"),
}


def starts_symmetric(case: TissueCase) -> bool:
    x, y = case.disk.sunflower(500)
    here, opposite = case.initial(x, y), case.initial(-x, -y)
    return all(np.allclose(here[name], opposite[name], rtol=1e-12, atol=0) for name in here)


def symmetry(observed: ObservedRun) -> PaperClaim:
    case = observed.case
    day, reported = ONE_SIDED[case.scenario]
    symmetric = starts_symmetric(case)
    found = (
        f"The initial state {'is' if symmetric else 'is not'} unchanged by a half turn of the disk. The "
        "equations prefer no direction, so a symmetric start stays symmetric. In the reference, the half "
        f"turn changes C on day {day} by this fraction of its peak: {number(observed.asymmetry(day))}."
    )
    return PaperClaim("§4.3", f"{case.scenario}: {reported}.", found, ruled_out_if(symmetric))


def least_necrosis() -> float:
    """The least mean N on day 500 of `uniform` that Eq. 5 allows, given what is reported for `boundary`."""
    peak, end = published.PEAKS["N"]["boundary"], published.MEANS["N", 500]["boundary"]
    slowest_clearance = np.log(peak / end) / (published.T - published.PEAK_DAYS["N"][0])
    most_contact = published.PEAKS["Tc"]["boundary"] * published.BOUNDARY_MEAN_C_BOUND
    least_contact = published.MEANS["Tc", 500]["uniform"] * published.MEANS["C", 500]["uniform"]
    filling = 1 - np.exp(-slowest_clearance * (published.T - published.PEAK_DAYS["C"][1]))
    return float(peak * least_contact / most_contact * filling)


def necrosis() -> PaperClaim:
    least, reported = least_necrosis(), published.MEANS["N", 500]["uniform"]
    return PaperClaim(
        "§4.4",
        f"boundary: mean N rises to {number(published.PEAKS['N']['boundary'])} while the tumour is extinct. "
        f"uniform: it ends at {number(reported)} with a large tumour.",
        "N has no transport and one source, proportional to Tc·C. Any rates that give the rise and later "
        f"fall in boundary give at least {number(least)} in uniform, "
        f"{number(least / reported)} times the reported value.",
        ruled_out_if(least > MARGIN * reported),
    )


def macrophages_can_kill(case: TissueCase) -> bool:
    """Whether more M can lower any species' rate, other than M's own, for some admissible parameters."""
    import sympy

    q = Named(
        **{p.name: sympy.Symbol(p.name, nonnegative=p.bounds[0] >= 0 or None) for p in case.model.parameters}
    )
    state = State(**{name: sympy.Symbol(name, nonnegative=True) for name in (*case.model.species_names, "t")})
    state.x, state.y = sympy.symbols("x y")
    slopes = (sympy.diff(s.reaction(state, q), state.M) for s in case.model.species if s.name != "M")
    return not all(slope.is_nonnegative for slope in slopes)


def killing(case: TissueCase) -> PaperClaim:
    can = macrophages_can_kill(case)
    return PaperClaim(
        "§4.3, §4.5",
        "ring and boundary: the tumour is held back where it meets macrophages, which kill it.",
        "The reactions allow that."
        if can
        else "Macrophages enter the other equations only through +lambda_CM M C in Eq. 2, which promotes the "
        "tumour. This excludes the explanation, not the fall of C itself.",
        ruled_out_if(not can),
    )


def extinction() -> PaperClaim:
    case = TissueCase(OSTEOSARCOMA, "boundary")
    x, y, weights = case.disk.quadrature()
    start, bound = float(case.initial(x, y)["C"] @ weights), published.BOUNDARY_MEAN_C_BOUND
    return PaperClaim(
        "§4.4, §4.5",
        f"boundary: mean C stays below {number(bound)} for the entire 500 days.",
        f"The initial tumour of §4.3 has a mean of {number(start)}. This excludes the first days, not "
        "later ones.",
        ruled_out_if(start > bound),
    )


def interferon(observed: ObservedRun) -> PaperClaim:
    peaks = [published.PEAKS["I"][name] / published.PEAKS["Tc"][name] for name in published.SCENARIOS]
    ends = [
        published.MEANS["I", 500][name] / published.MEANS["Tc", 500][name] for name in published.SCENARIOS
    ]
    gap = min(ends) / max(peaks) - 1
    needed = published.DELTA_I * gap / (2 + gap)  # with the balance midway between the two ratios
    described = (
        np.log(max(published.PEAKS["Tc"].values()) / published.TC_START) / published.PEAK_DAYS["Tc"][0]
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = (observed.means["I"] / observed.means["Tc"])[DAYS >= 1]
    return PaperClaim(
        "§4.4",
        f"The peaks of I and Tc have the ratios {listed(peaks)}; their values on day 500 have "
        f"{listed(ends)}.",
        f"By Eq. 6, I follows Tc within {1 / published.DELTA_I:.2f} day. A gap of {gap:.0%} needs Tc to "
        f"change by {needed:.0%} a day; the reported rise averages {described:.1%} a day. "
        "In the reference (uniform), the ratio varies after day 1 by this fraction: "
        f"{number(ratio.max() / ratio.min() - 1)}.",
        ruled_out_if(needed > MARGIN * described),
    )


def least_rim_movement() -> float:
    """On day 500 of `ring`, from the reported means. K / (λ + μ) is at least 2/3 when nu ≥ 0."""
    capacity, necrotic = published.C_PEAK_START / published.C_INITIAL, published.N_START / published.N_INITIAL
    swelling = (published.MEANS["C", 500]["ring"] - published.C_PEAK_START) / capacity
    swelling += (published.MEANS["N", 500]["ring"] - published.N_START) / necrotic
    return published.R / 2 * (2 / 3) * swelling


def displacement(observed: ObservedRun) -> PaperClaim:
    least = least_rim_movement()
    return PaperClaim(
        "§5",
        f"Displacements stay below {number(published.DISPLACEMENT_BOUND)} m.",
        "On a traction-free disk, mean ∇·u = mean(K ΔV + alpha p) / (λ + μ). If the paper's K is "
        f"λ + 2μ/3 and nu ≥ 0, the growth reported for ring moves the rim by at least {number(least)} m. "
        f"The reference's rim movement on day 500, in metres: {number(observed.rim_movement(500))}.",
        Status.CONDITIONAL if least > published.DISPLACEMENT_BOUND else Status.UNDECIDABLE,
    )


def claims(observed: Mapping[str, ObservedRun]) -> list[PaperClaim]:
    return [
        *(symmetry(observed[scenario]) for scenario in ONE_SIDED),
        necrosis(),
        killing(observed["boundary"].case),
        extinction(),
        interferon(observed["uniform"]),
        displacement(observed["ring"]),
    ]
