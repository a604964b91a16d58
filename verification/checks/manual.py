"""The manual's pages, their examples, and what each example is said to print."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"(?ms)^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")
NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    shown: str | None  # the text block that follows it, or the lines that follow a command
    file: str | None  # where the sentence before it says to save it


def examples(page: Path, *languages: str) -> list[Example]:
    text, found = page.read_text(encoding="utf-8"), []
    for block in FENCED.finditer(text):
        language, code, shown = block.groups()
        file = re.search(r"[Ss]ave this as `(.+?)`", text[: block.start()].rstrip().rpartition("\n\n")[2])
        if language == "console":
            commands = (entry.partition("\n") for entry in re.split(r"(?m)^\$ ", code)[1:])
            found += [Example(language, command, output, None) for command, _, output in commands]
        else:
            found.append(Example(language, code, shown, file[1] if file else None))
    return [example for example in found if not languages or example.language in languages]


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub names the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def agrees(printed: str, shown: str) -> bool:
    """Numbers agree to within one in the last digit shown, and `...` stands for anything."""
    words = re.split(f"({NUMBER}|\\.\\.\\.)", " ".join(shown.split()))
    pattern = "".join(
        r"\s*".join(map(re.escape, word.split(" ")))
        if n % 2 == 0
        else ".*?"
        if word == "..."
        else f"({NUMBER})"
        for n, word in enumerate(words)
    )
    if not (match := re.fullmatch(pattern, " ".join(printed.split()))):
        return False
    numbers = (Decimal(word) for word in words[1::2] if word != "...")
    return all(
        abs(Decimal(found) - number) < Decimal(1).scaleb(int(number.as_tuple().exponent))
        for found, number in zip(match.groups(), numbers, strict=True)
    )
