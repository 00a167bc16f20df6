"""The store as a prefix of an S3 bucket."""

import io
import random
import secrets
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import boto3  # noqa: F401  (so that importing this module is what fails without the extra)

from app.errors import StoreUnavailable
from app.store.backend import LOCK_WAIT_SECONDS
from fitline import s3

LEASE_SECONDS = 60  # an older lock has lost its holder
RENEW_SECONDS = 10  # which leaves the rest of the lease for one write with its retries
_READ_TIMEOUT = 4
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_WRONGLY_SET_UP = (
    "NoSuchBucket",
    "InvalidBucketName",
    "ParamValidationError",
    "AccessDenied",
    "AllAccessDisabled",
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
)


@contextmanager
def _as_store_errors(*harmless: str) -> Iterator[None]:
    """Leave the block quietly on a `harmless` kind of error."""
    try:
        yield
    except s3.ERRORS as error:
        kind = s3.kind_of(error)
        if kind in _WRONGLY_SET_UP:
            advice = "Check its name, and the credentials."
            raise StoreUnavailable(f"The store's bucket cannot be used ({kind}). {advice}") from error
        if kind not in harmless:
            raise StoreUnavailable(f"The store's bucket cannot be reached ({kind}). Try again shortly.") from error


def _refuse_wrong_set_up(url: str) -> None:
    """One quick look. An outage is no reason not to start, since it may pass."""
    try:
        s3.Prefix(url, _READ_TIMEOUT, attempts=1).has_keys("")
    except s3.ERRORS as error:
        if s3.kind_of(error) in _WRONGLY_SET_UP:
            with _as_store_errors():
                raise


class Bucket:
    def __init__(self, url: str) -> None:
        _refuse_wrong_set_up(url)
        self._prefix = s3.Prefix(url, _READ_TIMEOUT)
        self._locks = _Locks(self._prefix)

    def read(self, key: str) -> bytes | None:
        return self._download(key)

    def read_start(self, key: str, size: int) -> bytes | None:
        return self._download(key, Range=f"bytes=0-{size - 1}")

    def read_end(self, key: str, size: int) -> bytes | None:
        return self._download(key, Range=f"bytes=-{size}")

    def exists(self, key: str) -> bool:
        """The reply to a HEAD has no body, and so cannot tell an absent key from an absent bucket."""
        return self.read_start(key, 1) is not None

    @_as_store_errors()
    def write(self, key: str, content: bytes, *, durable: bool = True) -> None:
        self._locks.renew()
        self._prefix.client.put_object(**self._prefix.at(key), Body=content)

    @_as_store_errors()
    def delete(self, key: str) -> None:
        self._locks.renew()
        self._prefix.client.delete_object(**self._prefix.at(key))

    @_as_store_errors()
    def names_in(self, folder: str) -> list[str]:
        keys = [item["Key"] for page in self._prefix.pages(folder) for item in page.get("Contents", [])]
        return [key.removeprefix(self._prefix.root + folder) for key in keys]

    def lock(self, key: str) -> AbstractContextManager[None]:
        return self._locks.holding(key)

    @_as_store_errors()
    def _download(self, key: str, **part: str) -> bytes | None:
        content = io.BytesIO()
        try:
            self._prefix.download(key, content, **part)
        except s3.ERRORS as error:
            kind = s3.kind_of(error)
            if kind == "NoSuchKey":
                return None
            if kind != "InvalidRange":  # which an empty object gives
                raise
        return content.getvalue()


@dataclass
class _Lease:
    key: str
    token: bytes  # what the lock's object holds. It is new with each renewal, so that the ETag is too
    tag: str = ""
    written: float = 0


class _StoredLock(NamedTuple):
    token: bytes
    tag: str
    age: float  # in seconds


class _Locks:
    """A lock is an object that exists while it is held. A conditional write decides who gets it."""

    def __init__(self, prefix: s3.Prefix) -> None:
        self._prefix = prefix
        self._owner = secrets.token_bytes(16)  # starts each token of this process
        self._in_use: set[bytes] = set()
        self._held: ContextVar[tuple[_Lease, ...]] = ContextVar("leases", default=())

    @contextmanager
    def holding(self, key: str) -> Iterator[None]:
        lease = _Lease(key, self._new_token())
        outer = self._held.get()
        try:
            self._wait_for(lease)
            self._held.set((*outer, lease))
            yield
        finally:
            self._held.set(outer)
            self._release(lease)

    def renew(self) -> None:
        """Before this thread changes the store: a slow bucket must not let it work on under a lock that has lapsed."""
        for lease in self._held.get():
            if time.monotonic() - lease.written > RENEW_SECONDS:
                self._renew(lease)

    def _renew(self, lease: _Lease) -> None:
        old_token = lease.token
        lease.token = self._new_token()
        try:
            if not self._claim(lease, IfMatch=lease.tag):
                raise StoreUnavailable("The store was so slow that another replica took its lock. Try again.")
        finally:
            self._in_use.discard(old_token)

    def _new_token(self) -> bytes:
        token = self._owner + secrets.token_bytes(16)
        self._in_use.add(token)
        return token

    def _wait_for(self, lease: _Lease) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not (self._claim(lease, IfNoneMatch="*") or self._take_abandoned(lease)):
            if time.monotonic() > deadline:
                raise StoreUnavailable("The store is locked by another replica. Try again shortly.")
            time.sleep(random.uniform(0.01, 0.1))

    @_as_store_errors()
    def _claim(self, lease: _Lease, **condition: Any) -> bool:
        """Write the lease's token if `condition` holds, and say whether the lock then has it."""
        started = time.monotonic()
        try:
            reply = self._prefix.client.put_object(**self._prefix.at(lease.key), Body=lease.token, **condition)
            tag = reply["ETag"]
        except s3.ERRORS as error:
            if s3.kind_of(error) not in _LOST_RACE:
                raise
            # If a reply is lost, boto3 writes again, and is refused because of its own first write.
            found = self._read_lock(lease.key)
            if found is None or found.token != lease.token:
                return False
            tag = found.tag
        lease.tag = tag
        lease.written = started
        return True

    def _take_abandoned(self, lease: _Lease) -> bool:
        """Take a lock whose holder has died, or one that an outage kept this process from deleting."""
        found = self._read_lock(lease.key)
        if found is None:
            return False
        is_left_over = found.token.startswith(self._owner) and found.token not in self._in_use
        is_abandoned = is_left_over or found.age > LEASE_SECONDS
        return is_abandoned and self._claim(lease, IfMatch=found.tag)

    def _read_lock(self, key: str) -> _StoredLock | None:
        token = io.BytesIO()
        with _as_store_errors("NoSuchKey"):
            reply = self._prefix.download(key, token)
            return _StoredLock(token.getvalue(), reply["ETag"], time.time() - reply["LastModified"].timestamp())
        return None

    def _release(self, lease: _Lease) -> None:
        if lease.tag:
            with suppress(*s3.ERRORS):  # the work is done, and the lease will lapse
                self._prefix.client.delete_object(**self._prefix.at(lease.key), IfMatch=lease.tag)
        self._in_use.discard(lease.token)
