"""Simulated xenograft studies with known truth, analysed with the default options."""

import json
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

from tumor_model.growth.series import with_limits
from verification.growth import fit_growth
from verification.growth.arms import compare_arms, find_start
from verification.growth.trials import DESIGNS, findings, outcomes, shares, simulate
from verification.report import Section, Table


def analysed(design, seeds):
    for seed in seeds:
        mice = simulate(design, seed)
        # The second fit, without the last times, bears on none of the claims.
        yield from outcomes(fit_growth(list(mice), holdout=0), mice, seed)


def arms_of(mice):
    mice = with_limits(list(mice), signed=False)
    return compare_arms(mice, "Vehicle", find_start(mice, None), None)[0]


def compared(design, seeds):
    for seed in seeds:
        yield from findings(arms_of(simulate(design, seed)))


def assert_right_conclusions(held):
    assert held["Relapse better"] >= 0.95 and held["Cure better"] >= 0.95
    assert held["Relapse worse"] == held["Cure worse"] == 0
    assert held["Inactive flagged"] <= 0.06


def test_arms_are_told_apart():
    results = [claim for design in DESIGNS for claim in compared(design, range(50))]
    assert_right_conclusions(shares(results)["mean"])


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS, ids=range(1, len(DESIGNS) + 1))
def test_intervals_hold_for_three_inactive_arms_together(design, publish):
    flagged = []
    for seed in range(1000):
        mice = [
            mouse
            for mouse in simulate(replace(design, inactive=3), seed)
            if mouse.group not in ("Relapse", "Cure")
        ]
        flagged.append(any(arm.low > 0 or arm.high < 0 for arm in arms_of(mice)))
    row = [design.law, design.mice, 100 * sum(flagged) / len(flagged)]
    caption = "Three inactive arms and no other, in 1,000 studies."
    publish(
        Section("Treatment studies", [Table(["Law", "Mice in an arm", "Any flagged (%)"], [row], caption)])
    )
    assert row[-1] <= 6


def test_intervals_and_bands_of_a_few_studies():
    designs = [replace(DESIGNS[0], mice=8, inactive=4), DESIGNS[1]]
    held = shares(claim for design in designs for claim in analysed(design, [0]))["mean"]
    assert held["Noise named"] == 1 and held["Band covers"] >= 0.9
    assert 0.9 <= held.filter(like="covered").mean() < 1
    assert held["Untreated law accepted, untreated"] > 0.95 and held["Untreated law accepted, Relapse"] == 0


@pytest.mark.slow
def test_400_studies(publish):
    results = [list(analysed(design, range(100 * i, 100 * (i + 1)))) for i, design in enumerate(DESIGNS)]
    overall = shares(claim for claims in results for claim in claims)
    columns = {f"Design {i} (%)": 100 * shares(claims)["mean"] for i, claims in enumerate(results, 1)}
    table = pd.DataFrame(columns | {"All (%)": 100 * overall["mean"], "Cases": overall["size"]})
    rows = table.round(1).astype(object).where(table.notna(), None).reset_index(names="Claim")
    caption = "How often each claim held, in 100 simulated studies of each design."
    publish(Section("Treatment studies", [Table(list(rows), rows.to_numpy().tolist(), caption)]))
    held = overall["mean"]
    assert_right_conclusions(held)
    assert held.filter(like="covered").between(0.93, 0.97).all()
    assert (held.filter(like="Band covers") >= 0.9).all()


def test_the_command_puts_the_groups_first_and_draws_them_for_a_paper(tmp_path, pytestconfig):
    study = pytestconfig.rootpath / "tests/verification/growth/files/cure-study.csv"
    options = ["--model", "regrowth", "--population", "--start", "10", "--endpoint", "1000", "--holdout", "0"]
    command = ["pinncheck", "fit", study, *options, "--out", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    places = [done.stdout.index(text) for text in ("TGI", "Growth delay", "Effect of Cure", "Vehicle1")]
    assert places == sorted(places) and "Against Vehicle: less growth in Cure, Slow." in done.stdout
    page, data = (tmp_path / "report.html").read_text(), json.loads((tmp_path / "report.json").read_text())
    assert page.index("<h2>Groups") < page.index("<h2>Population") < page.index("<h2>Fits")
    assert data["population"][0]["model"] == "regrowth" and data["population"][0]["aic"] > 0
    assert data["treatment"]["endpoint_size"] == 1000 and data["noise"]["kind"] == data["settings"]["noise"]
    table = pd.read_csv(tmp_path / "groups.csv", float_precision="round_trip")
    assert table["high"][1:].tolist() == [arm["high"] for arm in data["groups"][1:]]
    assert (tmp_path / "groups.pdf").read_bytes().startswith(b"%PDF")
    assert "Cure (n = 10)" in (tmp_path / "groups.svg").read_text()
