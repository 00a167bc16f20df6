"""Typed Arrow columns as cells. Numbers and times with a zone keep their type; the rest becomes text, as in CSV."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from fitline.data.zones import find_zone
from fitline.notices import Notice, listing
from fitline.read.formats.periods import period_frequency, period_starts
from fitline.read.strings import TICKS, zone_of


def nested_notices(schema: pa.Schema) -> list[Notice]:
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    if not nested:
        return []
    message = f"{listing(nested)}: lists and records cannot be read, so these cells count as empty."
    return [Notice(code="nested_columns", columns=nested, message=message)]


def duration_places(kinds: Iterable[pa.DataType]) -> frozenset[int]:
    """The columns that `as_cells` turns into hours."""
    plain_kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    return frozenset(place for place, kind in enumerate(plain_kinds) if pa.types.is_duration(kind))


def field_cells(field: pa.Field, cells: pa.Array) -> pa.Array:
    """The cells of a table's column. Only its field can tell that they are pandas' Periods."""
    frequency = period_frequency(field)
    return as_cells(period_starts(cells, frequency) if frequency else cells)


def as_cells(cells: pa.Array) -> pa.Array:
    """Any Arrow column as float64, strings, or times with a zone."""
    if pa.types.is_dictionary(cells.type):
        return as_cells(cells.dictionary).take(cells.indices)
    if isinstance(cells, pa.ExtensionArray):
        return as_cells(cells.storage)
    kind = cells.type
    if pa.types.is_nested(kind):
        return pa.nulls(len(cells), pa.string())
    if pa.types.is_duration(kind):  # in hours, as 1:30 is
        ticks = cells.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, 3600.0 * TICKS[kind.unit])
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return cells.cast(pa.string()).cast(pa.float64())  # a direct cast is not correctly rounded
    if pa.types.is_floating(kind):
        return _without_nan(cells.cast(pa.float64()))
    if pa.types.is_integer(kind):
        return _integers(cells)
    if pa.types.is_timestamp(kind):
        return _moments(cells)
    if pa.types.is_time(kind):  # a timetable's slots become labels, so they are spelt as people write them
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$", "")
    return _text(cells)


def _without_nan(numbers: pa.Array) -> pa.Array:
    is_nan = pc.is_nan(numbers)
    return pc.if_else(is_nan, pa.scalar(None, pa.float64()), numbers) if is_nan.true_count else numbers


def _integers(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:  # a float would round some
        return cells.cast(pa.string())


def _moments(cells: pa.Array) -> pa.Array:
    if zone := zone_of(cells):
        return cells if find_zone(zone) else cells.cast(pa.timestamp(cells.type.unit, "UTC"))
    days = cells.cast(pa.date32())
    are_all_midnight = pc.all(pc.equal(days.cast(cells.type, safe=False), cells)).as_py()
    return _text(days if are_all_midnight else cells)


def _text(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:  # bytes that are not text
        return pa.array([cell and cell.hex() for cell in cells.to_pylist()], pa.string())
