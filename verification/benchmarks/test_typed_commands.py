"""The commands that follow a solve, on a typed problem, in three dimensions and on a mask."""

import pytest

import reference
from tumor_model.tables import write_table
from verification.benchmarks.timing import timed_command
from verification.grading.spreading import spread_points
from verification.report import Section, Table

TOLERANCES = {"chemotaxis": 1e-4, "radiotherapy-ball": 3e-3, "sarcoma-mask": 1e-3}  # each allows a pass
COMMANDS = {
    "init": "init a.run --points new.csv",
    "sample": "sample a.run --points rows.csv --out new.csv",
    "grade": "grade rows.csv --against a.run",
    "plot": "plot a.run --out figures",
    "export": "export a.run --out a.pvd",
}
MOST_SECONDS = 20
CAPTION = (
    "Commands, with start-up, on a saved run. The table has the rows that init writes for it, and"
    " plot draws every figure."
)


@pytest.fixture(scope="module", params=TOLERANCES)
def problem(request, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("typed"), request.param
    run = reference.solve(name, tolerance=TOLERANCES[name])
    run.save(folder / "a.run")
    points = spread_points(run)
    write_table(folder / "rows.csv", points | run.evaluate(**points))
    return name, folder


@pytest.mark.parametrize("command", COMMANDS)
def test_command(benchmark, publish, monkeypatch, problem, command):
    name, folder = problem
    monkeypatch.chdir(folder)
    (folder / "new.csv").unlink(missing_ok=True)
    cost = benchmark.pedantic(timed_command, [["pinncheck", *COMMANDS[command].split()]])
    columns = ["command", "problem", "wall time (s)", "CPU time (s)", "memory (GB)"]
    row = [command, name, cost.wall_seconds, cost.cpu_seconds, cost.peak_memory_bytes / 1e9]
    publish(Section("Commands on typed problems", [Table(columns, [row], CAPTION)]))
    assert cost.wall_seconds <= MOST_SECONDS
