"""Accuracy checks: pytest verification/."""
