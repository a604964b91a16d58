"""`python -m verification.report.summary RECORD...` takes records of tests into reports/summary."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from verification.report.markdown import markdown_files
from verification.report.records import TITLES, Record, in_order, load, page_of

INTRODUCTION = (
    "Each figure names the version of pinncheck that measured it, and the date. One from an earlier version"
    " has not been measured since. report.json names the test behind each, which fixes its own seeds."
)


def still_exists(test: str, root: Path) -> bool:
    file, _, name = test.partition("[")[0].partition("::")
    return (root / file).exists() and f"def {name}(" in (root / file).read_text(encoding="utf-8")


def update(root: Path, files: Iterable[Path]) -> None:
    """The newest record of each test stands, until that test is removed from the checkout at `root`."""
    offered = [(load(file), file.parent) for file in files]
    for page, title in TITLES.items():
        folder = root / "reports" / "summary" / page
        folder.mkdir(parents=True, exist_ok=True)
        index = folder / "report.json"
        kept = TypeAdapter(list[Record]).validate_json(index.read_bytes()) if index.exists() else []
        found = [(record, source) for record, source in offered if record.page == page]
        found += [(record, folder) for record in kept]
        newest = {pair[0].test: pair for pair in sorted(found, key=lambda pair: pair[0].written)}
        with_cases = {test.partition("[")[0] for test in newest if "[" in test}
        records = []
        for test, (record, source) in newest.items():
            if test in with_cases or not still_exists(test, root):
                print(f"Left out, since the test is gone: {test}")
                continue
            records.append(record)
            for picture in record.pictures if source != folder else ():
                shutil.copyfile(source / picture, folder / picture)
        sections = page_of(records, folder)
        written = markdown_files(title, INTRODUCTION, sections, in_order(records), one_run=False)
        for name, content in written.items():
            (folder / name).write_bytes(content)
        for old in folder.glob("*.png"):
            if old.name not in written:
                old.unlink()


if __name__ == "__main__":
    checkout = Path(__file__).parents[2]
    with FileLock(checkout / "reports" / ".summary.lock"):
        update(checkout, map(Path, sys.argv[1:]))
