"""Where a task's table comes from, and where its rows are kept. The server makes these, and a worker opens them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil
from pydantic import SecretStr

from app.settings import MB, Settings
from app.workers.memory import private_bytes
from app.workers.messages import Progress
from fitline.errors import ClusterUnavailable, FitlineError, InvalidOption, SourceUnavailable
from fitline.notices import listing
from fitline.options import TrainOptions

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from fitline.data.table import Table
    from fitline.executors.blocks import Executor
    from fitline.read.grid import File, Limits
    from fitline.read.sources.paths import Place

ROWS_SHARE = 0.5  # of the memory limit; the rest is for the blocks being worked on, and the solver's own matrices
BLOCK_WORK_BYTES = 32 * MB  # to parse one block. With many cores, the limit decides how many are parsed at once


@dataclass(frozen=True)
class Room:
    """What one task may use. The server removes the folder, however the task ends."""

    folder: Path
    max_bytes: int
    max_columns: int
    memory_bytes: int

    @classmethod
    def of(cls, folder: Path, settings: Settings) -> Self:
        return cls(folder, settings.max_upload_bytes, settings.max_columns, int(settings.memory_mb * MB))

    @property
    def limits(self) -> "Limits":
        from fitline.read.grid import Limits

        return Limits(self.max_bytes, self.max_columns)

    def executor(self) -> "Executor":
        from fitline.executors.blocks import Threads
        from fitline.executors.spill import Spilling

        process = psutil.Process()
        most = private_bytes(process) + ROWS_SHARE * self.memory_bytes
        ahead = max(int((1 - ROWS_SHARE) * self.memory_bytes / BLOCK_WORK_BYTES), 4)
        return Spilling(self.folder, lambda: private_bytes(process) > most, Threads(ahead))


@dataclass(frozen=True)
class Upload:
    room: Room
    path: Path
    filename: str
    sha256: str

    @property
    def file(self) -> "File":
        from fitline.read.grid import File

        return File(self.path, self.filename, self.sha256)

    @contextmanager
    def open(self, options: TrainOptions, progress: Progress) -> Iterator["Table"]:
        from fitline.read.pipeline import read_table

        yield read_table(self.file, options, limits=self.room.limits, executor=self.room.executor(), progress=progress)


@dataclass(frozen=True)
class InSource:
    """Files or a table in a place that the operator named."""

    room: Room
    source: str
    location: SecretStr
    item: str  # the path or the table's name
    scheduler: str | None

    @classmethod
    def of(cls, room: Room, settings: Settings, source: str, path: str | None, table: str | None) -> Self:
        sources = settings.sources or {}
        if source not in sources:
            choice = f"Choose from {listing(list(sources), 20)}." if sources else "FITLINE_SOURCES names none."
            raise InvalidOption(f"This server has no source of that name. {choice}")
        is_database = _is_database(sources[source].get_secret_value())
        item, other = (table, path) if is_database else (path, table)
        if not item or other:
            kind, needed, refused = ("a database", "table", "path") if is_database else ("files", "path", "table")
            raise InvalidOption(f"The source {listing([source])} is {kind}. Set {needed}, and leave {refused} unset.")
        return cls(room, source, sources[source], item, settings.dask_scheduler)

    @contextmanager
    def open(self, options: TrainOptions, progress: Progress) -> Iterator["Table"]:
        """The rows may be on a cluster, which keeps them until the exit."""
        location = self.location.get_secret_value()
        opener = self._open_database if _is_database(location) else self._open_files
        with opener(location, options, progress) as table:
            table.source = table.source.model_copy(update={"filename": f"{self.source}:{self.item}"})
            yield table

    @contextmanager
    def _open_database(self, url: str, options: TrainOptions, progress: Progress) -> Iterator["Table"]:
        with _needing("sql", SourceUnavailable):
            from fitline.read.sources.database import read_database

        yield read_database(url, self.item, options, self.room.limits, self.room.executor(), progress)

    @contextmanager
    def _open_files(self, location: str, options: TrainOptions, progress: Progress) -> Iterator["Table"]:
        from fitline.read.sources.files import read_files
        from fitline.read.sources.paths import find

        files = find(place := _place(location), self.item)
        scheduler = self.scheduler if len(files) > 1 else None
        with _cluster(scheduler, options) if scheduler else nullcontext(self.room.executor()) as executor:
            yield read_files(place, files, options, self.room.limits, executor, progress)


def _is_database(location: str) -> bool:
    return "://" in location and not location.startswith("s3://")


def _place(location: str) -> "Place":
    from fitline.read.sources.folder import Folder

    if not location.startswith("s3://"):
        return Folder(Path(location))
    with _needing("s3", SourceUnavailable):
        from fitline.read.sources.bucket import Bucket

    return Bucket(location)


def _cluster(scheduler: str, options: TrainOptions) -> "AbstractContextManager[Executor]":
    if options.solver in ("sgd", "minibatch"):
        raise InvalidOption(
            f"solver={options.solver} visits the rows one after another, so it cannot run on the Dask cluster. "
            "Leave solver unset or use gradient_descent: both reach the same optimum.",
            fixes=[{"solver": "gradient_descent"}],
        )
    with _needing("dask", ClusterUnavailable):
        from fitline.executors.cluster import connect

    return connect(scheduler)


@contextmanager
def _needing(extra: str, error: type[FitlineError]) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise error(f'For this the server needs the extra `{extra}`: pip install ".[{extra}]".') from None
