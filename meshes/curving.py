"""Bending straight simplices onto a domain's true boundary."""

from dataclasses import dataclass
from itertools import combinations, product

import basix
import numpy as np
from numpy.polynomial import legendre

from tumor_model.domains import Domain
from tumor_model.domains.rules import unique_rows

CELLS = {1: basix.CellType.interval, 2: basix.CellType.triangle, 3: basix.CellType.tetrahedron}
NEAR_INVERSION = 0.03  # of a cell's least Jacobian over its greatest


@dataclass(frozen=True)
class CurvedCells:
    nodes: np.ndarray
    cells: np.ndarray  # each cell's nodes, in the order of `lagrange`
    bent: np.ndarray  # the cells that are not straight, and for each of them:
    gaps: np.ndarray  # how far it strays from the boundary
    evenness: np.ndarray  # its least Jacobian over its greatest, below 0 if it is folded


def lagrange(dimension: int, degree: int) -> basix.finite_element.FiniteElement:
    return basix.create_element(
        basix.ElementFamily.P, CELLS[dimension], degree, basix.LagrangeVariant.equispaced
    )


def part_of(domain: Domain, facets: np.ndarray) -> np.ndarray:
    """For boundary facets, given as (facets, vertices, dimension): the index of each one's part."""
    if len(domain.parts) == 1:
        return np.zeros(len(facets), int)
    points = facets.reshape(-1, domain.dimension)
    gaps = [domain.distance(points, part).reshape(facets.shape[:2]).max(axis=1) for part in domain.parts]
    # A part of a single facet has all of its vertices on its neighbours too, so the middle breaks ties.
    ties = [domain.distance(facets.mean(axis=1), part) for part in domain.parts]
    return np.argmin(np.array(gaps) + 1e-6 * np.array(ties), axis=0)


def never_inverted(
    domain: Domain, vertices: np.ndarray, cells: np.ndarray, mesh: CurvedCells, degree: int
) -> CurvedCells:
    """`mesh`, in which any cell that bending all but inverts is left straight. Its gap shows the price."""
    straight = np.zeros(len(vertices), bool)
    while not straight[corners := cells[mesh.bent[mesh.evenness < NEAR_INVERSION]]].all():
        straight[corners] = True
        mesh = curved(domain, vertices, cells, degree, straight)
    return mesh


def curved(
    domain: Domain, vertices: np.ndarray, cells: np.ndarray, degree: int, straight: np.ndarray | None = None
) -> CurvedCells:
    """Move the nodes of boundary edges, then of boundary faces, and carry each move into the cells.

    Those that join two of the vertices marked `straight` are not moved.
    """
    dimension, element = domain.dimension, lagrange(domain.dimension, degree)
    cells = np.sort(cells, axis=1)  # so that all cells see a shared edge or face the same way round
    facets = outer_facets(cells)
    parts = part_of(domain, vertices[facets])
    on_part = {part: facets[parts == domain.parts.index(part)] for part in domain.curved_parts}
    vertices = vertices.copy()
    for part, own in on_part.items():
        vertices[np.unique(own)] = domain.nearest(vertices[np.unique(own)], part)

    weights = _barycentric(np.asarray(element.points))
    places, gaps, bent = weights @ vertices[cells], np.zeros(len(cells)), np.zeros(len(cells), bool)
    probes = np.asarray(
        basix.create_lattice(CELLS[dimension], 2 * degree, basix.LatticeType.equispaced, True)
    )
    values, *slopes = np.asarray(element.tabulate(1, probes))[..., 0]
    for count, (part, own) in product(range(2, dimension + 1), on_part.items()):
        known = np.concatenate([own[:, list(pick)] for pick in combinations(range(dimension), count)])
        for entity in map(list, combinations(range(dimension + 1), count)):
            touching = np.flatnonzero(_among(cells[:, entity], known))
            bent[touching] = True
            inner = _on(weights, entity) & (weights[:, entity] > 1e-9).all(axis=1)
            if inner.any() and touching.size:
                start = places[touching][:, inner]
                if count == 2:
                    target = _along_arc(domain, part, vertices[cells[touching][:, entity]], start)
                else:
                    target = domain.nearest(start.reshape(-1, dimension), part).reshape(start.shape)
                if straight is not None:
                    kept = straight[cells[touching][:, entity]].sum(axis=1) > 1
                    target[kept] = start[kept]
                bubbles = _bubbles(weights[:, entity], degree)
                places[touching] += bubbles @ np.linalg.inv(bubbles[inner]) @ (target - start)
            if count == dimension and touching.size:
                between = values[_on(_barycentric(probes), entity)] @ places[touching]
                strays = domain.distance(between.reshape(-1, dimension), part).reshape(touching.size, -1)
                gaps[touching] = np.maximum(gaps[touching], strays.max(axis=1))

    numbers = _node_numbers(cells, np.rint(degree * weights).astype(int))
    nodes = np.empty((numbers.max() + 1, dimension))
    nodes[numbers] = places
    return CurvedCells(
        nodes, numbers, np.flatnonzero(bent), gaps[bent], _evenness(np.array(slopes), places[bent])
    )


