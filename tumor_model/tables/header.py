"""Finding where a table of text cells starts, and what its columns are called."""

import re
import statistics
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tumor_model.tables import numerals
from tumor_model.tables.sheet import Sheet

HEAD = 200  # the separator and the header are found from this many rows


def header_line(rows: Mapping[int, list[str]]) -> int:
    """The line where the table starts, below any titles, export details and headings over several columns."""
    filled = {line: [cell for cell in row if cell] for line, row in rows.items()}
    numeric = {line: sum(bool(re.match(r"[-+]?[.,]?\d", cell)) for cell in filled[line]) for line in rows}
    usual = statistics.median_high(len(cells) for cells in list(filled.values())[len(rows) // 2 :])
    full = [line for line in rows if 2 * len(filled[line]) > usual]
    header = full[0]
    for line in full[1:]:
        if numeric[header] > 1 or (numeric[header] and numeric[header] == len(filled[header])):
            break
        wider = len(set(filled[line])) > len(set(filled[header]))
        if not numeric[line] and (wider or line - 1 not in rows or numeric[header]):
            header = line
        elif numeric[line] > 1 or numeric[line] == len(filled[line]):
            if len(filled[header]) < usual - 1 and len(filled[line]) >= usual and line - 1 not in rows:
                header = line
            break
    return header


def named(path: Path, cells: pd.DataFrame, notes: list[str], marks: frozenset[str]) -> Sheet:
    """Drop empty rows and columns, and take the names from the first row unless it is all numbers."""
    filled = (cells != "").to_numpy()
    used = np.flatnonzero(filled.any(axis=0))
    cells = cells.iloc[:, used][filled.any(axis=1)]
    top = numerals.searchable(cells.iloc[0])
    has_header = not (numerals.is_number(top) | top.str.fullmatch(r"\d{4}-\d\d-\d\d.*")).all()
    if cells.index[0] > 1:
        notes.append(f"the table starts on line {cells.index[0]}")
    names = [name * has_header or f"column {index + 1}" for name, index in zip(top, used, strict=True)]
    sample = pd.Series(cells.iloc[: 1 + 20_000 // len(names)].to_numpy().ravel(), dtype="str")
    marks |= numerals.decimal_marks(sample)
    notes += ["decimal commas"] * ("," in marks) + ["no header"] * (not has_header)
    body = cells.iloc[int(has_header) :].set_axis(names, axis=1)
    return Sheet(str(path), body, tuple(notes), has_header, marks, header_line=int(cells.index[0]))


def with_units_in_header(sheet: Sheet) -> Sheet:
    """Move a row of units, just below the header, into the headings, where they are checked."""
    top = sheet.cells.iloc[0].astype("str").fillna("").str.strip("()[]")
    if len(sheet) < 2 or numerals.is_number(top).any() or numerals.is_missing(top).all():
        return sheet
    names = [f"{name} ({unit})" if unit else name for name, unit in zip(sheet.names, top, strict=True)]
    return replace(sheet, cells=sheet.cells.iloc[1:].set_axis(names, axis=1))
