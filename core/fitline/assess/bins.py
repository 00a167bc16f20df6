"""Counting new rows into the bins that a model keeps of its training rows."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.assess import shifts
from fitline.data.cells import write_date
from fitline.data.rows import Labels
from fitline.features.imputation import Span
from fitline.features.levels import Lookup
from fitline.model.distributions import Distribution

_UNSEEN_KEPT = 50  # the commonest labels, so that a column of ids takes no memory
_FAR = 10  # steps beyond the two values of a flag, as where 1 has become 100
_SINGLE_PRECISION = 1e-6  # the highest value of training is still that after a file has held it in 32 bits


@dataclass(frozen=True)
class Count:
    """Of one column, in some rows."""

    in_bins: Vector
    gaps: int
    total: float = 0.0  # of the numbers
    unseen: Counter[str] = field(default_factory=Counter)
    impossible: int = 0  # rows that chance cannot explain, however few they are

    def __add__(self, later: "Count") -> "Count":
        commonest_unseen = (self.unseen + later.unseen).most_common(_UNSEEN_KEPT)
        return Count(
            in_bins=self.in_bins + later.in_bins,
            gaps=self.gaps + later.gaps,
            total=self.total + later.total,
            unseen=Counter(dict(commonest_unseen)),
            impossible=self.impossible + later.impossible,
        )

    @property
    def filled(self) -> int:
        return int(self.in_bins.sum())

    @property
    def mean(self) -> float:
        return self.total / self.filled if self.filled else np.nan


class Bins(ABC):
    """Where a column's filled cells can lie. `is_novel` marks the bins of what training never saw."""

    kept: Distribution
    training: Vector  # rows in each bin
    is_novel: Mask

    @abstractmethod
    def labels(self) -> list[str]: ...

    @abstractmethod
    def p_value(self, new: Vector) -> float:
        """The chance of such counts, if the rows are like those of training."""


class NumberBins(Bins):
    """The stored bins, between one below the training range and one above it."""

    _possible = -np.inf, np.inf

    def __init__(self, kept: Distribution, low: float = -np.inf, high: float = np.inf) -> None:
        self.kept = kept
        self._bounds = [low, *kept.edges, high]
        slack = min(_SINGLE_PRECISION * max(abs(low), abs(high)), (high - low) / 1000 or np.inf)
        self._edges = np.array([low - slack, *kept.edges, np.nextafter(high + slack, np.inf), np.nan])
        self.training = np.array([0, *kept.shares, 0]) * kept.rows
        self.is_novel = np.array([True, *(False for _ in kept.shares), True])
        if _is_flag(kept, low, high):
            self._possible = low - _FAR * (high - low), high + _FAR * (high - low)

    def count(self, values: Vector) -> Count:
        ordered = np.sort(values)  # several times quicker than a search for each value. Gaps come last
        ends = ordered.searchsorted(self._edges)
        filled = int(ends[-1])
        first, end = ordered.searchsorted(self._possible).tolist()
        possible = end - first
        total = float(ordered[:filled].sum())
        return Count(np.diff(ends, prepend=0.0), len(values) - filled, total, impossible=filled - possible)

    def labels(self) -> list[str]:
        written = _told_apart(self._bounds)
        ranges = [low if low == high else f"{low} to {high}" for low, high in pairwise(written)]
        if np.isinf(self._bounds[0]):
            ranges[0] = f"under {written[1]}"
            ranges[-1] = f"{written[-2]} or more" if len(ranges) > 1 else "all"
        return [f"under {written[0]}", *ranges, f"over {written[-1]}"]

    def p_value(self, new: Vector) -> float:
        return shifts.ordered_p_value(self.training, new)


class DateBins(NumberBins):
    """Time moves on, so all that can be told of a date is whether it lies before those of training."""

    def __init__(self, kept: Distribution, span: Span) -> None:
        self.kept = kept
        self._first_day = write_date(np.floor(span.low))
        self._edges = np.array([np.floor(span.low), np.nan])
        self.training = np.array([0, sum(kept.shares)]) * kept.rows
        self.is_novel = np.array([True, False])

    def labels(self) -> list[str]:
        return [f"before {self._first_day}", f"from {self._first_day} on"]


class LabelBins(Bins):
    """The stored labels, then all others that training saw, then those that it never saw."""

    def __init__(self, kept: Distribution, known: Sequence[str | None]) -> None:
        self.kept = kept
        self._lookup = Lookup(known, unknown=len(known))
        others = len(kept.labels)
        bin_of_label = {label: place for place, label in enumerate(kept.labels)}
        bins_of_known = [bin_of_label.get(label or "", others) for label in known]
        self._bin_of_code: Indices = np.array([*bins_of_known, others + 1])
        *named, unnamed = kept.shares
        unseen = min(kept.unseen, unnamed)
        self.training = np.array([*named, unnamed - unseen, unseen]) * kept.rows
        self.is_novel = np.arange(others + 2) > others

    def count(self, cells: Labels) -> Count:
        counts = np.bincount(cells.codes + 1, minlength=len(cells.values) + 1)  # gaps first, since their code is -1
        gaps = int(counts[0])
        rows_of_value = counts[1:]
        code_of_value = np.array([self._lookup[value] for value in cells.values], np.intp)
        bin_of_value = self._bin_of_code[code_of_value]
        unseen_rows = np.where(self.is_novel[bin_of_value], rows_of_value, 0)
        named = min(_UNSEEN_KEPT, np.count_nonzero(unseen_rows))
        commonest = np.argsort(-unseen_rows, kind="stable")[:named]
        unseen: Counter[str] = Counter()
        for value in commonest.tolist():
            unseen[cells.values[value]] += int(unseen_rows[value])
        in_bins = np.bincount(bin_of_value, rows_of_value, minlength=len(self.training)).astype(float)
        return Count(in_bins, gaps, unseen=unseen)

    def labels(self) -> list[str]:
        return [*self.kept.labels, "(others)", "(unseen)"]

    def p_value(self, new: Vector) -> float:
        return shifts.labelled_p_value(self.training, new, is_unnamed=np.arange(len(new)) >= len(self.kept.labels))


def _is_flag(kept: Distribution, low: float, high: float) -> bool:
    """Whether training had two values, neither of them just once. The mean tells that none lay between."""
    has_two_bins = len(kept.shares) == 2 and min(kept.shares) * kept.rows >= 1.5
    if not has_two_bins or kept.mean is None or math.isinf(high - low):
        return False
    share_of_high = kept.shares[1] / sum(kept.shares)
    return math.isclose(kept.mean, low + share_of_high * (high - low), rel_tol=0, abs_tol=1e-9 * (high - low))


def _told_apart(numbers: list[float]) -> list[str]:
    """With the fewest digits that keep different numbers different."""
    for digits in range(3, 18):
        written = [write_number(number, digits) for number in numbers]
        if len(set(written)) == len(set(numbers)):
            break
    return written


def write_number(number: float, digits: int = 4) -> str:
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e12 else f"{number:.{digits}g}"
