import numpy as np
import pytest

from pinn.frozen.architecture import RADII, Architecture, Residuals, time_layer
from pinn.frozen.features import SpatialBasis, TimeBasis, apply, fit, to_grid
from pinn.frozen.inputs import Inputs
from tumor_model import load_case
from tumor_model.library.tissue.scaling import ScaledProblem

CASE = load_case("clusters")
FIRST = Architecture.first(ScaledProblem(CASE), Inputs(CASE), 1e-4)


@pytest.mark.parametrize(
    ("layer", "order"),
    [
        (FIRST.radial_layer(np.random.default_rng(0)), 1),
        (FIRST.radial_layer(np.random.default_rng(0)), 2),
        (time_layer(np.random.default_rng(0)), 1),
    ],
)
def test_derivatives_carried_forward_match_autodiff(layer, order):
    from pinn.framework import tf

    points = np.linspace(0, 1, 17)
    column = tf.constant(points[:, None])
    with tf.autodiff.ForwardAccumulator(column, tf.ones_like(column)) as accumulator:
        lower = tf.concat(layer.parts(column, order - 1), 1)
    np.testing.assert_allclose(layer(points, order), accumulator.jvp(lower), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_features_fit_a_field_and_its_laplacian_at_unseen_points(seed):
    space = SpatialBasis(FIRST.radial_layer(np.random.default_rng(seed)), 16)

    def field(points):
        return np.exp(points.x) * np.cos(2 * points.y)

    weights, unseen = fit(field(space.training), space.training), space.unseen
    np.testing.assert_allclose(to_grid(apply(weights, unseen.value), unseen), field(unseen), atol=1e-6)
    laplacian = to_grid(apply(weights, unseen.laplacian), unseen)
    inner = unseen.r < 0.8  # at the rim, differentiating a fit magnifies its error by the fine spacing
    np.testing.assert_allclose(laplacian[..., inner], -3 * field(unseen)[..., inner], atol=2e-3)


@pytest.mark.parametrize("seed", range(20))
def test_the_time_layer_holds_constants_and_damps(seed):
    basis = TimeBasis(time_layer(np.random.default_rng(seed)))
    np.testing.assert_allclose(basis.matrix(basis.unseen, 1).sum(axis=1), 0, atol=1e-12)
    assert 2 * basis.shifts.size == basis.training.size
    assert basis.shifts.real.min() > 0


def test_features_gather_where_the_residual_is():
    residuals = Residuals(1e-9 + 1e-2 * (abs(RADII - 0.4) < 0.05), angular=0.0)
    gain = FIRST.spacing / FIRST.refined(residuals, 1e-6).spacing
    assert gain.min() > 1.1
    assert np.interp(0.4, RADII, gain) > 1.5 * np.interp(0.8, RADII, gain)
