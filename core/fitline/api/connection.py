"""HTTP to one fitline server: tables go up as files, and its refusals come back as the library's own errors."""

import json
import os
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from fitline import errors
from fitline.api.files import scratch_file
from fitline.api.inputs import Input
from fitline.errors import FitlineError, InvalidOption, ServerError, ServerUnreachable
from fitline.options import ReadOptions
from fitline.read.columns.specs import file_columns
from fitline.read.formats.arrow_tables import check_arrow_table, header_of
from fitline.read.grid import File

M = TypeVar("M", bound=BaseModel)

_CONNECT_SECONDS = 10
_ERRORS = {kind.code: kind for kind in FitlineError.__subclasses__() if kind.__module__ == errors.__name__}


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float | None) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidOption(f"url is not valid: {error}.") from None
        if address.scheme not in ("http", "https"):
            raise InvalidOption("url must start with http:// or https://, as in http://127.0.0.1:8000.")
        key = (key or "").strip()
        if not key.isprintable():  # httpx would quote the key in its own complaint
            raise InvalidOption("key holds a line break or another control character. Copy it again.")
        self.url = str(address.copy_with(userinfo=b""))
        self._new_pool = partial(
            httpx.Client,
            base_url=address,
            headers={b"Authorization": f"Bearer {key}".encode()} if key else {},
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
        )
        self._open()

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, **request: Any) -> httpx.Response:
        """The reply, if it is a success."""
        # A forked child shares its parent's sockets, on which each would read the other's replies.
        if self._process != os.getpid() or self._http.is_closed:
            self._open()
        if "json" in request:
            request = _with_json_body(**request)
        try:
            response = self._http.request(method, path, **request)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise ServerUnreachable(f"There is no answer from {self.url}: {cause}.") from error
        media_type = response.headers.get("content-type", "")
        # Only a report is a page. Any other is someone else's, such as that of a proxy which wants a sign-in.
        is_foreign_page = media_type.startswith("text/html") and not path.endswith("/report")
        if response.is_success and not is_foreign_page:
            return response
        if media_type == "application/problem+json":
            raise error_of(response.json())
        status = f"{response.status_code} {response.reason_phrase}"
        raise ServerUnreachable(f"{self.url} answered {status}, but not as fitline does. Check the url and any proxy.")

    def upload(self, path: str, given: Input, options: ReadOptions, /, **others: object) -> httpx.Response:
        """Post a form. The table is streamed from disk, so a large one is not held twice."""
        with _as_file(given, options) as file, file.path.open("rb") as stream:
            return self.call("POST", path, files={"file": (file.filename, stream)}, data=form_fields(options, others))

    def _open(self) -> None:
        self._http = self._new_pool()
        self._process = os.getpid()
        weakref.finalize(self, self._http.close)  # few callers close a client, and an open socket would warn


def _with_json_body(**request: Any) -> dict[str, Any]:
    """A row may carry anything under a key that the model ignores, and httpx would fail on a date inside a list."""
    body = json.dumps(request.pop("json"), default=str, skipkeys=True, separators=(",", ":"))
    return {**request, "content": body, "headers": {"Content-Type": "application/json"}}


def parsed(schema: type[M], content: bytes) -> M:
    """A newer server may add fields."""
    return schema.model_validate_json(content, extra="ignore")


def error_of(problem: Mapping[str, Any]) -> FitlineError:
    """The exception that a server's error stands for."""
    kind = _ERRORS.get(problem["code"], ServerError)
    error = kind(problem["detail"], problem.get("column"), problem.get("line"), problem.get("fixes"))
    error.code = problem["code"]
    return error


def form_fields(options: ReadOptions, others: Mapping[str, object]) -> dict[str, Any]:
    """A list is a repeated field, and an object is JSON."""
    fields: dict[str, Any] = {}
    for name, value in {**options.model_dump(exclude_unset=True), **others}.items():
        if value == []:
            fields[name] = ","  # a list of nothing, where an empty field would be an option left unset
        elif isinstance(value, dict):
            fields[name] = json.dumps(value, ensure_ascii=False)
        elif value is not None:
            fields[name] = value
    return fields


@contextmanager
def _as_file(given: Input, options: ReadOptions) -> Iterator[File]:
    if isinstance(given.readable, File):
        yield given.readable
        return
    check_arrow_table(given.readable, options)
    table = _fit_for_parquet(_with_unique_names(given.readable))
    # Looking for repeats among measurements takes longer than sending them.
    repetitive = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    with scratch_file("table.parquet") as path:
        pq.write_table(table, path, use_dictionary=repetitive, write_statistics=False)
        yield File(path, path.name)


def _fit_for_parquet(table: pa.Table) -> pa.Table:
    for place, field in enumerate(table.schema):
        # Inside a categorical, Parquet would lose a duration's unit and a time's zone.
        if pa.types.is_dictionary(field.type) and pa.types.is_temporal(field.type.value_type):
            table = table.set_column(place, field.name, table.column(place).cast(field.type.value_type))
        # Lists and records count as empty, and Parquet cannot hold all kinds of them.
        elif pa.types.is_nested(field.type):
            table = table.set_column(place, field.name, pa.nulls(table.num_rows, pa.list_(pa.int8())))
    return table


def _with_unique_names(table: pa.Table) -> pa.Table:
    """Parquet finds columns by name. A second `x` becomes `x_2`, as it does when any table is read."""
    if len(set(table.column_names)) == table.num_columns:
        return table
    return table.rename_columns([column.name for column in file_columns(header_of(table))])
