"""Curved quadrilaterals, and polynomials on them as Legendre series over the square [−1, 1]²."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre
from scipy.spatial import KDTree

from tumor_model.domains.rules import Rule, product
from tumor_model.runs.representations import Derivative, groups

SIDE_MIDDLES = np.array([[-1.0, 0.0], [1.0, 0.0], [0.0, -1.0], [0.0, 1.0]])
SEEDS_PER_SIDE = 12
NEWTON_REACH = 1.2  # further out, the map of a thin cell means nothing
NEWTON_STEPS = 30
SETTLED = 1e-7  # Newton's next step would be the square of this
SIDE_SLACK = 1e-8

Sampler = Callable[[np.ndarray], np.ndarray]  # from coefficients [cell, i, j, m] to values [point, m]


def legendre_table(local: np.ndarray, degree: int, slope_axis: int | None = None) -> np.ndarray:
    """P_i(ξ) P_j(η), or its slope along one axis, with a row for each point."""
    factors = [legendre.legvander(coordinate, degree) for coordinate in local.T]
    if slope_axis is not None:
        factors[slope_axis] = factors[slope_axis][:, :-1] @ legendre.legder(np.eye(degree + 1))
    return np.einsum("pi,pj->pij", *factors, order="C").reshape(len(local), (degree + 1) ** 2)


class CellMaps:
    """`maps[cell, i, j]` is the coefficient of P_i(ξ) P_j(η) in that cell's x + iy."""

    def __init__(self, maps: np.ndarray) -> None:
        self.maps = maps
        self.degree = maps.shape[1] - 1

    def positions(self, local: np.ndarray) -> np.ndarray:
        """x + iy of the same local points in every cell."""
        return self.maps.reshape(len(self.maps), -1) @ legendre_table(local, self.degree).T

    def rule(self, nodes: int) -> Rule:
        """A Gauss rule with so many nodes along each side of every cell."""
        local, weights = product([legendre.leggauss(nodes)] * 2)
        flat = self.maps.reshape(len(self.maps), -1)
        along, across = (flat @ legendre_table(local, self.degree, axis).T for axis in (0, 1))
        points = self.positions(local).ravel()
        return np.c_[points.real, points.imag], (np.abs((along.conj() * across).imag) * weights).ravel()

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cell and local coordinates of each x + iy. Points just past the boundary get its cell."""
        tree, seeds = self._seeds
        cells, seed = np.divmod(tree.query(np.c_[points.real, points.imag])[1], len(seeds))
        local = seeds[seed]
        moving = np.arange(points.size)
        # Among thin cells the nearest seed can lie in another cell, so walk across sides.
        for _ in range(len(self.maps)):
            local[moving] = found = self._invert(cells[moving], local[moving], points[moving])
            beyond = self._neighbours[cells[moving]]
            excess = np.where(beyond >= 0, found @ SIDE_MIDDLES.T - 1, 0)
            leaves = excess.max(axis=1) > SIDE_SLACK
            moving = moving[leaves]
            if not moving.size:
                break
            cells[moving], local[moving] = beyond[leaves, excess[leaves].argmax(axis=1)], 0
        return cells, local

    def sampler(self, points: np.ndarray, derivative: Derivative) -> Sampler:
        """For values, or x or y slopes, at each x + iy."""
        cells, local = self.locate(points)
        by_cell = list(groups(cells))

        @cache
        def tables(degree: int) -> list[np.ndarray]:
            if derivative in ("x", "y"):
                _, along, across = self._map(cells, local)
                rates = _in_frame(1 if derivative == "x" else 1j, along, across)
                table = rates[:, :1] * legendre_table(local, degree, 0)
                table += rates[:, 1:] * legendre_table(local, degree, 1)
            else:
                table = legendre_table(local, degree)
            return [table[rows] for _, rows in by_cell]

        def sample(coefficients: np.ndarray) -> np.ndarray:
            flat = coefficients.reshape(len(coefficients), -1, coefficients.shape[-1])
            values = np.empty((points.size, flat.shape[-1]))
            # A dense product for each cell is quicker than one sparse product.
            for (cell, rows), table in zip(by_cell, tables(coefficients.shape[1] - 1), strict=True):
                values[rows] = table @ flat[cell]
            return values

        return sample

    def _map(self, cells: np.ndarray, local: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x + iy and its slopes by ξ and η."""
        first, second = (legendre.legvander(coordinate, self.degree) for coordinate in local.T)
        slope = legendre.legder(np.eye(self.degree + 1))
        result = np.empty((3, cells.size), dtype=complex)
        for cell, rows in groups(cells):
            a, b = first[rows], second[rows]
            collapsed = a @ self.maps[cell]
            result[0, rows] = np.einsum("pj,pj->p", collapsed, b)
            result[1, rows] = np.einsum("pj,pj->p", a[:, :-1] @ (slope @ self.maps[cell]), b)
            result[2, rows] = np.einsum("pj,pj->p", collapsed, b[:, :-1] @ slope)
        return result[0], result[1], result[2]

    def _invert(self, cells: np.ndarray, local: np.ndarray, points: np.ndarray) -> np.ndarray:
        active = np.arange(cells.size)
        for _ in range(NEWTON_STEPS):
            if not active.size:
                break
            old = local[active]
            position, along, across = self._map(cells[active], old)
            step = _in_frame(points[active] - position, along, across)
            local[active] = new = np.clip(old + step, -NEWTON_REACH, NEWTON_REACH)
            active = active[np.abs(new - old).max(axis=1) > SETTLED]
        return local

    @cached_property
    def _seeds(self) -> tuple[KDTree, np.ndarray]:
        line = (2 * np.arange(SEEDS_PER_SIDE) + 1) / SEEDS_PER_SIDE - 1
        local = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
        points = self.positions(local).ravel()
        return KDTree(np.c_[points.real, points.imag]), local

    @cached_property
    def _neighbours(self) -> np.ndarray:
        """The cell across each side, or −1 on the boundary."""
        middles = self.positions(SIDE_MIDDLES).ravel()
        tree = KDTree(np.c_[middles.real, middles.imag])
        one, other = tree.query_pairs(1e-11, output_type="ndarray").T
        neighbours = np.full(middles.size, -1)
        neighbours[one], neighbours[other] = other // 4, one // 4
        return neighbours.reshape(-1, 4)


def _in_frame(vector: complex | np.ndarray, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The real (a, b) with vector = a along + b across."""
    area = (along.conj() * across).imag
    return np.c_[(np.conj(vector) * across).imag / area, (along.conj() * vector).imag / area]
