"""Columns of labels: unordered, ordered, or giving a number one slope per label."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Codes, Mask, Matrix
from fitline.features.numbers import Span
from fitline.features.terms import Entries, ImputedRows, Term
from fitline.notices import RowNotice
from fitline.stored import Stored, Tuple


def as_number(label: str) -> float | None:
    """The value of a label that is a plain number."""
    return float(label) if label.isascii() and label.removeprefix("-").replace(".", "", 1).isdigit() else None


def in_sort_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then the rest by code point."""
    return sorted(labels, key=lambda label: (1, 0, label) if (value := as_number(label)) is None else (0, value, label))


def merge_cases(counts: Mapping[str, float]) -> dict[str, str]:
    """Each label's commonest spelling. If case is all that tells labels apart (AA, Aa, aa), it is kept."""
    commonest: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        commonest.setdefault(label.casefold(), label)
    return {label: commonest[label.casefold()] if len(commonest) > 1 else label for label in counts}


class Lookup(dict[str, int]):
    """A label's code: by its exact spelling, else ignoring case where that leaves no doubt, else `unknown`."""

    def __init__(self, labels: Iterable[str | None], unknown: int) -> None:
        super().__init__((label, code) for code, label in enumerate(labels) if label is not None)
        self.unknown = unknown

    @cached_property
    def _loose(self) -> dict[str, int]:
        spellings = Counter(map(str.casefold, self))
        return {key: code for label, code in self.items() if spellings[key := label.casefold()] == 1}

    def __missing__(self, label: str) -> int:
        return self._loose.get(label.casefold(), self.unknown)


class Levels(Stored, frozen=True):
    """A column's labels, with their shares of the rows. A last label of `None` is the level of empty cells.

    The code after the last stands for anything that training never saw; it gets the mean effect by `shares`.
    """

    column: str
    labels: Tuple[str | None] = Field(min_length=1)
    shares: Tuple[float]

    @model_validator(mode="after")
    def _has_a_share_per_label(self) -> Self:
        if len(self.shares) != len(self.labels):
            raise ValueError("labels and shares differ in length")
        return self

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.labels, unknown=len(self.labels))

    def names(self) -> list[str]:
        return [f"{self.column} (missing)" if label is None else f"{self.column}={label}" for label in self.labels]

    def codes(self, filled: ImputedRows) -> Codes:
        cells, unseen = filled.rows.labels[self.column], len(self.labels)
        blank = unseen - 1 if self.labels[-1] is None else unseen
        codes = cells.recode(self.lookup, blank)
        if filled.flags is not None and np.count_nonzero(codes >= blank):
            filled.flags.extend(self._flags(blanks=cells.codes < 0, unseen=codes == unseen))
        return codes

    def _flags(self, blanks: Mask, unseen: Mask) -> Iterator[RowNotice]:
        """A blank that training learned as a level is an answer like any other, and gets no flag."""
        if (unseen_blanks := unseen & blanks).any():
            message = f"'{self.column}' is empty, as it never was in training, so the average effect stands in."
            yield RowNotice("missing_filled", self.column, unseen_blanks, message)
        if (unseen_labels := unseen & ~blanks).any():
            message = f"'{self.column}' holds a label that training never saw, so the average effect stands in."
            yield RowNotice("unseen_category", self.column, unseen_labels, message)


class Category(Levels, frozen=True):
    """One indicator per level, held as a code and never expanded."""

    kind: Literal["category"] = "category"

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        return [Term(name, (self.column,), "indicator", reference=code == 0) for code, name in enumerate(self.names())]

    def encode(self, filled: ImputedRows) -> Entries:
        return Entries(self.codes(filled))


class Slopes(Levels, frozen=True):
    """`x*city`: one slope per level. As in R, the first is the reference when `x` has a term of its own."""

    kind: Literal["slopes"] = "slopes"
    number: str
    relative: bool

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        low, high = min(spans[self.number].low, 0), max(spans[self.number].high, 0)
        columns = (self.number, self.column)
        return [
            Term(f"{self.number}*{name}", columns, "number", low, high, "extra", self.relative and code == 0)
            for code, name in enumerate(self.names())
        ]

    def encode(self, filled: ImputedRows) -> Entries:
        return Entries(self.codes(filled), filled.number(self.number))


class Ordered(Levels, frozen=True):
    """Levels in the user's order as one term, 0, 1, 2, …; a gap gets the median level and a flag, like a number."""

    kind: Literal["ordered"] = "ordered"

    @cached_property
    def _table(self) -> Matrix:
        """The terms' values for each code."""
        shares = np.array([share for label, share in zip(self.labels, self.shares, strict=True) if label is not None])
        table = np.arange(len(self.labels), dtype=float)[:, None]
        if self.labels[-1] is None:
            median = np.searchsorted(shares.cumsum(), shares.sum() / 2)
            table = np.vstack([np.pad(table[:-1], ((0, 0), (0, 1))), [median, 1]])
        return np.vstack([table, self.shares @ table])

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        seen = self._table[:-1, 0][np.array(self.shares) > 0]
        rank = Term(self.column, (self.column,), "number", seen.min(), seen.max())
        return [rank, Term(self.names()[-1], (self.column,), "indicator")][: self._table.shape[1]]

    def _flags(self, blanks: Mask, unseen: Mask) -> Iterator[RowNotice]:
        if (filled := blanks & ~unseen).any():
            yield RowNotice(
                "missing_filled", self.column, filled, f"'{self.column}' is empty, so its median level stands in."
            )
        yield from super()._flags(blanks, unseen)

    def encode(self, filled: ImputedRows) -> Matrix:
        return self._table.take(self.codes(filled), axis=0)
