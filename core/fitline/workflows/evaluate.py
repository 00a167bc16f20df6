"""A stored model's scores on new, labelled rows."""

from functools import partial
from typing import cast

import numpy as np

from fitline.assess.metrics import Scorer, Tally
from fitline.data import names
from fitline.data.rows import Rows
from fitline.data.table import Table
from fitline.data.usable import UsableRows
from fitline.errors import MissingColumn
from fitline.model.file import Model
from fitline.model.prediction import linear_predictor
from fitline.model.predictor import Predictor
from fitline.model.results import Evaluation, RowCounts, Scores
from fitline.notices import Notice, RowNotice, listing
from fitline.prepare.target import refuse_impossible_values
from fitline.prepare.training_set import reasons_to_drop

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

    used = UsableRows(table.blocks, table.rows, table.line_of)
    reasons = reasons_to_drop(used, name, weights, exposure)
    refuse_impossible_values(used, target)
    if target.classes:
        reasons[f"whose '{name}' is none of {listing(target.classes)}"] = lambda rows: np.isnan(target.encode(rows))
    used = used.without(reasons, notices)

    centre = sum(used.summary(name)[:2]) / 2 if predictor.blueprint.centred and not target.classes else None
    scorer = Scorer(target, target.loss, centre, used.rows, predictor.mean_factor)
    score = partial(_score, predictor=predictor, scorer=scorer, weights=weights.name if weights else None)
    tally, found = used.blocks.reduce(score, _merge)
    notices += [
        Notice(code=code, column=column, message=message, count=count, rows=rows)
        for (code, column, message), (count, rows) in found.items()
    ]
    # Likelihoods and their kin describe the fit to its own rows, so on others they are null.
    scores = cast(Scores, dict.fromkeys(model.metrics.train) | scorer.scores(tally))
    return Evaluation(rows=RowCounts(read=table.rows, used=used.rows), metrics=scores, notices=notices)


@np.errstate(all="ignore")  # `linear_predictor` refuses what is not finite
def _score(rows: Rows, predictor: Predictor, scorer: Scorer, weights: str | None) -> tuple[Tally, _Found]:
    flags: list[RowNotice] = []
    eta = linear_predictor(predictor, rows, flags)[1]
    found = {
        (flag.code, flag.column, flag.message): (len(marked), [rows.place(row) for row in marked[:100]])
        for flag in flags
        for marked in [np.flatnonzero(flag.rows)]
    }
    return scorer.tally(scorer.target.encode(rows), eta.T, rows.number(weights) if weights else None), found


def _merge(left: tuple[Tally, _Found], right: tuple[Tally, _Found]) -> tuple[Tally, _Found]:
    found = dict(left[1])
    for key, (count, rows) in right[1].items():
        before, first = found.get(key, (0, []))
        found[key] = before + count, (first + rows)[:100]
    return left[0] + right[0], found
