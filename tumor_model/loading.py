"""Cases from scenario names and TOML files, and users' own models."""

import runpy
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tumor_model.case import Case
from tumor_model.errors import InputError, PinncheckError, unknown_name
from tumor_model.model import Model
from tumor_model.osteosarcoma import OSTEOSARCOMA

DEFAULT_SCENARIO = "clusters"
LARGEST_CASE_FILE = 1_000_000
CASE_KEYS = ("scenario", "parameters")


def load_case(
    source: str | Path | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    model: Model = OSTEOSARCOMA,
) -> Case:
    """The case for a scenario name or a TOML file. `parameters` override the file's."""
    default = DEFAULT_SCENARIO if DEFAULT_SCENARIO in model.scenarios else next(iter(model.scenarios))
    source = default if source is None else source
    content: dict[str, Any] = {"scenario": str(source)}
    if source not in model.scenarios and (Path(source).suffix or Path(source).is_file()):
        content = _read_case_file(Path(source))
    return Case(
        model, content.get("scenario", default), {**content.get("parameters", {}), **(parameters or {})}
    )


def _read_case_file(path: Path) -> dict[str, Any]:
    from charset_normalizer import from_path

    try:
        if path.stat().st_size > LARGEST_CASE_FILE:
            raise InputError(f"{path} is larger than {LARGEST_CASE_FILE:,} bytes, the limit for a case file")
        content = tomllib.loads(str(from_path(path).best()))
    except OSError as error:
        raise InputError(f"cannot read the case file {path}: {error.strerror}") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    for key in content:
        if key not in CASE_KEYS:
            raise InputError(f"{path}: {unknown_name('key', key, CASE_KEYS)} Values go under [parameters].")
    if not content:
        raise InputError(f'{path} is empty: a case file needs scenario = "..." or a [parameters] table')
    if not isinstance(content.get("scenario", ""), str) or not isinstance(
        content.get("parameters", {}), dict
    ):
        raise InputError(f"{path}: scenario must be a quoted name, and [parameters] a table")
    return content


def load_model(specification: str) -> Model:
    """Run FILE.py and return its Model called NAME, given "FILE.py:NAME". This executes the file."""
    return load_defined(specification, Model)


def load_defined[T](specification: str, kind: type[T]) -> T:
    """Like `load_model`, for an object of any `kind`."""
    path, _, name = specification.rpartition(":")
    if not Path(path).is_file():
        raise InputError(f"--model takes FILE.py:NAME with an existing file, not {specification!r}")
    try:
        defined = runpy.run_path(path)
    except PinncheckError:
        raise
    except Exception as error:
        raise InputError(f"{path} failed to run: {type(error).__name__}: {error}") from error
    found = {key: value for key, value in defined.items() if isinstance(value, kind)}
    if name not in found:
        raise unknown_name(f"{kind.__name__} in {path}", name, found)
    return found[name]
