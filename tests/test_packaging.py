import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_writes_a_report_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    code = "import pinncheck; print(pinncheck.__file__); pinncheck.main()"
    command = [sys.executable, "-c", code, "fit", "--model", "verhulst"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(str(site))
    assert (tmp_path / "reports/fit/report.html").is_file()
    assert not list(site.glob("*.pth"))  # such a file would run in every Python process
