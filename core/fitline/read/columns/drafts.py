"""A chunk after its one parse: plain numbers are floats already, and other columns wait for their type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices, Vector
from fitline.data.durations import from_hours
from fitline.data.rows import Rows
from fitline.read.columns.plain import read_plain
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.spellings import Spellings
from fitline.read.grid import Chunk, FileLine, Findings
from fitline.read.strings import is_text, unpack

Key: TypeAlias = tuple[int, int]  # which part of the table, and which of its chunks


@dataclass(frozen=True)
class LineMap:
    """The lines of a block's rows, kept as the few places where they jump."""

    rows: Indices
    lines: Indices
    file: str | None

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        jumps = np.flatnonzero(np.diff(chunk.lines, prepend=-1) != 1)
        return cls(jumps, chunk.lines[jumps], chunk.file)

    def __getitem__(self, row: int) -> int:
        jump = np.searchsorted(self.rows, row, side="right") - 1
        return FileLine.of(int(self.lines[jump] + row - self.rows[jump]), self.file)


@dataclass(frozen=True)
class Draft:
    """One chunk, parsed but not yet typed. Columns go by their place in the file."""

    key: Key
    rows: Rows  # the plain columns, still unnamed
    plain: Mapping[int, str]  # in the order of `rows`, each with what it shows of the decimal mark
    empty: frozenset[int]  # plain columns with no cell at all, which suit any type
    spelt: Mapping[int, Spellings]  # the other columns
    lines: LineMap
    findings: Findings

    @classmethod
    def of(cls, chunk: Chunk, key: Key, specs: Sequence[ColumnSpec]) -> Self:
        plain: dict[int, str] = {}
        spelt: dict[int, Spellings] = {}
        vectors = []
        for spec in specs:
            cells = _cells_of(chunk, spec)
            proven_mark = chunk.marks[spec.place] if chunk.marks else ""
            if read := _as_plain(cells, spec, proven_mark):
                numbers, shown_mark = read
                plain[spec.place] = shown_mark
                vectors.append(numbers)
            else:
                spelt[spec.place] = Spellings.of(cells, spec.missing_values)
        height = len(chunk)
        rows = Rows(np.array(vectors).reshape(len(vectors), height).T, {}, {})
        rows.extent()  # while the numbers are in the processor's cache
        empty = frozenset(place for place in plain if chunk.columns[place].null_count == height)
        return cls(key, rows, plain, empty, spelt, LineMap.of(chunk), chunk.findings)


def _cells_of(chunk: Chunk, spec: ColumnSpec) -> pa.Array:
    """Typed durations come in hours, but a model may have learned the column in minutes."""
    cells = chunk.columns[spec.place]
    if spec.known and spec.place in chunk.in_hours:
        return pc.multiply(cells, from_hours(1.0, spec.known.unit))
    return cells


def _as_plain(cells: pa.Array, spec: ColumnSpec, mark: str) -> tuple[Vector, str] | None:
    """The column's numbers and what they show of the decimal mark, unless its cells are needed as written."""
    if spec.as_text:
        return None
    if spec.is_code and is_text(cells) and not _are_digits(cells):
        return None  # codes may become labels, and 12E3 or NA could not be spelt again from a float
    return read_plain(cells, mark)


def _are_digits(cells: pa.Array) -> bool:
    """Whether the cells have nothing but digits, and a point or a minus before some."""
    offsets, data = unpack(cells)
    if not len(data):
        return True
    last_bytes = data[offsets[1:] - 1]
    return bool(data.min() >= ord("-") and data.max() <= ord("9") and last_bytes.min() >= ord("0"))
