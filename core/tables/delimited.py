"""CSV and its relatives. Arrow splits regular text; the `csv` module takes a chunk that is ragged or oddly quoted."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from core.cells import PADDING
from core.errors import UnreadableFile
from core.options import ReadOptions
from core.table import Source
from core.tables.body import data_rows
from core.tables.decoding import NOT_A_TABLE, TextFile
from core.tables.delimiters import NONE, SPACES, detect_delimiter, given_delimiter
from core.tables.grid import Chunk, Grid, Header, Limits, Lines, Task
from core.tables.header import HEAD_ROWS, find_header
from core.tables.numeric_text import read_numeric
from core.tables.records import LONGEST_RECORD, Piece, split_records

csv.field_size_limit(2 * LONGEST_RECORD)

_MOST_PADDING = 50_000_000  # cells in a chunk: a blank line is one byte, but would take a row of memory
_BOM = "\ufeff".encode()
_SEP_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_OTHER_FORMATS = {
    r"\s*<(?:!doctype|html|table|\?xml|meta|head)": "a web page or XML, whatever its name says",
    r'\s*(?:\[\s*)?\{\s*"': "JSON",
    r"%pdf": "a PDF document",
}


def open_delimited(path: Path, options: ReadOptions, limits: Limits) -> Grid:
    file = TextFile(path, options.encoding, limits)
    blocks = file.blocks()
    start = next(blocks)
    offset = len(_BOM) if start.startswith(_BOM) else 0
    declared = _SEP_LINE.match(start, offset)
    offset, first_line = (declared.end(), 2) if declared else (offset, 1)
    head = _head_lines(start, offset, options.header_row or 1)
    sample = b"".join(head[max((options.header_row or 0) - first_line, 0) :]).decode()
    _refuse_other_formats(sample)
    named = options.delimiter or (declared and declared[1].decode())
    delimiter = given_delimiter(named) if named else detect_delimiter(sample)

    lines, rows = (
        map(list, zip(*_records(map(bytes.decode, head), delimiter, first_line), strict=True)) if head else ([], [])
    )
    header = find_header(rows, lines, options.header_row, limits)
    above = lines[header.size] - first_line if header.size < len(rows) else len(head)
    offset += sum(map(len, head[:above]))
    fields = max(map(len, rows[header.size : header.size + 5]), default=0) or len(header.titles)
    parser = _Parser(header, delimiter, min(fields, len(header.titles) + 100))
    size = limits.bytes_per_block(sum(map(len, head)) / len(head))
    unread = [chain([start], blocks)]  # the first pass goes on from the head; a later one opens the file again

    def chunks(as_written: bool) -> Iterator[tuple[Task, float]]:
        text = unread.pop() if unread else file.blocks()
        for piece in split_records(chain([next(text)[offset:]], text), delimiter, size, first_line + above):
            yield partial(parser.parse, piece, as_written), file.share_read

    def source() -> Source:
        shown = None if delimiter == NONE else delimiter
        return Source(format="csv", encoding=file.encoding or "utf-8", delimiter=shown, header_row=header.line)

    return Grid(header, chunks, source)


def _head_lines(start: bytes, offset: int, header_row: int) -> list[bytes]:
    """The lines in which to look for the header: fewer when they are long."""
    found = islice(_LINE.finditer(start, offset), min(header_row, len(start)) + HEAD_ROWS)
    return [line[0] for index, line in enumerate(found) if index < header_row + 20 or line.end() < 2**18]


def _refuse_other_formats(head: str) -> None:
    if len(re.findall(r"[\0-\x08\x0e-\x19]", head[:1024])) > max(len(head[:1024]) / 16, 2):
        raise UnreadableFile(NOT_A_TABLE)
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise UnreadableFile(f"The file is {kind}. Save the table in it as CSV or xlsx, and send that.")


def _records(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line on which it starts."""
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first_line
    for row in reader:
        yield line, row
        line = first_line + reader.line_num


