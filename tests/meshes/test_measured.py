"""Masks and mesh files, read and then meshed."""

import os
from pathlib import Path

import dolfinx
import gmsh
import igl
import meshio
import nibabel
import numpy as np
import pytest
import ufl

from meshes.session import in_fresh_gmsh
from meshes.simplex import simplex_mesh
from tumor_model import InputError
from tumor_model.domains import checked_domain

# A folder of real masks and surfaces, which the project may not ship.
REAL = sorted(Path(os.environ["PINNCHECK_MASKS"]).iterdir()) if "PINNCHECK_MASKS" in os.environ else []


def measures(meshed):
    """Of the whole, and of each part of its boundary."""
    ds = ufl.Measure("ds", meshed.mesh, subdomain_data=meshed.facet_tags)
    forms = {"": ufl.dx(meshed.mesh)} | {part: ds(tag) for part, tag in meshed.tags.items()}
    return {part: dolfinx.fem.assemble_scalar(dolfinx.fem.form(1 * form)) for part, form in forms.items()}


def read(path, **keys):
    shape = "mesh" if path.suffix in (".msh", ".stl") else "mask"
    return checked_domain({"shape": shape, "file": path.name, **keys}, path.parent)


def write_block(path, dimension, options, names):
    """The unit square or cube with a hole of side 0.2, and a second, smaller block beside it."""
    occ = gmsh.model.occ
    add = occ.addRectangle if dimension == 2 else occ.addBox
    whole, hole, _ = (
        add(*corner[:dimension], *[0] * (3 - dimension), *[side] * dimension)
        for corner, side in (((0, 0, 0), 1), ((0.4, 0.4, 0.4), 0.2), ((2, 0, 0), 0.5))
    )
    occ.cut([(dimension, whole)], [(dimension, hole)])
    occ.synchronize()
    for name, box in names.items():
        found = gmsh.model.getEntitiesInBoundingBox(*box, dimension - 1)
        gmsh.model.addPhysicalGroup(dimension - 1, [tag for _, tag in found], name=name)
    gmsh.model.addPhysicalGroup(
        dimension, [tag for _, tag in gmsh.model.getEntities(dimension)], name="tissue"
    )
    for name, value in {"MeshSizeMax": 0.25, **options}.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    gmsh.model.mesh.generate(dimension)
    gmsh.write(str(path))


NAMES = {"inlet": (-0.1, -0.1, -0.1, 0.1, 1.1, 1.1), "vessel wall": (0.3, 0.3, -0.1, 0.7, 0.7, 0.7)}


@pytest.mark.parametrize(
    ("dimension", "options"),
    [
        (2, {"RecombineAll": 1}),
        (2, {"MshFileVersion": 2.2, "ElementOrder": 2}),
        (2, {"SaveAll": 1}),
        (3, {"Binary": 1, "ElementOrder": 2}),
        (3, {"MshFileVersion": 2.2}),
    ],
)
def test_physical_names_become_parts(tmp_path, dimension, options):
    in_fresh_gmsh(write_block, tmp_path / "a.msh", dimension, options, NAMES)
    domain, sides = read(tmp_path / "a.msh"), 2 * dimension
    expected = {
        "": 1 - 0.2**dimension + 0.5**dimension,
        "inlet": 1,
        "vessel wall": sides * 0.2 ** (dimension - 1),
    }
    expected["rim"] = sides - 1 + sides * 0.5 ** (dimension - 1)
    assert {"": domain.measure} | {p: domain.boundary_measure(p) for p in domain.parts} == pytest.approx(
        expected
    )
    assert measures(simplex_mesh(domain, 0.6)) == pytest.approx(expected)
    points = np.random.default_rng(0).uniform(-0.2, 2.6, (20_000, dimension)) / [1, 2, 2][:dimension]
    points = np.round(points, 3) + 5e-4  # none within rounding of the boundary
    middle = np.abs(points - 0.5).max(axis=1)
    beside = np.abs(points - [2.25, 0.25, 0.25][:dimension]).max(axis=1) < 0.25
    np.testing.assert_array_equal(domain.contains(points), ((middle < 0.5) & (middle > 0.1)) | beside)
    points, normals, weights = domain.boundary()
    assert np.sum(points * normals, axis=1) @ weights == pytest.approx(dimension * domain.measure)
    points, weights = domain.quadrature()
    moment = 0.5 * (1 - 0.2**dimension) + 2.25 * 0.5**dimension
    assert domain.measure * weights @ points[:, 0] == pytest.approx(moment, rel=2e-3)


def test_groups_that_overlap_are_refused(tmp_path):
    names = NAMES | {"block": (-0.1, -0.1, -0.1, 1.1, 1.1, 1.1)}
    in_fresh_gmsh(write_block, tmp_path / "a.msh", 2, {}, names)
    with pytest.raises(InputError, match="and block overlap"):
        read(tmp_path / "a.msh")


