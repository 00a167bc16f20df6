"""A multipart form, streamed: its file goes once to disk, under a name that a worker can open."""

import asyncio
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
from app.errors import InvalidRequest, MalformedBody, UploadStalled
from app.http.bodies import Body
from app.settings import MB, Settings
from app.workers.origins import Room, Upload
from core.errors import TooLarge
from core.notices import listing

Fields: TypeAlias = dict[str, list[str]]

BATCH_BYTES = 2 * MB
SMALL_BYTES = 64 * 1024  # quicker to write than to hand to a thread
MAX_FIELD_BYTES = 4 * MB  # all fields together, with their headers
MAX_ENCODED_FIELDS = 20_000
STALL_SECONDS = 60  # an upload holds a place in a queue
_NOT_A_FORM = "Send a multipart form with the table as its field `file`, as curl -F file=@data.csv does."


class _Spool:
    """Writes and hashes one batch on two threads while the event loop receives the next."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash = file, hashlib.sha256()
        self._batch: list[memoryview] = []
        self._busy: list[asyncio.Future[None]] = []
        self.waiting_bytes = 0

    def add(self, piece: memoryview) -> None:
        self._batch.append(piece)
        self.waiting_bytes += len(piece)

    async def flush(self) -> None:
        await self.settle()
        batch, size, self._batch, self.waiting_bytes = self._batch, self.waiting_bytes, [], 0
        for step in self._file.writelines, self._digest:
            if size < SMALL_BYTES:
                step(batch)
            else:
                self._busy.append(asyncio.get_running_loop().run_in_executor(None, step, batch))

    async def settle(self) -> None:
        busy, self._busy = self._busy, []
        for outcome in await asyncio.gather(*busy, return_exceptions=True):
            if outcome is not None:
                raise outcome

    def sha256(self) -> str:
        return self._hash.hexdigest()

    def _digest(self, batch: list[memoryview]) -> None:
        for piece in batch:
            self._hash.update(piece)


class _Form:
    """Sorts the parser's events into text fields and the one file."""

    def __init__(self, boundary: bytes, spool: _Spool) -> None:
        self.fields: Fields = defaultdict(list)
        self.filename: str | None = None
        self.complete = False
        self._spool, self._field_bytes = spool, 0
        self._name, self._disposition = "", b""
        self._header, self._value = bytearray(), bytearray()
        self._chunk, self._within_file = b"", False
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
            self._chunk, self._within_file = chunk, False
            self._parser.write(chunk)

    def _collect(self, into: bytearray, data: bytes) -> None:
        self._field_bytes += len(data)
        if self._field_bytes > MAX_FIELD_BYTES:
            raise TooLarge(
                f"The form's fields are over {MAX_FIELD_BYTES // MB} MB. Send the table as the field `file`."
            )
        into += data

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._header.clear()
        self._value.clear()

    def _begin_content(self) -> None:
        options, self._disposition = parse_options_header(self._disposition)[1], b""
        if b"name" not in options:
            raise MalformedBody("A part of the form has no name in its Content-Disposition.")
        self._name = options[b"name"].decode(errors="replace")
        if self._name == "file":
            if self.filename is not None:
                raise InvalidRequest("The form has more than one `file`. Send one table.")
            self.filename = options.get(b"filename", b"").decode(errors="replace")[:255]
        elif options.get(b"filename") and self._name != "types":
            raise InvalidRequest(f"A file came as the field {listing([self._name])}. Send it as the field `file`.")

    def _take_content(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._spool.add(memoryview(data)[start:end])
            self._within_file = data is self._chunk and end == len(data)  # the parser holds nothing back
        else:
            self._collect(self._value, data[start:end])

    def _end_content(self) -> None:
        if self._name != "file":
            try:
                self.fields[self._name].append(self._value.decode())
            except UnicodeDecodeError:
                raise InvalidRequest(f"The field {listing([self._name])} is not UTF-8 text. Send it so.") from None
            self._value.clear()

    def _end(self) -> None:
        self.complete = True


@asynccontextmanager
async def received(request: Request, settings: Settings) -> AsyncIterator[tuple[Upload, Fields]]:
    """The form's file, empty if it names a source instead, and its fields. The file's folder goes on exit."""
    body = Body(request.scope, request.receive, settings.max_upload_bytes, "FITLINE_MAX_UPLOAD_MB")
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind not in (b"multipart/form-data", b"application/x-www-form-urlencoded"):
        raise InvalidRequest(_NOT_A_FORM)
    path = scratch.new_folder() / "upload"
    try:
        if kind == b"multipart/form-data":
            form, sha256 = await _read(body, options.get(b"boundary", b""), path)
            filename, fields = form.filename, form.fields
        else:
            filename, sha256, fields = None, "", await _read_encoded(body)
            path.touch()
        if filename is None and not any(fields.get("source", ())):
            raise InvalidRequest("The form has no field `file`. Send the table in it, as curl -F file=@data.csv does.")
        yield Upload(Room.of(path.parent, settings), path, filename or "", sha256), fields
    finally:
        # Freeing a large file takes tens of milliseconds, which the reply need not wait for.
        removal = asyncio.get_running_loop().run_in_executor(None, scratch.remove, path.parent)
        await asyncio.wait([removal], timeout=0.005)


async def _read(body: Body, boundary: bytes, path: Path) -> tuple[_Form, str]:
    with path.open("wb") as file:
        spool = _Spool(file)
        try:
            form = _Form(boundary, spool)
            while body.more:
                form.feed(await _next_chunk(body))
                if spool.waiting_bytes > BATCH_BYTES or not body.more:
                    await spool.flush()
        except FormParserError:
            raise MalformedBody("The body is not a valid multipart form with the boundary it declares.") from None
        finally:
            await spool.settle()
    if not form.complete:
        raise MalformedBody("The form ends before its closing boundary, so the file may be cut short. Send it again.")
    return form, spool.sha256()


async def _read_encoded(body: Body) -> Fields:
    """What clients send for a form that has no file."""
    text = bytearray()
    while body.more and len(text) <= MAX_FIELD_BYTES:
        text += await _next_chunk(body)
    with suppress(ValueError):
        fields = parse_qs(text.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_ENCODED_FIELDS)
        if "source" in fields and len(text) <= MAX_FIELD_BYTES:
            return fields
    raise InvalidRequest(_NOT_A_FORM)


async def _next_chunk(body: Body) -> bytes:
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await body.chunk()
    except TimeoutError:
        raise UploadStalled(f"Nothing arrived for {STALL_SECONDS} seconds. Send the file again.") from None