@dataclass(frozen=True)
class _Parser:
    header: Header
    delimiter: str
    fields: int  # in a regular row: not the header's number, if only one of them ends in a delimiter

    def parse(self, piece: Piece, as_written: bool) -> Chunk:
        if piece.count * len(self.header.titles) > max(_MOST_PADDING, 4 * len(piece.data)):
            detail = f"From line {piece.line:,}, nearly all cells are absent. Remove the blank or short rows."
            raise UnreadableFile(detail, line=piece.line)
        if chunk := (None if as_written else self._numeric(piece)) or self._regular(piece):
            return data_rows(chunk, self.header, piece.last)
        chunk, overfull = self._irregular(piece.data, piece.line)
        chunk = data_rows(chunk, self.header, piece.last)
        if len(extra := np.intersect1d(chunk.lines, overfull)):
            raise UnreadableFile(
                f"Line {extra[0]:,} has more values than the table has columns ({len(self.header.titles):,}). Put "
                "quotation marks around a cell that holds the delimiter, name every column, or set delimiter or "
                "header_row.",
                line=int(extra[0]),
            )
        return chunk

    def _numeric(self, piece: Piece) -> Chunk | None:
        """Not for a file of one piece, which is too small to gain from it."""
        if piece.last and piece.line <= self.header.size + 2:
            return None
        if self.delimiter not in ",;\t|" or self.fields != len(self.header.titles):
            return None
        read = read_numeric(piece.data, self.delimiter, piece.count, self.fields)
        return Chunk(read[0], piece.lines, marks=read[1]) if read else None

    def _regular(self, piece: Piece) -> Chunk | None:
        """The cells, if every line is one record of the usual length."""
        data, quoted = piece.data, b'"' in piece.data
        if self.delimiter == SPACES or not self.delimiter.isascii() or (quoted and self._pads_quotes(data)):
            return None
        names = list(map(str, range(self.fields)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=quoted, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        count, width = table.num_rows, len(self.header.titles)
        if count != piece.count:
            return None
        columns = [cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table.columns]
        if any(cells.null_count < count for cells in columns[width:]):
            return None
        columns = columns[:width] + [pa.nulls(count, pa.string())] * (width - self.fields)
        return Chunk(columns, piece.lines)

    def _pads_quotes(self, data: bytes) -> bool:
        """Whether a space comes between a delimiter and a quote, which Arrow would take for part of the cell."""
        array = np.frombuffer(data, np.uint8)
        spaces = np.flatnonzero((array[1:] == ord('"')) & (array[:-1] == ord(" ")))
        return bool(np.isin(array[np.maximum(spaces - 1, 0)], list(b" \r\n" + self.delimiter.encode())).any())

    def _irregular(self, data: bytes, first_line: int) -> tuple[Chunk, list[int]]:
        """The cells, with short rows padded, and the lines that hold too many."""
        text, width = io.StringIO(data.decode(), newline="").readlines(), len(self.header.titles)
        records = list(_records(text, self.delimiter, first_line))
        lines = np.array([line for line, _ in records] + [first_line + len(text)])
        for index in np.flatnonzero(np.diff(lines) > 1):
            self._check_quotes(text[lines[index] - first_line : lines[index + 1] - first_line], int(lines[index]))
        overfull = [line for line, row in records if len(row) > width and "".join(row[width:]).strip(PADDING)]
        short = [line for line, row in records if 1 < len(row) < min(width, self.fields)]
        cells = [[cell or None for cell in row[:width]] for _, row in records]
        table = pa.array(cells, pa.list_(pa.string()))
        starts, lengths = table.offsets.to_numpy()[:-1], table.value_lengths().to_numpy()
        columns = [table.values.take(pa.array(starts + index, mask=lengths <= index)) for index in range(width)]
        return Chunk(columns, lines[:-1], short=Lines.of(short)), overfull

    def _check_quotes(self, lines: list[str], line: int) -> None:
        """A record of several lines must be quoted properly, or a stray quote has swallowed rows."""
        swallowed = self.fields > 2 and all(text.count(self.delimiter) == self.fields - 1 for text in lines)
        try:
            list(
                csv.reader(
                    [*lines[:-1], lines[-1].rstrip()], delimiter=self.delimiter, skipinitialspace=True, strict=True
                )
            )
        except csv.Error:
            swallowed = True
        if swallowed:
            raise UnreadableFile(
                f"A quotation mark on line {line:,} is not closed on that line, so the rows after it would be lost. "
                'Remove it, or write it twice ("") inside a quoted cell.',
                line=line,
            )
