"""What an encoder is: it learns itself from the training rows, names its terms, and turns rows into their values.

A fitted encoder is its own JSON form, and training and prediction share its `encode`. A row's values never depend on
the other rows of its block.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.features.imputation import ImputedRows, Span
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Contrast, Entries, Term
from fitline.features.training import TrainingColumns
from fitline.stored import Stored


class Encoder(Stored, frozen=True):
    """A subclass has a field `kind`, by which a model file names it, and is registered in `encoders/__init__.py`."""

    @classmethod
    @abstractmethod
    def learn(cls, training: TrainingColumns) -> Sequence[Self]:
        """The encoders of this kind that the columns and options call for; often none."""

    @abstractmethod
    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        """Its columns of the design matrix, in the order in which `encode` numbers them."""

    def contrast(self, term: Term) -> Contrast | None:
        """The change in a column that the coefficient of one of its terms is the effect of, if words can say it."""
        return None

    def levels(self) -> list[Levels]:
        """The labels of each category that it reads."""
        return []

    def refuse_undefined(self, rows: ImputedRows) -> None:
        """Raise for a row where a term has no value. This is asked only once an answer is found not to be finite."""


class DenseEncoder(Encoder, frozen=True):
    """An encoder of terms that most rows have a value in."""

    @abstractmethod
    def encode(self, rows: ImputedRows) -> Matrix:
        """Shaped (rows, terms)."""

    @abstractmethod
    def sql(self, row: SqlRow) -> list[Sql]:
        """What `encode` gives, as an expression for each term."""


class SparseEncoder(Encoder, frozen=True):
    """An encoder of terms that are zero in most rows, and so are never expanded."""

    @abstractmethod
    def encode(self, rows: ImputedRows) -> Entries:
        """Code k is its k-th term. Later codes are for what training never saw; `by_code` gives them a meaning."""

    @abstractmethod
    def sql(self, row: SqlRow, by_code: Vector) -> Sql:
        """What `encode` gives, times the coefficients in `by_code`, as one expression."""

    def level_shares(self) -> tuple[float, ...] | None:
        """If its terms are levels, each one's share of the rows. An unseen level gets the mean effect by these."""
        return None

    def by_code(self, by_term: Matrix) -> Matrix:
        """From a table with a row for each of its terms, one with a row for each code that `encode` may give."""
        shares = self.level_shares()
        if shares is None:
            return by_term
        return np.vstack([by_term, np.array(shares) @ by_term])

    def stand_ins(self, by_term: Matrix, absent: Mask, shares: Vector) -> Matrix:
        """The rows that the `absent` levels would get had training never seen them, and the others had these shares."""
        return np.asarray(shares @ by_term / shares.sum())
