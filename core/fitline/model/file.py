"""The model file: what users read, and the predictor behind it. Strict JSON, with no code and no training rows."""

from datetime import UTC, datetime
from functools import cached_property
from heapq import nlargest
from typing import Any, Literal, Self

import numpy as np
from pydantic import ValidationError, model_validator

from fitline.data.cells import write_date
from fitline.data.table import Column
from fitline.errors import InvalidModel, InvalidOption
from fitline.features.levels import Levels
from fitline.model.covariances import Covariances
from fitline.model.distributions import Distributions
from fitline.model.estimates import Estimates
from fitline.model.explanation import explain
from fitline.model.first_folds import FirstFolds
from fitline.model.json_rows import JsonReader
from fitline.model.migration import in_current_format
from fitline.model.pair_shares import PairShares
from fitline.model.parts import parts_of_effects
from fitline.model.predictor import Predictor
from fitline.model.results import MOST_LEVELS_SHOWN, Coefficient, ColumnView, Findings, ModelView, effect_plot
from fitline.stored import Tuple

_MOST_EFFECT_PLOTS = {"straight": 4, "curved": 8}


class Model(Findings, frozen=True):
    """A trained model, whole."""

    format_version: Literal[2] = 2
    predictor: Predictor
    covariances: Covariances | None = None  # for the bands of effects, where there are valid errors
    pair_shares: Tuple[PairShares] = ()
    first_folds: Tuple[FirstFolds] = ()  # the last is all that were scored
    all_estimates: Estimates | None  # only where `coefficients` is too long to list them all
    distributions: Distributions | None  # of the training rows; None if it was trained before they were kept

    @model_validator(mode="after")
    def _describes_its_predictor(self) -> Self:
        target = self.predictor.target
        positive = None if target.positive is None else target.classes[target.positive]
        shown = (self.family, self.target, tuple(self.classes or ()), self.positive, self.threshold)
        used = (target.family_name, target.name, target.classes, positive, target.threshold)
        if shown != used:
            raise ValueError("family, target, classes, positive or threshold differs from the predictor's")
        if (self.power, self.theta) != (target.named_extra.get("power"), target.named_extra.get("theta")):
            raise ValueError("power or theta differs from the predictor's")
        if (self.shape == "curved") != (self.predictor.curves is not None):
            raise ValueError("shape differs from the predictor's")
        mean_factor = self.predictor.mean_factor if target.log else None
        if self.mean_factor != mean_factor:
            raise ValueError("mean_factor differs from the predictor's")
        return self

    @classmethod
    def read(cls, content: bytes) -> Self:
        """A model from its file, of any released format, checked so thoroughly that no prediction can crash on it."""
        try:
            model = cls.model_validate_json(in_current_format(content), strict=True)
            _check_predicts(model)
        except ValidationError as error:
            raise InvalidModel(_complaint(error)) from None
        except (ValueError, TypeError, LookupError, ArithmeticError, InvalidOption) as error:
            raise InvalidModel("This is not a valid model file: its parts do not fit together.") from error
        return model

    def dump(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    def view(self, sampled: bool = False) -> bytes:
        """The JSON that users read. `sampled` says whether a sample of the training rows is kept for charts."""
        seen = _seen_in_training(self.predictor)
        shown: dict[str, Any] = vars(self) | {
            "columns": [ColumnView(**vars(column), **seen.get(column.name, {})) for column in self.columns],
            "coefficient_count": self.coefficient_count,
            "link": self.predictor.target.family.link.name,
            "has_intervals": self.predictor.interval_method is not None,
            "interval_method": self.predictor.interval_method,
            "plots": self.plots(sampled),
        }
        return ModelView.__pydantic_serializer__.to_json(ModelView.model_construct(**shown))

    @property
    def coefficient_count(self) -> int:
        return self.all_estimates.count if self.all_estimates else len(self.coefficients)

    @property
    def rows_a_term(self) -> float:
        """The fewer, the more its own rows flatter it. Smoothing leaves a curve or a pair about five terms' worth."""
        curves = self.predictor.curves
        terms = len(self.predictor.blueprint.terms) + (5 * len(curves.surfaces) if curves else 0)
        return self.rows.used / terms

    def coefficient_page(self, offset: int, limit: int) -> list[Coefficient]:
        """Up to `limit` rows of the whole table of coefficients, from the row `offset` on."""
        if self.all_estimates:
            return self.all_estimates.rows(range(offset, min(offset + limit, self.all_estimates.count)))
        return self.coefficients[offset : offset + limit]

    @property
    def confusion(self) -> list[list[int | float]] | None:
        """The fairest table of true against predicted classes, if it has their shape. An import's may be anything."""
        classes = len(self.classes or ())
        counts = (self.metrics.validation or self.metrics.train).get("confusion", [])
        is_square = [len(row) for row in counts] == [classes] * classes
        return counts if classes and is_square else None

    def plots(self, sampled: bool) -> list[str]:
        """The charts that apply, in the order of a report."""
        types = [column.type for column in self.features]
        classes = len(self.classes or ())
        is_curved = self.shape == "curved"
        terms_are_columns = not is_curved and len(self.effects) >= self.coefficient_count - 1
        fit_says_all = not is_curved and len(types) == 1 and types != ["date"]
        applies: dict[str, bool] = {
            "fit": sampled and len(types) == 1 and "text" not in types,
            "boundary": sampled and classes > 0 and len(types) == 2 and set(types) <= {"number", "date"},
            "importance": len(self.effects) > 1 and not terms_are_columns,
            "coefficients": not is_curved,
            **dict.fromkeys(self._effect_plots(), not terms_are_columns and not fit_says_all),
            "predicted": sampled and classes == 0,
            "residuals": sampled and classes == 0,
            "confusion": self.confusion is not None,
            "roc": sampled and classes == 2,
            "lift": classes == 2 and bool((self.metrics.validation or self.metrics.train).get("lift")),
            "calibration": sampled and classes == 2,
            "loss": len(self.fit.history) > 1,
        }
        return [kind for kind in applies if applies[kind]]

    def _effect_plots(self) -> list[str]:
        """Of the strongest effects. Every other has a chart too, which a report leaves out."""
        most = _MOST_EFFECT_PLOTS[self.shape]
        return [
            effect_plot(rank)
            for rank, effect in enumerate(self.effects[:most], start=1)
            if effect["importance"] > 0 and effect["beyond_chance"] is not False
        ]

    def stamped(self, id: str = "") -> Self:
        """A copy with the time now, and the id under which a server stores it, if one does."""
        return self.model_copy(update={"id": id, "created_at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"})

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a prediction needs."""
        return self.predictor.blueprint.inputs

    @property
    def features(self) -> list[Column]:
        """The inputs but for an exposure."""
        return [column for column in self.inputs if column.name != self.predictor.blueprint.exposure]

    @property
    def columns_that_matter(self) -> set[str]:
        """Those with an effect that is not known to be mere chance."""
        return {name for effect in self.effects if effect["beyond_chance"] is not False for name in effect["columns"]}

    @property
    def weights(self) -> Column | None:
        """The column of weights that a new row may bring for its interval."""
        return self.predictor.weights

    @property
    def labelled_inputs(self) -> tuple[Column, ...]:
        """The columns that an evaluation needs."""
        return (*self.inputs, self.predictor.target.column)

    @cached_property
    def reader(self) -> JsonReader:
        return JsonReader(self.predictor.blueprint, [column.name for column in self.columns])


def _check_predicts(model: Model) -> None:
    """Take one row through every part of a model that came from outside, and let any fault surface now."""
    predictor = model.predictor
    blueprint = predictor.blueprint
    if not blueprint.inputs:
        raise ValueError("there are no inputs")
    empty_row = dict.fromkeys(model.reader.names)
    rows, _ = model.reader.read([empty_row])
    with np.errstate(all="ignore"):
        encoded = blueprint.encode(rows, [])
        predictor.eta(encoded)
        explain(predictor, rows, encoded, np.zeros(1, np.intp))
    listed = [tuple(effect["columns"]) for effect in model.effects]
    if len(set(listed)) < len(listed) or not set(listed) <= parts_of_effects(blueprint, predictor.curves).keys():
        raise ValueError("it lists an effect twice, or one that it does not have")
    if model.covariances:
        model.covariances.by_effect(blueprint.terms, predictor.target.loss.outputs)
    for pair in model.pair_shares:
        pair.check_fits(blueprint)
    if predictor.uncertainty:
        predictor.uncertainty.unpack_factor()
        if not predictor.target.family.has_classic_intervals:
            raise ValueError("its family has no classic intervals")


def _seen_in_training(predictor: Predictor) -> dict[str, dict[str, Any]]:
    """For each input and the target, the fields that a `ColumnView` adds."""
    blueprint = predictor.blueprint
    seen: dict[str, dict[str, Any]] = {}
    for column in (*blueprint.inputs, predictor.target.column):
        seen[column.name] = {"unit": column.unit, "date_format": column.date_format}
    for span in blueprint.spans:
        show = write_date if span.date else float
        seen[span.column] |= {"low": show(span.low), "high": show(span.high), "median": show(span.median)}
    for levels in blueprint.levels.values():
        seen[levels.column] |= _commonest_labels(levels)
    return seen


def _commonest_labels(levels: Levels) -> dict[str, Any]:
    shares = dict(zip(levels.labels, levels.shares, strict=True))
    shares.pop(None, None)
    commonest_first = nlargest(MOST_LEVELS_SHOWN, shares, key=shares.__getitem__)
    shown = set(commonest_first)
    return {
        "levels": [label for label in shares if label in shown],
        "level_count": len(shares),
        "commonest": commonest_first[0] if commonest_first else None,
    }


def _complaint(error: ValidationError) -> str:
    """The first fault, cut short: it may quote the file."""
    if error.error_count() > 1000:  # listing them would cost more than the reading did
        return "This is not a valid model file. Export the model again."
    fault = error.errors(include_input=False)[0]
    place = ".".join(map(str, fault["loc"]))[:200] or "the file"
    return f"This is not a valid model file ({place}: {fault['msg'][:200]}). Export the model again."
