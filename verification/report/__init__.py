"""Self-contained HTML reports, built from sections of text, tables and figures."""

from verification.report.page import Picture, Section, Table, new_figure, to_json, write_report

__all__ = ["Picture", "Section", "Table", "new_figure", "to_json", "write_report"]
