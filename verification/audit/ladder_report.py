"""The ladder as sections of a report, in a sentence, and as data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pinn.ladder import Variant
from verification.audit import published
from verification.audit.claims import listed, number
from verification.audit.ladder import DAYS, DEEP, SCENARIO, RecipeLadder, RungResult
from verification.figures import COLOURS
from verification.report import Picture, Section, Table, new_figure

TITLE = "From the paper's recipe to the deep PINN"
NONE_KEPT = "No rung keeps the tumour with every seed."
KEPT = 0.5  # of the true largest C. The paper's own is above 0.8 of it, with the default parameters


def _finished(results: Sequence[RungResult]) -> list[RungResult]:
    return [result for result in results if not result.failure]


def _kept(ladder: RecipeLadder, results: Sequence[RungResult]) -> int:
    """With how many seeds the tumour is kept."""
    return sum(result.largest[-1] >= KEPT * ladder.true_largest[-1] for result in _finished(results))


def headline(ladder: RecipeLadder) -> str:
    def error(results: Sequence[RungResult]) -> str:
        found = [result.errors["C"] for result in _finished(results)]
        return f"{100 * np.median(found):.3g}%" if found else "unknown"

    (_, recipe), *_ = ladder.rungs.items()
    text = (
        f"On the ladder, with {ladder.epochs} epochs a rung on {SCENARIO}, the median error in C is "
        f"{error(recipe)} for the recipe and {error(ladder.rungs[DEEP])} for the deep PINN."
    )
    if ladder.reference.time_reached < DAYS[-1]:
        return text
    rungs = [label for label, results in ladder.rungs.items() if _kept(ladder, results) == len(results)]
    readings = [
        f"“{label}” keeps it with {kept} of {len(results)} seeds, at an error of {error(results)}"
        for label, results in ladder.readings.items()
        if (kept := _kept(ladder, results))
    ]
    first = f"The first rung that keeps the tumour with every seed is “{rungs[0]}”." if rungs else NONE_KEPT
    others = "; ".join(readings) or "none keeps it"
    return f"{text} {first} Of {len(ladder.readings)} other readings of the recipe, {others}."


def _table(ladder: RecipeLadder, found: Mapping[str, Sequence[RungResult]], caption: str) -> Table:
    fields = [unknown.name for unknown in ladder.reference.case.unknowns if unknown.name != "C"]
    rows: list[list[Any]] = []
    for label, results in found.items():
        done = _finished(results)
        figures = [[*(r.errors[name] for name in fields), r.largest[-1], r.cpu_seconds] for r in done]
        medians = np.median(figures, axis=0).tolist() if done else [None] * (len(fields) + 2)
        each = ", ".join("failed" if r.failure else number(r.errors["C"]) for r in results)
        rows.append([label, each, *medians[:-1], f"{_kept(ladder, results)} of {len(results)}", medians[-1]])
    columns = ["Network", "C, by seed", *fields, f"Largest C, day {DAYS[-1]}", "Tumour kept", "CPU (s)"]
    return Table(columns, rows, caption)


def rung_table(ladder: RecipeLadder) -> Table:
    caption = (
        "Relative L2 errors. Each rung keeps the changes above it. All but the errors in C are medians over "
        f"seeds {listed(ladder.seeds)}. The tumour counts as kept if its largest C on day {DAYS[-1]} is at "
        f"least {KEPT:.0%} of the reference's."
    )
    return _table(ladder, ladder.rungs, caption)


def _picture(ladder: RecipeLadder) -> Picture:
    figure = new_figure(7.5, 3.4)
    axes = figure.subplots()
    series = {"C": lambda errors: errors["C"], "the worst field": lambda errors: max(errors.values())}
    for index, (name, pick) in enumerate(series.items()):
        dots = [
            (pick(result.errors), row + 0.24 * index - 0.12)
            for row, results in enumerate(ladder.rungs.values())
            for result in _finished(results)
        ]
        axes.semilogx(*np.reshape(dots, (-1, 2)).T, "os"[index], color=COLOURS[index], alpha=0.7, label=name)
    axes.set_yticks(range(len(ladder.rungs)), list(ladder.rungs))
    axes.set(xlabel="true relative L2 error", ylim=(len(ladder.rungs) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.3)
    axes.legend(frameon=False)
    return Picture(figure, "The ladder: a mark for each seed.", 100)


def sections(ladder: RecipeLadder) -> list[Section]:
    recipe = Variant().recipe(ladder.epochs)
    method = (
        f"These trainings are much shorter than the paper's. Each has the paper's networks and points on "
        f"{SCENARIO}, for {recipe.epochs} epochs in batches of {recipe.batch_size}: "
        f"{recipe.epochs * recipe.batches:,} steps, with the ramp over the first half. A longer training "
        "could rank them otherwise. The last rung is not one change: it is pinn.deep.solve as it is, with "
        f"minutes = {ladder.minutes:g}, far below its default."
    )
    theirs = (
        f"On day {DAYS[-1]}, the largest C is {number(ladder.true_largest[-1])} in the reference "
        f"and {number(published.LARGEST_C[DAYS[-1]][SCENARIO])} in the paper, whose own network kept the "
        "tumour. A reading that loses it here is not shown to lose it in a full training, or with the "
        "paper's parameters."
    )
    alone = "The recipe with one change each. The even start is measured against a reference of its own."
    failures = [
        f"{label}, seed {seed}: {result.failure}."
        for label, results in {**ladder.rungs, **ladder.readings}.items()
        for seed, result in zip(ladder.seeds, results, strict=True)
        if result.failure
    ]
    return [
        Section("The ladder", [method, rung_table(ladder), _picture(ladder), *failures]),
        Section("Other readings of the recipe", [_table(ladder, ladder.readings, alone), theirs]),
    ]


def as_data(ladder: RecipeLadder) -> dict[str, Any]:
    return {
        "summary": headline(ladder),
        "changed_parameters": ladder.reference.case.changed,
        "scenario": SCENARIO,
        "epochs": ladder.epochs,
        "minutes": ladder.minutes,
        "seeds": list(ladder.seeds),
        "days_of_largest_C": DAYS,
        "rungs": dict(ladder.rungs),
        "readings": dict(ladder.readings),
    }
