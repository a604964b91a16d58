"""Checks and benchmarks publish what they measured; the end of the test run writes it under reports/."""

import shutil
from collections import defaultdict

import pytest

from verification.report import Section, Table, write_report
from verification.report.markdown import markdown_files

TITLES = {"checks": "Accuracy checks", "benchmarks": "Benchmarks"}
SEEDS = "fixed in each test"


@pytest.fixture(scope="session")
def _published(pytestconfig):
    pages = defaultdict(dict)
    yield pages
    for page, sections in pages.items():
        tables = {
            title: [part for part in parts if isinstance(part, Table)] for title, parts in sections.items()
        }
        path = pytestconfig.rootpath / "reports" / f"{page}.html"
        whole = [Section(*item) for item in sections.items()]
        write_report(path, TITLES[page], whole, data=tables, seed=SEEDS)
        folder = path.with_suffix("")  # the same as Markdown, for reports/summary
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, content in markdown_files(TITLES[page], "", whole, tables, SEEDS).items():
            (folder / name).write_bytes(content)


@pytest.fixture
def publish(request, _published):
    """publish(section) adds to the report. Sections of one title merge, as do tables of the same columns."""

    def add(section):
        parts = _published[request.path.parent.name].setdefault(section.title, [])
        for part in section.parts:
            twins = [
                index
                for index, old in enumerate(parts)
                if isinstance(old, Table) and isinstance(part, Table)
                if (old.columns, old.caption) == (part.columns, part.caption)
            ]
            if twins:
                parts[twins[0]] = Table(part.columns, [*parts[twins[0]].rows, *part.rows], part.caption)
            elif part not in parts:
                parts.append(part)

    return add
