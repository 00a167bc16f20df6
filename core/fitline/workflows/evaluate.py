"""A stored model's scores on new, labelled rows: beside a guess, by group, and against another model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from fitline.arrays import Mask, Matrix
from fitline.assess.baseline import score_baseline_of_rows
from fitline.assess.groups import Grouping, plan_groups
from fitline.assess.metrics import Scorer, Tally
from fitline.assess.paired import Differences, plain_errors
from fitline.data import names
from fitline.data.rows import Rows
from fitline.data.table import Column, Table
from fitline.data.usable import RowTest, UsableRows
from fitline.errors import FitlineError, InvalidOption
from fitline.executors.blas import single_threaded_blas
from fitline.executors.blocks import Executor
from fitline.features.target import Target
from fitline.model.evaluation import Comparison, EvaluateOptions, Evaluation
from fitline.model.file import Model
from fitline.model.prediction import linear_predictor
from fitline.model.results import RowCounts, Scores, figure
from fitline.notices import Notice, RowNotice, listing
from fitline.prepare.target import refuse_impossible_values
from fitline.prepare.training_set import reasons_to_drop
from fitline.read.grid import DEFAULT_LIMITS, Limits
from fitline.read.pipeline import THREADS
from fitline.workflows.pairing import Rival, read_for_both, require_columns, why_incomparable
from fitline.workflows.progress import Progress, ignore_progress
from fitline.workflows.reading import Readable, read

_DEFAULTS = EvaluateOptions()
_ROWS_LISTED = 100  # in a notice


def read_and_evaluate(
    model: Model,
    data: Readable,
    options: EvaluateOptions,
    against: Model | None = None,
    *,
    limits: Limits = DEFAULT_LIMITS,
    executor: Executor = THREADS,
    progress: Progress = ignore_progress,
) -> Evaluation:
    """What the options alone rule out is refused before any row is read."""
    target = model.predictor.target
    if options.threshold is not None and target.positive is None:
        raise InvalidOption("threshold applies to a model of two classes. Leave it unset.")

    def read_as(known: Sequence[Column]) -> Table:
        return read(data, options, limits=limits, executor=executor, known=known, progress=progress)

    if against is None:
        return evaluate(model, read_as(model.labelled_inputs), options)
    if reason := why_incomparable(target, against.predictor.target):
        raise InvalidOption(f"against needs a model of the same target, but {reason}.")
    table, rival = read_for_both(model, against, read_as)
    return evaluate(model, table, options, rival)


@single_threaded_blas()
def evaluate(
    model: Model, table: Table, options: EvaluateOptions = _DEFAULTS, rival: Rival | None = None
) -> Evaluation:
    """`table` was read with `known=model.labelled_inputs`. Rows are weighted if it has the model's weights column."""
    require_columns(model, table)
    notices = list(table.notices)
    weights = _weights_column(model, table, notices)
    used = _usable_rows(model, table, weights, rival, notices)
    grouping = _grouping(model, table, used, options.by, notices) if options.by else None

    scorer = _scorer(model, used, options.threshold)
    rival_scorer = _rival_scorer(rival.model, model, used, options.threshold) if rival else None
    scored = used.blocks.reduce(_BlockScorer(model, scorer, weights, grouping, rival, rival_scorer))
    notices += scored.notices.values()

    weights_name = weights.name if weights else None
    return Evaluation(
        rows=RowCounts(read=table.rows, used=used.rows),
        metrics=_scores(model, scorer, scored.tally),
        baseline=score_baseline_of_rows(used, scorer, weights_name, model.predictor.blueprint.exposure),
        groups=grouping.groups(scored.group_sums) if grouping else None,
        against=_comparison(rival.model, rival_scorer, scored) if rival and rival_scorer else None,
        notices=notices,
    )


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


def _usable_rows(
    model: Model, table: Table, weights: Column | None, rival: Rival | None, notices: list[Notice]
) -> UsableRows:
    """The rows that both models can be scored on, so that their scores compare."""
    reasons = _reasons_not_to_score(model, table, weights)
    if rival:
        with _about_the_rival():
            require_columns(rival.model, rival.own_table or table)
            rival_reasons = _reasons_not_to_score(rival.model, rival.own_table or table, None)
        for reason, test in rival_reasons.items():
            reasons[f"{reason} for the other model"] = partial(_test_beside, rival, test)
    used = UsableRows(table.blocks, table.rows, table.line_of).without(reasons, notices)

    # As in training, a row that is left out may have any target.
    target = model.predictor.target
    refuse_impossible_values(used, target)
    if rival:
        with _about_the_rival():
            refuse_impossible_values(used, rival.model.predictor.target.model_copy(update={"column": target.column}))
    return used


@contextmanager
def _about_the_rival() -> Iterator[None]:
    try:
        yield
    except FitlineError as error:
        raise type(error)(f"For against: {error.detail}", error.column, error.line, error.fixes) from None


def _reasons_not_to_score(model: Model, table: Table, weights: Column | None) -> dict[str, RowTest]:
    """Those of training, and a class that the model does not know."""
    target = model.predictor.target
    name = target.column.name
    exposure = model.inputs[-1] if model.predictor.blueprint.exposure else None

    rows = UsableRows(table.blocks, table.rows, table.line_of)
    reasons = reasons_to_drop(rows, name, weights, exposure)
    if target.classes:
        reasons[f"whose '{name}' is none of {listing(target.classes)}"] = lambda block: np.isnan(target.encode(block))
    return reasons


