"""Request bodies, read within their limits, and checked with messages that say what to change."""

import asyncio
import re
from collections.abc import Collection, Coroutine
from difflib import get_close_matches
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json
from starlette.types import Receive, Scope

from app.errors import ClientGone, InvalidRequest, MalformedBody
from app.settings import MB
from core.errors import InvalidOption, TooLarge, UnreadableValue
from core.notices import listing

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_UNION_MEMBER = re.compile(r"str|int|float|constrained-\w+|(list|literal)\[.*")


def header(scope: Scope, wanted: bytes) -> bytes | None:
    headers: list[tuple[bytes, bytes]] = scope["headers"]
    for name, value in headers:
        if name == wanted:
            return value
    return None


class Body:
    """The chunks of a body. One that declares more than `limit` bytes is refused before any is read."""

    __slots__ = ("_left", "_limit", "_receive", "_setting", "more")

    def __init__(self, scope: Scope, receive: Receive, limit: int, setting: str = "FITLINE_MAX_JSON_MB") -> None:
        self._receive, self._limit, self._left, self._setting, self.more = receive, limit, limit, setting, True
        if int(header(scope, b"content-length") or 0) > limit:
            raise self._too_large()

    async def chunk(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientGone("The client hung up before the end of its request.")
        chunk: bytes = message.get("body", b"")
        self._left -= len(chunk)
        if self._left < 0:
            raise self._too_large()
        self.more = message.get("more_body", False)
        return chunk

    async def whole(self) -> bytes:
        chunks = [await self.chunk()]
        while self.more:
            chunks.append(await self.chunk())
        return b"".join(chunks)

    def _too_large(self) -> TooLarge:
        return TooLarge(
            f"The request is over the limit of {self._limit / MB:g} MB. Send less, or raise {self._setting}."
        )


async def unless_client_leaves(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`, and cancel it if the client hangs up. The body must have been read."""
    task, hang_up = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    either: list[asyncio.Future[Any]] = [task, hang_up]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        if task.cancel():
            await asyncio.wait([task])
    if task.cancelled():
        raise ClientGone("The client hung up before its answer was ready.")
    return task.result()


def parse_json(content: bytes | memoryview) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, character {error.colno}"
        if _is_json_but_for_its_numbers(bytes(content)):
            raise UnreadableValue(f"The number at {place} of the body is not finite. Use null for a gap.") from None
        raise MalformedBody(f"The body is not valid JSON: {error.msg}, at {place}.") from None


def _is_json_but_for_its_numbers(content: bytes) -> bool:
    """Python's own encoder writes NaN and Infinity, so they are bad values rather than a bad body."""
    try:
        from_json(content, allow_inf_nan=True)
    except ValueError:
        return False
    return True


def checked(schema: type[M], fields: object) -> M:
    if not isinstance(fields, dict):
        raise InvalidRequest(f"The body must be a JSON object, with fields such as {listing(_required(schema))}.")
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise refusal(error.errors(include_input=False), schema.model_fields) from None


def refusal(faults: list[ErrorDetails], known: Collection[str] = ()) -> InvalidOption:
    """The first fault, in words. A misspelt name comes first, as it may be why another field is missing."""
    fault = min(faults, key=lambda fault: fault["type"] != "extra_forbidden")
    if fault["type"] == "extra_forbidden":
        return unknown("field", str(fault["loc"][-1]), known)
    field = _field(fault)
    if fault["type"] == "missing":
        return InvalidOption(f"The field {field} is required.")
    reasons = dict.fromkeys(other["msg"] for other in faults if _field(other) == field)
    return InvalidOption(f"{field} is not valid. {'; or: '.join(reasons)}.")


def _field(fault: ErrorDetails) -> str:
    """A union fails once for each of its members, and pydantic puts the member's type in the location."""
    return listing([".".join(part for part in map(str, fault["loc"]) if not _UNION_MEMBER.fullmatch(part))])


def unknown(kind: str, name: str, known: Collection[str]) -> InvalidOption:
    nearest = get_close_matches(name.lower()[:100], known, n=1, cutoff=0.5)
    known_here = f"Use {listing(list(known), 50)}." if known else "This route takes none."
    return InvalidOption(
        f"There is no {kind} {listing([name])}. {f'Did you mean {nearest[0]!r}?' if nearest else known_here}"
    )


def _required(schema: type[BaseModel]) -> list[str]:
    return [name for name, field in schema.model_fields.items() if field.is_required()]
