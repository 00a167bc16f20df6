"""Scoring a whole table in bounded memory: one pass settles how it is spelt, and a second answers chunk by chunk."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from fitline.data import names
from fitline.data.table import Column
from fitline.errors import UnreadableFile
from fitline.model.file import Model
from fitline.model.prediction import PLAIN, Prediction, PredictOptions, predict
from fitline.model.scored import ScoredFile
from fitline.options import ReadOptions
from fitline.read.columns.specs import file_columns
from fitline.read.grid import DEFAULT_LIMITS, NO_ROWS, Chunk, File, Grid, Limits
from fitline.read.layout.body import Purpose, rows_to_score
from fitline.read.strings import as_text
from fitline.workflows.answer_columns import answer_columns, answer_titles, joined
from fitline.workflows.csv_marks import Marks, marks_of
from fitline.workflows.csv_output import BYTE_ORDER_MARK, csv_rows
from fitline.workflows.model_rows import ModelRows
from fitline.workflows.progress import Progress, ignore_progress
from fitline.workflows.reading import Readable, open_cells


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
    keep_format: bool = False,
) -> ScoredFile:
    """Write the kept columns and the answers to `out` as CSV. After an error, `out` is incomplete.

    With `keep_format`, a CSV file's own separator and decimal mark are used.
    """
    grid = open_cells(file, options, limits, Purpose(model.inputs, rows_to_score))
    kept = _kept_columns(keep, file_columns(grid.header))
    scoring = _Scoring(model, grid, options, asked, progress)
    marks = marks_of(grid, options.decimal) if keep_format else Marks(delimiter)

    answers = answer_titles(model.classes, asked)
    # The answers keep their names, so a column of the file that has one of them gives way.
    echoed = [f"{name} (input)" if name in answers else name for name in kept.values()]

    rows_scored = 0
    rows_skipped = grid.header.skipped.count
    with out.open("wb") as stream:
        if for_excel:
            stream.write(BYTE_ORDER_MARK)
        stream.write(csv_rows([pa.array([title]) for title in echoed + answers], *marks))
        for block in scoring.table.each_chunk(partial(_as_csv, scoring, list(kept), marks)):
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
    parts = [part for part in scoring.table.each_chunk(scoring.predict) if part is not None]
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
        self.table = ModelRows(model, columns_read(model, asked), grid, options, progress)
        self._asked = asked
        self._spelling = self.table.spelling()

    def predict(self, chunk: Chunk) -> Prediction | None:
        """None for a chunk in which no row was data."""
        if not len(chunk):
            return None
        return predict(self.model.predictor, self._spelling.rows(chunk), self._asked)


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


def _as_csv(scoring: _Scoring, kept_places: list[int], marks: Marks, chunk: Chunk) -> _CsvBlock:
    text = pa.py_buffer(b"")
    prediction = scoring.predict(chunk)
    if prediction is not None:
        echoed = [as_text(chunk.columns[place]) for place in kept_places]
        text = csv_rows(echoed + answer_columns(scoring.model.classes, prediction), *marks)
    return _CsvBlock(text, len(chunk), chunk.findings.skipped.count)
