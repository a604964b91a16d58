"""The command line. Each command is the function of the same name in its own module of `commands`."""

import importlib
import pkgutil
import sys

import typer

from tumor_model.errors import InputError, PinncheckError
from verification.cli import commands

app = typer.Typer(
    help="Measure how wrong a physics-informed neural network is. For research, not for clinical decisions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"{commands.__name__}.{_module.name}"), _module.name))


def main() -> None:
    try:
        app()
    except (PinncheckError, OSError, MemoryError) as error:
        message = (
            "out of memory: ask for fewer values or a looser tolerance"
            if isinstance(error, MemoryError)
            else error
        )
        print(f"error: {message}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", InputError.exit_status))
