"""A pandas DataFrame as an Arrow table, which shares its numbers and never changes them. The index is left out."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fitline.data.names import title_of
from fitline.errors import UnreadableValue
from fitline.notices import listing

# What pandas calls columns of objects that Arrow takes faithfully. Among others it would cut the time off a datetime
# that follows a date, or move all times to the first one's zone.
_UNIFORM_OBJECTS = {"string", "bytes", "boolean", "integer", "floating", "mixed-integer-float", "timedelta", "time"}


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    titles, arrays = [], []
    for label, column in frame.items():
        titles.append(title_of(label))
        try:
            arrays.append(_array(column))
        except UnicodeEncodeError:
            name = titles[-1]
            raise UnreadableValue(
                f"{listing([name])} holds text that is not valid Unicode. Correct it.", name
            ) from None
    return pa.table(arrays, names=titles)


def _array(column: "pd.Series[Any]") -> pa.Array:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return pa.array(_native(column.to_numpy()))  # NaN stays for now: each block looks for its own gaps
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(column)
    if isinstance(dtype, pd.SparseDtype):
        return _array(pd.Series(column.to_numpy()))
    if isinstance(dtype, pd.IntervalDtype) or dtype.kind == "c":
        return _as_written(column)
    if pd.api.types.is_object_dtype(dtype):
        return _objects(column)
    return pa.array(column)


def _native(numbers: np.ndarray) -> np.ndarray:
    """Arrow takes neither the other byte order, in which some scientific formats come, nor extended precision."""
    if numbers.dtype.kind == "f":
        return numbers.astype(np.float64, copy=False)
    return numbers.astype(numbers.dtype.newbyteorder("="), copy=False)


def _categories(column: "pd.Series[Any]") -> pa.Array:
    codes = column.cat.codes.to_numpy()
    levels = pa.chunked_array(_array(column.cat.categories.to_series())).combine_chunks()
    indices = pa.array(codes, mask=codes < 0)
    if isinstance(levels, pa.ExtensionArray):  # such as Periods, whose type a dictionary would hide
        return levels.take(indices)
    return pa.DictionaryArray.from_arrays(indices, levels)


def _objects(column: "pd.Series[Any]") -> pa.Array:
    kind = pd.api.types.infer_dtype(column.dropna())
    if kind == "period":
        return pa.array(pd.PeriodIndex(column.where(column.notna(), None)).array)
    if kind in _UNIFORM_OBJECTS:
        with suppress(OverflowError, pa.ArrowException):  # whole numbers too long for 64 bits, or for a float
            return pa.array(column.to_numpy(), mask=column.isna().to_numpy())
    return _as_written(column)


def _as_written(column: "pd.Series[Any]") -> pa.Array:
    """Each cell as `to_csv` would write it, for the rules of files to make sense of."""
    texts = [str(cell) for cell in column]
    return pa.array(texts, pa.large_string(), mask=column.isna().to_numpy())
