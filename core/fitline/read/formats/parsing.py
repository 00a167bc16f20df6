"""One piece of CSV text to cells: at once if its lines are regular, and otherwise record by record."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices, Mask
from fitline.errors import UnreadableFile
from fitline.read.formats.aligned import Ruler
from fitline.read.formats.delimiters import SPACES
from fitline.read.formats.in_place import NumberColumns, split_in_place
from fitline.read.formats.long_cells import csv
from fitline.read.formats.pieces import Piece
from fitline.read.formats.regular import split_regular
from fitline.read.grid import Chunk, Findings, Header, Lines
from fitline.read.layout.body import Purpose
from fitline.read.layout.kinds import cell_kind, is_comment_line
from fitline.read.layout.notes import is_marked_note
from fitline.read.layout.stretch import NO_INDICES, Stretch
from fitline.read.strings import as_mask, trimmed, unpack

_MOST_PADDING = 50_000_000  # cells in a chunk: a blank line is one byte, but would take a row of memory


def numbered_records(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = first_line
    for row in reader:
        if delimiter == SPACES and len(row) > 1 and is_comment_line(row[0]):
            row[:2] = [f"{row[0]} {row[1]}"]  # the mark of a comment is no cell
        yield line, row
        line = first_line + reader.line_num


def _byte_lengths(cells: pa.Array) -> Indices:
    offsets, _ = unpack(cells)
    return np.diff(offsets).astype(np.intp)


@dataclass(frozen=True)
class Parser:
    """Turns the pieces of one file into chunks of data rows."""

    header: Header
    delimiter: str
    fields: int  # in a regular row: not the header's number, if only one of them ends in a delimiter
    purpose: Purpose
    ruler: Ruler | None = None  # if the columns are lined up with spaces

    @property
    def width(self) -> int:
        return len(self.header.titles)

    def parse(self, piece: Piece, numbers: NumberColumns) -> Chunk:
        if piece.count * self.width > max(_MOST_PADDING, 4 * len(piece.data)):
            detail = f"From line {piece.line:,}, nearly all cells are absent. Remove the blank or short rows."
            raise UnreadableFile(detail, line=piece.line)
        if chunk := self._regular(piece, numbers):
            return self._data_rows(chunk, piece)
        return self._irregular(piece)

    def _data_rows(self, chunk: Chunk, piece: Piece, overfull: Indices = NO_INDICES) -> Chunk:
        has_cells = partial(self._has_delimiter, piece)
        stretch = Stretch(chunk, self.header, piece.is_last, piece.is_whole_file, has_cells, overfull)
        return self.purpose.data_rows(stretch)

    def _has_delimiter(self, piece: Piece, lines: Indices) -> Mask:
        if self.delimiter == SPACES:
            return np.zeros(len(lines), bool)
        texts = pa.array(piece.data.splitlines(), pa.binary()).take(lines - piece.line)
        return as_mask(pc.match_substring(texts, self.delimiter))

    def _regular(self, piece: Piece, numbers: NumberColumns) -> Chunk | None:
        """The cells, if every line is one record of the usual length."""
        if self.header.columns is not None or self.delimiter == SPACES or not self.delimiter.isascii():
            return None
        columns = split_in_place(piece, self.delimiter, self.fields, numbers)
        marks = numbers.marks(self.width) if columns else []
        columns = columns or split_regular(piece, self.delimiter, self.fields)
        if columns is None:
            return None
        has_surplus = any(cells.null_count < piece.count for cells in columns[self.width :])
        if has_surplus:
            return None
        absent = [pa.nulls(piece.count, pa.string())] * (self.width - self.fields)
        return Chunk(columns[: self.width] + absent, piece.lines, marks=marks)

    def _irregular(self, piece: Piece) -> Chunk:
        """Short rows are padded. A long one is refused, unless it turns out to be a note."""
        records, lines = self._quoted_records(piece) if b'"' in piece.data else self._bare_records(piece)
        unplaced: list[int] = []
        if self.delimiter == SPACES:
            records, unplaced = self._placed(records, lines, piece)
        if self.header.columns is not None:
            records = pc.list_slice(records, self.header.columns.start, self.header.columns.stop)
        lengths = records.value_lengths().to_numpy()
        overfull = lines[self._rows_with_surplus(records, lengths)]
        chunk = self._data_rows(Chunk(self._columns(records, lengths), lines), piece, overfull)

        is_data = np.isin(lines, chunk.lines)
        self._refuse_unplaced(lines[is_data & np.isin(lines, unplaced)])
        self._refuse_overfull(lines[is_data & np.isin(lines, overfull)])
        is_short = lengths < min(self.width, self.fields)
        chunk.findings += Findings(short=Lines.of(lines[is_data & is_short]))
        return chunk

    def _columns(self, records: pa.ListArray, lengths: Indices) -> list[pa.Array]:
        """Empty and absent cells become null."""
        cells = records.values
        starts = records.offsets.to_numpy()[:-1]
        absent = len(cells)  # one past the last cell
        is_empty = np.append(_byte_lengths(cells) == 0, True)
        columns = []
        for place in range(self.width):
            picks = np.where(place < lengths, starts + place, absent)
            columns.append(cells.take(pa.array(picks, mask=is_empty[picks])))
        return columns

    def _rows_with_surplus(self, records: pa.ListArray, lengths: Indices) -> Indices:
        long = np.flatnonzero(lengths > self.width)
        surplus = pc.binary_join(pc.list_slice(records.take(long), self.width), "")
        return np.extract(_byte_lengths(trimmed(surplus)) > 0, long)

    def _refuse_unplaced(self, lines: Indices) -> None:
        if len(lines):
            raise UnreadableFile(
                f"Line {lines[0]:,} has too few values, and its spaces do not show which are absent. "
                "Write NA for each absent value, or save the table as CSV.",
                line=int(lines[0]),
            )

    def _refuse_overfull(self, lines: Indices) -> None:
        if len(lines):
            raise UnreadableFile(
                f"Line {lines[0]:,} has more values than the table has columns ({self.width:,}). Put quotation "
                "marks around a cell that holds the delimiter, name every column, or set delimiter or header_row.",
                line=int(lines[0]),
            )

    def _placed(self, records: pa.ListArray, lines: Indices, piece: Piece) -> tuple[pa.ListArray, list[int]]:
        """Records that were split at runs of spaces, with blank cells put in; and the lines where that fails."""
        lengths = records.value_lengths().to_numpy()
        is_suspect = (lengths != self.fields) | bool(self.ruler and self.ruler.is_needed)
        if not is_suspect.any():
            return records, []
        texts = piece.data.splitlines()
        suspects = np.flatnonzero(is_suspect)
        mended = []
        unplaced = []
        for row, words in zip(suspects, records.take(suspects).to_pylist(), strict=True):
            cells = self._placed_cells(texts[lines[row] - piece.line].decode(), words)
            if cells is None:
                unplaced.append(int(lines[row]))
            mended.append(words if cells is None else cells)
        order = np.arange(len(records))
        order[suspects] = len(records) + np.arange(len(suspects))
        return pa.concat_arrays([records, pa.array(mended, records.type)]).take(order), unplaced

    def _placed_cells(self, text: str, words: list[str]) -> list[str] | None:
        """None if the line is short of cells, and a blank that cannot be placed may have shifted the others."""
        is_rule = not text.strip(" \t-=_+|")
        is_note = is_marked_note(text) and not text.startswith("*")  # which may also mark a label
        if not words or is_rule or is_note or is_comment_line(text):
            return [text.strip()]
        cells = self.ruler.cut(text) if self.ruler else None
        if cells:
            return cells
        is_remark = 0 in self.header.value_columns and cell_kind(words[0]) == "word"
        if is_remark and len(words) != self.fields:
            return [text.strip()]
        if len(words) >= self.fields:
            return words
        if self.ruler:
            return None
        between_spaces = text.replace("\t", " ").split(" ")
        if len(between_spaces) == self.fields and '"' not in text:
            return between_spaces
        has_blank = "" in text.rstrip().replace("\t", " ").split(" ")
        return None if has_blank else words

    def _bare_records(self, piece: Piece) -> tuple[pa.ListArray, Indices]:
        """With no quotes, a record is a line split at the delimiter."""
        lines = pa.array(piece.data.splitlines(), pa.binary()).view(pa.string())
        if self.delimiter == SPACES:
            return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)), piece.lines
        return pc.split_pattern(lines, self.delimiter), piece.lines

    def _quoted_records(self, piece: Piece) -> tuple[pa.ListArray, Indices]:
        text = io.StringIO(piece.data.decode(), newline="").readlines()
        starts = []
        cells = []
        offsets = [0]
        for start, row in numbered_records(text, self.delimiter, 0):
            starts.append(start)
            cells += row
            offsets.append(len(cells))
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
            if end > start + 1:
                self._check_quotes(text[start:end], piece.line + start)
        return pa.ListArray.from_arrays(offsets, pa.array(cells, pa.string())), piece.line + np.array(starts)

    def _check_quotes(self, lines: list[str], line: int) -> None:
        """A record of several lines must be quoted properly, or a stray quote has swallowed rows."""
        swallowed = self.fields > 2 and all(text.count(self.delimiter) == self.fields - 1 for text in lines)
        record = [*lines[:-1], lines[-1].rstrip()]
        try:
            list(csv.reader(record, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            swallowed = True
        if swallowed:
            raise UnreadableFile(
                f"A quotation mark on line {line:,} is not closed on that line, so the rows after it would be lost. "
                'Remove it, or write it twice ("") inside a quoted cell.',
                line=line,
            )
