"""Why a row got its answer: the linear predictor as the average row's, plus one contribution per column."""

from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.data.rows import Rows
from fitline.features.blueprint import Encoded
from fitline.model.predictor import Predictor


def explain(predictor: Predictor, rows: Rows, encoded: Encoded, choices: Indices | None) -> list[dict[str, Any]]:
    """Of three or more classes, a row's own in `choices` is explained. A product's factors share it equally."""
    blueprint, table, means = predictor.blueprint, predictor.table, predictor.average_row
    output = choices if choices is not None and table.shape[1] > 1 else np.zeros(len(rows), np.intp)
    places = {column.name: place for place, column in enumerate(blueprint.inputs)}
    contributions = np.zeros((len(places), len(rows)))

    def credit(columns: tuple[str, ...], effect: Matrix) -> None:
        for column in columns:
            contributions[places[column]] += effect / len(columns)

    for index, values in enumerate(encoded.dense.T, start=1):
        credit(blueprint.terms[index].columns, (values - means[index]) * table[index, output])
    for entries, own, span in zip(encoded.sparse, predictor.linear.sparse, blueprint.sparse_slices, strict=True):
        effects = entries.times(own) - means[span] @ table[span]
        credit(blueprint.terms[span.start].columns, effects[np.arange(len(rows)), output])
    if blueprint.exposure is not None:
        credit((blueprint.exposure,), np.log(rows.number(blueprint.exposure)))
    return [
        {"base": base, "contributions": dict(zip(places, row, strict=True))}
        for base, row in zip((means @ table)[output].tolist(), contributions.T.tolist(), strict=True)
    ]
