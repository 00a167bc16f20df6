"""The rows that take part in a fit, and what is known of their columns."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.data.quantiles import draw, drawn_from
from fitline.data.rows import Rows
from fitline.errors import InvalidData
from fitline.executors.blocks import Blocks
from fitline.notices import Notice, counted


@dataclass(frozen=True)
class Survey:
    """By position among the number and date columns."""

    positions: dict[str, int]
    low: Vector
    high: Vector
    gaps: Vector

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.positions, np.fmin(self.low, other.low), np.fmax(self.high, other.high), self.gaps + other.gaps
        )

    def of(self, column: str) -> tuple[float, float, int]:
        place = self.positions[column]
        return float(self.low[place]), float(self.high[place]), int(self.gaps[place])


class Cell(NamedTuple):
    line: int
    text: str


@dataclass
class UsableRows:
    blocks: Blocks[Rows]
    rows: int
    line_of: Callable[[int], int]

    @cached_property
    def survey(self) -> Survey:
        return self.blocks.reduce(_survey)

    def summary(self, column: str) -> tuple[float, float, int]:
        return self.survey.of(column)

    def tally(self, columns: list[str], weights: str | None) -> dict[str, Counter[str | None]]:
        """The weight of each label in each column; `None` stands for the empty cells."""
        counts = self.blocks.reduce(partial(_tally, columns=columns, weights=weights), _merge) if columns else []
        return dict(zip(columns, counts, strict=True))

    def sample(self, size: int) -> Rows:
        """Up to `size` rows from all through the table, brought to this process."""
        if len(self.blocks) == 1 and self.rows <= size:
            return self.blocks[0]
        return Rows.join(self.blocks.gather(partial(_drawn_rows, drawn=draw(self.rows, size))))

    def first(self, column: str, is_bad: Callable[[Rows], Mask]) -> Cell | None:
        """The column's cell in the first row that is bad, if any is."""
        for found in self.blocks.gather(partial(_first, column=column, is_bad=is_bad)):
            if found:
                place, text = found
                return Cell(self.line_of(place), text)
        return None

    def refuse(self, column: str, is_bad: Callable[[Rows], Mask], complaint: str) -> None:
        """Raise for the first row that is bad, if any is, naming its line and its cell."""
        if cell := self.first(column, is_bad):
            raise InvalidData(f"'{column}' holds {cell.text} on line {cell.line}, but {complaint}", column, cell.line)

    def without(self, reasons: dict[str, Callable[[Rows], Mask]], notices: list[Notice]) -> "UsableRows":
        """These rows less those that any reason marks, with a notice for each reason. The old blocks are given up."""
        tests = list(reasons.values())
        counts = self.blocks.gather(partial(_count, tests=tests)) if tests else []
        if not any(any(marked) for _, _, marked in counts):
            return self
        for reason, count in zip(reasons, map(sum, zip(*(marked for *_, marked in counts), strict=True)), strict=True):
            if count:
                notices.append(
                    Notice(code="rows_dropped", count=count, message=f"Left out {counted(count, 'row')} {reason}.")
                )
        *firsts, rows = accumulate((kept for _, kept, _ in counts), initial=0)
        if not rows:
            raise InvalidData(
                f"No rows are left to use. {' '.join(n.message for n in notices if n.code == 'rows_dropped')}"
            )
        starts = {start: first for (start, kept, _), first in zip(counts, firsts, strict=True) if kept}
        return UsableRows(self.blocks.map(partial(_keep, tests=tests, starts=starts), release=True), rows, self.line_of)


def any_gap(columns: Iterable[str], rows: Rows) -> Mask:
    return reduce(np.logical_or, map(rows.gaps, columns), np.zeros(len(rows), bool))


def _drawn_rows(rows: Rows, drawn: Indices) -> Rows:
    taken = rows.take(drawn_from(drawn, rows.start, len(rows)))
    return replace(taken, labels={name: cells.compact() for name, cells in taken.labels.items()})


def _survey(rows: Rows) -> Survey:
    low, high = rows.extent()
    gaps = np.zeros(len(low))
    if np.isnan(low).any():
        low, high = np.fmin.reduce(rows.numbers, initial=np.inf), np.fmax.reduce(rows.numbers, initial=-np.inf)
        gaps += np.isnan(rows.numbers).sum(axis=0)
    return Survey(dict(rows.positions), low, high, gaps)


def _tally(rows: Rows, columns: list[str], weights: str | None) -> list[Counter[str | None]]:
    counters = []
    for column in columns:
        cells = rows.labels[column]
        totals = np.bincount(cells.codes + 1, rows.number(weights) if weights else None, len(cells.values) + 1)
        counter: Counter[str | None] = Counter()
        for label, total in zip((None, *cells.values), totals.tolist(), strict=True):
            if total:
                counter[label] += total
        counters.append(counter)
    return counters


def _merge(totals: list[Counter[str | None]], more: list[Counter[str | None]]) -> list[Counter[str | None]]:
    for total, counter in zip(totals, more, strict=True):
        total.update(counter)
    return totals


def _first(rows: Rows, column: str, is_bad: Callable[[Rows], Mask]) -> tuple[int, str] | None:
    if not (bad := is_bad(rows)).any():
        return None
    row = int(bad.argmax())
    if rows.gaps(column)[row]:
        return rows.place(row), "nothing"
    if cells := rows.labels.get(column):
        return rows.place(row), f"'{cells.values[cells.codes[row]][:60]}'"
    return rows.place(row), f"{rows.number(column)[row]:.15g}"


def _count(rows: Rows, tests: list[Callable[[Rows], Mask]]) -> tuple[int, int, list[int]]:
    kept, marked = np.ones(len(rows), bool), []
    for test in tests:
        marked.append(int(np.count_nonzero(bad := test(rows) & kept)))
        kept &= ~bad
    return rows.start, len(rows) - sum(marked), marked


def _keep(rows: Rows, tests: list[Callable[[Rows], Mask]], starts: dict[int, int]) -> Rows:
    kept = rows.take(np.flatnonzero(~np.any([test(rows) for test in tests], axis=0)))
    kept.start = starts[rows.start] if len(kept) else -1
    return kept
