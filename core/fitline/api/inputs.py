"""What a caller gives as `data`: a path, a DataFrame, an Arrow stream, or a list of rows."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fitline.api.files import PathLike, named_file
from fitline.api.wording import Wording
from fitline.data import names
from fitline.errors import InvalidData
from fitline.notices import Notice
from fitline.options import ReadOptions
from fitline.read.columns.specs import file_columns
from fitline.read.formats.arrow_tables import header_of
from fitline.read.formats.arrow_types import with_common_types
from fitline.read.formats.data_frames import to_arrow
from fitline.read.grid import File
from fitline.workflows.reading import Readable

Options = TypeVar("Options", bound=ReadOptions)

_NUMERAL = r"^[-+]?[0-9]+(\.[0-9]+)?$"


class ArrowStream(Protocol):
    """A table of polars, pyarrow, DuckDB or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Records: TypeAlias = Sequence[Mapping[Any, Any]]
Data: TypeAlias = PathLike | pd.DataFrame | ArrowStream | Records


@dataclass(frozen=True)
class Input:
    """Data as the workflows take it."""

    readable: Readable
    index: "pd.Index[Any] | None"  # the labels of its rows; None for a file

    @classmethod
    def of(cls, data: Data) -> "Input":
        if isinstance(data, str | os.PathLike):
            return cls(named_file(data), None)
        if is_records(data):
            # As objects, so that a gap makes no floats of long whole numbers.
            data = pd.DataFrame(cast(Records, data), dtype=object)
        if isinstance(data, pd.DataFrame):
            return cls(with_common_types(to_arrow(data)), data.index)
        if (table := _from_stream(data)) is not None:
            return cls(with_common_types(table), pd.RangeIndex(table.num_rows))
        raise InvalidData(
            f"data must be a path, a DataFrame, an Arrow table or a list of dicts, but it is of type "
            f"{type(data).__name__}. Give one row as [dict(row)], and an array as pandas.DataFrame(array, columns=…)."
        )

    def reworded_errors(self, first_row: int = 0) -> AbstractContextManager[None]:
        return nullcontext() if self.index is None else Wording(self.index, first_row).errors()

    def reworded(self, notices: list[Notice]) -> list[Notice]:
        return notices if self.index is None else Wording(self.index).notices(notices)

    def with_own_types(self, options: Options) -> Options:
        """The options, with `types` saying that a categorical of 1, 2 and 3 is no number. The caller's word stands."""
        if isinstance(self.readable, File):
            return options
        table = self.readable
        places = [place for place, cells in enumerate(table.columns) if _may_pass_for_numbers(cells)]
        if not places:
            return options
        columns = file_columns(header_of(table))
        declared = [names.find(name, columns) for name in options.types]
        categories = {columns[place].name: "category" for place in places if columns[place] not in declared}
        return options.model_copy(update={"types": categories | options.types})


def is_records(data: object) -> bool:
    return isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)


def _from_stream(data: object) -> pa.Table | None:
    if not hasattr(data, "__arrow_c_stream__"):
        return None
    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        if "non-struct" in str(error):  # a Series is a stream too, but of cells and not of rows
            return None
        raise InvalidData(f"A column has a type that Arrow lacks ({error}). Cast it to a float or to text.") from None
    return _without_pandas_index(_with_polars_objects(reader.read_all(), data))


def _with_polars_objects(table: pa.Table, data: object) -> pa.Table:
    """For a column of Python objects, polars hands over their addresses. They are read as in pandas instead."""
    polars = sys.modules.get("polars")  # loaded by the caller, if the table is of polars
    if polars is None or not isinstance(data, polars.DataFrame):
        return table
    for place, column in enumerate(data.iter_columns()):
        if column.dtype == polars.Object:
            objects = pd.Series(column.to_list(), dtype=object).to_frame(column.name)
            cells = to_arrow(objects).column(0)
            table = table.set_column(place, column.name, cells)
    return table


def _without_pandas_index(table: pa.Table) -> pa.Table:
    """Arrow keeps a DataFrame's index as its last columns, where one would be taken for the target."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return table.select([place for place, name in enumerate(table.column_names) if name not in index])


def _may_pass_for_numbers(cells: pa.ChunkedArray) -> bool:
    """Whether these are categories whose labels are numbers. Others are left to be read as in a file."""
    if not pa.types.is_dictionary(cells.type):
        return False
    kind = cells.type.value_type
    if kind not in (pa.string(), pa.large_string()):
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
    labels = (chunk.dictionary.cast(pa.large_string()) for chunk in cells.chunks)
    return not any(pc.match_substring_regex(each, _NUMERAL).false_count for each in labels)
