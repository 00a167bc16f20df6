"""Scoring a whole table in bounded memory: one pass settles how it is spelt, and a second answers chunk by chunk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa

from fitline.data import names
from fitline.data.table import Column
from fitline.errors import MissingColumn, UnreadableFile
from fitline.executors.blocks import in_order
from fitline.model.file import Model
from fitline.model.prediction import PLAIN, Prediction, PredictOptions, predict
from fitline.model.scored import ScoredFile
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.read.columns.column_types import infer_types
from fitline.read.columns.converting import Converter, stray_error
from fitline.read.columns.drafts import Draft
from fitline.read.columns.specs import ColumnSpec, column_specs, file_columns
from fitline.read.columns.survey import Surveys
from fitline.read.grid import DEFAULT_LIMITS, NO_ROWS, Chunk, File, Grid, Limits, Task
from fitline.read.layout.body import Purpose, rows_to_score
from fitline.read.strings import as_text
from fitline.workflows.answer_columns import answer_columns, answer_titles, joined
from fitline.workflows.csv_output import BYTE_ORDER_MARK, csv_rows
from fitline.workflows.progress import READING_SHARE, Progress, between, ignore_progress
from fitline.workflows.reading import Readable, open_cells

T = TypeVar("T")

_ANY_KEY = (0, 0)  # a draft's key says where its block belongs in a table, and here no block is kept


def score_file(
    model: Model,
    file: File,
    options: ReadOptions,
    out: Path,
    *,
    keep: Sequence[str] | None = None,
    asked: PredictOptions = PLAIN,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = ignore_progress,
    for_excel: bool = True,
    delimiter: str = ",",
) -> ScoredFile:
    """Write the kept columns and the answers to `out` as CSV. After an error, `out` is incomplete."""
    grid = open_cells(file, options, limits, Purpose(model.inputs, rows_to_score))
    kept = _kept_columns(keep, file_columns(grid.header))
    scoring = _Scoring(model, grid, options, asked, progress)

    answers = answer_titles(model.classes, asked)
    # The answers keep their names, so a column of the file that has one of them gives way.
    echoed = [f"{name} (input)" if name in answers else name for name in kept.values()]

    rows_scored = 0
    rows_skipped = grid.header.skipped.count
    with out.open("wb") as stream:
        if for_excel:
            stream.write(BYTE_ORDER_MARK)
        stream.write(csv_rows([pa.array([title]) for title in echoed + answers], delimiter))
        for block in scoring.each_chunk(partial(_as_csv, scoring, list(kept), delimiter)):
            stream.write(block.text)
            rows_scored += block.rows_scored
            rows_skipped += block.rows_skipped
    if not rows_scored:
        raise UnreadableFile(NO_ROWS)
    return ScoredFile(out, grid.source().sheet, rows_scored, rows_skipped)


def score(
    model: Model, data: Readable, options: ReadOptions, asked: PredictOptions, progress: Progress = ignore_progress
) -> Prediction:
    """The answers for all the rows, in memory."""
    grid = open_cells(data, options, DEFAULT_LIMITS, Purpose(model.inputs, rows_to_score))
    scoring = _Scoring(model, grid, options, asked, progress)
    parts = [part for part in scoring.each_chunk(scoring.predict) if part is not None]
    if not parts:
        raise UnreadableFile(NO_ROWS)
    return joined(parts)


def columns_read(model: Model, asked: PredictOptions) -> list[Column]:
    """The model's inputs. A row's weight sets the width of its interval, so that is read too if the table has it."""
    columns = list(model.inputs)
    if asked.interval and model.weights and all(column.name != model.weights.name for column in columns):
        columns.append(model.weights)
    return columns


class _Scoring:
    """A model and a table whose spelling is settled. Making one is the first pass."""

    def __init__(
        self, model: Model, grid: Grid, options: ReadOptions, asked: PredictOptions, progress: Progress
    ) -> None:
        self.model = model
        self._grid = grid
        self._asked = asked
        self._progress = progress

        specs = _input_specs(model, asked, grid, options)
        _refuse_unsaved_formulas(grid, specs)
        self._conversions = infer_types(specs, self._survey, options.decimal, grid.source())
        for conversion in self._conversions:
            if conversion.ambiguity:
                raise conversion.ambiguity
        self._converter = Converter(self._conversions)

    def each_chunk(self, function: Callable[[Chunk], T]) -> Iterator[T]:
        """The second pass: the results of `function` in the table's order, worked out on every core."""
        report = partial(between(READING_SHARE, 1, self._progress), "predicting")
        return _over_chunks(self._grid, function, report, as_written=True)

    def predict(self, chunk: Chunk) -> Prediction | None:
        """None for a chunk in which no row was data."""
        if not len(chunk):
            return None
        specs = [conversion.spec for conversion in self._conversions]
        typed = self._converter(Draft.of(chunk, _ANY_KEY, specs))
        for conversion in self._conversions:
            strays = typed.strays.get(conversion.spec.name)
            if strays and not conversion.spec.declared:
                raise stray_error(conversion, strays)
        # A message then gives a row the number that it has in a spreadsheet.
        rows = replace(typed.rows, origin=chunk.lines)
        return predict(self.model.predictor, rows, self._asked)

    def _survey(self, specs: list[ColumnSpec]) -> Surveys:
        def survey(chunk: Chunk) -> Surveys:
            return Surveys.of(specs, Draft.of(chunk, _ANY_KEY, specs))

        report = partial(between(0, READING_SHARE, self._progress), "reading")
        as_written = any(spec.as_text for spec in specs)
        return sum(_over_chunks(self._grid, survey, report, as_written=as_written), Surveys())


def _over_chunks(
    grid: Grid, function: Callable[[Chunk], T], report: Callable[[float], None], *, as_written: bool
) -> Iterator[T]:
    def visit(task: Task) -> T:
        return function(task())

    def visits() -> Iterator[Callable[[], T]]:
        for task, share in grid.chunks(as_written):
            report(share)
            yield partial(visit, task)

    return in_order(visits())


def _input_specs(model: Model, asked: PredictOptions, grid: Grid, options: ReadOptions) -> list[ColumnSpec]:
    """In the model's order, which spares it rearranging every block."""
    wanted = columns_read(model, asked)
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


def _kept_columns(keep: Sequence[str] | None, columns: list[Column]) -> dict[int, str]:
    """The names of the columns to echo, by their places in the file."""
    places = {column.name: place for place, column in enumerate(columns)}
    if keep is not None:
        columns = [names.require(name, columns, "keep") for name in names.expand(keep, columns)]
    return {places[column.name]: column.name for column in columns}


class _CsvBlock(NamedTuple):
    text: pa.Buffer
    rows_scored: int
    rows_skipped: int


def _as_csv(scoring: _Scoring, kept_places: list[int], delimiter: str, chunk: Chunk) -> _CsvBlock:
    text = pa.py_buffer(b"")
    prediction = scoring.predict(chunk)
    if prediction is not None:
        echoed = [as_text(chunk.columns[place]) for place in kept_places]
        text = csv_rows(echoed + answer_columns(scoring.model.classes, prediction), delimiter)
    return _CsvBlock(text, len(chunk), chunk.findings.skipped.count)
