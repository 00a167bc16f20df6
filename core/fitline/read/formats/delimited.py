"""Opening CSV and its relatives: the first lines give the delimiter and the header, and the rest is cut into pieces."""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice, takewhile
from pathlib import Path

from fitline.data.table import Source
from fitline.errors import UnreadableFile
from fitline.options import ReadOptions
from fitline.read.formats.aligned import Ruler
from fitline.read.formats.decoding import NOT_A_TABLE, TextFile
from fitline.read.formats.delimiters import NONE, SPACES, detect_delimiter, given_delimiter
from fitline.read.formats.in_place import NO_NUMBERS, NumberColumns
from fitline.read.formats.parsing import Parser, numbered_records
from fitline.read.formats.pieces import split_records
from fitline.read.grid import Grid, Header, Limits, Places, Task
from fitline.read.layout.beside import beside_notices
from fitline.read.layout.body import Purpose
from fitline.read.layout.head import HEAD_ROWS
from fitline.read.layout.header import find_header

_PREFIX = re.compile(rb'(?:\xef\xbb\xbf)?(?:"?sep=([^\r\n])"?[,;\t]*(?:\r\n|\r|\n))?', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_COMMENT = re.compile(rb'"?[#%!][\s#]')
_MOST_COMMENTS = 10_000
_FEWEST_HEAD_ROWS = 20
_HEAD_BYTES = 2**18
_FIRST_ROWS = 5
_TELLING_ROWS = 16
_MOST_SPARE_FIELDS = 100
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x19]")
_OTHER_FORMATS = {
    r"\s*<(?:!doctype|html|table|\?xml|meta|head)": "a web page or XML, whatever its name says",
    r'\s*(?:\[\s*)?\{\s*"': "JSON",
    r"%pdf": "a PDF document",
}


def open_delimited(path: Path, options: ReadOptions, limits: Limits, purpose: Purpose) -> Grid:
    file = TextFile(path, options.encoding, limits)
    blocks = file.blocks()
    start = next(blocks)
    offset, declared = _prefix(start)
    first_line = 2 if declared else 1
    above_given_row = max((options.header_row or 0) - first_line, 0)
    unwanted = min(above_given_row, len(start))  # a block has no more lines than bytes
    head = _head_lines(start, offset, unwanted)
    texts = [line.decode() for line in head]

    sample = "".join(texts[unwanted:])
    _refuse_other_formats(sample)
    named = options.delimiter or declared
    delimiter = given_delimiter(named) if named else detect_delimiter(sample)
    ruler = Ruler.of(texts[unwanted:]) if delimiter == SPACES else None

    lines, rows = _head_rows(texts, first_line, delimiter, ruler)
    header = find_header(rows, lines, options, limits, purpose.known)
    above = lines[header.size] - first_line if header.size < len(rows) else len(head)  # lines before the data
    offset += sum(map(len, head[:above]))
    parser = Parser(header, delimiter, _usual_fields(rows, header, delimiter), purpose, ruler)
    size = limits.bytes_per_block(sum(map(len, head)) / len(head))
    unread = [chain([start], blocks)]  # the first pass goes on from the head; a later one opens the file again
    numbers = cache(partial(NumberColumns.shown_by, rows[header.size : header.size + _TELLING_ROWS]))

    def chunks(as_written: Places) -> Iterator[tuple[Task, float]]:
        text = unread.pop() if unread else file.blocks()
        body = chain([next(text)[offset:]], text)
        for piece in split_records(body, delimiter, size, first_line + above):
            # Totals and footnotes, which end a table, are judged as they are written.
            yield partial(parser.parse, piece, NO_NUMBERS if piece.is_last else numbers(as_written)), file.share_read

    def source() -> Source:
        shown = None if delimiter == NONE else delimiter
        return Source(format="csv", encoding=file.encoding or "utf-8", delimiter=shown, header_row=header.line)

    return Grid(header, [chunks], source, beside_notices(header))


def _head_rows(
    texts: list[str], first_line: int, delimiter: str, ruler: Ruler | None
) -> tuple[list[int], list[list[str]]]:
    """The line on which each of the first records starts, and its cells."""
    records = dict(numbered_records(texts, delimiter, first_line))
    if ruler and ruler.is_needed:
        rows = [ruler.cut_any(texts[line - first_line]) for line in records]
    else:
        rows = list(records.values())
    if _omits_row_names(rows, texts, delimiter):
        rows[0].insert(0, "")
    return list(records), rows


def _usual_fields(rows: list[list[str]], header: Header, delimiter: str) -> int:
    """How many cells a regular row has. Rows may end in a delimiter where the header does not, or the reverse."""
    width = len(header.titles)
    if delimiter == SPACES:
        return width
    longest = max(map(len, rows[header.size : header.size + _FIRST_ROWS]), default=0)
    return min(longest or width, width + _MOST_SPARE_FIELDS)


def _prefix(start: bytes) -> tuple[int, str | None]:
    """The length of a byte-order mark and of Excel's `sep=;` line, and the delimiter that the line declares."""
    found = _PREFIX.match(start)
    assert found  # every part of the pattern is optional
    delimiter = found[1].decode() if found[1] else None
    return found.end(), delimiter


def _head_lines(start: bytes, offset: int, unwanted: int) -> list[bytes]:
    """The lines in which to look for the header, which is not among the first `unwanted`: fewer when they are long."""
    comments = takewhile(lambda line: _COMMENT.match(line[0]), _LINE.finditer(start, offset))
    unwanted += sum(1 for _ in islice(comments, _MOST_COMMENTS))
    lines: list[bytes] = []
    for line in islice(_LINE.finditer(start, offset), unwanted + HEAD_ROWS):
        if len(lines) >= unwanted + _FEWEST_HEAD_ROWS and line.end() >= _HEAD_BYTES:
            break
        lines.append(line[0])
    return lines


def _omits_row_names(rows: list[list[str]], texts: list[str], delimiter: str) -> bool:
    """R's write.table names every column but the first, which holds row names: quoted, or 1, 2, 3."""
    if len(rows) < 2 or not rows[0]:
        return False
    whole_rows = rows[1:-1] or rows[1:]  # the last may be cut short
    if any(len(row) != len(rows[0]) + 1 for row in whole_rows):
        return False
    data = [row for row in rows[1:] if row]
    names = [row[0] for row in data]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in data):
        return False
    if all(line.startswith('"') for line in texts if line.strip()):
        return len(rows[0]) > 1 or names[0] == "1"
    return delimiter in " \t" and names == [str(number) for number in range(1, len(names) + 1)]


def _refuse_other_formats(head: str) -> None:
    start = head[:1024]
    is_binary = len(_CONTROL_CHARACTER.findall(start)) > max(len(start) / 16, 2)
    if is_binary:
        raise UnreadableFile(NOT_A_TABLE)
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise UnreadableFile(f"The file is {kind}. Save the table in it as CSV or xlsx, and send that.")
