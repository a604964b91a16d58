"""The region within the boundary of a mesh: a polyhedron, or in the plane a polygon."""

from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np
from pydantic import StrictStr, model_validator

from tumor_model.domains.measured import MeasuredDomain
from tumor_model.domains.patches import Patch
from tumor_model.packing import unpack

if TYPE_CHECKING:
    from tumor_model.domains.facets import Facets

# A surface of more triangles than a solver would want as faces, with no crease as sharp as this, is smooth:
# curved cells then follow it to a tolerance, in place of repeating every triangle.
MANY_TRIANGLES, CREASE = 3000, np.radians(40)


class Boundary(NamedTuple):
    vertices: np.ndarray
    cells: np.ndarray  # facing out
    parts: np.ndarray  # of each cell
    patches: "list[Facets]"
    bounds: np.ndarray
    enclosed: float


class Mesh(MeasuredDomain):
    shape: Literal["mesh"] = "mesh"
    names: tuple[StrictStr, ...]  # of the parts
    vertices: StrictStr
    facets: StrictStr  # each one's vertices, and then its part

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.names) != len(self.surface.patches):
            raise ValueError("its parts do not fit its surface")
        self._check_extent()
        return self

    @property
    def surface(self) -> Boundary:
        return _boundary(self.vertices, self.facets)

    @property
    def patches(self) -> dict[str, list[Patch]]:
        return {name: [patch] for name, patch in zip(self.names, self.surface.patches, strict=True)}

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return self._depth(points) >= 0

    def _depth(self, points: np.ndarray) -> np.ndarray:
        import igl

        if not len(points):
            return np.empty(0)
        # libigl's tolerances are absolute.
        own, asked = ((some - self.bounds[0]) / self.size for some in (self.surface.vertices, points))
        found = igl.signed_distance(asked, own, self.surface.cells, igl.SIGNED_DISTANCE_TYPE_PSEUDONORMAL)
        return -self.size * found[0]


@lru_cache(maxsize=4)
def _boundary(packed_vertices: str, packed_facets: str) -> Boundary:
    from tumor_model.domains.facets import Facets, enclosed, scaled_normals, unit  # slow to import
    from tumor_model.domains.shells import neighbours

    vertices, facets = unpack(packed_vertices).astype(float), unpack(packed_facets).astype(np.int64)
    shapes = (vertices.shape[1:], facets.shape[1:])
    if shapes not in (((2,), (3,)), ((3,), (4,))) or facets.min() < 0 or facets.max() >= len(vertices):
        raise ValueError("its stored surface is damaged")
    cells, parts = np.ascontiguousarray(facets[:, :-1]), facets[:, -1]
    smooth = vertices.shape[1] == 3 and len(cells) > MANY_TRIANGLES and not parts.any()
    if smooth:
        meeting = unit(scaled_normals(vertices[cells]))[neighbours(cells)]
        smooth = bool(np.quantile(meeting.prod(axis=1).sum(axis=1), 0.001) > np.cos(CREASE))
    patches = [Facets(vertices, cells[parts == part], smooth) for part in range(parts.max() + 1)]
    bounds = np.array([vertices.min(axis=0), vertices.max(axis=0)])
    return Boundary(vertices, cells, parts, patches, bounds, enclosed(vertices[cells]))
