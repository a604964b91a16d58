"""Timing: pytest --benchmark-only."""
