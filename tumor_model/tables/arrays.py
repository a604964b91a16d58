"""Tables whose columns are typed arrays: in memory, in npz or in Parquet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables.limits import MOST_CELLS, MOST_ROWS, check_archive, check_limit
from tumor_model.tables.sheet import Sheet, tidy


def plain_array(name: str, values: Any, dtype: type | None = None) -> np.ndarray:
    """Masked entries become NaN, so that the numbers behind them cannot pass."""
    try:
        array = values if np.ma.isMaskedArray(values) else np.asarray(values)
        if np.iscomplexobj(array):
            raise TypeError("they are complex")
        array = np.ma.filled(array.astype(float), np.nan) if np.ma.isMaskedArray(array) else array
        return np.asarray(array, dtype).squeeze()
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the values of {name} are not an array of real numbers: {error}") from error


def from_arrays(source: str, columns: Mapping[str, Any]) -> Sheet:
    arrays = {name: plain_array(name, values) for name, values in columns.items()}
    if len({array.shape for array in arrays.values() if array.ndim}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the arrays in {source} must have one shape, but they are {shapes}")
    flat = (column.ravel() for column in np.broadcast_arrays(*arrays.values()))
    return from_frame(source, pd.DataFrame(dict(zip(arrays, flat, strict=True))))


def from_frame(source: str, frame: pd.DataFrame) -> Sheet:
    check_limit(source, len(frame), MOST_ROWS, "rows")
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise InputError(f"{source} holds complex numbers")
    cells = frame.rename(columns=lambda name: tidy(str(name))).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Sheet(source, cells, row_word="row")


def read_npz(path: Path, largest: int) -> Sheet:
    check_archive(path, largest)
    with np.load(path, allow_pickle=False) as file:
        return from_arrays(str(path), dict(file))


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_limit(path, file.metadata.num_rows, MOST_ROWS, "rows")
        check_limit(path, file.metadata.num_rows * file.metadata.num_columns, MOST_CELLS, "cells")
        return from_frame(str(path), file.read().to_pandas(ignore_metadata=True))
