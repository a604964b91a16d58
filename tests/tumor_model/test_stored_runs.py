"""Run files of every released format open whole. Add files here for a new format; never rewrite these."""

import json
from pathlib import Path

import pytest

from tumor_model import load_run

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = json.loads((STORED / "values.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_run_gives_the_values_that_it_gave_when_written(name):
    run, expected = load_run(STORED / name), EXPECTED[name]
    assert (run.solver, run.case.labels.get("model"), run.case.changed) == (
        expected["solver"],
        expected["model"],
        expected["changed"],
    )
    assert run.error_estimate == expected["error_estimate"]
    values = {field: float(value) for field, value in run.evaluate(*expected["point"]).items()}
    assert values == pytest.approx(expected["values"], rel=1e-7, abs=0)
    if not name.startswith("format-1"):
        assert run.case.problem.columns == tuple(values)
