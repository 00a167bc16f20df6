"""Opening CSV and its relatives: the first lines give the delimiter and the header, and the rest is cut into pieces."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path

from fitline.data.table import Source
from fitline.errors import UnreadableFile
from fitline.options import ReadOptions
from fitline.read.formats.aligned import Ruler
from fitline.read.formats.decoding import NOT_A_TABLE, TextFile
from fitline.read.formats.delimiters import NONE, SPACES, detect_delimiter, given_delimiter
from fitline.read.formats.parsing import Parser, numbered_records
from fitline.read.formats.pieces import split_records
from fitline.read.grid import Grid, Header, Limits, Task
from fitline.read.layout.beside import beside_notices
from fitline.read.layout.body import Purpose
from fitline.read.layout.head import HEAD_ROWS
from fitline.read.layout.header import find_header

_PREFIX = re.compile(rb'(?:\xef\xbb\xbf)?(?:"?sep=([^\r\n])"?[,;\t]*(?:\r\n|\r|\n))?', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")
_COMMENT = re.compile(rb'"?[#%!][\s#]')
_MOST_COMMENTS = 10_000
_FEWEST_HEAD_ROWS, _HEAD_BYTES = 20, 2**18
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
    unwanted = min(max((options.header_row or 0) - first_line, 0), len(start))
    head = _head_lines(start, offset, unwanted)
    _refuse_other_formats(sample := b"".join(head[unwanted:]).decode())
    named = options.delimiter or declared
    delimiter = given_delimiter(named) if named else detect_delimiter(sample)

    texts = [line.decode() for line in head]
    records = dict(numbered_records(texts, delimiter, first_line))
    lines, rows = list(records), list(records.values())
    ruler = Ruler.of(texts[unwanted:]) if delimiter == SPACES else None
    if ruler and ruler.is_needed:
        rows = [ruler.cut_any(texts[line - first_line]) for line in lines]
    if _omits_row_names(rows, head, delimiter):
        rows[0].insert(0, "")
    header = find_header(rows, lines, options.header_row, limits, purpose.known)
    above = lines[header.size] - first_line if header.size < len(rows) else len(head)
    offset += sum(map(len, head[:above]))
    parser = Parser(header, delimiter, _usual_fields(rows, header, delimiter), purpose, ruler)
    size = limits.bytes_per_block(sum(map(len, head)) / len(head))
    unread = [chain([start], blocks)]  # the first pass goes on from the head; a later one opens the file again

    def chunks(as_written: bool) -> Iterator[tuple[Task, float]]:
        text = unread.pop() if unread else file.blocks()
        for piece in split_records(chain([next(text)[offset:]], text), delimiter, size, first_line + above):
            yield partial(parser.parse, piece, as_written), file.share_read

    def source() -> Source:
        shown = None if delimiter == NONE else delimiter
        return Source(format="csv", encoding=file.encoding or "utf-8", delimiter=shown, header_row=header.line)

    return Grid(header, [chunks], source, beside_notices(header))


def _usual_fields(rows: list[list[str]], header: Header, delimiter: str) -> int:
    """How many cells a regular row has. Rows may end in a delimiter where the header does not, or the reverse."""
    width = len(header.titles)
    if delimiter == SPACES:
        return width
    longest = max(map(len, rows[header.size : header.size + 5]), default=0)
    return min(longest or width, width + 100)


def _prefix(start: bytes) -> tuple[int, str | None]:
    """The length of a byte-order mark and of Excel's `sep=;` line, and the delimiter that the line declares."""
    found = _PREFIX.match(start)
    return (found.end(), found[1].decode() if found[1] else None) if found else (0, None)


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


def _omits_row_names(rows: list[list[str]], head: list[bytes], delimiter: str) -> bool:
    """R's write.table names every column but the first, which holds row names: quoted, or 1, 2, 3."""
    if len(rows) < 2 or not rows[0] or any(len(row) != len(rows[0]) + 1 for row in rows[1:-1] or rows[1:]):
        return False
    data = [row for row in rows[1:] if row]
    names = [row[0] for row in data]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in data):
        return False
    if all(line.startswith(b'"') for line in head if line.strip()):
        return len(rows[0]) > 1 or names[0] == "1"
    return delimiter in " \t" and names == [str(number) for number in range(1, len(names) + 1)]


def _refuse_other_formats(head: str) -> None:
    if len(re.findall(r"[\0-\x08\x0e-\x19]", head[:1024])) > max(len(head[:1024]) / 16, 2):
        raise UnreadableFile(NOT_A_TABLE)
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise UnreadableFile(f"The file is {kind}. Save the table in it as CSV or xlsx, and send that.")
