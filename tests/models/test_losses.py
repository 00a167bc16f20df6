"""Every loss, against finite differences of its own value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.losses import Binomial, Huber, Logistic, Loss, Multinomial, Poisson, Squared

LOSSES = [Squared(), Huber(1.3), Logistic(), Binomial(), Multinomial(3), Poisson()]
Y = np.array([0.0, 1.0, 1.0, 0.0, 1.0])
STEP = 1e-6  # central differences are then good to about 1e-9


def differences(function, eta, output):
    nudge = STEP * np.eye(len(eta))[:, [output]]
    return (function(eta + nudge) - function(eta - nudge)) / (2 * STEP)


def some_eta(loss):
    return np.random.default_rng(0).normal(scale=2, size=(loss.outputs, len(Y)))


def test_the_list_holds_every_loss():
    assert {type(loss) for loss in LOSSES} == {*Loss.__subclasses__(), *Logistic.__subclasses__()}


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_the_slope_is_the_derivative_of_the_value(loss):
    eta = some_eta(loss)
    expected = [differences(lambda at: loss.evaluate(Y, at)[0], eta, output) for output in range(loss.outputs)]
    assert_allclose(loss.evaluate(Y, eta.copy())[1], expected, atol=1e-7)


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if not isinstance(loss, Huber)], ids=repr)
def test_curvatures_and_the_row_slope_agree_with_the_slope(loss):
    eta = some_eta(loss)
    for a, b, curvature in loss.curvatures(Y, eta):
        assert_allclose(curvature, differences(lambda at: loss.evaluate(Y, at)[1], eta, b)[a], atol=1e-7)
    rows = eta.T.copy()
    for y, row in zip(Y, rows, strict=True):
        loss.row_slope(y, row)
    assert_allclose(rows.T, loss.evaluate(Y, eta)[1], rtol=1e-12)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize("size", [-1e6, -800, 800, 1e6])
def test_extreme_predictions_stay_finite(loss, size):
    eta = np.zeros((loss.outputs, len(Y)))
    eta[0] = size
    assert all(np.isfinite(each).all() for *_, each in loss.curvatures(Y, eta))
    values, slopes = loss.evaluate(Y, eta)
    assert np.isfinite(slopes).all() and (values >= 0).all() and np.isfinite(values).all()


def test_a_sure_and_right_prediction_keeps_its_tiny_loss():
    values, slopes = Logistic().evaluate(np.ones(1), np.full((1, 1), 50.0))
    assert_allclose([values[0], -slopes[0, 0]], np.exp(-50), rtol=1e-12)
