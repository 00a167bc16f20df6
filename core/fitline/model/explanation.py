"""Why a row got its answer: the linear predictor as the average row's, plus one contribution per column."""

from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Rows
from fitline.features.blueprint import Encoded
from fitline.model.predictor import Predictor


def explain(predictor: Predictor, rows: Rows, encoded: Encoded, choices: Indices | None) -> list[dict[str, Any]]:
    """Of three or more classes, a row's own in `choices` is explained. The columns of a pair share it equally."""
    blueprint = predictor.blueprint
    coefficients = predictor.table
    means = predictor.average_row
    output_of_row = np.zeros(len(rows), np.intp)
    if choices is not None and coefficients.shape[1] > 1:
        output_of_row = choices
    place_of = {column.name: place for place, column in enumerate(blueprint.inputs)}
    contributions = np.zeros((len(place_of), len(rows)))

    def credit(columns: tuple[str, ...], effect: Vector) -> None:
        for column in columns:
            contributions[place_of[column]] += effect / len(columns)

    for term, values in enumerate(predictor.bounded(encoded).dense.T, start=1):
        credit(blueprint.terms[term].columns, (values - means[term]) * coefficients[term, output_of_row])
    for entries, by_code, terms in zip(encoded.sparse, predictor.linear.sparse, blueprint.sparse_slices, strict=True):
        effects = entries.times(by_code) - means[terms] @ coefficients[terms]
        credit(blueprint.terms[terms.start].columns, effects[np.arange(len(rows)), output_of_row])
    if curves := predictor.curves:
        surfaces = curves.effects(encoded.dense, encoded.codes_on)
        for columns, effects in zip(curves.columns(blueprint), surfaces, strict=True):
            credit(columns, effects[np.arange(len(rows)), output_of_row])
    if blueprint.exposure is not None:
        credit((blueprint.exposure,), np.log(rows.number(blueprint.exposure)))

    bases = (means @ coefficients)[output_of_row]
    if curves and curves.ceiling is not None:
        _shrink_to(curves.ceiling - bases, contributions)
    return [
        {"base": base, "contributions": dict(zip(place_of, row, strict=True))}
        for base, row in zip(bases.tolist(), contributions.T.tolist(), strict=True)
    ]


def _shrink_to(most: Vector, contributions: Matrix) -> None:
    """Where a row's add up to more than the ceiling allows, those that raise it give way in proportion."""
    excess = np.maximum(contributions.sum(axis=0) - most, 0)
    rises = np.maximum(contributions, 0)
    contributions -= rises * excess / np.maximum(rises.sum(axis=0), 1e-300)
