"""A lab's file as one series a subject, with an account of how it was read and what was left out."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.growth import Series
from tumor_model.tables import Sheet, listed, numerals, read_table, tidy
from verification.growth.cells import is_time, label_key
from verification.growth.columns import Columns, Records
from verification.growth.dataset import Dataset, Layout, LeftOut
from verification.growth.long_layout import read_long
from verification.growth.roles import SUMMARIES, role_of
from verification.growth.wide_layouts import read_columns, read_rows

LARGEST_FILE = 100_000_000
MOST_CELLS = 5_000_000
MOST_SUBJECTS = 20_000


def read_growth(path: str | Path, layout: Layout | None = None) -> Dataset:
    layout = layout or Layout()
    sheet = read_table(path, sheet=layout.sheet, largest=LARGEST_FILE)
    if sheet.cells.size > MOST_CELLS:
        raise InputError(f"{path} holds more than {MOST_CELLS:,} cells, which is the limit for growth curves")
    sheet, subheads = _split_subheads(replace(sheet, cells=sheet.cells.astype("str").fillna("")))
    left_out = [LeftOut(int(line), None, "a second header row") for line in subheads.lines]
    for name, wanted in layout.only.items():
        keep = (sheet.text(name).map(label_key) == label_key(tidy(wanted))).to_numpy()
        left_out += [LeftOut(int(line), None, f"{name!r} is not {wanted!r}") for line in sheet.lines[~keep]]
        if not keep.any():
            raise InputError(f"{path} has no row in which {name!r} is {wanted!r}")
        sheet = sheet.rows(keep)

    records = _records(Columns(sheet, layout), subheads)
    table, dropped = _usable(sheet, records.table)
    subjects = _subjects(table)
    used = {*records.used, *map(sheet.find, layout.only)}
    notes = [*sheet.notes, records.description, *records.notes]
    if records.origin:
        notes.append(f"dates count as days since {records.origin}")
    if unused := [name for name in sheet.names if name not in used]:
        notes.append(f"columns not used: {listed(unused)}")
    if zeros := int((table["size"] == 0).sum()):
        notes.append(f"{zeros} of the sizes are zero")
    if repeats := int(table.dropna().duplicated(["subject", "time"]).sum()):
        notes.append(f"{repeats} measurements repeat a subject's time, and count as replicates")
    time_label = f"days since {records.origin}" if records.origin else records.time_label
    left_out = sorted(left_out + dropped, key=lambda item: item.line or 0)
    return Dataset(str(path), subjects, notes, left_out, time_label, records.size_label)


def _records(columns: Columns, subheads: Sheet) -> Records:
    shape = columns.layout.shape or columns.shape()
    if shape == "long":
        return read_long(columns)
    return {"rows": read_rows, "columns": read_columns}[shape](columns, subheads)


def _split_subheads(sheet: Sheet) -> tuple[Sheet, Sheet]:
    """Set apart rows of units or of groups just below the header."""
    count = 0
    while count < min(2, len(sheet) - 1):
        row = sheet.cells.iloc[count].astype("str")
        below = sheet.cells.iloc[count + 1 : count + 5].to_numpy()
        numbers = numerals.is_number(pd.Series(below.ravel(), dtype="str")).to_numpy().reshape(below.shape)
        words_above_numbers = (~numerals.is_missing(row).to_numpy() & numbers.any(axis=0)).any()
        heads_groups = role_of(row.iloc[0]) == "group" and all(map(is_time, below[-2:, 0]))
        if not (heads_groups or (words_above_numbers and not any(map(is_time, row)))):
            break
        count += 1
    top = np.arange(len(sheet)) < count
    return sheet.rows(~top), sheet.rows(top)


def _usable(sheet: Sheet, table: pd.DataFrame) -> tuple[pd.DataFrame, list[LeftOut]]:
    """The measurements, with subjects named uniquely, and the records that are not measurements."""
    labels = table.filter(["subject", "group"])
    summary = labels.map(str.lower).isin(SUMMARIES).any(axis=1).to_numpy(bool)
    reasons = np.select(
        [summary, table["time"].isna(), table["size"].isna()], ["a summary row", "no time", "no size"], ""
    )
    subject = table.get("subject", pd.Series("", table.index))
    dropped = dict.fromkeys(
        LeftOut(
            line,
            name or None,
            f"no size at time {time:g}" + f" ({cell[:30]!r})" * bool(cell) if why == "no size" else why,
        )
        for line, name, time, cell, why in zip(
            table["line"].tolist(), subject, table["time"], table["cell"], reasons.tolist(), strict=True
        )
        if why
    )
    # A subject with no measurement at all stays, so that it is reported.
    table = table[(reasons == "") | ((reasons == "no size") & (labels != "").all(axis=1))]
    if table["size"].isna().all():
        raise InputError(f"{sheet.source} has no row with both a time and a size")
    for role in labels:
        if (blank := table[role] == "").any():
            raise InputError(
                f"{sheet.source}, {sheet.row_word} {table['line'][blank].iloc[0]}: the {role} is empty"
            )
    if "subject" not in table:
        table = table.assign(subject=table.get("group", "all"))
    elif "group" in table:
        table = table.assign(subject=_distinct_names(sheet, table))
    return table, list(dropped)


def _distinct_names(sheet: Sheet, table: pd.DataFrame) -> pd.Series:
    """Many labs number the animals of each group from 1. A slip in one row's group must not pass for that."""
    shared = table[table.groupby("subject")["group"].transform("nunique") > 1]
    if shared.empty:
        return table["subject"]
    for subject, rows in shared.groupby("subject"):
        if not rows.drop_duplicates(["group", "time"])["time"].duplicated().any():
            rare = rows[rows["group"] == rows["group"].value_counts().idxmin()].iloc[0]
            raise InputError(
                f"{sheet.source}, {sheet.row_word} {rare['line']}: {subject!r} is in the group "
                f"{rare['group']!r} here, and in another at other times. Correct it, or rename one animal"
            )
    return table["group"] + " " + table["subject"]


def _subjects(table: pd.DataFrame) -> list[Series]:
    members = table.groupby("subject", sort=False).indices
    if len(members) > MOST_SUBJECTS:
        raise InputError(f"the file has more than {MOST_SUBJECTS:,} subjects, which is the limit")
    times, sizes = table["time"].to_numpy(), table["size"].to_numpy()
    groups = table["group"].to_numpy() if "group" in table else np.full(len(table), None)
    subjects = []
    for name, rows in sorted(members.items(), key=lambda item: item[1][0]):
        measured = rows[np.isfinite(sizes[rows])]
        subjects.append(Series(times[measured], sizes[measured], str(name), groups[rows[0]]))
    return subjects
