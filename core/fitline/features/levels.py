"""The levels of a column of labels: their order, their spellings, and the code of each row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Codes, Mask
from fitline.features.imputation import ImputedRows
from fitline.notices import RowNotice
from fitline.stored import Stored, Tuple

_AS_DIGITS = {"false": "0", "true": "1"}
_AS_WORDS = {"0": "false", "1": "true"}
_TIME_OF_DAY = re.compile(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.([0-9]{1,9}))?)?")


def as_number(label: str) -> float | None:
    """The value of a label that is a plain number."""
    digits = label.removeprefix("-").replace(".", "", 1)
    return float(label) if digits.isascii() and digits.isdigit() else None


def in_sort_order(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then the rest by code point."""

    def key(label: str) -> tuple[int, float, str]:
        value = as_number(label)
        return (1, 0, label) if value is None else (0, value, label)

    return sorted(labels, key=key)


def merge_cases(counts: Mapping[str, float]) -> dict[str, str]:
    """Each label's commonest spelling. If case is all that tells labels apart (AA, Aa, aa), it is kept."""
    commonest: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        commonest.setdefault(label.casefold(), label)
    if len(commonest) == 1:
        return {label: label for label in counts}
    return {label: commonest[label.casefold()] for label in counts}


def _loose_spelling(label: str) -> str:
    """One for labels that differ only in case, and one for 8:00, 08:00:00 and 08:00:00.000000."""
    time = _TIME_OF_DAY.fullmatch(label)
    if not time:
        return label.casefold()
    hours, minutes, seconds, fraction = time.groups(default="")
    return f"{hours:0>2}:{minutes}:{seconds:0>2}.{fraction:0<9}"


class Lookup(dict[str, int]):
    """A label's code: by its exact spelling, else by its loose one where that leaves no doubt, else `unknown`.

    Among booleans, 1 is true and 0 is false, since programs write them either way.
    """

    def __init__(self, labels: Iterable[str | None], unknown: int) -> None:
        super().__init__((label, code) for code, label in enumerate(labels) if label is not None)
        self.unknown = unknown

    @cached_property
    def _loosely(self) -> dict[str, int]:
        loose = list(map(_loose_spelling, self))
        spellings = Counter(loose)
        codes = {label: code for label, code in zip(loose, self.values(), strict=True) if spellings[label] == 1}
        for other_spelling in (_AS_DIGITS, _AS_WORDS):
            if spellings.keys() <= other_spelling.keys():
                return codes | {other_spelling[label]: code for label, code in codes.items()}
        return codes

    def __missing__(self, label: str) -> int:
        return self._loosely.get(_loose_spelling(label), self.unknown)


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
        if not all(0 <= share <= 1 + 1e-9 for share in self.shares):
            raise ValueError("a share is not between 0 and 1")
        return self

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.labels, unknown=len(self.labels))

    @property
    def name(self) -> str:
        return self.column

    def names(self) -> list[str]:
        return [f"{self.name} (missing)" if label is None else f"{self.name}={label}" for label in self.labels]

    def codes(self, rows: ImputedRows) -> Codes:
        cells = rows.raw.labels[self.column]
        unseen_code = len(self.labels)
        blank_code = unseen_code - 1 if self.labels[-1] is None else unseen_code
        codes = cells.recode(self.lookup, blank_code)
        if rows.notices is not None and np.count_nonzero(codes >= blank_code):
            rows.notices.extend(self._notices(blanks=cells.codes < 0, unseen=codes == unseen_code))
        return codes

    def _notices(self, blanks: Mask, unseen: Mask) -> Iterator[RowNotice]:
        """A blank that training learned as a level is an answer like any other, and gets no notice."""
        unseen_blanks = unseen & blanks
        if unseen_blanks.any():
            message = f"'{self.column}' is empty, as it never was in training, so the average effect stands in."
            yield RowNotice("missing_filled", self.column, unseen_blanks, message)
        unseen_labels = unseen & ~blanks
        if unseen_labels.any():
            message = f"'{self.column}' holds a label that training never saw, so the average effect stands in."
            yield RowNotice("unseen_category", self.column, unseen_labels, message)
