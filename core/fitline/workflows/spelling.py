"""A retrained model keeps the previous one's spelling, since its callers stay the same when the file's form changes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from fitline.data import names
from fitline.data.cells import numeric_codes, read_label
from fitline.data.dates import CLOCKS, ISO
from fitline.data.rows import Labels, Rows
from fitline.data.table import Column, Table
from fitline.features.target import Target
from fitline.model.file import Model
from fitline.model.retraining import RetrainOptions
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.workflows.file_form import OpenTable
from fitline.workflows.progress import Progress


def opening_as_spelt_by(previous: Model, asked: RetrainOptions, open_table: OpenTable) -> OpenTable:
    """Its tables have the previous model's names for columns and classes, so all that is learned from them does too."""
    target = previous.predictor.target
    is_retyped = any(names.find(name, [target.column]) for name in asked.types)  # the way to tell cases apart
    keeps_classes = bool(target.classes) and not is_retyped

    @contextmanager
    def open_respelt(options: TrainOptions, progress: Progress, known: Sequence[Column]) -> Iterator[Table]:
        with open_table(options, progress, known) as table:
            _rename_columns(table, _previous_names(previous, table))
            if keeps_classes and any(table.blocks.gather(partial(_has_respelt_class, target))):
                table.blocks = table.blocks.map(partial(_with_classes_of, target), release=True)
                message = f"Labels in '{target.column.name}' were spelt another way. The classes keep their spelling."
                table.notices.append(Notice(code="spelling_kept", column=target.column.name, message=message))
            yield table

    return open_respelt


def _previous_names(previous: Model, table: Table) -> dict[str, str]:
    """For each column that is named otherwise now, where there is no doubt which it was."""
    columns = [profile.column for profile in table.profiles]
    present = {column.name for column in columns}
    old_names = {column.name for column in previous.columns}
    used = {column.name for column in previous.columns if column.role != "ignored"}
    found = {old: column.name for old in used - present if (column := names.find(old, columns))}
    claims = Counter(found.values())
    return {name: old for old, name in found.items() if claims[name] == 1 and name not in old_names}


def _rename_columns(table: Table, old_names: dict[str, str]) -> None:
    if not old_names:
        return
    for place, profile in enumerate(table.profiles):
        column = profile.column
        if old := old_names.get(column.name):
            aliases = column.aliases if names.fold(old) == names.fold(column.name) else (*column.aliases, column.name)
            table.profiles[place] = replace(
                profile,
                column=column.model_copy(update={"name": old, "aliases": aliases}),
                notices=tuple(notice.model_copy(update={"column": old}) for notice in profile.notices),
            )
    table.blocks = table.blocks.map(partial(_renamed, old_names), release=True)


def _renamed(old_names: dict[str, str], rows: Rows) -> Rows:
    positions = {old_names.get(name, name): place for name, place in rows.positions.items()}
    labels = {old_names.get(name, name): cells for name, cells in rows.labels.items()}
    return replace(rows, positions=positions, labels=labels)


def _as_class(target: Target, label: str) -> str:
    place = target.lookup[label]
    return label if place < 0 else read_label(target.classes[place]) or label


def _has_respelt_class(target: Target, rows: Rows) -> bool:
    cells = rows.labels.get(target.column.name)
    return cells is not None and any(_as_class(target, label) != label for label in cells.values)


def _with_classes_of(target: Target, rows: Rows) -> Rows:
    name = target.column.name
    cells = rows.labels[name]
    respelt = Labels(cells.codes, [_as_class(target, label) for label in cells.values])
    return replace(rows, labels={**rows.labels, name: respelt})


def reading_cells_as(previous: Model, new: Model) -> Model:
    """The new model, reading later cells as the previous one did. Its own rows were read as their file spelt them."""
    before = {(column.name, column.type): column for column in previous.inputs}
    inputs = tuple(_read_as(before.get((column.name, column.type), column), column, new) for column in new.inputs)
    if inputs == new.inputs:
        return new
    blueprint = new.predictor.blueprint.model_copy(update={"inputs": inputs})
    predictor = new.predictor.model_copy(update={"blueprint": blueprint})
    notices = [*new.notices, *_kept_forms(new.inputs, inputs)]
    changed = new.model_copy(update={"predictor": predictor, "notices": notices})
    return Model.model_validate_json(changed.dump())  # a copy would keep what was cached from the other columns


def _read_as(old: Column, column: Column, new: Model) -> Column:
    """Only what leaves the meaning of the learned values alone. `callers` finds what could not be kept."""
    codes = [code for code in old.missing_values if not _was_learned(code, column.name, new)]
    kept: dict[str, object] = {
        "aliases": tuple(dict.fromkeys([*column.aliases, *old.aliases])),
        "missing_values": tuple(dict.fromkeys([*column.missing_values, *codes])),
        "decimal": old.decimal,
        "grouped": old.grouped,
        "flagged": old.flagged or column.flagged,
        "unit": column.unit or old.unit,
        "zone": column.zone or old.zone,
    }
    if _can_keep_format(old, column):
        kept |= {"date_format": old.date_format, "first_year": old.first_year}
    return column.model_copy(update=kept)


def _can_keep_format(old: Column, column: Column) -> bool:
    if column.type != "date":
        return column.date_format is None
    if old.date_format in CLOCKS or column.date_format in CLOCKS:
        return False
    # Any other format reads ISO dates as well, so after ISO the new file's own takes nothing from the callers.
    return old.date_format not in (None, ISO) or "%Y-%d" in str(column.date_format)


def _was_learned(code: str, name: str, new: Model) -> bool:
    """Whether the new rows may have had this code for a gap as a value."""
    blueprint = new.predictor.blueprint
    if name in blueprint.levels:
        return read_label(code) in blueprint.levels[name].labels
    spans = [span for span in blueprint.spans if span.column == name]
    return any(span.low <= value <= span.high for span in spans for value in numeric_codes((code,)))


def _kept_forms(of_the_file: Sequence[Column], kept: Sequence[Column]) -> Iterator[Notice]:
    """Where a cell that is spelt as in the new file could be misread."""
    way_out = "To change that, train a model afresh."
    pairs = list(zip(of_the_file, kept, strict=True))
    for column, old in pairs:
        if column.date_format not in (None, ISO, old.date_format):
            message = (
                f"This file has the dates in '{column.name}' as {column.date_format}. The model still reads later ones "
                f"as {old.date_format}, as the previous one did, or in ISO 8601. {way_out}"
            )
            yield Notice(code="spelling_kept", column=column.name, message=message)
    if respelt := [column.name for column, old in pairs if column.decimal != old.decimal]:
        message = (
            f"This file has the other decimal mark in {listing(respelt)}. Where a later cell has two readings, as "
            f"1,500 does, the model still takes the previous one's. {way_out}"
        )
        yield Notice(code="spelling_kept", columns=respelt, message=message)
