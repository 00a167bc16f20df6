"""The part of the coefficients' covariance that the bands of effects need: that among each effect's own terms.

With C that block and m the terms' means, the effect at x has variance (x - m)' C (x - m). A few terms keep a triangle
R with R' R = C, which loses no digits when powers are nearly collinear. A set of levels, of which a row has only one,
needs just the diagonal of C and the vector C m, so it grows with the levels and not with their square.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from fitline.arrays import Matrix
from fitline.features.terms import Term
from fitline.model.parts import Columns, terms_of_effects
from fitline.stored import Stored, unpack

_LARGEST_TRIANGLE = 256  # terms: enough for a date with every cycle, and each weekday's own hours
_MOST_LEVELS = 10_000


class Block(NamedTuple):
    """Where one effect's numbers are, among those of one output."""

    terms: list[int]
    is_of_levels: bool
    span: slice


class Covariances(Stored, frozen=True):
    """`values` has a row for each output, laid out by `blocks`. An effect that has no valid errors has NaN."""

    critical_value: float = Field(gt=0)  # how many standard errors a 95% band reaches to each side
    values: str

    def by_effect(self, terms: Sequence[Term], outputs: int) -> dict[Columns, tuple[Block, Matrix]]:
        """Raises unless they belong to such a model."""
        layout = dict(blocks(terms))
        width = max((block.span.stop for block in layout.values()), default=0)
        values = unpack(self.values).reshape(outputs, width)
        return {columns: (block, values[:, block.span]) for columns, block in layout.items()}


def blocks(terms: Sequence[Term]) -> Iterator[tuple[Columns, Block]]:
    """An effect of too many terms has none, and so no band."""
    start = 0
    for columns, own in terms_of_effects(terms).items():
        first, last = terms[own[0]], terms[own[-1]]
        is_of_levels = first.kind == "word" or (first.factor is not None and first.factor == last.factor)
        count = len(own)
        if count <= (_MOST_LEVELS if is_of_levels else _LARGEST_TRIANGLE):
            size = 2 * count if is_of_levels else count * (count + 1) // 2
            yield columns, Block(own, is_of_levels, slice(start, start + size))
            start += size


def triangles(block: Block, values: Matrix) -> Matrix:
    """R for each output."""
    count = len(block.terms)
    rows, columns = np.triu_indices(count)
    unpacked = np.zeros((len(values), count, count))
    unpacked[:, rows, columns] = values
    return unpacked
