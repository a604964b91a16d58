"""How large a table may be."""

import zipfile
from pathlib import Path

from tumor_model.errors import InputError

LARGEST_FILE = 2_000_000_000  # bytes, unpacked
LARGEST_WORKBOOK = 200_000_000  # bytes, unpacked
MOST_ROWS = 5_000_000
MOST_CELLS = 120_000_000
MOST_WORKBOOK_CELLS = 5_000_000
MOST_COLUMNS = 20_000


def check_limit(path: Path | str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{path} holds more than {limit:,} {unit}, which is the limit")


def check_archive(path: Path, largest: int) -> None:
    with zipfile.ZipFile(path) as archive:
        check_limit(path, sum(item.file_size for item in archive.infolist()), largest, "bytes when unpacked")
