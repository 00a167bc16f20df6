"""A short cut for the commonest DataFrame to predict from: plain numbers, under the names that the model knows.

Such cells need no reading, so the model takes them where they lie. The answers are those of the long way.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from fitline.arrays import Matrix
from fitline.data.rows import Rows
from fitline.executors.blocks import in_order
from fitline.model.file import Model
from fitline.model.prediction import Prediction, PredictOptions, predict
from fitline.workflows.answer_columns import joined
from fitline.workflows.score import columns_read

_CELLS_A_BLOCK = 2**18  # so that it stays in the processor's cache from one step to the next


def predict_numbers(model: Model, frame: pd.DataFrame, asked: PredictOptions) -> Prediction | None:
    """None if the frame has to be read after all."""
    names = [column.name for column in columns_read(model, asked)]
    if not model.reader.plain or frame.empty or not frame.columns.is_unique:
        return None
    labels = frame.columns.tolist()
    if labels != names:
        if not set(names).issubset(labels):
            return None
        frame = frame[names]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes.tolist())):
        return None

    positions = {name: position for position, name in enumerate(names)}
    tasks = (partial(_predict_block, model, asked, positions, *block) for block in _blocks(frame))
    parts = []
    for part in in_order(tasks):
        if part is None:
            return None
        parts.append(part)
    return joined(parts)


def _blocks(frame: pd.DataFrame) -> Iterator[tuple[int, Matrix]]:
    """Each with the number of rows before it. Columns that pandas keeps together are not copied."""
    height = max(1, _CELLS_A_BLOCK // frame.shape[1])
    for start in range(0, len(frame), height):
        block = frame if len(frame) <= height else frame.iloc[start : start + height]
        yield start, block.to_numpy(np.float64)


def _predict_block(
    model: Model, asked: PredictOptions, positions: dict[str, int], start: int, numbers: Matrix
) -> Prediction | None:
    if np.isinf(numbers).any():  # reading refuses it, and says where it is
        return None
    rows = Rows(numbers, positions, labels={}, start=start + 1)  # scoring counts rows from 1
    return predict(model.predictor, rows, asked)
