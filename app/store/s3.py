"""The store as a prefix of an S3 bucket. Credentials, region and endpoint are boto3's usual AWS_* settings."""

import random
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from app.errors import StoreUnavailable
from app.store.backend import LOCK_WAIT_SECONDS

# A lock's holder makes a few calls, each cut off within about ten seconds, so an older lock has lost its holder.
LEASE_SECONDS = 60
_CONFIG = Config(
    connect_timeout=2, read_timeout=4, retries={"mode": "standard", "total_max_attempts": 2}, max_pool_connections=64
)
_ABSENT = ("NoSuchKey", "404")
_OUTRUN = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


@contextmanager
def _reaching(*harmless: str) -> Iterator[None]:
    """Leave the block quietly on a `harmless` error code. Others are named by kind only: a message may hold a URL."""
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        kind = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else type(error).__name__
        if kind not in harmless:
            raise StoreUnavailable(f"The store's bucket cannot be reached ({kind}). Try again shortly.") from error


class Bucket:
    def __init__(self, url: str) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._client = boto3.Session().client("s3", config=_CONFIG)

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def read(self, key: str) -> bytes | None:
        with _reaching(*_ABSENT):
            return self._client.get_object(**self._at(key))["Body"].read()
        return None

    def read_start(self, key: str, size: int) -> bytes | None:
        with _reaching(*_ABSENT):
            return self._client.get_object(**self._at(key), Range=f"bytes=0-{size - 1}")["Body"].read()
        return None

    def exists(self, key: str) -> bool:
        with _reaching(*_ABSENT):
            self._client.head_object(**self._at(key))
            return True
        return False

    @_reaching()
    def write(self, key: str, content: bytes, *, durable: bool = True) -> None:
        self._client.put_object(**self._at(key), Body=content)

    @_reaching()
    def delete(self, key: str) -> None:
        self._client.delete_object(**self._at(key))

    @_reaching()
    def names_in(self, folder: str) -> list[str]:
        prefix = self._prefix + folder
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=prefix, Delimiter="/"
        )
        return [item["Key"].removeprefix(prefix) for page in pages for item in page.get("Contents", [])]

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """A lease: the object exists while it is held, and a conditional write decides who gets it."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not (tag := self._take_free(key) or self._take_abandoned(key)):
            if time.monotonic() > deadline:
                raise StoreUnavailable("The store is locked by another replica. Try again shortly.")
            time.sleep(random.uniform(0.01, 0.1))
        try:
            yield
        finally:
            with suppress(StoreUnavailable), _reaching():  # the work is done, and the lease will lapse
                self._client.delete_object(**self._at(key), IfMatch=tag)

    def _take_free(self, key: str) -> str | None:
        with _reaching(*_OUTRUN):
            return self._client.put_object(**self._at(key), Body=secrets.token_bytes(), IfNoneMatch="*")["ETag"]
        return None

    def _take_abandoned(self, key: str) -> str | None:
        with _reaching(*_ABSENT, *_OUTRUN):
            held = self._client.head_object(**self._at(key))
            if time.time() - held["LastModified"].timestamp() > LEASE_SECONDS:
                taken = self._client.put_object(**self._at(key), Body=secrets.token_bytes(), IfMatch=held["ETag"])
                return taken["ETag"]
        return None
