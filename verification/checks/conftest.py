"""Default solves, shared so that no check repeats one, whichever process runs it."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import pytest
from filelock import FileLock

from tumor_model import load_case
from verification.studies.solvers import FAST_PINN, REFERENCE
from verification.studies.store import Request, Store


@pytest.fixture(scope="session")
def _default_run(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    store = Store((own if worker_id == "master" else own.parent) / "runs")

    @cache
    def run(solver, scenario):
        case = load_case(scenario)
        request = Request(case, solver.name)
        with FileLock(store.path(request).with_suffix(".turn")):
            return replace(store.run(request), case=case)

    return run


@pytest.fixture(scope="session")
def reference_run(_default_run):
    """reference_run(scenario) is the reference solution with default settings."""
    return lambda scenario: _default_run(REFERENCE, scenario)


@pytest.fixture(scope="session")
def pinn_run(_default_run):
    """pinn_run(scenario) is the fast PINN with default settings."""
    return lambda scenario: _default_run(FAST_PINN, scenario)


@pytest.fixture
def holds(publish):
    def check(evidence):
        publish(evidence.section)
        assert evidence.claims
        assert evidence.failures == []

    return check


SIGNALLED = """
import itertools, signal, sys
import pinncheck
from pinn.frozen import marching, training

number, training.SECONDS_BETWEEN_CHECKPOINTS = int(sys.argv.pop(1)), float(sys.argv.pop(1))
advance, windows = marching.Round.advanced, itertools.count(1)

def advanced(*arguments):
    if next(windows) == 4:
        signal.raise_signal(number)
    return advance(*arguments)

marching.Round.advanced = advanced
signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background inherits "ignore"
pinncheck.main()
"""


@pytest.fixture
def signalled():
    """Runs a command that gets a signal at the fast PINN's fourth window, however fast the machine is."""

    def run(number, words, seconds_between_checkpoints):
        command = [
            sys.executable,
            "-c",
            SIGNALLED,
            str(int(number)),
            str(seconds_between_checkpoints),
            *words,
        ]
        return subprocess.run(command, capture_output=True, text=True)

    return run
