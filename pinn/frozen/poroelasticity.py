"""The mechanical block. It is linear, so its operators are formed once, harmonic by harmonic."""

from typing import NamedTuple

import numpy as np

from pinn import residuals
from pinn.frozen.features import SpatialBasis, apply, displacement_jets, scalar_jet
from tumor_model.equations.arithmetic import Named, Value
from tumor_model.library.tissue.scaling import ScaledProblem

ZERO = Named(value=0.0, x=0.0, y=0.0, xx=0.0, xy=0.0, yy=0.0)


class Operators(NamedTuple):
    """Matrices for each harmonic. The first three give the displacement that balances the forces."""

    by_swelling: Value
    by_swelling_slope: Value
    by_pressure: Value
    content_by_displacement: Value
    content_by_pressure: Value  # with the displacement that this pressure causes
    outflow: Value


class Poroelasticity:
    def __init__(self, problem: ScaledProblem, space: SpatialBasis) -> None:
        self._problem, self._points = problem, space.training
        self._profiles = space.profiles(self._points.r)
        self._rim = (self._points.area == 0).astype(float)
        *parts, responses = map(np.array, zip(*map(self._harmonic, range(space.harmonics)), strict=True))
        self.operators, self._responses = Operators(*parts), responses

    def forced_displacement(self, times: np.ndarray) -> np.ndarray:
        """The weights of the displacement that body forces and tractions cause, at a column of times."""
        points = self._points
        sources = self._problem.sources(points.x, points.y, times)
        rim = self._problem.rim_data(points.x[..., -1:], points.y[..., -1:], times)
        load = (sources["ux"] + 1j * sources["uy"]) * points.area + (rim["ux"] + 1j * rim["uy"]) * self._rim
        load *= (points.x - 1j * points.y) / points.r  # radial + i tangential
        analysis = points.analysis[0::2] - 1j * points.analysis[1::2]
        amplitudes = np.concatenate(
            [np.tensordot(analysis, side, 1) for side in (load, load.conj())], axis=-1
        )
        return apply(np.stack([amplitudes.real, -amplitudes.imag], axis=1), self._responses)

    def _harmonic(self, m: int) -> tuple[np.ndarray, ...]:
        problem, points = self._problem, self._points
        ux, uy = displacement_jets(self._profiles, points.r, m)
        p = scalar_jet(self._profiles, points.r, m)
        # Unbalanced forces are held as (radial + i tangential, radial − i tangential), both real.
        tests = np.concatenate([ux.value + 1j * uy.value, ux.value - 1j * uy.value], axis=1).real.T

        def unbalanced(ux: Named, uy: Named, p: Named, swelling: Named) -> np.ndarray:
            inside = residuals.force_balance(problem, ux, uy, p, swelling)
            outside = residuals.traction(problem, ux, uy, p, swelling, (1.0, 0.0))
            along, across = (self._rim * b - points.area * a for a, b in zip(inside, outside, strict=True))
            return np.concatenate([along + 1j * across, along - 1j * across], axis=-1).real

        stiffness = unbalanced(ux, uy, ZERO, ZERO) @ tests
        rigid = self._rigid_motion(m)
        response = np.linalg.solve((stiffness + np.outer(rigid, rigid)).T, tests.T).T

        def pointwise(swelling: Named) -> np.ndarray:
            return -np.add(*np.split(unbalanced(ZERO, ZERO, ZERO, swelling)[:, None] * response, 2))

        by_pressure = -unbalanced(ZERO, ZERO, p, ZERO) @ response
        tested = (points.value[m] * points.area).T

        def fluid(rate: Value = 0.0, laplacian: Value = 0.0, dilation_rate: Value = 0.0) -> np.ndarray:
            return (
                residuals.fluid_balance(problem, Named(t=rate, laplacian=laplacian), dilation_rate) @ tested
            )

        by_displacement = fluid(dilation_rate=points.dilation[m])
        return (
            pointwise(Named(value=1.0, x=0.0, y=1j * m / points.r)),
            pointwise(Named(value=0.0, x=1.0, y=0.0)),
            by_pressure,
            by_displacement,
            fluid(rate=points.value[m]) + by_pressure @ by_displacement,
            fluid(laplacian=points.laplacian[m]),
            response,
        )

    def _rigid_motion(self, m: int) -> np.ndarray:
        """Its weights: rotation belongs to harmonic 0 and translation to 1. Penalising them removes both."""
        constant, linear = (self._profiles[0, q] @ (self._points.area * self._points.r**q) for q in (0, 1))
        return {0: np.r_[linear, -linear], 1: np.r_[0 * constant, constant]}.get(
            m, np.zeros(2 * constant.size)
        )


def cartesian(displacement: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The displacement's weights as those of two scalar fields, ux and uy, with one more harmonic."""
    above, below = np.split(displacement[:, 0] - 1j * displacement[:, 1], 2, axis=-1)
    fields = []
    for up, down in ((above / 2, below / 2), (above / 2j, -below / 2j)):
        amplitudes = np.zeros((len(up) + 1, *up.shape[1:]), complex)
        amplitudes[1:] += up
        amplitudes[:-2] += down[1:]
        amplitudes[1] += down[0].conj()
        fields.append(np.stack([amplitudes.real, -amplitudes.imag], axis=1))
    return fields[0], fields[1]
