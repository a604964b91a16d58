"""The region that an image marks, with a smooth surface."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, StrictInt, StrictStr, model_validator

from tumor_model.domains.domain import Number
from tumor_model.domains.measured import Matrix, MeasuredDomain, ShapeFile
from tumor_model.domains.patches import Patch
from tumor_model.errors import InputError
from tumor_model.images import has_suffix, read_image, transformed
from tumor_model.packing import pack, unpack

if TYPE_CHECKING:
    from tumor_model.domains.level_set import LevelSet

MOST_VOXELS = 50_000_000  # in the box around the marked ones
Positive = Annotated[Number, Field(gt=0)]


class Mask(MeasuredDomain):
    shape: Literal["mask"] = "mask"
    # The voxels: those in a box around the marked ones, and where that box lies in the scan.
    voxels: StrictStr
    affine: Matrix  # from indices in that box to the domain's coordinates
    corner: tuple[int, int, int]
    scan_shape: tuple[int, int, int]
    scan_affine: Matrix
    # The surface: see `smoothing`.
    smoothing: Positive
    origin: tuple[Number, ...]
    step: Positive
    coefficients: StrictStr

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.origin)
        if _voxels(self.voxels).ndim != count or np.shape(self.affine) != (count + 1,) * 2:
            raise ValueError("its voxels do not fit its surface")
        self._check_extent()
        return self

    @property
    def surface(self) -> "LevelSet":
        return _surface(self.coefficients, self.origin, self.step)

    @property
    def patches(self) -> dict[str, list[Patch]]:
        return {"rim": [self.surface]}

    def contains(self, points: ArrayLike) -> np.ndarray:
        points = self._checked(points)
        found = self.core(points)
        found[~found] = self.inside(points[~found])
        return found

    def core(self, points: ArrayLike) -> np.ndarray:
        voxels = _voxels(self.voxels)
        indices = np.rint(transformed(np.linalg.inv(self.affine), self._checked(points)))
        found = ((indices >= 0) & (indices < voxels.shape)).all(axis=1)
        found[found] = voxels[tuple(indices[found].astype(int).T)]
        return found

    def marked(self) -> tuple[np.ndarray, np.ndarray]:
        """The three indices in the scan of each marked voxel, and its centre."""
        indices = np.argwhere(_voxels(self.voxels))
        in_scan = np.pad(indices, ((0, 0), (0, 3 - self.dimension))) + self.corner
        return in_scan, transformed(np.array(self.affine), indices)

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return self.surface.spline(points) >= 0

    def _depth(self, points: np.ndarray) -> np.ndarray:
        return self.surface.spline.depth(points)


@lru_cache(maxsize=4)
def _voxels(packed: str) -> np.ndarray:
    return unpack(packed).astype(bool)


@lru_cache(maxsize=4)
def _surface(packed: str, origin: tuple[float, ...], step: float) -> "LevelSet":
    from tumor_model.domains.level_set import QUANTUM, LevelSet, Spline  # slow to import

    coefficients = unpack(packed)
    if coefficients.ndim != len(origin) or len(origin) not in (2, 3) or coefficients.max() <= 0:
        raise ValueError("its stored surface is damaged")
    return LevelSet(Spline(coefficients * (QUANTUM * step), np.array(origin), step))


class MaskFile(ShapeFile):
    label: Annotated[
        tuple[Number, ...],
        BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    ] = ()
    threshold: Number | None = None
    slice: StrictInt | None = None
    smoothing: Positive | None = None  # in the problem's unit of length

    def read(self, folder: Path) -> Mask:
        from scipy.ndimage import find_objects

        from tumor_model.domains.level_set import quantised
        from tumor_model.domains.smoothing import smoothed

        path = folder / self.file
        image = read_image(path)
        try:
            values, affine = image.section(self.slice)
            marked = self._marked(image.values, has_suffix(path, (".png",)))
            if values.ndim == 2:
                marked = _slice_of(marked, self.slice or 0)
            (box,) = find_objects(marked.view(np.uint8))
            voxels, corner = marked[box], [part.start for part in box]
            if voxels.size > MOST_VOXELS:
                raise InputError(f"it spans {voxels.size:,} voxels, and the limit is {MOST_VOXELS:,}")
            affine = affine.copy()
            affine[:-1, -1] += affine[:-1, :-1] @ corner
            affine[:-1] *= self.scale
            if self.centred:
                affine[:-1, -1] = -affine[:-1, :-1] @ np.argwhere(voxels).mean(axis=0)
            spline, width = smoothed(voxels, affine, self.smoothing)
        except InputError as error:
            raise InputError(f"the mask {path}: {error}") from None
        corner = [*corner, self.slice or 0][:3]
        into_scan = np.c_[np.eye(4, voxels.ndim), [*corner, 1]]
        return Mask.model_validate(
            {
                "name": path.name if self.slice is None else f"{path.name}, slice {self.slice}",
                "to_scan": (image.scan_affine @ into_scan @ np.linalg.inv(affine)).tolist(),
                "voxels": pack(voxels),
                "affine": affine.tolist(),
                "corner": corner,
                "scan_shape": image.values.shape,
                "scan_affine": image.scan_affine.tolist(),
                "smoothing": width,
                "origin": spline.origin.tolist(),
                "step": spline.step,
                "coefficients": pack(quantised(spline)),
            }
        )

    def _marked(self, values: np.ndarray, is_picture: bool) -> np.ndarray:
        if self.threshold is not None:
            if self.label:
                raise InputError("give a label or a threshold, not both")
            if not (marked := values >= self.threshold).any():
                raise InputError(f"it is empty: no value reaches {self.threshold:g}")
            return marked
        marked = np.isfinite(values) & (values != 0)
        present = np.unique(values[marked]).astype(float)
        shown = ", ".join(f"{value:g}" for value in present[:12]) + (", …" if present.size > 12 else "")
        for label in self.label:
            if not (values == label).any():
                raise InputError(f"no voxel has the label {label:g}. Its labels: {shown or 'none'}")
        if self.label:
            return np.isin(values, self.label)
        if not present.size:
            raise InputError("it is empty: every voxel is 0")
        if present.size > 1:
            raise InputError(
                f"it has several labels ({shown}). Choose with label = {present[0]:g} or a list of them, "
                "or take all values from some threshold = … upwards"
            )
        if is_picture and marked[[0, -1]].all() and marked[:, [0, -1]].all() and not marked.all():
            raise InputError(f"give label = 0 for the dark shape, or label = {shown} for what surrounds it")
        return marked


def _slice_of(marked: np.ndarray, index: int) -> np.ndarray:
    if not marked[:, :, index].any():
        used = np.flatnonzero(marked.any(axis=(0, 1)))
        raise InputError(f"slice {index} is empty: the mask lies in slices {used[0]} to {used[-1]}")
    return marked[:, :, index]
