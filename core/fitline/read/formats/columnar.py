"""Typed Arrow columns as cells. Numbers and times with a zone keep their type; the rest becomes text, as in CSV."""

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


def field_cells(field: pa.Field, cells: pa.Array) -> pa.Array:
    """The cells of a table's column. Only its field can tell that they are pandas' Periods."""
    frequency = period_frequency(field)
    return as_cells(period_starts(cells, frequency) if frequency else cells)


def as_cells(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return as_cells(cells.dictionary).take(cells.indices)
    if isinstance(cells, pa.ExtensionArray):
        return as_cells(cells.storage)
    kind = cells.type
    if pa.types.is_nested(kind):
        return pa.nulls(len(cells), pa.string())
    if pa.types.is_duration(kind):  # in hours, as 1:30 is
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), 3600.0 * TICKS[kind.unit])
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return cells.cast(pa.string()).cast(pa.float64())  # a direct cast is not correctly rounded
    if pa.types.is_floating(kind):
        numbers = cells.cast(pa.float64())
        gaps = pc.is_nan(numbers)
        return pc.if_else(gaps, pa.scalar(None, pa.float64()), numbers) if gaps.true_count else numbers
    if zone := zone_of(cells):
        return cells if find_zone(zone) else cells.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_timestamp(kind):
        days = cells.cast(pa.date32())
        cells = days if pc.all(pc.equal(days.cast(cells.type, safe=False), cells)).as_py() else cells
    try:
        return cells.cast(pa.float64() if pa.types.is_integer(kind) else pa.string())
    except pa.ArrowInvalid:  # a whole number that a float would round, or bytes that are not text
        if pa.types.is_integer(kind):
            return cells.cast(pa.string())
        return pa.array([cell and cell.hex() for cell in cells.to_pylist()], pa.string())
