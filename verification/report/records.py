"""What one check or benchmark measured, kept so that a page can be put together from many runs."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from tumor_model.files import atomic_path
from verification.report.page import Part, Picture, Section, Table, TypesetEquations, to_json

TITLES = {"checks": "Accuracy checks", "benchmarks": "Benchmarks"}
SEEDS = "fixed in each test"


class PictureFile(BaseModel):
    file: str  # beside the record
    caption: str


type Stored = str | Table | PictureFile


class Record(BaseModel):
    test: str  # pytest's name for it
    position: tuple[int, int]  # its line, and its place among the cases of that function
    passed: bool
    version: str
    written: datetime
    machine: str
    libraries: str
    busy: bool = False  # whether other work competed for the cores
    sections: list[tuple[str, list[Stored]]]

    @property
    def page(self) -> str:
        return Path(self.test.partition("::")[0]).parent.name

    @property
    def label(self) -> str:
        remarks = {"busy machine": self.busy and self.page == "benchmarks", "test failed": not self.passed}
        return ", ".join([self.version, f"{self.written:%Y-%m-%d}", *filter(remarks.get, remarks)])

    @property
    def pictures(self) -> list[str]:
        return [part.file for _, parts in self.sections for part in parts if isinstance(part, PictureFile)]


def _file_name(words: str, content: bytes) -> str:
    return "-".join([*re.findall(r"[a-z0-9]+", words.lower())[:12], hashlib.sha256(content).hexdigest()[:8]])


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def save(folder: Path, test: str, sections: Sequence[Section], **about: object) -> None:
    """Replace the record of `test`. Each test has its own file, so any number of processes may record."""

    def stored(part: Part) -> object:
        if not isinstance(part, Picture):
            return part.table() if isinstance(part, TypesetEquations) else part
        png = part.png()
        file = _file_name(part.caption.partition(":")[0], png) + ".png"
        _write(folder / file, png)
        return {"file": file, "caption": part.caption}

    content = [(section.title, list(map(stored, section.parts))) for section in sections]
    name = _file_name(test.rpartition("/")[2].replace("test_", "").replace(".py", ""), test.encode())
    _write(folder / f"{name}.json", to_json({"test": test, **about, "sections": content}).encode())


def load(path: Path) -> Record:
    return Record.model_validate_json(path.read_bytes())


def _joined(pieces: list[tuple[Stored, Record]], folder: Path, labelled: bool) -> Part:
    """One part from its pieces. If `labelled`, each row or caption says what measured it."""
    part, record = pieces[-1]
    if isinstance(part, Table):
        rows = [
            [*row, source.label] if labelled else row
            for table, source in pieces
            if isinstance(table, Table)
            for row in table.rows
        ]
        return replace(part, columns=[*part.columns, "measured by"] if labelled else part.columns, rows=rows)
    labels = "; ".join(dict.fromkeys(source.label for _, source in pieces))
    label = f" ({labels})" if labelled else ""
    return part + label if isinstance(part, str) else Picture(folder / part.file, part.caption + label)


def _section(title: str, pieces: list[tuple[Stored, Record]], folder: Path) -> Section:
    alike = defaultdict(list)
    for part, record in pieces:
        alike[repr(asdict(part) | {"rows": None} if isinstance(part, Table) else part)].append((part, record))
    labels = {record.label for _, record in pieces}
    parts = [_joined(group, folder, labelled=len(labels) > 1) for group in alike.values()]
    return Section(title, parts if len(labels) > 1 else [*parts, f"Measured by {labels.pop()}."])


def in_order(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.test.partition("::")[0], record.position, record.test))


def page_of(records: Iterable[Record], folder: Path) -> list[Section]:
    """Sections of one title merge, as do tables of one caption and columns. `folder` has the pictures."""
    records = in_order(records)
    pieces = defaultdict(list)
    for record in records:
        for title, parts in record.sections:
            for part in parts:
                pieces[title].append((part, record))
    failed = [[record.test, record.label] for record in records if not record.passed]
    runs = sorted({(r.version, f"{r.written:%Y-%m-%d}", r.machine, r.libraries) for r in records})
    return [
        *([Section("Tests that failed", [Table(["test", "measured by"], failed)])] if failed else []),
        *(_section(title, found, folder) for title, found in pieces.items()),
        Section("Machines and libraries", [Table(["version", "date", "machine", "libraries"], runs)]),
    ]
