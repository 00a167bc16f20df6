"""The table of names, and the marks by which a job can tell that its model has had one. `models.py` locks changes.

names/names.json    every name, in one object: a move is one atomic write, on any file system
names/<id>.awaited  the name that a job is about to move to its model
"""

import orjson
from pydantic import TypeAdapter, ValidationError

from app.errors import NameMoved, NameNotFound, StoreUnavailable
from app.ids import new_id
from app.store.backend import Backend
from fitline.notices import listing

_NAMES = "names/names.json"
_IDS_BY_NAME = TypeAdapter(dict[str, str])


def no_such_name(name: str) -> NameNotFound:
    return NameNotFound(f"There is no name {listing([name])}. GET /names lists them.")


def expect(names: dict[str, str], name: str, model_id: str | None) -> None:
    """That the name has this id, or is free if the id is empty. None expects nothing."""
    if model_id is not None and names.get(name, "") != model_id:
        raise NameMoved(f"Someone else moved or deleted the name {listing([name])} meanwhile, and that stands.")


def _awaited(model_id: str) -> str:
    return f"names/{model_id}.awaited"


class NameTable:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def read(self) -> dict[str, str]:
        content = self._backend.read(_NAMES)
        try:
            return {} if content is None else _IDS_BY_NAME.validate_json(content)
        except ValidationError as error:
            raise StoreUnavailable(f"The store's {_NAMES} is damaged. Restore it, or remove it.") from error

    def write(self, names: dict[str, str]) -> None:
        self._backend.write(_NAMES, orjson.dumps(names, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2))

    def await_name(self, model_id: str, name: str) -> None:
        """Leave a mark, by which `has_had_name` can answer even if this process dies and the name moves again."""
        self._backend.write(_awaited(model_id), name.encode())

    def has_had_name(self, model_id: str, name: str) -> bool:
        """Whether the name that the model awaited has ever pointed to it."""
        # In this order, since the mark goes before the name moves on.
        return self.read().get(name) == model_id or not self._backend.exists(_awaited(model_id))

    def note_was_named(self, model_id: str, name: str) -> None:
        """Before a name leaves a model."""
        if self._backend.read(_awaited(model_id)) == name.encode():
            self.stop_awaiting(model_id)

    def stop_awaiting(self, model_id: str) -> None:
        self._backend.delete(_awaited(model_id))

    def expire_awaited(self, seconds: float) -> None:
        """Remove old marks, which jobs that failed have left."""
        oldest = new_id("m", seconds_ago=seconds)
        for file_name in self._backend.names_in("names/"):
            if file_name.endswith(".awaited") and file_name < oldest:
                self._backend.delete(f"names/{file_name}")
