"""How far a zone's clock is ahead of UTC at any moment."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from fitline.arrays import Indices

_DAY = 86400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Within the years that `datetime` holds.
_EARLIEST = -719_000 * _DAY
_LATEST = 2_932_000 * _DAY


@lru_cache(maxsize=256)
def find_zone(name: str) -> tzinfo | None:
    """The zone with a name such as `Europe/Berlin` or `+08:00`, if there is one."""
    try:
        if re.fullmatch(r"[-+][0-9]{2}:?[0-9]{2}", name):
            return datetime.strptime(name, "%z").tzinfo
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def offset_at(zone: str, moment: int) -> int:
    """The seconds to add to UTC at `moment`, which is in seconds since 1970. Whole minutes, as ISO 8601 has them."""
    utc = _EPOCH + timedelta(seconds=min(max(moment, _EARLIEST), _LATEST))
    offset = utc.astimezone(find_zone(zone)).utcoffset() or timedelta(0)
    return 60 * (offset // timedelta(minutes=1))


def offsets_at(zone: str, moments: Indices) -> Indices:
    """`offset_at` of many moments. It is asked once a day, and for each moment only on a day when clocks change."""
    days, day_of = np.unique(moments // _DAY, return_inverse=True)
    at_start = np.array([offset_at(zone, day * _DAY) for day in days.tolist()], np.int64)
    at_end = np.array([offset_at(zone, (day + 1) * _DAY) for day in days.tolist()], np.int64)
    offsets: Indices = at_start[day_of]
    changing = (at_start != at_end)[day_of]
    offsets[changing] = [offset_at(zone, moment) for moment in moments[changing].tolist()]
    return offsets
