"""Models in memory, so that a prediction does not touch the store. Lives on the event loop, and so needs no lock."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass
from time import monotonic

from app.errors import StoreUnavailable
from app.store.models import ModelStore
from app.threads import on_store_thread
from core.model import Model

# An entry in use is checked again in the background, well before requests would have to wait for the check.
RECHECK_SECONDS = 0.75
TRUST_SECONDS = 1.5
PATIENCE_SECONDS = 1.0  # with a slow store, before the model in hand is used


@dataclass(slots=True)
class _Entry:
    model: Model
    weight: int
    version: object  # the store's, when this was checked
    checked: float = 0


class ModelCache:
    def __init__(self, store: ModelStore, max_bytes: int) -> None:
        self._store, self._max_bytes, self._bytes = store, max_bytes, 0
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._checks: dict[tuple[str, object], asyncio.Future[_Entry]] = {}

    def at_hand(self, reference: str) -> Model | None:
        """The model, if it is known to be current."""
        entry = self._entries.get(reference)
        if entry is None or entry.version is not self._store.version:
            return None
        age = monotonic() - entry.checked
        if age > RECHECK_SECONDS:
            self._check(reference)
        return entry.model if age < TRUST_SECONDS else None

    async def get(self, reference: str) -> Model:
        if model := self.at_hand(reference):
            return model
        entry, check = self._entries.get(reference), self._check(reference)
        unchanged_here = entry is not None and entry.version is self._store.version
        await asyncio.wait([check], timeout=PATIENCE_SECONDS if unchanged_here else None)
        if entry and not check.done():
            entry.checked = monotonic()
            return entry.model
        return check.result().model

    def _check(self, reference: str) -> asyncio.Future[_Entry]:
        """One look at the store, shared by all who ask meanwhile."""
        key = reference, self._store.version
        if key not in self._checks:
            check = self._checks[key] = on_store_thread(self._look, *key, self._entries.get(reference))
            check.add_done_callback(lambda _: self._settle(key))
        return self._checks[key]

    def _look(self, reference: str, version: object, known: _Entry | None) -> _Entry:
        started = monotonic()
        try:
            if known is None or self._store.resolve(reference) != known.model.id:
                model, content = self._store.load(reference)
                return _Entry(model, 32_000 + 8 * len(content), version, started)  # about its size as Python objects
        except StoreUnavailable:
            if known is None:
                raise
            started = monotonic()
        return _Entry(known.model, known.weight, version, started)

    def _settle(self, key: tuple[str, object]) -> None:
        check, (reference, _) = self._checks.pop(key), key
        if old := self._entries.pop(reference, None):
            self._bytes -= old.weight
        if check.exception() is None:
            self._entries[reference] = check.result()
            self._bytes += check.result().weight
        while self._bytes > self._max_bytes and len(self._entries) > 1:
            self._bytes -= self._entries.popitem(last=False)[1].weight
