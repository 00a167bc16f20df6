"""A table's rows as a model reads them, a chunk at a time and in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import TypeVar

from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import FitlineError, MissingColumn, UnreadableFile
from fitline.executors.blocks import add_each, in_order
from fitline.model.file import Model
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.read.columns.column_types import infer_types
from fitline.read.columns.conversion import Conversion
from fitline.read.columns.converting import Converter, stray_error
from fitline.read.columns.drafts import Draft
from fitline.read.columns.specs import ColumnSpec, column_specs, file_columns, places_as_written
from fitline.read.columns.survey import Surveys
from fitline.read.grid import NO_ROWS, Chunk, Grid, Places, Task
from fitline.workflows.progress import READING_SHARE, Progress, between

T = TypeVar("T")

_ANY_KEY = (0, 0)  # a draft's key says where its block belongs in a table, and here no block is kept


class Spelling:
    """How a table's cells become rows."""

    def __init__(self, conversions: list[Conversion]) -> None:
        for conversion in conversions:
            if conversion.ambiguity:
                raise conversion.ambiguity
        self._conversions = conversions
        self._converter = Converter(conversions)

    def reads_as(self, other: "Spelling") -> bool:
        ours, theirs = ([replace(each, notice=None) for each in side._conversions] for side in (self, other))
        return ours == theirs

    def rows(self, chunk: Chunk) -> Rows:
        specs = [conversion.spec for conversion in self._conversions]
        return self.rows_of_draft(Draft.of(chunk, _ANY_KEY, specs), chunk)

    def rows_of_draft(self, draft: Draft, chunk: Chunk) -> Rows:
        typed = self._converter(draft)
        for conversion in self._conversions:
            strays = typed.strays.get(conversion.spec.name)
            if strays and not conversion.spec.declared:
                raise stray_error(conversion, strays)
        # A message then gives a row the number that it has in a spreadsheet.
        return replace(typed.rows, origin=chunk.lines)


class ModelRows:
    """The `wanted` columns of a table, which must have all of the model's inputs."""

    def __init__(
        self, model: Model, wanted: Sequence[Column], grid: Grid, options: ReadOptions, progress: Progress
    ) -> None:
        self._grid = grid
        self._options = options
        self._progress = progress
        self._specs = _input_specs(model, wanted, grid, options)
        _refuse_unsaved_formulas(grid, self._specs)

    def spelling(self) -> Spelling:
        """The first pass: a cell such as 1,234 is read by what all the rows show."""
        return Spelling(infer_types(self._specs, self._survey, self._options.decimal, self._grid.source()))

    def each_chunk(self, function: Callable[[Chunk], T]) -> Iterator[T]:
        """The second pass: the results of `function` in the table's order, worked out on every core."""
        report = partial(between(READING_SHARE, 1, self._progress), "predicting")
        return _visit(self._tasks(report, as_written=self._grid.all_places), function)

    def total(self, function: Callable[[Rows], T]) -> T:
        """The sum of `function` over all the rows, as a rule in one pass.

        The rows are read as the first chunk suggests. Only if the whole table then says otherwise is it read again.
        """
        tasks = self._first_pass(self._specs)
        first_task = next(tasks, None)
        if first_task is None:
            raise UnreadableFile(NO_ROWS)
        first_chunk = first_task()
        guess = self._guess(first_chunk)

        surveys, is_whole = Surveys(), True
        total: list[T] = []  # empty until there are rows
        visit = partial(self._survey_and_try, guess, function)
        for survey, result in _visit(chain([lambda: first_chunk], tasks), visit):
            surveys += survey
            is_whole = is_whole and result is not None
            total = _added(total, result or [])

        spelling = self._spelling_by(surveys)
        if not (guess and is_whole and spelling.reads_as(guess)):
            results = self.each_chunk(lambda chunk: [function(spelling.rows(chunk))] if len(chunk) else [])
            total = reduce(_added, results, [])
        if not total:
            raise UnreadableFile(NO_ROWS)
        return total[0]

    def _guess(self, chunk: Chunk) -> Spelling | None:
        try:
            return self._spelling_by(Surveys.of(self._specs, Draft.of(chunk, _ANY_KEY, self._specs)))
        except FitlineError:  # later rows may settle what these leave in doubt
            return None

    def _spelling_by(self, surveys: Surveys) -> Spelling:
        """A model knows the types of its columns, so one survey is enough."""
        return Spelling(infer_types(self._specs, lambda _: surveys, self._options.decimal, self._grid.source()))

    def _survey_and_try(
        self, guess: Spelling | None, function: Callable[[Rows], T], chunk: Chunk
    ) -> tuple[Surveys, list[T] | None]:
        """With the chunk's result, if it has rows; or None if the guess cannot read them."""
        draft = Draft.of(chunk, _ANY_KEY, self._specs)
        survey = Surveys.of(self._specs, draft)
        if not len(chunk):
            return survey, []
        try:
            return survey, [function(guess.rows_of_draft(draft, chunk))] if guess else None
        except FitlineError:
            return survey, None

    def _survey(self, specs: list[ColumnSpec]) -> Surveys:
        def survey(chunk: Chunk) -> Surveys:
            return Surveys.of(specs, Draft.of(chunk, _ANY_KEY, specs))

        return sum(_visit(self._first_pass(specs), survey), Surveys())

    def _first_pass(self, specs: list[ColumnSpec]) -> Iterator[Task]:
        report = partial(between(0, READING_SHARE, self._progress), "reading")
        return self._tasks(report, places_as_written(specs))

    def _tasks(self, report: Callable[[float], None], as_written: Places) -> Iterator[Task]:
        for task, share in self._grid.chunks(as_written):
            report(share)
            yield task


def _added(earlier: list[T], later: list[T]) -> list[T]:
    """Each holds one result, or none."""
    return add_each(earlier, later) or earlier or later


def _visit(tasks: Iterator[Task], function: Callable[[Chunk], T]) -> Iterator[T]:
    def visit(task: Task) -> T:
        return function(task())

    return in_order(partial(visit, task) for task in tasks)


def _input_specs(model: Model, wanted: Sequence[Column], grid: Grid, options: ReadOptions) -> list[ColumnSpec]:
    """In the model's order, which spares it rearranging every block."""
    specs = {spec.name: spec for spec in column_specs(grid.header, options, wanted) if spec.known}
    absent = [column.name for column in model.inputs if column.name not in specs]
    if absent:
        found = listing([column.name for column in file_columns(grid.header)], 20)
        sheet = grid.source().sheet
        place = "the file" if sheet is None else f"the sheet {listing([sheet])}"
        raise MissingColumn(f"The model needs {listing(absent)}, but {place} has only {found}.", absent[0])
    return [specs[column.name] for column in wanted if column.name in specs]


def _refuse_unsaved_formulas(grid: Grid, specs: list[ColumnSpec]) -> None:
    """A scored file carries no notice of the workbook, so such cells would pass for gaps or zeros."""
    for notice in grid.notices:
        if notice.code != "unsaved_formulas":
            continue
        columns = file_columns(grid.header)
        inputs = {columns[spec.place].name for spec in specs}
        for name in notice.columns or ():
            if name in inputs:
                raise UnreadableFile(notice.message, name, notice.line)
