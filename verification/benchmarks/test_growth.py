"""The speed of growth fits, beside solve_ivp and lmfit."""

import importlib
import time

import numpy as np
import pytest

import pinn.growth
from reference.growth import best_fit, fit, integrate
from tumor_model.equations.arithmetic import State
from tumor_model.growth import LAWS, FitProblem, v79
from tumor_model.growth.laws import regrows
from tumor_model.tables import write_table
from verification.benchmarks.timing import timed_command
from verification.growth.simulation import TYPICAL, as_table, cohort
from verification.growth.trials import Design, simulate
from verification.report import Section, Table

GROWING = {name: law for name, law in LAWS.items() if not regrows(law)}


def once(benchmark, job):
    return benchmark.pedantic(job, rounds=1)


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def report(publish, caption, row):
    publish(Section("Growth curves", [Table(list(row), [list(row.values())], caption)]))


def timed_fit(benchmark, publish, job, *words):
    cost = once(benchmark, lambda: timed_command(["pinncheck", "fit", *words]))
    row = {"Job": job, "Wall (s)": cost.wall_seconds, "CPU (s)": cost.cpu_seconds}
    report(
        publish,
        "pinncheck fit from the shell, with its report.",
        row | {"Memory (MB)": cost.peak_memory_bytes >> 20},
    )
    return cost.wall_seconds


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("--model verhulst", 3),
        ("", 3),
        ("--model montroll --method pinn", 10),
        ("--model montroll --method pinn-paper", 60),
    ],
)
def test_v79_from_the_shell(benchmark, publish, tmp_path, words, limit):
    assert (
        timed_fit(benchmark, publish, f"V79 {words or 'with five laws'}", *words.split(), "--out", tmp_path)
        < limit
    )


def test_1500_subjects_with_five_laws(benchmark, publish, tmp_path):
    write_table(tmp_path / "mice.csv", as_table(cohort(1500)))
    assert (
        timed_fit(benchmark, publish, "1,500 mice with five laws", tmp_path / "mice.csv", "--out", tmp_path)
        < 60
    )


def study_file(folder, **changes):
    mice = list(simulate(Design(**changes), seed=0))
    groups = [mouse.group for mouse in mice for _ in mouse.times]
    write_table(folder / "study.csv", as_table(mice) | {"group": groups})
    return folder / "study.csv"


def test_a_treatment_study(benchmark, publish, tmp_path):
    assert timed_fit(benchmark, publish, "4 arms of 10 mice", study_file(tmp_path), "--out", tmp_path) < 15


def test_a_population_of_100_with_three_laws(benchmark, publish, tmp_path):
    words = ["--population", *(f"--model={law}" for law in ("gompertz", "verhulst", "exponential"))]
    file = study_file(tmp_path, mice=25)
    assert (
        timed_fit(benchmark, publish, "--population: 100 mice, three laws", file, *words, "--out", tmp_path)
        < 30
    )


@pytest.mark.parametrize("law", ["verhulst", "montroll"])
def test_a_users_law_without_a_closed_form(benchmark, publish, tmp_path, law):
    (tmp_path / "law.py").write_text(
        "from dataclasses import replace\nfrom tumor_model.growth import LAWS\n"
        f"OWN = replace(LAWS[{law!r}], name='own', closed_form=None, guesses=None)"
    )
    words = [study_file(tmp_path), "--model", f"{tmp_path / 'law.py'}:OWN", "--out", tmp_path]
    assert timed_fit(benchmark, publish, f"40 mice, {law} without its closed form", *words) < 20


@pytest.mark.parametrize("law", GROWING)
def test_pinns_beside_classical_methods(benchmark, publish, law):
    importlib.import_module("pinn.growth.inverse")  # loading TensorFlow is timed from the shell
    row = {
        "Law": law,
        "Inverse PINN": once(
            benchmark, lambda: seconds(lambda: pinn.growth.fit(law, v79.TIMES, v79.VOLUMES))
        ),
        "Least squares": seconds(lambda: fit(law, v79.TIMES, v79.VOLUMES)),
        "Forward PINN": seconds(lambda: pinn.growth.solve(law, TYPICAL[law], v79.TIMES)),
        "solve_ivp": min(seconds(lambda: integrate(law, TYPICAL[law], v79.TIMES)) for _ in range(2)),
    }
    report(publish, "Seconds for one V79 fit (building its graph included), or one curve.", row)
    assert row["Inverse PINN"] < 10


def lmfit_costs(problem, starts):
    """The same closed forms, coordinates, limits and distinct starts, by MINPACK's Levenberg-Marquardt."""
    import lmfit

    law = problem.law
    for row, series in enumerate(problem.subjects):
        elapsed, observed = series.times - series.times[0], series.sizes / problem.largest[row]
        units = problem.units[row].tolist()

        def residuals(z, elapsed=elapsed, observed=observed, units=units, largest=problem.largest[row]):
            values = {
                u.name: u.value(z[u.name].value) * unit for u, unit in zip(law.unknowns, units, strict=True)
            }
            return np.fmin(law.closed_form(elapsed, State(**values)) / largest, 1e9) - observed

        parameters, best = lmfit.Parameters(), np.inf
        for start in np.unique(starts[row], axis=0):
            for name, value, low, high in zip(law.names, start, problem.lower, problem.upper, strict=True):
                parameters.add(name, value, min=low, max=high)
            with np.errstate(all="ignore"):
                best = min(best, lmfit.minimize(residuals, parameters, max_nfev=300, calc_covar=False).chisqr)
        yield best


@pytest.mark.parametrize("count", [1, 40])
def test_beside_lmfit(benchmark, publish, count):
    pytest.importorskip("lmfit")
    mice = [v79.SERIES] if count == 1 else cohort(count)
    optima, costs = [], []
    ours = once(
        benchmark,
        lambda: seconds(lambda: optima.extend(best_fit(FitProblem(law, mice)) for law in GROWING.values())),
    )
    theirs = seconds(lambda: costs.extend(list(lmfit_costs(o.problem, o.starts)) for o in optima))
    excess = np.array([(o.cost - cost) / o.variance for o, cost in zip(optima, costs, strict=True)])
    row = {"Subjects": count, "pinncheck (s)": ours, "lmfit (s)": theirs, "Ratio": theirs / ours}
    row |= {"Better by lmfit": int((excess > 0.01).sum()), "Better by pinncheck": int((excess < -0.01).sum())}
    report(publish, "Multi-start fits of five laws from the same starts, without intervals.", row)
    assert theirs > 2 * ours and row["Better by lmfit"] <= row["Better by pinncheck"] + 0.01 * excess.size
