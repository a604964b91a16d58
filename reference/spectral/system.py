"""The coupled equations of one implicit time step, at the nodes.

    ∂c/∂t − D Δc + v·∇c + c ∇·v = reaction + source
    ∂(content)/∂t + ∇·v = source,    v = −mobility ∇p

The mass matrix is diagonal, so each weak form divided by it reads like the strong form. The species take
∇·v from the second equation, which is far more accurate than differentiating p twice.
"""

from dataclasses import dataclass

import numpy as np

from reference.spectral.condensation import CondensedSolver
from reference.spectral.elasticity import Elasticity
from reference.spectral.spaces import NodalSpace
from tumor_model.equations.arithmetic import Value
from tumor_model.library.tissue.model import Species
from tumor_model.library.tissue.scaling import ScaledProblem

# A state has a row for each species, then these two.
PRESSURE, DILATION = -2, -1


@dataclass(frozen=True)
class Step:
    """At time t, the time derivative of the state is rate × state + memory."""

    t: float
    rate: float
    memory: np.ndarray
    sources: dict[str, np.ndarray]
    rim: dict[str, np.ndarray]
    load: np.ndarray | None  # the force on each node of the solid
    dilation: np.ndarray | float  # what that load adds to ∇·u


@dataclass(frozen=True)
class Flow:
    velocity: np.ndarray  # in each cell's own coordinates, without the part that enters through the rim
    inflow: np.ndarray  # that part: min(v·n, 0) at the rim's nodes


