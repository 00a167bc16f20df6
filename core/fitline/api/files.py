"""The caller's own files: one to read, and one to write whole or not at all."""

import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from fitline.read.grid import File

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    return Path(path).expanduser()


def named_file(path: PathLike) -> File:
    """A model records the file's name as text, though on disk it may be any bytes."""
    path = as_path(path)
    return File(path, os.fsencode(path.name).decode(errors="replace"))


def with_hash(file: File) -> File:
    """A model records the hash of the file that it learned from."""
    with file.path.open("rb") as stream:
        return File(file.path, file.filename, hashlib.file_digest(stream, "sha256").hexdigest())


@contextmanager
def scratch_file(name: str) -> Iterator[Path]:
    """A path that only this user can read, and that is removed on exit."""
    with tempfile.TemporaryDirectory(prefix="fitline.") as folder:
        yield Path(folder, name)


@contextmanager
def replacing(destination: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `destination` only if nothing is raised.

    A destination that cannot be written fails on entry, before the work is done.
    """
    path = as_path(destination)
    if _is_stream(path):
        with path.open("ab") as stream, scratch_file("output") as draft:
            yield draft
            with draft.open("rb") as written:
                shutil.copyfileobj(written, stream)
        return

    path = path.resolve()  # a link keeps pointing at the file
    draft = path.with_name(f".fitline-{secrets.token_hex(8)}.part")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(destination)) from None
    try:
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device must stay what it is. So must a file behind /dev/stdout, to which a shell may be adding."""
    is_descriptor = path.parent.resolve() in (Path("/dev"), Path("/dev/fd").resolve())
    return path.exists() and (is_descriptor or not path.is_file())
