"""One solve of a study with what is measured on it. The outcome is kept beside the store's runs."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

from tumor_model import SolverError
from tumor_model.runs.norms import ErrorGrid
from tumor_model.runs.quantities import Values, summarise
from verification.studies.quantities import Quantities
from verification.studies.store import Request, Store, digest


@dataclass(frozen=True)
class Outcome:
    quantities: Values = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # against the reference, for a network
    failure: str | None = None
    seconds: float = 0.0
    run: str | None = None  # the name of its run file


@dataclass(frozen=True, eq=False)
class Job:
    request: Request
    quantities: Quantities
    keep_run: bool = False
    against: Request | None = None  # a reference

    @cached_property
    def name(self) -> str:
        measures = {
            name: [quantity.measure, quantity.of] for name, quantity in self.quantities.declared.items()
        }
        asked = digest(measures, self.quantities.threshold, self.keep_run, self.against and self.against.name)
        return f"{self.request.name}-{asked}"

    def finished(self, store: Store) -> Outcome | None:
        try:
            outcome = Outcome(**store.recorded(self.name))  # type: ignore[arg-type]
        except TypeError:  # there is none, or it is no outcome
            return None
        return outcome if outcome.run is None or (store.folder / outcome.run).is_file() else None

    def do(self, store: Store) -> Outcome:
        kept = store.path(self.request).name if self.keep_run else None
        try:
            run = store.run(self.request, keep=self.keep_run)
        except SolverError as error:
            seconds = error.partial.cost.wall_seconds if error.partial else 0.0
            outcome = Outcome(failure=str(error), seconds=seconds, run=kept if error.partial else None)
        else:
            values = summarise(run, self.quantities.declared, self.quantities.threshold)
            truth = self.against and store.run(self.against)
            errors = ErrorGrid.following(truth, run).errors(run, truth) if truth else {}
            outcome = Outcome(values, errors, None, run.cost.wall_seconds, kept)
        store.record(self.name, asdict(outcome))
        return outcome
