"""The boundary of a gmsh or STL file, with gmsh's physical names as its parts."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tumor_model.domains.measured import ShapeFile
from tumor_model.domains.mesh import Mesh
from tumor_model.domains.rules import unique_rows
from tumor_model.errors import InputError
from tumor_model.images import has_suffix, reading
from tumor_model.packing import pack

if TYPE_CHECKING:
    import meshio

LARGEST_FILE, MOST_FACETS, MOST_PARTS = 500_000_000, 1_000_000, 200
UNNAMED = "rim"
# For each of meshio's kinds of cell, the kinds and nodes of its sides.
SIDES = {
    "triangle": {"line": [[0, 1], [1, 2], [2, 0]]},
    "triangle6": {"line3": [[0, 1, 3], [1, 2, 4], [2, 0, 5]]},
    "quad": {"line": [[0, 1], [1, 2], [2, 3], [3, 0]]},
    "tetra": {"triangle": [[0, 1, 2], [0, 1, 3], [1, 2, 3], [2, 0, 3]]},
    "tetra10": {
        "triangle6": [[0, 1, 2, 4, 5, 6], [0, 1, 3, 4, 8, 7], [1, 2, 3, 5, 9, 8], [2, 0, 3, 6, 7, 9]]
    },
    "pyramid": {"quad": [[0, 1, 2, 3]], "triangle": [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]},
    "wedge": {"triangle": [[0, 1, 2], [3, 4, 5]], "quad": [[0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]]},
    "hexahedron": {
        "quad": [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
    },
}
# Each kind of side as straight simplices, through all of its nodes.
PIECES = {
    "line": [[0, 1]],
    "line3": [[0, 2], [2, 1]],
    "triangle": [[0, 1, 2]],
    "triangle6": [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]],
    "quad": [[0, 1, 2], [0, 2, 3]],
}


class MeshFile(ShapeFile):
    def read(self, folder: Path) -> Mesh:
        from tumor_model.domains.facets import enclosed, scaled_normals
        from tumor_model.domains.shells import oriented

        path = folder / self.file
        mesh = _read(path)
        try:
            points, dimension = _points(mesh)
            facets = _boundary(mesh, dimension)
            names, parts = _parts(mesh, facets)
            vertices, cells, parts = _welded(points[:, :dimension], facets, parts)
            cells = oriented(vertices, cells)
            if not enclosed(vertices[cells]) > 1e-12 * np.ptp(vertices, axis=0).max() ** dimension:
                raise InputError("its surface encloses nothing")
        except InputError as error:
            raise InputError(f"the mesh {path}: {error}") from None
        centre = np.zeros(dimension)
        if self.centred:
            corners = vertices[cells] - vertices[0]
            cones = np.sum(corners[:, 0] * scaled_normals(corners), axis=1)
            centre = vertices[0] + cones @ corners.sum(axis=1) / (cones.sum() * (dimension + 1))
        to_scan = np.c_[np.eye(4, dimension) / self.scale, [*centre, *points[0, dimension:], 1]]
        return Mesh(
            name=path.name,
            to_scan=tuple(map(tuple, to_scan.tolist())),
            names=names,
            vertices=pack(self.scale * (vertices - centre)),
            facets=pack(np.c_[cells, parts].astype(np.int32)),
        )


def _read(path: Path) -> "meshio.Mesh":
    from unittest.mock import patch

    import meshio

    if not has_suffix(path, (".msh", ".stl")):
        raise InputError(f"cannot read {path}: a mesh is a .msh file of gmsh, or STL")
    with reading(path, "a mesh"), np.errstate(over="ignore"):  # meshio first takes a text STL for binary
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than {LARGEST_FILE:,} bytes, the limit for a mesh")
        if has_suffix(path, (".stl",)):
            return _stl(path)
        with patch("meshio.gmsh._gmsh41.Mesh", _with_whole_cell_data):
            return meshio.gmsh.read(path)


def _stl(path: Path) -> "meshio.Mesh":
    """meshio fails on blank lines, which many programs leave in a text file."""
    import meshio

    if b"\0" in (content := path.read_bytes())[:1000]:
        return meshio.stl.read(path)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(b"\n".join(line for line in content.splitlines() if line.strip()))
        return meshio.stl.read(copy)


def _with_whole_cell_data(points: np.ndarray, cells: list, cell_data: dict, **more: Any) -> "meshio.Mesh":
    """meshio rejects what it has read of a file saved with SaveAll, in which some cells have no group."""
    import meshio

    whole = {name: blocks for name, blocks in cell_data.items() if len(blocks) == len(cells)}
    return meshio.Mesh(points, cells, cell_data=whole, **more)


def _points(mesh: "meshio.Mesh") -> tuple[np.ndarray, int]:
    """The nodes, and the dimension of the space that the cells span."""
    if not any(block.dim and len(block) for block in mesh.cells):
        raise InputError("it has no cells")
    for block in mesh.cells:
        if block.dim and block.type not in SIDES | PIECES:
            raise InputError(f"it has cells of the kind {block.type}: save it with cells of first order")
    points = np.asarray(mesh.points, dtype=float)
    if not np.isfinite(points).all():
        raise InputError("some of its coordinates are not numbers")
    extent = np.ptp(points, axis=0)
    if extent[1:].max() <= 1e-12 * extent.max():
        raise InputError('it lies on a line: use shape = "interval"')
    return points, 2 if extent[2] <= 1e-12 * extent.max() else 3


def _pieces(kind: str, rows: np.ndarray) -> np.ndarray:
    if kind == "quad":  # split from its lowest node, so that a side and its named copy are split alike
        rows = np.take_along_axis(rows, (rows.argmin(axis=1)[:, None] + np.arange(4)) % 4, axis=1)
    return np.sort(rows[:, PIECES[kind]].reshape(-1, len(PIECES[kind][0])), axis=1)


def _boundary(mesh: "meshio.Mesh", dimension: int) -> np.ndarray:
    """The sides that only one cell has, or the file's own facets if it has no cells."""
    # Format 2 repeats a cell for each physical group that it is in.
    solid = {
        kind: unique_rows(cells)[0]
        for kind, cells in mesh.cells_dict.items()
        if any(block.type == kind and block.dim == dimension for block in mesh.cells)
    }
    sides = [
        _pieces(side, cells[:, nodes].reshape(-1, len(nodes[0])))
        for kind, cells in solid.items()
        for side, nodes in SIDES[kind].items()
    ] or [_pieces(block.type, block.data) for block in mesh.cells if block.dim == dimension - 1]
    if not sides:
        raise InputError("it has only lines, which do not lie in the plane of x and y")
    facets, places = unique_rows(np.concatenate(sides))
    facets = facets[np.bincount(places) == 1] if solid else facets
    if len(facets) > MOST_FACETS:
        raise InputError(f"its boundary has {len(facets):,} facets, and the limit is {MOST_FACETS:,}")
    return facets


