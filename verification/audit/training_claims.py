"""What the paper reports about its training, against our runs of its recipe.

Losses depend on scaling, seeds and choices that the paper leaves open, so no comparison decides anything.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from verification.audit import published
from verification.audit.claims import PaperClaim, Status, agrees, judged, listed, number
from verification.audit.measured import MeasuredRun

Finding = tuple[str, str, str, bool]  # where, the claim, what we find, and whether they agree


def _scenarios(trainings: Mapping[str, MeasuredRun]) -> Iterator[Finding]:
    def final(term: str) -> list[float]:
        return [trainings[scenario].final_loss(term) for scenario in published.SCENARIOS]

    def errors(field: str) -> str:
        return listed(trainings[scenario].errors[field] for scenario in published.SCENARIOS)

    for term, reported in (("total", published.TOTAL_LOSS), ("biology", published.BIOLOGY_LOSS)):
        yield (
            "§4.1",
            f"The final {term} losses of the four scenarios are {listed(reported.values())}.",
            f"{listed(final(term))}. The true errors in C are {errors('C')}.",
            all(map(agrees, final(term), reported.values())),
        )
    yield (
        "§4.1",
        f"The mechanical loss ends below {number(published.MECHANICS_LOSS_BOUND)}.",
        f"{listed(final('mechanics'))}. The true errors in p are {errors('p')}, and in u {errors('u')}.",
        max(final("mechanics")) < published.MECHANICS_LOSS_BOUND,
    )
    lowest, *_, highest = sorted(trainings, key=lambda scenario: trainings[scenario].final_loss("biology"))
    yield (
        "§4.1",
        "boundary has the lowest biological loss and clusters the highest.",
        f"{lowest} has the lowest and {highest} the highest.",
        (lowest, highest) == ("boundary", "clusters"),
    )
    epochs = [trainings[scenario].run.details["epochs"] for scenario in published.SCENARIOS]
    early = sum(count < published.RAMP_EPOCHS for count in published.EPOCHS.values())
    yield (
        "§4.1",
        f"Training ends after {', '.join(map(str, published.EPOCHS.values()))} epochs.",
        f"{', '.join(map(str, epochs))}. In the paper, {early} runs stop before the weight of the equations "
        f"has finished its {published.RAMP_EPOCHS}-epoch ramp.",
        all(map(agrees, epochs, published.EPOCHS.values())),
    )


def _comparisons(base: MeasuredRun, others: Mapping[str, MeasuredRun]) -> Iterator[Finding]:
    def describe(runs: list[MeasuredRun]) -> tuple[list[float], str]:
        losses = [run.final_loss("biology") for run in runs]
        return (
            losses,
            f"{listed(losses)}. The true errors in C are {listed(run.errors['C'] for run in runs)}.",
        )

    losses, text = describe([others["5,000 points"], others["10,000 points"], base])
    yield (
        "§4.2",
        "The biological loss falls from 5,000 to 10,000 to 20,000 points "
        f"({listed(published.BIOLOGY_LOSS_BY_POINTS.values())}).",
        text,
        all(a > b for a, b in pairwise(losses)),
    )
    losses, text = describe([base, others["[50, 100, 50]"], others["[100, 100, 100, 100]"]])
    yield (
        "§4.2",
        "[50, 100, 100, 50] reaches a lower biological loss than [50, 100, 50] and [100, 100, 100, 100].",
        text,
        losses[0] < min(losses[1:]),
    )


def claims(
    trainings: Mapping[str, MeasuredRun], comparisons: Mapping[str, MeasuredRun], in_full: bool
) -> list[PaperClaim]:
    found = [
        *_scenarios(trainings),
        *(_comparisons(trainings["uniform"], comparisons) if comparisons else ()),
    ]
    trained = [
        PaperClaim(where, reported, text, judged(same, inputs_known=False) if in_full else Status.NOT_TESTED)
        for where, reported, text, same in found
    ]
    skipped = PaperClaim(
        "§4.2", "More points and the chosen architecture lower the loss.", "Not run.", Status.NOT_TESTED
    )
    return trained if comparisons else [*trained, skipped]
