"""Options as Python keywords. These classes give editors the names and types; `fitline.options` has the meanings."""

import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from fitline.data.names import title_of
from fitline.errors import InvalidOption
from fitline.families import FamilyName
from fitline.model.intervals import AskedMethod
from fitline.model.prediction import PredictOptions
from fitline.model.retraining import PromoteRule
from fitline.option_errors import invalid_field, unknown_name
from fitline.options import ReadOptions, SolverName

M = TypeVar("M", bound=BaseModel)
F = TypeVar("F", bound=Callable[..., Any])

ColumnName: TypeAlias = str | int | tuple[Any, ...]  # as the DataFrame has it
Strength: TypeAlias = float | Literal["auto"]


class ReadKeywords(TypedDict, total=False):
    encoding: str | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    sheet: str | int | None
    header_row: int | None
    missing_values: Iterable[str | float] | None
    types: Mapping[Any, str | Iterable[str | float]]


class TrainKeywords(ReadKeywords, total=False):
    target: ColumnName | None
    solver: SolverName
    family: FamilyName | Literal["auto"]
    power: float | Literal["auto"] | None
    shape: Literal["straight", "auto"]
    features: Iterable[ColumnName] | None
    exclude: Iterable[ColumnName]
    degree: int
    terms: Iterable[str]
    reference: Mapping[Any, str | float | bool]
    intercept: bool
    missing: Literal["fill", "drop"]
    weights: ColumnName | None
    exposure: ColumnName | None
    positive: str | float | bool | None
    threshold: float | None
    costs: Mapping[str, float] | None
    l1: Strength | None
    l2: Strength | None
    standard_errors: Literal["classic", "robust"]
    cluster: ColumnName | None
    validation: Literal["auto", "random", "none"]
    validate_by: ColumnName | None
    learning_rate: float | None
    max_iter: int | None
    tol: float | None
    batch_size: int | None
    standardize: bool
    shuffle: bool
    seed: int


class RetrainKeywords(TrainKeywords, total=False):
    reset: Iterable[str]
    promote: PromoteRule


class PredictKeywords(ReadKeywords, total=False):
    interval: float | None
    interval_method: AskedMethod
    threshold: float | None
    reasons: int
    strict: bool


class EvaluateKeywords(ReadKeywords, total=False):
    threshold: float | None
    by: ColumnName | None


# What a table of answers has room for. An explanation is no column.
ANSWER_OPTIONS = ("interval", "interval_method", "threshold", "reasons", "strict")

# The options take text. Python's callers may name a column 3, a class True or a missing code -999.
_ONE_NAME = ("target", "weights", "exposure", "cluster", "validate_by", "positive", "sheet", "by")
_MANY_NAMES = ("features", "exclude", "terms", "missing_values", "reset")


def checked(schema: type[M], keywords: Mapping[str, object]) -> M:
    """The keywords as options, or a refusal that names the first one at fault. None leaves an option unset."""
    _refuse_unknown(keywords, list(schema.model_fields))
    values = {name: _as_option(name, value) for name, value in keywords.items() if value is not None}
    if _names_nothing(values.get("features")):  # as a filter that matched nothing, or an unset shell variable, gives
        raise InvalidOption("features is empty. Name a column, or leave it unset to use them all.")
    try:
        return schema(**values)
    except ValidationError as error:
        raise invalid_field(error.errors(include_input=False)) from None


def _names_nothing(names: object) -> bool:
    return isinstance(names, list) and not any(str(name).strip() for name in names)


def checked_for_predicting(keywords: Mapping[str, object]) -> tuple[ReadOptions, PredictOptions]:
    _refuse_unknown(keywords, [*ANSWER_OPTIONS, *ReadOptions.model_fields])
    reading = {name: value for name, value in keywords.items() if name not in ANSWER_OPTIONS}
    answering = {name: value for name, value in keywords.items() if name in ANSWER_OPTIONS}
    return checked(ReadOptions, reading), checked(PredictOptions, answering)


def documenting(schema: type[BaseModel]) -> Callable[[F], F]:
    """Add each option's description to a function's docstring, for `help` and a notebook's `?`."""

    def document(function: F) -> F:
        lines = [function.__doc__ or "", "    Options:"]
        for name, field in schema.model_fields.items():
            lines += textwrap.wrap(
                f"{name}: {field.description}", 110, initial_indent=" " * 8, subsequent_indent=" " * 12
            )
        function.__doc__ = "\n".join(lines)
        return function

    return document


def _refuse_unknown(names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name("option", name, known)


def _as_option(name: str, value: object) -> object:
    if name in _ONE_NAME:
        return _as_text(value)
    if name in _MANY_NAMES:
        return [_as_text(item) for item in _as_list(value)]
    if name == "types" and isinstance(value, Mapping):
        return {title_of(column): kind if isinstance(kind, str) else _as_list(kind) for column, kind in value.items()}
    if name == "reference" and isinstance(value, Mapping):
        return {title_of(column): _plain(level) for column, level in value.items()}
    return _plain(value)


def _as_text(value: object) -> object:
    """What cannot be a name, such as a whole column given as `weights`, is left for the options to refuse."""
    value = _plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Iterable) and not isinstance(value, tuple):
        return value
    return title_of(value)


def _as_list(value: object) -> list[object]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value]
    return [_plain(item) for item in value]


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value