def _test_beside(rival: Rival, test: RowTest, rows: Rows) -> Mask:
    return test(rival.rows_beside(rows))


def _grouping(model: Model, table: Table, used: UsableRows, by: str, notices: list[Notice]) -> Grouping:
    profiles = {profile.column: profile for profile in table.profiles}
    column = names.require(by, list(profiles), "by")
    if ambiguity := profiles[column].ambiguity:
        raise ambiguity
    return plan_groups(used, column, model.predictor.blueprint.levels.get(column.name), notices)


def _scorer(model: Model, used: UsableRows, threshold: float | None, column: str | None = None) -> Scorer:
    """`column` is the target's name in `used`, where that is not the model's own."""
    predictor = model.predictor
    target: Target = predictor.target
    if threshold is not None:
        target = target.model_copy(update={"threshold": threshold})
    # The target's variance is summed about a value among its own. With no intercept, r2 is uncentred.
    centre = None
    if predictor.blueprint.centred and not target.classes:
        low, high, *_ = used.summary(column or target.column.name)
        centre = (low + high) / 2
    return Scorer(target, target.loss, centre, used.rows, predictor.mean_factor)


def _rival_scorer(other: Model, model: Model, used: UsableRows, threshold: float | None) -> Scorer:
    """A threshold is about the positive class, so it holds for both models only if they agree on that."""
    shared_threshold = threshold if other.positive == model.positive else None
    return _scorer(other, used, shared_threshold, model.predictor.target.column.name)


def _scores(model: Model, scorer: Scorer, tally: Tally) -> Scores:
    """Likelihoods and their kin describe the fit to its own rows, so on others they are null."""
    return cast(Scores, dict.fromkeys(model.metrics.train) | scorer.scores(tally))


def _comparison(other: Model, scorer: Scorer, scored: "_Scored") -> Comparison:
    assert scored.rival_tally and scored.differences
    low, high = scored.differences.interval()
    return Comparison(
        model_id=other.id,
        metrics=_scores(other, scorer, scored.rival_tally),
        score="log_loss" if other.classes else "mse",
        difference=figure(scored.differences.mean),
        ci_low=figure(low),
        ci_high=figure(high),
    )


@dataclass(frozen=True)
class _Scored:
    """What some blocks add up to."""

    tally: Tally
    notices: dict[tuple[str, str, str], Notice]  # by code, column and message
    group_sums: Matrix
    rival_tally: Tally | None = None
    differences: Differences | None = None

    def __add__(self, later: "_Scored") -> "_Scored":
        notices = dict(self.notices)
        for key, notice in later.notices.items():
            notices[key] = _merged(notices[key], notice) if key in notices else notice
        return _Scored(
            self.tally + later.tally,
            notices,
            self.group_sums + later.group_sums,
            self.rival_tally and later.rival_tally and self.rival_tally + later.rival_tally,
            self.differences and later.differences and self.differences + later.differences,
        )


def _merged(earlier: Notice, later: Notice) -> Notice:
    count = (earlier.count or 0) + (later.count or 0)
    rows = (earlier.rows or []) + (later.rows or [])
    return earlier.model_copy(update={"count": count, "rows": rows[:_ROWS_LISTED]})


@dataclass(frozen=True)
class _BlockScorer:
    model: Model
    scorer: Scorer
    weights: Column | None
    grouping: Grouping | None
    rival: Rival | None
    rival_scorer: Scorer | None

    @np.errstate(all="ignore")  # `linear_predictor` refuses what is not finite
    def __call__(self, rows: Rows) -> _Scored:
        scorer, rival_scorer = self.scorer, self.rival_scorer
        row_notices: list[RowNotice] = []
        eta = linear_predictor(self.model.predictor, rows, row_notices)[1].T
        y = scorer.target.encode(rows)
        weights = rows.number(self.weights.name) if self.weights else None
        scored = _Scored(
            tally=scorer.tally(y, eta, weights),
            notices={(each.code, each.column, each.message): _in_table(each, rows) for each in row_notices},
            group_sums=self.grouping.sums(rows, scorer, y, eta, weights) if self.grouping else np.empty(0),
        )
        if not (self.rival and rival_scorer):
            return scored

        rival_rows = self.rival.rows_beside(rows)
        rival_eta = linear_predictor(self.rival.model.predictor, rival_rows, [])[1].T
        rival_y = rival_scorer.target.encode(rival_rows)
        differences = plain_errors(scorer, y, eta) - plain_errors(rival_scorer, rival_y, rival_eta)
        rival_tally = rival_scorer.tally(rival_y, rival_eta, weights)
        return replace(scored, rival_tally=rival_tally, differences=Differences.of(differences, weights))


def _in_table(notice: RowNotice, rows: Rows) -> Notice:
    """A notice about a block's rows, with their places in the whole table."""
    marked = np.flatnonzero(notice.rows)
    places = [rows.place(row) for row in marked[:_ROWS_LISTED]]
    return Notice(code=notice.code, column=notice.column, message=notice.message, count=len(marked), rows=places)
