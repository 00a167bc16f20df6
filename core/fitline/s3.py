"""What the store and the sources both need of S3. Credentials, region and endpoint are boto3's usual AWS_* settings."""

import shutil
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

import boto3
import botocore.session
from botocore import exceptions
from botocore.config import Config
from urllib3.exceptions import HTTPError

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import GetObjectOutputTypeDef, ListObjectsV2OutputTypeDef

DEFAULT_ATTEMPTS = 5
_COPY_BYTES = 2**20
# urllib3's own errors get through where TLS fails in the middle of a body.
ERRORS = (exceptions.BotoCoreError, exceptions.ClientError, HTTPError)


def kind_of(error: Exception) -> str:
    """All that may be shown of an error. Its message may hold a URL or a key's id."""
    if isinstance(error, exceptions.ClientError):
        return error.response.get("Error", {}).get("Code", "ClientError")
    return type(error).__name__


class Prefix:
    """The objects under s3://bucket/prefix. Keys are given from there."""

    def __init__(self, url: str, read_timeout: float, attempts: int | None = None) -> None:
        self._bucket, _, path = url.removeprefix("s3://").partition("/")
        path = path.strip("/")
        self.root = f"{path}/" if path else ""
        settings = botocore.session.get_session()
        self._attempts = attempts or settings.get_config_variable("max_attempts") or DEFAULT_ATTEMPTS
        config = Config(
            connect_timeout=3,
            read_timeout=read_timeout,
            retries={"mode": "standard", "total_max_attempts": self._attempts},
            max_pool_connections=64,
        )
        self.client = boto3.Session(botocore_session=settings).client("s3", config=config)

    def at(self, key: str) -> dict[str, Any]:
        """The arguments that name an object to the client."""
        return {"Bucket": self._bucket, "Key": self.root + key}

    def pages(self, start: str) -> Iterator["ListObjectsV2OutputTypeDef"]:
        """The objects whose keys begin with `start`, as far as the next slash. Keys come back with the root."""
        paginator = self.client.get_paginator("list_objects_v2")
        return iter(paginator.paginate(Bucket=self._bucket, Prefix=self.root + start, Delimiter="/"))

    def has_keys(self, start: str) -> bool:
        page = self.client.list_objects_v2(Bucket=self._bucket, Prefix=self.root + start, Delimiter="/", MaxKeys=1)
        return bool(page.get("Contents") or page.get("CommonPrefixes"))

    def download(self, key: str, copy: IO[bytes], **conditions: Any) -> "GetObjectOutputTypeDef":
        """boto3 retries a request only until the reply's headers have come, so a body that is cut is retried here."""
        attempts_left = self._attempts
        while True:
            reply = self.client.get_object(**self.at(key), **conditions)
            try:
                shutil.copyfileobj(reply["Body"], copy, _COPY_BYTES)
            except ERRORS:
                attempts_left -= 1
                if not attempts_left:
                    raise
                copy.seek(0)
                copy.truncate()
            else:
                return reply
            finally:
                reply["Body"].close()
