"""The stored models, a page at a time. Of each file, only the end and what its summary needs are read."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic import AliasPath, BaseModel, Field, field_validator
from pydantic_core import from_json

from app.ids import MODEL_ID
from app.store.backend import Backend
from fitline.families.family import HeadlineScore

FIRST_READ_BYTES = 2**14  # enough for a model of some dozens of terms
END_BYTES = 64
_GROWTH = 4  # of each further read
_readers = ThreadPoolExecutor(16, thread_name_prefix="listing")  # on a bucket, the time goes on round trips


def _of_fit(name: str, description: str) -> Any:
    return Field(default=None, validation_alias=AliasPath("fit", name), description=description)


class Headline(BaseModel, frozen=True):
    """The score by which a model is compared with a guess. Lower is better."""

    name: HeadlineScore = Field(description="Which score it is.")
    value: float | None = Field(description="The model's.")
    baseline: float | None = Field(description="That of a guess that uses no feature.")
    held_out: bool = Field(description="Whether it is of held-out rows, and not of the training rows.")


class Summary(BaseModel, frozen=True):
    id: str = Field(description="The model's id.")
    family: str = Field(description="The kind of regression.")
    target: str = Field(description="What it predicts.")
    created_at: str = Field(description="When it was stored, in UTC.")
    solver: str = Field(validation_alias=AliasPath("fit", "solver"), description="How it was fitted.")
    filename: str | None = Field(
        default=None, validation_alias=AliasPath("source", "filename"), description="The file that it learned from."
    )
    shape: str = Field(default="straight", description="`straight` or `curved`.")
    learning_rate: float | None = _of_fit("learning_rate", "The rate of a textbook descent.")
    l1: float | None = _of_fit("l1", "The lasso penalty used.")
    l2: float | None = _of_fit("l2", "The ridge penalty used.")
    score: Headline | None = Field(default=None, validation_alias="metrics", description="Null for a format-1 model.")

    @field_validator("score", mode="before")
    @classmethod
    def _headline_of(cls, metrics: Any) -> Any:
        try:
            name, held_out = metrics["headline"], metrics["validation"]
            value, baseline = (held_out or metrics["train"]).get(name), metrics["baseline"].get(name)
        except (KeyError, TypeError, AttributeError):
            return None
        return {"name": name, "value": value, "baseline": baseline, "held_out": bool(held_out)}


class Listing:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._summary = lru_cache(maxsize=4096)(self._read_summary)  # a model never changes

    def page(self, limit: int, before: str | None = None) -> tuple[list[Summary], str | None]:
        """The newest models older than `before`, and where the next page starts."""
        stems = [name.removesuffix(".json") for name in self._backend.names_in("") if name.endswith(".json")]
        ids = [stem for stem in stems if MODEL_ID.fullmatch(stem) and (before is None or stem < before)]
        unread = iter(sorted(ids, reverse=True))
        found: list[Summary] = []
        # One more than the limit shows whether there is a next page.
        while batch := list(islice(unread, limit + 1 - len(found))):
            found += filter(None, _readers.map(self._summary_if_sound, batch))
        following = found[limit - 1].id if len(found) > limit else None
        return found[:limit], following

    def _summary_if_sound(self, model_id: str) -> Summary | None:
        try:
            summary = self._summary(model_id)
        except ValueError:  # damaged, or deleted since it was listed
            return None
        return summary if summary.id == model_id else None

    def _read_summary(self, model_id: str) -> Summary:
        size = FIRST_READ_BYTES
        while True:
            start = self._backend.read_start(f"{model_id}.json", size) or b""
            is_whole = len(start) < size
            if is_whole:
                return Summary.model_validate_json(start)
            fields = from_json(start, allow_partial=True)
            if _holds_summary(fields):
                self._check_end(model_id)
                return Summary.model_validate(fields)
            size *= _GROWTH

    def _check_end(self, model_id: str) -> None:
        """A copy that was interrupted, or that filled its disk, leaves a sound start."""
        end = self._backend.read_end(f"{model_id}.json", END_BYTES) or b""
        if not end.rstrip().endswith(b"}"):
            raise ValueError("the file is cut short")


def _holds_summary(fields: object) -> bool:
    """Whether the start of a file has all that is needed. Its last field may be cut short, and so does not count."""
    if not isinstance(fields, dict):
        return False
    complete = set(list(fields)[:-1])
    fit = fields.get("fit")
    has_settings = isinstance(fit, dict) and "history" in fit  # which is long, and comes last
    return has_settings and {"id", "family", "target", "created_at", "source"} <= complete
