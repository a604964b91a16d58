"""Sheets with a row, or a column, for each animal."""

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables import Sheet, listed
from verification.growth.cells import one_column, read_labels, read_sizes, read_times
from verification.growth.columns import SAY_SHAPE, Columns, Records
from verification.growth.roles import ambiguity, role_of


def read_rows(columns: Columns, subheads: Sheet) -> Records:
    sheet, subject, group = columns.sheet, columns.roles["subject"], columns.roles["group"]
    stamps = columns.stamps
    if not sheet.has_header or len(stamps) < 2:
        raise ambiguity(sheet, "a row for each animal needs times in the header", "Start it with 'Subject'.")
    rest = [name for name in sheet.names if name not in (*stamps, group)]
    if not subject and rest and "subject" not in columns.roles.given:
        if len(rest) > 1:
            raise ambiguity(sheet, "cannot tell which column names the animals", "Name it with --subject.")
        subject = rest[0]
    header = one_column(sheet, "time", stamps, np.full(len(stamps), sheet.header_line))
    times, origin = read_times(header, "time", columns.layout.dates)
    labels = {"subject": np.char.add("row ", sheet.lines.astype(str))} | columns.labels(
        subject=subject, group=group
    )
    if (twice := pd.DataFrame(labels).duplicated().to_numpy() & (labels["subject"] != "")).any():
        row = int(twice.argmax())
        raise InputError(
            f"{sheet.where(row)}: {labels['subject'][row]!r} has a second row, but the header reads as "
            f"times ({listed(stamps, 4)}), with a row for each animal. Add a header, or name columns "
            "with --subject and --group"
        )
    table = _grid(columns, stamps, subheads).assign(
        time=np.tile(times, len(sheet)),
        **{role: np.repeat(names, len(times)) for role, names in labels.items()},
    )
    description = f"a row for each animal ({subject or 'unnamed'!r}), times in the header"
    return Records(
        table, [*stamps, subject, group], description + f", group in {group!r}" * bool(group), origin
    )


def read_columns(columns: Columns, subheads: Sheet) -> Records:
    time, group = columns.roles["time"] or columns.sheet.names[0], columns.roles["group"]
    animals = [name for name in columns.animals if name != time]
    if not animals:
        raise ambiguity(columns.sheet, "no column holds an animal's sizes", SAY_SHAPE)
    is_groups = np.array([role_of(cell) == "group" for cell in subheads.text(time)], bool)
    table = _grid(columns, animals, subheads.rows(~is_groups))
    times, origin = read_times(columns.sheet, time, columns.layout.dates)
    labels = {role: np.repeat(names, len(animals)) for role, names in columns.labels(group=group).items()}
    keys = pd.DataFrame({"time": times} | columns.labels(group=group)).dropna()
    if columns.layout.shape is None and 2 * keys.duplicated().sum() >= len(keys):
        raise ambiguity(columns.sheet, "times repeat, so the columns may not be animals", SAY_SHAPE)
    subjects, groups = animals, None
    if is_groups.any():
        groups = subheads.cells.loc[:, subheads.cells.columns.isin(animals)].iloc[is_groups.argmax()]
    elif len(set(animals)) < len(animals):  # columns headed by their group, as in Prism
        groups = pd.Series(animals)
        subjects = (groups + " " + (groups.groupby(groups).cumcount() + 1).astype(str)).tolist()
    if groups is not None:
        labels["group"] = np.tile(read_labels(groups), len(times))
    subject = np.tile(read_labels(pd.Series(subjects)), len(times))
    table = table.assign(time=np.repeat(times, len(animals)), subject=subject, **labels)
    description = f"a column for each animal ({listed(subjects, 4)}), time in {time!r}"
    return Records(table, [time, group, *animals], description, origin, time)


def _grid(columns: Columns, names: list[str], subheads: Sheet) -> pd.DataFrame:
    """The cells of these columns, row by row."""
    chosen = columns.sheet.cells.columns.isin(names)
    for row, labels in enumerate(subheads.cells.loc[:, chosen].to_numpy()):
        if len(set(labels) - {""}) > 1:
            raise InputError(
                f"{subheads.where(row)} marks the columns as different things "
                f"({listed(sorted(set(labels)))}). "
                "Keep one kind of measurement; a row of groups needs 'Group' in the time column"
            )
    cells = columns.sheet.cells.loc[:, chosen].to_numpy()
    column = one_column(columns.sheet, "size", cells, np.repeat(columns.sheet.lines, cells.shape[1]))
    return pd.DataFrame({"line": column.lines, "size": read_sizes(column, "size"), "cell": cells.ravel()})
