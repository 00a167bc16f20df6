"""The straight model's rows with the terms of some grids after their own, as a data set that any solver can take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.curves.grid import Grid
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.moments import Moments
from fitline.design.scales import Scales
from fitline.features.axes import Locator

T = TypeVar("T")


@dataclass(slots=True, kw_only=True)
class CurvedBatch(Batch):
    """A grid's terms are never written out: a row holds only its position on each axis."""

    positions: Matrix
    grids: Sequence[tuple[Grid, slice]] = ()

    def times(self, coefficients: Matrix) -> Matrix:
        product = Batch.times(self, coefficients)
        for grid, span in self.grids:
            for own, out in zip(coefficients, product, strict=True):
                grid.add_times(self.positions, own[span], out)
        return product

    def transposed_times(self, vectors: Matrix) -> Matrix:
        product = Batch.transposed_times(self, vectors)
        for grid, span in self.grids:
            for vector, out in zip(vectors, product, strict=True):
                out[span] = grid.transposed_times(self.positions, vector)
        return product

    def take(self, rows: Indices | slice) -> Batch:
        """A plain batch would answer as if every curve were flat."""
        raise TypeError("Rows with curves cannot be copied. Take them from the straight data set.")


def _located(locator: Locator, batch: Batch) -> CurvedBatch:
    """A search takes dozens of passes, so it pays to copy the rows without those that are held out."""
    batch = batch.counted()
    straight = {field.name: getattr(batch, field.name) for field in fields(Batch)}
    return CurvedBatch(**straight, positions=locator(batch.dense, batch.codes_on))


@dataclass(frozen=True, eq=False, kw_only=True)
class CurvedData(Dataset):
    """Its blocks are located once, and are given the grids as they are visited, so grids come and go at no cost."""

    straight: Dataset  # the same rows, whose sums serve here too
    straight_scales: Scales  # those of the rows where the search began, so that a prior keeps its meaning
    grids: Sequence[Grid] = ()

    @classmethod
    def of(cls, straight: Dataset, locator: Locator, scales: Scales) -> "CurvedData":
        shared = {field.name: getattr(straight, field.name) for field in fields(Dataset)}
        blocks = straight.blocks.map(straight.masked(partial(_located, locator)))
        shared |= {"blocks": blocks, "without": frozenset(), "part_of": None, "most_dense": 0}
        return cls(**shared, straight=straight, straight_scales=scales).with_grids([])

    def with_grids(self, grids: Sequence[Grid]) -> "CurvedData":
        width = self.straight.width + sum(grid.width for grid in grids)
        return replace(self, grids=grids, order=np.arange(width))

    @property
    def width(self) -> int:
        return len(self.order)

    @cached_property
    def spans(self) -> list[tuple[Grid, slice]]:
        """Each grid, and where its terms are."""
        edges = accumulate((grid.width for grid in self.grids), initial=self.straight.width)
        spans = [slice(start, end) for start, end in pairwise(edges)]
        return list(zip(self.grids, spans, strict=True))

    def masked(self, function: Callable[[Batch], T]) -> Callable[[Batch], T]:
        return super().masked(partial(_with_grids, function, self.spans, self.width))

    @cached_property
    def moments(self) -> Moments:
        return self.straight.moments

    @cached_property
    def scales(self) -> Scales:
        """Basis functions are standardised already. The ridge acts on the standardised coefficients."""
        own = self.straight_scales
        zeros = np.zeros(self.width - self.straight.width)
        ones = np.ones_like(zeros)
        scale = np.append(own.scale, ones)
        return Scales(
            mean=np.append(own.mean, zeros),
            deviation=np.append(own.deviation, ones),
            centre=np.append(own.centre, zeros),
            scale=scale,
            penalty=scale,
        )


def _with_grids(function: Callable[[Batch], T], grids: Sequence[tuple[Grid, slice]], width: int, batch: Batch) -> T:
    assert isinstance(batch, CurvedBatch)
    return function(replace(batch, grids=grids, width=width))
