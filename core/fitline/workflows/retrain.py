"""A model's recipe on new rows, and the verdict on whether the new model may take its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fitline.assess.promotion import Answers, answers_of, compare
from fitline.assess.validation import HeldOutFits
from fitline.data.dates import CLOCKS
from fitline.data.table import Column, Table
from fitline.errors import FitlineError, InvalidData, MissingColumn, UnknownColumn
from fitline.model.file import Model
from fitline.model.retraining import BY_HAND, Promotion, RetrainOptions, stored_options
from fitline.model.sample import Sample
from fitline.notices import listing
from fitline.options import TrainOptions
from fitline.workflows.callers import added_inputs, breaks_for_callers, news_for_callers
from fitline.workflows.file_form import FAULTS_OF_THE_ROWS, OpenTable, open_new_rows
from fitline.workflows.pairing import require_columns, why_incomparable
from fitline.workflows.progress import READING_SHARE, Progress, between, ignore_progress
from fitline.workflows.recipe import Recipe
from fitline.workflows.spelling import opening_as_spelt_by, reading_cells_as
from fitline.workflows.train import train_keeping_folds


class Retrained(NamedTuple):
    model: Model
    sample: Sample
    promotion: Promotion | None  # if one was asked for


def retrain(
    previous: Model, open_table: OpenTable, asked: RetrainOptions, progress: Progress = ignore_progress
) -> Retrained:
    recipe = Recipe.of(previous, asked)
    is_judged = asked.promote == "unless_worse"
    open_table = opening_as_spelt_by(previous, asked, open_table)

    wanted = _for_both_models(previous, recipe.options) if is_judged else recipe.options
    opening = open_new_rows(recipe, wanted, open_table, between(0, READING_SHARE, progress))
    with _naming_lost_columns(previous), opening as (table, reading):
        answers = _previous_answers(previous, table, reading, open_table) if is_judged else None
        table.notices += recipe.notices
        options = recipe.for_table(table, reading)
        (model, sample), held_out = train_keeping_folds(table, options, between(READING_SHARE, 1, progress))
        model = reading_cells_as(previous, model)
        promotion = None if answers is None else _judge(recipe, answers, model, held_out)
    return Retrained(model.model_copy(update={"previous": previous.id or None}), sample, promotion)


def _for_both_models(previous: Model, options: TrainOptions) -> TrainOptions:
    """For reading only. A database is asked for no column that the options rule out."""
    features = options.features
    if features:
        features = features + [column.name for column in previous.labelled_inputs]
    return options.model_copy(update={"features": features, "exclude": []})


@contextmanager
def _naming_lost_columns(previous: Model) -> Iterator[None]:
    """Training would blame an option, which the caller never sent."""
    try:
        yield
    except UnknownColumn as error:
        name = error.column
        roles = {column.name: column.role for column in previous.columns if column.role != "ignored"}
        if name not in roles:
            raise
        role = roles[name]
        finding = f"The file has no column '{name}', which the model had as its {role}."
        if role == "target":
            raise MissingColumn(f"{finding} Add it, or set target.", name, fixes=[]) from None
        option, value = ("exclude", name) if role == "feature" else ("reset", role)
        message = f"{finding} Add it, or set {option} to do without it."
        raise MissingColumn(message, name, fixes=[{option: [value]}]) from None


def _previous_answers(
    previous: Model, table: Table, reading: TrainOptions, open_table: OpenTable
) -> Answers | FitlineError:
    """Or why it has none. The rows are read again only if this reading of a column is not the model's own."""
    try:
        if _is_read_as_by(previous, table):
            return answers_of(previous, table)
        own = {column.name for column in previous.labelled_inputs}
        types = {name: kind for name, kind in stored_options(previous).types.items() if name in own}
        opening = open_table(reading.model_copy(update={"types": types}), ignore_progress, previous.labelled_inputs)
        with _naming_lost_columns(previous), opening as again:
            if (again.rows, again.source) != (table.rows, table.source):
                return InvalidData("A second reading, for its own types of columns, found other rows.")
            require_columns(previous, again)
            return answers_of(previous, again)
    except FAULTS_OF_THE_ROWS as error:
        return error


