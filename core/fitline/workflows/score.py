"""Scoring a whole file in bounded memory: one pass settles how it is spelt, and a second answers chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from fitline.data import names
from fitline.data.cells import read_label
from fitline.data.table import Column
from fitline.errors import MissingColumn, UnreadableFile
from fitline.executors.blocks import in_order
from fitline.model.file import Model
from fitline.model.prediction import PLAIN, Prediction, PredictOptions, predict
from fitline.model.scored import ScoredFile
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.read.columns.column_types import Conversion, infer_types
from fitline.read.columns.converting import Converter, stray_error
from fitline.read.columns.drafts import Draft
from fitline.read.columns.specs import ColumnSpec, column_specs, file_columns
from fitline.read.columns.survey import Surveys
from fitline.read.formats.opening import open_grid
from fitline.read.grid import DEFAULT_LIMITS, NO_ROWS, File, Grid, Limits, Task
from fitline.read.layout.body import Purpose, rows_to_score
from fitline.read.strings import as_text
from fitline.workflows.csv_output import BYTE_ORDER_MARK, csv_rows


def score_file(
    model: Model,
    file: File,
    options: ReadOptions,
    out: Path,
    *,
    keep: Sequence[str] | None = None,
    asked: PredictOptions = PLAIN,
    limits: Limits = DEFAULT_LIMITS,
) -> ScoredFile:
    """Write the kept columns and the answers to `out` as CSV. After an error, `out` is incomplete."""
    grid = open_grid(file, options, limits, Purpose(model.inputs, rows_to_score))
    columns = file_columns(grid.header)
    hints = _input_hints(model.inputs, _interval_inputs(model, asked), grid, options)
    _refuse_unsaved_formulas(grid, [columns[hint.place].name for hint in hints])
    kept = _kept_places(keep, columns)
    plans = infer_types(hints, partial(_survey, grid), options.decimal, grid.source())
    for plan in plans:
        if plan.ambiguity:
            raise plan.ambiguity
    scorer = _Scorer(model, asked, plans, Converter(plans), kept)
    rows_scored, rows_skipped = 0, grid.header.skipped.count
    with out.open("wb") as stream:
        stream.write(BYTE_ORDER_MARK)
        stream.write(csv_rows([pa.array([title]) for title in _titles(model, asked, [columns[i].name for i in kept])]))
        for block in in_order(partial(scorer.score, task) for task, _ in grid.chunks(True)):
            stream.write(block.text)
            rows_scored += block.rows_scored
            rows_skipped += block.rows_skipped
    if not rows_scored:
        raise UnreadableFile(NO_ROWS)
    return ScoredFile(out, grid.source().sheet, rows_scored, rows_skipped)


def _interval_inputs(model: Model, asked: PredictOptions) -> list[Column]:
    """A row's weight sets the width of its interval, so that column is read too if the file has it."""
    if not asked.interval or model.weights is None:
        return []
    is_read_anyway = any(column.name == model.weights.name for column in model.inputs)
    return [] if is_read_anyway else [model.weights]


def _input_hints(
    needed: Sequence[Column], optional: Sequence[Column], grid: Grid, options: ReadOptions
) -> list[ColumnSpec]:
    """In the model's order, which spares it rearranging every block."""
    wanted = [*needed, *optional]
    hints = {hint.name: hint for hint in column_specs(grid.header, options, wanted) if hint.known}
    absent = [column.name for column in needed if column.name not in hints]
    if absent:
        found = listing([column.name for column in file_columns(grid.header)], 20)
        sheet = grid.source().sheet
        place = "the file" if sheet is None else f"the sheet {listing([sheet])}"
        raise MissingColumn(f"The model needs {listing(absent)}, but {place} has only {found}.", absent[0])
    return [hints[column.name] for column in wanted if column.name in hints]


def _refuse_unsaved_formulas(grid: Grid, inputs: list[str]) -> None:
    """A scored file carries no notice of the workbook, so such cells would pass for gaps or zeros."""
    for notice in grid.notices:
        affected = [name for name in notice.columns or () if name in inputs]
        if notice.code == "unsaved_formulas" and affected:
            raise UnreadableFile(notice.message, affected[0], notice.line)


def _kept_places(keep: Sequence[str] | None, columns: list[Column]) -> list[int]:
    places = {column.name: place for place, column in enumerate(columns)}
    if keep is None:
        return list(places.values())
    return list(
        dict.fromkeys(places[names.require(name, columns, "keep").name] for name in names.expand(keep, columns))
    )


def _survey(grid: Grid, hints: list[ColumnSpec]) -> Surveys:
    def survey(task: Task) -> Surveys:
        return Surveys.of(hints, Draft.of(task(), (0, 0), hints))

    chunks = grid.chunks(any(hint.as_text for hint in hints))
    return sum(in_order(partial(survey, task) for task, _ in chunks), Surveys())


def _titles(model: Model, asked: PredictOptions, kept: list[str]) -> list[str]:
    """The answers keep their names, so a column of the file that has one of them gives way."""
    answers = ["prediction", *(f"probability_{read_label(label)}" for label in model.classes or ())]
    answers += ["lower", "upper", "notices"] if asked.interval else ["notices"]
    return [f"{name} (input)" if name in answers else name for name in kept] + answers


@dataclass(frozen=True)
class _ScoredBlock:
    text: pa.Buffer
    rows_scored: int
    rows_skipped: int


@dataclass(frozen=True)
class _Scorer:
    model: Model
    asked: PredictOptions
    plans: list[Conversion]
    converter: Converter
    kept: list[int]

    def score(self, task: Task) -> _ScoredBlock:
        if not len(chunk := task()):
            return _ScoredBlock(pa.py_buffer(b""), 0, chunk.findings.skipped.count)
        typed = self.converter(Draft.of(chunk, (0, 0), [plan.spec for plan in self.plans]))
        for plan in self.plans:
            if plan.spec.name in typed.strays and not plan.spec.declared:
                raise stray_error(plan, typed.strays[plan.spec.name])
        # A message then gives a row the number that it has in a spreadsheet.
        found = predict(self.model.predictor, replace(typed.rows, origin=chunk.lines), self.asked)
        echoed = [as_text(chunk.columns[place]) for place in self.kept]
        text = csv_rows([*echoed, *self._answers(found), _notice_codes(found, len(chunk))])
        return _ScoredBlock(text, len(chunk), chunk.findings.skipped.count)

    def _answers(self, found: Prediction) -> list[pa.Array]:
        if found.probabilities is None:
            return [pa.array(found.values), *map(pa.array, () if found.intervals is None else found.intervals.T)]
        labels = pa.array([read_label(label) for label in self.model.classes or ()])
        return [labels.take(found.choices), *map(pa.array, found.probabilities.T)]


def _notice_codes(found: Prediction, rows: int) -> pa.Array:
    """Each row's codes. There are few kinds, so a row's set is a few bits that index every possible cell."""
    codes = sorted({flag.code for flag in found.notices})
    bits = np.zeros(rows, np.intp)
    for flag in found.notices:
        bits[flag.rows] |= 1 << codes.index(flag.code)
    sets = range(2 ** len(codes))
    return pa.array([" ".join(code for bit, code in enumerate(codes) if mask >> bit & 1) for mask in sets]).take(bits)
