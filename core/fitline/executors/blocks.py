"""A data set is blocks of rows that can be replayed. Where they live and who visits them is the executor's affair.

Functions given to these methods may run in another thread or on another machine: they must not change the block or
anything outside it, and should close over small things only.
"""

import operator
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache, partial, reduce
from itertools import chain, islice
from typing import Generic, Protocol, TypeAlias, TypeVar

from fitline.executors.processors import usable_cores

T = TypeVar("T")
U = TypeVar("U")
T_co = TypeVar("T_co", covariant=True)

# Opens a stretch of a table, and yields a task for each of its blocks with the share of the stretch read so far.
Stream: TypeAlias = Callable[[], Iterable[tuple[Callable[[], T], float]]]


class Blocks(Protocol[T_co]):
    @property
    def executor(self) -> "Executor": ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> T_co:
        """One block, brought to this process: for sequential solvers, previews and error messages."""

    def only(self, indices: Sequence[int]) -> "Blocks[T_co]":
        """Some of the blocks, left where they are. The indices rise."""

    def map(self, function: Callable[[T_co], U], *, release: bool = False) -> "Blocks[U]":
        """New blocks, computed once and kept. With `release`, each old block is freed as it is replaced."""

    def gather(self, function: Callable[[T_co], U]) -> list[U]:
        """One small result per block, in block order."""

    def reduce(self, function: Callable[[T_co], U], combine: Callable[[U, U], U] = operator.add) -> U:
        """The results combined in block order, so that rounding does not depend on timing."""


class Executor(Protocol):
    def load(self, tasks: Iterable[Callable[[], T]]) -> Blocks[T]:
        """One block per task. Tasks are drawn lazily, so each may hold a chunk of a stream."""

    def read(self, streams: Sequence[Stream[T]], progress: Callable[[float], None]) -> Blocks[T]:
        """The blocks of all streams, in order. A stream is opened on the machine that is to keep its blocks."""


def add_each(left: list[T], right: list[T]) -> list[T]:
    """Combines blocks' results that are lists of sums."""
    return list(map(operator.add, left, right))


CORES = usable_cores()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, thread_name_prefix="blocks")


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child would wait for ever on its parent's threads


def in_order(tasks: Iterable[Callable[[], T]], ahead: int = 2 * CORES) -> Iterator[T]:
    """Run tasks on every core and yield their results in order, starting only so many `ahead`."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if len(first) < 2:  # a hand-over to a thread would cost more than a small table's work
        yield from (task() for task in first)
        return
    running: deque[Future[T]] = deque()
    try:
        for task in chain(first, tasks):
            running.append(_pool().submit(copy_context().run, task))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        wait([future for future in running if not future.cancel()])  # so that nothing writes after its task has failed


def in_turn(streams: Sequence[Stream[T]], progress: Callable[[float], None]) -> Iterator[Callable[[], T]]:
    """The tasks of one stream after another."""
    for done, stream in enumerate(streams):
        for task, share in stream():
            progress((done + share) / len(streams))
            yield task


class Threads:
    """Blocks in this process, visited by one thread a core."""

    def __init__(self, ahead: int = 2 * CORES) -> None:
        self.ahead = min(ahead, 2 * CORES)  # each block that is being worked on takes memory of its own

    def load(self, tasks: Iterable[Callable[[], T]]) -> Blocks[T]:
        return LocalBlocks(self, list(in_order(tasks, self.ahead)))

    def read(self, streams: Sequence[Stream[T]], progress: Callable[[float], None]) -> Blocks[T]:
        return self.load(in_turn(streams, progress))


class LocalBlocks(Generic[T]):
    """The `Blocks` of `Threads`: a list in memory."""

    def __init__(self, executor: Threads, blocks: list[T]) -> None:
        self.executor = executor
        self._blocks = blocks

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, index: int) -> T:
        return self._blocks[index]

    def only(self, indices: Sequence[int]) -> Blocks[T]:
        return LocalBlocks(self.executor, [self._blocks[index] for index in indices])

    def map(self, function: Callable[[T], U], *, release: bool = False) -> Blocks[U]:
        blocks = (self._blocks.pop(0) for _ in range(len(self))) if release else self._blocks
        return self.executor.load(partial(function, block) for block in blocks)

    def gather(self, function: Callable[[T], U]) -> list[U]:
        return list(self._visit(function))

    def reduce(self, function: Callable[[T], U], combine: Callable[[U, U], U] = operator.add) -> U:
        if len(self._blocks) == 1:
            return function(self._blocks[0])
        return reduce(combine, self._visit(function))

    def _visit(self, function: Callable[[T], U]) -> Iterator[U]:
        return in_order((partial(function, block) for block in self._blocks), self.executor.ahead)
