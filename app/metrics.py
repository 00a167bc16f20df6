"""Prometheus metrics.

Counting is two additions on the event loop. The client library's multiprocess mode locks and writes to a mapped file
for each, which adds a tenth to a one-row prediction. So several serving processes each leave a snapshot in a shared
folder, and a scrape adds them up.
"""

import asyncio
import os
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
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


@dataclass(slots=True)
class _Timings:
    """How many events took up to each of the BUCKETS, then how many took longer; and all their seconds."""

    counts: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    seconds: float = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(BUCKETS, seconds)] += 1
        self.seconds += seconds

    def add(self, other: "_Timings") -> None:
        self.counts = [own + theirs for own, theirs in zip(self.counts, other.counts, strict=True)]
        self.seconds += other.seconds


_Series: TypeAlias = list[tuple[tuple[str, ...], _Timings]]  # the values of the labels, with their timings


class _Snapshot(BaseModel):
    taken: float
    requests: _Series
    trainings: _Series
    gauges: dict[str, int]


class Metrics:
    def __init__(self, gauges: Callable[[], dict[str, int]], shared: Path | None) -> None:
        self._requests: defaultdict[tuple[str, str, int], _Timings] = defaultdict(_Timings)
        self._trainings = {outcome: _Timings() for outcome in ("succeeded", "failed", "cancelled")}
        self._gauges = gauges
        self._file = shared / f"{os.getpid()}-{time.time_ns()}.json" if shared else None
        self._writing = asyncio.Lock()

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests[method, route, status].observe(seconds)

    def count_training(self, outcome: str, seconds: float) -> None:
        self._trainings[outcome].observe(seconds)

    async def keep_sharing(self) -> None:
        while self._file:
            await self._publish()
            await asyncio.sleep(SHARE_SECONDS)

    async def text(self) -> bytes:
        # What is reported has first been shared, so the next scrape is no lower, whichever process answers it.
        snapshot = await self._publish()
        return await asyncio.to_thread(self._render, snapshot)

    async def _publish(self) -> _Snapshot:
        async with self._writing:
            snapshot = _Snapshot(
                taken=time.time(),
                requests=[_copied(labels, timings) for labels, timings in self._requests.items()],
                trainings=[_copied((outcome,), timings) for outcome, timings in self._trainings.items()],
                gauges=self._gauges(),
            )
            if self._file:
                await asyncio.to_thread(_write, self._file, snapshot)
        return snapshot

    def _render(self, own: _Snapshot) -> bytes:
        from prometheus_client import generate_latest  # not at start-up, which it would slow by a twentieth

        return generate_latest(_AllProcesses([own, *self._other_snapshots()]))

    def _other_snapshots(self) -> list[_Snapshot]:
        if self._file is None:
            return []
        files = [file for file in self._file.parent.glob("*.json") if file != self._file]
        return [_Snapshot.model_validate_json(file.read_bytes()) for file in files]


def _write(file: Path, snapshot: _Snapshot) -> None:
    with suppress(OSError):  # a full disk is no reason to stop serving
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(".tmp")
        draft.write_text(snapshot.model_dump_json())
        draft.replace(file)


class _AllProcesses:
    """The snapshots of all processes, as the client library's metric families."""

    def __init__(self, snapshots: list[_Snapshot]) -> None:
        self._snapshots = snapshots

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import GaugeMetricFamily

        requests = [series for snapshot in self._snapshots for series in snapshot.requests]
        trainings = [series for snapshot in self._snapshots for series in snapshot.trainings]
        yield from _counter_and_histogram("request", ["method", "route", "status"], requests)
        yield from _counter_and_histogram("training", ["outcome"], trainings)
        living = [snapshot for snapshot in self._snapshots if time.time() - snapshot.taken < DEAD_SECONDS]
        for name, meaning in GAUGES.items():
            yield GaugeMetricFamily(f"fitline_{name}", meaning, sum(snapshot.gauges[name] for snapshot in living))


def _copied(labels: tuple[object, ...], timings: _Timings) -> tuple[tuple[str, ...], _Timings]:
    """For a snapshot, which a thread reads while the event loop goes on counting."""
    return tuple(map(str, labels)), _Timings(list(timings.counts), timings.seconds)


def _counter_and_histogram(noun: str, labels: list[str], series: _Series) -> Iterator["Metric"]:
    from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

    totals: defaultdict[tuple[str, ...], _Timings] = defaultdict(_Timings)
    for values, timings in series:
        totals[values].add(timings)
    counter = CounterMetricFamily(f"fitline_{noun}s", f"Finished {noun}s.", labels=labels)
    histogram = HistogramMetricFamily(f"fitline_{noun}_seconds", f"How long {noun}s took.", labels=labels)
    bounds = [*map(str, BUCKETS), "+Inf"]
    for values, total in sorted(totals.items()):
        cumulative_counts = list(zip(bounds, accumulate(total.counts), strict=True))
        counter.add_metric(values, sum(total.counts))
        histogram.add_metric(values, cumulative_counts, total.seconds)
    yield counter
    yield histogram
