"""From voxels to a smooth surface with the same volume.

Each step of a voxel staircase is a re-entrant corner, at which no solver converges quickly. So the signed
distance to the voxels is blurred, and the volume that this takes from each neighbourhood is given back.
"""

import numpy as np
from scipy import ndimage

from tumor_model.domains.level_set import QUANTUM, LevelSet, Spline, at_nodes, quantised
from tumor_model.errors import InputError
from tumor_model.images import transformed

WIDEST = 0.12  # of the shape's radius: what is blurred so much can be meshed in a few thousand cells
NODES_IN_A_WIDTH = 2  # the spline's third derivative then jumps too little to matter to a mesh
# A distance has slope 1. Where it is this flat and this close to zero, in steps, two sheets nearly meet.
LEAST_SLOPE, CLEARANCE = 0.2, 0.2
MOST_NODES = 12_000_000
MOST_SETTLINGS = 5
MOST_SHIFTS = 14  # of the whole surface, to give it the voxels' volume


def smoothed(voxels: np.ndarray, affine: np.ndarray, width: float | None) -> tuple[Spline, float]:
    """The surface, and the width of the blur: the one given, or else the widest that fits the voxels.

    The spline's coefficients are rounded as they will be stored.
    """
    spacing, dimension = np.linalg.norm(affine[:-1, :-1], axis=0), voxels.ndim
    corners = transformed(affine, np.argwhere(np.ones([2] * dimension)) * voxels.shape - 0.5)
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    affordable = NODES_IN_A_WIDTH * (2 * np.ptp(bounds, axis=0).prod() / MOST_NODES) ** (1 / dimension)
    widest = np.ptp(bounds, axis=0).min() / 2
    if width is not None and not affordable <= width <= widest:
        raise InputError(
            f"for a mask of this size, smoothing must lie between {affordable:.3g} and {widest:.3g}"
        )
    # Half a voxel flattens a staircase's period a hundredfold. Oblique ones have longer periods.
    narrowest = max(spacing.max() / 2, spacing.prod() ** (1 / dimension), affordable)
    faces = sum(np.diff(np.pad(voxels, 1), axis=axis).sum() / step for axis, step in enumerate(spacing))
    radius = dimension * voxels.sum() / faces * (1.5 if dimension == 3 else 4 / np.pi)  # exact for a ball
    widths = [width or max(WIDEST * radius, narrowest)]
    while width is None and widths[-1] > narrowest:
        widths.append(max(widths[-1] / np.sqrt(2), narrowest))
    margins = np.ceil(2 * widths[0] / spacing).astype(int) + 1
    voxels, affine = np.pad(voxels, margins[:, None]), affine.copy()
    affine[:-1, -1] -= affine[:-1, :-1] @ margins
    inner, outer = (ndimage.distance_transform_edt(side, spacing) for side in (voxels, ~voxels))
    for tried in widths:
        spline = _blurred(voxels, inner - outer, affine, bounds, tried)
        if spline and (tried == widths[-1] or _is_faithful(spline, voxels, affine, inner + outer)):
            return _settled(spline, voxels.sum() * abs(np.linalg.det(affine)), tried), tried
    raise InputError(
        f"nothing is left of the mask when it is smoothed over {tried:.3g}: it is too thin, or too few voxels"
    )


