"""The parts of a report, and the page that holds them."""

import base64
import io
import os
import platform
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tumor_model.files import atomic_path
from verification.report.style import default_style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tumor_model.equations.syntax import Syntax

LIBRARIES = ("pinncheck", "numpy", "scipy", "tensorflow", "fenics-dolfinx")


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    @property
    def is_prose(self) -> bool:
        """Whether its cells hold sentences, which a phone shows better one below another."""
        return any(isinstance(cell, str) and len(cell) > 70 for row in self.rows for cell in row)

    def cells(self) -> list[list[str]]:
        """The rows as text: floats to three digits, None as a dash."""
        return [
            ["–" if cell is None else f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in self.rows
        ]


@dataclass(frozen=True)
class Picture:
    figure: "Figure | Path"  # or a PNG file of it
    caption: str
    dpi: int = 150

    def png(self) -> bytes:
        if isinstance(self.figure, Path):
            return self.figure.read_bytes()
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=self.dpi)
        return buffer.getvalue()

    def data_uri(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png()).decode()


@dataclass(frozen=True)
class TypesetEquations:
    """Each row has a label, and an equation of the problem language or plain words."""

    rows: Sequence[tuple[str, "Syntax | str"]]

    def typeset(self) -> Iterator[tuple[str, str]]:
        from markupsafe import Markup

        from verification.report.typesetting import typeset

        return ((label, row if isinstance(row, str) else Markup(typeset(row))) for label, row in self.rows)

    def table(self) -> Table:
        rows = [[label, row if isinstance(row, str) else row.source.text] for label, row in self.rows]
        return Table(["for", "holds"], rows)


type Part = str | Table | Picture | TypesetEquations  # a str is a paragraph of plain text


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part] = field(default_factory=list)


@default_style()
def new_figure(width: float = 9.0, height: float = 4.0, *, by_hand: bool = False) -> "Figure":
    """A figure, sized in inches, apart from pyplot. Its layout is automatic, or left to be done `by_hand`."""
    from verification.report.plain_figure import PlainFigure

    return PlainFigure(figsize=(width, height), layout=None if by_hand else "constrained")


def to_json(data: Any) -> str:
    """Strict JSON: dataclasses and arrays are unpacked, and NaN and infinity become null."""
    import pydantic_core

    def unpack(value: Any) -> Any:
        return value.tolist()

    return pydantic_core.to_json(data, indent=2, inf_nan_mode="null", fallback=unpack).decode()


def provenance(seed: int | str | None = None) -> dict[str, str]:
    """What a reader needs to reproduce a report."""
    found = (next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES)
    versions = [f"Python {platform.python_version()}", *(f"{d.name} {d.version}" for d in found if d)]
    return {
        "command": shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]),
        "written": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "versions": ", ".join(versions),
        "seed": "none needed" if seed is None else str(seed),
    }


def write_report(
    path: str | Path,
    title: str,
    sections: Sequence[Section],
    *,
    verdict: str | None = None,
    summary: str = "",
    data: dict[str, Any] | None = None,
    seed: int | str | None = None,
) -> None:
    """Write the page, and `data` as JSON beside it. The page opens with the verdict and the summary."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    origin = provenance(seed)
    page = environment.get_template("report.html").render(
        title=title, sections=sections, verdict=verdict, summary=summary, provenance=origin
    )
    if data is not None:
        with atomic_path(Path(path).with_suffix(".json")) as scratch:
            scratch.write_text(to_json(data | {"provenance": origin}), encoding="utf-8")
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