class CoupledSystem:
    def __init__(self, problem: ScaledProblem, space: NodalSpace) -> None:
        self.problem, self.space = problem, space
        self.elasticity = Elasticity(problem, space)
        self.names = problem.case.model.species_names
        # Each of these is a formula in the parameters, too slow to evaluate in every sweep.
        self._diffusivities = {s.name: problem.diffusivity(s) for s in problem.species}
        self._volumes = {s.name: problem.specific_volume(s) for s in problem.species}
        self._mobility, self._drained_uptake = problem.mobility, problem.drained_uptake
        self._content = np.array([problem.content(1.0, 0.0), problem.content(0.0, 1.0)])

        diffusing = [s.name for s in problem.species if s.diffusivity]
        self._blocks = {name: CondensedSolver(space) for name in (*diffusing, "p")}
        self._normal = np.array([space.x[space.rim], space.y[space.rim]])

        initial = problem.initial(space.x, space.y)
        self.initial_state = np.array([*initial.values(), *np.zeros((2, space.size))])
        self._initial_volume = self._volume(initial)

    def step(self, t: float, rate: float, memory: np.ndarray) -> Step:
        x, y, rim = self.space.x, self.space.y, self.space.rim
        sources, rim_data = self.problem.sources(x, y, t), self.problem.rim_data(x[rim], y[rim], t)
        load = self.elasticity.load(t)
        dilation = 0.0 if load is None else self.elasticity.dilation_under(load)
        return Step(t, rate, memory, sources, rim_data, load, dilation)

    def species(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, state, strict=False))

    def stress(self, state: np.ndarray) -> np.ndarray:
        """The isotropic stress that pressure and swelling cause."""
        swelling = self._volume(self.species(state)) - self._initial_volume
        return self.elasticity.pressure_stress(state[PRESSURE]) + self.elasticity.swelling_stress(swelling)

    def sweep(self, state: np.ndarray, step: Step) -> np.ndarray:
        """A better state, from one block Gauss–Seidel pass.

        Until the end, ∇·u follows each change as if the total stress stayed fixed.
        """
        state, elasticity = state.copy(), self.elasticity
        flow = self.flow(state[PRESSURE])
        for row, species in enumerate(self.problem.species):
            residual = self._species_residual(row, species, state, flow, step)
            if species.diffusivity:
                change = self._blocks[species.name].solve(self.space.mass * residual)
            else:
                change = residual / self._diagonal(row, species, state, step)
            state[row] -= change
            if species.volume:
                state[DILATION] -= elasticity.dilation_per_swelling * self._volumes[species.name] * change
        state[PRESSURE] -= self._blocks["p"].solve(self.space.mass * self._fluid_residual(state, step))
        state[DILATION] = elasticity.dilation(self.stress(state)) + step.dilation
        return state

    def linearise(self, state: np.ndarray, step: Step) -> None:
        """Renew the blocks that `sweep` solves with. They set its speed, not its answer."""
        space = self.space
        carrying = space.slope_matrices(self.flow(state[PRESSURE]).velocity * space.weights)
        for row, species in enumerate(self.problem.species):
            if species.diffusivity:
                transport = self._diffusivities[species.name] * space.laplacian_matrices
                if species.advected:
                    transport += carrying
                diagonal = space.mass * self._diagonal(row, species, state, step)
                self._blocks[species.name].factorise(transport, diagonal)
        inside = np.ones(space.size)
        inside[space.rim] = 0
        mobility = self._mobility * space.in_cells(inside).reshape((space.degree + 1) ** 2, -1).T[..., None]
        storage = self.problem.content(1.0, self.elasticity.dilation_per_pressure)
        diagonal = space.mass * np.where(inside, step.rate * storage, 1.0)
        self._blocks["p"].factorise(mobility * space.laplacian_matrices, diagonal)

    def flow(self, p: np.ndarray) -> Flow:
        space = self.space
        velocity = -self._mobility * np.array([space.averaged(slope) for slope in space.slopes(p)])
        inflow = np.minimum((velocity[:, space.rim] * self._normal).sum(axis=0), 0)
        velocity[:, space.rim] -= inflow * self._normal
        vx, vy = map(space.in_cells, velocity)
        return Flow(vx * space.inverse[0] + vy * space.inverse[1], inflow)

    def change(self, row: int, c: np.ndarray, step: Step) -> np.ndarray:
        """∂c/∂t."""
        return step.rate * c + step.memory[row]

    def diffusion(self, species: Species, c: np.ndarray) -> np.ndarray:
        return self._diffusivities[species.name] * self.space.minus_laplacian(c)

    def rim_flux(self, species: Species, slope: np.ndarray | float) -> np.ndarray:
        return (
            self._diffusivities[species.name] * slope * self.space.rim_mass / self.space.mass[self.space.rim]
        )

    def advection(self, c: np.ndarray, flow: Flow, rim_slope: np.ndarray | float) -> np.ndarray:
        """v·∇c. Where fluid enters, ∂c/∂n is the rim's data, which keeps weak diffusion stable."""
        first, second = self.space.local_slopes(c)
        along = self.space.averaged(flow.velocity[0] * first + flow.velocity[1] * second)
        along[self.space.rim] += flow.inflow * rim_slope
        return along

    def dilution(self, c: np.ndarray, state: np.ndarray, step: Step) -> np.ndarray:
        """c ∇·v."""
        return c * (self.source("p", step) - self.storage(state, step))

    def reaction(self, species: Species, values: dict[str, np.ndarray], t: float) -> np.ndarray:
        return self.problem.reaction(species, values, self.space.x, self.space.y, t)

    def source(self, name: str, step: Step) -> np.ndarray | float:
        return step.sources.get(name, 0.0)

    def storage(self, state: np.ndarray, step: Step) -> np.ndarray:
        """∂(content)/∂t."""
        return self._content @ (step.rate * state[PRESSURE:] + step.memory[PRESSURE:])

    def drainage(self, p: np.ndarray) -> np.ndarray:
        return self._mobility * self.space.minus_laplacian(p)

    def rim_pressure(self, step: Step) -> np.ndarray | float:
        return step.rim.get("p", 0.0)

    def _volume(self, values: dict[str, np.ndarray]) -> Value:
        return sum(share * values[name] for name, share in self._volumes.items() if share)

    def _species_residual(
        self, row: int, species: Species, state: np.ndarray, flow: Flow, step: Step
    ) -> np.ndarray:
        c, rim_slope = state[row], step.rim.get(species.name, 0.0)
        residual = self.change(row, c, step)
        residual -= self.reaction(species, self.species(state), step.t) + self.source(species.name, step)
        if species.diffusivity:
            residual += self.diffusion(species, c)
            residual[self.space.rim] -= self.rim_flux(species, rim_slope)
        if species.advected:
            residual += self.advection(c, flow, rim_slope) + self.dilution(c, state, step)
        return residual

    def _fluid_residual(self, state: np.ndarray, step: Step) -> np.ndarray:
        residual = self.storage(state, step) + self.drainage(state[PRESSURE]) - self.source("p", step)
        residual[self.space.rim] = state[PRESSURE, self.space.rim] - self.rim_pressure(step)
        return residual

    def _diagonal(self, row: int, species: Species, state: np.ndarray, step: Step) -> np.ndarray:
        """How a species' residual at a node depends on its own value there, apart from transport."""
        c, values = state[row], self.species(state)
        nudge = 1e-7 * np.abs(c) + 1e-12
        nudged = self.reaction(species, values | {species.name: c + nudge}, step.t)
        diagonal = step.rate - (nudged - self.reaction(species, values, step.t)) / nudge
        if species.advected:
            drawn_in = self._drained_uptake * self._volumes[species.name]
            diagonal += self.dilution(np.ones_like(c), state, step) - step.rate * drawn_in * c
        return diagonal