def _blurred(
    voxels: np.ndarray, distance: np.ndarray, affine: np.ndarray, bounds: np.ndarray, width: float
) -> Spline | None:
    step, dimension = width / NODES_IN_A_WIDTH, voxels.ndim
    origin = bounds[0] - 3 * width
    shape = tuple(np.ceil((bounds[1] + 3 * width - origin) / step).astype(int) + 1)
    to_voxels = np.linalg.inv(affine) @ np.block(
        [[step * np.eye(dimension), origin[:, None]], [np.eye(dimension + 1)[-1]]]
    )
    against_aliasing = step / 2 / np.linalg.norm(affine[:-1, :-1], axis=0)

    def on_lattice(values: np.ndarray) -> np.ndarray:
        blurred = ndimage.gaussian_filter(values, against_aliasing, output=np.float32)
        return ndimage.affine_transform(blurred, to_voxels, output_shape=shape, order=1, mode="nearest")

    def spread(values: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(values, 1.5 * NODES_IN_A_WIDTH, truncate=3.5)

    filled = on_lattice(voxels.astype(np.float32))
    level = ndimage.gaussian_filter(on_lattice(distance), NODES_IN_A_WIDTH)
    for _ in range(4):  # Newton's method, for as much volume in each neighbourhood as the voxels have there
        ramp = np.tanh(2 * at_nodes(level) / step)
        rate = spread(1 - ramp**2) / step + 0.01 / width
        level += np.clip(spread(filled - (1 + ramp) / 2) / rate, -width / 2, width / 2)
    level = _cleaned(level, step)
    return Spline(level.astype(float), origin, step) if at_nodes(level).max() > 0 else None


def _cleaned(level: np.ndarray, step: float) -> np.ndarray:
    level, dimension = _decided(level, step), level.ndim
    for side in 1, -1:  # specks and pinholes, which only the finest cells could mesh
        labels = ndimage.label(side * at_nodes(level) > 0)[0]
        small = np.bincount(labels.ravel()) < (1.5 * NODES_IN_A_WIDTH) ** dimension
        around = ndimage.binary_dilation(small[labels] & (labels > 0), np.ones([3] * dimension))
        level[around] = -side * np.maximum(np.abs(level[around]), step / 2)
    return np.pad(
        level[(slice(2, -2),) * dimension], 2, constant_values=-NODES_IN_A_WIDTH * step
    )  # closes it


def _necks(values: np.ndarray, clearance: float) -> np.ndarray:
    """The nodes at which two sheets nearly meet, given the level there in steps."""
    return (np.abs(values) < clearance) & (np.linalg.norm(np.gradient(values), axis=0) < LEAST_SLOPE)


def _decided(level: np.ndarray, step: float) -> np.ndarray:
    """Where the surface all but touches itself, the neck is widened or cut, since no mesh could follow it."""
    for _ in range(12):
        values = at_nodes(level) / step
        necks = _necks(values, CLEARANCE)
        if not necks.any():
            break
        labels, count = ndimage.label(ndimage.binary_dilation(necks))
        sides = np.where(ndimage.mean(values, labels * necks, np.arange(1, count + 1)) > 0, 1.0, -1.0)
        push = ndimage.gaussian_filter(np.r_[0, sides][labels], NODES_IN_A_WIDTH)
        peaks = ndimage.gaussian_filter(ndimage.maximum_filter(np.abs(push), 9), NODES_IN_A_WIDTH)
        level = level + CLEARANCE * step * push / (peaks + 0.005)
    return level


def _is_faithful(spline: Spline, voxels: np.ndarray, affine: np.ndarray, distance: np.ndarray) -> bool:
    """Whether it keeps all pieces and cavities, and nearly everywhere strays by less than a voxel."""
    diagonal = np.linalg.norm(affine[:-1, :-1])
    near = distance < 2 * spline.step * NODES_IN_A_WIDTH + diagonal
    wrong = np.zeros_like(voxels)
    wrong[near] = (spline(transformed(affine, np.argwhere(near))) > 0) != voxels[near]
    for side in voxels, ~voxels:
        labels = ndimage.label(side)[0].ravel()
        counts, lost = np.bincount(labels)[1:], np.bincount(labels, wrong.ravel())[1:]
        sizeable = counts * abs(np.linalg.det(affine)) > diagonal**voxels.ndim
        if (sizeable & (lost > 0.25 * counts)).any():
            return False
    edge = ndimage.binary_dilation(voxels) & ~ndimage.binary_erosion(voxels)
    strays = np.abs(spline.depth(transformed(affine, np.argwhere(edge & wrong)))) > diagonal
    return strays.sum() <= 0.002 * edge.sum()


def _settled(spline: Spline, measure: float, width: float) -> Spline:
    """With this measure, and no necks: moving a folded surface to get the first makes new ones."""
    for _ in range(MOST_SETTLINGS):
        spline = _with_measure(spline, measure, width)
        if not _necks(at_nodes(spline.coefficients) / spline.step, CLEARANCE / 2).any():
            return spline
        spline = Spline(_cleaned(spline.coefficients.copy(), spline.step), spline.origin, spline.step)
    return _with_measure(spline, measure, width)


def _with_measure(spline: Spline, wanted: float, width: float) -> Spline:
    """Moved evenly in or out, and rounded for storage."""
    shift, low, high = 0.0, -np.inf, np.inf
    for _ in range(MOST_SHIFTS):
        moved = Spline(spline.coefficients + shift, spline.origin, spline.step)
        moved = Spline(quantised(moved) * (QUANTUM * spline.step), spline.origin, spline.step)
        surface = LevelSet(moved)
        missing = wanted - surface.enclosed
        if abs(missing) < 1e-3 * wanted:
            return moved
        low, high = (shift, high) if missing > 0 else (low, shift)
        # Flat parts sweep the most volume. Where sheets merge, Newton's step still overshoots: then bisect.
        slopes = np.linalg.norm(moved.gradient(surface.vertices), axis=1)
        rate = surface.measure * np.mean(1 / np.maximum(slopes, LEAST_SLOPE / 10))
        shift += np.clip(missing / rate, -width / 4, width / 4)
        shift = shift if low < shift < high else (low + high) / 2
    raise InputError("the mask is too thin or too scattered to be smoothed without changing its volume")
