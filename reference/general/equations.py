"""A problem's weak form: the rows of its residual, their derivatives, and the order to solve them in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from reference.general.forms import INSIDE, JacobianTerm, Row
from reference.general.formulas import RATE, memory, rewritten
from tumor_model.equations.calculus import JUMPS, derivative, partial, total
from tumor_model.equations.expression import ZERO, Expr, combine, field, number, parameter, substitute, walk
from tumor_model.equations.printing import as_text
from tumor_model.equations.problem import Balance, Problem, Unknown

TINY = 1e-100
OWN_STORAGE = 0.1  # of the solid's: with less, equal degrees let a pressure oscillate


@dataclass(frozen=True)
class Guard:
    """A quantity that must not be negative, though a polynomial's ripples can make it slightly so."""

    quantity: Expr
    meaning: str


class Equations:
    """With numbers for the parameters, and made safe against those ripples."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.axes = problem, problem.domain.axes
        self._numbers = {parameter(name): number(value) for name, value in problem.constants.items()}
        self._guards: dict[Expr, Guard] = {}
        self.balances = {column: self._safe(column, balance) for column, balance in problem.balances.items()}
        self.fluxes: dict[str, dict[str, Expr]] = {column: {} for column in problem.columns}
        self.values: dict[str, dict[str, Expr]] = {column: {} for column in problem.columns}
        for condition in problem.conditions:
            given = self.values if condition.kind == "value" else self.fluxes
            given[condition.column][condition.part] = self.prepared(condition.given)
        self.guards = list(self._guards.values())

    def prepared(self, expression: Expr) -> Expr:
        return rewritten([substitute(expression, self._numbers)], self._guarded)[0]

    def evolves(self, column: str) -> bool:
        return self.balances[column].evolves

    def step(self, column: str) -> Row:
        return self.balance(column, self.balances[column].storage)

    def balance(self, column: str, storage: Expr) -> Row:
        """Weakly, RATE × storage − div(flux) − source, less its share of each carrier's equation."""
        own, given = self.balances[column], self.fluxes[column]
        value, flux = RATE * storage - own.source, own.flux
        boundary = {part: -entry for part, entry in given.items()}
        for name, share in self.carriers[column].items():
            carrier = self.balances[name]
            change = RATE * carrier.storage + memory(name) if carrier.evolves else ZERO
            along = zip(carrier.flux, self.axes, strict=True)
            value -= share * (change - carrier.source) + total(
                f * derivative(share, axis) for f, axis in along
            )
            flux = tuple(entry - share * carried for entry, carried in zip(flux, carrier.flux, strict=True))
            for part in boundary:
                boundary[part] += share * self.fluxes[name].get(part, carrier.normal_flux)
        return Row(value, flux, boundary)

    @cached_property
    def carriers(self) -> dict[str, dict[str, Expr]]:
        """For each column, the fields whose flux carries it across the boundary, and its share in that flux.

        A slope on the boundary is a solution's least accurate part. So the divergence of such a flow is
        taken from the carrier's own equation, which is some fifty times more accurate.
        """
        found: dict[str, dict[str, Expr]] = {column: {} for column in self.balances}
        scalars = [unknown.name for unknown in self.problem.unknowns if not unknown.vector]
        for column, name in permutations(scalars, 2):
            crossing = (given for part, given in self.fluxes[column].items() if part in self.values[name])
            slope = field(name, self.axes[0])
            if any(slope in given.leaves for given in crossing) and self.evolves(column) >= self.evolves(
                name
            ):
                carried, whole = (_flat(partial(self.balances[c].flux[0], slope)) for c in (column, name))
                smooth = not any(part.op in JUMPS for part in walk([carried, whole]))
                if smooth and whole is not ZERO and not whole.leaves_of("field"):
                    found[column][name] = carried / whole
        return found

    def terms(self, rows: Mapping[str, Row]) -> list[JacobianTerm]:
        """The derivatives of these rows by their own columns."""
        found = [term for column, row in rows.items() for by in rows for term in self._terms(column, row, by)]
        if len(rows) == 1 and (response := self._response(*next(iter(rows.items())))) is not ZERO:
            found.append(JacobianTerm((*rows, *rows), INSIDE, (False, False), (response,)))  # type: ignore[arg-type]
        return found

    def capacity(self, column: str) -> Expr:
        """What multiplies RATE in the column's own block of the Jacobian."""
        stored = self.balances[column].storage
        return partial(stored, field(column)) + self._response(column, Row(stored))

    def growth_rate(self, column: str) -> Expr:
        """How fast its source amplifies a small error in it. ZERO if it plainly cannot."""
        balance = self.balances[column]
        gain, capacity = partial(balance.source, field(column)), partial(balance.storage, field(column))
        return ZERO if capacity is ZERO or (gain.op == "number" and gain.label <= 0) else gain / capacity

    def diffusivity(self, column: str, flux: Sequence[Expr] | None = None) -> Expr:
        flux = self.balances[column].flux if flux is None else flux
        along = [partial(entry, field(column, axis)) for entry, axis in zip(flux, self.axes, strict=True)]
        return along[0] if len(set(along)) == 1 else total(along) / len(along)

    @cached_property
    def order(self) -> list[Unknown]:
        """For solving one field after another. A solid goes just before the fluid that fills it."""

        def stage(unknown: Unknown) -> int:
            column = unknown.columns[0]
            own = self.balances[column]
            answered = self._response(column, Row(own.storage if own.evolves else own.source))
            fills = answered is not ZERO and _flat(substitute(answered, {field(column): ZERO})) is not ZERO
            return 2 if fills else not own.evolves

        return sorted(self.problem.unknowns, key=stage)

    @cached_property
    def separable(self) -> bool:
        """Whether each field's own equation says enough about it for it to be solved alone."""
        return all(self.terms({column: self.step(column)}) for column in self.balances)

    def degrees(self, degree: int) -> dict[str, int]:
        """A vector that others feel through its slopes takes one more, as in Taylor and Hood's elements.

        In three dimensions that doubles the cost, so there it is done only where stability asks for it.
        """

        def is_felt(unknown: Unknown) -> bool:
            others = (b for column, b in self.balances.items() if column not in unknown.columns)
            leaves = (leaf for other in others for part in other.parts for leaf in part.leaves_of("field"))
            return any(leaf.by and leaf.label in unknown.columns for leaf in leaves)

        scalars = [unknown.name for unknown in self.problem.unknowns if not unknown.vector]
        raised = len(self.axes) < 3 or any(map(self._is_constraint, scalars))
        return {u.name: degree + (raised and u.vector and is_felt(u)) for u in self.problem.unknowns}

    def _is_constraint(self, column: str) -> bool:
        """Whether it stores little by itself, as the pressure among incompressible constituents."""
        own = self.balances[column]
        held = own.storage if own.evolves else own.source
        alone, with_solid = _flat(partial(held, field(column))), _flat(self._response(column, Row(held)))
        if alone.op == with_solid.op == "number" and with_solid is not ZERO:
            return abs(alone.label) < OWN_STORAGE * abs(with_solid.label)
        return alone is ZERO and held.order > 0

    def _terms(self, column: str, row: Row, by: str) -> Iterator[JacobianTerm]:
        plain, slopes = [field(by)], [field(by, axis) for axis in self.axes]
        integrands = [(INSIDE, False, [row.value]), (INSIDE, True, row.flux)]
        for place, tested, entries in [
            *integrands,
            *((part, False, [g]) for part, g in row.boundary.items()),
        ]:
            for sloped, leaves in ((False, plain), (True, slopes)):
                factors = tuple(partial(entry, leaf) for entry in entries for leaf in leaves)
                if any(factor is not ZERO for factor in factors):
                    yield JacobianTerm((column, by), place, (tested, sloped), factors)

    def _response(self, column: str, row: Row) -> Expr:
        """What a scalar does to its own row by straining a solid: the fixed-stress term of poroelasticity."""
        solids = [u.columns for u in self.problem.unknowns if u.vector and not self.evolves(u.columns[0])]
        response = ZERO
        for first in (columns[0] for columns in solids if column not in columns):
            stress, strain = self.balances[first].flux[0], field(first, self.axes[0])
            if (stiffness := partial(stress, strain)) is not ZERO:
                response -= partial(row.value, strain) * partial(stress, field(column)) / stiffness
        return response

    def _safe(self, column: str, balance: Balance) -> Balance:
        storage, *flux, source = map(self.prepared, balance.parts)
        diffusivity = self.diffusivity(column, flux)
        if diffusivity.leaves_of("field") and not diffusivity.order and not self._is_of_fourth_order(column):
            # Where a ripple makes it negative, as ahead of a degenerate front, its size is taken.
            self._guards[diffusivity] = Guard(diffusivity, f"the diffusion of {column}")
            lack = -2 * combine("min", diffusivity, 0)
            flux = [entry + lack * field(column, axis) for entry, axis in zip(flux, self.axes, strict=True)]
        return Balance(storage, tuple(flux), source)

    def _is_of_fourth_order(self, column: str) -> bool:
        """Then a term of second order may rightly be negative."""
        balances = self.problem.balances

        def drivers(name: str) -> set[str]:
            return {leaf.label for e in balances[name].flux for leaf in e.leaves_of("field") if leaf.by} - {
                name
            }

        return any(not balances[other].evolves and column in drivers(other) for other in drivers(column))

    def _guarded(self, part: Expr) -> Expr:
        is_root = part.op == "sqrt" or (
            part.op == "^" and not (part.args[1].op == "number" and part.args[1].label.is_integer())
        )
        if not (is_root or part.op == "log") or not (inner := part.args[0]).leaves_of("field"):
            return part
        if part.op == "log" and inner.order:  # a volume ratio: no step may take it through zero
            return part
        self._guards[inner] = Guard(inner, f"{_brief(inner)}, under a {'root' if is_root else 'logarithm'},")
        if is_root:
            return combine(part.op, combine("max", inner, TINY), *part.args[1:])
        if inner.op == "/":  # as in Gompertz's u*log(K/u), which is finite where u is 0
            return _log_of_size(inner.args[0]) - _log_of_size(inner.args[1])
        return _log_of_size(inner)


def _flat(expression: Expr) -> Expr:
    """Where no field has a slope."""
    return substitute(expression, {leaf: ZERO for leaf in expression.leaves_of("field") if leaf.by})


def _log_of_size(value: Expr) -> Expr:
    return combine("log", combine("max", combine("abs", value), TINY))


def _brief(expression: Expr) -> str:
    if len(walk([expression])) > 12:
        return f"a term in {', '.join(sorted({leaf.label for leaf in expression.leaves_of('field')}))}"
    return as_text([expression], set())[0][0]
