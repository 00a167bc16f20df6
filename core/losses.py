"""The loss of one row, blind to features, penalties and solvers.

`eta` is the linear predictor, shaped (outputs, rows): one output, or one per class when there are three or more.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from core.arrays import Matrix, Vector

Curvatures: TypeAlias = Iterator[tuple[int, int, Vector]]


def sigmoid(eta: Matrix) -> Matrix:
    odds_against: Matrix = np.exp(np.minimum(-eta, 700))
    return 1 / (1 + odds_against)


def softmax(eta: Matrix) -> Matrix:
    powers: Matrix = np.exp(eta - eta.max(axis=0))
    powers /= powers.sum(axis=0)
    return powers


class Loss:
    """What solvers ask of a loss. The defaults suit one output whose mean is `eta` itself."""

    outputs = 1
    can_separate: ClassVar[bool] = False  # whether the loss can keep falling as coefficients run to infinity

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        """Each row's loss, less `constant`, and its derivative in `eta`. May overwrite `eta`."""
        raise NotImplementedError

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        """(a, b, each row's second derivative in outputs a and b) for a <= b, those with a = b first."""
        raise NotImplementedError

    @staticmethod
    def row_slope(y: float, eta: Vector) -> None:
        """Replace one row's `eta` by the derivative there. Stochastic solvers compile this, so it is plain loops."""
        raise NotImplementedError

    def mean(self, eta: Matrix) -> Matrix:
        return eta

    def outcomes(self, y: Vector) -> Matrix:
        """What the fit matches on average, shaped (outcomes, rows): `y`, or an indicator per class."""
        return y[None]

    def link(self, outcomes: Vector) -> Vector:
        """The `eta` that predicts these mean outcomes."""
        return outcomes

    def constant(self, y: Vector) -> Vector | None:
        """The part of each row's loss that no coefficient changes."""
        return None


@dataclass(frozen=True)
class Squared(Loss):
    """(y - eta)^2 / 2."""

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        eta -= y
        return eta[0] ** 2 / 2, eta

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, np.ones(len(y))

    @staticmethod
    def row_slope(y: float, eta: Vector) -> None:
        eta[0] -= y


@dataclass(frozen=True)
class Huber(Loss):
    """r^2 / 2 for a residual r within `bend` of zero, and bend * (|r| - bend / 2) beyond."""

    bend: float = 1e200  # least squares, until a scale is known

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        eta -= y
        slope = eta.clip(-self.bend, self.bend)
        return (slope * (eta - slope / 2))[0], slope

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        # The weights of reweighted least squares. The true curvature is 0 for outliers, and can leave H singular.
        yield 0, 0, self.bend / np.maximum(abs(eta[0] - y), self.bend)


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(eta)) - y * eta, for y of 0 or 1 and log-odds eta."""

    can_separate = True

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        # In terms of the odds against the true class, nothing cancels however sure the model is.
        sign = 1 - 2 * y
        eta *= sign
        odds = np.exp(np.minimum(eta, 700))
        values = np.maximum(np.log1p(odds), eta, out=eta)
        odds /= 1 + odds
        odds *= sign
        return values[0], odds

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        odds = np.exp(-abs(eta[0]))  # p * (1 - p) would round to 0 past eta = 37
        yield 0, 0, odds / (1 + odds) ** 2

    @staticmethod
    def row_slope(y: float, eta: Vector) -> None:
        eta[0] = 1 / (1 + math.exp(min(-eta[0], 700.0))) - y

    def mean(self, eta: Matrix) -> Matrix:
        return sigmoid(eta)

    def outcomes(self, y: Vector) -> Matrix:
        return np.stack([1 - y, y])

    def link(self, outcomes: Vector) -> Vector:
        return np.diff(np.log(np.maximum(outcomes, 1e-10)))


@dataclass(frozen=True)
class Binomial(Logistic):
    """The same for a share y from 0 to 1, whose trials are the row's weight. It takes twice the work."""

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        values = y * np.logaddexp(0, -eta[0]) + (1 - y) * np.logaddexp(0, eta[0])
        return values, (1 - y) * sigmoid(eta) - y * sigmoid(-eta)


@dataclass(frozen=True)
class Multinomial(Loss):
    """log(sum(exp(eta))) - eta[y], for y the number of a class."""

    outputs: int
    can_separate = True

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        eta = np.ascontiguousarray(eta)
        cells, true = eta.reshape(-1), y.astype(np.intp) * len(y) + np.arange(len(y))
        eta -= eta.max(axis=0)
        own = cells[true]
        totals = np.exp(eta, out=eta).sum(axis=0)
        eta *= 1 / totals
        cells[true] -= 1
        return np.log(totals) - own, eta

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        p = softmax(eta)
        for a in range(self.outputs):
            yield a, a, p[a] * (1 - p[a])
        for a in range(self.outputs):
            for b in range(a + 1, self.outputs):
                yield a, b, -p[a] * p[b]

    @staticmethod
    def row_slope(y: float, eta: Vector) -> None:
        top, total = eta.max(), 0.0
        for a in range(len(eta)):
            eta[a] = math.exp(eta[a] - top)
            total += eta[a]
        for a in range(len(eta)):
            eta[a] = eta[a] / total - (a == y)

    def mean(self, eta: Matrix) -> Matrix:
        return softmax(eta)

    def outcomes(self, y: Vector) -> Matrix:
        return np.equal.outer(np.arange(self.outputs), y).astype(float)

    def link(self, outcomes: Vector) -> Vector:
        logs = np.log(np.maximum(outcomes, 1e-10))
        return np.asarray(logs - logs[0])


@dataclass(frozen=True)
class Poisson(Loss):
    """exp(eta) - y * eta + log(y!), for y >= 0 and eta the log of the mean."""

    can_separate = True

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        mean = np.exp(np.minimum(eta, 300, out=eta))  # a wild trial step gives a huge loss, not an overflow
        eta *= y
        return np.subtract(mean, eta, out=eta)[0], np.subtract(mean, y, out=mean)

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, np.exp(np.minimum(eta[0], 300))

    @staticmethod
    def row_slope(y: float, eta: Vector) -> None:
        eta[0] = math.exp(min(eta[0], 300.0)) - y

    def mean(self, eta: Matrix) -> Matrix:
        return np.exp(eta)

    def link(self, outcomes: Vector) -> Vector:
        return np.log(np.where(outcomes > 0, outcomes, 1e-10))

    def constant(self, y: Vector) -> Vector:
        from scipy.special import gammaln  # only training asks, and the serving process starts sooner without scipy

        return np.asarray(gammaln(y + 1))


def loss_of(family: str, classes: int) -> Loss:
    if family == "logistic":
        return {0: Binomial(), 2: Logistic()}.get(classes, Multinomial(classes))
    return {"linear": Squared(), "huber": Huber(), "poisson": Poisson()}[family]
