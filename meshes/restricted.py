"""Segments or triangles on a smooth boundary, as coarse as its shape allows.

In a Delaunay triangulation of points on the boundary, they part the cells centred inside from those centred
outside, so they always close and never cross. Points are added until they also follow the boundary
(Boissonnat and Oudot, Graphical Models 67, 2005).
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import Delaunay, KDTree

from meshes.sizing import Scattered, SizeTree
from tumor_model.domains import Domain, Mask, Mesh
from tumor_model.domains.facets import scaled_normals, unit
from tumor_model.domains.shells import groups, ridges
from tumor_model.errors import SolverError

# An edge over the radius of the largest ball that touches the boundary there. Longer ones can bridge a gap.
LONGEST_EDGE = 1.2
APART, WIDEST = 0.72, 0.85  # over the wanted size: the first points' least distance, and a facet's radius
STEEPEST = np.radians(50)  # between a facet and the boundary at its corners
MOST_SURVEYED = 100_000
MOST_ROUNDS, SMOOTHINGS = 60, 4


def feature_sizes(domain: Mask | Mesh) -> Scattered:
    """Sizes that resolve tight bends, thin parts and narrow gaps."""
    points, normals = _survey(domain)
    tree, radii = KDTree(points), []
    floor = 1.5 * np.median(tree.query(points, k=2)[0][:, 1])
    for side in normals, -normals:
        radius, active = np.full(len(points), domain.size / 6), np.arange(len(points))
        while active.size:  # shrink each ball to pass through the point that lies deepest in it
            reach, found = tree.query(points[active] + radius[active, None] * side[active], eps=0.02)
            chords = points[found] - points[active]
            height = np.sum(chords * side[active], axis=1)
            smaller = (reach < 0.95 * radius[active]) & (radius[active] > floor) & (height > 0)
            active = active[smaller]
            radius[active] = np.sum(chords[smaller] ** 2, axis=1) / (2 * height[smaller])
        radii.append(radius)
    return points, LONGEST_EDGE * np.maximum(np.minimum(*radii), floor)


def boundary_facets(domain: Mask | Mesh, tree: SizeTree) -> tuple[np.ndarray, np.ndarray]:
    """Vertices on the boundary, and facets that face outwards."""
    corners = KDTree(tree.corners.reshape(-1, domain.dimension))

    def wanted(points: np.ndarray) -> np.ndarray:
        return tree.sizes.ravel()[corners.query(points)[1]]

    points = _survey(domain)[0]
    random = np.random.default_rng(0)  # points of a lattice share circles, which Delaunay cannot decide
    points = points + 0.02 * wanted(points)[:, None] * random.normal(size=points.shape)
    points = domain.nearest(_thinned(points, APART * wanted(points)))
    points, cells = _refined(domain, points, wanted, 0.9 * WIDEST)
    for _ in range(SMOOTHINGS):
        points = domain.nearest(_centred(points, cells, wanted))
    return _refined(domain, points, wanted, WIDEST)


def _survey(domain: Mask | Mesh) -> tuple[np.ndarray, np.ndarray]:
    return domain.boundary_samples(min(len(domain.surface.cells), MOST_SURVEYED))


def _thinned(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Some of the points, none within the radius of an earlier one."""
    tree, free, kept = KDTree(points), np.ones(len(points), bool), []
    for index in range(len(points)):
        if free[index]:
            kept.append(index)
            free[tree.query_ball_point(points[index], radii[index])] = False
    return points[kept]


def _centred(points: np.ndarray, cells: np.ndarray, wanted: Callable) -> np.ndarray:
    """Each vertex moved to the middle of its facets, drawn towards those that are too large."""
    middles = points[cells].mean(axis=1)
    weights = np.linalg.norm(scaled_normals(points[cells]), axis=1) / wanted(middles) ** cells.shape[1]
    sums = np.zeros((len(points), cells.shape[1] + 1))
    np.add.at(sums, cells, (weights[:, None] * np.c_[middles, np.ones(len(cells))])[:, None])
    return sums[:, :-1] / sums[:, -1:]


