"""The command line. Each command is the function of the same name in its own module of `commands`."""

import importlib
import os
import pkgutil
import signal
import sys
import traceback
from typing import NoReturn

import typer

from pinncheck import commands
from tumor_model.errors import InputError, PinncheckError
from tumor_model.launcher import under_mpirun
from verification.verdicts.exit_status import CRASHED, INTERRUPTED

app = typer.Typer(
    help="Measure how wrong a physics-informed neural network is. For research, not for clinical decisions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"{commands.__name__}.{_module.name}"), _module.name))


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # names and units, in any locale
    _stop_gently_when_killed()
    try:
        app()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            print("Interrupted. Earlier results are untouched.", file=sys.stderr)
        raise
    except MemoryError:
        _leave("out of memory: ask for fewer values or a looser tolerance", InputError.exit_status)
    except (PinncheckError, OSError) as error:
        _leave(str(error), getattr(error, "exit_status", InputError.exit_status))
    except Exception:
        traceback.print_exc()
        # Under such a cap libraries fail in many ways, and few of them name memory.
        cause = "Unless memory is capped too low, as by ulimit -v, that is a bug"
        _leave(f"pinncheck crashed. {cause}: please report it with the lines above", CRASHED)


def _stop_gently_when_killed() -> None:
    """A kill then saves work, as Ctrl-C does. PETSc would take the signal and report a crash."""
    os.environ["PETSC_OPTIONS"] = "-no_signal_handler " + os.environ.get("PETSC_OPTIONS", "")
    os.environ.setdefault("UCX_DEBUG_SIGNO", "0")  # or MPI's transport takes a hang-up as a call to debug
    if not under_mpirun():  # a rank that waits for the others would never act on it
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def _leave(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
