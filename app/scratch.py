"""Temporary files carry their owner's host and process id, so that a later server can clear up after a killed one."""

import os
import re
import shutil
import socket
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import psutil

_HOST = f"fitline-{zlib.crc32(socket.gethostname().encode()):08x}"
_OWNED = re.compile(rf"{_HOST}-(\d+)-")


def own_prefix() -> str:
    return f"{_HOST}-{os.getpid()}-"


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix=own_prefix()))


def remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)  # a worker may be deleting its spill files too
        else:
            path.unlink()


def sweep(folder: Path) -> None:
    """Remove what dead processes of this host left in `folder`. Call it before this process puts anything there."""
    for path in folder.glob(f"{_HOST}-*"):
        owner = _OWNED.match(path.name)
        if owner and _has_died(int(owner[1])):
            remove(path)


def _has_died(pid: int) -> bool:
    """A restarted container's server has its predecessor's process id."""
    return pid == os.getpid() or not psutil.pid_exists(pid)
