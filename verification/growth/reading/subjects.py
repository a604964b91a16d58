"""Which rows belong to one tumour. They do only if nothing in the file tells them apart."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.tables import listed, numerals
from verification.growth.reading.entries import MEASURE, Entries
from verification.growth.reading.labels import joined_labels, read_labels
from verification.growth.reading.vocabulary import MEASURES, SIDES, WITHIN_AN_ANIMAL, says_only, words

_NAMING = ("origin", "subject", "group")


class _Courses:
    """The measurements in order of subject, then time."""

    def __init__(self, entries: Entries, sizes: np.ndarray) -> None:
        keys = [read_labels(entries.sheet.text(name)) for name in (*entries.subject, *entries.group)]
        subjects = pd.MultiIndex.from_arrays(keys).factorize()[0] if keys else np.zeros(len(sizes), int)
        table = pd.DataFrame({"subject": subjects, "time": entries.times.values, "size": sizes})
        self.table = table.dropna().sort_values(["subject", "time"], kind="stable")

    def split(self, labels: np.ndarray) -> pd.DataFrame:
        return self.table.assign(label=pd.factorize(labels)[0][self.table.index])


def told_apart(entries: Entries, sizes: np.ndarray) -> Entries:
    """Take the columns that name tumours into the subject, and stop at any other that may."""
    courses = _Courses(entries, sizes)
    others = [name for name in entries.roles if name not in (*entries.subject, *entries.group)]
    for name in sorted(others, key=lambda name: entries.roles[name] not in _NAMING):
        role, cells = entries.roles[name], entries.sheet.text(name)
        if role == "origin" and name != MEASURE and not says_only(name, role):  # "Metastatic sites"
            role = None
        table = courses.split(read_labels(cells))
        parts = table.drop_duplicates(["subject", "label"])
        if not parts["subject"].duplicated().any():
            continue
        at_once = table.drop_duplicates(["subject", "time", "label"]).duplicated(["subject", "time"])
        stretches = (table[["subject", "label"]].diff() != 0).any(axis=1).sum()
        lasting = 2 * len(parts) <= len(table)  # a barcode or a note labels single rows
        numeric = numerals.is_number(cells.drop_duplicates().iloc[:50]).any()
        if role in (*MEASURES, "counter") and numeric and not (lasting and at_once.any()):
            continue  # replicates differ in their row numbers and their other measurements
        if role == "replicate":
            entries = entries.using(name).noting(
                f"rows that differ in {name!r} are pooled (or add it to --subject)"
            )
            entries = replace(entries, pooled=True)
        elif role in _NAMING and lasting and (at_once.any() or stretches > len(parts)):
            entries = replace(entries, subject=[*entries.subject, name])
            entries = entries.noting(f"{name!r} tells tumours apart, and each counts as a subject")
            courses = _Courses(entries, sizes)
        elif at_once.any():
            raise _doubt(entries, name, "differs between rows of one subject and time", at_once.idxmax())
        elif lasting and (role == "origin" or (stretches > len(parts) and _are_separate_curves(table))):
            row = parts["subject"].duplicated().idxmax()
            raise _doubt(entries, name, "changes within a subject", row)
    return entries


def _are_separate_curves(table: pd.DataFrame) -> bool:
    """Whether each label's own curve is twice as smooth as their mixture. A technician's is not."""
    floor = 0.01 * table["size"].abs().max() or 1
    table = table.assign(size=np.log(table["size"].clip(lower=0) + floor))

    def roughness(keys: list[str]) -> float:
        """The mean distance of a point from the line through its neighbours."""
        before, after = (table.groupby(keys)[["time", "size"]].shift(step) for step in (1, -1))
        share = (table["time"] - before["time"]) / (after["time"] - before["time"])
        distances = (before["size"] + share * (after["size"] - before["size"]) - table["size"]).abs()
        return distances.mean() if distances.count() > 1 else np.inf

    return roughness(["subject"]) > 2 * roughness(["subject", "label"]) + 0.02  # more than rounding


def _doubt(entries: Entries, name: str, finding: str, row: int) -> InputError:
    labels = entries.sheet.text(name).unique().tolist()
    together = ",".join([*(one for one in entries.subject if one != "subject"), name])
    return InputError(
        f"{entries.sheet.where(row)}: {name!r} may tell subjects apart, for it {finding} "
        f"({listed(labels, 4)}). Fit each on its own with --subject {together!r}, keep one with "
        f"--only {f'{name}={labels[0]}'!r}, or give --pool {name!r} if it makes no difference"
    )


def names_of(entries: Entries) -> pd.DataFrame:
    """The subject and the group of each row, as far as the file has them."""
    columns = {"subject": entries.subject, "group": entries.group}
    labels = {role: joined_labels(entries.sheet, names) for role, names in columns.items() if names}
    return pd.DataFrame(labels, pd.RangeIndex(len(entries.sheet)))


def animals_of(entries: Entries) -> np.ndarray | None:
    """The animal of each row, if a column tells apart tumours that share one."""

    def is_within(name: str) -> bool:
        sides = set(entries.sheet.text(name).str.casefold()) - {""}
        return bool(WITHIN_AN_ANIMAL.intersection(words(name))) or sides <= SIDES

    bearers = [name for name in entries.subject if not is_within(name)]
    named = any(entries.roles.get(name, "subject") != "origin" for name in bearers)  # a cage is no animal
    return joined_labels(entries.sheet, bearers) if named and len(bearers) < len(entries.subject) else None


def distinct_subjects(entries: Entries, table: pd.DataFrame) -> pd.Series:
    """Many labs number the animals of each group from 1. A typo in one row's group must not pass for that."""
    if "subject" not in table:
        return table.get("group", pd.Series("all", table.index))
    if "group" not in table:
        return table["subject"]
    shared = table[table.groupby("subject")["group"].transform("nunique") > 1]
    for subject, rows in shared.groupby("subject"):
        if not rows.drop_duplicates(["group", "time"])["time"].duplicated().any():
            rare = rows[rows["group"] == rows["group"].value_counts().idxmin()].iloc[0]
            raise InputError(
                f"{entries.sheet.where(rare.name)}: {subject!r} is in the group {rare['group']!r} here, "
                "and in another at other times. Correct it, or rename one animal"
            )
    return table["group"] + " " + table["subject"] if len(shared) else table["subject"]
