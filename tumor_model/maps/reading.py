"""Maps from images (NIfTI, NRRD, PNG) and from grids with their axes (npz, NetCDF)."""

from collections import Counter
from collections.abc import Mapping
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictInt, StrictStr

from tumor_model.domains import Domain, Mask
from tumor_model.domains.domain import Description, Number
from tumor_model.domains.measured import MeasuredDomain
from tumor_model.errors import InputError, unknown_name
from tumor_model.images import IMAGES, Image, has_suffix, read_image, reading, transformed
from tumor_model.maps.stored import StoredMap, filled
from tumor_model.packing import pack

MOST_VALUES = 40_000_000  # around the domain
MARGIN = 8  # nodes kept beyond the domain, over which a spline forgets its ends to 3e-5

type Grid = tuple[np.ndarray, list[np.ndarray], np.ndarray]  # values, axes and to_grid, as in StoredMap


class MapFile(Description):
    """The keys in a case file."""

    file: Path
    variable: StrictStr | None = None
    slice: StrictInt | None = None
    scale: Annotated[Number, Field(gt=0)] | None = None  # multiplies the file's coordinates
    smoothing: Annotated[Number, Field(ge=0)] = 0  # the width of a Gaussian blur, in the problem's unit

    def read(self, name: str, folder: Path, domain: Domain, whole: bool) -> StoredMap:
        """What lies around the domain, or the `whole` map for a domain that may yet change."""
        path = folder / self.file
        if has_suffix(path, IMAGES):
            values, axes, to_grid = self._from_image(read_image(path), domain)
        elif has_suffix(path, (".npz", ".nc", ".nc4")):
            with reading(path, "a grid"):
                values, axes = (_npz if has_suffix(path, (".npz",)) else _netcdf)(
                    path, self.variable, name, domain
                )
            values, axes, to_grid = _ordered(values, axes, self.scale or 1)
        else:
            raise InputError(f"cannot read {path}: a map is NIfTI, NRRD, PNG, npz or NetCDF")
        steps = [
            np.diff(along).mean() / np.linalg.norm(row[:-1])
            for along, row in zip(axes, to_grid, strict=False)
        ]
        blur = np.minimum(self.smoothing / np.array(steps), values.shape)  # in nodes
        if not whole:
            values, axes = _cropped(values, axes, to_grid, domain, MARGIN + np.ceil(4 * blur).astype(int))
        if values.size > MOST_VALUES:
            raise InputError(
                f"{path} has {values.size:,} values around the domain. The limit is {MOST_VALUES:,}"
            )
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, np.nan)
        if np.isnan(values).all():
            raise InputError(f"{path} has no value near {domain.phrase}")
        if self.smoothing:
            from scipy.ndimage import gaussian_filter

            blurred = gaussian_filter(filled(values.astype(float)), blur, mode="nearest")
            values = np.where(np.isnan(values), np.nan, blurred).astype(np.result_type(values, np.float32))
        return StoredMap(
            name=path.name, values=pack(values), axes=tuple(map(pack, axes)), to_grid=to_grid.tolist()
        )

    def _from_image(self, image: Image, domain: Domain) -> Grid:
        """A scan overlays a mask or a mesh wherever that was put, unless given a slice or a scale."""
        follows = isinstance(domain, MeasuredDomain) and self.slice is None and self.scale is None
        if isinstance(domain, MeasuredDomain) and follows:
            onto = image.scan_affine if isinstance(domain, Mask) else image.affine
            to_voxels = np.linalg.inv(onto) @ domain.to_scan
        if follows and domain.dimension == 2 and image.values.shape[2] > 1 and isinstance(domain, Mask):
            values, to_grid = _on_slice(image.values, to_voxels, domain)
        else:
            values, affine = image.section(self.slice)
            if values.ndim != domain.dimension:
                advice = ": choose one with slice = …" if values.ndim == 3 else ""
                raise InputError(
                    f"{self.file} has {values.ndim} dimensions, and the domain {domain.dimension}{advice}"
                )
            affine = np.diag([self.scale or 1.0] * values.ndim + [1]) @ affine
            to_grid = to_voxels[[*range(values.ndim), 3]] if follows else np.linalg.inv(affine)
        # An image reaches half a voxel past its last centres, and a smoothed mask a little further.
        edge = 3 if isinstance(domain, Mask) else 1
        axes = [np.arange(-edge, count + edge, dtype=float) for count in values.shape]
        return np.pad(values, edge, mode="edge"), axes, to_grid


def _on_slice(volume: np.ndarray, to_voxels: np.ndarray, mask: Mask) -> tuple[np.ndarray, np.ndarray]:
    """A volume's values at the pixels of the slice that a mask was taken from."""
    from scipy.ndimage import map_coordinates

    affine = np.array(mask.affine)
    affine[:2, 2] -= affine[:2, :2] @ mask.corner[:2]
    pixels = np.argwhere(np.ones(mask.scan_shape[:2]))
    places = transformed(to_voxels @ affine, pixels)
    values = map_coordinates(volume, places.T, output=float, order=1, mode="nearest")
    values[((places < -0.5) | (places > np.array(volume.shape) - 0.5)).any(axis=1)] = np.nan
    return values.reshape(mask.scan_shape[:2]), np.linalg.inv(affine)


