"""Meshing a domain again, finer in places, until its curved cells are sound and close to the boundary."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from meshes import faceted, interval, outline, restricted, straight
from meshes.curving import CurvedCells, curved, never_inverted
from meshes.session import in_fresh_gmsh
from meshes.sizing import Scattered, Size, SizeTree, size_tree
from meshes.splitting import split_flat_cells
from tumor_model.domains import Domain, Mask, Mesh, Outline
from tumor_model.errors import SolverError

log = logging.getLogger(__name__)

WIDEST_ANGLE = 0.6  # radians of a curve in one cell: at degree 4 it then strays by under 1e-6 of the radius
LEAST_EVENNESS = 0.15  # a Jacobian that varies more than this within a cell costs accuracy
ATTEMPTS = 12  # each halves the folded cells, so these reach the narrowest gap that a domain allows
# Among so many curved cells, each new mesh has some new poor ones. So this share of them is put up with,
# and after each attempt a wider gap. It is returned, and enters a solution's estimate.
MANY_CURVED, FEW_POOR = 1500, 0.01
MENDINGS = 7  # each mends about two thirds of the folded cells
KNOT_TOLERANCE = 1e-6  # decides where a spline's knots become vertices, if no tolerance is given


def fitted(
    domain: Domain,
    size: Size,
    degree: int,
    tolerance: float | None,
    most_cells: int,
    asked: Sequence[Scattered] = (),
) -> tuple[np.ndarray, np.ndarray, float]:
    """Nodes, cells, and the gap to the boundary over the domain's size: the largest, or of many the usual."""
    caps = _joined([_feature_sizes(domain), *asked])
    for attempt in range(ATTEMPTS):
        tree = size_tree(domain, size, caps, most_cells)
        if domain.dimension == 1:
            return *interval.divide(domain, tree), 0.0
        vertices, cells = in_fresh_gmsh(
            straight.simplices, domain, _solid(domain, tree), tree, tolerance or KNOT_TOLERANCE
        )
        if not domain.curved_parts:
            return vertices, cells, 0.0
        mesh = _unfolded(domain, vertices, cells, degree)
        excess = mesh.gaps / (domain.size * (tolerance or np.inf))
        folded = mesh.evenness < LEAST_EVENNESS
        if excess.max() <= 1 and not folded.any():
            return mesh.nodes, mesh.cells, float(mesh.gaps.max() / domain.size)
        log.debug("%d cells: %d stray and %d fold", len(mesh.cells), np.sum(excess > 1), folded.sum())
        if len(excess) > MANY_CURVED and np.mean(folded | (excess > 1)) < FEW_POOR:
            eased = never_inverted(domain, mesh.nodes, mesh.cells[:, : domain.dimension + 1], mesh, degree)
            if (gap := _usual_gap(eased) / domain.size) <= max(1, attempt) * (tolerance or np.inf):
                return eased.nodes, eased.cells, gap
        # The gap falls as the size to the power degree + 1. Cells that only just pass are refined as well.
        shrink = np.minimum(0.8 * np.maximum(excess, 1e-30) ** (-1 / (degree + 1)), np.where(folded, 0.5, 1))
        corners = mesh.nodes[mesh.cells[mesh.bent[shrink < 1], : domain.dimension + 1]]
        # gmsh follows sizes only roughly, so a request that did not suffice is made more firmly.
        caps = _joined([caps, _shrunk(domain, corners, 0.85 ** (attempt + 1) * shrink[shrink < 1])])
    fault = "fold over" if folded.any() else f"stray from the boundary by {mesh.gaps.max() / domain.size:.1g}"
    raise SolverError(
        f"cells of degree {degree} in {domain.phrase} still {fault} after {ATTEMPTS} refinements"
    )


def _usual_gap(mesh: CurvedCells) -> float:
    """What an L2 error feels: the root mean square of the cells' largest gaps, by their area."""
    dimension = mesh.nodes.shape[1]
    areas = np.ptp(mesh.nodes[mesh.cells[mesh.bent]], axis=1).mean(axis=1) ** (dimension - 1) * (
        mesh.gaps > 0
    )
    return float(np.sqrt(np.average(mesh.gaps**2, weights=areas)))


def _unfolded(domain: Domain, vertices: np.ndarray, cells: np.ndarray, degree: int) -> CurvedCells:
    """Each new mesh has new flat cells, so those that can be mended in place are."""
    mesh = curved(domain, vertices, cells, degree)
    for _ in range(MENDINGS if domain.dimension == 3 else 0):  # in the plane they are rare
        count, folded = len(cells), mesh.bent[mesh.evenness < LEAST_EVENNESS]
        vertices, cells = split_flat_cells(vertices, cells, folded)
        if len(cells) == count:
            break
        mesh = curved(domain, vertices, cells, degree)
        if np.sum(mesh.evenness < LEAST_EVENNESS) > folded.size:
            break
    return mesh


def _shrunk(domain: Domain, corners: np.ndarray, shrink: np.ndarray) -> Scattered:
    """Smaller sizes all along the boundary edges of these cells."""
    gaps = domain.distance(corners.reshape(-1, domain.dimension)).reshape(corners.shape[:2])
    on_boundary = gaps < 1e-3 * np.ptp(corners, axis=1).max(axis=1, keepdims=True)
    first, second = np.triu_indices(corners.shape[1], 1)
    cell, edge = np.nonzero(on_boundary[:, first] & on_boundary[:, second])
    start, end = corners[cell, first[edge]], corners[cell, second[edge]]
    shares = np.linspace(0, 1, 9)[:, None, None]
    points = domain.nearest((start + shares * (end - start)).reshape(-1, domain.dimension))
    return points, np.tile(np.maximum(shrink[cell], 1 / 8) * np.linalg.norm(end - start, axis=1), shares.size)


def _solid(domain: Domain, tree: SizeTree) -> faceted.Faceted | None:
    if isinstance(domain, Mask | Mesh) and domain.curved_parts:
        return faceted.Faceted(*restricted.boundary_facets(domain, tree))
    return faceted.Faceted(*domain.surface[:3]) if isinstance(domain, Mesh) else None


def _feature_sizes(domain: Domain) -> Scattered:
    if isinstance(domain, Mask | Mesh) and domain.curved_parts:
        return restricted.feature_sizes(domain)
    if isinstance(domain, Mesh):
        return faceted.corner_sizes(domain)
    caps: list[Scattered] = [(np.empty((0, domain.dimension)), np.empty(0))]
    for patch in (patch for part in domain.curved_parts for patch in domain.patches[part]):
        points, normals, _ = patch.rule(patch.measure ** (1 / (domain.dimension - 1)) / 64)
        apart, neighbour = (found[:, 1] for found in KDTree(points).query(points, k=2))
        curvature = np.linalg.norm(normals - normals[neighbour], axis=1) / apart
        caps.append((points, WIDEST_ANGLE / np.maximum(curvature, 1 / domain.size)))
    if isinstance(domain, Outline) and not domain.smooth:
        caps.append(outline.corner_sizes(domain))
    return _joined(caps)


def _joined(caps: list[Scattered]) -> Scattered:
    points, sizes = zip(*caps, strict=True)
    return np.concatenate(points), np.concatenate(sizes)
