"""The commented case file that `init` writes."""

import json
import textwrap

from tumor_model import Case
from tumor_model.osteosarcoma import RECONSTRUCTION_NOTE


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # JSON's escapes are valid TOML


def case_file_text(case: Case) -> str:
    lines = [
        _comment(f"A case of the {case.model.name} model. Use it as in: pinncheck verify THIS_FILE"),
        _comment(RECONSTRUCTION_NOTE),
        "",
        _comment(f"One of: {', '.join(case.model.scenarios)}."),
        f"scenario = {_quoted(case.scenario)}",
        "",
        _comment("Names are case-sensitive. A parameter that you delete takes its default."),
        "[parameters]",
    ]
    for parameter in case.model.parameters:
        name, value = parameter.name, case.parameters[parameter.name]
        short = f"{value:g}" if float(f"{value:g}") == value else repr(value)
        lines += [
            "",
            _comment(
                f"{parameter.meaning[:1].upper()}{parameter.meaning[1:]}, in {parameter.valid}. "
                f"Default: {parameter.default:g} ({parameter.origin})."
            ),
            f"{name if name.isascii() else _quoted(name)} = {short}  {_comment(parameter.unit or 'no unit')}",
        ]
    return "\n".join(lines) + "\n"
