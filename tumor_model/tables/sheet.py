"""A table that has been read, and finding its columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables import numerals

NO_UNIT = ("", "-", "1")


@dataclass(frozen=True)
class Sheet:
    """A table. Its index holds the file's line numbers; its columns hold trimmed text, or numbers."""

    source: str
    cells: pd.DataFrame
    notes: tuple[str, ...] = ()  # how the file was read
    has_header: bool = True  # without one, the names are "column 1", "column 2", ...
    marks: frozenset[str] = frozenset()  # the decimal marks that the file uses
    row_word: str = "line"
    header_line: int = 0

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def lines(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def where(self, row: int) -> str:
        """For messages: the place in the file of the row at this position."""
        return f"{self.source}, {self.row_word} {self.lines[row]}"

    def rows(self, keep: np.ndarray) -> "Sheet":
        return replace(self, cells=self.cells[keep])

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case if none matches exactly."""
        name = tidy(name)
        found = [other for other in self.names if other == name]
        found = found or [other for other in self.names if other.casefold() == name.casefold()]
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}: keep one")
        return found[0] if found else None

    def column(self, name: str) -> pd.Series:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.source} has no column {name!r}. Its columns: {listed(self.names)}")
        return self.cells[found]

    def text(self, name: str) -> pd.Series:
        return self.column(name).astype("str").fillna("")

    def numbers(self, name: str, *, required: bool = False) -> np.ndarray:
        """The column as floats, NaN where missing. With `required`, every one must be there and finite."""
        cells = self.column(name)
        if pd.api.types.is_numeric_dtype(cells):
            values, bad = cells.to_numpy(float, na_value=np.nan), np.zeros(len(cells), bool)
        else:
            values, bad = numerals.parse(self.text(name), self.marks)
        if required:
            bad = bad | ~np.isfinite(values)
        if bad.any():
            row = int(bad.argmax())
            cell = self.text(name).iloc[row]
            fault = f"is {cell[:40]!r}, not a {'finite ' * required}number" if cell else "is empty"
            if re.fullmatch(r"[-+]?\d{1,3}[.,]\d{3}", cell):
                fault = f"is {cell!r}, whose mark may be for decimals or thousands: save plain numbers"
            raise InputError(f"{self.where(row)}: {name!r} {fault}")
        return values


def listed(names: Sequence[str], most: int = 20) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + rest


def tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _plain_unit(unit: str) -> str:
    plain = re.sub(r"[\s^]", "", tidy(unit).casefold())
    return "" if plain in NO_UNIT else {"d": "day", "days": "day"}.get(plain, plain)


def find_columns(sheet: Sheet, units: Mapping[str, str]) -> dict[str, str]:
    """The heading of each column that is there. Case may differ, and a unit may follow in brackets."""
    found: dict[str, str] = {}
    for heading in sheet.names:
        match = re.fullmatch(r"(.*?)\s*[(\[](.*)[)\]]", heading)
        stem, unit = match.groups() if match else (heading, None)
        names = [stem] if stem in units else [name for name in units if name.casefold() == stem.casefold()]
        if len(names) != 1:
            continue
        if (name := names[0]) in found:
            raise InputError(
                f"{sheet.source}: the columns {found[name]!r} and {heading!r} both read as {name}. "
                f"Keep one; the names in use are {', '.join(units)}"
            )
        if unit is not None and _plain_unit(unit) != _plain_unit(units[name]):
            raise InputError(f"{sheet.source}: convert {heading!r} to {units[name] or 'a plain number'}")
        found[name] = heading
    return found
