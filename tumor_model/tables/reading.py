"""The one place where a file, as people really save it, becomes a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables.arrays import from_arrays, from_frame, read_npz, read_parquet
from tumor_model.tables.delimited import read_delimited
from tumor_model.tables.header import with_units_in_header
from tumor_model.tables.limits import LARGEST_FILE, LARGEST_WORKBOOK, check_limit
from tumor_model.tables.sheet import Sheet
from tumor_model.tables.workbook import read_workbook

type Tabular = str | Path | Mapping[str, Any] | pd.DataFrame


def as_sheet(source: Tabular) -> Sheet:
    """A table of points, from a file, a dict of arrays or a DataFrame."""
    if isinstance(source, str | Path):
        return with_units_in_header(read_table(source))
    if not isinstance(source, Mapping | pd.DataFrame):
        raise InputError(f"a table is a file, a DataFrame or a dict of arrays, not {type(source).__name__}")
    table = (
        from_arrays("the table", source) if isinstance(source, Mapping) else from_frame("the table", source)
    )
    if not len(table):
        raise InputError("the table has no rows")
    return table


def read_table(path: str | Path, *, sheet: str | None = None, largest: int = LARGEST_FILE) -> Sheet:
    """Read CSV, TSV or other delimited text, xlsx, Parquet or npz, of at most `largest` bytes."""
    path = Path(path)
    kind = path.suffix.lower()
    try:
        check_limit(path, path.stat().st_size, largest, "bytes")
        if kind in (".xlsx", ".xlsm"):
            table = read_workbook(path, sheet, min(largest, LARGEST_WORKBOOK))
        elif kind in (".xls", ".ods", ".numbers"):
            raise InputError(f"cannot read {path}: save it as .xlsx or .csv")
        elif kind in (".parquet", ".pq"):
            table = read_parquet(path)
        elif kind == ".npz":
            table = read_npz(path, largest)
        else:
            table = read_delimited(path, largest)
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # each parser has its own kinds of error for a damaged file
        raise InputError(f"cannot read {path} as a {kind or 'text'} table: {str(error)[:200]}") from error
    if not len(table):
        raise InputError(f"{path} has no rows of data")
    return table
