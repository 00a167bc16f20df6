"""Cutting CSV text into pieces that hold whole records, so that each can be parsed alone."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from core.errors import UnreadableFile

LONGEST_RECORD = 64 * 2**20


def count_lines(data: bytes) -> int:
    """Line ends of any kind: LF, CRLF or CR."""
    array = np.frombuffer(data, np.uint8)
    feeds = array == ord("\n")
    lone_returns = 0
    if b"\r" in data:
        lone_returns = int(np.count_nonzero((array[:-1] == ord("\r")) > feeds[1:])) + data.endswith(b"\r")
    return int(np.count_nonzero(feeds)) + lone_returns


def split_records(blocks: Iterable[bytes], delimiter: str, size: int, line: int) -> Iterator[tuple[bytes, int, bool]]:
    """Pieces of about `size` bytes, each with its first line and whether it is the last.

    A small remainder joins the piece before it, so that totals and footnotes stay with the rows above them.
    """
    held, rest, next_line = b"", b"", line
    for block in blocks:
        rest += block
        while len(rest) >= 0.9 * size and (end := _end_of_record(rest, delimiter, size)):
            if held:
                yield held, line, False
            held, rest, line = rest[:end], rest[end:], next_line
            next_line += count_lines(held)
        if len(rest) > size + LONGEST_RECORD:
            raise UnreadableFile(
                f"The row at line {next_line:,} never ends. Look for a quotation mark that is not closed.",
                line=next_line,
            )
    if held and len(rest) > size / 2:
        yield held, line, False
        held, line = b"", next_line
    if held or rest:
        yield held + rest, line, True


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
