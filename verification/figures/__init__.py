"""Figures as plain functions of Solutions. `solutions` maps each label to a Solution."""

from verification.figures.curves import average_curves, curve_panels, error_curves, profiles
from verification.figures.labels import COLOURS, DASHES, axis_label, columns_of, literal, map_times, scalar
from verification.figures.maps import colour_scale, comparison_maps, draw_disks, field_maps, pixels

__all__ = [
    "COLOURS",
    "DASHES",
    "average_curves",
    "axis_label",
    "colour_scale",
    "columns_of",
    "comparison_maps",
    "curve_panels",
    "draw_disks",
    "error_curves",
    "field_maps",
    "literal",
    "map_times",
    "pixels",
    "profiles",
    "scalar",
]
