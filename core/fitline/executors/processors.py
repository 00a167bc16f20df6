"""How many cores this process can keep busy.

A container sees all of its host's cores, but its control group may allow it the time of only a few. More threads than
that would use up the allowance early in each period, and the whole server would then be paused for the rest.
"""

import math
import os
from contextlib import suppress
from pathlib import Path

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [_quota(group) for group in _groups()]
    allowed = [quota for quota in quotas if quota]
    return math.ceil(min([cores, *allowed]))


def _groups() -> list[Path]:
    """This process's control groups and all above them, any of which may set a quota. A container's own is the top."""
    try:
        memberships = OWN_GROUPS.read_text().splitlines()
    except OSError:  # not Linux
        return []
    groups = []
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        is_version_2 = not controllers
        if is_version_2 or "cpu" in controllers.split(","):
            top = GROUPS if is_version_2 else GROUPS / "cpu"
            own = Path(path.lstrip("/"))
            groups += [top / group for group in (own, *own.parents)]
    return groups


def _quota(group: Path) -> float | None:
    """In cores. With no limit, version 2 of control groups writes "max" and version 1 writes -1."""
    with suppress(OSError):
        allowed, period = (group / "cpu.max").read_text().split()
        return None if allowed == "max" else int(allowed) / int(period)
    with suppress(OSError):
        allowed, period = ((group / name).read_text() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
        return None if int(allowed) < 0 else int(allowed) / int(period)
    return None
