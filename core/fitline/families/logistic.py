"""Classes, or shares of trials, on whose odds effects multiply: R's `glm(family = binomial)` and `nnet::multinom`."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.families.family import Family, Fitted
from fitline.families.links import LOGIT, sigmoid, softmax
from fitline.families.loss import Curvatures, Loss


class _TwoOutcomes(Loss):
    """log(1 + exp(eta)) - y * eta, for log-odds eta."""

    link = LOGIT
    can_separate = True
    keeps_ridge = True
    is_canonical = True

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        odds = np.exp(-abs(eta[0]))  # p * (1 - p) would round to 0 past eta = 37
        yield 0, 0, odds / (1 + odds) ** 2

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        eta[0] = 1 / (1 + math.exp(min(-eta[0], 700.0))) - y

    def outcomes(self, y: Vector) -> Matrix:
        return np.stack([1 - y, y])

    def eta_for(self, mean_outcomes: Vector) -> Vector:
        return _log_odds_against_the_first(mean_outcomes)[1:]


@dataclass(frozen=True)
class BinaryLoss(_TwoOutcomes):
    """For y of 0 or 1."""

    is_of_classes = True

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        # In terms of the odds against the true class, nothing cancels however sure the model is.
        sign = 1 - 2 * y
        eta *= sign
        odds = np.exp(np.minimum(eta, 700))
        values = np.maximum(np.log1p(odds), eta, out=eta)
        odds /= 1 + odds
        odds *= sign
        return values[0], odds


@dataclass(frozen=True)
class BinomialLoss(_TwoOutcomes):
    """For a share y from 0 to 1, whose trials are the row's weight. It takes twice the work."""

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        values = y * np.logaddexp(0, -eta[0]) + (1 - y) * np.logaddexp(0, eta[0])
        return values, (1 - y) * sigmoid(eta) - y * sigmoid(-eta)


@dataclass(frozen=True)
class MultinomialLoss(Loss):
    """log(sum(exp(eta))) - eta[y], for y the number of a class."""

    link = LOGIT
    can_separate = True
    keeps_ridge = True
    is_of_classes = True
    is_canonical = True

    outputs: int

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        eta = np.ascontiguousarray(eta)
        cells = eta.reshape(-1)
        true_cells = y.astype(np.intp) * len(y) + np.arange(len(y))
        eta -= eta.max(axis=0)
        own = cells[true_cells]
        totals = np.exp(eta, out=eta).sum(axis=0)
        eta *= 1 / totals  # the probabilities
        cells[true_cells] -= 1
        return np.log(totals) - own, eta

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        p = softmax(eta)
        for a in range(self.outputs):
            yield a, a, p[a] * (1 - p[a])
        for a in range(self.outputs):
            for b in range(a + 1, self.outputs):
                yield a, b, -p[a] * p[b]

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        top = eta.max()
        total = 0.0
        for a in range(len(eta)):
            eta[a] = math.exp(eta[a] - top)
            total += eta[a]
        for a in range(len(eta)):
            eta[a] /= total
        eta[int(y)] -= 1

    def mean(self, eta: Matrix) -> Matrix:
        return softmax(eta)

    def outcomes(self, y: Vector) -> Matrix:
        return np.equal.outer(np.arange(self.outputs), y).astype(float)

    def eta_for(self, mean_outcomes: Vector) -> Vector:
        return _log_odds_against_the_first(mean_outcomes)


def _log_odds_against_the_first(shares: Vector) -> Vector:
    logs = np.log(np.maximum(shares, 1e-10))  # a fold may lack a class
    return np.asarray(logs - logs[0])


class Logistic(Family):
    name = "logistic"
    title = "Logistic regression"
    link = LOGIT
    requirement = "a share must be from 0 to 1."
    takes_classes = True
    exact_solver = "logistic"

    def loss(self, classes: int) -> Loss:
        if classes == 0:
            return BinomialLoss()
        return BinaryLoss() if classes == 2 else MultinomialLoss(classes)

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        return rng.binomial(1, mean).astype(float)

    def impossible(self, y: Vector) -> Mask:
        return (y < 0) | (y > 1)

    def log_likelihood(self, fit: Fitted) -> float:
        if fit.loss.is_of_classes:
            return -fit.total_loss
        return fit.sum_over_rows(_log_binomial_coefficients) - fit.total_loss


def _log_binomial_coefficients(shares: Vector, eta: Matrix, trials: Vector) -> Vector:
    """The log of the number of orders in which each row's successes could have come."""
    from scipy.special import gammaln  # only training asks, and the serving process starts sooner without scipy

    successes = trials * shares
    return np.asarray(gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1))
