"""Models and the names that point at them.

<id>.json           the model, which never changes
samples/<id>.json   its points for charts
names/deleted.json  the ids last deleted, for processes that hold those models in memory
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.errors import (
    ModelDamaged,
    ModelInUse,
    ModelNotFound,
    ModelTooNew,
    NameMoved,
    NoPreviousModel,
    StoreUnavailable,
)
from app.ids import MODEL_ID, canonical, is_name, new_id
from app.store.backend import Backend
from app.store.listing import Listing
from app.store.names import NameTable, expect, no_such_name
from fitline.errors import InvalidModel, NewerFormat
from fitline.model.file import Model
from fitline.model.retraining import Promotion
from fitline.model.sample import Sample
from fitline.notices import listing

_DELETED = "names/deleted.json"
_DELETIONS_KEPT = 200
_LOCK = "names/lock"  # deleting and naming exclude each other, so that a name never points to a deleted model
_IDS = TypeAdapter(list[str])


@dataclass(frozen=True)
class NewModel:
    """A model with its id, as the bytes to keep and to answer with."""

    id: str
    file: bytes
    view: bytes
    sample: bytes | None = None
    previous: str | None = None
    promotion: Promotion | None = None  # with one, it takes a name only from `previous`
    only_from: str | None = None  # as for `ModelStore.point`

    @classmethod
    def of(cls, model: Model, sample: BaseModel | None = None, promotion: Promotion | None = None) -> Self:
        model_id = new_id("m")
        model = model.stamped(model_id)
        points = sample.model_dump_json().encode() if sample else None
        return cls(model_id, model.dump(), model.view(sampled=sample is not None), points, model.previous, promotion)

    def name_to_take(self, asked: str | None) -> str | None:
        if self.promotion is None:
            return asked
        return self.promotion.name if self.promotion.promoted else None

    @property
    def takes_name_from(self) -> str | None:
        return self.previous if self.promotion else self.only_from

    def overtaken(self, name: str, by: NameMoved) -> Self:
        """It was to have the name, but from a model that no longer has it."""
        reason = by.detail
        if self.promotion:
            reason = f"{self.promotion.reason} But {reason[0].lower()}{reason[1:]}"
        return replace(self, promotion=Promotion(promoted=False, reason=reason, name=name))


@dataclass(frozen=True)
class StoredModel:
    """A model's bytes as they are kept. Parsing a large one takes a while, so a worker may be the one to do it."""

    id: str
    file: bytes
    sample: bytes | None = None

    def model(self) -> Model:
        try:
            model = Model.read(self.file)
        except NewerFormat as error:
            raise ModelTooNew(f"A newer fitline wrote {self.id}. Upgrade this server to use it.") from error
        except InvalidModel as error:
            raise _damaged(self.id) from error
        if model.id != self.id:
            raise _damaged(self.id)
        return model

    def points(self) -> Sample | None:
        """A sample is not written durably. One that a crash cut short costs only the charts that need it."""
        with suppress(ValidationError):
            return Sample.model_validate_json(self.sample or b"")
        return None


def _not_found(reference: str) -> ModelNotFound:
    return ModelNotFound(f"No model has the id or name {listing([reference])}. GET /models and /names list them.")


def _damaged(model_id: str) -> ModelDamaged:
    return ModelDamaged(f"The stored file of {model_id} is damaged. Restore it from a copy, or delete the model.")


