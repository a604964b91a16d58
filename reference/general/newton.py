"""Solving the nonlinear equations of a step, by accelerated sweeps over the blocks of an old Jacobian."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from reference.general.blocks import MOST_FACTORISED, JacobianBlock
from reference.general.forms import Form, Jacobian, Row
from reference.general.formulas import RATE, Instant
from reference.general.limits import most_cells
from reference.general.system import System
from tumor_model.anderson import Anderson
from tumor_model.equations.expression import field

MOST_SWEEPS = 25
LEFT_OVER = 0.05  # of a step's tolerance: more would disturb the estimate of its error at order 5
ROUNDING = 3e-13  # a relative change that the iteration cannot be asked to resolve
# A block is stale when a new rate has changed it by this factor: one that is scaled to suit, and any other.
STALE_SCALED, STALE = 3.0, 1.4
# Work is counted in updates of one unknown in the plane. By dimension, what an update costs,
UPDATE_COST = {1: 0.5, 2: 1.0, 3: 2.5}
RENEWAL = {1: 4, 2: 12, 3: 20}  # what renewing a block costs, in updates,
OVERHEAD = 1000  # and what any block costs in each sweep, however small.

type Allowed = Callable[[np.ndarray], np.ndarray]  # from the norms of a state, the error allowed in each


@dataclass(frozen=True)
class Task:
    """Find the state whose rows, at `now`, add up with `offset` to zero."""

    now: Instant
    offset: np.ndarray
    unconditioned: Collection[str] = ()  # columns that keep the guess's values where conditions give them

    def impose_values(self, system: System, state: np.ndarray) -> None:
        system.impose_values(state, self.now.t, [c for c in system.values if c not in self.unconditioned])


@dataclass(eq=False)
class _Stage:
    """A block is rate × capacity + the rest, so one that was factorised at one rate can serve at another."""

    block: JacobianBlock
    form: Form
    jacobian: Jacobian
    capacity: Form | None
    rate: float = np.nan  # at which it was factorised
    # The capacity's share in its action on a typical correction, and on the roughest. None until measured.
    shares: tuple[float, float] | None = None

    def growth(self, rate: float, rough: bool = False) -> float:
        """The factor by which its action has changed since."""
        return 1 + self.shares[rough] * (rate / self.rate - 1) if self.shares else 1.0

    def is_stale(self, rate: float) -> bool:
        if np.isnan(self.rate) or RATE not in self.jacobian.leaves:
            return bool(np.isnan(self.rate))
        if self.shares:
            return not 1 / STALE_SCALED < self.growth(rate, rough=True) / self.growth(rate) < STALE_SCALED
        return not 1 / STALE < rate / self.rate < STALE


class Newton:
    """`coupled` puts all fields in one block, which costs far more and copes with any coupling."""

    def __init__(self, system: System, coupled: bool) -> None:
        self.system, self._layout, self._dimension = system, system.layout, system.cells.dimension
        self.noise = np.zeros(len(system.case.unknowns))  # what rounding does to each unknown
        self.sweeps, self.work = 0, 0.0
        self._blocks: list[JacobianBlock] = []
        self._held: dict[JacobianBlock, _Stage] = {}
        self._known: dict[tuple, _Stage] = {}
        self._stages: list[_Stage] = []
        self._rows: Mapping[str, Row] = {}
        self._root_weights = np.sqrt(system.weights)
        self._divide(coupled or self._dimension == 1 or not system.equations.separable)

    def couple(self) -> bool:
        """Change to one block, if there are several and it can be factorised."""
        system = self.system
        fits = system.cells.total <= most_cells(system.equations, system.degree, self._layout.comm.size, True)
        if self.coupled or not fits or self._layout.total > MOST_FACTORISED[self._dimension] / 2:
            return False
        self._divide(True)
        if self._rows:
            self.use(self._rows)
        return True

    def use(self, rows: Mapping[str, Row]) -> None:
        """From now on, solve these rows. Call `linearise` next."""
        self._rows, self._stages = rows, []
        assembler, equations = self.system.assembler, self.system.equations
        for block in self._blocks:
            own = {column: rows[column] for column in block.columns}
            key = tuple((c, row.value, row.flux, *row.boundary.items()) for c, row in own.items())
            if key not in self._known:
                jacobian = Jacobian(assembler, equations.terms(own))
                stored = {c: Row(equations.capacity(c) * field(c)) for c in own}
                scalable = RATE in jacobian.leaves and len(self._blocks) == len(self.noise)
                capacity = Form(assembler, stored) if scalable else None
                self._known[key] = _Stage(block, Form(assembler, own), jacobian, capacity)
            self._stages.append(stage := self._known[key])
            if self._held.get(block) is not stage:
                stage.rate = np.nan

    def linearise(self, state: np.ndarray, now: Instant, only_stale: bool = False) -> bool:
        """Renew the blocks, which set the speed of the iteration and not its answer. True if all are new."""

        def is_behind(stage: _Stage) -> bool:
            moves = any(
                leaf.op in ("field", "rate") or leaf.key == "t" for leaf in stage.jacobian.leaves - {RATE}
            )
            return moves or np.isnan(stage.rate) or (RATE in stage.jacobian.leaves and stage.rate != now.rate)

        behind = list(filter(is_behind, self._stages))
        due = [stage for stage in behind if not only_stale or stage.is_stale(now.rate)]
        for stage in due:
            stage.block.linearise(stage.jacobian, state, now)
            stage.rate, stage.shares, self._held[stage.block] = now.rate, None, stage
            self._count(stage.block, RENEWAL[self._dimension])
        if due and (len(self.noise) > 1 or self.system.motions):
            # Unequal nudges, so that no difference of two fields escapes them.
            random = np.random.default_rng(0)
            nudges = self._layout.spread(ROUNDING * random.uniform(-1, 1, len(self.noise)))
            jitter = random.uniform(-1, 1, len(state))
            noise = self.system.norms(self.response(state, nudges * state, now, 1 + ROUNDING * jitter))
            self.noise = np.where(np.isfinite(noise), noise, self.noise)
        return len(due) == len(behind)

    def response(
        self, state: np.ndarray, change: np.ndarray, now: Instant, factors: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """How each block, alone, answers a change of the state, and `factors` on its rows."""
        answer, moved = np.zeros(self._layout.size), state + change
        for stage in self._stages:
            difference = stage.form(state, now) - factors * stage.form(moved, now)
            self._solve(stage, difference / stage.growth(now.rate), answer)
        return answer

    def iterate(self, state: np.ndarray, task: Task, allowed: Allowed) -> np.ndarray | None:
        for free in self.system.motions:  # or extrapolation would let them grow from rounding
            free.modes.remove(state[free.span])
        last, smallest, measured_by = np.inf, np.inf, np.zeros(len(self.noise))
        for sweep in range(MOST_SWEEPS):
            image = self.sweep(state, task)
            change = image - state
            for stage in (stage for stage in self._stages if stage.capacity and not stage.shares):
                self._measure_shares(stage, state, change, task.now)
            norms = self.system.norms(image)
            limits = np.maximum(allowed(norms), self.noise + ROUNDING * norms + 1e-150)
            size = (self.system.norms(change) / limits).max()
            # A sudden load takes two sweeps to reach every field, so growth means nothing before.
            if not size < min(1e2 * smallest, 1e100) or not np.isfinite(limits).all():
                break
            if (limits > 100 * measured_by).any():  # at first, or if a field has only now got its size
                mixer, measured_by = Anderson(total=self._layout.sum), limits
                weights = self._root_weights / self._layout.spread(limits)
            state = mixer.next(image, change * weights)
            contraction = min(size / last, 0.9) if sweep else 0.9
            if size * max(contraction / (1 - contraction), 0.05) < LEFT_OVER or (sweep > 3 and size < 0.3):
                return state
            last, smallest = size, min(smallest, size) if sweep > 1 else np.inf
        return None

    def sweep(self, state: np.ndarray, task: Task) -> np.ndarray:
        """A better state, from one pass of block Gauss–Seidel."""
        self.sweeps += 1
        state, (residual, change) = state.copy(), np.zeros((2, self._layout.size))
        task.impose_values(self.system, state)
        for stage in self._stages:
            rows = [self._layout.rows[column] for column in stage.block.columns]
            stage.form(state, task.now, residual)
            for own in rows:
                residual[own] += task.offset[own]
            self._solve(stage, residual, change)
            for own in rows:
                state[own] -= change[own] / stage.growth(task.now.rate)
        return state

    def destroy(self) -> None:
        for block in self._blocks:
            block.destroy()

    def _divide(self, coupled: bool) -> None:
        self.destroy()
        system, equations = self.system, self.system.equations
        self.coupled = coupled or len(self.noise) == 1
        self._blocks, self._held, self._known = [], {}, {}
        for group in [system.case.fields] if coupled else [unknown.columns for unknown in equations.order]:
            pairs = {term.pair for term in equations.terms({c: equations.step(c) for c in group})}
            self._blocks.append(JacobianBlock(system.assembler, group, pairs, system.fixed, system.pinned))

    def _solve(self, stage: _Stage, residual: np.ndarray, out: np.ndarray) -> None:
        motions = [free for free in self.system.motions if free.columns[0] in stage.block.columns]
        for free in motions:
            free.modes.balance(residual[free.span])
        self._count(stage.block, stage.block.solve(residual, out))
        for free in motions:
            free.modes.remove(out[free.span])

    def _count(self, block: JacobianBlock, updates: float) -> None:
        fill = (1 + len(block.columns)) / 2  # columns that share a block fill in each other's entries
        self.work += updates * (OVERHEAD + UPDATE_COST[self._dimension] * block.total * fill)

    def _measure_shares(self, stage: _Stage, state: np.ndarray, change: np.ndarray, now: Instant) -> None:
        assert stage.capacity
        typical, rough, answer = np.zeros((3, self._layout.size))
        first = state[self._layout.rows[stage.block.columns[0]]]
        size = 1e-4 * self._layout.largest(np.abs(first).max(initial=0))
        for column in stage.block.columns:
            own = self._layout.rows[column]
            typical[own] = change[own]
            rough[own] = np.random.default_rng(0).uniform(-1, 1, own.stop - own.start) * (size or 1e-4)
            self._layout.spaces[column].copy_to_neighbours(rough[own])
        # A correction can be too small to survive being added to the state.
        typical *= (size or 1e-4) / (self._layout.largest(np.abs(typical).max(initial=0)) or 1)
        before, shares = stage.capacity(state, now), []
        for probe in (typical * ~self.system.fixed, rough * ~self.system.fixed):
            self._solve(stage, stage.rate * (stage.capacity(state + probe, now) - before), answer)
            weighted = (self.system.weights > 0) * probe  # each node counts alike, so small cells are felt
            seen, whole = self._layout.sum(np.array([weighted @ answer, weighted @ probe]))
            shares.append(float(np.clip(seen / whole, 1e-9, 1)) if whole and np.isfinite(seen) else 1.0)
        typical_share, rough_share = shares
        # The roughest correction is some times stiffer than a random one.
        rough_share /= rough_share + 3 * (1 - rough_share)
        stage.shares = max(typical_share, rough_share), rough_share
