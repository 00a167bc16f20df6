"""Model files of earlier formats, rewritten as they are read. No other code knows that there is more than one.

A migrated model gives the answers that it always gave, so each step chooses the value that means the old behaviour.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import orjson
from pydantic import BaseModel

from fitline.errors import NewerFormat
from fitline.families import FAMILIES
from fitline.families.links import LinkName
from fitline.features.blueprint import Blueprint
from fitline.model.estimates import MOST_LISTED, Estimates, add_ratios
from fitline.stored import pack

FORMAT_VERSION = 2

Json: TypeAlias = dict[str, Any]


class _Versioned(BaseModel, strict=True):
    format_version: int


def in_current_format(content: bytes) -> bytes:
    """A file that is not what its version says raises whatever its first wrong part causes."""
    version = _Versioned.model_validate_json(content).format_version
    if version > FORMAT_VERSION:
        raise NewerFormat(
            f"A newer fitline wrote this model: its format_version is above {FORMAT_VERSION}. Upgrade this one."
        )
    if version == 1:
        return orjson.dumps(_from_format_1(orjson.loads(content)))
    return content


def _from_format_1(model: Json) -> Json:
    blueprint = Blueprint.model_validate(model["predictor"]["blueprint"])
    deviations = _guess_deviations(blueprint, model["predictor"]["means"])
    _upgrade_predictor(model["predictor"], deviations)
    _upgrade_findings(model)
    if len(model["coefficients"]) > MOST_LISTED:
        estimates = _as_estimates(model["coefficients"], _link(model))
        by_name = {term.name: deviation for term, deviation in zip(blueprint.terms, deviations, strict=True)}
        model["all_estimates"] = estimates.model_dump()
        model["coefficients"] = estimates.strongest(by_name)
    model["format_version"] = 2
    return model


def _upgrade_predictor(predictor: Json, deviations: list[float]) -> None:
    for column in (*predictor["blueprint"]["inputs"], predictor["target"]["column"]):
        if column["type"] == "date" or column["date_format"]:  # a time of day may carry an offset too
            column["zone"] = "UTC"
    predictor["weights"] = None  # every new row counted as weight 1
    if predictor["uncertainty"]:
        predictor["uncertainty"]["mean_weight"] = 1.0
    predictor["calibration"] = None  # every interval was classic
    predictor["curves"] = None
    predictor["mean_factor"] = 1.0  # a log target predicted the median
    predictor["coefficients"] = pack(np.array(predictor["coefficients"], float))
    predictor["deviations"] = deviations


def _upgrade_findings(model: Json) -> None:
    model["mean_factor"] = 1.0 if model["predictor"]["target"]["log"] else None
    model["fit"]["learning_rate"] = None
    model["shape"] = "straight"
    model["effects"] = []
    model["metrics"]["guess"] = "mean"
    model["metrics"]["headline"] = _headline(model)
    model["options"] = None
    model["distributions"] = None
    model["all_estimates"] = None
    for row in model["coefficients"]:
        add_ratios(row, _link(model))


def _link(model: Json) -> LinkName:
    return FAMILIES[model["family"]].link.name


def _headline(model: Json) -> str:
    """The score by which format 1 compared a model with a guess."""
    if model["classes"]:
        return "log_loss"
    return "mae" if model["family"] == "huber" else "rmse"


def _guess_deviations(blueprint: Blueprint, means: list[float]) -> list[float]:
    """Format 1 kept only each term's mean and range. A guess from those will do to rank the terms in a report."""
    deviations = []
    for term, mean in zip(blueprint.terms, means, strict=True):
        if term.kind == "number":
            deviations.append(float(term.high - term.low) / 4)
        else:
            deviations.append(math.sqrt(max(mean * (1 - mean), 0)))
    return deviations


def _as_estimates(rows: list[Json], link: LinkName) -> Estimates:
    classes = tuple(dict.fromkeys(row["class"] for row in rows if "class" in row))
    first_class = rows[: len(rows) // max(len(classes), 1)]
    return Estimates(
        terms=tuple(row["term"] for row in first_class),
        classes=classes,
        values=pack(np.array([row["estimate"] for row in rows], float)),
        link=link,
    )
