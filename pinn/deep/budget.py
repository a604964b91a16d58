"""How much training may still be done."""

import time

from tumor_model import Case

NOMINAL_SPEED = 9e10  # double-precision operations that two ordinary cores do in a second
PLANNED, PLANNED_BY_CLOCK = 0.85, 0.95  # of the time: the rest is for overruns and slow machines
MOST_OVERRUN = 3.0  # without a time limit, many windows get more time in all
LONGEST_MINUTES = 15.0


def usual_minutes(case: Case) -> float:
    """Many fields make a step dearer, and a third dimension more so."""
    return LONGEST_MINUTES if case.domain.dimension == 3 else 10.0 if len(case.fields) > 4 else 5.0


class Budget:
    """In seconds. Given `minutes`, it follows the clock. Otherwise it counts work, whatever the machine."""

    def __init__(self, case: Case, minutes: float | None, spent: float = 0.0) -> None:
        self._timed, whole = minutes is not None, 60 * (minutes or usual_minutes(case))
        self.planned = whole * (PLANNED_BY_CLOCK if self._timed else PLANNED)
        self.limit = whole * (1 if self._timed else MOST_OVERRUN)
        # What may be planned for a problem that turns out to be hard.
        self.longest = self.planned * min(self.limit, 60 * max(LONGEST_MINUTES, minutes or 0)) / whole
        self._started, self._work = time.perf_counter() - spent, spent

    def charge(self, operations: float) -> None:
        self._work += operations / NOMINAL_SPEED

    @property
    def spent(self) -> float:
        return time.perf_counter() - self._started if self._timed else self._work

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.limit