def _refined(
    domain: Mask | Mesh, points: np.ndarray, wanted: Callable, widest: float
) -> tuple[np.ndarray, np.ndarray]:
    (patch,) = domain.surface.patches if isinstance(domain, Mesh) else [domain.surface]
    random, most = np.random.default_rng(0), 1000 + 30 * len(points)
    for _ in range(MOST_ROUNDS):
        cells, centres = _restricted(domain, points)
        radii = np.linalg.norm(centres - points[cells[:, 0]], axis=1)
        facing = np.einsum("fd,fvd->fv", unit(scaled_normals(points[cells])), patch.normals(points)[cells])
        steep = (facing.min(axis=1) < np.cos(STEEPEST)) & (radii > 0.1 * wanted(centres))
        faulty = (radii > widest * wanted(centres)) | steep | _pinched(cells)
        lonely = np.setdiff1d(np.arange(len(points)), cells)
        if not (faulty.any() or lonely.size):
            return points, cells
        order = np.flatnonzero(faulty)[np.argsort(-radii[faulty])]
        # A point that no facet uses lies on a part that the others have missed.
        reach = np.minimum(KDTree(points).query(points[lonely], k=2)[0][:, 1], wanted(points[lonely])) / 2
        beside = points[lonely] + reach[:, None] * unit(random.normal(size=(lonely.size, domain.dimension)))
        added = domain.nearest(np.vstack([centres[order], beside]))
        points = np.vstack([points, _thinned(added, np.r_[radii[order], reach / 2])])
        if len(points) > most:
            break
    place = ", ".join(f"{value:.4g}" for value in added[0])
    raise SolverError(
        f"the boundary of {domain.phrase} nearly touches itself at ({place}), where it cannot be meshed. "
        "Give the domain another smoothing"
    )


def _restricted(domain: Domain, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The facets, and for each the point of the boundary that is equally far from its vertices."""
    dimension, middle = domain.dimension, domain.bounds.mean(axis=0)
    far = 4.0 * np.vstack([np.eye(dimension), -np.eye(dimension)])
    delaunay = Delaunay(np.vstack([(points - middle) / domain.size, far]))
    planes = delaunay.equations  # of the cells, lifted onto a paraboloid
    centres = middle - domain.size * planes[:, :dimension] / (
        2 * delaunay.paraboloid_scale * planes[:, [dimension]]
    )
    inside = domain.inside(centres, rounding=False)
    cell, opposite = np.nonzero(inside[:, None] & ~inside[delaunay.neighbors])
    others = (opposite[:, None] + 1 + np.arange(dimension)) % (dimension + 1)
    facets = delaunay.simplices[cell[:, None], others].astype(np.int64)
    within, beyond = centres[cell], centres[delaunay.neighbors[cell, opposite]]
    flipped = np.sum(scaled_normals(points[facets]) * (beyond - within), axis=1) < 0
    facets[flipped] = facets[flipped, ::-1]
    for _ in range(14):  # bisection, to 1e-4 of the domain's size
        between = (within + beyond) / 2
        found = domain.inside(between, rounding=False)[:, None]
        within, beyond = np.where(found, between, within), np.where(found, beyond, between)
    return facets, within


def _pinched(cells: np.ndarray) -> np.ndarray:
    """The facets at an edge or a vertex where two sheets of the surface meet."""
    joints, places = ridges(cells)
    crowded = np.bincount(places.ravel(), minlength=len(joints))[places] != 2
    if crowded.any() or cells.shape[1] == 2:
        return crowded.any(axis=1)
    # Around a sound vertex, the corners of its triangles are all joined through shared edges.
    ordered = np.sort(cells, axis=1)
    twins = np.argsort(places.ravel(), kind="stable").reshape(-1, 2)
    corners = 3 * (twins // 3)[:, :, None] + np.array([[0, 1], [0, 2], [1, 2]])[twins % 3]
    fans = groups(corners.transpose(0, 2, 1).reshape(-1, 2), cells.size)
    fans_at = np.bincount(ordered.ravel()[np.unique(fans, return_index=True)[1]])
    return (fans_at[cells] > 1).any(axis=1)
