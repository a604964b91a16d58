import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from tumor_model import BlowUp, SolverError
from tumor_model.runs.cost import silent
from tumor_model.workers import run_all


def test_results_keep_the_order_of_their_tasks():
    tasks = {number: partial(pow, number, 2) for number in (3, 1, 2)}
    assert list(run_all("", tasks, 2, silent).items()) == [(3, 9), (1, 1), (2, 4)]


def test_a_blow_up_comes_back_with_its_day():
    def blow_up():
        raise BlowUp(156.0, "crowding")

    with pytest.raises(BlowUp, match="day 156: crowding") as caught:
        run_all("", {"a": blow_up, "b": int}, 2, silent)
    assert caught.value.day == 156


def test_a_killed_worker_is_named():
    with pytest.raises(SolverError, match="killed, most likely for lack of memory"):
        run_all("", {"a": partial(signal.raise_signal, signal.SIGKILL), "b": int}, 2, silent)


def test_workers_end_when_their_parent_is_killed():
    code = (
        "import time; from tumor_model.workers import run_all\n"
        "def task(): print('started', flush=True); time.sleep(600)\n"
        "run_all('', {1: task, 2: task}, 2, lambda *progress: None)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        assert parent.stdout.readline().startswith(b"started")
        os.kill(parent.pid, signal.SIGKILL)
        parent.communicate(timeout=120)  # the pipe stays open while any worker lives


def test_another_crash_is_not_blamed_on_memory():
    with pytest.raises(SolverError, match=r"crashed \(EXIT\(7\)\)"):
        run_all("", {"a": partial(os._exit, 7), "b": int}, 2, silent)
