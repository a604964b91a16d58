"""The PINN of De Luca & Marcellino (2026), trained as published. docs/paper-recipe.md lists our choices."""

from pinn.paper.recipe import Recipe, settings
from pinn.paper.training import solve

__all__ = ["Recipe", "settings", "solve"]
