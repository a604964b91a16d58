"""The main job on real solves: the PINN against the reference, and the commands around them."""

import json
import signal
import subprocess

import numpy as np
import pytest

import pinn
from tumor_model import OSTEOSARCOMA, TissueCase, load_run
from verification import compare
from verification.report import Section, Table
from verification.verdicts.verdict_report import write_comparison_report


@pytest.mark.parametrize("scenario", OSTEOSARCOMA.scenarios)
def test_the_pinn_agrees_with_the_reference(scenario, reference_run, pinn_run, publish, pytestconfig):
    result = compare(pinn_run(scenario), reference_run(scenario))
    write_comparison_report(result, pytestconfig.rootpath / "reports" / f"comparison-{scenario}.html")
    errors = [error.relative_l2 for error in result.fields.values()]
    pointwise = [error.max_error_from_day_1 for error in result.fields.values()]
    columns = ["scenario", *result.fields]
    tables = [
        Table(columns, [[scenario, *errors]], "Relative L2 error. The limit is 1e-4."),
        Table(
            columns,
            [[scenario, *pointwise]],
            "Largest error from day 1 on, over the peak. The limit is 0.003.",
        ),
    ]
    publish(Section("The PINN against the reference", tables))
    assert result.verdict == "pass"
    assert max(errors) <= 1e-4
    assert max(pointwise) <= 3e-3
    assert [d for d in result.diagnoses if d.status != "clear"] == []


def test_a_pinn_trained_with_one_sign_flipped_fails(reference_run, publish):
    cancer = OSTEOSARCOMA.species[0].reaction
    # The smallest term of the cancer equation: death at 3e-4 a day, beside growth at 0.083.
    flipped = OSTEOSARCOMA.with_species("C", reaction=lambda s, q: cancer(s, q) + 2 * q.delta_C * s.C)
    result = compare(pinn.solve(TissueCase(flipped, "uniform"), tolerance=1e-3), reference_run("uniform"))
    publish(Section("A PINN trained with the sign of delta_C flipped", [result.summary, result.table()]))
    assert result.verdicts["C"] == result.verdict == "fail"
    assert result.fields["C"].relative_l2 > 5e-3  # far beyond the accuracy that it was trained to


OWN_MODEL = """
from dataclasses import replace
from tumor_model import OSTEOSARCOMA
MINE = replace(OSTEOSARCOMA.with_species("N", reaction=lambda s, q: -0.1 * s.N), name="mine")
"""


def test_verify_sends_a_users_model_to_both_solvers(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    command = ["pinncheck", "verify", "uniform", "--model", "mine.py:MINE", "--set", "T=5", "--out", "here"]
    printed = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(printed)["verdict"] == "pass"
    start, end = load_run(tmp_path / "here/pinn.run").evaluate(0, 0, [0, 5])["N"]
    assert end / start == pytest.approx(np.exp(-0.5), rel=1e-4)


def test_solve_resumes_after_ctrl_c_and_exports_a_saved_model(tmp_path, pinn_run, signalled):
    out = tmp_path / "a.run"
    words = ["solve", "uniform", "--solver", "pinn", "--tolerance", "1e-3", "--out", out]
    stopped = signalled(signal.SIGINT, words, seconds_between_checkpoints=1e9)  # so Ctrl-C itself must save
    assert (stopped.returncode, load_run(out).status) == (130, "unfinished"), stopped.stderr
    assert "Traceback" not in stopped.stderr
    done = subprocess.run(["pinncheck", *words], capture_output=True, text=True, check=True)
    assert "Resuming" in done.stderr
    assert compare(load_run(out), pinn_run("uniform")).verdict == "pass"

    from pinn.framework import tf

    subprocess.run(["pinncheck", "export", out, "--saved-model", tmp_path / "model"], check=True)
    point = np.array([0.003]), np.array([-0.002]), np.array([80.0])
    exported = tf.saved_model.load(str(tmp_path / "model"))(*point)
    # The network's large weights cancel, so the order of its sums shows in the sixth digit.
    assert exported["C"].numpy() == pytest.approx(load_run(out).evaluate(*point)["C"], rel=1e-9)