def _along_arc(domain: Domain, part: str, ends: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """An edge's inner nodes, evenly spaced along the boundary: polynomials fit an arc best by its length."""
    degree = inner.shape[1] + 1
    even = np.linspace(-1, 1, degree + 1)
    basis = np.linalg.inv(legendre.legvander(even, degree))
    slope = legendre.legval(even, legendre.legder(basis)).T
    running = legendre.legval(even, legendre.legint(basis, lbnd=-1)).T
    for _ in range(3):
        inner = domain.nearest(inner.reshape(-1, domain.dimension), part).reshape(inner.shape)
        velocity = slope @ np.concatenate([ends[:, :1], inner, ends[:, 1:]], axis=1)
        speed = np.linalg.norm(velocity, axis=2, keepdims=True)
        length = running @ speed
        lag = length[:, -1:] * (even[:, None] + 1) / 2 - length
        inner = inner + (lag * velocity / speed)[:, 1:-1]
    return domain.nearest(inner.reshape(-1, domain.dimension), part).reshape(inner.shape)


def _bubbles(weights: np.ndarray, degree: int) -> np.ndarray:
    """Polynomials that vanish on every side of a cell that lacks the edge or face with these coordinates.

    A term of degree k in a move has size h^k on a cell of size h, and keeps its degree here. That is what
    curved cells need for the full order of convergence (Lenoir, SIAM J. Numer. Anal. 23, 1986).
    """
    count = weights.shape[1]
    along = weights[:, 1:] - weights[:, :1]
    powers = [power for power in product(range(degree), repeat=count - 1) if sum(power) <= degree - count]
    return weights.prod(axis=1, keepdims=True) * np.prod(along[:, None] ** np.array(powers), axis=2)


def _evenness(slopes: np.ndarray, places: np.ndarray) -> np.ndarray:
    evenness = []
    for batch in np.array_split(places, 1 + len(places) // 1000):
        jacobians = np.linalg.det(np.moveaxis(slopes[:, None] @ batch, 0, -1))
        jacobians *= np.sign(jacobians.sum(axis=1, keepdims=True))
        evenness.append(jacobians.min(axis=1) / jacobians.max(axis=1))
    return np.concatenate(evenness)


def _barycentric(points: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - points.sum(axis=1), points])


def _on(weights: np.ndarray, entity: list[int]) -> np.ndarray:
    return weights[:, entity].sum(axis=1) > 1 - 1e-9


def outer_facets(cells: np.ndarray) -> np.ndarray:
    facets, places = unique_rows(np.concatenate([np.delete(cells, i, axis=1) for i in range(cells.shape[1])]))
    return facets[np.bincount(places) == 1]


def _among(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    places = unique_rows(np.concatenate([rows, known]))[1]
    return np.isin(places[: len(rows)], places[len(rows) :])


def _node_numbers(cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A node is named by the vertices that it is a mean of, and by their shares in it."""
    names = np.sort(np.where(shares > 0, cells[:, None] * (shares.max() + 1) + shares, 0), axis=2)
    return unique_rows(names.reshape(-1, cells.shape[1]))[1].reshape(len(cells), -1)
