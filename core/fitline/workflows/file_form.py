"""Reading a retraining's rows. Some stored options describe the old file, and the new one may have another form."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

from fitline.data.table import Column, Table
from fitline.errors import (
    AmbiguousDate,
    InvalidData,
    InvalidOption,
    MissingColumn,
    Overflow,
    UnknownColumn,
    UnreadableFile,
    UnreadableValue,
)
from fitline.model.retraining import stored_options
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.workflows.progress import Progress, ignore_progress
from fitline.workflows.recipe import Recipe

# Reads the new rows, from wherever they are. The columns are a model's, to be read as that model read them.
OpenTable: TypeAlias = Callable[[TrainOptions, Progress, Sequence[Column]], AbstractContextManager[Table]]

# What is wrong with the rows, as opposed to the machine or the network.
FAULTS_OF_THE_ROWS = (
    *(InvalidOption, InvalidData, UnknownColumn, MissingColumn),
    *(UnreadableFile, UnreadableValue, AmbiguousDate, Overflow),
)


@contextmanager
def open_new_rows(
    recipe: Recipe, options: TrainOptions, open_table: OpenTable, progress: Progress
) -> Iterator[tuple[Table, TrainOptions]]:
    """The table, and the options with which it was read in the end."""
    notices: list[Notice] = []
    options = _with_form_of_the_file(recipe, options, open_table, notices)
    while True:
        with open_table(options, progress, ()) as table:
            outdated = _outdated_date_formats(recipe, table, options)
            if not outdated:
                table.notices += notices
                yield table, options
                return
        del table  # before the next reading, so that two are never held at once
        options = options.model_copy(update={"types": options.types | dict.fromkeys(outdated, "date")})
        message = f"The dates in {listing(outdated)} no longer fit the model's format, so theirs was detected afresh."
        notices.append(Notice(code="recipe_changed", message=message))


def _outdated_date_formats(recipe: Recipe, table: Table, options: TrainOptions) -> list[str]:
    """The columns whose dates contradict a format that only the model states."""
    stored = stored_options(recipe.previous).types
    doubtful = [each.column.name for each in table.profiles if each.column.type == "date" and each.ambiguity]
    return [name for name in doubtful if stored.get(name) == options.types.get(name, "date") != "date"]


def _with_form_of_the_file(
    recipe: Recipe, options: TrainOptions, open_table: OpenTable, notices: list[Notice]
) -> TrainOptions:
    """The old file's sheet, delimiter and the like hold for the new one, unless it reads better without them."""
    stored = recipe.of_the_old_file
    if not stored:
        return options
    # Any bytes can be read in a legacy encoding, so a wrong one shows no fault. It is tried only if UTF-8 is not it.
    forms = [{name: value for name, value in stored.items() if name != "encoding"}, stored, {}]
    faults: list[float] = []
    for form in forms:
        needs_unicode = "encoding" in stored and not faults
        faults.append(_faults_of_reading(options.model_copy(update=form), open_table, needs_unicode))
        if not faults[-1]:
            break
    best = forms[faults.index(min(faults))] if min(faults) < math.inf else {}
    if unused := [name for name in stored if name not in best]:
        message = f"The model's {listing(unused)} did not suit this file, whose own form was detected instead."
        notices.append(Notice(code="recipe_changed", message=message))
    return options.model_copy(update=best)


def _faults_of_reading(options: TrainOptions, open_table: OpenTable, needs_unicode: bool) -> float:
    """How many of the typed columns have cells that cannot be read. Infinite if the table itself cannot."""
    try:
        with open_table(options, ignore_progress, ()) as table:
            if needs_unicode and not (table.source.encoding or "utf").startswith("utf"):
                return math.inf
            typed = [profile for profile in table.profiles if profile.column.name in options.types]
    except FAULTS_OF_THE_ROWS:
        return math.inf
    return sum(bool(each.ambiguity) or any(notice.count for notice in each.notices) for each in typed)
