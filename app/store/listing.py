"""The stored models, a page at a time."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from pydantic import AliasPath, BaseModel, Field, ValidationError

from app.ids import MODEL_ID
from app.store.backend import Backend


class Summary(BaseModel, frozen=True):
    id: str = Field(description="The model's id.")
    family: str = Field(description="`linear`, `logistic`, `huber` or `poisson`.")
    target: str = Field(description="What it predicts.")
    created_at: str = Field(description="When it was stored, in UTC.")
    solver: str = Field(validation_alias=AliasPath("fit", "solver"), description="How it was fitted.")
    filename: str | None = Field(
        default=None, validation_alias=AliasPath("source", "filename"), description="The file that it learned from."
    )


class Listing:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._summary = lru_cache(maxsize=1024)(self._read_summary)

    def page(self, limit: int, before: str | None = None) -> tuple[list[Summary], str | None]:
        """The newest models older than `before`, and where the next page starts. Damaged files are passed over."""
        stems = (name[:-5] for name in self._backend.names_in("") if name.endswith(".json"))
        ids = sorted((stem for stem in stems if before is None or stem < before), reverse=True)
        found = list(islice(self._summaries(ids), limit + 1))
        return found[:limit], found[limit - 1].id if len(found) > limit else None

    def _summaries(self, ids: list[str]) -> Iterator[Summary]:
        for model_id in filter(MODEL_ID.fullmatch, ids):
            with suppress(ValidationError):
                if (summary := self._summary(model_id)).id == model_id:
                    yield summary

    def _read_summary(self, model_id: str) -> Summary:
        return Summary.model_validate_json(self._backend.read(f"{model_id}.json") or b"")
