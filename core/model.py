"""The model file: what users read, and the predictor behind it. Strict JSON, with no code and no training rows."""

from functools import cached_property
from typing import Literal, Self

from pydantic import ValidationError, model_validator

from core.errors import InvalidModel
from core.prediction import check_predicts
from core.predictor import Predictor
from core.records import Reader
from core.results import ModelView
from core.table import Column

FORMAT_VERSION = 1


class Model(ModelView, frozen=True):
    """A trained model, whole."""

    format_version: Literal[1]
    predictor: Predictor

    @model_validator(mode="after")
    def _describes_its_predictor(self) -> Self:
        target = self.predictor.target
        positive = None if target.positive is None else target.classes[target.positive]
        shown = (self.family, self.target, tuple(self.classes or ()), self.positive, self.threshold)
        if shown != (target.family, target.name, target.classes, positive, target.threshold):
            raise ValueError("family, target, classes, positive or threshold differs from the predictor's")
        return self

    @classmethod
    def read(cls, content: bytes) -> Self:
        """A model from its file, checked so thoroughly that no prediction can crash on it."""
        try:
            model = cls.model_validate_json(content, strict=True)
        except ValidationError as error:
            raise InvalidModel(_complaint(error)) from None
        try:
            check_predicts(model)
        except (ValueError, LookupError, ArithmeticError) as error:
            raise InvalidModel("This is not a valid model file: its parts do not fit together.") from error
        return model

    def dump(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    def view(self) -> bytes:
        """The JSON that users read."""
        return self.__pydantic_serializer__.to_json(self, exclude={"format_version", "predictor"})

    def stamped(self, id: str, created_at: str) -> Self:
        return self.model_copy(update={"id": id, "created_at": created_at})

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a prediction needs."""
        return self.predictor.blueprint.inputs

    @property
    def labelled_inputs(self) -> tuple[Column, ...]:
        """The columns that an evaluation needs."""
        return (*self.inputs, self.predictor.target.column)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.predictor.blueprint, [column.name for column in self.columns])


def _complaint(error: ValidationError) -> str:
    faults = error.errors(include_input=False)
    if any(fault["loc"] == ("format_version",) and fault["type"] == "literal_error" for fault in faults):
        return f"This file's format_version is not {FORMAT_VERSION}. If a newer fitline wrote it, upgrade this one."
    place = ".".join(map(str, faults[0]["loc"]))[:200] or "the file"
    return f"This is not a valid model file ({place}: {faults[0]['msg'][:200]}). Export the model again."
