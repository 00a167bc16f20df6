"""The rows that take part in a fit, and what is known of their columns."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.data.quantiles import draw, drawn_from
from fitline.data.rows import Rows
from fitline.errors import InvalidData
from fitline.executors.blocks import Blocks
from fitline.notices import Notice, counted

RowTest: TypeAlias = Callable[[Rows], Mask]  # marks some rows of a block
LabelWeights: TypeAlias = Counter[str | None]  # `None` stands for the empty cells

_LONGEST_QUOTE = 60  # of a label in a message


class NumberSummary(NamedTuple):
    """The range of a number or date column, and how many of its cells are empty."""

    low: float
    high: float
    gaps: int


class Cell(NamedTuple):
    """A cell as a message quotes it."""

    line: int
    text: str


@dataclass(frozen=True)
class _Summaries:
    """Of all number and date columns at once. Those of two blocks add up."""

    positions: dict[str, int]
    low: Vector
    high: Vector
    gaps: Vector

    def __add__(self, other: "_Summaries") -> "_Summaries":
        low = np.fmin(self.low, other.low)
        high = np.fmax(self.high, other.high)
        return _Summaries(self.positions, low, high, self.gaps + other.gaps)


class _BlockCount(NamedTuple):
    start: int
    kept: int
    dropped: list[int]  # for each test, the rows that it was the first to mark


@dataclass
class UsableRows:
    """A table's blocks, less the rows that cannot be fitted or scored."""

    blocks: Blocks[Rows]
    rows: int
    line_of: Callable[[int], int]  # from a row's place in the whole table to its line in the file

    @cached_property
    def _summaries(self) -> _Summaries:
        return self.blocks.reduce(_summarise)

    def summary(self, column: str) -> NumberSummary:
        """Of a number or date column. One pass over the rows serves all columns."""
        found = self._summaries
        place = found.positions[column]
        return NumberSummary(float(found.low[place]), float(found.high[place]), int(found.gaps[place]))

    def tally(self, columns: list[str], weights: str | None) -> dict[str, LabelWeights]:
        """The weight of each label in each column."""
        if not columns:
            return {}
        tallies = self.blocks.reduce(partial(_tally, columns=columns, weights=weights), _add_tallies)
        return dict(zip(columns, tallies, strict=True))

    def sample(self, size: int) -> Rows:
        """Up to `size` rows from all through the table, brought to this process."""
        if len(self.blocks) == 1 and self.rows <= size:
            return self.blocks[0]
        return Rows.join(self.blocks.gather(partial(_drawn_rows, drawn=draw(self.rows, size))))

    def first(self, column: str, is_bad: RowTest) -> Cell | None:
        """The column's cell in the first row that is bad, if any is."""
        for found in self.blocks.gather(partial(_first_bad, column=column, is_bad=is_bad)):
            if found:
                place, text = found
                return Cell(self.line_of(place), text)
        return None

    def refuse(self, column: str, is_bad: RowTest, complaint: str) -> None:
        """Raise for the first row that is bad, if any is, naming its line and its cell."""
        if cell := self.first(column, is_bad):
            raise InvalidData(f"'{column}' holds {cell.text} on line {cell.line}, but {complaint}", column, cell.line)

    def without(self, reasons: dict[str, RowTest], notices: list[Notice]) -> "UsableRows":
        """These rows less those that any reason marks, with a notice for each reason. The old blocks are given up."""
        tests = list(reasons.values())
        counts = self.blocks.gather(partial(_count, tests=tests)) if tests else []
        if not any(sum(block.dropped) for block in counts):
            return self

        for place, reason in enumerate(reasons):
            dropped = sum(block.dropped[place] for block in counts)
            if dropped:
                message = f"Left out {counted(dropped, 'row')} {reason}."
                notices.append(Notice(code="rows_dropped", count=dropped, message=message))

        new_starts = {}
        kept = 0
        for block in counts:
            if block.kept:
                new_starts[block.start] = kept
                kept += block.kept
        if not kept:
            causes = " ".join(notice.message for notice in notices if notice.code == "rows_dropped")
            raise InvalidData(f"No rows are left to use. {causes}")
        blocks = self.blocks.map(partial(_keep, tests=tests, new_starts=new_starts), release=True)
        return UsableRows(blocks, kept, self.line_of)


def any_gap(columns: Iterable[str], rows: Rows) -> Mask:
    """The rows that have an empty cell in one of these columns."""
    marked = np.zeros(len(rows), bool)
    for column in columns:
        marked |= rows.gaps(column)
    return marked


def _drawn_rows(rows: Rows, drawn: Indices) -> Rows:
    taken = rows.take(drawn_from(drawn, rows.start, len(rows)))
    return replace(taken, labels={name: cells.compact() for name, cells in taken.labels.items()})


def _summarise(rows: Rows) -> _Summaries:
    low, high = rows.extent()
    gaps = np.zeros(len(low))
    if np.isnan(low).any():  # there are gaps, so the slower functions that skip them are needed
        low = np.fmin.reduce(rows.numbers, initial=np.inf)
        high = np.fmax.reduce(rows.numbers, initial=-np.inf)
        gaps += np.isnan(rows.numbers).sum(axis=0)
    return _Summaries(dict(rows.positions), low, high, gaps)


def _tally(rows: Rows, columns: list[str], weights: str | None) -> list[LabelWeights]:
    row_weights = rows.number(weights) if weights else None
    tallies = []
    for column in columns:
        cells = rows.labels[column]
        labels = (None, *cells.values)  # an empty cell's code is -1
        totals = np.bincount(cells.codes + 1, row_weights, minlength=len(labels))
        tally: LabelWeights = Counter()
        for label, total in zip(labels, totals.tolist(), strict=True):
            if total:
                tally[label] += total
        tallies.append(tally)
    return tallies


def _add_tallies(totals: list[LabelWeights], more: list[LabelWeights]) -> list[LabelWeights]:
    for total, tally in zip(totals, more, strict=True):
        total.update(tally)
    return totals


def _first_bad(rows: Rows, column: str, is_bad: RowTest) -> tuple[int, str] | None:
    """The place in the table of a block's first bad row, and its cell as a message quotes it."""
    bad = is_bad(rows)
    if not bad.any():
        return None
    row = int(bad.argmax())
    if rows.gaps(column)[row]:
        text = "nothing"
    elif cells := rows.labels.get(column):
        label = cells.values[cells.codes[row]]
        text = f"'{label[:_LONGEST_QUOTE]}'"
    else:
        text = f"{rows.number(column)[row]:.15g}"
    return rows.place(row), text


def _count(rows: Rows, tests: list[RowTest]) -> _BlockCount:
    kept = np.ones(len(rows), bool)
    dropped = []
    for test in tests:
        newly_marked = test(rows) & kept
        dropped.append(int(np.count_nonzero(newly_marked)))
        kept &= ~newly_marked
    return _BlockCount(rows.start, len(rows) - sum(dropped), dropped)


def _keep(rows: Rows, tests: list[RowTest], new_starts: dict[int, int]) -> Rows:
    marked = np.any([test(rows) for test in tests], axis=0)
    kept = rows.take(np.flatnonzero(~marked))
    # Blocks are told apart by their start, so an empty one must not share the next one's.
    kept.start = new_starts[rows.start] if len(kept) else -1
    return kept
