"""A prefix of an S3 bucket as a source. Each machine uses its own credentials, from boto3's usual AWS_* settings."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from core.errors import SourceUnavailable
from core.sources.paths import Entry, changed, fits

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_CONFIG = Config(connect_timeout=3, read_timeout=15, retries={"mode": "standard", "total_max_attempts": 2})


@contextmanager
def _reaching(file: Entry | None = None) -> Iterator[None]:
    """Errors are named by kind only: a message may hold a URL or a key's id."""
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        kind = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else type(error).__name__
        if file and kind in ("PreconditionFailed", "NoSuchKey"):
            raise changed(file) from None
        raise SourceUnavailable(f"The source's bucket cannot be read ({kind}).") from None


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._root = f"{prefix.strip('/')}/".lstrip("/")

    def __reduce__(self) -> tuple[type["Bucket"], tuple[str]]:
        """Without the client and its credentials."""
        return Bucket, (self._url,)

    @cached_property
    def _client(self) -> "S3Client":
        return boto3.Session().client("s3", config=_CONFIG)

    @_reaching()
    def entries(self, folder: str, pattern: str) -> list[Entry]:
        start, found = self._root + folder + re.split(r"[*?\[]", pattern)[0], []
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=start, Delimiter="/")
        for page in pages:
            found += [Entry(item["Prefix"].removeprefix(self._root)) for item in page.get("CommonPrefixes", [])]
            found += [Entry(i["Key"].removeprefix(self._root), i["Size"], i["ETag"]) for i in page.get("Contents", [])]
        return [entry for entry in found if fits(entry.path.removeprefix(folder).rstrip("/"), pattern)]

    @contextmanager
    def fetch(self, file: Entry) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "download")
            with _reaching(file), path.open("wb") as copy:
                reply = self._client.get_object(Bucket=self._bucket, Key=self._root + file.path, IfMatch=file.version)
                shutil.copyfileobj(reply["Body"], copy, 2**20)
            yield path
