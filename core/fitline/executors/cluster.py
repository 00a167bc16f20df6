"""The executor for a Dask cluster: workers read and keep the blocks, and functions travel to them.

Every partition is the result of a task, never sent data, so Dask can make it again when its worker dies.
"""

import asyncio
import operator
import pickle
import uuid
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar, cast

import cloudpickle
import numpy as np
from distributed import Client, Future, KilledWorker, Security, as_completed, rpc
from distributed.client import ClosedClientError, VersionsDict
from distributed.comm.core import CommClosedError
from distributed.versions import VersionMismatchWarning

from fitline.errors import ClusterUnavailable
from fitline.executors.blocks import Blocks, Stream

T = TypeVar("T")
U = TypeVar("U")

PATIENCE_SECONDS = 5  # with the scheduler
WORKER_WAIT_SECONDS = 5
# Functions, tasks and blocks travel as pickles, so these must agree, in so many parts of their version or in all.
_SAME_RELEASE = {
    "python": 2,
    "fitline": None,
    "distributed": 2,
    "dask": 2,
    "cloudpickle": 1,
    "numpy": 1,
    "pandas": 1,
    "pyarrow": 1,
}


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """The cluster drops all of this work when the connection closes, even if that is because this process is killed."""
    try:
        asyncio.run(_ping(address))
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):  # compared below
            client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False, name="fitline")
    except (OSError, ValueError):
        raise ClusterUnavailable("The Dask scheduler cannot be reached. Check its address, or try again.") from None
    try:
        with _as_cluster_errors():
            _wait_for_a_worker(client)
            _compare_versions(client)
        yield Cluster(client)
    finally:
        client.close()


async def _ping(address: str) -> None:
    """A client's own timeout ends once the port accepts, so it would wait for ever on a frozen scheduler."""
    async with (
        asyncio.timeout(PATIENCE_SECONDS),
        rpc(address, connection_args=Security().get_connection_args("client")) as scheduler,
    ):
        await scheduler.identity()


def _wait_for_a_worker(client: Client) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError:
        raise ClusterUnavailable("The Dask cluster has no workers. Start some, then try again.") from None


def _compare_versions(client: Client) -> None:
    """Before any function is sent: bytecode from another Python crashes the process that runs it."""
    packages = [name for name in _SAME_RELEASE if name != "python"]  # which is reported unasked
    reported = cast(VersionsDict, client.get_versions(packages=packages))
    own = reported["client"]["packages"]
    machines = [("The Dask scheduler", reported["scheduler"])]
    machines += [("A Dask worker", versions) for versions in reported["workers"].values()]
    for machine, versions in machines:
        for package, parts in _SAME_RELEASE.items():
            theirs = versions["packages"].get(package)
            if _release(theirs, parts) != _release(own[package], parts):
                found = f"{package} {theirs}" if theirs else f"no {package}"
                raise ClusterUnavailable(
                    f"{machine} has {found}, and this server has {package} {own[package]}. "
                    "Give the scheduler and all its workers the server's environment, and restart them."
                )


def _release(version: str | None, parts: int | None) -> list[str]:
    """The first `parts` numbers of a version, or all of them."""
    return (version or "").split(".")[:parts]


@contextmanager
def _as_cluster_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise ClusterUnavailable("Dask workers keep dying on this work. Give them more memory.") from None
    except (CancelledError, ConnectionError, TimeoutError, CommClosedError, ClosedClientError):
        raise ClusterUnavailable("The connection to the Dask scheduler was lost. Try again.") from None


