"""What a column's name says about its role."""

import re

from tumor_model.errors import InputError
from tumor_model.tables import Sheet, listed
from verification.growth.dataset import Layout

# A name has a role if it is one of the first words, or contains one of the second.
_WORDS = {
    "time": (
        "t x d h age dpi tag tage zeit jour jours dia dias",
        "time timepoint day days week weeks hour hours",
    ),
    "date": ("datum fecha", "date datetime"),
    "length": ("l", "length"),
    "width": ("w", "width"),
    "group": ("grp arm gruppe", "group treatment cohort condition"),
    "value": ("v y p tv dv", "volume volumen vol size value observation measurement count cells area od"),
    "subject": (
        "mid name maus",
        "subject mouse mice animal rat id patient spheroid well sample tumor tumour",
    ),
    "other": (
        "n sd se sem std stdev bw",
        "mean average median total error weight mass dose diameter height sex",
    ),
}
SUMMARIES = {"mean", "average", "avg", "median", "total", "sum", "sd", "se", "sem", "std", "stdev"}
REPLICATES = {"replicate", "rep", "repeat"}


def words(name: str) -> list[str]:
    bare = re.sub(r"[(\[].*[)\]]|[mcµμu]m\^?[23]", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return re.findall(r"[^\W\d_]+|\d+", bare.casefold())


def role_of(name: str) -> str | None:
    parts = words(name)
    if any(part.isdigit() for part in parts):  # "Mouse 3" and "Day 7" head measurements
        return None
    found = [
        role
        for role, (whole, within) in _WORDS.items()
        if " ".join(parts) in whole.split() or set(parts) & set(within.split())
    ]
    if found in ([], ["subject"]) and re.search(r"[mcµμu]m\^?3", name):
        return "value"
    if "other" in found and not ("value" in found and set(parts) & {"mean", "average", "median", "total"}):
        return "other"
    if "value" in found and set(parts) & SUMMARIES - {"mean", "average", "median", "total"}:
        return "other"
    return found[0] if found else None


def ambiguity(sheet: Sheet, problem: str, remedy: str) -> InputError:
    return InputError(f"{sheet.source}: {problem}. Its columns: {listed(sheet.names)}. {remedy}")


class Roles:
    """The column for each role: the one that the user named, or else the only one whose name fits."""

    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet = sheet
        self.given: dict[str, str | None] = {}
        for role in ("time", "value", "subject", "group", "length", "width"):
            name = getattr(layout, role)
            if name is not None:
                unwanted = name.lower() == "none" and role in ("subject", "group") and not sheet.find(name)
                self.given[role] = None if unwanted else str(sheet.column(name).name)
        named = [name for name in self.given.values() if name]
        if len(set(named)) < len(named):
            raise InputError("each option must name a different column")
        self.guessed = [(name, role_of(name)) for name in sheet.names if name not in named]

    def candidates(self, role: str) -> list[str]:
        if role in self.given:
            return [name for name in [self.given[role]] if name]
        found = [name for name, guess in self.guessed if guess == role]
        plain = [name for name in found if set(words(name)) & set(_WORDS[role][1].split())]
        found = plain or found  # "Day" wins over "D"
        return found or (self.candidates("date") if role == "time" else [])

    def __getitem__(self, role: str) -> str | None:
        found = self.candidates(role)
        if len(found) > 1:
            raise ambiguity(
                self.sheet, f"any of {listed(found)} could be the {role}", f"Name one with --{role}."
            )
        return found[0] if found else None
