"""Curved quadrilateral meshes of the unit disk. gmsh and DOLFINx load only with `meshes.disk`."""

from meshes.layout import RingLayout

__all__ = ["RingLayout"]
