"""The container of a run file: a NumPy archive with a JSON header."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from tumor_model.errors import InputError
from tumor_model.files import atomic_path
from tumor_model.hashing import digest

FORMAT_VERSION = 3
LARGEST_RUN = 8 * 2**30
SOLVING_PACKAGES = ("tumor_model", "meshes", "reference", "pinn")

type Folders = Mapping[str, Mapping[str, np.ndarray]]


@cache
def code_identity() -> str:
    """A hash of the code that solves. Stored work is reused or resumed only by the code that made it."""
    root, code = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(path for package in SOLVING_PACKAGES for path in (root / package).rglob("*.py")):
        code.update(path.read_bytes())
    return code.hexdigest()


def write_archive(path: str | Path, header: Mapping[str, Any], folders: Folders) -> None:
    stamp = {"format_version": FORMAT_VERSION, "written_by": f"pinncheck {version('pinncheck')}"}
    text = json.dumps({**stamp, **header, "case_checksum": digest(header["case"])})
    arrays: dict[str, Any] = {"header": np.frombuffer(text.encode(), dtype=np.uint8)}
    arrays |= {f"{name}/{key}": value for name, folder in folders.items() for key, value in folder.items()}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_archive(path: str | Path, *folders: str) -> tuple[dict[str, Any], Folders]:
    with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_RUN:
            raise InputError(f"it holds more than {LARGEST_RUN >> 30} GB, the limit for a run file")
        header = json.loads(archive["header"].tobytes())
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"it has format version {header['format_version']}, and this pinncheck reads up to "
                f"{FORMAT_VERSION}: upgrade pinncheck"
            )
        if header["format_version"] > 1 and header["case_checksum"] != digest(header["case"]):
            raise InputError("it contradicts itself: its case is not the one that was solved")
        return header, {
            name: {key.partition("/")[2]: archive[key] for key in archive if key.startswith(f"{name}/")}
            for name in folders
        }
