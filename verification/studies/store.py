"""The one store of finished runs, which studies and the audit share.

A run's name is a hash of all that decides it: the text of its case, the code that solves, the solver and
its settings. So an edit never finds an old run, and no other question replaces one.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tumor_model import Case, InputError, Solution, SolverError, load_run
from tumor_model.files import atomic_path
from tumor_model.runs.archive import code_identity
from verification.studies.solvers import REFERENCE, solver_named


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True, eq=False)
class Request:
    """One solve, as data alone: a worker needs none of the user's code, of which it may hold an old copy."""

    case: Case
    solver: str = REFERENCE.name
    options: Mapping[str, Any] = field(default_factory=dict)
    like: "Request | None" = None  # whose mesh the reference reuses
    name: str = field(init=False)

    def __post_init__(self) -> None:
        case = self.case.traced()
        settings = solver_named(self.solver).settings(case, self.options)
        asked = digest(code_identity(), case.identity, settings, self.like and self.like.name)
        object.__setattr__(self, "case", case)
        object.__setattr__(self, "name", f"{self.solver}-{asked}")


@dataclass(frozen=True)
class Store:
    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", self.folder.resolve())  # a worker may stand in another folder

    def path(self, request: Request) -> Path:
        return self.folder / f"{request.name}.run"

    def run(self, request: Request, *, keep: bool = True, **hooks: Any) -> Solution:
        """The finished run, solved now unless it was before. An unfinished training resumes.

        If the solver fails, what it computed is kept too. `hooks` go to it, and must not change the run.
        """
        path = self.path(request)
        if run := self._finished(path):
            return run
        options = {**request.options, **hooks} | ({"like": self.run(request.like)} if request.like else {})
        try:
            run = solver_named(request.solver).solve(request.case, options, path if keep else None)
        except SolverError as error:
            if keep and error.partial:
                error.partial.save(path)
            raise
        if keep:
            run.save(path)
        return run

    def record(self, name: str, data: Mapping[str, Any]) -> None:
        """Keep what was measured on runs beside them."""
        with atomic_path(self.folder / f"{name}.json") as scratch:
            scratch.write_text(json.dumps(data))

    def recorded(self, name: str) -> dict[str, Any] | None:
        try:
            return json.loads((self.folder / f"{name}.json").read_text())
        except (OSError, ValueError):  # it is missing or damaged
            return None

    @staticmethod
    def _finished(path: Path) -> Solution | None:
        try:
            run = load_run(path)
        except InputError:  # it is missing or damaged
            return None
        return run if run.status == "finished" else None
