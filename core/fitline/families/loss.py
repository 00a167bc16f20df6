"""The loss of one row, blind to features, penalties and solvers.

`eta` is the linear predictor, shaped (outputs, rows): one output, or one per class when there are three or more.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
from typing import ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.families.links import Link

T = TypeVar("T")

OfRows: TypeAlias = Callable[[Vector, Matrix, Vector], T]  # from the y, eta and weights of some rows
Curvatures: TypeAlias = Iterator[tuple[int, int, Vector]]  # two outputs, and each row's second derivative in them
CurvatureRule: TypeAlias = Callable[[Vector, Matrix], Curvatures]  # from y and eta


# Under a log link, a loss takes no `eta` beyond this. A wild trial step then gives a huge loss, not an overflow.
FARTHEST_ETA = 300.0


def contrasts_of(outputs: int) -> int:
    """How many of so many outputs are free. Between classes, only differences count."""
    return max(outputs - 1, 1)


class FittedRows(Protocol):
    """What a family may ask of the rows of a fit. Each answer takes a pass over them, wherever they are."""

    def gather(self, of_rows: OfRows[T]) -> list[T]:
        """One result for each block. A row that is held out has a weight of 0."""

    def sample(self, size: int) -> tuple[Vector, Matrix, Vector]:
        """The y, eta and weights of up to `size` rows, the same ones each time."""

    def median_miss(self) -> float:
        """The weighted median of |y - eta|."""

    def typical_size(self) -> float:
        """Roughly the median of |y|, and above 0."""


class Loss(ABC):
    """Minus a row's log-likelihood at a dispersion of 1. Each default is right for any loss, if not the quickest."""

    link: ClassVar[Link]
    outputs: int = 1
    can_separate: ClassVar[bool] = False  # whether it can keep falling as eta runs off, as for a count of zero
    has_units: ClassVar[bool] = False  # whether it also grows with the units of y, which a slight ridge must follow
    keeps_ridge: ClassVar[bool] = False  # whether the fit under that ridge is final. Else `fit/limit.py` fades it out
    is_of_classes: ClassVar[bool] = False  # whether y names a class, so that a row's loss falls to zero with certainty
    is_quadratic: ClassVar[bool] = False  # then one pass over the rows serves a whole fit
    is_robust: ClassVar[bool] = False  # then the rows are expected to hold outliers
    is_canonical: ClassVar[bool] = False  # whether its curvature is free of y, which spares standard errors a pass
    fits_extra: bool = False  # whether `extra` is fitted along with the coefficients

    @abstractmethod
    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        """Each row's loss, less `constant`, and its derivative in `eta`. May overwrite `eta`."""

    @abstractmethod
    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        """(a, b, each row's second derivative in outputs a and b) for a <= b, those with a = b first."""

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        """Replace one row's `eta` by the derivative there. Stochastic solvers compile this, so it is plain loops."""
        raise NotImplementedError

    def values(self, y: Vector, eta: Matrix) -> Vector:
        """The first part of `evaluate`. May overwrite `eta`."""
        return self.evaluate(y, eta)[0]

    def slopes(self, y: Vector, eta: Matrix) -> Matrix:
        """The second part of `evaluate`. May overwrite `eta`."""
        return self.evaluate(y, eta)[1]

    def constant(self, y: Vector) -> Vector | None:
        """The part of each row's loss that no coefficient changes. With it, the loss is never below zero."""
        return None

    def saturated(self, y: Vector) -> Vector:
        """Each row's loss, less `constant`, were its number predicted exactly. Deviance is twice the excess."""
        return self.values(y, self.link.eta(y[None].copy()))

    def mean(self, eta: Matrix) -> Matrix:
        return self.link.mean(eta)

    def outcomes(self, y: Vector) -> Matrix:
        """What the fit matches on average, shaped (outcomes, rows): `y`, or an indicator per class."""
        return y[None]

    def eta_for(self, mean_outcomes: Vector) -> Vector:
        """The `eta` that predicts these."""
        return self.link.eta(mean_outcomes)

    def own_curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        """Each output's curvature in itself."""
        return islice(self.curvatures(y, eta), self.outputs)

    def diagonal(self, y: Vector, eta: Matrix) -> Matrix:
        """The same as a matrix, shaped (outputs, rows)."""
        return np.array([curvature for _, _, curvature in self.own_curvatures(y, eta)])

    def expected_diagonal(self, eta: Matrix) -> Matrix:
        """The same where y is its own mean."""
        return self.diagonal(self.mean(eta)[0], eta)

    def expected_curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        """Fisher's information, from which R takes standard errors: the curvature where y is its own mean."""
        return self.curvatures(self.mean(eta)[0], eta)

    # A loss may depend on one number besides `eta`, its extra: Huber's scale, Tweedie's power or theta.

    @property
    def extra(self) -> float:
        return 0.0

    def given(self, extra: float) -> "Loss":
        """The same loss at an extra that is settled."""
        return self

    def refitted(self, rows: FittedRows) -> "Loss":
        """The same loss at the extra that suits these rows, if it `fits_extra`."""
        return self

    def gap_after_refit(self, before: "Loss", gap: float, value: float) -> float:
        """A solver's `gap` at a loss of `value`, or more if the extra has just moved far from that of `before`."""
        return max(gap, 0.01 * (1 - before.extra / self.extra) ** 2 * value)
