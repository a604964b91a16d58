"""The last step: a Series for each subject, and an account of the rest."""

import numpy as np
import pandas as pd

from tumor_model.errors import InputError
from tumor_model.growth import Series
from tumor_model.tables import listed
from verification.growth.dataset import Dataset, LeftOut
from verification.growth.reading.columns import SAY_SHAPE
from verification.growth.reading.entries import Entries
from verification.growth.reading.headings import HEADER_AGAIN, another_table
from verification.growth.reading.subjects import animals_of, distinct_subjects, names_of

MOST_SUBJECTS = 20_000


def collected(entries: Entries, sizes: np.ndarray, censored: np.ndarray) -> Dataset:
    sheet, labels = entries.sheet, names_of(entries)
    table = labels.assign(
        line=sheet.lines, time=entries.times.values, size=sizes, censored=censored, animal=animals_of(entries)
    )
    left_out = [*entries.left_out, *_unusable(entries, table)]
    # A subject with no measurement at all stays, so that it is reported.
    usable = table[table["time"].notna() & (table["size"].notna() | (labels != "").all(axis=1))]
    if usable["size"].isna().all():
        raise InputError(f"{sheet.source} has no row with both a time and a size")
    for role in labels:
        if (blank := usable[role] == "").any():
            raise InputError(f"{sheet.where(blank.idxmax())}: the {role} is empty")
    usable = usable.assign(subject=distinct_subjects(entries, usable))
    measured = usable[usable["size"].notna()]
    _check_one_table(entries, table, measured)
    _check_repeats(entries, measured)
    _check_clock(entries, measured)
    unit = entries.times.unit
    time_label = unit if unit == "hours" or "since" in unit else entries.time_label
    left_out.sort(key=lambda item: item.line or 0)
    return Dataset(
        sheet.source, _series(usable), _notes(entries, measured), left_out, time_label, entries.size_label
    )


def _unusable(entries: Entries, table: pd.DataFrame) -> list[LeftOut]:
    lacking = (table["time"].isna() | table["size"].isna()).to_numpy()
    rows = table[lacking]
    cells = zip(*(entries.sheet.text(name)[lacking] for name in entries.sizes), strict=True)
    found = []
    for line, subject, time, typed in zip(
        rows["line"].tolist(), rows.get("subject", [""] * len(rows)), rows["time"], cells, strict=True
    ):
        if np.isnan(time):
            found.append(LeftOut(line, subject or None if entries.sizes != ["size"] else None, "no time"))
        else:
            written = f" ({' × '.join(typed)[:30]!r})" if any(typed) else ""
            found.append(LeftOut(line, subject or None, f"no size at time {time:g}{written}"))
    return list(dict.fromkeys(found))


def _check_one_table(entries: Entries, table: pd.DataFrame, measured: pd.DataFrame) -> None:
    """Below a title or a second header, the same subjects and times are another table, not replicates."""
    titles = table.loc[table["time"].isna() & table["size"].isna(), "line"].tolist()
    breaks = np.unique([*titles, *(item.line for item in entries.left_out if item.reason == HEADER_AGAIN)])
    blocks = measured.assign(block=np.searchsorted(breaks, measured["line"]))
    blocks = blocks.drop_duplicates(["subject", "time", "block"])
    if (again := blocks.duplicated(["subject", "time"])).any():
        raise another_table(entries.sheet, int(breaks[blocks["block"][again].min() - 1]))


def _check_repeats(entries: Entries, measured: pd.DataFrame) -> None:
    """A wide sheet with an animal's second row, or with most times twice, was probably misread."""
    repeats = measured.duplicated(["subject", "time"])
    misread = {"long": False, "rows": repeats.any(), "columns": repeats.mean() >= 0.5}[entries.shape]
    if misread and not entries.pooled:
        each = "row" if entries.shape == "rows" else "column"
        raise InputError(
            f"{entries.sheet.where(repeats.idxmax())} is a second row for one animal and time, but the sheet "
            f"reads as a {each} for each animal. Add a column that tells them apart. {SAY_SHAPE}"
        )


def _check_clock(entries: Entries, measured: pd.DataFrame) -> None:
    if entries.times.of_day and (back := measured.groupby("subject")["time"].diff() < 0).any():
        raise InputError(
            f"{entries.sheet.where(back.idxmax())}: the clock goes back, perhaps past midnight. "
            "Add a column of dates, or sort the rows if these are times since the start"
        )


def _series(table: pd.DataFrame) -> list[Series]:
    members = table.groupby("subject", sort=False).indices
    if len(members) > MOST_SUBJECTS:
        raise InputError(f"the file has more than {MOST_SUBJECTS:,} subjects, which is the limit")
    times, sizes, censored = (table[name].to_numpy() for name in ("time", "size", "censored"))
    groups = table["group"].to_numpy() if "group" in table else np.full(len(table), None)
    animals, subjects = table["animal"].to_numpy(), []
    for name, rows in sorted(members.items(), key=lambda item: item[1][0]):
        kept = rows[np.isfinite(sizes[rows])]
        subjects.append(
            Series(times[kept], sizes[kept], str(name), groups[rows[0]], censored[kept], animals[rows[0]])
        )
    return subjects


def _notes(entries: Entries, measured: pd.DataFrame) -> list[str]:
    notes, unit = list(entries.sheet.notes), entries.times.unit
    if entries.subject[:1] == ["subject"]:
        notes.append(f"the subjects are {listed(measured['subject'].unique().tolist(), 8)}")
    if unit == "hours" or "since" in unit:
        notes.append(f"times count as {unit}")
    if unused := [name for name in entries.roles if name not in (*entries.subject, *entries.group)]:
        notes.append(f"columns not used: {listed(unused)}")
    plain = measured.loc[~measured["censored"], "size"]
    counts = {
        "of the sizes are zero": (plain == 0).sum(),
        "of the sizes are slightly negative, and are kept": (plain < 0).sum(),
        "of the sizes lie below a limit of detection": measured["censored"].sum(),
        "measurements repeat a subject's time, and count as replicates": measured.duplicated(
            ["subject", "time"]
        ).sum(),
    }
    return notes + [f"{count} {what}" for what, count in counts.items() if count]
