"""Cutting CSV text into pieces that hold whole records, so that each can be parsed alone."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices
from fitline.errors import UnreadableFile

LONGEST_RECORD = 64 * 2**20
TILE = 2**19  # bytes that stay in the processor's cache through several comparisons


@dataclass(frozen=True)
class Piece:
    data: bytes
    line: int  # its first
    count: int  # of its lines
    last: bool = False
    is_whole_file: bool = False

    @property
    def lines(self) -> Indices:
        return np.arange(self.line, self.line + self.count)


def split_records(blocks: Iterable[bytes], delimiter: str, size: int, line: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes.

    A small remainder joins the piece before it, so that totals and footnotes stay with the rows above them.
    """
    held: Piece | None = None
    rest, first_line = b"", line
    for block in _at_least(size, blocks):
        rest += block
        while len(rest) >= 0.9 * size and (end := _end_of_record(rest, delimiter, size)):
            if held:
                yield held
            data, rest = rest[:end], rest[end:]
            held = Piece(data, line, _count_lines(data))
            line += held.count
        if len(rest) > size + LONGEST_RECORD:
            detail = f"The row at line {line:,} never ends. Look for a quotation mark that is not closed."
            raise UnreadableFile(detail, line=line)
    if held and len(rest) > size / 2:
        yield held
    elif held:
        rest, line = held.data + rest, held.line
    rest = rest.rstrip(b"\r\n")  # empty lines at the end are not rows
    if rest:
        yield Piece(rest, line, _count_lines(rest), last=True, is_whole_file=line == first_line)


def _at_least(size: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks joined to nearly that size in one copy; adding them one at a time would make many."""
    parts: list[bytes] = []
    for block in blocks:
        parts.append(block)
        if sum(map(len, parts)) >= 0.9 * size:
            yield b"".join(parts)
            parts = []
    yield b"".join(parts)


def _count_lines(data: bytes) -> int:
    """Lines end in LF, CRLF or CR, and the last perhaps in nothing."""
    array, count, has_returns = np.frombuffer(data, np.uint8), 1, b"\r" in data
    for start in range(0, len(data), TILE):
        tile = array[start : start + TILE + 1]
        feeds = tile == ord("\n")
        count += int(np.count_nonzero(feeds[:-1]))
        if has_returns:
            count += int(np.count_nonzero((tile[:-1] == ord("\r")) > feeds[1:]))
    return count


def _end_of_record(data: bytes, delimiter: str, size: int) -> int:
    """The end of the last whole record in about `size` bytes, or in more if the first is longer; 0 if there is none."""
    stop = size + size // 4
    while not (end := _last_end(data[:stop], delimiter)) and stop < len(data):
        stop *= 2
    return end


def _last_end(data: bytes, delimiter: str) -> int:
    end = _after_line(data, len(data))
    if b'"' in data:
        opens, closes = _quoted_spans(data, delimiter)
        while end and (span := int(np.searchsorted(opens, end)) - 1) >= 0 and closes[span] >= end:
            end = _after_line(data, int(opens[span]))
    return end


def _after_line(data: bytes, stop: int) -> int:
    feed = data.rfind(b"\n", 0, stop)
    # A CR at the very end may be half of a CRLF.
    return max(feed, data.rfind(b"\r", feed + 1, min(stop, len(data) - 1))) + 1


def _quoted_spans(data: bytes, delimiter: str) -> tuple[np.ndarray, np.ndarray]:
    """Where each quoted stretch opens and closes. One left open closes at the end of the data."""
    array, mark = np.frombuffer(data, np.uint8), delimiter.encode()
    quotes = np.flatnonzero(array == ord('"'))
    opens = quotes[::2]
    if np.isin(array[opens[opens > 0] - 1], list(b'\r\n"' + mark[-1:])).all():
        return opens, np.append(quotes[1::2], len(data))
    # A quote inside a cell, as in 5" disk, opens nothing, so quotes cannot simply be paired.
    field = re.compile(rb'(?<![^\r\n%b]) *+"(?:[^"]++|"")*+(?:"|\Z)' % re.escape(mark[-1:]))
    spans = np.array([found.span() for found in field.finditer(data + b" ")], np.intp).reshape(-1, 2)
    return spans[:, 0], spans[:, 1] - 1
