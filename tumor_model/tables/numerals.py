"""Numbers as people type them: decimal commas, thousands marks and the many spellings of "missing"."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "nan", "-nan", "nd", "n.d.", "null", "none", "--", *"-–—.?")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_PLAIN = rf"(?a:[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+){_EXPONENT}|(?i:inf|infinity)))"


def searchable(cells: pd.Series) -> pd.Series:
    """For regular expressions. Arrow's own abort the process if TensorFlow was imported before Arrow."""
    return cells.astype(pd.StringDtype("python", na_value=np.nan))


def _with_decimal(mark: str) -> str:
    thousands = "[., ']".replace(mark, "")
    return rf"[-+]?(?:[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+|\d*)(?:[{mark}]\d*)?{_EXPONENT}"


def _readings(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Which cells are numbers with a decimal point, and which with a decimal comma. 1,234 is both."""
    cells = searchable(cells)
    digit = cells.str.match(r"[-+]?[.,]?\d")
    return digit & cells.str.fullmatch(_with_decimal(".")), digit & cells.str.fullmatch(_with_decimal(","))


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(MISSING)


def is_number(cells: pd.Series) -> pd.Series:
    point, comma = _readings(cells)
    return point | comma


def decimal_marks(cells: pd.Series) -> frozenset[str]:
    """The decimal marks that these cells show beyond doubt."""
    point, comma = _readings(cells)
    return frozenset(mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any())


def _cast(cells: pd.Series) -> np.ndarray:
    # Arrow rounds correctly; pandas' own parser can be off in the last digit.
    return pa.array(cells, pa.large_string()).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()


def parse(cells: pd.Series, marks: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, NaN where missing, and a mask of the cells that are unreadable or ambiguous.

    `marks` are the decimal marks seen elsewhere in the file.
    """
    with suppress(pa.ArrowInvalid):
        if marks != {","}:
            return _cast(cells), np.zeros(len(cells), bool)
    with suppress(pa.ArrowInvalid):
        present = cells.mask(is_missing(cells))
        if marks != {","}:
            return _cast(present), np.zeros(len(cells), bool)
        if not present.str.contains(".", regex=False).any():
            return _cast(present.str.replace(",", ".")), np.zeros(len(cells), bool)
    cells = searchable(cells).str.replace("−", "-")
    marks = marks | decimal_marks(cells)
    point, comma = _readings(cells)
    if marks == {","}:
        if not cells.str.contains(r"\.\d{3}[.,]").any():  # nothing shows that 1.234 has a thousands point
            doubtful = point & comma & cells.str.contains(".", regex=False)
            cells = cells.mask(doubtful, "ambiguous")
        point &= ~comma
    elif marks == {"."}:
        comma &= ~point
    else:  # nothing settles 1,234
        doubtful = point & comma & cells.str.contains(",")
        point, comma = point & ~doubtful, comma & ~point
    cells = cells.mask(point, cells.str.replace("[, ']", "", regex=True))
    cells = cells.mask(comma, cells.str.replace("[. ']", "", regex=True).str.replace(",", "."))
    readable = cells.str.fullmatch(_PLAIN)
    return _cast(cells.where(readable)), (~readable & ~is_missing(cells)).to_numpy()
