"""Arguments that several commands share."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import tumor_model
from tumor_model import InputError
from verification.studies.solvers import SOLVERS

if TYPE_CHECKING:
    SolverName = str
    NetworkName = str
else:
    SolverName = Literal[*SOLVERS]
    NetworkName = Literal[*(name for name, solver in SOLVERS.items() if solver.is_network)]

CASE_HELP = "A TOML case file, a scenario (uniform, ring, clusters, boundary) or a built-in problem."

CaseArgument = Annotated[str | None, typer.Argument(metavar="CASE", help=CASE_HELP, show_default="clusters")]
CaseOption = Annotated[str | None, typer.Option("--case", metavar="CASE", help=CASE_HELP)]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter. May be repeated.")
]
ModelFile = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="FILE.py:NAME",
        help="Your own model (this executes the file), or built-in variants joined by +: "
        "extinction, recruitment, polarisation, no-advection, no-mechanics, finite-growth.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The seed of the network's random weights.")]
Epochs = Annotated[
    int | None, typer.Option(min=1, help="For pinn-paper: the most epochs.", show_default="2000")
]
Minutes = Annotated[
    float | None,
    typer.Option(
        help="For pinn-deep: the longest that it may train.", show_default="about 5 to 15, by the case"
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]


def assignments(option: str, entries: list[str] | None, repeats: bool = False) -> dict[str, str]:
    """Each NAME=VALUE that was given with `option`. With `repeats`, a name's last value counts."""
    found = {}
    for entry in entries or ():
        name, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {entry!r}")
        if name.strip() in found and not repeats:
            raise InputError(f"{option} names {name.strip()!r} twice")
        found[name.strip()] = value
    return found


def comma_separated(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def case_from(source: str | None, settings: list[str] | None, model: str | None) -> "tumor_model.Case":
    changes = assignments("--set", settings, repeats=True)
    return tumor_model.load_case(
        source, changes, model=tumor_model.load_model(model) if model else None
    ).traced()