def sphere(halvings):
    vertices, triangles = igl.upsample(*igl.icosahedron(), halvings)
    return vertices / np.linalg.norm(vertices, axis=1, keepdims=True), triangles


def test_an_open_surface_is_refused_and_one_facing_any_way_is_not(tmp_path):
    vertices, triangles = sphere(1)
    meshio.write_points_cells(tmp_path / "a.stl", vertices, {"triangle": triangles[1:]})
    with pytest.raises(InputError, match="surface is open"):
        read(tmp_path / "a.stl")
    triangles[::3] = triangles[::3, ::-1]
    meshio.write_points_cells(tmp_path / "a.stl", vertices + 5, {"triangle": triangles})
    (tmp_path / "a.stl").write_bytes((tmp_path / "a.stl").read_bytes().replace(b"\n", b"\r\n \r\n"))
    domain = read(tmp_path / "a.stl", scale=2, centred=True)
    assert domain.contains([[0, 0, 1.8], [0, 0, 2.1]]).tolist() == [True, False]


def test_a_boundary_that_crosses_itself_is_refused(tmp_path):
    vertices, triangles = sphere(1)
    pierced = np.where(np.arange(len(vertices))[:, None] == 0, -1.5 * vertices, vertices)
    overlapping = np.r_[vertices, vertices + 0.7], {"triangle": np.r_[triangles, triangles + len(vertices)]}
    bow_tie = [[0, 0, 0], [2, 1, 0], [2, 0, 0], [0, 2, 0]], {"line": [[0, 1], [1, 2], [2, 3], [3, 0]]}
    meshio.write_points_cells(tmp_path / "a.stl", pierced, {"triangle": triangles})
    meshio.write_points_cells(tmp_path / "b.stl", *overlapping)
    meshio.write_points_cells(tmp_path / "c.msh", *bow_tie, file_format="gmsh22")
    for name, place in ("a.stl", ""), ("b.stl", ""), ("c.msh", r"1.3333, 0.66667"):
        with pytest.raises(InputError, match=rf"crosses itself, near \({place}"):
            read(tmp_path / name)


def test_a_finely_tessellated_surface_gets_few_curved_cells(tmp_path):
    vertices, triangles = sphere(4)
    meshio.write_points_cells(
        tmp_path / "a.stl", vertices * [1, 1.5, 2], {"triangle": triangles}, binary=True
    )
    domain = read(tmp_path / "a.stl")
    meshed = simplex_mesh(domain, 1.0, 2, tolerance=1e-3)
    assert meshed.mesh.topology.index_map(3).size_local < len(triangles) / 2
    assert measures(meshed)[""] == pytest.approx(domain.measure, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "tolerance"), [pytest.param({}, 1e-3, marks=pytest.mark.slow), ({"slice": 18}, 1e-5)]
)
def test_meshes_of_a_hollow_mask_in_two_pieces_have_its_measures(tmp_path, keys, tolerance):
    x = np.moveaxis(np.indices((60, 36, 36)), 0, -1)
    large, small = (np.linalg.norm(x - centre, axis=3) for centre in ([18, 18, 18], [46, 18, 18]))
    voxels = ((large < 15) & (large > 7)) | (small < 6)
    nibabel.Nifti1Image(voxels.astype(np.uint8), np.eye(4)).to_filename(tmp_path / "a.nii")
    domain = read(tmp_path / "a.nii", **keys)
    found = measures(simplex_mesh(domain, domain.size, 3, tolerance=tolerance))
    assert found == pytest.approx(
        {"": domain.measure, "rim": domain.boundary_measure()}, rel=10 * tolerance**1.1
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", REAL, ids=lambda path: path.name)
def test_real_shapes(path):
    domain = read(path, **({"threshold": 128, "slice": 95} if "white-matter" in path.name else {}))
    for across in 4, 25:
        assert measures(simplex_mesh(domain, domain.size / across, 2))[""] == pytest.approx(
            domain.measure, rel=2e-3
        )


def test_a_porous_mask_is_smoothed_to_a_surface_that_nowhere_nearly_touches_itself(tmp_path):
    # A wide blur leaves the level nearly flat among the pores, where any shift for the volume makes necks.
    radii = np.linalg.norm(np.indices((90, 90)) - 44.5, axis=0)
    solid = (radii < 40) & (np.random.default_rng(0).random(radii.shape) > 0.5 * (radii < 30))
    nibabel.save(nibabel.Nifti1Image(solid[..., None].astype(np.uint8), np.eye(4)), tmp_path / "a.nii")
    domain = read(tmp_path / "a.nii", slice=0, smoothing=4)
    assert domain.measure == pytest.approx(solid.sum(), rel=1e-3)
    assert measures(simplex_mesh(domain, domain.size / 4, 3))[""] == pytest.approx(solid.sum(), rel=3e-3)
