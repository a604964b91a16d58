"""The displacement that balances an isotropic stress s, from pressure and swelling, and a load.

    ∇·σ + f = 0,  σn = g    ⇒    ∫ σ : ε(w) = ∫ f·w + ∮ g·w    for every w

The other equations feel only ∇·u, and the part of it that s causes needs no solve. In a free disk
(λ + 2μ) ∇·u + s is harmonic, and the trace of σ is orthogonal to every harmonic function. So

    (λ + 2μ) ∇·u = −s − μ / (λ + μ) H s,    where H projects onto the harmonic functions.
"""

import numpy as np

from reference.rigid import RigidModes
from reference.spectral.condensation import CondensedSolver
from reference.spectral.spaces import NodalSpace
from tumor_model.library.tissue.scaling import NO_STRAIN, ScaledProblem


class Elasticity:
    """Vectors have a row for each component, one degree above the scalars, so that ∇·u is as accurate."""

    def __init__(self, problem: ScaledProblem, scalars: NodalSpace) -> None:
        self._problem, self._scalars = problem, scalars
        self.space = space = NodalSpace(scalars.mesh, scalars.degree + 1)
        case = problem.case
        (vector,) = (unknown for unknown in case.unknowns if unknown.vector)
        motions = case.free_motions(vector)(case.length_scale * np.c_[space.x, space.y]).transpose(0, 2, 1)
        self._rigid = RigidModes(motions.reshape(3, -1), (motions * space.mass).reshape(3, -1), space.total)

        # The stress is linear, so unit inputs give its coefficients.
        confined, _, lame = problem.stress((1.0, 0.0, 0.0), 0.0, 0.0)
        shear = (confined - lame) / 2
        self._pressure_stress = problem.stress(NO_STRAIN, 1.0, 0.0)[0]
        self._swelling_stress = problem.stress(NO_STRAIN, 0.0, 1.0)[0]
        self._confined, self._harmonic_share = confined, shear / (lame + shear)
        # ∇·u where a load is confined by the tissue around it.
        self.dilation_per_pressure = -self._pressure_stress / confined
        self.dilation_per_swelling = -self._swelling_stress / confined
        self._harmonics = _harmonics(scalars)

        xx, xy, yy = (space.stiffness(*axes) for axes in ((0, 0), (0, 1), (1, 1)))
        mixed = lame * xy + shear * xy.transpose(0, 2, 1)
        blocks = [[confined * xx + shear * yy, mixed], [mixed.transpose(0, 2, 1), confined * yy + shear * xx]]
        self._stiffness = CondensedSolver(space, 2)
        self._stiffness.factorise(np.block(blocks), self._springs())

    def dilation(self, stress: np.ndarray) -> np.ndarray:
        """∇·u under an isotropic stress."""
        amounts = self._scalars.total(self._harmonics @ (self._scalars.mass * stress))
        return -(stress + self._harmonic_share * amounts @ self._harmonics) / self._confined

    def dilation_under(self, force: np.ndarray) -> np.ndarray:
        ux, uy = self.displacement(force)
        divergence = self.space.slopes(ux)[0] + self.space.slopes(uy)[1]
        return self._scalars.averaged(self._scalars.resampled(divergence, self.space))

    def force_of(self, stress: np.ndarray) -> np.ndarray:
        """What an isotropic stress does to each node."""
        space = self.space
        weighted = space.weights * space.resampled(self._scalars.in_cells(stress), self._scalars)
        return -np.array([space.against_slopes(*(weighted * row)) for row in space.inverse])

    def displacement(self, force: np.ndarray) -> np.ndarray:
        """With zero mean and zero mean moment."""
        balanced = force.flatten()
        self._rigid.balance(balanced)
        u = self._stiffness.solve(balanced.reshape(2, -1)).ravel()
        self._rigid.remove(u)
        return u.reshape(2, -1)

    def pressure_stress(self, p: np.ndarray) -> np.ndarray:
        return self._pressure_stress * p

    def swelling_stress(self, swelling: np.ndarray) -> np.ndarray:
        return self._swelling_stress * swelling

    def load(self, t: float) -> np.ndarray | None:
        return self.body_force(t) + self.traction(t) if self._problem.case.forcing else None

    def body_force(self, t: float) -> np.ndarray:
        f = self._problem.sources(self.space.x, self.space.y, t)
        return self.space.mass * np.array([f["ux"], f["uy"]])

    def traction(self, t: float) -> np.ndarray:
        space, rim = self.space, self.space.rim
        g = self._problem.rim_data(space.x[rim], space.y[rim], t)
        force = np.zeros((2, space.size))
        force[:, rim] = space.rim_mass * np.array([g["ux"], g["uy"]])
        return force

    def _springs(self) -> np.ndarray:
        """Three springs make the matrix regular. A balanced load leaves them slack, so they add no error."""
        reach = self.space.x + self.space.y  # the mesh has one vertex at each end of this diagonal
        near, far = (side == self.space.largest(side) for side in (-reach, reach))
        return np.array([near, near | far], float)


def _harmonics(space: NodalSpace) -> np.ndarray:
    """Orthonormal rows that span the harmonic polynomials, with over four nodes a wave along the rim.

    The nodes' quadrature would take a shorter wave for the pattern of the cells, and spoil the whole field.
    """
    powers = np.vander(space.x + 1j * space.y, int(space.total(np.array(len(space.rim)))) // 4, True).T
    rows = np.r_[powers.real, powers.imag[1:]]
    rows[np.abs(rows) < 1e-30] = 0  # arithmetic on the smallest floats is a hundred times slower
    return np.linalg.inv(np.linalg.cholesky(space.total(rows * space.mass @ rows.T))) @ rows