class _Partition(list[T]):
    """Neighbouring blocks, which one task visits."""

    def __sizeof__(self) -> int:
        """Dask spills by this, and would readily move a partition that it took to be small."""
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(self, protocol=5, buffer_callback=arrays.append)
        return len(pickled) + sum(array.raw().nbytes for array in arrays)


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client

    def load(self, tasks: Iterable[Callable[[], T]]) -> Blocks[T]:
        streams: list[Stream[T]] = [partial(list, [(task, 1.0)]) for task in tasks]  # of one block each
        return self.read(streams, progress=lambda share: None)

    def read(self, streams: Sequence[Stream[T]], progress: Callable[[float], None]) -> Blocks[T]:
        """One partition per stream."""
        partitions = self.submit("read", _read, [cloudpickle.dumps(stream) for stream in streams])
        with _as_cluster_errors():
            for done, future in enumerate(as_completed(partitions, loop=self._client.loop), 1):
                if future.status != "finished":
                    future.result()  # raises, so that a bad file is reported before the others are read
                progress(done / len(streams))
        sizes = self.results(self.submit("count", len, partitions))
        return _Blocks(self, partitions, sizes)

    def submit(self, name: str, function: Callable[[Any], U], arguments: Sequence[object]) -> list[Future[U]]:
        # Dask learns how long tasks take by their name, and on that decides whether moving rows would pay.
        key = f"{name}-{uuid.uuid4().hex}"
        keys = [(key, index) for index in range(len(arguments))]
        run = partial(_run, cloudpickle.dumps((function, np.geterr())))
        with _as_cluster_errors():
            return self._client.map(run, arguments, key=keys)

    def results(self, futures: list[Future[U]]) -> list[U]:
        with _as_cluster_errors():
            return list(self._client.gather(futures))


def _run(pickled: bytes, argument: object) -> Any:
    """The function comes as bytes, so that it is pickled once for all partitions."""
    function, float_errors = pickle.loads(pickled)
    with np.errstate(**float_errors):
        return function(argument)


def _read(stream: bytes) -> _Partition[Any]:
    return _Partition(task() for task, _ in pickle.loads(stream)())


class _Blocks(Blocks[T]):
    def __init__(self, executor: Cluster, partitions: list[Future[_Partition[T]]], sizes: list[int]) -> None:
        self._executor = executor
        self._partitions = [partition for partition, size in zip(partitions, sizes, strict=True) if size]
        self._sizes = [size for size in sizes if size]
        self._starts = [0, *accumulate(self._sizes)]

    @property
    def executor(self) -> Cluster:
        return self._executor

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> T:
        place = bisect_right(self._starts, index) - 1
        pick = operator.itemgetter(index - self._starts[place])
        futures = self._executor.submit("fetch", pick, [self._partitions[place]])
        block: T = self._executor.results(futures)[0]
        return block

    def only(self, indices: Sequence[int]) -> Blocks[T]:
        picks = []  # for each partition, counted from its first block
        for start, end in pairwise(self._starts):
            picks.append([index - start for index in indices if start <= index < end])
        partitions = self._executor.submit("pick", _pick, list(zip(self._partitions, picks, strict=True)))
        return _Blocks(self._executor, partitions, list(map(len, picks)))

    def map(self, function: Callable[[T], U], *, release: bool = False) -> Blocks[U]:
        mapped = self._executor.submit("map", lambda blocks: _Partition(map(function, blocks)), self._partitions)
        if release:
            self._partitions = []
        return _Blocks(self._executor, mapped, self._sizes)

    def gather(self, function: Callable[[T], U]) -> list[U]:
        return list(chain.from_iterable(self._visit(lambda blocks: list(map(function, blocks)))))

    def reduce(self, function: Callable[[T], U], combine: Callable[[U, U], U] = operator.add) -> U:
        return reduce(combine, self._visit(lambda blocks: reduce(combine, map(function, blocks))))

    def _visit(self, function: Callable[[_Partition[T]], U]) -> list[U]:
        return self._executor.results(self._executor.submit("visit", function, self._partitions))


def _pick(chosen: tuple[_Partition[T], list[int]]) -> _Partition[T]:
    blocks, indices = chosen
    return _Partition(blocks[index] for index in indices)
