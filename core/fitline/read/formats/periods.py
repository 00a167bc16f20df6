"""pandas stores a Period as a count of periods since 1970. Like 2024-01 in a CSV file, it is read as its start."""

import json
import re

import numpy as np
import pyarrow as pa

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_MONDAY_OF_WEEK_0 = -10  # 22 December 1969, in days since 1970
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_SECONDS_IN = {"D": 86400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}


def period_frequency(field: pa.Field) -> str | None:
    """The type is an extension only in a process where pandas has registered it; elsewhere it is metadata."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") != b"pandas.period":
        return None
    return str(json.loads(metadata.get(b"ARROW:extension:metadata", b"{}")).get("freq", ""))


def period_starts(cells: pa.Array, frequency: str) -> pa.Array:
    """`frequency` is such as M, or Q-MAR for the quarters of a year that ends in March."""
    cells = cells.storage if isinstance(cells, pa.ExtensionArray) else cells
    counts = cells.fill_null(0).to_numpy()
    gaps = cells.is_null().to_numpy(zero_copy_only=False)
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    if unit in _MONTHS_IN:
        months_early = _MONTHS.index("DEC") - _MONTHS.index(end or "DEC")
        starts = (counts * _MONTHS_IN[unit] - months_early).astype("datetime64[M]")
    elif unit == "W":
        days_after_monday = (_WEEKDAYS.index(end or "SUN") + 1) % 7
        starts = (_MONDAY_OF_WEEK_0 + 7 * counts + days_after_monday).astype("datetime64[D]")
    elif unit == "B":  # business days
        starts = np.busday_offset(np.datetime64("1970-01-01"), counts)
    elif unit in _SECONDS_IN:
        starts = counts * _SECONDS_IN[unit]
    else:
        return cells.cast(pa.timestamp({"L": "ms", "U": "us", "N": "ns"}.get(unit, unit)))
    return pa.array(starts.astype("datetime64[s]"), mask=gaps)
