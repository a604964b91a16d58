"""Running tasks side by side, each in a process of its own."""

import os
import re
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from tumor_model.errors import InputError, SolverError
from tumor_model.launcher import leave_mpirun
from tumor_model.runs.cost import Progress


def worker_count(asked: int | None = None) -> int:
    """One a core, unless fewer are asked for."""
    if asked is not None and asked < 1:
        raise InputError(f"there must be at least one worker, not {asked}")
    return min(asked or joblib.cpu_count(), joblib.cpu_count())


def limit_tensorflow(threads: int) -> None:
    os.environ.update(TF_NUM_INTRAOP_THREADS=str(threads), TF_NUM_INTEROP_THREADS=str(threads))


def labelled[K, T](key: K, task: Callable[[], T]) -> tuple[K, T]:
    return key, task()


@contextmanager
def started[K, T](tasks: Mapping[K, Callable[[], T]], workers: int) -> Iterator[Iterator[tuple[K, T]]]:
    """Each key with its result, as they finish. Leaving the block stops the rest.

    With one worker, a task runs in this process when its result is asked for.
    """
    parallel = joblib.Parallel(
        workers,
        batch_size=1,
        pre_dispatch="n_jobs",
        max_nbytes=None,
        return_as="generator_unordered",
        initializer=_become_worker,
        initargs=(os.getpid(), max(1, joblib.cpu_count() // workers)),
    )
    results = parallel(joblib.delayed(labelled)(key, task) for key, task in tasks.items())
    with warnings.catch_warnings(), closing(results):
        warnings.filterwarnings("ignore", module="joblib")  # of cancelled tasks and restarted workers
        try:
            yield results
        except TerminatedWorkerError as error:
            if "SIGKILL" not in str(error):  # which is how the system ends a process that takes too much
                how = re.search(r"\{(.*?)\}", str(error))
                raise SolverError(
                    f"a solver's process crashed ({how[1] if how else 'with no exit code'}). The same "
                    "command resumes, and with --workers 1 it shows the cause"
                ) from None
            raise SolverError(
                "a solver's process was killed, most likely for lack of memory. The same command resumes; "
                "a looser tolerance or fewer workers need less"
            ) from None


def run_all[K, T](
    stage: str, tasks: Mapping[K, Callable[[], T]], workers: int, progress: Progress
) -> dict[K, T]:
    """The result of every task, in the order of `tasks`."""
    with started(tasks, workers if len(tasks) > 1 else 1) as results:
        return collected(stage, list(tasks), results, progress)


def collected[K, T](
    stage: str, keys: list[K], results: Iterator[tuple[K, T]], progress: Progress
) -> dict[K, T]:
    found = {}
    progress(stage, 0.0)
    for key, result in results:
        found[key] = result
        progress(stage, len(found) / len(keys))
    return {key: found[key] for key in keys}


def _become_worker(parent: int, threads: int) -> None:
    def follow_parent() -> None:
        """A parent that was killed outright cannot stop its workers."""
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which stops the workers
    leave_mpirun()
    limit_tensorflow(threads)
    threading.Thread(target=follow_parent, daemon=True).start()
