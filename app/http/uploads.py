"""A multipart form, streamed: its file goes once to disk, under a name that a worker can open."""

import asyncio
import base64
import binascii
import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias
from urllib.parse import parse_qs

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from app import scratch
from app.errors import InvalidRequest, MalformedBody
from app.http.bodies import Body
from app.settings import MB, Settings
from app.workers.origins import Upload, Workspace
from fitline.errors import TooLarge
from fitline.notices import listing

Fields: TypeAlias = dict[str, list[str]]

BATCH_BYTES = 4 * MB
SMALL_BYTES = 64 * 1024  # quicker to write than to hand to a thread
MAX_FIELD_BYTES = 4 * MB  # all fields together, with their headers
MAX_FIELDS = 20_000
REMOVAL_SECONDS = 0.005  # that a reply waits for its upload to be deleted
LONGEST_FILENAME = 255
_AS_IT_IS = (b"", b"7bit", b"8bit", b"binary")  # values of Content-Transfer-Encoding
_NOT_A_FORM = "Send a multipart form with the table as its field `file`, as curl -F file=@data.csv does."


class _Spool:
    """Writes and hashes one batch on two threads while the event loop receives the next."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self._batch: list[memoryview] = []
        self._busy: list[asyncio.Future[None]] = []
        self._waiting_bytes = 0

    def add(self, piece: memoryview) -> None:
        self._batch.append(piece)
        self._waiting_bytes += len(piece)

    async def flush_if_full(self) -> None:
        if self._waiting_bytes > BATCH_BYTES:
            await self.flush()

    async def flush(self) -> None:
        await self.wait_for_threads()
        batch = self._batch
        is_small = self._waiting_bytes < SMALL_BYTES
        self._batch = []
        self._waiting_bytes = 0
        for step in self._file.writelines, self._digest:
            if is_small:
                step(batch)
            else:
                self._busy.append(asyncio.get_running_loop().run_in_executor(None, step, batch))

    async def wait_for_threads(self) -> None:
        """Wait for both threads, even if one fails."""
        busy = self._busy
        self._busy = []
        for outcome in await asyncio.gather(*busy, return_exceptions=True):
            if outcome is not None:
                raise outcome

    def sha256(self) -> str:
        return self._hash.hexdigest()

    def _digest(self, batch: list[memoryview]) -> None:
        for piece in batch:
            self._hash.update(piece)


class _Base64:
    """Decodes a part in pieces, which may end anywhere."""

    def __init__(self) -> None:
        self._rest = b""

    def decode(self, piece: bytes) -> bytes:
        text = self._rest + piece.translate(None, b" \t\r\n")
        end = len(text) - len(text) % 4
        self._rest = text[end:]
        return base64.b64decode(text[:end], validate=True)

    def finish(self) -> None:
        if self._rest:
            raise binascii.Error("cut short")


class _Form:
    """Sorts the parser's events into text fields and the one file."""

    def __init__(self, boundary: bytes, spool: _Spool) -> None:
        self.fields: Fields = defaultdict(list)
        self.filename: str | None = None
        self.complete = False
        self._spool = spool
        self._field_bytes = 0
        self._part_count = 0
        self._name = ""  # of the current part
        self._part_headers: dict[bytes, bytes] = {}
        self._base64: _Base64 | None = None
        self._header = bytearray()
        self._value = bytearray()  # of the current header, or of the current text field
        self._chunk = b""
        self._within_file = False  # the parser's last chunk ended in the file, with no start of a boundary
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._collect(self._header, data[start:end]),
                "on_header_value": lambda data, start, end: self._collect(self._value, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_content,
                "on_part_data": self._take_content,
                "on_part_end": self._end_content,
                "on_end": self._end,
            },
        )

    def feed(self, chunk: bytes) -> None:
        # A boundary starts with a carriage return, and looking for one byte is ten times quicker than for a boundary.
        if self._within_file and b"\r" not in chunk:
            self._spool.add(memoryview(chunk))
        else:
            self._chunk = chunk
            self._within_file = False
            self._parser.write(chunk)

    def _collect(self, into: bytearray, data: bytes) -> None:
        self._field_bytes += len(data)
        if self._field_bytes > MAX_FIELD_BYTES:
            raise TooLarge(
                f"The form's fields are over {MAX_FIELD_BYTES // MB} MB. Send the table as the field `file`."
            )
        into += data

    def _end_header(self) -> None:
        self._part_headers[bytes(self._header).lower()] = bytes(self._value)
        self._header.clear()
        self._value.clear()

    def _begin_content(self) -> None:
        headers = self._part_headers
        self._part_headers = {}
        self._part_count += 1
        if self._part_count > MAX_FIELDS:
            raise TooLarge(f"The form has over {MAX_FIELDS:,} fields. Send a list as one field, with commas.")
        self._base64 = _decoder(headers.get(b"content-transfer-encoding", b""))
        _, options = parse_options_header(headers.get(b"content-disposition"))
        if b"name" not in options:
            raise MalformedBody("A part of the form has no name in its Content-Disposition.")
        self._name = options[b"name"].decode(errors="replace")
        if self._name == "file":
            if self.filename is not None:
                raise InvalidRequest("The form has more than one `file`. Send one table.")
            self.filename = options.get(b"filename", b"").decode(errors="replace")[:LONGEST_FILENAME]
        elif options.get(b"filename") and self._name != "types":
            raise InvalidRequest(f"A file came as the field {listing([self._name])}. Send it as the field `file`.")

    def _take_content(self, data: bytes, start: int, end: int) -> None:
        if self._base64:
            data = self._base64.decode(data[start:end])
            start, end = 0, len(data)
        if self._name == "file":
            self._spool.add(memoryview(data)[start:end])
            holds_nothing_back = data is self._chunk and end == len(data)
            self._within_file = holds_nothing_back and not self._base64
        else:
            self._collect(self._value, data[start:end])

    def _end_content(self) -> None:
        if self._base64:
            self._base64.finish()
        if self._name != "file":
            try:
                self.fields[self._name].append(self._value.decode())
            except UnicodeDecodeError:
                raise InvalidRequest(f"The field {listing([self._name])} is not UTF-8 text. Send it so.") from None
            self._value.clear()

    def _end(self) -> None:
        self.complete = True


