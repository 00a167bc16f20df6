"""Ways off the event loop, and of waiting on it."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Apart from asyncio's own threads, so that a store that hangs holds up no upload and no large prediction.
_store_threads = ThreadPoolExecutor(32, thread_name_prefix="store")
_detached: set[asyncio.Task[Any]] = set()


def on_store_thread(function: Callable[[*Arguments], T], *arguments: *Arguments) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(_store_threads, function, *arguments)


async def finishes_within(work: asyncio.Future[Any], seconds: float | None) -> bool:
    """Wait so long for `work`, which goes on either way."""
    done, _ = await asyncio.wait([work], timeout=seconds)
    return bool(done)


def detach(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that nobody need wait for. asyncio itself holds tasks only weakly."""
    task = asyncio.create_task(work)
    _detached.add(task)
    task.add_done_callback(_detached.discard)
    return task
