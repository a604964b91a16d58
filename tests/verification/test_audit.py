import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import reference
from pinn.paper import optimizer
from pinn.paper.networks import Networks
from pinncheck import app
from tumor_model import OSTEOSARCOMA, BlowUp, InputError, Solution, SolverError, TissueCase, load_case
from tumor_model.equations.arithmetic import Named
from verification.audit import arguments, audit, field_claims, job, ladder, measured, published, report, runs
from verification.audit.claims import Status
from verification.audit.observations import ObservedRun
from verification.report import Picture
from verification.studies.store import Store


class Formula:
    """Every field is `level` (1 + x + 2 r²) times a bump in time that peaks on day 120."""

    times = np.empty(0)

    def __init__(self, level):
        self.level = level

    def on_grid(self, names, points, times, derivative):
        x, y = points.T
        bump = 1 + np.exp(-(((times - 120) / 100) ** 2))
        return {name: self.level * np.outer(bump, 1 + x + 2 * (x**2 + y**2)) for name in names}


def formula(case, level=1.0, end=500.0):
    return Solution(case, "fem", Formula(level), end)


def everywhere(level=1.0, end=500.0):
    return {name: ObservedRun(formula(load_case(name), level, end)) for name in published.SCENARIOS}


def test_observations_of_known_fields():
    seen, scale = everywhere()["ring"], load_case("ring").scales["C"]
    assert seen.peak("C") == pytest.approx((120, 4 * scale))
    assert seen.largest("C", 120) == pytest.approx(8 * scale)
    assert seen.rim_movement(120) == pytest.approx(0.01)
    assert seen.asymmetry(120) == pytest.approx(0.5, rel=0.05)


def field_status(observed, words, paper_tables=False):
    found = field_claims.claims(observed, {"delta_I": [observed["uniform"]] * 2}, paper_tables)
    return next(claim for claim in found if claim.reported.startswith(words))


def test_a_value_is_reproduced_only_within_a_tenth_and_from_the_papers_own_parameters():
    matching = 5.1e7 / everywhere()["uniform"].mean("M", 200)
    assert field_status(everywhere(1.09 * matching), "Mean M on day 200", True).status == Status.REPRODUCED
    assert field_status(everywhere(1.09 * matching), "Mean M on day 200").status == Status.AGREES
    assert field_status(everywhere(1.11 * matching), "Mean M on day 200").status == Status.UNDECIDABLE
    assert field_status(everywhere(), "Mean C peaks").status == Status.AGREES
    assert field_status(everywhere(), "Mean I peaks", True).status == Status.NOT_REPRODUCED


def test_nothing_past_a_blow_up_is_reproduced():
    claim = field_status(everywhere(end=140.0), "Mean C peaks")
    assert (claim.status, claim.found.count("no solution")) == (Status.UNDECIDABLE, 4)


def test_the_arguments_hold_for_the_published_numbers():
    assert [claim.status for claim in arguments.claims(everywhere())] == [Status.RULED_OUT] * 7 + [
        Status.CONDITIONAL
    ]


def test_the_arguments_fail_when_their_premises_do(monkeypatch):
    observed = everywhere()
    lopsided = replace(OSTEOSARCOMA, scenarios={"ring": lambda x, y, q: 1 + x})
    assert arguments.symmetry(ObservedRun(formula(TissueCase(lopsided, "ring")))).status == Status.UNDECIDABLE
    killer = OSTEOSARCOMA.with_species("C", reaction=lambda s, q: (q.lambda_C - q.lambda_CM * s.M) * s.C)
    assert arguments.killing(TissueCase(killer, "ring")).status == Status.UNDECIDABLE
    monkeypatch.setattr(published, "BOUNDARY_MEAN_C_BOUND", 1e9)
    assert arguments.necrosis().status == arguments.extinction().status == Status.UNDECIDABLE
    monkeypatch.setitem(
        published.PEAKS, "I", {name: 4.51e-8 * tc for name, tc in published.PEAKS["Tc"].items()}
    )
    assert arguments.interferon(observed["uniform"]).status == Status.UNDECIDABLE
    monkeypatch.setitem(published.MEANS, ("C", 500), {"ring": 3e8})
    assert arguments.displacement(observed["ring"]).status == Status.UNDECIDABLE


@pytest.fixture
def trainings():
    """The seed of each of the ladder's trainings."""
    return []


