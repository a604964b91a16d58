"""Tables in xlsx files."""

import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables.header import HEAD, header_line, named
from tumor_model.tables.limits import MOST_WORKBOOK_CELLS, check_archive, check_limit
from tumor_model.tables.sheet import Sheet, listed, tidy


def read_workbook(path: Path, sheet: str | None, largest: int) -> Sheet:
    import openpyxl

    check_archive(path, largest)
    pages = {}
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # it warns of styles it drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for page in book.worksheets:
            if page.title.casefold() == sheet.casefold() if sheet else page.sheet_state == "visible":
                page.reset_dimensions()  # some programs record the wrong size
                rows, width = {}, 0
                for line, row in enumerate(page.values, 1):
                    if any(cell is not None for cell in row):
                        rows[line] = ["" if cell is None else tidy(str(cell)) for cell in row]
                        width = max(width, len(row))
                        check_limit(path, len(rows) * width, MOST_WORKBOOK_CELLS, "cells")
                if rows:
                    pages[page.title] = rows
    if not pages:
        raise InputError(f"{path} has no data in {sheet or 'any sheet'!r}. Sheets: {listed(book.sheetnames)}")
    title, rows = next(iter(pages.items()))
    notes = [f"sheet {title!r}" + (f" (not read: {listed(list(pages)[1:])})" if len(pages) > 1 else "")]
    header = header_line(dict(islice(rows.items(), HEAD)))
    body = {line: row for line, row in rows.items() if line >= header}
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype="str").fillna("")
    return replace(named(path, cells, notes, frozenset(".")), row_word="row")
