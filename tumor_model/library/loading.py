"""Cases from built-in names, TOML files and dicts, and users' own models."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictStr

from tumor_model.domains import checked_domain
from tumor_model.equations.case import EXTREME, Case
from tumor_model.equations.definition import MOST_EVENTS, Definition, TypedEvent, validated
from tumor_model.equations.typed_case import TypedCase
from tumor_model.errors import InputError, unknown_name
from tumor_model.files import read_text
from tumor_model.library.osteosarcoma import OSTEOSARCOMA
from tumor_model.library.tissue.case import TissueCase
from tumor_model.library.tissue.initial_fields import with_tables_read
from tumor_model.library.tissue.model import Model
from tumor_model.library.variants import built_in_model
from tumor_model.user_code import load_defined

DEFAULT_SCENARIO = "clusters"
LARGEST_CASE_FILE = 1_000_000
PROBLEMS = {path.stem: path for path in sorted((Path(__file__).parent / "problems").glob("*.toml"))}

type CaseSource = str | Path | Mapping[str, Any] | None


class ScenarioFile(BaseModel):
    """A case file that names a scenario, and types no equations."""

    model_config = ConfigDict(extra="forbid")

    scenario: StrictStr | None = None
    model: StrictStr = OSTEOSARCOMA.name
    parameters: dict[str, Any] = {}
    initial: dict[str, Any] = {}
    domain: dict[str, Any] | None = None
    events: Annotated[tuple[TypedEvent, ...], Field(max_length=MOST_EVENTS)] = ()


def load_case(
    source: CaseSource = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    model: Model | str | None = None,
) -> Case:
    """The case for a built-in name, a TOML file or a dict like one. `parameters` and `model` override it."""
    model = built_in_model(model) if isinstance(model, str) else model
    if source is None or isinstance(source, Mapping):
        return _from_table(source or {}, Path(), parameters or {}, model)
    if isinstance(path := located(source, model), str):
        return _from_table({"scenario": path}, Path(), parameters or {}, model)
    table = _read_case_file(path)
    try:
        named = {"name": path.stem} if _is_typed(table) else {}
        return _from_table(named | table, path.parent, parameters or {}, model)
    except InputError as error:
        raise InputError(f"{path.stem if path in PROBLEMS.values() else path}: {error}") from error


def located(source: str | Path, model: Model | None = None) -> Path | str:
    """The case file that `source` names, or the name of its scenario."""
    path, scenarios = Path(source), (model or OSTEOSARCOMA).scenarios
    if source not in scenarios and (path.suffix or path.is_file()):
        return path
    name = _spelled(str(source), [*scenarios, *PROBLEMS])
    if name not in scenarios and name not in PROBLEMS:
        raise unknown_name("scenario or built-in problem", name, [*scenarios, *PROBLEMS])
    return name if name in scenarios else PROBLEMS[name]


def as_case(case: Case | CaseSource) -> Case:
    """What a public function does first with the case that it is given."""
    return (case if isinstance(case, Case) else load_case(case)).traced()


def _spelled(name: str, known: list[str]) -> str:
    return name if name in known else {other.casefold(): other for other in known}.get(name.casefold(), name)


def _is_typed(table: Mapping[str, Any]) -> bool:
    only_typed = Definition.model_fields.keys() - ScenarioFile.model_fields.keys()
    return "fields" in table or ("scenario" not in table and not only_typed.isdisjoint(table))


def _from_table(
    table: Mapping[str, Any], folder: Path, changes: Mapping[str, Any], model: Model | None
) -> Case:
    if _is_typed(table):
        if model is not None:
            raise InputError("a typed problem has its own equations, so it takes no --model")
        return TypedCase.of(table, folder).with_parameters(**changes).checked()
    for key in table.keys() - ScenarioFile.model_fields.keys():
        raise InputError(
            f"{unknown_name('key', key, ScenarioFile.model_fields)} Values go under [parameters]."
        )
    file = validated(ScenarioFile, table)
    model = model or built_in_model(file.model)
    default = DEFAULT_SCENARIO if DEFAULT_SCENARIO in model.scenarios else next(iter(model.scenarios))
    scenario = _spelled(default if file.scenario is None else file.scenario, list(model.scenarios))
    values = {**file.parameters, **changes}
    case = TissueCase(model, scenario).with_parameters(**values)
    if case.length_scale < 1 / EXTREME:
        raise InputError(f"R = {case.length_scale:g} is too extreme to compute with: the limit is 1e±100")
    initial = {name: with_tables_read(name, model[name].unit, s, folder) for name, s in file.initial.items()}
    region = None if file.domain is None else checked_domain(file.domain, folder)
    case = TissueCase(model, scenario, case.parameters, None, initial, file.events, region)
    if file.events:
        _ = case.problem  # names any mistake in them now
    return case


def _read_case_file(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_CASE_FILE:
            raise InputError(f"{path} is larger than {LARGEST_CASE_FILE:,} bytes, the limit for a case file")
        content = tomllib.loads(read_text(path, LARGEST_CASE_FILE)[0])
    except OSError as error:
        raise InputError(f"cannot read the case file {path}: {error.strerror}") from error
    except RecursionError:
        raise InputError(f"{path} is not a case file: its tables are nested too deeply") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    if not content:
        raise InputError(f'{path} is empty: a case file needs scenario = "...", [parameters] or [fields]')
    return content


def load_model(specification: str) -> Model:
    """Run FILE.py and return its Model called NAME, given "FILE.py:NAME". This executes the file.

    The name of a built-in model, such as "recruitment", executes nothing.
    """
    if not (":" in specification or Path(specification).suffix):
        return built_in_model(specification)
    model = load_defined(specification, Model)
    load_case(model=model).traced()  # names a mistake now, and not from inside a solver
    return model
