"""The columns of the design matrix: what is known of each, and the form that sparse ones take."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fitline.arrays import Codes, Indices, Matrix, Vector

# Where a term is listed, in this order. Of terms that determine one another, the last goes without an estimate.
Stage: TypeAlias = Literal["own", "extra", "calendar", "calendar product"]


class Term(NamedTuple):
    """One column of the design matrix. Its name is for users; code reads the other fields."""

    name: str
    columns: tuple[str, ...]  # the table's columns that it is made from
    # Only a number is penalised per standard deviation. The others have no unit: they run from about 0 to 1.
    kind: Literal["intercept", "number", "indicator", "word", "spline"]
    low: float = 0.0  # its range in training
    high: float = 1.0
    stage: Stage = "own"  # which is with its column
    factor: str | None = None  # for one of a set of levels, the name of the set: `city`, `day (month)` or `x*city`
    reference: bool = False  # whether it is a level that an unpenalised fit measures the others against


INTERCEPT = Term("(intercept)", (), "intercept", low=1.0, high=1.0)


class Contrast(NamedTuple):
    """A change in one column that a coefficient is the effect of. It ends the words "When the column is"."""

    wording: str  # with a {} for each of `values`, which the report formats
    values: tuple[str | float, ...] = ()
    step: float = 1  # how much the change adds to the term
    reference: str | None = None  # the name of a term that must have no coefficient, for this one to be read so


@dataclass(slots=True)
class Entries:
    """The non-zero cells of an encoder's terms. Entry k is `values[k]` in the term `codes[k]`.

    Row i has the entries `starts[i]:starts[i + 1]`. No `starts` means one entry a row, and no `values` means ones.
    """

    codes: Codes
    values: Vector | None = None
    starts: Indices | None = None

    def owners(self) -> Indices:
        """The row of each entry."""
        if self.starts is None:
            return np.arange(len(self.codes))
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def times(self, table: Matrix) -> Matrix:
        """These rows times `table`, which has one row per code."""
        if self.starts is None:
            products = table.take(self.codes, axis=0)
            if self.values is not None:
                products *= self.values[:, None]
            return products
        # One output at a time: a product for every word and every class at once could take gigabytes.
        owners = self.owners()
        row_count = len(self.starts) - 1
        values = 1.0 if self.values is None else self.values
        outputs = [np.bincount(owners, weights=output[self.codes] * values, minlength=row_count) for output in table.T]
        return np.column_stack(outputs)
