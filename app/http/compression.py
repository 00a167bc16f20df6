"""Request bodies that come with a `Content-Encoding`."""

import zlib
from collections.abc import Iterator

from app.errors import MalformedBody, UnsupportedEncoding

PIECE_BYTES = 256 * 1024
_SLICE_BYTES = 16 * 1024  # zlib copies the input that it has not used yet, so it is given little at a time
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_KNOWN = (b"gzip", b"x-gzip", b"deflate")
_UNSUPPORTED = (b"br", b"zstd", b"compress", b"x-compress", b"snappy", b"lz4")


def is_compressed(content_encoding: bytes) -> bool:
    """Other words are passed over, since clients put `identity` and even `utf-8` there."""
    coding = content_encoding.lower()
    if coding in _UNSUPPORTED or b"," in coding:
        raise UnsupportedEncoding("The body's Content-Encoding is not supported. Send it plain, or with gzip.")
    return coding in _KNOWN


class Inflater:
    """Unpacks gzip or deflate in small pieces, so that the caller can stop at its limit."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    def pieces(self, packed: bytes) -> Iterator[bytes]:
        try:
            for start in range(0, len(packed), _SLICE_BYTES):
                yield from self._inflate(packed[start : start + _SLICE_BYTES])
        except zlib.error:
            raise MalformedBody("The body is not packed as its Content-Encoding says.") from None

    def finish(self) -> None:
        if not self._stream.eof:
            raise MalformedBody("The packed body is cut short. Send it again.")

    def _inflate(self, packed: bytes) -> Iterator[bytes]:
        while True:
            if self._stream.eof:  # gzip files may follow one another
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            piece = self._stream.decompress(packed, PIECE_BYTES)
            yield piece
            packed = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            may_hold_more = len(piece) == PIECE_BYTES and not self._stream.eof
            if not packed and not may_hold_more:
                return
