"""The rarer types of a table in memory, as ones that read alike here and when it is sent as Parquet."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_INTERVAL = np.dtype([("months", np.int32), ("days", np.int32), ("nanoseconds", np.int64)])
_DAYS_A_MONTH = 30  # as DuckDB and PostgreSQL count it
_MICROSECONDS_A_DAY = 86_400 * 10**6


def with_common_types(table: pa.Table) -> pa.Table:
    """The same cells. Columns of other types are not copied."""
    for place, column in enumerate(table.columns):
        chunks = column.chunks or [pa.nulls(0, column.type)]  # a table with no rows may have no chunk
        if any(map(_is_uncommon, chunks)):
            converted = pa.chunked_array([_as_common(chunk) for chunk in chunks])
            table = table.set_column(place, table.field(place).name, converted)
    return table


def _is_uncommon(cells: pa.Array) -> bool:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return bool(kind.value_type == pa.string_view() or cells.dictionary.null_count)
    if pa.types.is_run_end_encoded(kind):
        return True
    return kind in (pa.month_day_nano_interval(), pa.uuid())


def _as_common(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return _plain_categories(cells)
    if cells.type == pa.month_day_nano_interval():
        return _durations(cells)
    if cells.type == pa.uuid():
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    return pc.run_end_decode(cells)


def _plain_categories(cells: pa.DictionaryArray) -> pa.Array:
    """polars keeps its labels as views, and some programs keep a gap as a label."""
    labels = cells.dictionary
    if labels.type == pa.string_view():
        labels = labels.cast(pa.large_string())
    if labels.null_count:
        return labels.take(cells.indices).dictionary_encode()
    return pa.DictionaryArray.from_arrays(cells.indices.cast(pa.int32()), labels)


def _durations(intervals: pa.Array) -> pa.Array:
    """DuckDB gives an interval for the difference of two times. Arrow has no cast for it."""
    end = intervals.offset + len(intervals)
    parts = np.frombuffer(intervals.buffers()[1] or b"", _INTERVAL, end)[intervals.offset :]
    days = _DAYS_A_MONTH * parts["months"].astype(np.int64) + parts["days"]
    microseconds = _MICROSECONDS_A_DAY * days + parts["nanoseconds"] // 1000
    gaps = intervals.is_null().to_numpy(zero_copy_only=False)
    return pa.array(microseconds, pa.duration("us"), mask=gaps)
