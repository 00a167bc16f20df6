"""A text file, perhaps gzipped and in any encoding, as blocks of UTF-8."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from functools import partial
from io import BufferedReader
from itertools import islice
from pathlib import Path

from fitline.errors import InvalidOption, UnreadableFile
from fitline.read.grid import Limits

_EAST_ASIAN = ["gb18030", "cp950", "cp932", "cp949"]
_EUROPEAN = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", *_EAST_ASIAN, *_EUROPEAN]
BLOCK = 4 * 2**20
_GZIP_MARK = b"\x1f\x8b"
_SAMPLE_LINES = 1000
NOT_A_TABLE = (
    "The file is not a table that fitline reads. Send CSV, TSV, xlsx, xls or Parquet; "
    "if it is text in an unusual encoding, set encoding."
)


class TextFile:
    """Each call of `blocks` reads it from the start."""

    def __init__(self, path: Path, encoding: str | None, limits: Limits) -> None:
        self.path = path
        self.limits = limits
        self.encoding = _checked(encoding) if encoding else None  # stays None while every byte so far is ASCII
        self.share_read = 0.0

    def blocks(self) -> Iterator[bytes]:
        decoder = None
        for index, block in enumerate(self._unpacked()):
            if self.encoding is None and not block.isascii():
                self.encoding = _detect(_sample(block))
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    block = decoder.decode(block, final=not block).encode()
                except UnicodeError as error:
                    raise self._undecodable(index, error) from None
            yield block

    def _unpacked(self) -> Iterator[bytes]:
        """The bytes in blocks that end with a line where they can, and then an empty block."""
        size = max(self.path.stat().st_size, 1)
        total = 0
        self.limits.check_size(size)
        with self.path.open("rb") as file:
            if file.peek(2).startswith(_GZIP_MARK):
                read_block = partial(_unpack_lines, gzip.GzipFile(fileobj=file))
            else:
                read_block = partial(_read_lines, file, size)
            try:
                while block := read_block():
                    total += len(block)
                    self.limits.check_size(total)
                    self.share_read = file.tell() / size
                    yield block
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise UnreadableFile("The gzip file is cut short or damaged. Pack it and send it again.") from None
        yield b""

    def _undecodable(self, blocks: int, error: UnicodeError) -> UnreadableFile:
        line = 1 + sum(block.count(b"\n") for block in islice(self._unpacked(), blocks))
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        return UnreadableFile(
            f"Line {line:,} is not {self.encoding} text. Set encoding, such as gbk or cp1252, or save it as UTF-8.",
            line=line,
        )


def _unpack_lines(file: gzip.GzipFile) -> bytes:
    return file.read(BLOCK) + file.readline(BLOCK)


def _read_lines(file: BufferedReader, size: int) -> bytes:
    """Finding the line's end first saves copying the block to add it."""
    start = file.tell()
    end = file.seek(min(start + BLOCK, size)) + len(file.readline(BLOCK))
    file.seek(start)
    return file.read(end - start)


def _checked(encoding: str) -> str:
    try:
        "a".encode(encoding).decode(encoding)  # also refuses codecs that are not for text, such as zip
    except (LookupError, ValueError):
        raise InvalidOption(f"'{encoding[:80]}' is not an encoding. Try utf-8, gbk or cp1252.") from None
    return encoding


def _sample(block: bytes) -> bytes:
    """Only the lines that say something about the encoding: rows of digits would drown a short header.

    Lines with the same non-Latin words count once, as 男 and 女 on every row pass for Cyrillic. Lone accents are all
    kept: their frequency is what tells Western from Central European.
    """
    kept: dict[object, bytes] = {}
    lines = (line for line in block.splitlines(keepends=True) if not line.isascii())
    for index, line in enumerate(islice(lines, _SAMPLE_LINES)):
        foreign_words = tuple(re.findall(rb"[\x80-\xff]{2,}", line))
        kept.setdefault(foreign_words or index, line)
    return b"".join(kept.values())


def _detect(sample: bytes) -> str:
    import chardet

    encoding = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise UnreadableFile(NOT_A_TABLE)
    return encoding.lower()
