"""The encoded rows of one training, or some of its folds, with the sums that describe them."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.quantiles import draw, drawn_from
from fitline.design.batch import Batch
from fitline.executors.blocks import Blocks, Threads
from fitline.families.loss import Loss
from fitline.features.terms import Term

T = TypeVar("T")

FOLDS = 5
MOST_DENSE = 2001  # past this many unknowns, a square matrix costs more than it saves


@dataclass(slots=True)
class Moments:
    """Weighted sums over rows. They add across blocks, and subtract to leave a fold out."""

    rows: int
    weight: float
    gram: Matrix  # X' W X; of a wide design, just its first row and its diagonal
    cross: Matrix  # outcomes' W X
    outcome_squares: float
    constant: float  # the loss's
    exposure: float

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*(getattr(self, name) - getattr(other, name) for name in self.__slots__))

    @property
    def sums(self) -> Vector:
        return np.asarray(self.gram[0])

    @property
    def squares(self) -> Vector:
        return self.gram.diagonal() if len(self.gram) == len(self.sums) else np.asarray(self.gram[1])


def _moments(batch: Batch, loss: Loss, centre: float, fold: int | None, full: bool) -> Moments:
    if fold is not None:
        batch = batch.take(np.flatnonzero(batch.folds == fold))
    if full:
        gram = batch.gram(batch.weights)
    else:
        weights = batch.weigh(np.ones((1, len(batch))))
        gram = np.vstack([batch.transposed_times(weights), batch.squared().transposed_times(weights)])
    outcomes = loss.outcomes(batch.y - centre if centre else batch.y)
    weighted, constant = batch.weigh(outcomes), loss.constant(batch.y)
    return Moments(
        rows=len(batch),
        weight=batch.total(),
        gram=gram,
        cross=batch.transposed_times(weighted),
        outcome_squares=float(np.vdot(weighted, outcomes)),
        constant=0.0 if constant is None else batch.total(constant),
        exposure=batch.total(None if batch.offset is None else np.exp(batch.offset)),
    )


def _count_between(batch: Batch, terms: Indices, extent: Matrix) -> Indices:
    """For each of these dense terms, how many rows hold neither its lowest nor its highest value."""
    values, (low, high) = batch.dense[:, terms - 1], extent[:, terms]
    return np.asarray(((values > low) & (values < high)).sum(axis=0))


def _within(batch: Batch, function: Callable[[Batch], T], counted: Vector) -> T:
    """Rows of other folds get weight zero, which costs less than a copy without them."""
    assert batch.folds is not None
    return function(replace(batch, weights=batch.weigh(counted.take(batch.folds))))


@dataclass(frozen=True)
class Scales:
    """Of each term, over all rows."""

    mean: Vector
    deviation: Vector
    centre: Vector  # what standardising takes off: the mean of a dense term, if there is an intercept
    scale: Vector  # and what it divides by
    penalty: Vector  # a coefficient times this is what the penalty sees


@dataclass(eq=False)
class Dataset:
    blocks: Blocks[Batch]
    rows: int  # in all folds
    terms: list[Term]
    order: Indices  # of two dependent terms, the one that comes first here is kept
    shift: Vector  # already taken off each term
    dense_end: int
    loss: Loss
    intercept: bool
    y_centre: float = 0.0  # taken off y in the moments
    from_folds: bool = False  # whether every fold's sums will be needed, so that the whole's can be their total
    most_dense: int = MOST_DENSE  # the most terms for which X' W X is kept
    without: frozenset[int] = frozenset()  # folds left out
    _whole: "Dataset | None" = None
    _sums: dict[int | None, Moments] = field(default_factory=dict)  # by fold, shared between all parts of the whole
    _parts: "dict[frozenset[int], Dataset]" = field(default_factory=dict, init=False)

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def has_gram(self) -> bool:
        return self.width <= self.most_dense

    @property
    def whole(self) -> "Dataset":
        return self._whole or self

    def excluding(self, folds: Iterable[int]) -> "Dataset":
        whole, without = self.whole, self.without.union(folds)
        if without not in whole._parts:
            whole._parts[without] = replace(whole, without=without, _whole=whole)
        return whole._parts[without]

    def only(self, fold: int) -> "Dataset":
        return self.excluding(other for other in range(FOLDS) if other != fold)

    def over(self, blocks: Blocks[Batch]) -> "Dataset":
        """The same terms over other rows."""
        return replace(self, blocks=blocks, without=frozenset(), _whole=None, _sums={})

    def where(self, keep: Callable[[Batch], Mask]) -> "Dataset":
        """A data set of its own, in which only the rows to keep have weight."""
        blocks = self.blocks.map(
            self.masked(lambda batch: replace(batch, weights=batch.weigh(keep(batch).astype(float))))
        )
        return replace(self.over(blocks), from_folds=False)

    def draw(self, size: int) -> Batch:
        """Up to `size` rows from all through the table, brought to this process."""
        drawn = draw(self.rows, size)
        return Batch.join(self.blocks.gather(self.masked(lambda b: b.take(drawn_from(drawn, b.start, len(b))))))

    def sample(self, size: int) -> "Dataset":
        """Those rows as a data set, in two blocks so that two cores share the work."""
        rows = self.draw(size)
        halves = slice(len(rows) // 2), slice(len(rows) // 2, None)
        return replace(self.over(Threads().load(partial(rows.take, half) for half in halves)), rows=len(rows))

    def masked(self, function: Callable[[Batch], T]) -> Callable[[Batch], T]:
        if not self.without:
            return function
        counted = np.array([fold not in self.without for fold in range(FOLDS)], float)
        return partial(_within, function=function, counted=counted)

    def reduce(self, function: Callable[[Batch], T], combine: Callable[[T, T], T] = operator.add) -> T:
        return self.blocks.reduce(self.masked(function), combine)

    @cached_property
    def moments(self) -> Moments:
        if len(self.without) == FOLDS - 1 or self._is_outweighed:
            return reduce(operator.add, (self._summed(fold) for fold in range(FOLDS) if fold not in self.without))
        return self._whole_less_folds

    @cached_property
    def _whole_less_folds(self) -> Moments:
        return reduce(operator.sub, map(self._summed, sorted(self.without)), self._summed(None))

    @cached_property
    def _is_outweighed(self) -> bool:
        """Whether a huge weight or a far value in the folds left out leaves these rows' sums lost in rounding."""
        if not 0 < len(self.without) < FOLDS - 1:
            return False
        rest, whole = self._whole_less_folds, self._summed(None)
        is_number = np.array([term.kind == "number" for term in self.terms[: self.dense_end]])
        is_number[0] = True  # whose squares are the total weight
        is_lost = rest.squares[: self.dense_end] < 1e-6 * whole.squares[: self.dense_end]
        return bool((is_lost & is_number).any() or rest.outcome_squares < 1e-6 * whole.outcome_squares)

    def _summed(self, fold: int | None) -> Moments:
        if fold is None and self.from_folds and fold not in self._sums:
            self._sums[fold] = reduce(operator.add, map(self._summed, range(FOLDS)))
        if fold not in self._sums:
            sums = partial(_moments, loss=self.loss, centre=self.y_centre, fold=fold, full=self.has_gram)
            self._sums[fold] = self.blocks.reduce(sums)
        return self._sums[fold]

    @cached_property
    def scales(self) -> Scales:
        if self._whole and not self._is_outweighed:
            return self._whole.scales
        mean, squares = self.moments.sums / self.moments.weight, self.moments.squares / self.moments.weight
        variance = squares - mean**2
        deviation = np.sqrt(np.where(variance > 1e-15 * squares, variance, 0))
        centre, is_number = np.zeros(self.width), np.array([term.kind == "number" for term in self.terms])
        if self.intercept:
            centre[1 : self.dense_end] = mean[1 : self.dense_end]
        scale = deviation if self.intercept else np.sqrt(squares)
        scale = np.where(is_number & (scale > 0), scale, 1)
        return Scales(mean, deviation, centre, scale, penalty=np.where(is_number, deviation, 1))

    @cached_property
    def extent(self) -> Matrix:
        """Each term's lowest and highest value, as encoded."""
        if self._whole:
            return self._whole.extent
        return np.asarray(np.array([(term.low, term.high) for term in self.terms]).T - self.shift)

    @cached_property
    def two_valued(self) -> Mask:
        """Levels, flags and numbers that take only their lowest and highest value."""
        if self._whole:
            return self._whole.two_valued
        (low, high), sums = self.extent, self.moments
        between = (low + high) * sums.sums - low * high * sums.weight - sums.squares  # the sum of (x - low)(high - x)
        at_ends = np.minimum(sums.sums - low * sums.weight, high * sums.weight - sums.sums) * (high - low)
        two_valued: Mask = (abs(between) <= 1e-9 * at_ends) & (high > low)
        # Beside a far value, all others pass for the lowest. So the rows decide, but for plain 0 and 1.
        doubtful = np.flatnonzero((two_valued & (high - low != 1))[: self.dense_end])
        if len(doubtful):
            two_valued[doubtful] = self.reduce(partial(_count_between, terms=doubtful, extent=self.extent)) == 0
        return two_valued

    def mean_eta(self) -> Vector:
        """The linear predictor that gives the mean (for counts, the mean rate) or the class shares."""
        return self.loss.eta_for(self.moments.cross[:, 0] / self.moments.exposure) + self.y_centre

    def null_coefficients(self) -> Matrix:
        """The best fit that uses no feature."""
        coefficients = np.zeros((self.loss.outputs, self.width))
        if self.intercept:
            coefficients[:, 0] = self.mean_eta()
        return coefficients

    @cached_property
    def correlations(self) -> Matrix:
        """The mean products of the standardised terms. That is algebra, so the rows are left as they are."""
        gram, weight, centre = self.moments.gram, self.moments.weight, self.scales.centre
        pair = np.array([centre, gram[0] - weight * centre / 2])
        products: Matrix = pair.T @ -pair[::-1]  # centring changes the Gram matrix by rank two
        products += gram
        products /= self.scales.scale * weight
        products /= self.scales.scale[:, None]
        return products


def standardise(products: Matrix, centre: Vector, scale: Vector) -> Matrix:
    """v' X to v' Z, for Z = (X - centre) / scale. The first term is the constant."""
    return np.asarray((products - products[:, :1] * centre) / scale)
