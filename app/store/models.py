"""Models and the names that point at them.

<id>.json           the model, which never changes
samples/<id>.json   its points for charts
names/names.json    every name, in one object: a move is one atomic write, on any file system
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.errors import ModelDamaged, ModelInUse, ModelNotFound, NameNotFound, StoreUnavailable
from app.ids import MODEL_ID, NAME, new_id
from app.store.backend import Backend
from app.store.listing import Listing
from core.errors import InvalidModel
from core.model import Model
from core.notices import listing
from core.sample import Sample

_NAMES = "names/names.json"
_NAME_TABLE = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class NewModel:
    """A model with its id, as the bytes to keep and to answer with."""

    id: str
    file: bytes
    view: bytes
    sample: bytes | None = None

    @classmethod
    def of(cls, model: Model, sample: BaseModel | None = None) -> Self:
        model_id = new_id("m")
        model = model.stamped(model_id, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
        points = sample.model_dump_json().encode() if sample else None
        return cls(model_id, model.dump(), model.view(sampled=sample is not None), points)


@dataclass(frozen=True)
class StoredModel:
    """A model's bytes as they are kept. Parsing a large one takes a while, so a worker may be the one to do it."""

    id: str
    file: bytes
    sample: bytes | None = None

    def model(self) -> Model:
        try:
            model = Model.read(self.file)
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
    """A `reference` is an id or a name. `version` is a new object after each deletion or move by this process."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.page = Listing(backend).page
        self.version = object()

    def add(self, new: NewModel, name: str | None = None) -> None:
        try:
            if new.sample:
                self._backend.write(f"samples/{new.id}.json", new.sample, durable=False)
            self._backend.write(f"{new.id}.json", new.file)
            if name:
                self.point(name, new.id)
        except (OSError, StoreUnavailable):
            with suppress(OSError, StoreUnavailable):  # a failed request should store nothing
                if not name or self.names().get(name) != new.id:
                    self._erase(new.id)
            raise

    def resolve(self, reference: str) -> str:
        """The id of a model that exists."""
        model_id = self._id_of(reference)
        while not self._backend.exists(f"{model_id}.json"):
            # The name may have moved, and its old model gone, between the two looks.
            model_id, tried = self._id_of(reference), model_id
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
        while (content := self._backend.read(f"{(model_id := self.resolve(reference))}.json")) is None:
            if model_id == reference or self._id_of(reference) == model_id:
                raise _not_found(reference)
        return StoredModel(model_id, content)

    def sample(self, model_id: str) -> bytes | None:
        return self._backend.read(f"samples/{model_id}.json")

    def has_sample(self, model_id: str) -> bool:
        return self._backend.exists(f"samples/{model_id}.json")

    def delete(self, reference: str) -> None:
        with self._changing():
            model_id = self.resolve(reference)
            if users := [name for name, named in self.names().items() if named == model_id]:
                raise ModelInUse(f"{model_id} is in use as {listing(users)}. Move or delete the name first.")
            self._erase(model_id)

    def names(self) -> dict[str, str]:
        content = self._backend.read(_NAMES)
        try:
            return {} if content is None else _NAME_TABLE.validate_json(content)
        except ValidationError as error:
            raise StoreUnavailable(f"The store's {_NAMES} is damaged. Restore it, or remove it.") from error

    def point(self, name: str, reference: str) -> str:
        with self._changing():
            model_id = self.resolve(reference)
            self._write_names(self.names() | {name: model_id})
        return model_id

    def drop_name(self, name: str) -> None:
        with self._changing():
            names = self.names()
            if names.pop(name, None) is None:
                raise NameNotFound(f"There is no name {listing([name])}. GET /names lists them.")
            self._write_names(names)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Deleting and naming exclude each other, so that a name never points to a deleted model."""
        with self._backend.lock("names/lock"):
            yield
            self.version = object()

    def _id_of(self, reference: str) -> str:
        """Only what has the form of an id ever becomes a key."""
        model_id = self.names().get(reference, "") if NAME.fullmatch(reference) else reference
        if not MODEL_ID.fullmatch(model_id):
            raise _not_found(reference)
        return model_id

    def _write_names(self, names: dict[str, str]) -> None:
        self._backend.write(_NAMES, orjson.dumps(names, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2))

    def _erase(self, model_id: str) -> None:
        self._backend.delete(f"samples/{model_id}.json")
        self._backend.delete(f"{model_id}.json")
