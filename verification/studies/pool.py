"""Running jobs side by side: on the local cores, or on the ranks of mpirun."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from tumor_model import InputError
from tumor_model.cost import Progress
from verification.launcher import under_mpirun
from verification.report_folder import check_folder
from verification.studies.jobs import Job, Outcome

MOST_JOBS = 100_000


def check_count(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise InputError(f"this study needs {jobs:,} solves, and the limit is {MOST_JOBS:,}")


@dataclass(frozen=True)
class Pool:
    folder: Path  # of outcomes and run files
    workers: int
    progress: Progress
    ranks: Executor | None = None

    def run(self, stage: str, jobs: Sequence[Job]) -> list[Outcome]:
        """The outcome of each job. Those that finished before are read, not repeated."""
        names = [job.name for job in jobs]
        outcomes = {name: job.finished(self.folder) for name, job in zip(names, jobs, strict=True)}
        waiting = {name: job for name, job in zip(names, jobs, strict=True) if outcomes[name] is None}
        stage = f"{stage}: {len(waiting)} to solve, {len(outcomes) - len(waiting)} done before"
        self.progress(stage, 0.0)
        for done, (name, outcome) in enumerate(self._side_by_side(waiting), 1):
            outcomes[name] = outcome
            self.progress(stage, done / len(waiting))
        return list(filter(None, map(outcomes.get, names)))

    def _side_by_side(self, jobs: dict[str, Job]) -> Iterator[tuple[str, Outcome]]:
        folder = self.folder.resolve()
        if self.ranks:
            futures = [self.ranks.submit(_do, name, job, folder, True) for name, job in jobs.items()]
            return (future.result() for future in as_completed(futures))
        workers = self.workers if len(jobs) > 1 else 1
        parallel = joblib.Parallel(
            workers, batch_size=1, pre_dispatch="n_jobs", return_as="generator_unordered"
        )
        return parallel(joblib.delayed(_do)(name, job, folder, workers > 1) for name, job in jobs.items())


def _do(name: str, job: Job, folder: Path, shares_machine: bool) -> tuple[str, Outcome]:
    if shares_machine:
        os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    return name, job.do(folder)


@contextmanager
def open_pool(out: Path, workers: int | None, progress: Progress) -> Iterator[Pool | None]:
    """Under mpirun the first rank gets the pool. The others work for it, and then get None."""
    if workers is not None and workers < 1:
        raise InputError(f"there must be at least one worker, not {workers}")
    check_folder(out)
    if not under_mpirun():
        cores = joblib.cpu_count()
        yield Pool(out / "runs", min(workers or cores, cores), progress)
        return
    import cloudpickle
    import petsc4py
    from mpi4py import MPI
    from mpi4py.futures import MPICommExecutor

    petsc4py.init(comm=MPI.COMM_SELF)  # or a worker would wait for every other rank to start PETSc too
    MPI.pickle.__init__(cloudpickle.dumps, cloudpickle.loads)  # type: ignore[misc]  # users' models hold lambdas
    context: Any = MPICommExecutor()
    with context as ranks:
        try:
            yield ranks and Pool(out / "runs", ranks.num_workers, progress, ranks)
        finally:
            if ranks:
                ranks.shutdown(cancel_futures=True)
