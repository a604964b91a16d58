"""Every command and public function at a usual size and at ten times that."""

from functools import cache
from timeit import repeat, timeit

import numpy as np
import pytest

import pinn.growth
import reference
import verification
from tumor_model import load_case, load_run
from tumor_model.growth import LAWS
from tumor_model.tables import write_table
from verification import figures
from verification.benchmarks.timing import timed_command
from verification.growth import fit_growth, read_growth
from verification.growth.simulation import TYPICAL, as_table, cohort, replicas
from verification.report import Section, Table
from verification.studies.synthetic import noisy_observations

TITLE, FACTORS = "Usual size and ten times that", (1, 10)
MOST_GROWTH = 13  # in step with the job, with room for noise
CHANGED = {"lambda_C": 0.1, "D_C": 6e-8, "lambda_MI": 0.024}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@cache
def run_of(solver):
    return solver.solve(load_case("ring", CHANGED), tolerance=1e-4)


@cache
def rows(count, noise=0.0):
    run = run_of(reference)
    return noisy_observations(run, ["C", "M"] if noise else run.fields, count, noise)


def sampling(solver):
    return lambda n: (run_of(solver).evaluate, *(rows(n)[name] for name in "xyt"))


def on_a_grid(solver):
    return lambda n: (run_of(solver).evaluate_grid, rows(n)["x"], rows(n)["y"], np.linspace(0, 500, 200))


def lasting(days):
    return load_case("ring", CHANGED | {"T": days})


def one_curve(points):
    (series,) = replicas(
        LAWS["gompertz"], TYPICAL["gompertz"], np.linspace(0, 40, points), 1, "additive", 50, 0
    )
    return "gompertz", series.times, series.sizes


def saved(path, content):
    content.save(path) if path.endswith(".run") else write_table(path, content)
    return path


long_run = cache(lambda days: reference.solve(lasting(days), tolerance=1e-3))

# For each size: the function, and its arguments.
FUNCTIONS = {
    "reference.solve": ("days", 500, lambda n: (reference.solve, lasting(n))),
    "pinn.solve": ("days", 500, lambda n: (pinn.solve, lasting(n))),
    "solve_well_mixed": ("days", 500, lambda n: (reference.solve_well_mixed, lasting(n), np.arange(n))),
    "evaluate, reference": ("scattered rows", 24_000, sampling(reference)),
    "evaluate, PINN": ("scattered rows", 24_000, sampling(pinn)),
    "evaluate_grid, reference": ("points at 200 times", 4000, on_a_grid(reference)),
    "evaluate_grid, PINN": ("points at 200 times", 4000, on_a_grid(pinn)),
    "save": ("days", 500, lambda n: (long_run(n).save, "a.run")),
    "load_run": ("days", 500, lambda n: (load_run, saved("a.run", long_run(n)))),
    "compare": ("days", 500, lambda n: (verification.compare, long_run(n), long_run(n))),
    "grade": (
        "scattered rows",
        24_000,
        lambda n: (lambda table, run: verification.grade(table, against=run), rows(n), run_of(reference)),
    ),
    "field_maps": ("times", 2, lambda n: (figures.field_maps, {"": run_of(reference)}, "C", range(n))),
    "read_growth": ("mice", 40, lambda n: (read_growth, saved("a.csv", as_table(cohort(n))))),
    "fit_growth": ("mice", 40, lambda n: (fit_growth, cohort(n, seed=1))),
    "pinn.growth.fit": ("measurements", 45, lambda n: (pinn.growth.fit, *one_curve(n))),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(benchmark, publish, tmp_path, monkeypatch, name):
    def seconds(n):
        function, *arguments = prepare(n)
        once = timeit(lambda: function(*arguments), number=1)
        return once if once > 2 else min(repeat(lambda: function(*arguments), number=1, repeat=3))

    monkeypatch.chdir(tmp_path)
    unit, usual, prepare = FUNCTIONS[name]
    seconds(usual)
    small, large = benchmark.pedantic(lambda: [seconds(factor * usual) for factor in FACTORS])
    table = Table(
        ["Function", "Usual size", "Wall (s)", "× 10"],
        [[name, f"{usual:,} {unit}", small, large]],
        "Functions, after a first call; the best of three if quick. A study's function is its command.",
    )
    publish(Section(TITLE, [table]))
    assert large <= MOST_GROWTH * small + 0.05


INPUTS = {
    "ring.run": lambda path, n: run_of(reference).save(path),
    "rows.csv": lambda path, n: write_table(path, rows(n)),
    "seen.csv": lambda path, n: write_table(path, rows(n, noise=0.01)),
    "mice.csv": lambda path, n: write_table(path, as_table(cohort(n, seed=1))),
}


@pytest.mark.parametrize(
    ("words", "unit", "usual"),
    [
        ("init --points a.csv --count {n}", "points", 400),
        ("sample ring.run --points rows.csv --out a.csv", "scattered rows", 24_000),
        ("grade rows.csv --against ring.run", "scattered rows", 24_000),
        ("plot ring.run --kind maps {each_day}", "times", 2),
        ("export ring.run --out a.nc --times {n}", "times", 101),
        ("export ring.run --out a.pvd --times {n}", "times", 101),
        ("fit mice.csv", "mice", 40),
        ("solve ring --solver fem --out a.run --set T={n}", "days", 500),
        ("solve ring --solver pinn --out a.run --set T={n}", "days", 500),
        ("solve ring --solver pinn-paper --out a.run --epochs {n}", "epochs", 5),
        ("verify ring --set T={n}", "days", 500),
        ("ablate ring --set T={n}", "days", 500),
        ("sweep ring --tolerance 1e-3 --vary lambda_C={rates}", "cases", 2),
        slow(
            "sensitivity ring --method morris --parameters lambda_C,D_C,delta_M,E --samples {n}", "samples", 2
        ),
        slow("calibrate seen.csv --case ring --fit lambda_C,D_C,lambda_MI", "rows", 500),
        slow("converge ring --study case --set T={n}", "days", 50),
        slow("audit --epochs {n}", "epochs", 10),
    ],
)
def test_command(benchmark, publish, tmp_path, monkeypatch, words, unit, usual):
    def cost(n):
        (folder := tmp_path / str(n)).mkdir()
        monkeypatch.chdir(folder)
        for name in INPUTS.keys() & words.split():
            INPUTS[name](name, n)
        each_day = " ".join(f"--time {day + 1}" for day in range(n))
        rates = ",".join(map(str, np.linspace(0.06, 0.1, n)))
        return timed_command(["pinncheck", *words.format(n=n, each_day=each_day, rates=rates).split()])

    small, large = benchmark.pedantic(lambda: [cost(factor * usual) for factor in FACTORS])
    row = [words.format(n="N", each_day="--time …", rates="…"), f"{usual:,} {unit}"]
    row += [
        small.wall_seconds,
        large.wall_seconds,
        small.peak_memory_bytes / 1e9,
        large.peak_memory_bytes / 1e9,
    ]
    columns = ["Command", "Usual size", "Wall (s)", "× 10", "Memory (GB)", "× 10"]
    publish(
        Section(TITLE, [Table(columns, [row], "Commands, with start-up. Memory is the largest process's.")])
    )
    assert large.wall_seconds <= MOST_GROWTH * small.wall_seconds
