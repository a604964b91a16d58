"""Compiled graphs belong to formulas."""

import gc
import weakref

from tumor_model import OSTEOSARCOMA, TissueCase


def decay(problem, amount):
    return problem.reaction(
        problem.case.model["I"], dict.fromkeys(problem.case.model.species_names, amount), 0, 0, 0
    )


def graphs(rate, **values):
    from pinn.tracing import Graphs

    return Graphs(
        TissueCase(
            OSTEOSARCOMA.with_species("I", reaction=lambda s, q: rate * q.delta_I * s.I), "ring", values
        )
    )


def test_equal_formulas_share_a_graph_whatever_their_functions_and_parameters():
    tracings = []

    def counted(problem, amount):
        tracings.append(None)
        return decay(problem, amount)

    assert [float(graphs(rate, delta_I=k)(counted, 1.0)) for rate, k in ((2, 1), (2, 5), (3, 5))] == [
        2,
        10,
        15,
    ]
    assert len(tracings) == 2


def test_the_graphs_of_old_models_are_freed():
    from pinn.tracing import KEPT_MODELS

    def first(problem, amount):
        return decay(problem, amount)

    graphs(0.5)(first, 1.0)
    key, first = weakref.ref(first), None
    for rate in range(KEPT_MODELS):
        graphs(10 + rate)
    gc.collect()
    assert key() is None
