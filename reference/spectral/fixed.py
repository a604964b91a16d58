"""One solve on a given mesh, with no estimate of its error."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from mpi4py import MPI
from petsc4py import PETSc
from threadpoolctl import threadpool_limits

from meshes import RingLayout
from meshes.disk import disk_mesh
from reference.journal import Journal, SavedState
from reference.marching import Snapshot, march
from reference.spectral.recorder import Recorder
from reference.spectral.spaces import NodalSpace
from reference.spectral.stepping import RingStepper
from reference.spectral.system import PRESSURE, CoupledSystem
from tumor_model import Case, Solution, SolverError
from tumor_model.library.tissue.case import on_disk
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.cost import Stopwatch

# Called after each step with the day reached and the work of that step. It may raise SolverError.
Watcher = Callable[[float, int], None]


class Discretisation:
    """A case on one mesh at one degree. Its matrices serve any number of solves."""

    def __init__(self, case: Case, layout: RingLayout, degree: int, comm: MPI.Comm = MPI.COMM_WORLD) -> None:
        self.case, self.layout, self.degree = on_disk(case), layout, degree
        space = NodalSpace(disk_mesh(layout, degree + 1, comm), degree)
        self.system = CoupledSystem(ScaledProblem(self.case), space)

    def close(self) -> None:
        """Free its matrices, on every rank together. Under MPI, PETSc otherwise keeps them for ever."""
        mesh = self.system.space.mesh
        del self.system
        PETSc.garbage_cleanup(mesh.comm)  # type: ignore[arg-type]

    def solve(
        self,
        step_tolerance: float,
        *,
        times: Sequence[float] | None = None,
        sizes: Mapping[str, float] | None = None,
        watch: Watcher = lambda day, work: None,
        journal: Journal | None = None,
    ) -> Solution:
        """Steps adapt to `step_tolerance`, unless `times` lists their ends. For `sizes`, see RingStepper."""
        stopwatch, space, counted = Stopwatch(), self.system.space, 0
        stepper = RingStepper(self.system, step_tolerance, sizes or defaultdict(lambda: 1e-2))
        recorder = Recorder(self.system, accuracy=min(step_tolerance / 10, 1e-7))
        journal = journal or Journal(self.case, space.comm)
        key = journal.key(space.x, self.degree, step_tolerance, sizes)
        if saved := journal.states.get(key, {}):
            stepper.resume(saved["stepper"])
            recorder.recording.resume(saved["recording"])
        steps = march(stepper, self.case.problem, step_tolerance, times, recorder.recording.reached)
        # The dense blocks are too small to gain from threads, and a step that overflows is just retried.
        with threadpool_limits(1), np.errstate(all="ignore"):
            try:
                for snapshot in () if saved.get("finished") else steps:
                    self._record(snapshot, stepper, recorder)
                    if snapshot.order and journal.is_due():
                        journal.write(key, *self._so_far(recorder, stepper, stopwatch))
                    watch(snapshot.t, (stepper.sweeps - counted) * space.total_size)
                    counted = stepper.sweeps
            except SolverError as error:
                if recorder.recording.steps:
                    error.partial = replace(self._so_far(recorder, stepper, stopwatch)[1], status="failed")
                raise
            state, solution = self._so_far(recorder, stepper, stopwatch)
        watch(
            solution.time_reached, (stepper.sweeps - counted) * space.total_size
        )  # of a solve recalled whole
        journal.finish(key, state, solution)
        return solution

    def _record(self, step: Snapshot, stepper: RingStepper, recorder: Recorder) -> None:
        causes = self.system.stress(step.state), stepper.load
        if not step.order and stepper.jumped is not None:
            # The rim drains at once, which dilutes what is there. That comes after the event itself.
            recorder.add(step.t, 0, np.r_[stepper.jumped, step.state[PRESSURE:]], *causes)
            recorder.add(np.nextafter(step.t, np.inf), 1, step.state, *causes)
        elif step.order or self.case.forcing or not recorder.recording.has_snapshots:  # else nothing jumps
            recorder.add(step.t, step.order, step.state, *causes)

    def _so_far(
        self, recorder: Recorder, stepper: RingStepper, stopwatch: Stopwatch
    ) -> tuple[SavedState, Solution]:
        """What to resume from, and the solution."""
        system, pieces = self.system, recorder.recording.so_far()
        details = {
            "degree": self.degree,
            "radii": list(self.layout.radii),
            "sectors": self.layout.sectors,
            "cells": self.layout.cell_count,
            "unknowns": (len(system.names) + 1) * system.space.total_size
            + 2 * system.elasticity.space.total_size,
            "steps": recorder.recording.steps,
            "sweeps": stepper.sweeps,
            "step_tolerance": stepper.tolerance,
            "sizes": {unknown.name: stepper.sizes[unknown.name] for unknown in self.case.unknowns},
            "ranks": system.space.comm.size,
        }
        fields, reached = recorder.fields(pieces), min(recorder.recording.reached, self.case.duration)
        state = {"stepper": stepper.saved(), "recording": recorder.recording.saved(pieces)}
        return state, Solution(self.case, "fem", fields, reached, details=details, cost=stopwatch.read())
