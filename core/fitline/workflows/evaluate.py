"""A stored model's scores on new, labelled rows."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from fitline.assess.metrics import Scorer, Tally
from fitline.data import names
from fitline.data.rows import Rows
from fitline.data.table import Column, Table
from fitline.data.usable import UsableRows
from fitline.errors import MissingColumn
from fitline.model.file import Model
from fitline.model.prediction import linear_predictor
from fitline.model.predictor import Predictor
from fitline.model.results import Evaluation, RowCounts, Scores
from fitline.notices import Notice, RowNotice, listing
from fitline.prepare.target import refuse_impossible_values
from fitline.prepare.training_set import reasons_to_drop

_ROWS_LISTED = 100  # in a notice


def evaluate(model: Model, table: Table) -> Evaluation:
    """`table` was read with `known=model.labelled_inputs`. Rows are weighted if it has the model's weights column."""
    _require_columns(model, table)
    notices = list(table.notices)
    weights = _weights_column(model, table, notices)
    used = _usable_rows(model, table, weights, notices)

    scorer = _scorer(model.predictor, used)
    scored = used.blocks.reduce(partial(_score_block, model.predictor, scorer, weights))
    notices += scored.notices.values()

    # Likelihoods and their kin describe the fit to its own rows, so on others they are null.
    scores = cast(Scores, dict.fromkeys(model.metrics.train) | scorer.scores(scored.tally))
    return Evaluation(rows=RowCounts(read=table.rows, used=used.rows), metrics=scores, notices=notices)


def _require_columns(model: Model, table: Table) -> None:
    profiles = {profile.column.name: profile for profile in table.profiles}
    needed = [column.name for column in model.labelled_inputs]
    for name in needed:
        if name not in profiles:
            raise MissingColumn(f"The file has no column '{name}'. An evaluation needs {listing(needed, 20)}.", name)
        if ambiguity := profiles[name].ambiguity:
            raise ambiguity


def _weights_column(model: Model, table: Table, notices: list[Notice]) -> Column | None:
    """The table's column of the name that weighted the training rows, if it holds numbers."""
    readable = [profile.column for profile in table.profiles if not profile.ambiguity]
    numbers = [column for column in readable if column.type == "number"]
    name = next((column.name for column in model.columns if column.role == "weights"), None)
    if name is None:
        return None
    weights = names.find(name, numbers)
    if weights is None:
        message = (
            f"Training weighted its rows by '{name}', but these rows have no such column of numbers, so each counts "
            "once. Add it for scores that compare with the model's own."
        )
        notices.append(Notice(code="not_weighted", column=name, message=message))
    return weights


def _usable_rows(model: Model, table: Table, weights: Column | None, notices: list[Notice]) -> UsableRows:
    """The rows that training would have used, less any of a class that the model does not know."""
    target = model.predictor.target
    name = target.column.name
    exposure = model.inputs[-1] if model.predictor.blueprint.exposure else None

    rows = UsableRows(table.blocks, table.rows, table.line_of)
    reasons = reasons_to_drop(rows, name, weights, exposure)
    refuse_impossible_values(rows, target)
    if target.classes:
        reasons[f"whose '{name}' is none of {listing(target.classes)}"] = lambda block: np.isnan(target.encode(block))
    return rows.without(reasons, notices)


def _scorer(predictor: Predictor, used: UsableRows) -> Scorer:
    target = predictor.target
    # The target's variance is summed about a value among its own. With no intercept, r2 is uncentred.
    centre = None
    if predictor.blueprint.centred and not target.classes:
        low, high, *_ = used.summary(target.column.name)
        centre = (low + high) / 2
    return Scorer(target, target.loss, centre, used.rows, predictor.mean_factor)


@dataclass(frozen=True)
class _Scored:
    """What some blocks add up to."""

    tally: Tally
    notices: dict[tuple[str, str, str], Notice]  # by code, column and message

    def __add__(self, later: "_Scored") -> "_Scored":
        notices = dict(self.notices)
        for key, notice in later.notices.items():
            notices[key] = _merged(notices[key], notice) if key in notices else notice
        return _Scored(self.tally + later.tally, notices)


def _merged(earlier: Notice, later: Notice) -> Notice:
    count = (earlier.count or 0) + (later.count or 0)
    rows = (earlier.rows or []) + (later.rows or [])
    return earlier.model_copy(update={"count": count, "rows": rows[:_ROWS_LISTED]})


@np.errstate(all="ignore")  # `linear_predictor` refuses what is not finite
def _score_block(predictor: Predictor, scorer: Scorer, weights: Column | None, rows: Rows) -> _Scored:
    row_notices: list[RowNotice] = []
    _, eta = linear_predictor(predictor, rows, row_notices)
    row_weights = rows.number(weights.name) if weights else None
    tally = scorer.tally(scorer.target.encode(rows), eta.T, row_weights)
    return _Scored(tally, {(each.code, each.column, each.message): _in_table(each, rows) for each in row_notices})


def _in_table(notice: RowNotice, rows: Rows) -> Notice:
    """A notice about a block's rows, with their places in the whole table."""
    marked = np.flatnonzero(notice.rows)
    places = [rows.place(row) for row in marked[:_ROWS_LISTED]]
    return Notice(code=notice.code, column=notice.column, message=notice.message, count=len(marked), rows=places)
