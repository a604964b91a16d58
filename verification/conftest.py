"""Checks and benchmarks publish what they measured. Each leaves a record under reports/records/."""

import os
import tomllib
from datetime import UTC, datetime

import pytest
from filelock import FileLock

from verification.report import records, write_report
from verification.report.page import provenance

OUTCOME = pytest.StashKey[str]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call":
        item.stash[OUTCOME] = "failed" if hasattr(report, "wasxfail") and report.skipped else report.outcome
    return report


@pytest.fixture(scope="session")
def _record_folders(pytestconfig):
    """The last process to finish leaves a page of every record so far, whichever process made it."""
    folders = set()
    yield folders
    for folder in folders:
        with FileLock(folder / ".lock"):
            found = records.in_order(map(records.load, folder.glob("*.json")))
            path = pytestconfig.rootpath / "reports" / f"{folder.name}.html"
            title, sections = records.TITLES[folder.name], records.page_of(found, folder)
            write_report(path, title, sections, data={"records": found}, seed=records.SEEDS)


@pytest.fixture
def publish(request, _record_folders):
    """publish(section) adds to the report. Sections of one title merge, as do tables of the same columns."""
    test, root, sections = request.node, request.config.rootpath, []
    yield sections.append
    if test.stash.get(OUTCOME, "skipped") == "skipped":  # or interrupted: its last record stands
        return
    origin = provenance()
    folder = root / "reports" / "records" / request.path.parent.name
    records.save(
        folder,
        test.nodeid.partition("@")[0],  # pytest-xdist adds a test's group there
        sections,
        position=(test.location[1], max(test.callspec.indices.values()) if hasattr(test, "callspec") else 0),
        passed=test.stash[OUTCOME] == "passed",
        version=tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"],
        written=datetime.now(UTC),
        machine=origin["machine"],
        libraries=", ".join(name for name in origin["versions"].split(", ") if "pinncheck" not in name),
        busy=os.getloadavg()[0] > os.cpu_count() + 0.5,  # a test alone keeps at most every core busy
    )
    _record_folders.add(folder)