def _is_read_as_by(model: Model, table: Table) -> bool:
    """How numbers and dates are spelt may differ from file to file. What they mean may not."""

    def meaning(column: Column) -> object:
        is_time_of_day = column.date_format in CLOCKS
        return column.name, column.type, column.unit, column.zone, column.missing_values, is_time_of_day

    as_read = {meaning(profile.column) for profile in table.profiles if not profile.ambiguity}
    return all(meaning(column) in as_read for column in model.labelled_inputs)


def _judge(recipe: Recipe, answers: Answers | FitlineError, new: Model, held_out: HeldOutFits | None) -> Promotion:
    """Where the two cannot be compared, the previous model stays."""
    previous = recipe.previous
    old_target, new_target = previous.predictor.target, new.predictor.target
    if reason := why_incomparable(old_target, new_target):
        return _refused(f"The two models cannot be compared: {reason}.")
    is_kept = old_target.classes_known_to(new_target)
    if lost := [label for label, kept in zip(old_target.classes, is_kept, strict=True) if not kept]:
        return _refused(f"The new rows have no {listing(lost)}, so the new model could never predict that.")
    if spoilt := _spoilt_features(previous, new):
        return _refused(
            f"The previous model relies on {listing(spoilt)}, which in the new rows is constant or largely empty. That "
            "blinds both models, so their scores settle nothing. Correct the rows, or set exclude."
        )
    if held_out is None:
        return _refused("No rows were held out, so the two cannot be compared. That takes validation and 20 rows.")
    if isinstance(answers, FitlineError):
        return _refused(f"The previous model cannot score the new rows, so there is no comparison. {answers.detail}")

    promotion = compare(previous, answers, new, held_out, recipe.is_unchanged)
    if not promotion.promoted:
        return promotion
    # With a scrambled target the previous model does worse than a guess, and so any model would pass.
    if _only_guesses(new) and not _only_guesses(previous):
        return _refused(
            "On held-out rows the new model does not beat a guess, as the previous one did. Check the rows."
        )
    if leaking := _new_leaks(previous, new):
        return _refused(
            f"The new model adds {listing(leaking)}, which may give the target away (see its possible_leak notice), so "
            f"its score settles nothing. Set exclude, unless that is known when you predict. {BY_HAND}"
        )
    if breaks := list(breaks_for_callers(previous, new)):
        return _refused(
            f"The new model would break the previous one's callers. {' '.join(breaks)} Correct the rows or the "
            f"options, or else change the callers. {BY_HAND}"
        )
    return Promotion(promoted=True, reason=" ".join([promotion.reason, *news_for_callers(previous, new)]))


def _new_leaks(previous: Model, new: Model) -> list[str]:
    """A suspect that the previous model had too was accepted with it."""
    suspects = {name for notice in new.notices if notice.code == "possible_leak" for name in notice.columns or ()}
    return [name for name in added_inputs(previous, new) if name in suspects]


def _spoilt_features(previous: Model, new: Model) -> list[str]:
    """Those whose effect was not mere chance, but from which little could be learned this time."""
    mattered = previous.columns_that_matter
    filled_before = {column.name: 1 - column.missing / previous.rows.read for column in previous.columns}
    dropped = {notice.column for notice in new.notices if notice.code == "column_dropped"}
    spoilt = []
    for column in new.columns:
        if column.name in mattered:
            was_emptied = 1 - column.missing / new.rows.read < filled_before[column.name] / 2
            if column.name in dropped or (column.role == "feature" and was_emptied):
                spoilt.append(column.name)
    return spoilt


def _only_guesses(model: Model) -> bool:
    return any(notice.code == "no_better_than_baseline" for notice in model.notices)


def _refused(reason: str) -> Promotion:
    return Promotion(promoted=False, reason=reason)
