"""What a sheet's columns hold, and so which layout it has."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tumor_model.tables import Sheet, numerals
from verification.growth.cells import is_time, read_labels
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


class Columns:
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

    def shape(self) -> str:
        roles = self.roles
        if roles.given.keys() & {"value", "length", "width"} or len(self.sheet.names) == 2:
            return "long"
        timed = any(map(self.holds_times, roles.candidates("time")))
        if len(self.stamps) >= 2 and "time" not in roles.given and (roles.candidates("subject") or not timed):
            if not roles.candidates("subject") and set(self.sheet.names) <= set(self.numeric):
                raise ambiguity(self.sheet, "times may run along the header or down a column", SAY_SHAPE)
            return "rows"
        named = roles.candidates("subject")  # "Mouse A", "Mouse B"
        if timed and len(named) > 1 and named == self.animals and not roles.candidates("value"):
            return "columns"
        if not timed or any(roles.candidates(role) for role in ("subject", "value", "length", "width")):
            return "long"
        animals = self.animals
        numbered = all(any(map(str.isdigit, name)) or len(name) == 1 for name in animals)
        repeated = len(set(animals)) < len(animals)
        return "columns" if len(animals) > 2 or (len(animals) == 2 and (numbered or repeated)) else "long"

    @property
    def animals(self) -> list[str]:
        taken = {*self.roles.candidates("time"), *self.roles.candidates("group")}
        named = [name for name in self.numeric if role_of(name) != "other" and name not in taken]
        return [name for name in named if not set(words(name)) & (SUMMARIES | REPLICATES)]

    def labels(self, **columns: str | None) -> dict[str, np.ndarray]:
        labels = {role: read_labels(self.sheet.text(name)) for role, name in columns.items() if name}
        return {role: names for role, names in labels.items() if any(names)}
