"""Elasticities by central differences, each with its noise."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tumor_model import Case, InputError, SolverError
from tumor_model.runs.quantities import Values
from verification.studies.jobs import Job
from verification.studies.pool import Pool

# In the logarithm of a parameter. The second is for those that change a quantity too abruptly for the first.
STEPS = (0.005, 0.0005)
# If the one-sided differences lie this share of the central one away from it, it may be 1% wrong.
ABRUPT = 0.1


@dataclass(frozen=True)
class RelativeSensitivity:
    """d ln(quantity) / d ln(parameter), by differences on each side. `floor` is the solver's share."""

    below: float
    above: float
    floor: float

    @property
    def value(self) -> float:
        return (self.below + self.above) / 2

    @property
    def noise(self) -> float:
        return max(self.floor, abs(self.above - self.below) / 2)

    @property
    def is_abrupt(self) -> bool:
        """At a jump or a kink. A smooth turning point bends too, but by no more than about the step."""
        return self.noise > max(ABRUPT * abs(self.value), 3 * self.floor, 2 * STEPS[0])

    @property
    def is_resolved(self) -> bool:
        return abs(self.value) > self.noise and not self.is_abrupt


type Elasticities = dict[
    str, dict[str, RelativeSensitivity]
]  # by parameter, then quantity, where there is one


@dataclass(frozen=True)
class Differences:
    """`job` solves a case and measures it. `jitter` is the error in each quantity that is not smooth."""

    case: Case
    job: Callable[[Case], Job]
    pool: Pool
    stage: str
    jitter: Mapping[str, float]
    accuracy: float  # of the mesh: a smaller elasticity may be that of the mesh's own error

    def by(self, names: Sequence[str]) -> Elasticities:
        found: Elasticities = {}
        for step in STEPS:
            found |= self._at_step(names, step)
            if not (names := [name for name in names if any(e.is_abrupt for e in found[name].values())]):
                break
        return found

    def _at_step(self, names: Sequence[str], step: float) -> Elasticities:
        """At the end of a parameter's range, the one side stands for both."""
        sides = {
            (name, sign): scaled(self.case, name, math.exp(sign * step)) for name in names for sign in (-1, 1)
        }
        cases = {key: case for key, case in sides.items() if case is not None}
        centre, *others = measured(self.pool, self.stage, [*map(self.job, [self.case, *cases.values()])])
        results = dict(zip(cases, others, strict=True))
        found: Elasticities = {name: {} for name in names}
        for name in names:
            for key, size in centre.items():
                near = {sign: results[name, sign][key] for sign in (-1, 1) if (name, sign) in results}
                if not size or not near or key not in self.jitter or None in near.values():
                    continue
                slopes = [((value or 0.0) - size) / (sign * step * abs(size)) for sign, value in near.items()]
                floor = max(self.accuracy, 2 * self.jitter[key] / (step * abs(size)))
                found[name][key] = RelativeSensitivity(slopes[0], slopes[-1], floor)
        return found


def scaled(case: Case, name: str, factor: float) -> Case | None:
    """None if that is no valid case."""
    try:
        changed = case.with_parameters(**{name: case.parameters[name] * factor})
        _ = changed.problem
    except InputError:
        return None
    return changed


def measured(pool: Pool, stage: str, jobs: Sequence[Job]) -> list[Values]:
    outcomes = pool.run(stage, jobs)
    for outcome in outcomes:
        if outcome.failure:
            raise SolverError(f"the case has no derivatives, because at or close to it {outcome.failure}")
    return [outcome.quantities for outcome in outcomes]
