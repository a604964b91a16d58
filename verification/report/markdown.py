"""A report as Markdown with PNG files, which a repository can hold and display."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from verification.report.page import Picture, Section, Table, TypesetEquations, provenance, to_json


def _text(text: str) -> str:
    return re.sub(r"([\\`*|<\[$])", r"\\\1", text)


def _table(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns), *table.cells()]
    grid = "\n".join(f"| {' | '.join(map(_text, row))} |" for row in rows)
    return f"{_text(table.caption)}\n\n{grid}" if table.caption else grid


def markdown_files(
    title: str,
    summary: str,
    sections: Sequence[Section],
    data: Any,
    seed: int | str | None = None,
    *,
    one_run: bool = True,
) -> dict[str, bytes]:
    """The content of each file by name, README.md first. A page of `one_run` ends with its provenance."""
    blocks = [f"# {_text(title)}", _text(summary)]
    images: dict[str, bytes] = {}
    for section in sections:
        blocks.append(f"## {_text(section.title)}")
        for given in section.parts:
            part = given.table() if isinstance(given, TypesetEquations) else given
            if isinstance(part, Picture):
                name = "-".join(re.findall(r"\w+", part.caption.partition(":")[0].lower())[:6]) + ".png"
                name = f"{len(images)}-{name}" if name in images else name
                name = part.figure.name if isinstance(part.figure, Path) else name
                images[name] = part.png()
                blocks += [_text(part.caption), f"![{_text(part.caption)}]({name})"]
            else:
                blocks.append(_table(part) if isinstance(part, Table) else _text(part))
    origin = [f"{name.capitalize()}: {value}." for name, value in provenance(seed).items() if one_run]
    blocks += ["---", _text(" ".join([*origin, "Research software, not for clinical decisions."]))]
    page = "\n\n".join(filter(None, blocks)) + "\n"
    return {"README.md": page.encode(), "report.json": to_json(data).encode() + b"\n"} | images
