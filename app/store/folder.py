"""The store as a folder, which several processes or machines may share. Only their user may read it."""

import errno
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from app import scratch
from app.errors import StoreUnavailable
from app.ids import MODEL_ID
from app.store.backend import LOCK_WAIT_SECONDS

_PRIVATE_FILE, _PRIVATE_FOLDER = 0o600, 0o700
_SUBFOLDERS = ("samples", "jobs", "names")
_DRAFT_SECONDS = 3600  # an older draft has lost its writer
_UNREACHABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EIO, errno.ESTALE, errno.ENOTDIR)


@contextmanager
def _as_store_errors() -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise StoreUnavailable("The store is locked by another process. Try again shortly.") from error
    except OSError as error:
        if error.errno not in _UNREACHABLE:
            raise
        raise StoreUnavailable(f"The store's folder cannot be used: {error.strerror}.") from error


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._root.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
        scratch.sweep(self._root)
        _remove_old_drafts(self._root)
        _make_private(self._root)

    @_as_store_errors()
    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    @_as_store_errors()
    def read_start(self, key: str, size: int) -> bytes | None:
        try:
            with (self._root / key).open("rb") as file:
                return file.read(size)
        except FileNotFoundError:
            return None

    @_as_store_errors()
    def read_end(self, key: str, size: int) -> bytes | None:
        try:
            with (self._root / key).open("rb") as file:
                length = file.seek(0, os.SEEK_END)
                file.seek(max(length - size, 0))
                return file.read()
        except FileNotFoundError:
            return None

    @_as_store_errors()
    def exists(self, key: str) -> bool:
        return (self._root / key).exists()

    @_as_store_errors()
    def write(self, key: str, content: bytes, *, durable: bool = True) -> None:
        path = self._root / key
        draft = self._root / f"{scratch.own_prefix()}{secrets.token_hex(8)}.tmp"
        path.parent.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=partial(os.open, mode=_PRIVATE_FILE)) as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        if durable:
            _flush_entries(path.parent)

    @_as_store_errors()
    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    @_as_store_errors()
    def names_in(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError):
            return os.listdir(self._root / folder)  # noqa: PTH208 - five times quicker than making Paths
        return []

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        path = self._root / key
        with _as_store_errors():
            path.parent.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
            with FileLock(path, timeout=LOCK_WAIT_SECONDS, mode=_PRIVATE_FILE, poll_interval=0.002):
                yield


def _remove_old_drafts(root: Path) -> None:
    """Those of other hosts too: a container that is replaced comes back under another name."""
    for draft in root.glob("fitline-*.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _DRAFT_SECONDS:
                draft.unlink()


def _make_private(root: Path) -> None:
    """Close what was copied in with wider modes. The root may hold other things, so it is left as it is."""
    paths = [path for path in root.glob("m_*.json") if MODEL_ID.fullmatch(path.stem)]
    for name in _SUBFOLDERS:
        paths += [root / name, *root.glob(f"{name}/*.json")]
    for path in paths:
        with suppress(OSError):  # absent, read-only, or another user's
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & (stat.S_IRWXG | stat.S_IRWXO):
                path.chmod(mode & stat.S_IRWXU)


def _flush_entries(folder: Path) -> None:
    """A rename is durable only once its folder is. Windows cannot open a folder, and journals renames itself."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
