"""The one place where a file, as people really save it, becomes a table."""

import csv
import re
import statistics
import unicodedata
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tumor_model.errors import InputError
from tumor_model.files import read_text
from tumor_model.tables import numerals
from tumor_model.tables.sheet import Sheet, listed, tidy

LARGEST_FILE = 2_000_000_000  # bytes, unpacked
LARGEST_WORKBOOK = 200_000_000  # bytes, unpacked
MOST_CELLS = 120_000_000
MOST_WORKBOOK_CELLS = 5_000_000
MOST_COLUMNS = 20_000
HEAD = 200  # the separator and the header are found from this many rows
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}


def read_table(path: str | Path, *, sheet: str | None = None, largest: int = LARGEST_FILE) -> Sheet:
    """Read CSV, TSV or other delimited text, xlsx, Parquet or npz, of at most `largest` bytes."""
    path = Path(path)
    kind = path.suffix.lower()
    try:
        _check_limit(path, path.stat().st_size, largest, "bytes")
        if kind in (".xlsx", ".xlsm"):
            table = _read_workbook(path, sheet, min(largest, LARGEST_WORKBOOK))
        elif kind in (".xls", ".ods", ".numbers"):
            raise InputError(f"cannot read {path}: save it as .xlsx or .csv")
        elif kind in (".parquet", ".pq", ".npz"):
            cells = _read_arrays(path, largest) if kind == ".npz" else _read_parquet(path)
            table = Sheet(str(path), cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), row_word="row")
        else:
            table = _read_text(path, largest)
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # each parser has its own kinds of error for a damaged file
        raise InputError(f"cannot read {path} as a {kind or 'text'} table: {str(error)[:200]}") from error
    if not len(table):
        raise InputError(f"{path} has no rows of data")
    return table


def _check_limit(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{path} holds more than {limit:,} {unit}, which is the limit")


def _check_archive(path: Path, largest: int) -> None:
    with zipfile.ZipFile(path) as archive:
        _check_limit(path, sum(item.file_size for item in archive.infolist()), largest, "bytes when unpacked")


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        _check_limit(path, file.metadata.num_rows * file.metadata.num_columns, MOST_CELLS, "cells")
        return file.read().to_pandas(ignore_metadata=True).rename(columns=tidy)


def _read_arrays(path: Path, largest: int) -> pd.DataFrame:
    _check_archive(path, largest)
    with np.load(path, allow_pickle=False) as file:
        arrays = {tidy(name): file[name].squeeze() for name in file}
    if len({array.shape for array in arrays.values() if array.ndim}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the arrays in {path} must have one shape, but they are {shapes}")
    if any(np.iscomplexobj(array) for array in arrays.values()):
        raise InputError(f"{path} holds complex numbers")
    columns = np.broadcast_arrays(*arrays.values())
    return pd.DataFrame({name: column.ravel() for name, column in zip(arrays, columns, strict=True)})


def _read_workbook(path: Path, sheet: str | None, largest: int) -> Sheet:
    import openpyxl

    _check_archive(path, largest)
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
                        _check_limit(path, len(rows) * width, MOST_WORKBOOK_CELLS, "cells")
                if rows:
                    pages[page.title] = rows
    if not pages:
        raise InputError(f"{path} has no data in {sheet or 'any sheet'!r}. Sheets: {listed(book.sheetnames)}")
    title, rows = next(iter(pages.items()))
    notes = [f"sheet {title!r}" + (f" (not read: {listed(list(pages)[1:])})" if len(pages) > 1 else "")]
    header = _header_line(dict(islice(rows.items(), HEAD)))
    body = {line: row for line, row in rows.items() if line >= header}
    cells = pd.DataFrame(list(body.values()), index=list(body), dtype="str").fillna("")
    return replace(_named(path, cells, notes, frozenset(".")), row_word="row")


def _read_text(path: Path, largest: int) -> Sheet:
    text, encoding = read_text(path, largest)
    text = _tidy_lines(text)
    separator, head = _separator(path, text)
    if separator == " ":
        text = re.sub(r"(?m)^[ \t#]+|[ \t]+$", "", text)
        text = re.sub(r"[ \t]{2,}|\t", " ", text)
        head = _head(text, separator)
    header = _header_line(head)
    width = len(head[header])
    _check_limit(path, width, MOST_COLUMNS, "columns")
    _check_limit(path, width * text.count("\n"), MOST_CELLS, "cells")
    body = text.split("\n", header - 1)[-1].lstrip("#").encode()
    del text
    notes = [f"{encoding.replace('_', '-')} text separated by {SEPARATORS[separator]}"]
    return _named(path, _split(path, body, separator, width, header), notes, frozenset())


def _tidy_lines(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "").removeprefix("\ufeff")


def _head(text: str, separator: str) -> dict[int, list[str]]:
    """The first rows that hold anything, by line number."""
    lines = (match[0] for match in re.finditer(r".*\n?", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = {}, 1
    for row in reader:
        if any(cell.strip() for cell in row):
            rows[line] = [cell.strip() for cell in row]
        line = reader.line_num + 1
        if len(rows) == HEAD:
            break
    return rows


def _separator(path: Path, text: str) -> tuple[str, dict[int, list[str]]]:
    # Commas come late, because they are also decimal marks. csv.Sniffer is misled by those, and by titles.
    for separator in SEPARATORS:
        head = _head(text, separator)
        if not head:
            raise InputError(f"{path} is empty")
        later = list(head.values())[len(head) // 2 :]
        if 2 * sum(len(row) > 1 for row in later) > len(later):
            return separator, head
    return ",", _head(text, ",")


def _header_line(rows: Mapping[int, list[str]]) -> int:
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


def _split(path: Path, body: bytes, separator: str, width: int, first_line: int) -> pd.DataFrame:
    """The cells as trimmed text, by line number."""
    uneven: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = next(csv.reader([row.text], delimiter=separator, skipinitialspace=True))
        return "skip"

    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    cells = table.to_pandas()
    if uneven:
        cells.index = np.delete(np.arange(len(cells) + len(uneven)), list(uneven))
        padded = [(row + [""] * width)[:width] for row in uneven.values()]
        cells = pd.concat([cells, pd.DataFrame(padded, list(uneven), names, "str")]).sort_index()
    lines = first_line + np.arange(len(cells))
    if b'"' in body:
        breaks = sum(pc.count_substring(pa.array(cells[name]), "\n").to_numpy() for name in names)
        lines += np.cumsum(breaks) - breaks
        swallowed = sum(pc.count_substring(pa.array(cells[name]), separator).to_numpy() for name in names)
        unpaired = body.count(b'"') % 2 == 1
        if (unclosed := (breaks > 0) & (unpaired | (swallowed >= breaks * max(width - 1, 1)))).any():
            raise InputError(f"{path}, line {lines[unclosed.argmax()]}: a quotation mark is not closed")
    for index, row in uneven.items():
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{path}, line {lines[index]} has {len(row)} cells separated by {SEPARATORS[separator]}, "
                f"but the header on line {first_line} has {width}"
            )
    return pd.DataFrame({name: cells[name].str.strip(' \t\n"') for name in names}).set_axis(lines)


def _named(path: Path, cells: pd.DataFrame, notes: list[str], marks: frozenset[str]) -> Sheet:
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
