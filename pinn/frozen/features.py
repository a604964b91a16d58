"""The network's orthonormal features, evaluated at training points and at unseen points.

Weights have the shape (harmonic, cos or sin, time, feature). Times the features they give profiles,
(harmonic, cos or sin, time, radius), which the harmonics turn into grids, (angle, time, radius).
The last radius is the rim. The angle's own axes are used for derivatives: x is radial, y tangential.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pinn.frozen.architecture import ANGLES_A_HARMONIC, RADII
from tumor_model.domains.polar import gauss_panels
from tumor_model.equations.arithmetic import Named, Value
from tumor_model.runs.representations.layers import RadialLayer, TimeLayer, centre_power, harmonics

SMALLEST_SINGULAR_VALUE = 1e-10


class PolarGrid(NamedTuple):
    """A product of radii and angles, with the features on it."""

    r: Value
    area: Value  # quadrature weights r dr; zero at the rim
    x: Value  # (angle, 1, radius)
    y: Value
    value: Value  # (harmonic, feature, radius)
    slope: Value
    laplacian: Value
    dilation: Value  # of the displacement's features, which are twice as many
    waves: Value  # (angle, harmonic × 2)
    turned_waves: Value  # their derivatives by the angle
    analysis: Value  # the inverse of `waves`


class SpatialBasis:
    """The radial layer followed by an SVD layer, which makes each harmonic's features orthonormal."""

    def __init__(self, layer: RadialLayer, count: int, cuts: ArrayLike = ()) -> None:
        """Panels of points also end at the radii `cuts`."""
        self.layer, self.harmonics = layer, count
        edges = np.r_[0, layer.centres[layer.centres < 1], 1]
        # Orthonormal features oscillate fastest at the ends, like orthogonal polynomials.
        edges = np.unique(np.r_[edges, cuts, edges[1] / 3, 1 - (1 - edges[-2]) * np.array([0.05, 0.3])])
        r, dr = gauss_panels(edges, 3)
        layers = []
        for power in range(4):
            weighted = layer(r) * (r**power * np.sqrt(r * dr))[:, None]
            size = np.linalg.norm(weighted, axis=0)
            _, singular, directions = np.linalg.svd(weighted / size, full_matrices=False)
            kept = singular > SMALLEST_SINGULAR_VALUE * singular[0]
            layers.append(directions[kept] / singular[kept, None] / size)
        self.width = min(map(len, layers))
        self._svd_layers = np.array([rows[: self.width] for rows in layers])
        self.training = self._points(r, dr, angles=round(ANGLES_A_HARMONIC * count) + 2, turn=0.0)
        self.unseen = self._points(*gauss_panels(edges, 2), angles=3 * count + 10, turn=0.382)

    @property
    def decay_rates(self) -> np.ndarray:
        """How fast unit diffusion damps what is too fine to represent, along and across the unseen radii."""
        r, centres = self.unseen.r, self.layer.centres
        return np.array([np.pi / np.interp(r, centres, np.gradient(centres)), self.harmonics / r]) ** 2

    def squares(self, grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Mean squares on the unseen points, at RADII within the harmonics and then one beyond them.

        There is a row for each of the `weights`, whose shape is (row, within or beyond, radius).
        """
        points = self.unseen
        within = to_grid(to_profiles(grid, points), points)
        radial = np.mean(within**2, axis=(0, 1)) * weights[:, 0]
        angular = np.mean((grid - within) ** 2, axis=(0, 1)) * weights[:, 1]
        by_panel = radial[:, :-1].reshape(len(weights), -1, 2).mean(axis=2).repeat(2, axis=1)
        return np.c_[[np.interp(RADII, points.r[:-1], row) for row in by_panel], 2 * angular @ points.area]

    def raw_weights(self, weights: np.ndarray) -> np.ndarray:
        """Fold the SVD layer into the output layer."""
        return weights @ self._svd_layers[centre_power(np.arange(len(weights)))][:, None]

    def profiles(self, r: np.ndarray) -> np.ndarray:
        """Shape (derivative order 0 to 2, centre power 0 to 3, feature, radius)."""
        value, slope, bend = (self._svd_layers @ self.layer(r, order).T for order in range(3))
        q = np.arange(4)[:, None, None]
        return r**q * np.array(
            [value, slope + q * value / r, bend + 2 * q * slope / r + q * (q - 1) * value / r**2]
        )

    def _points(self, r: np.ndarray, dr: np.ndarray, angles: int, turn: float) -> PolarGrid:
        r, area = np.r_[r, 1], np.r_[r * dr, 0]
        m = np.arange(self.harmonics)
        profiles = self.profiles(r)
        value, slope, bend = profiles[:, centre_power(m)]
        laplacian = bend + slope / r - m[:, None, None] ** 2 * value / r**2
        displacements = (displacement_jets(profiles, r, harmonic) for harmonic in range(self.harmonics))
        dilation = np.array([(ux.x + uy.y).real for ux, uy in displacements])
        angle = 2 * np.pi * (np.arange(angles) + turn) / angles
        waves, turned = (harmonics(angle, m.size, order).reshape(angles, -1) for order in (0, 1))
        analysis = waves.T * np.repeat(np.where(m == 0, 1, 2), 2)[:, None] / angles
        x, y = (side(angle)[:, None, None] * r for side in (np.cos, np.sin))
        return PolarGrid(r, area, x, y, value, slope, laplacian, dilation, waves, turned, analysis)


def scalar_jet(profiles: np.ndarray, r: np.ndarray, m: int) -> Named:
    """The features of exp(i m θ) and their derivatives, on the ray θ = 0."""
    value, slope, bend = profiles[:, centre_power(np.array(abs(m)))]
    return Named(
        value=value,
        x=slope,
        y=1j * m * value / r,
        xx=bend,
        xy=1j * m * (slope - value / r) / r,
        yy=(slope - m**2 * value / r) / r,
    )


def displacement_jets(profiles: np.ndarray, r: np.ndarray, m: int) -> tuple[Named, Named]:
    """The displacements that couple to harmonic m: ux + i uy has harmonic m + 1, and ux − i uy has m − 1."""
    above, below = (vars(scalar_jet(profiles, r, m + step)) for step in (1, -1))
    ux = Named(**{key: np.concatenate([above[key], below[key]]) / 2 for key in above})
    uy = Named(**{key: np.concatenate([above[key], -below[key]]) / 2j for key in above})
    return ux, uy


class TimeBasis:
    """The time layer's training times and unseen times, and the eigenvectors of d/ds on it."""

    def __init__(self, layer: TimeLayer) -> None:
        self.layer, self.nodes, self.matrix = layer, layer.nodes, layer.from_nodes
        self.training = self.nodes[1:]
        self.unseen = (self.nodes[1:] + self.nodes[:-1]) / 2
        eigenvalues, vectors = np.linalg.eig(self.matrix(self.training, 1)[:, 1:])
        upper = eigenvalues.imag > 0  # the others are their conjugates
        self.shifts, self.from_shifts, self.to_shifts = (
            eigenvalues[upper],
            vectors[:, upper],
            np.linalg.inv(vectors)[upper],
        )


def apply(weights: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Multiply the last axis by each harmonic's matrix."""
    return weights @ matrices[:, None]


def to_grid(profiles: np.ndarray, points: PolarGrid) -> np.ndarray:
    return np.tensordot(points.waves, profiles.reshape(-1, *profiles.shape[2:]), 1)


def to_profiles(grid: np.ndarray, points: PolarGrid) -> np.ndarray:
    return np.tensordot(points.analysis, grid, 1).reshape(-1, 2, *grid.shape[1:])


def fit(grid: np.ndarray, points: PolarGrid) -> np.ndarray:
    """The least-squares weights of values on the training points."""
    return apply(to_profiles(grid, points) * points.area, points.value.mT)
