"""Running jobs side by side: on the local cores, or on the ranks of mpirun."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tumor_model import InputError
from tumor_model.launcher import under_mpirun
from tumor_model.runs.cost import Progress
from tumor_model.workers import collected, labelled, limit_tensorflow, run_all, worker_count
from verification.studies.jobs import Job, Outcome
from verification.studies.store import Store
from verification.verdicts.report_folder import check_folder

MOST_JOBS = 100_000


def check_count(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise InputError(f"this study needs {jobs:,} solves, and the limit is {MOST_JOBS:,}")


@dataclass(frozen=True)
class Pool:
    store: Store
    workers: int
    progress: Progress
    ranks: Executor | None = None

    def run(self, stage: str, jobs: Sequence[Job]) -> list[Outcome]:
        """The outcome of each job. Those that finished before are read, not repeated."""
        distinct = {job.name: job for job in jobs}
        done = {name: outcome for name, job in distinct.items() if (outcome := job.finished(self.store))}
        tasks = {name: partial(job.do, self.store) for name, job in distinct.items() if name not in done}
        stage = f"{stage}: {len(tasks)} to solve, {len(done)} done before"
        if self.ranks:
            futures = [self.ranks.submit(labelled, name, task) for name, task in tasks.items()]
            results = (future.result() for future in as_completed(futures))
            done |= collected(stage, list(tasks), results, self.progress)
        else:
            done |= run_all(stage, tasks, self.workers, self.progress)
        return [done[job.name] for job in jobs]


@contextmanager
def open_pool(out: Path, workers: int | None, progress: Progress) -> Iterator[Pool | None]:
    """Under mpirun the first rank gets the pool. The others work for it, and then get None."""
    workers = worker_count(workers)
    check_folder(out)
    if not under_mpirun():
        yield Pool(Store(out / "runs"), workers, progress)
        return
    import petsc4py
    from mpi4py import MPI
    from mpi4py.futures import MPICommExecutor

    limit_tensorflow(1)
    petsc4py.init(comm=MPI.COMM_SELF)  # or a worker would wait for every other rank to start PETSc too
    context: Any = MPICommExecutor()
    with context as ranks:
        try:
            yield ranks and Pool(Store(out / "runs"), ranks.num_workers, progress, ranks)
        finally:
            if ranks:
                ranks.shutdown(cancel_futures=True)
