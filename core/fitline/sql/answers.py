"""From the linear predictor to the answer columns, as `model/prediction.py` goes.

Where the server refuses a row because its answer is not finite, the answers are NULL. No exp is taken of a number
that would overflow or underflow, since PostgreSQL stops at either.
"""

import math
import sys
from collections.abc import Sequence

from sqlglot import exp

from fitline.data.cells import read_label
from fitline.families.links import LinkName
from fitline.features.sql_row import Sql
from fitline.features.target import Label
from fitline.model.predictor import Predictor
from fitline.sql.row import Row

_IS_FINITE = f"ABS(eta) <= {sys.float_info.max!r}"
_MEANS: dict[LinkName, str] = {
    "identity": f"CASE WHEN {_IS_FINITE} THEN eta END",
    "log": f"CASE WHEN eta BETWEEN -708 AND 709.78 THEN EXP(eta) WHEN eta < 0 AND {_IS_FINITE} THEN 0 END",
    "logit": (
        "CASE WHEN ABS(eta) <= 700 THEN 1 / (1 + EXP(-eta)) "
        f"WHEN {_IS_FINITE} THEN CASE WHEN eta > 0 THEN 1.0 ELSE 0.0 END END"
    ),
}
_ODDS = f"CASE WHEN {_IS_FINITE} THEN CASE WHEN eta - highest > -700 THEN EXP(eta - highest) ELSE 0 END END"


def answers(predictor: Predictor, etas: Sequence[Sql], row: Row) -> dict[str, Sql]:
    target = predictor.target
    if target.log:
        log_mean = row.sql("eta + log_factor", eta=etas[0], log_factor=math.log(predictor.mean_factor))
        return {"prediction": row.sql(_MEANS["log"], eta=log_mean)}
    if not target.classes:
        return {"prediction": row.sql(_MEANS[target.loss.link.name], eta=etas[0])}

    names = [f"probability_{read_label(label)}" for label in target.classes]
    if target.positive is None or target.threshold is None:
        choice, probabilities = _of_several_classes(etas, names, row)
    else:
        choice, probabilities = _of_two_classes(etas[0], target.positive, target.threshold, names, row)
    prediction = row.dialect.case(row.named("choice", "class", choice), enumerate(_of_one_type(target.classes)))
    return {"prediction": prediction, **dict(zip(names, probabilities, strict=True))}


def _of_two_classes(eta: Sql, positive: int, threshold: float, names: list[str], row: Row) -> tuple[Sql, list[Sql]]:
    """The place of the predicted class, and each class's probability."""
    log_odds = [eta if place == positive else row.sql("-eta", eta=eta) for place in (0, 1)]
    probabilities = [
        row.named("probabilities", name, row.sql(_MEANS["logit"], eta=own))
        for name, own in zip(names, log_odds, strict=True)
    ]
    # The server's probabilities never round to 0, so they always pass a threshold of 0.
    passes = "p > threshold" if threshold > 0 else "p >= threshold"
    template = f"CASE WHEN {passes} THEN yes WHEN p <= threshold THEN other END"
    choice = row.sql(template, p=probabilities[positive], threshold=threshold, yes=positive, other=1 - positive)
    return choice, probabilities


def _of_several_classes(etas: Sequence[Sql], names: list[str], row: Row) -> tuple[Sql, list[Sql]]:
    dialect = row.dialect
    greatest = exp.Anonymous(this=dialect.greatest, expressions=[eta.copy() for eta in etas])
    top = row.named("likeliest", "highest", greatest)
    odds = [
        row.named("odds", name.replace("probability_", "odds of ", 1), row.sql(_ODDS, eta=eta, highest=top))
        for name, eta in zip(names, etas, strict=True)
    ]
    total = row.named("total", "total odds", dialect.sum(odds))
    probabilities = [
        row.named("probabilities", name, row.sql("odds / total", odds=own, total=total))
        for name, own in zip(names, odds, strict=True)
    ]
    likeliest = dialect.case(top, [(eta, place) for place, eta in enumerate(etas)])
    return row.sql("CASE WHEN total > 0 THEN likeliest END", total=total, likeliest=likeliest), probabilities


def _of_one_type(classes: Sequence[Label]) -> Sequence[Label]:
    """A column has one type, so classes of several become text."""
    types = {type(label) for label in classes}
    if len(types) == 1 or types == {int, float}:
        return classes
    return [str(read_label(label)) for label in classes]
