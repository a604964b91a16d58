"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tumor_model.errors import InputError


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    try:
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            yield Path(folder) / path.name
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A scratch path that replaces `path` when the block ends without an error."""
    with _scratch_beside(Path(path)) as scratch:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)


def check_writable(path: str | Path) -> None:
    """Fail now, rather than after a long computation, if `path` cannot be written."""
    with _scratch_beside(Path(path)) as scratch:
        scratch.write_bytes(b"\0")
