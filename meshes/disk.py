"""A RingLayout meshed by gmsh and spread over MPI ranks by DOLFINx."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import basix.ufl
import dolfinx.mesh
import gmsh
import numpy as np
import ufl
from mpi4py import MPI
from scipy.spatial import KDTree

from meshes.layout import RingLayout

CORE_CORNER = 0.62  # the square's half-diagonal over the first radius
QUARTERS = range(4)


def disk_mesh(layout: RingLayout, degree: int, comm: MPI.Comm = MPI.COMM_WORLD) -> dolfinx.mesh.Mesh:
    """The unit disk in quadrilaterals whose sides are curves of this degree."""
    element = basix.ufl.element(
        "Lagrange", "quadrilateral", degree, lagrange_variant=basix.LagrangeVariant.equispaced, shape=(2,)
    )
    nodes, cells = np.empty((0, 2)), np.empty((0, (degree + 1) ** 2), dtype=np.int64)
    if comm.rank == 0:
        with _gmsh_model():
            _draw(layout)
            nodes, cells = _generate(degree, element.basix_element.points)
    return dolfinx.mesh.create_mesh(comm, cells, ufl.Mesh(element), nodes)


@contextmanager
def _gmsh_model() -> Iterator[None]:
    with ExitStack() as cleanup:
        if not gmsh.isInitialized():
            gmsh.initialize(readConfigFiles=False, interruptible=False)
            cleanup.callback(gmsh.finalize)
            gmsh.option.setNumber("General.Terminal", 0)
        gmsh.model.add("pinncheck disk")
        cleanup.callback(gmsh.model.remove)
        yield


def _draw(layout: RingLayout) -> None:
    geo = gmsh.model.geo
    centre = geo.addPoint(0, 0, 0)

    def divided(curve: int, cells: int) -> int:
        geo.mesh.setTransfiniteCurve(curve, cells + 1)
        return curve

    def patch(sides: list[int]) -> None:
        surface = geo.addPlaneSurface([geo.addCurveLoop(sides)])
        geo.mesh.setTransfiniteSurface(surface)
        geo.mesh.setRecombine(2, surface)

    def outline(radius: float, curved: bool) -> tuple[list[int], list[int]]:
        corners = [geo.addPoint(z.real, z.imag, 0) for z in radius * 1j ** (np.array(QUARTERS) + 0.5)]
        ends = pairwise([*corners, corners[0]])
        sides = [geo.addCircleArc(a, centre, b) if curved else geo.addLine(a, b) for a, b in ends]
        return corners, [divided(side, layout.sectors // 4) for side in sides]

    outlines = [outline(CORE_CORNER * layout.radii[0], False), *(outline(r, True) for r in layout.radii)]
    patch(outlines[0][1])
    for ring, ((inner_corners, inner), (outer_corners, outer)) in enumerate(pairwise(outlines)):
        layers = 1 if ring else layout.transition_layers
        spokes = [divided(geo.addLine(inner_corners[i], outer_corners[i]), layers) for i in QUARTERS]
        for i in QUARTERS:
            patch([spokes[i], outer[i], -spokes[(i + 1) % 4], -inner[i]])
    geo.synchronize()


def _generate(degree: int, basix_points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mesh = gmsh.model.mesh
    mesh.generate(2)
    mesh.setOrder(degree)
    kind = mesh.getElementType("Quadrangle", degree)
    # dolfinx.io.gmsh knows the node order of low degrees only, so match the nodes by position.
    gmsh_points = (mesh.getElementProperties(kind)[4].reshape(-1, 2) + 1) / 2
    order = KDTree(gmsh_points).query(basix_points)[1]
    cell_tags = mesh.getElementsByType(kind)[1].reshape(-1, order.size)[:, order]
    used, cells = np.unique(cell_tags, return_inverse=True)
    tags, coordinates, _ = mesh.getNodes()
    by_tag = np.argsort(tags)
    return coordinates.reshape(-1, 3)[by_tag[np.searchsorted(tags[by_tag], used)], :2], cells
