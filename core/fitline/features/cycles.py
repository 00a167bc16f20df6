"""The cycles of a date, and where in each a date falls: its weekday, month or hour."""

from typing import Literal, TypeAlias

import numpy as np

from fitline.arrays import Indices, Vector

Cycle: TypeAlias = Literal["weekday", "month", "hour"]

PHASE_NAMES: dict[Cycle, list[str]] = {
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "hour": [f"{hour:02}" for hour in range(24)],
}
ROUNDING = 4e-10  # in days: a whole hour may have been stored just below itself
_DAYS = np.dtype("datetime64[D]")
_MONTHS = np.dtype("datetime64[M]")


def phase(cycle: Cycle, days: Vector) -> Indices:
    """Where in the cycle each date falls, from 0."""
    if cycle == "hour":
        return ((days + ROUNDING) % 1 * 24).astype(np.intp)
    if cycle == "weekday":
        return ((days + (3 + ROUNDING)) % 7).astype(np.intp)  # 1 January 1970 was a Thursday
    months_since_1970 = np.floor(days).astype(_DAYS).astype(_MONTHS).astype(np.intp)
    return months_since_1970 % 12
