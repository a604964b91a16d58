"""Any domain in curved intervals, triangles or tetrahedra, spread over MPI ranks by DOLFINx."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import basix.ufl
import dolfinx.mesh
import numpy as np
import ufl
from mpi4py import MPI

from meshes.curving import curved, lagrange, never_inverted, part_of
from meshes.fitting import fitted
from meshes.halving import halved
from meshes.limits import MOST_CELLS, TooManyCells
from meshes.sizing import Scattered, Size
from tumor_model.domains import Domain


@dataclass(frozen=True)
class SimplexMesh:
    mesh: dolfinx.mesh.Mesh
    facet_tags: dolfinx.mesh.MeshTags
    tags: dict[str, int]  # the value in `facet_tags` of each part of the boundary
    boundary_error: float  # the gap to the true boundary, over the domain's size


def simplex_mesh(
    domain: Domain,
    size: Size,
    degree: int = 1,
    *,
    tolerance: float | None = None,
    most_cells: int = MOST_CELLS,
    caps: Sequence[Scattered] = (),
    comm: MPI.Comm = MPI.COMM_WORLD,
) -> SimplexMesh:
    """A mesh in the domain's own coordinates, whose edges are about `size` long, or shorter.

    `size` is a number, a function of points, or points with sizes, of which the nearest decides.
    `caps` lower it at their points, from which it grows back. Only rank 0 reads them.
    Cells on curved parts have this `degree`, and are refined until the boundary error
    is within `tolerance`, or among thousands of them nearly so.
    A domain with no curved part gets straight cells of degree 1.
    """
    return _spread(domain, degree, comm, lambda: fitted(domain, size, degree, tolerance, most_cells, caps))


def simplex_mesh_on(
    domain: Domain, vertices: np.ndarray, cells: np.ndarray, degree: int, halvings: int = 0, *, comm: MPI.Comm
) -> SimplexMesh:
    """From the straight cells of an earlier mesh, with every edge halved so many times."""
    if (count := len(cells) * 2 ** (domain.dimension * halvings)) > MOST_CELLS:
        raise TooManyCells(f"the mesh would have {count:,} cells, and the limit is {MOST_CELLS:,}")

    def made() -> tuple[np.ndarray, np.ndarray, float]:
        used, joined = np.unique(cells, return_inverse=True)
        points = vertices[used]
        for _ in range(halvings):
            points, joined = halved(domain, points, joined)
        if not domain.curved_parts:
            return points, joined, 0.0
        mesh = never_inverted(domain, points, joined, curved(domain, points, joined, degree), degree)
        return mesh.nodes, mesh.cells, float(mesh.gaps.max() / domain.size)

    return _spread(domain, degree, comm, made)


def _spread(
    domain: Domain, degree: int, comm: MPI.Comm, made: Callable[[], tuple[np.ndarray, np.ndarray, float]]
) -> SimplexMesh:
    element = lagrange(domain.dimension, degree if domain.curved_parts else 1)
    nodes, cells = np.empty((0, domain.dimension)), np.empty((0, element.dim), dtype=np.int64)
    outcome: float | Exception = 0.0
    if comm.rank == 0:
        try:
            nodes, cells, outcome = made()
        except Exception as error:  # the other ranks must not be left waiting
            outcome = error
    shared = comm.bcast(outcome)
    if isinstance(shared, Exception):
        raise outcome if isinstance(outcome, Exception) else shared
    geometry = basix.ufl.blocked_element(basix.ufl.wrap_element(element), shape=(domain.dimension,))
    mesh = dolfinx.mesh.create_mesh(comm, np.ascontiguousarray(cells), ufl.Mesh(geometry), nodes)
    tags = {part: index + 1 for index, part in enumerate(domain.parts)}
    return SimplexMesh(mesh, _facet_tags(domain, mesh), tags, shared)


def _facet_tags(domain: Domain, mesh: dolfinx.mesh.Mesh) -> dolfinx.mesh.MeshTags:
    dimension = domain.dimension
    mesh.topology.create_connectivity(dimension - 1, dimension)
    facets = dolfinx.mesh.exterior_facet_indices(mesh.topology)
    vertices = dolfinx.mesh.entities_to_geometry(mesh, dimension - 1, facets)[:, :dimension]
    parts = part_of(domain, mesh.geometry.x[vertices, :dimension])
    return dolfinx.mesh.meshtags(mesh, dimension - 1, facets, (parts + 1).astype(np.int32))
