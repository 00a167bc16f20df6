"""The one measure of memory: a worker spills by it, and the server stops a worker by it."""

import psutil


def private_bytes(process: psutil.Process) -> int:
    """Mapped files are left out where the system tells them apart: it can drop those pages at any time."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