def _decoder(transfer_encoding: bytes) -> _Base64 | None:
    name = transfer_encoding.strip().lower()
    if name == b"base64":
        return _Base64()
    if name not in _AS_IT_IS:
        raise MalformedBody("A part's Content-Transfer-Encoding is not supported. Send it as it is, or in base64.")
    return None


@asynccontextmanager
async def receive_form(request: Request, settings: Settings) -> AsyncIterator[tuple[Upload, Fields]]:
    """The form's file, empty if it names a source instead, and its fields. The file's folder goes on exit."""
    body = Body(request.scope, request.receive, settings.upload_limit)
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind not in (b"multipart/form-data", b"application/x-www-form-urlencoded"):
        raise InvalidRequest(_NOT_A_FORM)
    async with _scratch_file() as path:
        if kind == b"multipart/form-data":
            form, sha256 = await _read_multipart(body, options.get(b"boundary", b""), path)
            fields = form.fields
            # A picker that was left alone is sent as a part with neither a name nor any content.
            filename = form.filename if form.filename or path.stat().st_size else None
        else:
            fields = await _read_urlencoded(body)
            filename = None
            sha256 = ""
        if filename is None and not any(fields.get("source", ())):
            raise InvalidRequest("The form has no field `file`. Send the table in it, as curl -F file=@data.csv does.")
        yield Upload(Workspace.of(path.parent, settings), path, filename or "", sha256), fields


@asynccontextmanager
async def receive_file(body: Body) -> AsyncIterator[Path]:
    """A file that holds a body of JSON, for a worker to parse. Its folder goes on exit."""
    async with _scratch_file() as path:
        async with _spooling(path) as spool:
            size = 0
            async for chunk in body.stream():
                size += len(chunk)
                body.check_packing(size)
                spool.add(memoryview(chunk))
                await spool.flush_if_full()
        yield path


@asynccontextmanager
async def _scratch_file() -> AsyncIterator[Path]:
    path = scratch.new_folder() / "upload"
    try:
        path.touch(mode=0o600)
        yield path
    finally:
        # Freeing a large file takes tens of milliseconds, which the reply need not wait for.
        removal = asyncio.get_running_loop().run_in_executor(None, scratch.remove, path.parent)
        await asyncio.wait([removal], timeout=REMOVAL_SECONDS)


@asynccontextmanager
async def _spooling(path: Path) -> AsyncIterator[_Spool]:
    with path.open("ab") as file:
        spool = _Spool(file)
        try:
            yield spool
            await spool.flush()
        finally:
            await spool.wait_for_threads()


async def _read_multipart(body: Body, boundary: bytes, path: Path) -> tuple[_Form, str]:
    try:
        async with _spooling(path) as spool:
            form = _Form(boundary, spool)
            async for chunk in body.stream():
                form.feed(chunk)
                await spool.flush_if_full()
    except FormParserError:
        raise MalformedBody("The body is not a valid multipart form with the boundary it declares.") from None
    except binascii.Error:
        raise MalformedBody("A part of the form is not the base64 that it declares.") from None
    if not form.complete:
        raise MalformedBody("The form ends before its closing boundary, so the file may be cut short. Send it again.")
    return form, spool.sha256()


async def _read_urlencoded(body: Body) -> Fields:
    """What clients send for a form that has no file."""
    text = bytearray()
    async for chunk in body.stream():
        text += chunk
        if len(text) > MAX_FIELD_BYTES:
            raise InvalidRequest(_NOT_A_FORM)
    with suppress(ValueError):
        fields = await asyncio.to_thread(
            parse_qs, text.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS
        )
        if "source" in fields:
            return fields
    raise InvalidRequest(_NOT_A_FORM)
