"""Effects add up in the linear predictor `eta`, and a link says how that becomes a mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from fitline.arrays import Matrix

LinkName: TypeAlias = Literal["identity", "log", "logit"]


@dataclass(frozen=True)
class Link:
    name: LinkName
    mean: Callable[[Matrix], Matrix]  # from eta
    eta: Callable[[Matrix], Matrix]  # from a mean


def sigmoid(eta: Matrix) -> Matrix:
    odds_against: Matrix = np.exp(np.minimum(-eta, 700))
    return 1 / (1 + odds_against)


def softmax(eta: Matrix) -> Matrix:
    powers: Matrix = np.exp(eta - eta.max(axis=0))
    powers /= powers.sum(axis=0)
    return powers


def _same(values: Matrix) -> Matrix:
    return values


def _finite_log(means: Matrix) -> Matrix:
    """A fold may lack a class, or have only counts of zero."""
    return np.log(np.where(means > 0, means, 1e-10))


def _log_odds(shares: Matrix) -> Matrix:
    return _finite_log(shares) - _finite_log(1 - shares)


IDENTITY = Link("identity", mean=_same, eta=_same)
LOG = Link("log", mean=np.exp, eta=_finite_log)
LOGIT = Link("logit", mean=sigmoid, eta=_log_odds)
