"""The executor for tables larger than memory: blocks go to files, and are mapped back for as long as a visit lasts."""

import operator
import os
import pickle
import secrets
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import pyarrow as pa

from fitline.executors.blocks import Blocks, Stream, Threads, in_turn

T = TypeVar("T")
U = TypeVar("U")

_ALIGNMENT = 64  # a cache line, and the widest vector
_LARGE = 2**14  # a smaller array is copied, so that a summary which holds one does not keep a file mapped


class Spilling:
    """Threads over memory until `is_full()` first says so. Every block made from then on goes to a file in `folder`."""

    def __init__(self, folder: Path, is_full: Callable[[], bool], threads: Threads | None = None) -> None:
        self._folder = folder
        self._is_full = is_full
        self._threads = threads or Threads()
        self.spilled = False

    def load(self, tasks: Iterable[Callable[[], T]]) -> Blocks[T]:
        return _Blocks(self, self._threads.load(partial(self._run, task) for task in tasks))

    def read(self, streams: Sequence[Stream[T]], progress: Callable[[float], None]) -> Blocks[T]:
        return self.load(in_turn(streams, progress))

    def _run(self, task: Callable[[], T]) -> "_Slot[T]":
        return self.keep(task(), {})

    def keep(self, block: T, mapped: "_Mapped") -> "_Slot[T]":
        """The block in memory, or on disk. `mapped` holds the files of the block that it was made from."""
        if self.spilled or self._is_full():
            self.spilled = True
            return _OnDisk(_write(block, _File(self._folder), mapped))
        return _InMemory(block)


class _File:
    """Deleted with the last block that has a part in it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{secrets.token_hex(8)}.block"
        weakref.finalize(self, _remove, self.path)

    def map(self) -> pa.Buffer:
        # Unlike Python's own, Arrow's mapping outlives its descriptor, of which a process has few.
        with pa.memory_map(str(self.path)) as file:
            return file.read_buffer()


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that is still mapped; it then goes with the folder
        path.unlink()


class _Extent(NamedTuple):
    """A stretch of a file, in bytes."""

    file: _File
    start: int
    size: int


_Mapped: TypeAlias = dict[_File, pa.Buffer]


@dataclass(frozen=True, slots=True)
class _InMemory(Generic[T]):
    block: T

    def open(self) -> tuple[T, _Mapped]:
        return self.block, {}


@dataclass(frozen=True)
class _OnDisk(Generic[T]):
    extents: list[_Extent]  # the block's pickle, then its large arrays

    def open(self) -> tuple[T, _Mapped]:
        """The arrays are read-only views of the files: nothing is copied, and only what is touched is read."""
        mapped = {file: file.map() for file in {extent.file for extent in self.extents}}
        pickled, *arrays = (mapped[file].slice(start, size) for file, start, size in self.extents)
        return pickle.loads(pickled, buffers=arrays), mapped


_Slot: TypeAlias = _InMemory[T] | _OnDisk[T]


def _write(block: object, file: _File, mapped: _Mapped) -> list[_Extent]:
    """An array that the block took over from a `mapped` one stays where it is."""
    arrays: list[pa.Buffer] = []

    def is_small(array: pickle.PickleBuffer) -> bool:
        """A small array stays in the pickle, and a large one is set aside."""
        if array.raw().nbytes < _LARGE:
            return True
        arrays.append(pa.py_buffer(array.raw()))
        return False

    pickled = pickle.dumps(block, protocol=5, buffer_callback=is_small)
    extents = []
    with file.path.open("xb") as stream:
        for part in pa.py_buffer(pickled), *arrays:
            extent = _within(mapped, part)
            if extent is None:
                padding = -stream.tell() % _ALIGNMENT
                start = stream.seek(padding, os.SEEK_CUR)
                extent = _Extent(file, start, part.size)
                stream.write(part)
            extents.append(extent)
    return extents


def _within(mapped: _Mapped, part: pa.Buffer) -> _Extent | None:
    """Where the part already is on disk, if it is a view of a mapped file."""
    for file, whole in mapped.items():
        start = part.address - whole.address
        if 0 <= start < whole.size:
            return _Extent(file, start, part.size)
    return None


class _Blocks(Blocks[T]):
    def __init__(self, executor: Spilling, slots: Blocks[_Slot[T]]) -> None:
        self._executor = executor
        self._slots = slots

    @property
    def executor(self) -> Spilling:
        return self._executor

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, index: int) -> T:
        return self._slots[index].open()[0]

    def only(self, indices: Sequence[int]) -> Blocks[T]:
        return _Blocks(self._executor, self._slots.only(indices))

    def map(self, function: Callable[[T], U], *, release: bool = False) -> Blocks[U]:
        def derive(slot: _Slot[T]) -> _Slot[U]:
            block, mapped = slot.open()
            return self._executor.keep(function(block), mapped)

        return _Blocks(self._executor, self._slots.map(derive, release=release))

    def gather(self, function: Callable[[T], U]) -> list[U]:
        return self._slots.gather(lambda slot: function(slot.open()[0]))

    def reduce(self, function: Callable[[T], U], combine: Callable[[U, U], U] = operator.add) -> U:
        return self._slots.reduce(lambda slot: function(slot.open()[0]), combine)
