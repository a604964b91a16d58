"""Sheets with a row for each measurement."""

import numpy as np
import pandas as pd

from tumor_model.tables import numerals
from verification.growth.cells import read_sizes, read_times
from verification.growth.columns import SAY_SHAPE, Columns, Records
from verification.growth.roles import REPLICATES, ambiguity, words


def read_long(columns: Columns) -> Records:
    sheet = columns.sheet
    time, measures, subject, group = _long_columns(columns)
    times, origin = read_times(sheet, time, columns.layout.dates)
    sizes, *width = (read_sizes(sheet, name) for name in measures)
    cell, label, notes = sheet.text(measures[0]).to_numpy(), measures[0], []
    description = f"time in {time!r}, size in {label!r}"
    if width:
        if wider := int((width[0] > sizes).sum()):
            notes.append(f"the width exceeds the length in {wider} rows, which are used as written")
        cell = np.where(np.isnan(sizes), cell, sheet.text(measures[1]).to_numpy())
        sizes, label = sizes * width[0] ** 2 / 2, "volume"
        description = f"time in {time!r}, volume = {measures[0]!r} × {measures[1]!r}² / 2"
    labels = columns.labels(subject=subject, group=group)
    table = pd.DataFrame({"line": sheet.lines, "time": times, "size": sizes, "cell": cell} | labels)
    used = [time, *measures, subject, group]
    if not subject and "subject" not in columns.roles.given:
        _refuse_hidden_subjects(columns, table, used)
    description += "".join(
        f", {role} in {name!r}" for role, name in (("subject", subject), ("group", group)) if name
    )
    return Records(table, used, f"a row for each measurement: {description}", origin, time, label, notes)


def _long_columns(columns: Columns) -> tuple[str, list[str], str | None, str | None]:
    """The columns of time, of size (one, or length and width), of subject and of group."""
    roles, sheet = columns.roles, columns.sheet
    time = roles["time"]
    calipers = (
        [name for name in (roles["length"], roles["width"]) if name] if "value" not in roles.given else []
    )
    value = None if roles.given.keys() & {"length", "width"} else roles["value"]
    if len(sheet.names) == 2 and not roles.given.keys() & {"subject", "group", "length", "width"}:
        subject, group, rest = None, None, [name for name in sheet.names if name not in (time, value)]
    else:
        subject, group = roles["subject"], roles["group"]
        rest = [name for name in sheet.names if name not in (time, value, subject, group, *calipers)]
        rest = [name for name in rest if name in columns.numeric or (not time and columns.holds_times(name))]
        if not value and len(calipers) == 1:
            raise ambiguity(sheet, "calipers need both a length and a width", SAY_SHAPE)
        if not value and calipers and (time or len(rest) == 1):
            return time or rest[0], calipers, subject, group
    if not time and not value and len(rest) == 2:
        rest = _time_first(columns, *rest)
    if (not time or not value) and len(rest) != (not time) + (not value):
        raise ambiguity(sheet, "cannot tell which columns hold the times and the sizes", SAY_SHAPE)
    return time or rest[0], [value or rest[-1]], subject, group


def _time_first(columns: Columns, first: str, second: str) -> list[str]:
    """Time is taken to come first, unless only the second column can be it."""

    def rises(name: str) -> bool:
        values, _ = numerals.parse(columns.sheet.text(name), columns.sheet.marks)
        return bool((np.diff(values[np.isfinite(values)]) >= 0).all())

    dated = second not in columns.numeric and columns.holds_times(second)
    swap = first in columns.numeric and (
        dated or (len(columns.sheet) > 5 and rises(second) and not rises(first))
    )
    return [second, first] if swap else [first, second]


def _refuse_hidden_subjects(columns: Columns, table: pd.DataFrame, used: list[str | None]) -> None:
    """Pooling different animals as replicates would give intervals that are far too narrow."""
    keys = table.filter(["time", "group"]).dropna()
    if not keys.duplicated().any():
        return
    for index, name in enumerate(columns.sheet.names):
        labels = columns.sheet.cells.iloc[keys.index, index].to_numpy()
        repeats = 1 < len(set(labels)) <= len(labels) / 2 and not set(words(name)) & REPLICATES
        if (
            name not in used
            and repeats
            and keys.assign(label=labels).duplicated().sum() < keys.duplicated().sum() / 2
        ):
            raise ambiguity(
                columns.sheet,
                f"times repeat, and {name!r} may tell subjects apart",
                "Name their column with --subject, or pool the rows with --subject none.",
            )
