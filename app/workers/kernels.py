"""Compile the solvers' kernels ahead of the first training that needs them."""

import asyncio
import os
import socket
import sys
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import fitline
from app.workers.process import Worker
from fitline.errors import FitlineError
from fitline.workflows.progress import Progress, ignore_progress

_LIBRARY = Path(fitline.__file__).parent
DELAY_SECONDS = 2  # the first requests and the first worker have the cores until then


def _marker() -> Path:
    """A file in numba's cache that says it is full. Asking numba itself would cost every start a second and 90 MB."""
    sources = (path.read_bytes() for path in sorted(_LIBRARY.rglob("*.py")))
    kernel_sources = [source for source in sources if b"@kernel" in source]
    toolchain = f"{socket.gethostname()} {sys.version} {version('numba')}".encode()
    built_from = b"".join([toolchain, *kernel_sources])
    folder = os.environ.get("NUMBA_CACHE_DIR") or _LIBRARY / "__pycache__"
    return Path(folder, f"kernels-{zlib.crc32(built_from):08x}.warm")


class Compile:
    folder = None

    def __call__(self, progress: Progress = ignore_progress) -> None:
        import fitline.curves.kernels  # noqa: F401  (importing them compiles them)
        from fitline.solvers.kernels import warm

        warm()
        with suppress(OSError):  # a read-only installation; numba then has its cache in the user's own folder
            marker = _marker()
            marker.parent.mkdir(exist_ok=True)
            marker.touch()


async def compile_if_cold() -> None:
    """In a worker of its own, which then ends, so that the warm one stays free and small."""
    await asyncio.sleep(DELAY_SECONDS)
    if (await asyncio.to_thread(_marker)).exists():
        return
    worker = Worker()
    worker.run_only_when_idle()
    try:
        with suppress(FitlineError):  # the first training that needs a kernel will compile it, or say why it cannot
            await worker.warmed_up()
            await worker.run(Compile(), ignore_progress)
    finally:
        worker.stop()
