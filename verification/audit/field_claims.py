"""The field values that the paper reports, against the reference solution."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from verification.audit import published
from verification.audit.claims import PaperClaim, agrees, judged, listed, number
from verification.audit.observations import ObservedRun


def _quantities() -> Iterator[tuple[str, str, Mapping[str, float], Callable[[ObservedRun], float]]]:
    """Where each is reported, its name, its reported values and how to read it from a solution."""
    for day, values in published.LARGEST_C.items():
        yield "§4.3", f"Largest C on day {day}", values, partial(ObservedRun.largest, field="C", day=day)
    for (field, day), values in published.MEANS.items():
        yield "§4.4", f"Mean {field} on day {day}", values, partial(ObservedRun.mean, field=field, day=day)
    for field, values in published.PEAKS.items():
        yield "§4.4", f"Peak of mean {field}", values, partial(_peak_height, field=field)
    rim = {"boundary": published.BOUNDARY_RIM_M}
    yield "§4.4", "M at the rim on day 500", rim, lambda seen: float(seen.on_rim(500, "M")["M"].mean())


def _peak_height(observed: ObservedRun, field: str) -> float:
    return observed.peak(field)[1]


def _by_scenario(values: Mapping[str, float]) -> str:
    return ", ".join(f"{scenario} {number(value)}" for scenario, value in values.items())


def claims(
    observed: Mapping[str, ObservedRun], nudged: Mapping[str, Sequence[ObservedRun]], paper_tables: bool
) -> list[PaperClaim]:
    """`nudged` holds `uniform` with each named parameter lowered and raised."""
    found = []
    for where, name, reported, read in _quantities():
        ours = {scenario: read(observed[scenario]) for scenario in reported}
        close = sum(agrees(ours[scenario], value) for scenario, value in reported.items())
        text = f"{_by_scenario(ours)}. {close} of {len(reported)} agree."
        status = judged(close == len(reported), paper_tables)
        found.append(PaperClaim(where, f"{name}: {_by_scenario(reported)}.", text, status))
    for field, (first, last) in published.PEAK_DAYS.items():
        days = {scenario: seen.peak(field)[0] for scenario, seen in observed.items()}
        status = judged(all(first <= day <= last for day in days.values()), paper_tables)
        reported_text = f"Mean {field} peaks between days {first} and {last}."
        found.append(PaperClaim("§4.4", reported_text, f"Day of the peak: {_by_scenario(days)}.", status))
    return [*found, _sensitivity(observed["uniform"], nudged, paper_tables)]


def _sensitivity(
    base: ObservedRun, nudged: Mapping[str, Sequence[ObservedRun]], paper_tables: bool
) -> PaperClaim:
    least, most = published.SENSITIVITY_DAYS
    shifts = {name: [seen.peak("C")[0] - base.peak("C")[0] for seen in pair] for name, pair in nudged.items()}
    return PaperClaim(
        "§4.2",
        f"uniform: changing {' or '.join(shifts)} by ±{published.SENSITIVITY_CHANGE:.0%} shifts the "
        f"peak of C by {least:g} to {most:g} days.",
        f"Mean C is highest on day {number(base.peak('C')[0])}. Shifts in days, lowered then raised: "
        + "; ".join(f"{name} {listed(pair)}" for name, pair in shifts.items())
        + ".",
        judged(all(least <= abs(shift) <= most for pair in shifts.values() for shift in pair), paper_tables),
    )