class ModelStore:
    """A `reference` is an id or a name. `on_change` hears each one that this process moves or deletes."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._name_table = NameTable(backend)
        self.page = Listing(backend).page
        self.on_change: Callable[[str, str | None], object] = lambda reference, model_id: None

    def add(self, new: NewModel, name: str | None = None) -> NewModel:
        """The model as it was stored, whose `promotion` says so if someone else has moved the name.

        It comes before its sample, so that a crash leaves no training rows that nothing leads to.
        """
        name = new.name_to_take(name)
        try:
            self._backend.write(f"{new.id}.json", new.file)
            if new.sample:
                self._backend.write(f"samples/{new.id}.json", new.sample, durable=False)
            if name:
                self.point(name, new.id, only_from=new.takes_name_from)
        except NameMoved as moved:
            assert name
            return new.overtaken(name, moved)
        except (OSError, StoreUnavailable):
            with suppress(OSError, StoreUnavailable):
                if name and self.names().get(name) == new.id:  # only the store's reply was lost
                    self.on_change(name, new.id)
                    return new
                self._erase(new.id)  # a failed request should store nothing
            raise
        return new

    def exists(self, model_id: str) -> bool:
        return self._backend.exists(f"{model_id}.json")

    def remove_orphaned_samples(self) -> None:
        samples = self._backend.names_in("samples/")  # first, since a sample is written after its model
        models = set(self._backend.names_in("")) if samples else set()
        for name in samples:
            if name not in models and MODEL_ID.fullmatch(name.removesuffix(".json")):
                self._backend.delete(f"samples/{name}")

    def resolve(self, reference: str) -> str:
        """The id of a model that exists."""
        model_id = self._id_of(reference)
        while not self.exists(model_id):
            # The name may have moved, and its old model gone, between the two looks.
            tried = model_id
            model_id = self._id_of(reference)
            if model_id == tried:
                raise _not_found(reference)
        return model_id

    def load(self, reference: str) -> tuple[Model, bytes]:
        """The model and its file."""
        stored = self._read(reference)
        return stored.model(), stored.file

    def fetch(self, reference: str) -> StoredModel:
        """The model with its sample, both unparsed."""
        stored = self._read(reference)
        return replace(stored, sample=self.sample(stored.id))

    def _read(self, reference: str) -> StoredModel:
        while True:
            model_id = self.resolve(reference)
            content = self._backend.read(f"{model_id}.json")
            if content is not None:
                return StoredModel(model_id, content)
            name_has_moved = model_id != reference and self._id_of(reference) != model_id
            if not name_has_moved:
                raise _not_found(reference)

    def sample(self, model_id: str) -> bytes | None:
        return self._backend.read(f"samples/{model_id}.json")

    def has_sample(self, model_id: str) -> bool:
        return self._backend.exists(f"samples/{model_id}.json")

    def delete(self, reference: str, with_names: Collection[str] = ()) -> None:
        """Those of `with_names` that point to it go with it. Any other name that does keeps it."""
        with self._backend.lock(_LOCK):
            model_id = self.resolve(reference)
            names = self.names()
            own = [name for name, named_id in names.items() if named_id == model_id]
            if keeping := [name for name in own if name not in with_names]:
                raise ModelInUse(f"{model_id} is in use as {listing(keeping)}. Move or delete the name first.")
            self._erase_with_names(model_id, own, names)
            self.on_change(model_id, None)
            with suppress(OSError, StoreUnavailable):  # the model is gone, as others will find when they next use it
                deleted = [*self.recently_deleted(), model_id][-_DELETIONS_KEPT:]
                self._backend.write(_DELETED, orjson.dumps(deleted), durable=False)

    def _erase_with_names(self, model_id: str, own: list[str], names: dict[str, str]) -> None:
        """The names go first, so that none ever points to nothing, and come back if the model stays."""
        for name in own:
            self._name_table.note_was_named(model_id, name)
        if own:
            self._name_table.write({name: named_id for name, named_id in names.items() if name not in own})
        try:
            self._erase(model_id)
        except (OSError, StoreUnavailable):
            if own and self.exists(model_id):
                self._name_table.write(names)
            raise
        for name in own:
            self.on_change(name, None)

    def recently_deleted(self) -> list[str]:
        with suppress(ValidationError):
            return _IDS.validate_json(self._backend.read(_DELETED) or b"[]")
        return []

    def names(self) -> dict[str, str]:
        return self._name_table.read()

    def point(self, name: str, reference: str, only_from: str | None = None, replaces: str | None = None) -> str:
        """Make or move a name, and return the id that it then has.

        `only_from` is the id that it must have now, or empty if it must be free. The model gives up `replaces`.
        """
        with self._backend.lock(_LOCK):
            model_id = self.resolve(reference)
            names = self.names()
            expect(names, name, only_from)
            if replaces and replaces != name:
                expect(names, replaces, model_id)
                self._name_table.note_was_named(names.pop(replaces), replaces)
            if name in names:
                self._name_table.note_was_named(names[name], name)
            self._name_table.write(names | {name: model_id})
            self.on_change(name, model_id)
            if replaces and replaces != name:
                self.on_change(replaces, None)
        return model_id

    def roll_back(self, name: str) -> str:
        """Move a name to the model that its own was retrained from, and return that id."""
        if name not in self.names():
            raise no_such_name(name)
        model, _ = self.load(name)
        advice = "Point the name at a model with PUT."
        if model.previous is None:
            raise NoPreviousModel(f"The model of {listing([name])} was not retrained from another. {advice}")
        try:
            return self.point(name, model.previous, only_from=model.id)
        except ModelNotFound:
            gone = listing([model.previous])
            raise NoPreviousModel(f"The previous model, {gone}, is not in this store. {advice}") from None

    def drop_name(self, name: str, only_from: str | None = None) -> None:
        name = canonical(name)
        with self._backend.lock(_LOCK):
            names = self.names()
            if name not in names:
                raise no_such_name(name)
            expect(names, name, only_from)
            self._name_table.note_was_named(names.pop(name), name)
            self._name_table.write(names)
            self.on_change(name, None)

    def _id_of(self, reference: str) -> str:
        """Only what has the form of an id ever becomes a key."""
        name = canonical(reference)
        model_id = self.names().get(name, "") if is_name(name) else reference
        if not MODEL_ID.fullmatch(model_id):
            raise _not_found(reference)
        return model_id

    def _erase(self, model_id: str) -> None:
        self._backend.delete(f"samples/{model_id}.json")
        self._backend.delete(f"{model_id}.json")