@pytest.fixture
def epochs_run(monkeypatch, trainings):
    """Stand-ins for the solvers. Returns the list of the recipe's epochs that were run."""
    done = []

    def fast(self, case, seed):
        if case.scenario == "boundary":
            raise SolverError("too hard")
        return formula(case, 1.001)

    def scripted(networks: Networks):
        terms = ["total", "biology", "mechanics", "initial", "boundary"]
        terms += [f"equation {name}" for name in ("C", "M", "Tc", "N", "I", "p", "u")]

        def epoch(state, count):
            done.append(count)
            return state, dict.fromkeys(terms, 1 / (count + 1))

        return Named(first_state=networks.initial_weights(np.random.default_rng(0))[None], epoch=epoch)

    def coarse(run):
        grid = measured.ErrorGrid(run.case, *run.case.domain.quadrature(0.05), np.ones(1), np.ones(1))
        return measured.ErrorMeasure(run, grid)

    def solve(case, **options):
        if case.scenario == "uniform":
            raise BlowUp(140, "crowding", formula(case, end=140.0))
        return formula(case)

    def save(run, path, original=Solution.save):
        if run.solver != "fem":  # a formula has no arrays to store
            original(run, path)

    class Scripted:
        """The logarithm keeps the tumour, and SOAP diverges with one seed."""

        def __init__(self, case, variant, epochs):
            self.case, self.variant = case, variant

        def train(self, seed):
            if self.variant.soap and seed == 1:
                raise SolverError("it diverged")
            trainings.append(seed)
            return Named(level=0.9 - 0.1 * seed if self.variant.log_cancer else 0.01, loss=1.0)

    monkeypatch.setattr("pinn.ladder.training.VariantTrainer", Scripted)
    monkeypatch.setattr(ladder, "as_solution", lambda network, case: formula(case, network.level))
    monkeypatch.setattr("pinn.deep.solve", lambda case, **options: formula(case, 1.002))
    monkeypatch.setitem(vars(reference), "solve", solve)
    monkeypatch.setattr(Solution, "save", save)
    monkeypatch.setattr(runs.Runs, "fast_pinn", fast)
    monkeypatch.setattr(optimizer, "Optimizer", scripted)
    monkeypatch.setattr(measured.ErrorMeasure, "standard", coarse)
    monkeypatch.setattr(measured.ErrorMeasure, "quick", coarse)
    monkeypatch.setattr("verification.figures.panes.PIXELS", {2: 5})
    monkeypatch.setattr(report.pictures.figures, "average_curves", lambda *arguments: None)
    monkeypatch.setattr(Picture, "png", lambda self: b"")
    return done


def test_the_command_says_what_was_run(epochs_run, tmp_path):
    words = [
        "audit",
        "--out",
        str(tmp_path),
        "--epochs",
        "2",
        "--workers",
        "1",
        "--set",
        "lambda_C=0.1",
        "--json",
    ]
    data = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert data["changed_parameters"] == {"lambda_C": 0.1}
    assert data["pinn"]["ring"]["errors"]["C"] == pytest.approx(1e-3)
    assert data["pinn"]["boundary"] == {"failure": "too hard"}
    assert {claim["status"] for claim in data["claims"]["training"]} == {"not tested"}
    assert data["ladder"]["epochs"] == 2
    assert "Other readings of the recipe" in (tmp_path / "report.html").read_text()
    assert "theirs kept the tumour" in data["summary"]
    assert "The cap was 2 and the paper's is 2000" in data["summary"]
    assert "the fast PINN gave no solution: too hard" in (tmp_path / "report.html").read_text()
    assert "uniform: the solution blows up near day 140" in (tmp_path / "report.html").read_text()
    assert len((tmp_path / "history.csv").read_text().splitlines()) == 1 + 4 * 2


def test_a_full_audit_judges_training_and_writes_markdown(epochs_run, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "FULL_EPOCHS", 1)
    result = audit(runs=tmp_path / "runs", full=True, workers=1)
    assert [claim.status for claim in result.claims["training"]] == [Status.UNDECIDABLE] * 7
    assert result.comparisons["5,000 points"].run.settings["interior_points"] == 5000
    page = report.write(result, tmp_path, markdown=True).read_text()
    images = [path.name for path in tmp_path.glob("*.png")]
    assert len(images) == page.count("![") == 13
    assert all(f"({name})" in page for name in images)


def test_the_ladder_alone_reports_each_seed_and_trains_once(epochs_run, trainings, tmp_path, monkeypatch):
    monkeypatch.setitem(vars(reference), "solve", lambda case, **options: formula(case))
    words = ["audit", "--only", "ladder", "--full", "--markdown", "--out", str(tmp_path), "--workers", "1"]
    for _ in range(2):
        CliRunner().invoke(app, words, catch_exceptions=False)
        assert (epochs_run, len(trainings)) == ([], 12 * 3 - 1)
    page = (tmp_path / "ladder" / "README.md").read_text()
    assert "25 epochs a rung on uniform, the median error in C is 99% for the recipe and 0.2% for" in page
    assert "with every seed is “+ the logarithm of C”. Of 6 other readings of the recipe, none keeps" in page
    assert "| + SOAP for Adam | 0.1, failed, 0.3 | 0.2 |" in page
    assert "+ SOAP for Adam, seed 1: it diverged." in page


def test_runs_are_reused_only_for_the_same_question(epochs_run, tmp_path):
    kept, case = runs.Runs(Store(tmp_path)), load_case("ring")
    for asked, epochs in [(case, 1), (case, 1), (case, 2), (case.with_parameters(delta_N=1), 1), (case, 1)]:
        kept.recipe(asked, epochs=epochs)
    assert epochs_run == [0, 0, 1, 0]
    edited = OSTEOSARCOMA.with_species("N", reaction=lambda s, q: -q.delta_N * s.N)
    kept.recipe(load_case("ring", model=edited), epochs=1)
    assert epochs_run == [0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameters": {"T": 100}}, "T = 500"),
        ({"paper_tables": True}, "defaults"),
        ({"epochs": 0}, "epochs"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(runs=tmp_path, **options)
    assert not list(tmp_path.iterdir())
