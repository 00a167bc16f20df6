"""Labels in the user's order, such as S, M and L, as one term: their rank 0, 1, 2, …."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fitline.arrays import Mask, Matrix
from fitline.features.encoder import DenseEncoder
from fitline.features.imputation import ImputedRows, Span
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Contrast, Term
from fitline.features.training import TrainingColumns
from fitline.notices import RowNotice


class Ordered(Levels, DenseEncoder, frozen=True):
    """A gap is treated as a number's is: it gets the median rank, and an indicator term of its own."""

    kind: Literal["ordered"] = "ordered"

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        columns = [name for name in training.features if name in training.ordered]
        return [cls(**training.levels[column].model_dump()) for column in columns]

    @property
    def _had_gaps(self) -> bool:
        return self.labels[-1] is None

    @cached_property
    def _values(self) -> Matrix:
        """The terms' values, with a row for each code. The last row, for an unseen label, is their mean."""
        ranks = np.arange(len(self.labels), dtype=float)
        if self._had_gaps:
            is_gap = ranks == ranks[-1]
            shares = np.array(self.shares[:-1])
            ranks[-1] = np.searchsorted(shares.cumsum(), shares.sum() / 2)  # the median
            values = np.column_stack([ranks, is_gap])
        else:
            values = ranks[:, None]
        return np.vstack([values, self.shares @ values])

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        ranks = self._values[:-1, 0]
        seen = ranks[np.array(self.shares) > 0]
        terms = [Term(self.column, (self.column,), "number", seen.min(), seen.max())]
        if self._had_gaps:
            terms.append(Term(self.names()[-1], (self.column,), "indicator"))
        return terms

    def encode(self, rows: ImputedRows) -> Matrix:
        return self._values.take(self.codes(rows), axis=0)

    def sql(self, row: SqlRow) -> list[Sql]:
        return [row.by_level(self, by_code) for by_code in self._values.T]

    def _notices(self, blanks: Mask, unseen: Mask) -> Iterator[RowNotice]:
        filled = blanks & ~unseen
        if filled.any():
            message = f"'{self.column}' is empty, so its median level stands in."
            yield RowNotice("missing_filled", self.column, filled, message)
        yield from super()._notices(blanks, unseen)

    def contrast(self, term: Term) -> Contrast | None:
        is_rank = term.kind == "number"
        return Contrast("one level higher") if is_rank and term.low < term.high else None

    def levels(self) -> list[Levels]:
        return [self]