def _parts(mesh: "meshio.Mesh", facets: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The names of the physical groups on the boundary, and each facet's place among them."""
    dimension = facets.shape[1] - 1
    titles = {int(tag): name for name, (tag, own) in mesh.field_data.items() if own == dimension}
    members: dict[str, list[np.ndarray]] = {}
    untagged = [np.zeros(len(block), int) for block in mesh.cells]
    for index, tags in enumerate(mesh.cell_data.get("gmsh:physical", untagged)):
        block = mesh.cells[index]
        if block.dim == dimension:
            # Format 2 repeats a facet for each of its groups, and format 4 lists them in sets.
            chosen = {titles.get(tag, str(tag)): tags == tag for tag in np.unique(tags[tags > 0]).tolist()}
            chosen |= {
                name: mesh.cell_sets[name][index] for name in titles.values() if name in mesh.cell_sets
            }
            for name, rows in chosen.items():
                members.setdefault(name, []).append(_pieces(block.type, block.data[rows]))
    if len(members) > MOST_PARTS:
        raise InputError(f"it has {len(members):,} physical groups of facets, and the limit is {MOST_PARTS}")
    found = {}
    for name, pieces in members.items():
        places = unique_rows(np.concatenate([facets, *pieces]))[1]
        if (own := np.isin(places[: len(facets)], places[len(facets) :])).any():
            found[name] = own
    if len(found) > 1 or "all" in found:
        found = {name: own for name, own in found.items() if not own.all()}  # "all" stands for these
    if "all" in found:
        raise InputError("a physical group is named all, which here means the whole boundary: rename it")
    count = np.sum([np.zeros(len(facets), int), *found.values()], axis=0)
    if count.max() > 1:
        both = [name for name, own in found.items() if own[count.argmax()]]
        raise InputError(f"the physical groups {both[0]} and {both[1]} overlap: a facet can be in one only")
    if not count.all():
        found[UNNAMED if UNNAMED not in found else "unnamed"] = count == 0
    return tuple(found), np.argmax(list(found.values()), axis=0)


def _welded(points: np.ndarray, facets: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, ...]:
    """With nodes that differ by rounding merged. The boundary must then be closed."""
    from scipy.spatial import KDTree

    from tumor_model.domains.shells import crossing, groups, ridges

    used, cells = np.unique(facets, return_inverse=True)
    close = KDTree(points[used]).query_pairs(2e-7 * np.abs(points[used]).max(), output_type="ndarray")
    merged = groups(close, len(used))
    vertices, cells = points[used[np.unique(merged, return_index=True)[1]]], merged[cells].astype(np.int64)
    proper = np.diff(np.sort(cells, axis=1), axis=1).all(axis=1)
    if not proper.any():
        raise InputError("its surface encloses nothing")
    joints, places = ridges(cells[proper])
    shared = np.bincount(places.ravel())
    for faulty, cause in (shared == 1, "is open"), (shared > 2, "touches or crosses itself"):
        if faulty.any():
            raise _unsound(cause, vertices[joints[faulty.argmax()]].mean(axis=0))
    if (place := crossing(vertices, cells[proper])) is not None:
        raise _unsound("crosses itself", place)
    return vertices, cells[proper], parts[proper]


def _unsound(cause: str, place: np.ndarray) -> InputError:
    where = ", ".join(f"{value:.5g}" for value in place)
    return InputError(f"its surface {cause}, near ({where}) for one. It must enclose the tissue")
