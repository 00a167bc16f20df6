"""One piece of CSV text to cells, by the quickest of three parsers that is sure to read it right."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fitline.arrays import Indices
from fitline.errors import UnreadableFile
from fitline.read.formats.aligned import Ruler
from fitline.read.formats.delimiters import SPACES
from fitline.read.formats.long_cells import csv
from fitline.read.formats.numeric_text import read_numeric
from fitline.read.formats.pieces import Piece
from fitline.read.grid import Chunk, Findings, Header, Lines
from fitline.read.layout.body import Purpose
from fitline.read.layout.kinds import cell_kind, is_comment_line
from fitline.read.layout.notes import is_marked_note
from fitline.read.layout.stretch import Stretch
from fitline.read.strings import trimmed, unpack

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


@dataclass(frozen=True)
class Parser:
    header: Header
    delimiter: str
    fields: int  # in a regular row: not the header's number, if only one of them ends in a delimiter
    purpose: Purpose
    ruler: Ruler | None = None  # if the columns are lined up with spaces

    @property
    def width(self) -> int:
        return len(self.header.titles)

    def parse(self, piece: Piece, as_written: bool) -> Chunk:
        if piece.count * self.width > max(_MOST_PADDING, 4 * len(piece.data)):
            detail = f"From line {piece.line:,}, nearly all cells are absent. Remove the blank or short rows."
            raise UnreadableFile(detail, line=piece.line)
        if self.header.columns is not None:
            return self._irregular(piece)
        chunk = None if as_written else self._numeric(piece)
        chunk = chunk or self._regular(piece)
        return self._data_rows(chunk, piece) if chunk else self._irregular(piece)

    def _data_rows(self, chunk: Chunk, piece: Piece) -> Chunk:
        return self.purpose.data_rows(Stretch(chunk, self.header, piece.last))

    def _numeric(self, piece: Piece) -> Chunk | None:
        """Not for a file of one piece, which is too small to gain from it."""
        if piece.is_whole_file or self.delimiter not in ",;\t|" or self.fields != self.width:
            return None
        read = read_numeric(piece.data, self.delimiter, piece.count, self.fields)
        return Chunk(read[0], piece.lines, marks=read[1]) if read else None

    def _regular(self, piece: Piece) -> Chunk | None:
        """The cells, if every line is one record of the usual length."""
        data, quoted = piece.data, b'"' in piece.data
        if self.delimiter == SPACES or not self.delimiter.isascii() or (quoted and self._pads_quotes(data)):
            return None
        names = list(map(str, range(self.fields)))
        types = dict.fromkeys(names, pa.string())
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=quoted, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types, check_utf8=False, null_values=[""], strings_can_be_null=True
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table.columns]
        if len(table) != piece.count or any(cells.null_count < len(table) for cells in columns[self.width :]):
            return None
        absent = [pa.nulls(len(table), pa.string())] * (self.width - self.fields)
        return Chunk(columns[: self.width] + absent, piece.lines)

    def _pads_quotes(self, data: bytes) -> bool:
        """Whether a space comes between a delimiter and a quote, which Arrow would take for part of the cell."""
        array = np.frombuffer(data, np.uint8)
        spaces = np.flatnonzero((array[1:] == ord('"')) & (array[:-1] == ord(" ")))
        return bool(np.isin(array[np.maximum(spaces - 1, 0)], list(b" \r\n" + self.delimiter.encode())).any())

    def _irregular(self, piece: Piece) -> Chunk:
        """Short rows are padded. A long one is refused, unless it turns out to be a note."""
        records, lines = self._quoted_records(piece) if b'"' in piece.data else self._bare_records(piece)
        unplaced: list[int] = []
        if self.delimiter == SPACES:
            records, unplaced = self._placed(records, lines, piece)
        if self.header.columns is not None:
            records = pc.list_slice(records, self.header.columns.start, self.header.columns.stop)
        cells = records.values
        starts = records.offsets.to_numpy()[:-1]
        lengths = records.value_lengths().to_numpy()
        empty = np.append(np.diff(unpack(cells)[0]) == 0, True)
        columns = []
        for place in range(self.width):
            picks = np.where(place < lengths, starts + place, len(cells))
            columns.append(cells.take(pa.array(picks, mask=empty[picks])))
        chunk = self._data_rows(Chunk(columns, lines), piece)

        is_data = np.isin(lines, chunk.lines)
        shifted = lines[is_data & np.isin(lines, unplaced)]
        if len(shifted):
            raise UnreadableFile(
                f"Line {shifted[0]:,} has too few values, and its spaces do not show which are absent. "
                "Write NA for each absent value, or save the table as CSV.",
                line=int(shifted[0]),
            )
        long = np.flatnonzero(is_data & (lengths > self.width))
        surplus = pc.binary_join(pc.list_slice(records.take(long), self.width), "")
        if len(overfull := lines[long[np.diff(unpack(trimmed(surplus))[0]) > 0]]):
            raise UnreadableFile(
                f"Line {overfull[0]:,} has more values than the table has columns ({self.width:,}). Put quotation "
                "marks around a cell that holds the delimiter, name every column, or set delimiter or header_row.",
                line=int(overfull[0]),
            )
        chunk.findings += Findings(short=Lines.of(lines[is_data & (lengths < min(self.width, self.fields))]))
        return chunk

    def _placed(self, records: pa.ListArray, lines: Indices, piece: Piece) -> tuple[pa.ListArray, list[int]]:
        """Records that were split at runs of spaces, with blank cells put in; and the lines where that fails."""
        lengths = records.value_lengths().to_numpy()
        is_suspect = (lengths != self.fields) | bool(self.ruler and self.ruler.is_needed)
        if not is_suspect.any():
            return records, []
        texts = piece.data.splitlines()
        suspects = np.flatnonzero(is_suspect)
        mended, unplaced = [], []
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
        if self.ruler and (cells := self.ruler.cut(text)):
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
        starts, cells, offsets = [], [], [0]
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
