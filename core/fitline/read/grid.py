"""The seam between formats and types: every format becomes a header and chunks of untyped cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from fitline.arrays import Indices
from fitline.data.table import Source
from fitline.errors import TooLarge, TooManyColumns
from fitline.notices import Notice, listing

NO_ROWS = "The table has no rows of data. Send a row of column names with at least one row under it."
CELL_BYTES = 8  # once read, however tightly a format packs it
_ORDINARY_ROW_BYTES = 2048  # longer rows get larger blocks
_MOST_GROWTH = 8
_LINES_SHOWN = 8  # in a message


@dataclass(frozen=True)
class File:
    path: Path
    filename: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 8192 * 2**20  # of the file once unpacked
    max_columns: int = 10_000
    block_bytes: int = 4 * 2**20  # of CSV text in a block; wide tables get up to eight times as much

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise TooLarge(
                f"Unpacked, the file is larger than the limit of {self.max_bytes / 2**20:,.0f} MB. "
                "Send fewer rows or columns."
            )

    def check_width(self, width: int) -> None:
        if width > self.max_columns:
            raise TooManyColumns(f"The table has {width:,} columns, and the limit is {self.max_columns:,}. Send fewer.")

    def bytes_per_block(self, row_bytes: float) -> int:
        """Work on a block costs a little per column, so a wide table's block should still hold 2,000 rows."""
        growth = min(max(row_bytes / _ORDINARY_ROW_BYTES, 1), _MOST_GROWTH)
        return int(growth * self.block_bytes)

    def rows_per_block(self, row_bytes: float) -> int:
        return max(1, int(self.bytes_per_block(row_bytes) / max(row_bytes, 1)))


DEFAULT_LIMITS = Limits()


class FileLine(int):
    """A line in one of a table's many files. It counts as its number, and in a message reads `12 of 'may.csv'`."""

    file: str

    @staticmethod
    def of(number: int, file: str | None) -> int:
        if file is None:
            return number
        line = FileLine(number)
        line.file = file
        return line

    def __format__(self, spec: str) -> str:
        return f"{int(self):{spec}} of {listing([self.file])}"


@dataclass(frozen=True)
class Lines:
    """Some lines of a file: how many, and the first few."""

    count: int = 0
    first: tuple[int, ...] = ()

    @classmethod
    def of(cls, lines: Indices | list[int]) -> "Lines":
        return cls(len(lines), tuple(map(int, lines[:_LINES_SHOWN])))

    def __add__(self, other: "Lines") -> "Lines":
        """These and then the others."""
        return Lines(self.count + other.count, (self.first + other.first)[:_LINES_SHOWN])

    def merged(self, other: "Lines") -> "Lines":
        """These and others of the same file, in order."""
        in_order = sorted(self.first + other.first)
        return Lines(self.count + other.count, tuple(in_order[:_LINES_SHOWN]))

    def in_file(self, file: str) -> "Lines":
        return Lines(self.count, tuple(FileLine.of(line, file) for line in self.first))

    def __str__(self) -> str:
        noun = "lines" if self.count > 1 else "line"
        numbers = ", ".join(map(format, self.first))
        more = " and more" if self.count > len(self.first) else ""
        return f"{noun} {numbers}{more}"


@dataclass(frozen=True)
class Findings:
    """The lines that the user should be told about."""

    skipped: Lines = Lines()  # rows that were not data
    short: Lines = Lines()  # rows with fewer cells than the others
    doubtful: Lines = Lines()  # rows that were kept, though they may sum up others
    other_tables: Lines = Lines()  # the names of each table that was left out

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.skipped + other.skipped,
            self.short + other.short,
            self.doubtful + other.doubtful,
            self.other_tables + other.other_tables,
        )

    def in_file(self, file: str) -> "Findings":
        return Findings(
            self.skipped.in_file(file),
            self.short.in_file(file),
            self.doubtful.in_file(file),
            self.other_tables.in_file(file),
        )


@dataclass(frozen=True)
class Header:
    """The names of a table's columns, and the rows above its data."""

    titles: list[str]  # as written, and empty for an unnamed column
    aliases: list[tuple[str, ...]]
    line: int | None = None  # None if no row holds names
    rows: list[list[str]] = field(default_factory=list)  # its rows of names and units, which may recur further down
    size: int = 0  # how many rows come before the data
    skipped: Lines = Lines()
    value_columns: tuple[int, ...] = ()  # some whose first rows hold numbers or dates
    is_given: bool = False  # by the header_row option
    missing_values: tuple[str, ...] = ()  # as that option gives them, and a model's
    columns: slice | None = None  # which of the file's columns are the table's, if another stands beside it


@dataclass
class Chunk:
    """Consecutive rows. A column is Arrow strings as written, or float64 where the format has typed numbers.

    An empty cell is null.
    """

    columns: list[pa.Array]
    lines: Indices  # each row's line in the file
    findings: Findings = field(default_factory=Findings)
    marks: Sequence[str] = ()  # if text was turned into float64: the decimal mark that each column proved, if any
    file: str | None = None  # if the table has several
    in_hours: frozenset[int] = frozenset()  # the columns whose numbers were typed as durations

    def __len__(self) -> int:
        return len(self.lines)


Task: TypeAlias = Callable[[], Chunk]
Places: TypeAlias = frozenset[int]  # of columns, from 0
# Tasks from the start, each with the share read so far. The argument has the columns to be kept as written.
Part: TypeAlias = Callable[[Places], Iterator[tuple[Task, float]]]


@dataclass(frozen=True)
class Grid:
    header: Header
    parts: Sequence[Part]  # stretches of the rows that can be read apart. A file is one
    source: Callable[[], Source]  # complete once the chunks have been drawn
    notices: list[Notice] = field(default_factory=list)

    @property
    def all_places(self) -> Places:
        return frozenset(range(len(self.header.titles)))

    def chunks(self, as_written: Places) -> Iterator[tuple[Task, float]]:
        return chain.from_iterable(part(as_written) for part in self.parts)
