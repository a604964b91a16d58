"""Checkpoints. A refinement is repeatable, so it resumes by running again and recalling its solves."""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI

from reference.ranks import from_first_rank, on_every_rank
from tumor_model import Case, Solution
from tumor_model.runs.cost import Cost, Stopwatch
from tumor_model.runs.runfile import resumable

SECONDS_BETWEEN = 10.0  # at least
WRITING_SHARE = 0.03  # of the time, at most

type SavedState = dict[str, Any]  # JSON values and arrays, of one rank


class Journal:
    """The states of solves, by their inputs. With a `path`, it keeps them there in an unfinished run."""

    def __init__(
        self, case: Case, comm: MPI.Comm, path: str | Path | None = None, tolerance: float | None = None
    ) -> None:
        self._comm, self._path, self._settings = comm, path, {"tolerance": tolerance}
        earlier = None if comm.rank else resumable(path, case, "fem", self._settings)
        ranks = _unpacked(earlier.checkpoint) if earlier else []
        self.states: dict[str, SavedState] = comm.scatter(
            ranks if len(ranks) == comm.size else [{}] * comm.size
        )
        self.stopwatch = Stopwatch(earlier.cost if earlier else None)
        self.elsewhere = 0.0  # CPU seconds that another process has spent
        self._written, self._due = bool(self.states), time.monotonic() + SECONDS_BETWEEN

    def key(self, nodes: np.ndarray, *inputs: Any) -> str:
        """Of a solve on the mesh that has these nodes on this rank."""
        own = hashlib.sha256(nodes.tobytes() + json.dumps(inputs).encode()).digest()
        return hashlib.sha256(b"".join(self._comm.allgather(own))).hexdigest()

    def is_due(self) -> bool:
        return self._path is not None and from_first_rank(self._comm, lambda: time.monotonic() > self._due)

    def write(self, key: str, state: SavedState, so_far: Solution) -> None:
        self.states[key] = state
        path, started, ranks = self._path, time.monotonic(), self._comm.gather(self.states)
        assert path is not None

        def save() -> None:
            if ranks is not None:
                stamp: Any = {"settings": self._settings, "cost": self.cost(), "status": "unfinished"}
                replace(so_far, checkpoint=_packed(ranks), **stamp).save(path)

        on_every_rank(self._comm, save)
        now = time.monotonic()
        self._written, self._due = True, now + max(SECONDS_BETWEEN, (now - started) / WRITING_SHARE)

    def finish(self, key: str, state: SavedState, solution: Solution) -> None:
        """Note a solve that has reached its end. A brief refinement never writes."""
        if self._written and not self.states.get(key, {}).get("finished"):
            self.write(key, state | {"finished": True}, solution)
        else:
            self.states[key] = state | {"finished": True}

    def cost(self) -> Cost:
        own = self.stopwatch.read()
        return replace(own, cpu_seconds=own.cpu_seconds + self.elsewhere)


def attributes(owner: object, names: Iterable[str]) -> SavedState:
    return {name: copy(getattr(owner, name)) for name in names}


def _packed(tree: Any) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}

    def named(array: np.ndarray) -> dict[str, str]:
        arrays[name := str(len(arrays))] = np.asarray(array)
        return {"#array": name}

    text = json.dumps(tree, default=named)
    return arrays | {"journal": np.frombuffer(text.encode(), np.uint8)}


def _unpacked(arrays: Mapping[str, np.ndarray]) -> Any:
    return json.loads(
        arrays["journal"].tobytes(),
        object_hook=lambda entry: arrays[entry["#array"]][()] if "#array" in entry else entry,
    )
