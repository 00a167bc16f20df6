"""A chunk after its one parse: plain numbers are floats already, and other columns wait for their type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from fitline.arrays import Indices
from fitline.data.rows import Rows
from fitline.read.columns.plain import read_plain
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.spellings import Spellings
from fitline.read.grid import Chunk, FileLine, Findings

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
    """Columns go by their place in the file."""

    key: Key
    rows: Rows  # the plain columns, still unnamed
    plain: Mapping[int, str]  # in the order of `rows`, each with what it shows of the decimal mark
    empty: frozenset[int]  # plain columns with no cell at all, which suit any type
    spelt: Mapping[int, Spellings]
    lines: LineMap
    findings: Findings

    @classmethod
    def of(cls, chunk: Chunk, key: Key, specs: Sequence[ColumnSpec]) -> Self:
        plain, vectors, spelt = {}, [], {}
        for spec in specs:
            cells = chunk.columns[spec.place]
            if not spec.as_text and (read := read_plain(cells, chunk.marks[spec.place] if chunk.marks else "")):
                vectors.append(read[0])
                plain[spec.place] = read[1]
            else:
                spelt[spec.place] = Spellings.of(cells, spec.missing_values)
        rows = Rows(np.array(vectors).reshape(len(vectors), len(chunk)).T, {}, {})
        rows.extent()  # while the numbers are in the processor's cache
        empty = frozenset(place for place in plain if chunk.columns[place].null_count == len(chunk))
        return cls(key, rows, plain, empty, spelt, LineMap.of(chunk), chunk.findings)
