"""Long and wide sheets, each turned into one record a measurement."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables import Sheet, listed, numerals
from verification.growth.cells import is_time, one_column, read_labels, read_sizes, read_times
from verification.growth.dataset import Layout
from verification.growth.roles import REPLICATES, SUMMARIES, Roles, ambiguity, role_of, words

SAY_SHAPE = (
    "Name the columns with --time and --value (or --length and --width), or give --layout rows or "
    "--layout columns if each animal has its own."
)


@dataclass
class Records:
    """`table` has line, time, size, cell (the size as typed) and, if the file does, subject and group."""

    table: pd.DataFrame
    used: list[str | None]
    description: str
    origin: str | None  # the date of day 0
    time_label: str = "time"
    size_label: str = "size"
    notes: list[str] = field(default_factory=list)


class Shapes:
    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet, self.layout, self.roles = sheet, layout, Roles(sheet, layout)
        sample = sheet.cells.iloc[:: max(1, sheet.cells.size // 200_000)].to_numpy()
        cells = pd.Series(sample.ravel(), dtype="str")
        numbers = numerals.is_number(cells).to_numpy().reshape(sample.shape).sum(axis=0)
        others = (~numerals.is_missing(cells)).to_numpy().reshape(sample.shape).sum(axis=0) - numbers
        self.numeric = [
            name for name, n, other in zip(sheet.names, numbers, others, strict=True) if n > other / 2
        ]
        self.stamps = [name for name in sheet.names if is_time(name)]

    def holds_times(self, name: str) -> bool:
        cells = self.sheet.cells.loc[:, [name]].iloc[:50, 0]
        return 2 * sum(map(is_time, cells)) > (cells != "").sum()

    def records(self, subheads: Sheet) -> Records:
        shape = self.layout.shape or self._detect()
        return self._long() if shape == "long" else getattr(self, f"_{shape}")(subheads)

    def _detect(self) -> str:
        roles = self.roles
        if roles.given.keys() & {"value", "length", "width"} or len(self.sheet.names) == 2:
            return "long"
        timed = any(map(self.holds_times, roles.candidates("time")))
        if len(self.stamps) >= 2 and "time" not in roles.given and (roles.candidates("subject") or not timed):
            if not roles.candidates("subject") and set(self.sheet.names) <= set(self.numeric):
                raise ambiguity(self.sheet, "times may run along the header or down a column", SAY_SHAPE)
            return "rows"
        named = roles.candidates("subject")  # "Mouse A", "Mouse B"
        if timed and len(named) > 1 and named == self._animal_columns() and not roles.candidates("value"):
            return "columns"
        if not timed or any(roles.candidates(role) for role in ("subject", "value", "length", "width")):
            return "long"
        animals = self._animal_columns()
        numbered = all(any(map(str.isdigit, name)) or len(name) == 1 for name in animals)
        repeated = len(set(animals)) < len(animals)
        return "columns" if len(animals) > 2 or (len(animals) == 2 and (numbered or repeated)) else "long"

    def _animal_columns(self) -> list[str]:
        taken = {*self.roles.candidates("time"), *self.roles.candidates("group")}
        named = [name for name in self.numeric if role_of(name) != "other" and name not in taken]
        return [name for name in named if not set(words(name)) & (SUMMARIES | REPLICATES)]

    def _labels(self, **columns: str | None) -> dict[str, np.ndarray]:
        labels = {role: read_labels(self.sheet.text(name)) for role, name in columns.items() if name}
        return {role: names for role, names in labels.items() if any(names)}

    def _long_columns(self) -> tuple[str, list[str], str | None, str | None]:
        """The columns of time, of size (one, or length and width), of subject and of group."""
        roles, sheet = self.roles, self.sheet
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
            rest = [name for name in rest if name in self.numeric or (not time and self.holds_times(name))]
            if not value and len(calipers) == 1:
                raise ambiguity(sheet, "calipers need both a length and a width", SAY_SHAPE)
            if not value and calipers and (time or len(rest) == 1):
                return time or rest[0], calipers, subject, group
        if not time and not value and len(rest) == 2:
            rest = self._time_first(*rest)
        if (not time or not value) and len(rest) != (not time) + (not value):
            raise ambiguity(sheet, "cannot tell which columns hold the times and the sizes", SAY_SHAPE)
        return time or rest[0], [value or rest[-1]], subject, group

    def _time_first(self, first: str, second: str) -> list[str]:
        """Time is taken to come first, unless only the second column can be it."""

        def rises(name: str) -> bool:
            values, _ = numerals.parse(self.sheet.text(name), self.sheet.marks)
            return bool((np.diff(values[np.isfinite(values)]) >= 0).all())

        dated = second not in self.numeric and self.holds_times(second)
        swap = first in self.numeric and (
            dated or (len(self.sheet) > 5 and rises(second) and not rises(first))
        )
        return [second, first] if swap else [first, second]

    def _long(self) -> Records:
        sheet = self.sheet
        time, measures, subject, group = self._long_columns()
        times, origin = read_times(sheet, time, self.layout.dates)
        sizes, *width = (read_sizes(sheet, name) for name in measures)
        cell, label, notes = sheet.text(measures[0]).to_numpy(), measures[0], []
        description = f"time in {time!r}, size in {label!r}"
        if width:
            if wider := int((width[0] > sizes).sum()):
                notes.append(f"the width exceeds the length in {wider} rows, which are used as written")
            cell = np.where(np.isnan(sizes), cell, sheet.text(measures[1]).to_numpy())
            sizes, label = sizes * width[0] ** 2 / 2, "volume"
            description = f"time in {time!r}, volume = {measures[0]!r} × {measures[1]!r}² / 2"
        labels = self._labels(subject=subject, group=group)
        table = pd.DataFrame({"line": sheet.lines, "time": times, "size": sizes, "cell": cell} | labels)
        used = [time, *measures, subject, group]
        if not subject and "subject" not in self.roles.given:
            self._refuse_hidden_subjects(table, used)
        description += "".join(
            f", {role} in {name!r}" for role, name in (("subject", subject), ("group", group)) if name
        )
        return Records(table, used, f"a row for each measurement: {description}", origin, time, label, notes)

    def _refuse_hidden_subjects(self, table: pd.DataFrame, used: list[str | None]) -> None:
        """Pooling different animals as replicates would give intervals that are far too narrow."""
        keys = table.filter(["time", "group"]).dropna()
        if not keys.duplicated().any():
            return
        for index, name in enumerate(self.sheet.names):
            labels = self.sheet.cells.iloc[keys.index, index].to_numpy()
            repeats = 1 < len(set(labels)) <= len(labels) / 2 and not set(words(name)) & REPLICATES
            if (
                name not in used
                and repeats
                and keys.assign(label=labels).duplicated().sum() < keys.duplicated().sum() / 2
            ):
                raise ambiguity(
                    self.sheet,
                    f"times repeat, and {name!r} may tell subjects apart",
                    "Name their column with --subject, or pool the rows with --subject none.",
                )

    def _grid(self, names: list[str], subheads: Sheet) -> pd.DataFrame:
        """The cells of these columns, row by row."""
        chosen = self.sheet.cells.columns.isin(names)
        for row, labels in enumerate(subheads.cells.loc[:, chosen].to_numpy()):
            if len(set(labels) - {""}) > 1:
                raise InputError(
                    f"{subheads.where(row)} marks the columns as different things "
                    f"({listed(sorted(set(labels)))}). "
                    "Keep one kind of measurement; a row of groups needs 'Group' in the time column"
                )
        cells = self.sheet.cells.loc[:, chosen].to_numpy()
        column = one_column(self.sheet, "size", cells, np.repeat(self.sheet.lines, cells.shape[1]))
        return pd.DataFrame({"line": column.lines, "size": read_sizes(column, "size"), "cell": cells.ravel()})

    def _rows(self, subheads: Sheet) -> Records:
        sheet, subject, group = self.sheet, self.roles["subject"], self.roles["group"]
        stamps = self.stamps
        if not sheet.has_header or len(stamps) < 2:
            raise ambiguity(
                sheet, "a row for each animal needs times in the header", "Start it with 'Subject'."
            )
        rest = [name for name in sheet.names if name not in (*stamps, group)]
        if not subject and rest and "subject" not in self.roles.given:
            if len(rest) > 1:
                raise ambiguity(
                    sheet, "cannot tell which column names the animals", "Name it with --subject."
                )
            subject = rest[0]
        header = one_column(sheet, "time", stamps, np.full(len(stamps), sheet.header_line))
        times, origin = read_times(header, "time", self.layout.dates)
        labels = {"subject": np.char.add("row ", sheet.lines.astype(str))} | self._labels(
            subject=subject, group=group
        )
        if (twice := pd.DataFrame(labels).duplicated().to_numpy() & (labels["subject"] != "")).any():
            row = int(twice.argmax())
            raise InputError(
                f"{sheet.where(row)}: {labels['subject'][row]!r} has a second row, but the header reads as "
                f"times ({listed(stamps, 4)}), with a row for each animal. Add a header, or name columns "
                "with --subject and --group"
            )
        table = self._grid(stamps, subheads).assign(
            time=np.tile(times, len(sheet)),
            **{role: np.repeat(names, len(times)) for role, names in labels.items()},
        )
        description = f"a row for each animal ({subject or 'unnamed'!r}), times in the header"
        return Records(
            table, [*stamps, subject, group], description + f", group in {group!r}" * bool(group), origin
        )

    def _columns(self, subheads: Sheet) -> Records:
        time, group = self.roles["time"] or self.sheet.names[0], self.roles["group"]
        animals = [name for name in self._animal_columns() if name != time]
        if not animals:
            raise ambiguity(self.sheet, "no column holds an animal's sizes", SAY_SHAPE)
        is_groups = np.array([role_of(cell) == "group" for cell in subheads.text(time)], bool)
        table = self._grid(animals, subheads.rows(~is_groups))
        times, origin = read_times(self.sheet, time, self.layout.dates)
        labels = {role: np.repeat(names, len(animals)) for role, names in self._labels(group=group).items()}
        keys = pd.DataFrame({"time": times} | self._labels(group=group)).dropna()
        if self.layout.shape is None and 2 * keys.duplicated().sum() >= len(keys):
            raise ambiguity(self.sheet, "times repeat, so the columns may not be animals", SAY_SHAPE)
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
