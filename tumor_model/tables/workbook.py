"""Tables in xlsx files, read as they look."""

import datetime
import re
import warnings
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from tumor_model.errors import InputError
from tumor_model.tables.header import HEAD, header_line, named
from tumor_model.tables.limits import MOST_WORKBOOK_CELLS, check_archive, check_limit
from tumor_model.tables.numerals import Marks
from tumor_model.tables.sheet import UNCOMPUTED, Sheet, listed, tidy

_SHIFTED = {
    "superscript": str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"),
    "subscript": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}


class _SheetParser(WorkSheetParser):
    """openpyxl's streaming interface hides merged cells and hidden rows, and its other one is huge."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        return super().parse_cell(element) | {"formula": element.find(FORMULA_TAG) is not None}


@dataclass
class _Page:
    rows: dict[int, list[str]] = field(default_factory=dict)
    merged: list[Any] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)  # from 0


def read_workbook(path: Path, sheet: str | None, largest: int, lines: range | None) -> Sheet:
    check_archive(path, largest)
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # it warns of styles it drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, rich_text=True)
        visible = [one for one in book.worksheets if one.sheet_state == "visible"]
        asked = [one for one in book.worksheets if one.title.casefold() == (sheet or "").casefold()]
        for worksheet in asked if sheet else visible:
            page = _read_page(path, worksheet, lines)
            is_cover = len(visible) > 1 and not sheet and not _holds_numbers(page)
            if page.rows and not is_cover:
                others = [one.title for one in visible if one is not worksheet]
                note = f"sheet {worksheet.title!r}" + (f" (not read: {listed(others)})" if others else "")
                return _as_it_looks(path, page, [note])
    raise InputError(f"{path} has no data in {sheet or 'any sheet'!r}. Sheets: {listed(book.sheetnames)}")


def _holds_numbers(page: _Page) -> bool:
    return any(re.fullmatch(r"[-+]?[\d.,]+(e[-+]\d+)?", cell) for row in page.rows.values() for cell in row)


def _read_page(path: Path, worksheet: Any, lines: range | None) -> _Page:
    book, page, width = worksheet.parent, _Page(), 0
    struck = cache(lambda style: ReadOnlyCell(worksheet, 1, 1, None, style_id=style).font.strike)
    formulas = []
    with worksheet._get_source() as source:
        formats = book.epoch, book._date_formats, book._timedelta_formats
        parser = _SheetParser(source, worksheet._shared_strings, True, *formats, rich_text=True)
        for line, cells in parser.parse():
            texts = {cell["column"]: text for cell in cells if (text := _text(cell))}
            if not texts or (lines and line not in lines):
                continue
            if _is_hidden(parser.row_dimensions.get(str(line), {})):
                page.hidden_rows.append(line)
                continue
            width = max(width, *texts)
            check_limit(path, (len(page.rows) + 1) * width, MOST_WORKBOOK_CELLS, "cells")
            for cell in cells:
                if cell["data_type"] == "n" and cell["value"] is not None and struck(cell["style_id"]):
                    texts[cell["column"]] = f"struck out: {cell['value']}"
            page.rows[line] = [texts.get(column, "") for column in range(1, max(texts) + 1)]
            formulas += [(line, cell["column"] - 1, cell["value"]) for cell in cells if cell["formula"]]
    if all(value == 0 for _, _, value in formulas):  # what XlsxWriter stores, since it cannot compute
        for line, column, _ in formulas:
            page.rows[line][column] = UNCOMPUTED
    page.rows = {line: row + [""] * (width - len(row)) for line, row in page.rows.items()}
    page.merged = list(parser.merged_cells.mergeCell) if parser.merged_cells else []
    for span in filter(_is_hidden, parser.column_dimensions.values()):
        columns = range(int(span["min"]) - 1, min(int(span["max"]), width))
        page.hidden_columns += [i for i in columns if any(row[i] for row in page.rows.values())]
    return page


def _is_hidden(attributes: dict[str, str]) -> bool:
    return attributes.get("hidden") in ("1", "true")


def _text(cell: dict[str, Any]) -> str:
    value = cell["value"]
    if value is None:  # a formula that gave empty text has a type
        return UNCOMPUTED if cell["formula"] and cell["data_type"] == "n" else ""
    if isinstance(value, CellRichText):
        raised = [_SHIFTED.get(getattr(getattr(run, "font", None), "vertAlign", ""), {}) for run in value]
        return tidy("".join(str(run).translate(shift) for run, shift in zip(value, raised, strict=True)))
    if isinstance(value, datetime.timedelta) or (isinstance(value, datetime.datetime) and value.year <= 1900):
        minutes, seconds = divmod(round(to_excel(value) * 86_400), 60)  # a duration of a day or more
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return tidy(str(value).removesuffix(" 00:00:00"))


def _as_it_looks(path: Path, page: _Page, notes: list[str]) -> Sheet:
    header = header_line(dict(islice(page.rows.items(), HEAD)))
    cells = pd.DataFrame(list(page.rows.values()), index=list(page.rows), dtype=object)
    lines, grid = cells.index, cells.to_numpy(copy=True)
    for span in page.merged:
        if span.min_row in page.rows and span.min_col <= grid.shape[1]:
            first, last = lines.searchsorted([span.min_row, span.max_row + 1])
            grid[first:last, span.min_col - 1 : span.max_col] = grid[first, span.min_col - 1]
    grid[:, page.hidden_columns] = ""
    if page.hidden_columns:
        letters = [get_column_letter(column + 1) for column in page.hidden_columns]
        notes.append(f"hidden columns are not read: {listed(letters)}")
    if page.hidden_rows:
        notes.append("hidden rows are not read: " + listed([f"row {line}" for line in page.hidden_rows]))
    cells = pd.DataFrame(grid, lines, dtype="str")
    above = {line: row.tolist() for line, row in cells.loc[: header - 1].iterrows()}
    # Numbers are spelled with points here, but 1,234 typed as text may mean either.
    table = named(path, cells.loc[header:], above, notes, Marks(frozenset(".,")))
    return replace(table, row_word="row", hidden=tuple(page.hidden_rows))
