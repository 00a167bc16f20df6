"""Prometheus metrics.

Counting is a few list operations on the event loop: the client library's locked counters would cost a tenth of a
one-row prediction. Several serving processes each leave a snapshot in a shared folder, and a scrape adds them up.
"""

import asyncio
import os
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from pydantic import BaseModel

if TYPE_CHECKING:
    from prometheus_client.core import Metric

BUCKETS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 600.0, 3600.0)
SHARE_SECONDS = 0.5
DEAD_SECONDS = 5  # a process silent for this long has no queue; its counts still stand

GAUGES = {
    "trainings_queued": "Trainings that are being uploaded or are waiting for their turn.",
    "trainings_running": "Trainings in a worker.",
    "file_tasks_queued": "Inspections, evaluations and scorings that are being uploaded, waiting or being sent.",
    "file_tasks_running": "Inspections, evaluations and scorings in a worker.",
}

Timings: TypeAlias = list[float]  # a count for each bucket, the count beyond them, and the sum of the seconds


def _no_timings() -> Timings:
    return [0] * (len(BUCKETS) + 2)


class _Snapshot(BaseModel):
    taken: float
    requests: list[tuple[tuple[str, ...], Timings]]
    trainings: list[tuple[tuple[str, ...], Timings]]
    gauges: dict[str, int]


class Metrics:
    def __init__(self, gauges: Callable[[], dict[str, int]], shared: Path | None) -> None:
        self._requests: defaultdict[tuple[str, str, int], Timings] = defaultdict(_no_timings)
        self._trainings = {outcome: _no_timings() for outcome in ("succeeded", "failed", "cancelled")}
        self._gauges = gauges
        self._file = shared / f"{os.getpid()}-{time.time_ns()}.json" if shared else None
        self._writing = asyncio.Lock()

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        timings = self._requests[method, route, status]
        timings[bisect_left(BUCKETS, seconds)] += 1
        timings[-1] += seconds

    def count_training(self, outcome: str, seconds: float) -> None:
        timings = self._trainings[outcome]
        timings[bisect_left(BUCKETS, seconds)] += 1
        timings[-1] += seconds

    async def keep_sharing(self) -> None:
        while self._file:
            await self._publish()
            await asyncio.sleep(SHARE_SECONDS)

    async def text(self) -> bytes:
        # What is reported has first been shared, so the next scrape is no lower, whichever process answers it.
        return await asyncio.to_thread(self._render, await self._publish())

    async def _publish(self) -> _Snapshot:
        async with self._writing:
            snapshot = _Snapshot(
                taken=time.time(),
                requests=[(tuple(map(str, labels)), timings) for labels, timings in self._requests.items()],
                trainings=[((outcome,), timings) for outcome, timings in self._trainings.items()],
                gauges=self._gauges(),
            )
            if self._file:
                await asyncio.to_thread(_write, self._file, snapshot)
        return snapshot

    def _render(self, own: _Snapshot) -> bytes:
        from prometheus_client import generate_latest  # not at start-up, which it would slow by a twentieth

        others = [path for path in self._file.parent.glob("*.json") if path != self._file] if self._file else []
        return generate_latest(_Sum([own, *(_Snapshot.model_validate_json(path.read_bytes()) for path in others)]))


def _write(file: Path, snapshot: _Snapshot) -> None:
    with suppress(OSError):  # a full disk is no reason to stop serving
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(".tmp")
        draft.write_text(snapshot.model_dump_json())
        draft.replace(file)


class _Sum:
    """The snapshots of all processes, as the client library's metric families."""

    def __init__(self, snapshots: list[_Snapshot]) -> None:
        self._snapshots = snapshots

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import GaugeMetricFamily

        requests = [series for snapshot in self._snapshots for series in snapshot.requests]
        trainings = [series for snapshot in self._snapshots for series in snapshot.trainings]
        yield from _timed("request", ["method", "route", "status"], requests)
        yield from _timed("training", ["outcome"], trainings)
        living = [snapshot for snapshot in self._snapshots if time.time() - snapshot.taken < DEAD_SECONDS]
        for name, meaning in GAUGES.items():
            yield GaugeMetricFamily(f"fitline_{name}", meaning, sum(snapshot.gauges[name] for snapshot in living))


def _timed(noun: str, labels: list[str], series: list[tuple[tuple[str, ...], Timings]]) -> Iterator["Metric"]:
    from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

    totals: defaultdict[tuple[str, ...], Timings] = defaultdict(_no_timings)
    for values, timings in series:
        totals[values] = [total + part for total, part in zip(totals[values], timings, strict=True)]
    counter = CounterMetricFamily(f"fitline_{noun}s", f"Finished {noun}s.", labels=labels)
    histogram = HistogramMetricFamily(f"fitline_{noun}_seconds", f"How long {noun}s took.", labels=labels)
    for values, (*counts, seconds) in sorted(totals.items()):
        counter.add_metric(values, sum(counts))
        histogram.add_metric(values, list(zip([*map(str, BUCKETS), "+Inf"], accumulate(counts), strict=True)), seconds)
    yield counter
    yield histogram
