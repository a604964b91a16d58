import nibabel
import nrrd
import numpy as np
import pytest
import xarray

import reference
from tumor_model import InputError, load_case, load_run
from tumor_model.equations.calculus import derivative
from tumor_model.equations.expression import Program
from tumor_model.runs.exporting import writer_for
from tumor_model.tables import as_sheet

BOX = {"shape": "box", "x": [0, 2], "y": [0, 1]}
X, Y = np.linspace(0, 2, 41), np.linspace(1, 0, 31) ** 1.2
AFFINE = np.array([[-1, 0, 0, 40], [0, 1.5, 0, -7], [0, 0, 2, 3], [0, 0, 0, 1.0]])
PLACES = np.moveaxis(np.indices((30, 22, 16)), 0, -1) @ AFFINE[:3, :3].T + AFFINE[:3, 3]
BALL = (np.linalg.norm(PLACES - [25, 9, 18], axis=3) < 11).astype(np.uint8)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wave(x, y):
    return 2 + np.sin(2 * x) * np.cos(y)


def case_with(domain=BOX, equation="laplace(u) = u - w", **keys):
    return load_case({"domain": domain, "maps": {"w": keys}, "fields": {"u": {"equation": equation}}})


@pytest.mark.parametrize("layout", ["xy", "yx", "meshgrid", "netcdf"])
def test_a_smooth_map_and_its_derivatives(layout):
    x, y = np.meshgrid(X, Y)
    xarray.Dataset({"D": (("y", "x"), wave(x, y))}, {"x": X, "y": Y}).to_netcdf("a.nc")
    axes = {"X": x, "Y": y} if layout == "meshgrid" else {"x": X, "y": Y}
    np.savez("a.npz", **axes, D=wave(x, y).T if layout == "xy" else wave(x, y))
    problem = case_with(file="a.nc" if layout == "netcdf" else "a.npz").problem
    points, w = problem.domain.samples(500), problem.expression("w")
    found = Program([w, derivative(w, "x"), derivative(derivative(w, "x"), "y")])(problem.inputs(points) | {})
    x, y = points.T
    expected = wave(x, y), 2 * np.cos(2 * x) * np.cos(y), -2 * np.cos(2 * x) * np.sin(y)
    for values, true, tolerance in zip(found, expected, (1e-5, 1e-3, 1e-3), strict=True):
        np.testing.assert_allclose(values, true, atol=tolerance)


def test_an_edge_does_not_ring():
    np.savez("a.npz", x=X, y=Y, w=np.where(X[:, None] + 0 * Y > 1, 1, 0.001))
    problem = case_with(file="a.npz").problem
    values = problem.maps["w"](problem.domain.samples(5000))
    assert values.min() > 0 and values.max() < 1.011


@pytest.mark.parametrize("side", [1, 2, 5])
def test_a_bright_spot_keeps_its_total(side):
    y, w = np.linspace(0, 1, 21), np.zeros((41, 21))
    w[20 : 20 + side, 8 : 8 + side] = 1
    np.savez("a.npz", x=X, y=y, w=w)
    problem = case_with(file="a.npz").problem
    points, weights = problem.domain.quadrature(3)
    assert 2 * problem.maps["w"](points) @ weights == pytest.approx((side * 0.05) ** 2, rel=0.01)


def test_a_run_holds_its_map_and_solves_with_it(tmp_path):
    np.savez("a.npz", x=X, y=Y, w=np.cos(np.pi * X)[:, None] + 0 * Y)
    case = case_with(equation="laplace(u) - u = div(grad(w))", file="a.npz")
    reference.solve(case, tolerance=1e-3).save("a.run")
    np.savez("a.npz", x=X, y=Y, w=np.cos(np.pi * X)[:, None] + Y)
    assert case_with(equation="laplace(u) - u = div(grad(w))", file="a.npz").identity != case.identity
    (tmp_path / "a.npz").unlink()
    run = load_run("a.run")
    assert run.case.identity == case.identity
    np.testing.assert_allclose(run.evaluate(X, 0.5)["u"], np.cos(np.pi * X) / (1 + np.pi**-2), atol=5e-3)


@pytest.mark.parametrize("keys", [{"scale": 1e-3, "centred": True}, {"slice": 7}])
def test_a_scan_of_another_format_overlays_a_mask_wherever_that_is_put(keys):
    nibabel.Nifti1Image(BALL, AFFINE).to_filename("mask.nii")
    lps = np.diag([-1, -1, 1]) @ AFFINE[:3]
    header = {"space": "left-posterior-superior", "space directions": lps[:, :3].T, "space origin": lps[:, 3]}
    nrrd.write("w.nrrd", values := PLACES @ [1, 2, 3], header)
    case = case_with({"shape": "mask", "file": "mask.nii", **keys}, file="w.nrrd")
    indices, centres = case.domain.marked()
    np.testing.assert_allclose(case.problem.maps["w"](centres), values[tuple(indices.T)], rtol=1e-6)


@pytest.mark.parametrize(
    ("arrays", "keys", "cause"),
    [
        ({"x": X / 2}, {}, "does not cover the box.*about 50%"),
        ({"w": np.where(X[:, None] + Y > 2, np.nan, 1)}, {}, "no value"),
        ({"y": X / 2, "w": X[:, None] + 0 * X}, {}, "whether x or y comes first"),
        ({"w": np.ones((5, 5))}, {}, "do not lie on a grid"),
        ({}, {"variable": "W2"}, "nknown variable"),
        ({}, {"slices": 1}, "Did you mean 'slice'"),
        ({}, {"equation": "laplace(u) = u"}, "no equation uses the map w"),
        ({}, {"file": "a.nii"}, "choose one with slice"),
    ],
)
def test_mistakes_are_named(arrays, keys, cause):
    np.savez("a.npz", **{"x": X, "y": Y, "w": X[:, None] + Y} | arrays)
    nibabel.Nifti1Image(BALL, AFFINE).to_filename("a.nii")
    with pytest.raises(InputError, match=cause):
        case_with(**{"file": "a.npz"} | keys)


@pytest.mark.parametrize("keys", [{"scale": 0.1, "centred": True}, {"slice": 7}])
def test_nifti_overlays_the_scan_and_reads_back(tmp_path, keys):
    from verification.proof.exact import exact_solution

    nibabel.Nifti1Image(BALL, AFFINE).to_filename("mask.nii")
    nibabel.Nifti1Image(PLACES[..., 0], AFFINE).to_filename("w.nii")
    fields = {name: {"equation": f"dt({name}) = w", "initial": 0} for name in ("a", "IFNγ")}
    domain = {"shape": "mask", "file": "mask.nii", **keys}
    case = load_case({"duration": 3, "domain": domain, "maps": {"w": {"file": "w.nii"}}, "fields": fields})
    run = exact_solution(case, {"a": "t*w", "IFNγ": "t + y"})
    files, write = writer_for(run, tmp_path / "out/u.nii.gz", None, [0, 1, 3])
    write()
    image, marked = nibabel.load(files[0]), BALL * (np.arange(16) == 7 if "slice" in keys else 1)
    np.testing.assert_array_equal(image.affine, AFFINE)
    np.testing.assert_allclose(image.get_fdata()[..., 2], 3 * PLACES[..., 0] * marked, rtol=0.02)
    sheet = as_sheet(tmp_path / "out", [*case.coordinate_units, *case.fields], domain=case.domain)
    assert len(sheet) == 3 * marked.sum()
    for name, values in run.evaluate(*map(sheet.numbers, case.coordinate_units)).items():
        np.testing.assert_allclose(sheet.numbers(name), values, atol=1e-4)
