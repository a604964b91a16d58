"""Arguments that several commands share."""

from typing import Annotated

import typer

from tumor_model import Case, InputError, load_case, load_model

CASE_HELP = "A scenario (uniform, ring, clusters, boundary) or a TOML case file."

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
        "extinction, recruitment, polarisation, no-advection, no-mechanics.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The seed of the network's random weights.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]


def case_from(source: str | None, settings: list[str] | None, model: str | None) -> Case:
    changes = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
        changes[name.strip()] = value
    return load_case(source, changes, model=load_model(model) if model else None)
