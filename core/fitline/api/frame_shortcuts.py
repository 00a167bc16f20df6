"""Short cuts for DataFrames whose cells need no reading as a file's do. The answers are those of the long way.

Plain numbers are taken as they are. A few rows with labels or dates are taken as JSON rows are.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fitline.api.answers import json_cell
from fitline.data.dates import YEAR_FIRST
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import FitlineError
from fitline.executors.blas import single_threaded_blas
from fitline.executors.blocks import in_order
from fitline.model.answers import read_rows
from fitline.model.file import Model
from fitline.model.prediction import Prediction, PredictOptions, predict
from fitline.workflows.answer_columns import joined
from fitline.workflows.score import columns_read

_CELLS_A_BLOCK = 2**19  # so that it stays in the processor's cache from one step to the next
_FEW_ROWS = 32
_FIRST_ROW = 1  # as scoring counts them


def predict_directly(model: Model, frame: pd.DataFrame, asked: PredictOptions) -> Prediction | None:
    """None if the frame has to be read after all."""
    columns = columns_read(model, asked)
    names = [column.name for column in columns]
    labels = frame.columns.tolist()
    if frame.empty or not frame.columns.is_unique or not set(names).issubset(labels):
        return None
    if model.reader.plain:
        return _predict_plain(model, frame if labels == names else frame[names], asked)
    if len(frame) <= _FEW_ROWS:
        return _predict_few(model, frame, columns, asked)
    return None


def _predict_few(model: Model, frame: pd.DataFrame, columns: list[Column], asked: PredictOptions) -> Prediction | None:
    cells_of = dict(zip(frame.columns.tolist(), frame.to_numpy(object).T.tolist(), strict=True))
    if not all(_is_beyond_doubt(cell, column) for column in columns for cell in cells_of[column.name]):
        return None
    data = {column.name: list(map(json_cell, cells_of[column.name])) for column in columns}
    try:
        rows, _ = read_rows(model, data, asked)
    except FitlineError:  # the long way may make sense of it, or else says how to correct a table
        return None
    return predict(model.predictor, replace(rows, start=_FIRST_ROW), asked)


def _is_beyond_doubt(cell: object, column: Column) -> bool:
    """Whether it means the same alone as in a table, where other rows may settle a decimal mark or a date's order."""
    if cell is None or cell is pd.NA or cell is pd.NaT or (type(cell) is float and math.isnan(cell)):
        return True
    match column.type:
        case "number":
            return type(cell) in (float, int)
        case "category":
            return type(cell) in (str, float, int, bool)
        case "date" if isinstance(cell, pd.Timestamp):
            return cell.tz is None
        case "date":
            return type(cell) is str and column.date_format in YEAR_FIRST
        case _:
            return type(cell) is str


def _predict_plain(model: Model, frame: pd.DataFrame, asked: PredictOptions) -> Prediction | None:
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes.tolist())):
        return None
    positions = {name: position for position, name in enumerate(frame.columns.tolist())}
    if frame.size <= _CELLS_A_BLOCK:
        return _predict_block(model, asked, positions, 0, frame)

    height = max(1, _CELLS_A_BLOCK // frame.shape[1])
    tasks = (
        partial(_predict_block, model, asked, positions, start, frame.iloc[start : start + height])
        for start in range(0, len(frame), height)
    )
    parts = []
    with single_threaded_blas():
        for part in in_order(tasks):
            if part is None:
                return None
            parts.append(part)
    return joined(parts)


def _predict_block(
    model: Model, asked: PredictOptions, positions: dict[str, int], start: int, block: pd.DataFrame
) -> Prediction | None:
    """`start` rows come before it."""
    numbers = np.asfortranarray(block.to_numpy(np.float64))  # `dot` is several times slower on a slice of rows
    rows = Rows(numbers, positions, labels={}, start=_FIRST_ROW + start)
    # The extent is needed anyway, and spares most blocks a pass. A gap may hide an infinity from it.
    if not np.isfinite(rows.extent()).all() and np.isinf(numbers).any():
        return None  # reading refuses it, and says where it is
    return predict(model.predictor, rows, asked)
