"""Arrow strings seen as numpy arrays, so that no Python loop visits a cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.arrays import Codes, Mask, Vector
from fitline.data.cells import PADDING
from fitline.data.zones import offsets_at

Bytes = NDArray[np.uint8]

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second


def unpack(cells: pa.Array) -> tuple[Codes, Bytes]:
    """Cell i is `data[offsets[i]:offsets[i + 1]]`."""
    _, offset_buffer, data_buffer = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1, 4 * cells.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    if offsets[0]:
        offsets = offsets - offsets[0]
    return offsets, data


def pack(offsets: Codes, data: Bytes, is_filled: Mask | None = None) -> pa.Array:
    """The reverse of `unpack`. A cell that is not filled is null."""
    validity = None if is_filled is None else pa.py_buffer(np.packbits(is_filled, bitorder="little"))
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data), validity)


def with_nulls_for_empty(cells: pa.Array) -> pa.Array:
    offsets, data = unpack(cells)
    is_filled = offsets[1:] > offsets[:-1]
    return cells if is_filled.all() else pack(offsets, data, is_filled)


def first_bytes(cells: pa.Array) -> Bytes:
    """Each cell's first byte; 0 for an empty one."""
    offsets, data = unpack(cells)
    return _bytes_at(offsets[:-1], offsets, data)


def last_bytes(cells: pa.Array) -> Bytes:
    """Each cell's last byte; 0 for an empty one."""
    offsets, data = unpack(cells)
    return _bytes_at(offsets[1:] - 1, offsets, data)


def _bytes_at(positions: Codes, offsets: Codes, data: Bytes) -> Bytes:
    if not len(data):
        return np.zeros(len(positions), np.uint8)
    picked: Bytes = data.take(positions, mode="clip")
    is_empty = offsets[1:] == offsets[:-1]
    np.putmask(picked, is_empty, 0)
    return picked


def is_digit(data: Bytes) -> Mask:
    """A byte below the digits wraps round to far above them, so one comparison is enough."""
    is_ascii_digit: Mask = data - np.uint8(ord("0")) < 10
    return is_ascii_digit


def is_text(cells: pa.Array) -> bool:
    return bool(cells.type == pa.string())


def zone_of(cells: pa.Array) -> str | None:
    zone: str | None = cells.type.tz if pa.types.is_timestamp(cells.type) else None
    return zone


def as_text(cells: pa.Array) -> pa.Array:
    """Typed cells as strings. Whole numbers are written out in full, as they may be codes."""
    if is_text(cells):
        return cells
    if zone := zone_of(cells):
        return _on_the_clock_of(zone, cells)
    whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**63))
    return pc.if_else(whole, cells.cast(pa.int64(), safe=False).cast(pa.string()), cells.cast(pa.string()))


def _on_the_clock_of(zone: str, moments: pa.Array) -> pa.Array:
    """Such as 2024-01-31 08:30:00+01:00. The offsets are those that a JSON cell would get, not Arrow's own."""
    ticks = moments.cast(pa.int64())
    in_a_second = TICKS[moments.type.unit]
    offsets = offsets_at(zone, ticks.fill_null(0).to_numpy() // in_a_second)
    clocks = pc.add(ticks, offsets * in_a_second).cast(pa.timestamp(moments.type.unit))
    distinct = pa.array(offsets // 60).dictionary_encode()
    suffixes = pa.array(list(map(_offset_text, distinct.dictionary.to_pylist())), pa.string())
    return pc.binary_join_element_wise(clocks.cast(pa.string()), suffixes.take(distinct.indices), "")


def _offset_text(minutes: int) -> str:
    sign = "-" if minutes < 0 else "+"
    hours, minutes = divmod(abs(minutes), 60)
    return f"{sign}{hours:02}:{minutes:02}"


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(as_text(cells), PADDING)


def as_mask(flags: pa.Array, null: bool = False) -> Mask:
    """`null` is what a null becomes."""
    if flags.null_count:
        flags = flags.fill_null(null)
    mask: Mask = flags.to_numpy(zero_copy_only=False)
    return mask


def as_vector(numbers: pa.Array) -> Vector:
    """Float64 with NaN for null."""
    vector: Vector = numbers.to_numpy(zero_copy_only=False)
    return vector


def matching(cells: pa.Array, pattern: str) -> Mask:
    """Which cells contain the RE2 pattern."""
    return as_mask(pc.match_substring_regex(cells, pattern))
