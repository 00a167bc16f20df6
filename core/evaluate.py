"""A stored model's scores on new, labelled rows."""

from functools import partial
from typing import cast

import numpy as np

from core import names
from core.encoding import reasons_to_drop
from core.errors import MissingColumn
from core.evaluation.metrics import Judge, Tally
from core.features.parts import Flag
from core.model import Model
from core.notices import Notice, listing
from core.prediction import linear_predictor
from core.predictor import Predictor
from core.results import Evaluation, RowCounts, Scores
from core.rows import Rows
from core.table import Table
from core.targets import refuse_impossible_values
from core.usable import Usable

_Found = dict[tuple[str, str, str], tuple[int, list[int]]]  # (code, column, message): a count, and the first rows


def evaluate(model: Model, table: Table) -> Evaluation:
    """`table` was read with `known=model.labelled_inputs`. Rows are weighted if it has the model's weights column."""
    predictor, target, notices = model.predictor, model.predictor.target, list(table.notices)
    profiles, name = {profile.column.name: profile for profile in table.profiles}, target.column.name
    for column in model.labelled_inputs:
        if column.name not in profiles:
            needed = listing([column.name for column in model.labelled_inputs], 20)
            raise MissingColumn(f"The file has no column '{column.name}'. An evaluation needs {needed}.", column.name)
        if ambiguity := profiles[column.name].ambiguity:
            raise ambiguity
    numbers = [
        profile.column for profile in table.profiles if profile.column.type == "number" and not profile.ambiguity
    ]
    weights = next((names.find(column.name, numbers) for column in model.columns if column.role == "weights"), None)
    exposure = model.inputs[-1] if predictor.blueprint.exposure else None

    used = Usable(table.blocks, table.rows, table.line_of)
    reasons = reasons_to_drop(used, name, weights, exposure)
    refuse_impossible_values(used, target)
    if target.classes:
        reasons[f"whose '{name}' is none of {listing(target.classes)}"] = lambda rows: np.isnan(target.encode(rows))
    used = used.without(reasons, notices)

    centre = sum(used.survey.of(name)[:2]) / 2 if predictor.blueprint.centred and not target.classes else None
    judge = Judge(target, target.loss, centre, used.rows, predictor.mean_factor)
    score = partial(_score, predictor=predictor, judge=judge, weights=weights.name if weights else None)
    tally, found = used.blocks.reduce(score, _merge)
    notices += [
        Notice(code=code, column=column, message=message, count=count, rows=rows)
        for (code, column, message), (count, rows) in found.items()
    ]
    # Likelihoods and their kin describe the fit to its own rows, so on others they are null.
    scores = cast(Scores, dict.fromkeys(model.metrics.train) | judge.scores(tally))
    return Evaluation(rows=RowCounts(read=table.rows, used=used.rows), metrics=scores, notices=notices)


@np.errstate(all="ignore")  # `linear_predictor` refuses what is not finite
def _score(rows: Rows, predictor: Predictor, judge: Judge, weights: str | None) -> tuple[Tally, _Found]:
    flags: list[Flag] = []
    eta = linear_predictor(predictor, rows, flags)[1]
    found = {
        (flag.code, flag.column, flag.message): (len(marked), [rows.place(row) for row in marked[:100]])
        for flag in flags
        for marked in [np.flatnonzero(flag.rows)]
    }
    return judge.tally(judge.target.encode(rows), eta.T, rows.number(weights) if weights else None), found


def _merge(left: tuple[Tally, _Found], right: tuple[Tally, _Found]) -> tuple[Tally, _Found]:
    found = dict(left[1])
    for key, (count, rows) in right[1].items():
        before, first = found.get(key, (0, []))
        found[key] = before + count, (first + rows)[:100]
    return left[0] + right[0], found
