"""What the words of a heading or a label say that it is."""

import re
import unicodedata
from functools import lru_cache

# The first role that fits counts: the name is one of the first words, or contains one of the second.
_WORDS = {
    "spread": ("n min max", "sd se sem std stdev stderr err error cv variance deviation"),
    "derived": ("pred ipred res wres cwres", "log ln change delta difference"),
    "age": ("", "age"),
    "date": ("", "date datetime timestamp datum fecha"),
    "time": ("t x d h dpi tag tage zeit jour dia", "time timepoint day week month hour minute elapsed"),
    "observable": ("measure variable param flag", "observable ytype dvid obsid cmt metric analyte unit"),
    "unrelated": ("mass", "weight bodyweight bw bwt gewicht poids temp temperature humidity blank cycle"),
    "length": ("l", "length"),
    "width": ("w", "width"),
    "dimension": ("", "diameter diam radius height depth"),
    "group": (
        "grp trt tx gruppe drug agent",
        "group arm treatment cohort condition regimen therapy",
    ),
    "replicate": ("", "replicate rep repeat"),
    "value": (
        "v y p tv dv obs",
        "volume volumen vol size value observation measurement count cells area od confluence confluency "
        "absorbance burden flux radiance sld",
    ),
    "origin": (
        "occ exp model",
        "side flank site lesion cage line plate experiment study trial batch strain genotype occasion",
    ),
    "subject": (
        "mid name number maus",
        "subject usubjid mouse mice animal rat id patient individual spheroid organoid well sample "
        "tumor tumour",
    ),
    "setting": ("ph co", "dose conc concentration sex glucose score food water"),
    "mean": ("total sum", "mean average avg median"),
    "counter": ("index row obs no nr", ""),
}
_ALONE = {role: set(alone.split()) for role, (alone, _) in _WORDS.items()}
_WITHIN = {role: set(within.split()) for role, (_, within) in _WORDS.items()}
_TUMOUR = {"tumor", "tumour"}
_FILLERS = _TUMOUR | {"body", "mm", "cm", "of", "in"}
_QUALIFIERS = {"id", "no", "nr", "number", "name", "cell", "injection", "implant"}
_UNITS = {
    "value": r"[mcμu]m[23]|[mμu]l|cc",
    "dimension": r"[mcμu]m",
    "unrelated": r"[km]?g|grams?|° ?[cf]|(?:[mμun]?(?:g|mol)|i?u)/[mdμu]?l",
}
_BRACKET = re.compile(r"[(\[](.*)[)\]]")
_WORD = re.compile(r"[mcμu]m\^?[23]|[^\W\d_]+")

NOT_SIZES = {"spread", "derived", "unrelated"}
MEASURES = NOT_SIZES | {"value", "length", "width", "dimension", "mean"}
SIDES = {"left", "right", "l", "r", "left flank", "right flank"}
WITHIN_AN_ANIMAL = {"side", "flank", "site", "lesion", "tumor", "tumour"}
CONTROLS = {"control", "ctrl", "vehicle", "untreated", "placebo", "dmso", "pbs", "saline"}


def _spelled(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return unicodedata.normalize("NFKC", spaced).casefold().replace("^", "")


def words(name: str) -> list[str]:
    return _WORD.findall(_spelled(name))


def unit_role(unit: str) -> str | None:
    return next((role for role, form in _UNITS.items() if re.fullmatch(form, _spelled(unit).strip())), None)


def _known(word: str, among: set[str]) -> bool:
    return word in among or (len(word) > 3 and word.removesuffix("s") in among)


@lru_cache(maxsize=100_000)
def role_of(name: str) -> str | None:
    """A bracket holds a unit, which decides only if the rest does not, or marks an error or a change."""
    bracket = "".join(_BRACKET.findall(name))
    parts = words(_BRACKET.sub(" ", name))
    if re.search(r"(?i)^t ?°", name):
        return "unrelated"
    core = " ".join(part for part in parts if part not in _FILLERS and not unit_role(part))
    role = next(
        (
            role
            for role in _WORDS
            if _known(core, _ALONE[role])
            or any(_known(part, _WITHIN[role]) for part in parts)
            or (role in ("spread", "derived") and _WITHIN[role].intersection(words(bracket)))
        ),
        None,
    )
    if (
        role == "subject"
        and core
        and not any(_known(word, _ALONE[role] | _WITHIN[role]) for word in core.split())
    ):
        role = None  # "Tumor type"
    if role == "setting" and {"low", "mid", "medium", "high"}.intersection(parts):
        return None  # "Low dose" heads an arm's sizes
    if role == "value" and "id" in parts:  # Monolix's OBSERVATION ID
        return "observable"
    units = filter(None, map(unit_role, [bracket, *(part for part in parts if part[-1] in "23")]))
    return next(units, role) if role in (None, "subject") else role


def is_spelled_out(name: str, role: str) -> bool:
    """As "Day" is, but not "D"."""
    return any(_known(word, _WITHIN[role]) for word in words(_BRACKET.sub(" ", name)))


def says_only(name: str, role: str) -> bool:
    """As "Tumor volume (mm3)" does, but not "Spleen volume"."""
    known = _ALONE[role] | _WITHIN[role] | _FILLERS | _QUALIFIERS
    return all(_known(word, known) or unit_role(word) for word in words(_BRACKET.sub(" ", name)))


def is_volume(name: str) -> bool:
    named = {"v", "tv", "vol", "volume", "volumen", "size"}.intersection(words(name))
    return says_only(name, "value") and bool(named or "value" in map(unit_role, words(name)))


def measure_of(label: str) -> str | None:
    """The kind of measurement that a label such as "L", "mm3", "tumour" or "body weight" names."""
    role = role_of(label)
    if role in ("subject", None) and _TUMOUR.intersection(words(label)):
        return "value"
    return role if role in MEASURES else unit_role(label.strip("()[]"))


def is_measure(label: str) -> bool:
    """Whether the label names a measurement and nothing else."""
    parts = words(_BRACKET.sub(" ", label))
    plain = all(part in _FILLERS or measure_of(part) for part in parts)
    return bool(measure_of(label)) and plain and not has_number(label)


def has_number(name: str) -> bool:
    """As "Mouse 3" and "Day 7" do, which head measurements. The digits of a unit or of OD600 do not count."""
    bare = re.sub(r"[mcμu]m[23]|\b(?:od|co|log) ?_?\d+|^t ?°.*", "", _spelled(_BRACKET.sub(" ", name)))
    return any(map(str.isdigit, bare))


def split_measure(heading: str) -> tuple[str, str]:
    """The animal and the measurement in "Weight m1", "m1 L" or "B2 (Std Err)". Either may be empty."""
    tokens = re.findall(r"[(\[].*?[)\]]|(?i:bw|tv|weight|volume)(?=\d)|[^-.\s_(\[]+", heading)
    if len(heading) == 1 or not tokens:
        return heading, ""

    def measures(token: str) -> bool:
        if token[0] in "([":
            return bool(measure_of(token[1:-1])) and not has_number(token[1:-1])
        setting = role_of(token) == "setting" and role_of(heading) == "setting"
        return setting or (is_measure(token) and not unit_role(token) and token.isalpha())

    if role_of(heading) in NOT_SIZES and not any(map(measures, tokens)):
        return "", heading
    name, measure = (" ".join(one for one in tokens if measures(one) == wanted) for wanted in (False, True))
    return name, measure
