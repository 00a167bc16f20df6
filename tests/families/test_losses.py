"""Every loss, against finite differences of its own value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.families import FAMILIES
from fitline.families.huber import HuberLoss
from fitline.families.logistic import BinaryLoss
from fitline.families.tweedie import TweedieLoss

CASES = []
for family in FAMILIES.values():
    drawn = family.draw(np.linspace(0.2, 0.8, 5), np.random.default_rng(3))
    CASES.append(pytest.param(family.loss(0).given(1.3), drawn, id=family.name))
    for classes in (2, 3) if family.takes_classes else ():
        CASES.append(pytest.param(family.loss(classes), np.arange(5.0) % classes, id=f"{classes} classes"))
CASES.append(pytest.param(TweedieLoss(1.5), np.arange(5.0), id="tweedie, by one exp"))
STEP = 1e-6  # central differences are then good to about 1e-9


def differences(function, eta, output):
    nudge = STEP * np.eye(len(eta))[:, [output]]
    return (function(eta + nudge) - function(eta - nudge)) / (2 * STEP)


def some_eta(loss):
    return np.random.default_rng(0).normal(scale=2, size=(loss.outputs, 5))


@pytest.mark.parametrize(("loss", "y"), CASES)
def test_the_slope_is_the_derivative_of_the_value(loss, y):
    eta = some_eta(loss)
    expected = [differences(lambda at: loss.evaluate(y, at)[0], eta, output) for output in range(loss.outputs)]
    assert_allclose(loss.evaluate(y, eta.copy())[1], expected, atol=1e-7)


@pytest.mark.parametrize(("loss", "y"), [case for case in CASES if not isinstance(case.values[0], HuberLoss)])
def test_curvatures_and_the_row_slope_agree_with_the_slope(loss, y):
    eta = some_eta(loss)
    for a, b, curvature in loss.curvatures(y, eta):
        assert_allclose(curvature, differences(lambda at: loss.evaluate(y, at)[1], eta, b)[a], atol=1e-7)
    rows = eta.T.copy()
    for value, row in zip(y, rows, strict=True):
        loss.row_slope(value, row, loss.extra)
    assert_allclose(rows.T, loss.evaluate(y, eta)[1], rtol=1e-12)


@pytest.mark.parametrize(("loss", "y"), CASES)
@pytest.mark.parametrize("size", [-1e6, -800, 800, 1e6])
def test_extreme_predictions_stay_finite(loss, y, size):
    eta = np.zeros((loss.outputs, 5))
    eta[0] = size
    assert all(np.isfinite(each).all() for *_, each in loss.curvatures(y, eta))
    values, slopes = loss.evaluate(y, eta)
    constant = loss.constant(y)
    assert (values + (0 if constant is None else constant) >= 0).all()
    assert np.isfinite(slopes).all() and np.isfinite(values).all()


def test_a_sure_and_right_prediction_keeps_its_tiny_loss():
    values, slopes = BinaryLoss().evaluate(np.ones(1), np.full((1, 1), 50.0))
    assert_allclose([values[0], -slopes[0, 0]], np.exp(-50), rtol=1e-12)
