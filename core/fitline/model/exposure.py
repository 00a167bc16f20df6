"""A new row's exposure, as the logarithm that its linear predictor gains."""

import numpy as np

from fitline.arrays import Vector
from fitline.data.rows import Rows
from fitline.errors import UnreadableValue

# In place of minus infinity, which JSON and SQL cannot hold. It makes the mean underflow to exactly 0.
LOG_OF_ZERO = -1000.0


def read_exposure(rows: Rows, column: str) -> Vector:
    values = rows.number(column)
    valid = values >= 0
    if not valid.all():
        row = rows.place(int(valid.argmin()))
        raise UnreadableValue(f"Row {row} needs a number of 0 or more for the exposure '{column}'.", column)
    return values


def log_exposure(values: Vector) -> Vector:
    return np.log(values, out=np.full(len(values), LOG_OF_ZERO), where=values > 0)
