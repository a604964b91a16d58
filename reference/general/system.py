"""A problem on a mesh: its states, their sizes, and what the conditions and rigid motions fix in them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import qr

from reference.general.cells import Cells, Rule, cell_rule
from reference.general.equations import Equations
from reference.general.forms import Assembler, Form, Row
from reference.general.formulas import Instant
from reference.general.spaces import StateLayout
from reference.rigid import RigidModes
from tumor_model import Case
from tumor_model.equations.expression import Expr, field

FINER_FOR_DATA = {1: 40, 2: 14, 3: 6}  # added to the quadrature's degree for a start, which may have jumps


class System:
    def __init__(self, case: Case, equations: Equations, cells: Cells, degree: int) -> None:
        self.case, self.equations, self.cells, self.degree = case, equations, cells, degree
        degrees = equations.degrees(degree)
        self.layout = StateLayout(cells.mesh, case.unknowns, degrees)
        exactness = max(2 * degree + 1, 2 * max(degrees.values()) - 1)
        self.assembler = Assembler(equations.problem, cells, self.layout, exactness)
        self.weights = self._weights()
        self.values = {
            column: _Values(self, column, given) for column, given in equations.values.items() if given
        }
        self.fixed = np.zeros(self.layout.size, bool)
        for column, values in self.values.items():
            self.fixed[self.layout.rows[column]] = values.nodes
        self.pinned = np.zeros(self.layout.size, bool)
        self.motions = [
            _Motions(self, unknown.columns, span, motions(self.positions(unknown.columns[0])), piece)
            for unknown, span in zip(case.unknowns, self.layout.spans, strict=True)
            if len(motions := case.free_motions(unknown))
            for piece in self.layout.spaces[unknown.columns[0]].pieces()
        ]

    def norms(self, state: np.ndarray) -> np.ndarray:
        """About the root mean square of each unknown."""
        squares = [(self.weights[span] * state[span]) @ state[span] for span in self.layout.spans]
        return np.sqrt(self.layout.sum(np.array(squares)))

    def positions(self, column: str) -> np.ndarray:
        return self.cells.positions(self.layout.spaces[column])

    @cached_property
    def start_at_nodes(self) -> np.ndarray:
        spaces, problem = self.layout.spaces, self.equations.problem
        starts = {
            space: problem.start(self.cells.positions(space)) for space in dict.fromkeys(spaces.values())
        }
        state = np.concatenate([starts[space][column] for column, space in spaces.items()])
        for column, space in spaces.items():
            space.copy_to_neighbours(state[self.layout.rows[column]])
        return np.nan_to_num(state, posinf=0, neginf=0)

    def integrals(self, integrands: Mapping[str, Expr], state: np.ndarray, t: float) -> np.ndarray:
        """Against the basis functions of each column, by a quadrature that is finer than usual."""
        dimension = self.cells.dimension
        rule = cell_rule(dimension, self.assembler.degree + FINER_FOR_DATA[dimension])
        form = Form(self.assembler, {column: Row(integrand) for column, integrand in integrands.items()})
        return form(state, Instant(t), inside=self.cells.inside(rule))

    def impose_values(self, state: np.ndarray, t: float, columns: Sequence[str]) -> None:
        for column in columns:
            if values := self.values.get(column):
                state[self.layout.rows[column]][values.nodes] = values(state, t)

    def with_boundary_values(self, state: np.ndarray, t: float, given: Mapping[str, Expr]) -> np.ndarray:
        """A copy in which these expressions of `state` stand wherever a condition gives a column's value."""
        changed = state.copy()
        for column in (column for column in given if column in self.values):
            values = _Values(self, column, dict.fromkeys(self.equations.values[column], given[column]))
            changed[self.layout.rows[column]][values.nodes] = values(state, t)
        return np.nan_to_num(changed, posinf=0, neginf=0)

    def _weights(self) -> np.ndarray:
        """The mass matrix's diagonal, scaled to sum to 1 for each column."""
        weights = np.zeros(self.layout.size)
        for column, space in self.layout.spaces.items():
            own = weights[self.layout.rows[column]]
            plain, weighted = cell_rule(self.cells.dimension, self.assembler.degree).tables(space.degree)
            np.add.at(own, space.numbers, np.outer(self.cells.volumes, (plain[0] * weighted[0]).sum(axis=0)))
            space.add_from_neighbours(own)
            own[space.owned :] = 0
            own /= self.layout.sum(own.sum())
        return weights


class _Values:
    """A column's values where conditions give them. Where two parts meet, it takes their mean."""

    def __init__(self, system: System, column: str, given: Mapping[str, Expr]) -> None:
        self._space = space = system.layout.spaces[column]
        dimension = system.cells.dimension
        self._on_side = np.array(space.element.entity_closure_dofs[dimension - 1])
        rules = [Rule(np.array(space.element.points)[nodes], side=k) for k, nodes in enumerate(self._on_side)]
        self._parts = [
            (system.assembler.formulas([value]), batch, batch.numbers(space)[self._on_side[batch.rule.side]])
            for part, value in given.items()
            for batch in system.cells.along(part, rules)
        ]
        counts = np.zeros(space.size)
        for *_, numbers in self._parts:
            np.add.at(counts, numbers, 1)
        self.nodes = space.summed(counts) > 0
        self._counts = counts[self.nodes]
        leaves = {leaf for value in given.values() for leaf in value.leaves}
        self._follows_fields = any(leaf.op == "field" for leaf in leaves)
        self._follows_time = any(leaf.key == "t" for leaf in leaves)
        self._last: tuple[float, np.ndarray] | None = None

    def __call__(self, state: np.ndarray, t: float) -> np.ndarray:
        if self._last is None or self._follows_fields or (self._follows_time and t != self._last[0]):
            sums = np.zeros(self._space.size)
            for formulas, batch, numbers in self._parts:
                np.add.at(
                    sums, numbers, np.broadcast_to(formulas(batch, state, Instant(t))[0], numbers.shape)
                )
            self._last = t, self._space.summed(sums)[self.nodes] / self._counts
        return self._last[1]


class _Motions:
    """A vector's free rigid motions, orthonormal over the nodes of one `piece` of the domain."""

    def __init__(
        self, system: System, columns: Sequence[str], span: slice, motions: np.ndarray, piece: np.ndarray
    ) -> None:
        self.columns, self.span = columns, span
        shapes = (motions.transpose(0, 2, 1) * piece).reshape(len(motions), len(columns) * motions.shape[1])
        mass, state = (
            Form(system.assembler, {c: Row(field(c)) for c in columns}),
            np.zeros(system.layout.size),
        )
        owned, loads = (system.weights[span] > 0) & np.tile(piece, len(columns)), []
        for shape in shapes:
            state[span] = shape
            loads.append(mass(state, Instant(0))[span])
        self.modes = RigidModes(shapes, np.array(loads), system.layout.sum, owned)
        # Springs on a few well-spread entries make the matrix regular, and carry no load if forces balance.
        comm = system.layout.comm
        if comm.rank == np.argmax(comm.allgather(owned.sum())):
            system.pinned[span][qr(self.modes.owned_shapes, mode="r", pivoting=True)[1][: len(motions)]] = (
                True
            )
