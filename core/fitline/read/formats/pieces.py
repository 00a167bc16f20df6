"""Cutting CSV text into pieces that hold whole records, so that each can be parsed alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices
from fitline.errors import UnreadableFile

LONGEST_RECORD = 64 * 2**20
TILE = 2**19  # bytes that stay in the processor's cache through several comparisons
_NEARLY = 0.9  # of the wanted size, since blocks end with a line


@dataclass(frozen=True)
class Piece:
    data: bytes
    line: int  # its first
    count: int  # of its lines
    is_last: bool = False
    is_whole_file: bool = False

    @property
    def lines(self) -> Indices:
        return np.arange(self.line, self.line + self.count)


def split_records(blocks: Iterable[bytes], delimiter: str, size: int, first_line: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes.

    A small remainder joins the piece before it, so that totals and footnotes stay with the rows above them.
    """
    held: Piece | None = None  # until it is known how much follows it
    rest = b""
    line = first_line  # on which `rest` starts
    for block in _at_least(size, blocks):
        rest += block
        while len(rest) >= _NEARLY * size:
            end = _end_of_record(rest, delimiter, size)
            if not end:
                break
            if held:
                yield held
            data = rest[:end]
            rest = rest[end:]
            held = Piece(data, line, _count_lines(data))
            line += held.count
        if len(rest) > size + LONGEST_RECORD:
            detail = f"The row at line {line:,} never ends. Look for a quotation mark that is not closed."
            raise UnreadableFile(detail, line=line)
    if held and len(rest) > size / 2:
        yield held
    elif held:
        rest = held.data + rest
        line = held.line
    yield from _last_piece(rest, line, is_whole_file=line == first_line)


def _last_piece(data: bytes, line: int, is_whole_file: bool) -> Iterator[Piece]:
    data = data.rstrip(b"\r\n")  # empty lines at the end are not rows
    if data:
        yield Piece(data, line, _count_lines(data), is_last=True, is_whole_file=is_whole_file)


def _at_least(size: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks joined to nearly that size in one copy; adding them one at a time would make many."""
    parts: list[bytes] = []
    for block in blocks:
        parts.append(block)
        if sum(map(len, parts)) >= _NEARLY * size:
            yield b"".join(parts)
            parts = []
    yield b"".join(parts)


def _count_lines(data: bytes) -> int:
    """Lines end in LF, CRLF or CR, and the last perhaps in nothing."""
    array = np.frombuffer(data, np.uint8)
    has_returns = b"\r" in data
    count = 1
    for start in range(0, len(data), TILE):
        tile = array[start : start + TILE + 1]
        feeds = tile == ord("\n")
        count += int(np.count_nonzero(feeds[:-1]))
        if has_returns:
            lone_returns = (tile[:-1] == ord("\r")) & ~feeds[1:]
            count += int(np.count_nonzero(lone_returns))
    return count


def _end_of_record(data: bytes, delimiter: str, size: int) -> int:
    """The end of the last whole record in about `size` bytes, or in more if the first is longer; 0 if there is none."""
    stop = size + size // 4
    end = _last_end(data[:stop], delimiter)
    while not end and stop < len(data):
        stop *= 2
        end = _last_end(data[:stop], delimiter)
    return end


def _last_end(data: bytes, delimiter: str) -> int:
    """The end of the last line that does not end inside quotes; 0 if there is none."""
    end = _after_line(data, len(data))
    if b'"' not in data:
        return end
    opens, closes = _quoted_spans(data, delimiter)
    while end:
        span = int(np.searchsorted(opens, end)) - 1  # the last that opens before the end
        if span < 0 or closes[span] < end:
            break
        end = _after_line(data, int(opens[span]))
    return end


def _after_line(data: bytes, stop: int) -> int:
    """Just after the last line end before `stop`; 0 if there is none."""
    feed = data.rfind(b"\n", 0, stop)
    # A CR at the very end may be half of a CRLF.
    return max(feed, data.rfind(b"\r", feed + 1, min(stop, len(data) - 1))) + 1


def _quoted_spans(data: bytes, delimiter: str) -> tuple[np.ndarray, np.ndarray]:
    """Where each quoted stretch opens and closes. One left open closes at the end of the data."""
    array = np.frombuffer(data, np.uint8)
    mark = delimiter.encode()[-1:]
    quotes = np.flatnonzero(array == ord('"'))
    opens = quotes[::2]
    before_opens = array[opens[opens > 0] - 1]
    if np.isin(before_opens, list(b'\r\n"' + mark)).all():
        return opens, np.append(quotes[1::2], len(data))
    # A quote inside a cell, as in 5" disk, opens nothing, so quotes cannot simply be paired.
    field = re.compile(rb'(?<![^\r\n%b]) *+"(?:[^"]++|"")*+(?:"|\Z)' % re.escape(mark))
    spans = np.array([found.span() for found in field.finditer(data + b" ")], np.intp).reshape(-1, 2)
    return spans[:, 0], spans[:, 1] - 1
