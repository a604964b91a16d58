"""Steps from the paper's recipe towards the deep PINN, one change at a time. docs/audit.md lists them."""

from pinn.ladder.variants import READINGS, RUNGS, Variant

__all__ = ["READINGS", "RUNGS", "Variant"]
