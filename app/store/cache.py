"""Models in memory, so that a prediction does not touch the store. Lives on the event loop, and so needs no lock.

A model never changes, so it is kept once, under its id. What can go stale is only which id a reference stands for.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, TypeVar

from app.errors import ModelNotFound, StoreUnavailable
from app.ids import canonical
from app.store.models import ModelStore
from app.threads import detach, on_store_thread
from fitline.model.file import Model

T = TypeVar("T")

# A reference in use is checked again in the background, well before requests would have to wait for the check.
RECHECK_SECONDS = 0.75
TRUST_SECONDS = 1.5
PATIENCE_SECONDS = 1.0  # with a slow store, before the model in hand is used

_BYTES_PER_MODEL = 32_000
_BYTES_PER_FILE_BYTE = 8


@dataclass(frozen=True, slots=True)
class Loaded:
    model: Model
    file: bytes  # as stored, so that an export or a worker needs no serialising

    @property
    def memory_bytes(self) -> int:
        """About its size in memory."""
        return _BYTES_PER_MODEL + _BYTES_PER_FILE_BYTE * len(self.file)


@dataclass(slots=True)
class _Pointer:
    """The id that a reference stood for, and when that was last known to be so."""

    model_id: str
    checked: float


class ModelCache:
    def __init__(self, store: ModelStore, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._bytes = 0
        self._models: OrderedDict[str, Loaded] = OrderedDict()  # by id, the least recently used first
        self._pointers: dict[str, _Pointer] = {}  # by reference
        self._checks: dict[str, asyncio.Task[str]] = {}
        self._loads: dict[str, asyncio.Task[Loaded]] = {}

    def get_if_current(self, reference: str) -> Model | None:
        """The model, if it is known to be current."""
        pointer = self._pointers.get(reference)
        if pointer is None:
            return None
        loaded = self._models.get(pointer.model_id)
        if loaded is None:
            return None
        age = monotonic() - pointer.checked
        if age > RECHECK_SECONDS:
            self._check(reference)
        return loaded.model if age < TRUST_SECONDS else None

    async def get(self, reference: str) -> Model:
        return self.get_if_current(reference) or (await self.loaded(reference)).model

    async def loaded(self, reference: str) -> Loaded:
        """The model with its file. While the store is away, the reference stands for what it last did."""
        reference = canonical(reference)
        model_id = await self._id_of(reference)
        try:
            return await self.by_id(model_id)
        except ModelNotFound:  # the name may have moved, and its old model gone, between the two looks
            self.note_change(reference, None)
            return await self.by_id(await self._id_of(reference))

    async def by_id(self, model_id: str) -> Loaded:
        """A model that is known to exist."""
        if loaded := self._models.get(model_id):
            self._models.move_to_end(model_id)
            return loaded
        return await asyncio.shield(_single_flight(self._loads, model_id, self._load))

    def note_change(self, reference: str, model_id: str | None) -> None:
        """A name has moved, or it or a model has gone. That holds from here on, whatever becomes of the store."""
        self._checks.pop(reference, None)  # one that is under way may have looked too early
        if model_id is None:
            self._pointers.pop(reference, None)
            self._forget(reference)
        else:
            self._pointers[reference] = _Pointer(model_id, monotonic())

    async def follow_other_processes(self) -> None:
        """Hear of their changes though no request comes, or an outage would bring back what they had replaced."""
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            if self._models:
                with suppress(StoreUnavailable, OSError):
                    await self.check_changed()

    async def check_changed(self) -> None:
        """Drop deleted models, and look again at each reference on which the store disagrees."""
        names = await on_store_thread(self._store.names)
        deleted = set(await on_store_thread(self._store.recently_deleted))
        for model_id in deleted:
            self._forget(model_id)
        checks = [
            self._check(reference)
            for reference, pointer in self._pointers.items()
            if pointer.model_id in deleted or names.get(reference, reference) != pointer.model_id
        ]
        if checks:
            await asyncio.wait(checks)

    async def _id_of(self, reference: str) -> str:
        if self.get_if_current(reference):
            return self._pointers[reference].model_id
        pointer = self._pointers.get(reference)
        has_fallback = pointer is not None and pointer.model_id in self._models
        check = self._check(reference)
        await asyncio.wait([check], timeout=PATIENCE_SECONDS if has_fallback else None)
        pointer = self._pointers.get(reference)
        if pointer and not check.done():
            pointer.checked = monotonic()
            return pointer.model_id
        return await asyncio.shield(check)

    def _check(self, reference: str) -> asyncio.Task[str]:
        return _single_flight(self._checks, reference, self._resolve)

    async def _resolve(self, reference: str) -> str:
        started = monotonic()
        try:
            model_id = await on_store_thread(self._store.resolve, reference)
        except ModelNotFound:
            if self._is_latest_check(reference):
                self.note_change(reference, None)
            raise
        except StoreUnavailable:
            if reference not in self._pointers:
                raise
            model_id = self._pointers[reference].model_id
            started = monotonic()
        if self._is_latest_check(reference):
            self._pointers[reference] = _Pointer(model_id, started)
        if model_id in self._models:
            self._models.move_to_end(model_id)
        return model_id

    def _is_latest_check(self, reference: str) -> bool:
        return self._checks.get(reference) is asyncio.current_task()

    async def _load(self, model_id: str) -> Loaded:
        loaded = Loaded(*await on_store_thread(self._store.load, model_id))
        self._models[model_id] = loaded
        self._bytes += loaded.memory_bytes
        self._evict()
        return loaded

    def _evict(self) -> None:
        """The largest is not counted, or one that outweighs the cache would push out the others, and they it."""
        largest = self._largest()
        while self._bytes - self._models[largest].memory_bytes > self._max_bytes:
            oldest = next(iter(self._models))
            self._forget(oldest)
            if oldest == largest:
                largest = self._largest()

    def _largest(self) -> str:
        return max(self._models, key=lambda model_id: self._models[model_id].memory_bytes)

    def _forget(self, model_id: str) -> None:
        if loaded := self._models.pop(model_id, None):
            self._bytes -= loaded.memory_bytes
            self._pointers.pop(model_id, None)


def _single_flight(
    under_way: dict[str, asyncio.Task[T]], key: str, work: Callable[[str], Coroutine[Any, Any, T]]
) -> asyncio.Task[T]:
    """One task for all who ask for `key` until it ends."""

    def end(task: asyncio.Task[T]) -> None:
        if under_way.get(key) is task:
            del under_way[key]
        if not task.cancelled():
            task.exception()  # or asyncio would log it when nobody stayed to hear

    if key not in under_way:
        under_way[key] = detach(work(key))
        under_way[key].add_done_callback(end)
    return under_way[key]
