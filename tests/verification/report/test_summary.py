"""The summary is put together from the records of separate runs."""

import subprocess
import sys
from pathlib import Path

import pytest

import verification
from verification.report import Picture, Section, Table, new_figure
from verification.report.records import save
from verification.report.summary import update

FILE = "verification/checks/test_a.py"
TESTS = """
import pytest
from verification.report import Section, Table

@pytest.mark.parametrize("name", ["ring", "ball", "box"])
def test_error(publish, name):
    publish(Section("Errors", [Table(["case", "error"], [[name, 0.25]])]))
    if name == "box":
        pytest.skip()
    assert name == "ring"
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / FILE).parent.mkdir(parents=True)
    (tmp_path / FILE).write_text(TESTS)
    return tmp_path


def measure(root, name, version, day, *parts):
    folder = root / f"{name}-{day}"
    about = {"position": (1, 0), "passed": True, "machine": "", "libraries": ""}
    written = f"2027-01-0{day}T12:00:00Z"
    save(folder, f"{FILE}::{name}", [Section("Errors", parts)], version=version, written=written, **about)
    update(root, folder.glob("*.json"))
    return (root / "reports/summary/checks/README.md").read_text(encoding="utf-8")


def row(*cells):
    return Table(["case", "error"], [cells])


def test_a_partial_run_replaces_its_own_rows_and_the_rest_keep_their_version(root):
    measure(root, "test_error[ring]", "0.1", 1, row("ring", 0.5))
    page = measure(root, "test_error[ball]", "0.1", 1, row("ball", 0.75))
    assert "| ball | 0.75 |\n| ring | 0.5 |\n\nMeasured by 0.1, 2027-01-01." in page
    page = measure(root, "test_error[ring]", "0.2", 3, row("ring", 0.125))
    assert "| ball | 0.75 | 0.1, 2027-01-01 |\n| ring | 0.125 | 0.2, 2027-01-03 |\n\n" in page
    assert "0.5 |" not in measure(root, "test_error[ring]", "0.1", 2, row("ring", 0.5))


def test_a_picture_stays_until_its_test_is_gone(root):
    measure(root, "test_error[ring]", "0.1", 1, Picture(new_figure(1, 1), "Orders", dpi=10))
    page = measure(root, "test_error[ball]", "0.1", 1, row("ball", 0.75))
    (picture,) = root.glob("reports/summary/checks/*.png")
    assert f"]({picture.name})" in page
    (root / FILE).write_text("def test_other(): ...")
    assert "Orders" not in measure(root, "test_other", "0.1", 1, "Other")
    assert not picture.exists()


def test_a_failed_test_is_shown_as_such_and_a_skipped_one_leaves_nothing(root):
    (root / "verification/conftest.py").write_text(
        Path(verification.__file__).with_name("conftest.py").read_text()
    )
    (root / "pyproject.toml").write_text('[project]\nversion = "7.0"\n[tool.pytest.ini_options]')
    subprocess.run([sys.executable, "-P", "-m", "pytest", FILE], cwd=root, capture_output=True)
    update(root, root.glob("reports/records/checks/*.json"))
    page = (root / "reports/summary/checks/README.md").read_text(encoding="utf-8")
    ring, ball = (line for line in page.splitlines() if "| 0.25 | 7.0" in line)
    assert ("ring" in ring, "failed" in ring, "failed" in ball) == (True, False, True)
    assert "Tests that failed" in (root / "reports/checks.html").read_text(encoding="utf-8")
