"""Passes over the span. The first finds the windows and fits them roughly; the others spend where it pays."""

import numpy as np

from pinn.deep.fitting import Fitter
from pinn.deep.opening import first_window, next_window
from pinn.deep.spans import Schedule
from pinn.deep.state import TrainingState, WindowState
from pinn.deep.survey import Survey
from pinn.deep.windows import MARGINS, POOR_EFFORT, ROUGH_FIT, train_round

PASSES = 0.2, 0.45, 1.0  # the share that each takes of the budget that is left
SECOND_PASSES, SECOND_TRY_BY = (0.7, 1.0), 0.25  # it must begin within this share of the longest budget
HARD, FAR = 8e-3, 8.0  # a misfit that earns a second try is above this, and so many times the tolerance
OUTLIER = 5.0  # times the median: a larger misfit mostly shows fields that had not caught up with each other
BRIEF = 0.003  # of the span: a shorter window still passes its errors on
LEAST_SHARE = 1 / 12  # of the first pass, for a window: with less, it could not even be fitted roughly
LEAST_REVISIT = 0.15  # of an even share of a later pass
LAST_START = 0.85  # of the budget: a pass begun later could not even catch up with its own changes
ERROR_POWER = 0.75  # the misfit falls about as this power of the work


class Passes:
    def __init__(self, fitter: Fitter, tolerance: float, state: TrainingState | None = None) -> None:
        self._fitter, self._tolerance, self._schedule = fitter, tolerance, Schedule(fitter.problem)
        self.state = state or TrainingState([first_window(fitter, self._schedule)])

    @property
    def finished(self) -> bool:
        return self.state.passes == len(self._shares)

    @property
    def done(self) -> float:
        """A guess at the fraction of the work."""
        state = self.state
        first, last = 1 - np.cumprod(1 - np.array([0, *self._shares]))[state.passes :][:2]
        windows = len(state.windows) if state.passes else state.current + self._windows_left
        return first + (last - first) * (state.current + min(self._effort, 1.0)) / windows

    def train_round(self) -> None:
        fitter, state = self._fitter, self.state
        state.rounds += 1
        fitter.reseed(state.rounds)
        allowance, window = self._allowance, state.windows[state.current]
        # A width is chosen for the next pass too, but not in the first: all later windows would inherit it.
        later = allowance if 0 < state.passes < len(self._shares) - 1 else 0.0
        spent = fitter.budget.spent - state.began
        if survey := train_round(fitter, window, self._tolerance, spent, allowance, later):
            self._go_on(window, survey)
        state.spent = fitter.budget.spent

    def _go_on(self, window: WindowState, survey: Survey) -> None:
        fitter, state, effort = self._fitter, self.state, self._effort
        window.closed, window.paid = window.misfit, window.paid + fitter.budget.spent - state.began
        state.began = fitter.budget.spent
        if window.window.span.end >= self._schedule.horizon:
            met = max(each.misfit for each in state.windows) <= self._tolerance * MARGINS[1]
            over = met or state.began > LAST_START * self._planned
            state.passes = len(self._shares) if over else state.passes + 1
            state.current, state.pass_began = 0, state.began
            if self._deserves_second_try:
                state.windows = [first_window(fitter, self._schedule)]
                state.passes, state.second_try = 0, True
        elif state.passes:
            state.current += 1
            state.windows[state.current].previous = window.window
        else:
            # The easier a window was, the longer the next may be.
            misfit = survey.misfit_of(fitter.problem.columns, window.sizes.named(fitter.frame))
            growth = 1.0 if window.cuts else 6.0 if effort < 0.5 else 3.0 if misfit < ROUGH_FIT / 3 else 2.0
            state.windows.append(next_window(fitter, self._schedule, window, survey, growth))
            state.current += 1
        if state.passes and not self.finished:
            state.windows[state.current].history = []

    @property
    def _deserves_second_try(self) -> bool:
        """In a rich first pass, unlike a later one, each window inherits wide, well-trained networks."""
        state, worst = self.state, max(window.closed for window in self.state.windows)
        early = state.began < SECOND_TRY_BY * self._fitter.budget.longest
        far = worst > max(HARD, FAR * self._tolerance)
        return state.passes == len(PASSES) - 1 and not state.second_try and early and far

    @property
    def _shares(self) -> tuple[float, ...]:
        return SECOND_PASSES if self.state.second_try else PASSES

    @property
    def _planned(self) -> float:
        return self._fitter.budget.longest if self.state.second_try else self._fitter.budget.planned

    @property
    def _windows_left(self) -> float:
        last = self.state.windows[-1]
        span, before = last.window.span, last.previous.span if last.previous else None
        return 1.0 if self._fitter.problem.steady else self._schedule.windows_left(span, before)

    @property
    def _allowance(self) -> float:
        """What the current window may spend in this pass."""
        state, budget, planned = self.state, self._fitter.budget, self._planned
        left = state.pass_began + self._shares[state.passes] * (planned - state.pass_began) - state.began
        if not state.passes:
            affordable = (budget.limit - state.began) / ((2 + POOR_EFFORT) * self._windows_left)
            return max(
                left / self._windows_left, min(LEAST_SHARE * self._shares[0] * planned, affordable), 1e-9
            )
        # The work that would make the sum of the squared misfits least.
        windows = state.windows[state.current :]
        misfits, spent = np.array([(window.closed, window.paid) for window in windows]).T
        misfits = np.minimum(misfits, OUTLIER * np.median([window.closed for window in state.windows]))
        # Some errors last, and others count only for their window's length: take the mean.
        shares = np.array([each.window.span.length for each in windows]) / (self._schedule.horizon or 1)
        misfits *= np.maximum(shares, BRIEF) ** 0.25
        wanted = (misfits**2 * spent ** (2 * ERROR_POWER)) ** (1 / (2 * ERROR_POWER + 1))
        extra = np.maximum(
            wanted / wanted.sum() * (left + spent.sum()) - spent, LEAST_REVISIT * left / len(windows)
        )
        return max(float(left * extra[0] / extra.sum()), 1e-9)

    @property
    def _effort(self) -> float:
        """The share of its allowance that the current window has used."""
        return (self._fitter.budget.spent - self.state.began) / self._allowance
