"""The audit of the published results. docs/audit.md describes it."""

from verification.audit.job import Audit, audit, ladder_alone

__all__ = ["Audit", "audit", "ladder_alone"]
