"""Weighted sums over rows. They are all that least squares needs, and they add across blocks and folds."""

import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.batch import Batch
from fitline.executors.blocks import Blocks
from fitline.families.loss import Loss

FOLDS = 5


@dataclass(frozen=True, slots=True)
class Moments:
    """X is the design, whose first term is the constant, and W holds the rows' weights."""

    rows: int
    weight: float
    gram: Matrix  # X' W X; of a wide design, just two rows: its first row and its diagonal
    cross: Matrix  # outcomes' W X, a row for each outcome
    outcome_squares: float
    constant: float  # the part of the loss that no coefficient changes
    exposure: float  # the weight, if there is no exposure

    @classmethod
    def of(cls, batch: Batch, loss: Loss, y_centre: float, with_gram: bool) -> "Moments":
        if with_gram:
            gram = batch.gram(batch.weights)
        else:
            weights = batch.row_weights[None]
            gram = np.vstack([batch.transposed_times(weights), batch.squared().transposed_times(weights)])
        outcomes = loss.outcomes(batch.y - y_centre if y_centre else batch.y)
        weighted_outcomes = batch.weigh(outcomes)
        constants = loss.constant(batch.y)
        exposures = None if batch.offset is None else np.exp(batch.offset)
        return cls(
            rows=len(batch),
            weight=batch.total(),
            gram=gram,
            cross=batch.transposed_times(weighted_outcomes),
            outcome_squares=float(np.vdot(weighted_outcomes, outcomes)),
            constant=0.0 if constants is None else batch.total(constants),
            exposure=batch.total(exposures),
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*(getattr(self, name) - getattr(other, name) for name in self.__slots__))

    @property
    def sums(self) -> Vector:
        """Of each term."""
        return np.asarray(self.gram[0])

    @property
    def squares(self) -> Vector:
        """The sum of each term's squares."""
        is_whole = len(self.gram) == len(self.sums)
        return self.gram.diagonal() if is_whole else np.asarray(self.gram[1])

    @property
    def outcome_totals(self) -> Vector:
        """The sum of y, or each class's weight."""
        return self.cross[:, 0]

    @property
    def rate(self) -> float:
        """1, or the mean count if that is less. Tiny rates have tiny losses, so thresholds on a loss scale by this."""
        return float(min(self.outcome_totals.sum() / self.weight, 1))


class MomentsByFold:
    """The moments of all rows and of each fold. Each takes a pass over the rows, so it is computed once, on demand."""

    def __init__(self, blocks: Blocks[Batch], of_batch: Callable[[Batch], Moments], add_up_folds: bool) -> None:
        """With `add_up_folds`, the whole is the total of the folds, which saves a pass if all of them are needed."""
        self._blocks = blocks
        self._of_batch = of_batch
        self._add_up_folds = add_up_folds
        self._whole: Moments | None = None
        self._folds: dict[int, Moments] = {}

    def whole(self) -> Moments:
        if self._whole is None:
            self._whole = self.total(range(FOLDS)) if self._add_up_folds else self._blocks.reduce(self._of_batch)
        return self._whole

    def total(self, folds: Collection[int]) -> Moments:
        return reduce(operator.add, map(self._fold, folds))

    def whole_less(self, folds: Collection[int]) -> Moments:
        """By subtraction, which needs no pass over the other folds."""
        return reduce(operator.sub, map(self._fold, sorted(folds)), self.whole())

    def _fold(self, fold: int) -> Moments:
        if fold not in self._folds:
            self._folds[fold] = self._blocks.reduce(partial(_of_fold, self._of_batch, fold))
        return self._folds[fold]


def _of_fold(of_batch: Callable[[Batch], Moments], fold: int, batch: Batch) -> Moments:
    return of_batch(batch.take(np.flatnonzero(batch.folds == fold)))
