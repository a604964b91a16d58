from dataclasses import asdict, replace
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

from pinn import paper
from pinn.ladder import READINGS, RUNGS, Variant
from pinn.ladder.ansatz import Ansatz
from pinn.ladder.soap import Soap
from pinn.ladder.training import TrainedVariant, VariantTrainer
from pinn.paper.loss import DERIVATIVES
from pinn.paper.networks import Networks
from tumor_model import load_case

CASE = load_case("clusters")
SMALL = {"biology_widths": (5, 5), "mechanics_widths": (4,), "interior_points": 500}
*_, TOP = RUNGS.values()


def untrained(variant):
    networks = Networks(CASE, paper.Recipe(**SMALL))
    weights = networks.initial_weights(np.random.default_rng(0))
    return TrainedVariant(networks, Ansatz(networks, variant), weights, 1.0, 0)


def test_each_rung_and_each_reading_changes_one_thing():
    pairs = [*pairwise(RUNGS.values()), *((Variant(), reading) for reading in READINGS.values())]
    assert {len(asdict(a).items() - asdict(b).items()) for a, b in pairs} == {1}


def test_the_first_rung_is_the_recipe(monkeypatch):
    recipe = replace(Variant().recipe(2), **SMALL)
    monkeypatch.setattr(Variant, "recipe", lambda self, epochs: recipe)
    ours = VariantTrainer(CASE, Variant(), 2).train(seed=3)
    theirs = paper.solve(CASE, **asdict(recipe) | {"seed": 3})
    assert ours.loss == pytest.approx(min(theirs.details["losses"]["total"]), rel=1e-5)
    where = *CASE.disk.sunflower(9), np.linspace(0, 500, 9)
    for name, values in theirs.evaluate(*where).items():
        assert ours(*where)[name] == pytest.approx(values, abs=1e-5 * CASE.scales[name])


def test_a_start_that_is_built_in_is_exact():
    x, y = CASE.disk.sunflower(20)
    found = untrained(TOP)(x, y, 0 * x)
    for name, values in CASE.initial(x, y).items():
        assert found[name] == pytest.approx(values, abs=1e-8 * CASE.scales[name])


@pytest.mark.parametrize("variant", [TOP, Variant(raw_days=True, cancer_unit=0.02)])
@pytest.mark.parametrize("index", [0, 1])
def test_derivatives_match_differences(variant, index):
    network, step = untrained(variant), 1e-4
    layers = network.networks.layers(network.weights.astype(float))[index]
    cube = [0.2, -0.1, 0.7] + step * (np.indices((5, 5, 5)).reshape(3, -1).T - 2)
    wanted = DERIVATIVES["interior"][index]
    channels = network.ansatz.channels(layers, index == 0, cube, wanted)
    found = {name: np.reshape(values, (5, 5, 5, -1)) for name, values in channels.items()}

    def differenced(by):
        return reduce(lambda a, axis: np.gradient(a, step, axis="xyt".index(axis)), by, found["value"])

    for name in wanted:
        expected = differenced("xx") + differenced("yy") if name == "laplacian" else differenced(name)
        np.testing.assert_allclose(found[name][2, 2, 2], expected[2, 2, 2], rtol=1e-4, atol=1e-6)


def test_soap_descends_a_slanted_valley_far_faster_than_with_fixed_axes(monkeypatch):
    def distance_left():
        random = np.random.default_rng(0)
        inputs = np.linalg.qr(random.normal(size=(6, 6)))[0] * np.geomspace(1, 100, 6)
        weights, soap = random.normal(size=(6, 3)), Soap([(5, 3)])
        for rate in np.linspace(0.01, 0, 2000):
            weights -= rate * soap.direction((inputs @ inputs.T @ weights).ravel()).reshape(6, 3)
        return np.linalg.norm(weights)

    turning = distance_left()
    monkeypatch.setattr("pinn.ladder.soap.STEPS_BETWEEN_BASES", np.inf)  # which makes it Adam
    assert turning < distance_left() / 10
