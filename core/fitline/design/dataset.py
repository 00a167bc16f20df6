"""The encoded rows of one training, or some of its folds."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.quantiles import draw, drawn_from
from fitline.design.batch import Batch
from fitline.design.moments import FOLDS, Moments, MomentsByFold
from fitline.design.scales import Scales
from fitline.executors.blocks import Blocks, Threads
from fitline.families.loss import Loss
from fitline.features.terms import Term

T = TypeVar("T")

MOST_DENSE = 2001  # past this many unknowns, a square matrix costs more than it saves
_LEAST_ROWS_TO_SHARE = 15_000  # with fewer, handing a block to a thread costs more than the work on it
_OUTWEIGHED = 1e-6  # a sum that keeps less than this share of itself has lost too many digits to the subtraction


@dataclass(frozen=True, eq=False)
class Dataset:
    """It never changes, so what is derived from it is computed once. A part of it shares the whole's blocks."""

    blocks: Blocks[Batch]
    rows: int  # in all folds
    terms: list[Term]  # the constant, then the dense terms, then the sparse ones
    order: Indices  # of two dependent terms, the one that comes first here is kept
    shift: Vector  # already taken off each term
    dense_end: int  # the first sparse term
    loss: Loss
    intercept: bool
    y_centre: float = 0.0  # taken off y in the moments
    from_folds: bool = False  # whether every fold's moments will be needed, so that the whole's can be their total
    most_dense: int = MOST_DENSE  # the most terms for which X' W X is kept
    without: frozenset[int] = frozenset()  # folds left out
    part_of: "Dataset | None" = None

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def has_gram(self) -> bool:
        return self.width <= self.most_dense

    @property
    def whole(self) -> "Dataset":
        return self.part_of or self

    def in_order(self, terms: Mask) -> Indices:
        """The numbers of these terms, in `order`."""
        return self.order[terms[self.order]]

    # Other sets of rows.

    def excluding(self, folds: Iterable[int]) -> "Dataset":
        whole = self.whole
        without = self.without.union(folds)
        if without not in whole._parts:
            whole._parts[without] = replace(whole, without=without, part_of=whole)
        return whole._parts[without]

    def only(self, fold: int) -> "Dataset":
        return self.excluding(other for other in range(FOLDS) if other != fold)

    def over(self, blocks: Blocks[Batch]) -> "Dataset":
        """The same terms over other rows."""
        return replace(self, blocks=blocks, without=frozenset(), part_of=None)

    def where(self, keep: Callable[[Batch], Mask]) -> "Dataset":
        """A data set of its own, in which only the rows to keep have weight."""
        blocks = self.blocks.map(self.masked(partial(_weigh_only, keep)))
        return replace(self.over(blocks), from_folds=False)

    def draw(self, size: int) -> Batch:
        """Up to `size` rows from all through the table, brought to this process."""
        take_drawn = partial(_take_drawn, draw(self.rows, size))
        return Batch.join(self.gather(take_drawn))

    def sample(self, size: int) -> "Dataset":
        """Those rows as a data set, in two blocks if they are enough for two cores to share."""
        rows = self.draw(size)
        parts = [slice(None)]
        if len(rows) >= _LEAST_ROWS_TO_SHARE:
            parts = [slice(len(rows) // 2), slice(len(rows) // 2, None)]
        blocks = Threads().load(partial(rows.take, part) for part in parts)
        return replace(self.over(blocks), rows=len(rows))

    @cached_property
    def _parts(self) -> "dict[frozenset[int], Dataset]":
        """By the folds that they leave out. They are kept for the sake of their moments."""
        return {}

    # Passes over the rows.

    def masked(self, function: Callable[[Batch], T]) -> Callable[[Batch], T]:
        """`function`, for a block in which the folds left out have weight zero. That costs less than a copy."""
        if not self.without:
            return function
        fold_weights = np.array([fold not in self.without for fold in range(FOLDS)], float)
        return partial(_with_fold_weights, function, fold_weights)

    def gather(self, function: Callable[[Batch], T]) -> list[T]:
        return self.blocks.gather(self.masked(function))

    def reduce(self, function: Callable[[Batch], T], combine: Callable[[T, T], T] = operator.add) -> T:
        return self.blocks.reduce(self.masked(function), combine)

    # What the rows add up to.

    @cached_property
    def moments(self) -> Moments:
        kept = [fold for fold in range(FOLDS) if fold not in self.without]
        if len(kept) == 1 or self._is_outweighed:
            return self._by_fold.total(kept)
        return self._whole_less_folds

    @cached_property
    def _by_fold(self) -> MomentsByFold:
        if self.part_of:
            return self.part_of._by_fold
        of_batch = partial(Moments.of, loss=self.loss, y_centre=self.y_centre, with_gram=self.has_gram)
        return MomentsByFold(self.blocks, of_batch, add_up_folds=self.from_folds)

    @cached_property
    def _whole_less_folds(self) -> Moments:
        return self._by_fold.whole_less(self.without)

    @cached_property
    def _is_outweighed(self) -> bool:
        """Whether a huge weight or a far value in the folds left out leaves these rows' sums lost in rounding."""
        if not 0 < len(self.without) < FOLDS - 1:
            return False
        rest = self._whole_less_folds
        whole = self._by_fold.whole()
        is_lost = (rest.squares < _OUTWEIGHED * whole.squares) & self.is_number
        is_weight_lost = rest.weight < _OUTWEIGHED * whole.weight
        is_target_lost = rest.outcome_squares < _OUTWEIGHED * whole.outcome_squares
        return bool(is_lost[: self.dense_end].any() or is_weight_lost or is_target_lost)

    @cached_property
    def scales(self) -> Scales:
        """A part takes the whole's where it can, so that a penalty means the same in every fold."""
        if self.part_of and not self._is_outweighed:
            return self.part_of.scales
        return Scales.of(self.moments, self.is_number, self.dense_end, self.intercept)

    @cached_property
    def correlations(self) -> Matrix:
        return self.scales.correlations(self.moments)

    def mean_eta(self) -> Vector:
        """The linear predictor that gives the mean (for counts, the mean rate) or the class shares."""
        return self.loss.eta_for(self.moments.outcome_totals / self.moments.exposure) + self.y_centre

    def highest_target(self) -> float:
        """It takes a pass over the rows."""
        return self.reduce(_highest_target, max)

    def null_coefficients(self) -> Matrix:
        """The best fit that uses no feature."""
        coefficients = np.zeros((self.loss.outputs, self.width))
        if self.intercept:
            coefficients[:, 0] = self.mean_eta()
        return coefficients

    # What the terms are like.

    @cached_property
    def is_number(self) -> Mask:
        if self.part_of:
            return self.part_of.is_number
        return np.array([term.kind == "number" for term in self.terms])

    @cached_property
    def extent(self) -> Matrix:
        """Two rows: each term's lowest and highest value, as encoded."""
        if self.part_of:
            return self.part_of.extent
        return np.asarray(np.array([(term.low, term.high) for term in self.terms]).T - self.shift)

    @cached_property
    def dense_range(self) -> Matrix:
        """The same of the dense terms alone, and only in the folds that are not left out. It takes a pass."""
        ranges = np.array(self.gather(Batch.dense_range))
        return np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)])

    @cached_property
    def two_valued(self) -> Mask:
        """Levels, flags and numbers that take only their lowest and highest value."""
        if self.part_of:
            return self.part_of.two_valued
        low, high = self.extent
        sums, squares, weight = self.moments.sums, self.moments.squares, self.moments.weight
        between = (low + high) * sums - low * high * weight - squares  # the sum of (x - low)(high - x)
        at_the_rarer_end = np.minimum(sums - low * weight, high * weight - sums) * (high - low)
        two_valued: Mask = (abs(between) <= 1e-9 * at_the_rarer_end) & (high > low)
        # Beside a far value, all others pass for the lowest. So the rows decide, but for plain 0 and 1.
        is_doubtful = two_valued & (high - low != 1)
        doubtful = np.flatnonzero(is_doubtful[: self.dense_end])
        if len(doubtful):
            two_valued[doubtful] = self.reduce(partial(_count_between, doubtful, self.extent)) == 0
        return two_valued


def _take_drawn(drawn: Indices, batch: Batch) -> Batch:
    return batch.take(drawn_from(drawn, batch.start, len(batch)))


def _highest_target(batch: Batch) -> float:
    counted = True if batch.weights is None else batch.weights > 0
    return float(batch.y.max(initial=-np.inf, where=counted))


def _weigh_only(keep: Callable[[Batch], Mask], batch: Batch) -> Batch:
    return replace(batch, weights=batch.weigh(keep(batch).astype(float)))


def _with_fold_weights(function: Callable[[Batch], T], fold_weights: Vector, batch: Batch) -> T:
    assert batch.folds is not None
    return function(replace(batch, weights=batch.weigh(fold_weights.take(batch.folds))))


def _count_between(terms: Indices, extent: Matrix, batch: Batch) -> Indices:
    """For each of these dense terms, how many rows hold neither its lowest nor its highest value."""
    values = batch.dense[:, terms - 1]
    low, high = extent[:, terms]
    return np.asarray(((values > low) & (values < high)).sum(axis=0))