def _cropped(
    values: np.ndarray, axes: list[np.ndarray], to_grid: np.ndarray, domain: Domain, margins: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    corners = transformed(to_grid, np.where(np.argwhere(np.ones([2] * values.ndim)), *domain.bounds))
    parts = tuple(
        slice(
            max(np.searchsorted(along, ends.min()) - margin, 0), np.searchsorted(along, ends.max()) + margin
        )
        for along, ends, margin in zip(axes, corners.T, margins, strict=True)
    )
    return values[parts], [along[part] for along, part in zip(axes, parts, strict=True)]


def _chosen(arrays: Mapping[str, Any], variable: str | None, name: str) -> Any:
    if variable is not None and variable not in arrays:
        raise unknown_name("variable", variable, arrays)
    if variable is None and name not in arrays and len(arrays) != 1:
        raise InputError(f'choose an array with variable = "…", among: {", ".join(arrays) or "none"}')
    return arrays[variable or (name if name in arrays else next(iter(arrays)))]


def _axis_names(path: Path, names: list[str], domain: Domain) -> list[str]:
    spelled = {name.lower(): name for name in sorted(names)}
    if missing := [axis for axis in domain.axes if axis not in spelled]:
        raise InputError(f"{path} has no coordinates {', '.join(missing)}. It holds: {', '.join(names[:20])}")
    return [spelled[axis] for axis in domain.axes]


def _netcdf(
    path: Path, variable: str | None, name: str, domain: Domain
) -> tuple[np.ndarray, list[np.ndarray]]:
    import xarray

    with xarray.open_dataset(path.resolve(), decode_times=False, decode_timedelta=False) as dataset:
        axes = _axis_names(path, list(map(str, dataset.variables)), domain)
        arrays = {str(key): one for key, one in dataset.data_vars.items() if one.ndim and key not in axes}
        array, order = _chosen(arrays, variable, name).squeeze(), [d for a in axes for d in dataset[a].dims]
        if Counter(array.dims) != Counter(order):
            raise InputError(f"{array.name} runs along {', '.join(array.dims)}, not {', '.join(axes)}")
        if array.size > 10 * MOST_VALUES:
            raise InputError(f"{path} has {array.size:,} values, and the limit is {10 * MOST_VALUES:,}")
        return array.transpose(*order).to_numpy(), [dataset[axis].to_numpy() for axis in axes]


def _npz(path: Path, variable: str | None, name: str, domain: Domain) -> tuple[np.ndarray, list[np.ndarray]]:
    from tumor_model.tables.arrays import load_numpy  # pandas is slow to import

    arrays = load_numpy(path)
    coordinates = [arrays[axis] for axis in _axis_names(path, list(arrays), domain)]
    others = {key: one for key, one in arrays.items() if one.ndim and key.lower() not in domain.axes}
    values = _chosen(others, variable, name)
    lines, orders = [], []
    for along in coordinates:  # an axis may fit several of the values', and a meshgrid says which is its own
        if along.ndim == 1:
            lines.append(along)
            orders.append([axis for axis, count in enumerate(values.shape) if count == along.size])
        else:
            own = [axis for axis in range(along.ndim) if np.ptp(along, axis=axis).any()]
            lines.append(np.moveaxis(along, own[0], -1).reshape(-1, along.shape[own[0]])[0] if own else along)
            orders.append(own if len(own) == 1 and along.shape == values.shape else [])
    fits = [
        order
        for order in permutations(range(values.ndim))
        if len(order) == len(orders) and all(axis in own for axis, own in zip(order, orders, strict=True))
    ]
    if not fits:
        shapes = ", ".join(str(along.shape) for along in coordinates)
        raise InputError(f"values of shape {values.shape} do not lie on a grid with axes of shape {shapes}")
    if not all(np.array_equal(values.transpose(fits[0]), values.transpose(order), True) for order in fits):
        raise InputError(
            f"in {path}, axes of equal length leave open whether x or y comes first. "
            "Save the coordinates as numpy.meshgrid gives them, in the shape of the values"
        )
    return values.transpose(fits[0]), lines


def _ordered(values: np.ndarray, axes: list[np.ndarray], scale: float) -> Grid:
    if any(array.dtype.kind not in "biuf" for array in (values, *axes)):
        raise InputError("its values and coordinates must be real numbers")
    for axis, along in enumerate(axes):
        order = np.argsort(along)
        values, axes[axis] = values.take(order, axis), scale * along[order].astype(float)
        if along.size < 2 or not (np.isfinite(along).all() and (np.diff(axes[axis]) > 0).all()):
            raise InputError(f"its {'xyz'[axis]} must hold two or more numbers, all different")
    return values, axes, np.eye(values.ndim + 1)
