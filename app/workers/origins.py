"""Where a task's table comes from, and where its rows are kept. The server makes these, and a worker opens them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import psutil
from pydantic import SecretStr

from app.settings import MB, Settings
from app.workers.memory import private_bytes
from fitline.data.table import Column
from fitline.errors import ClusterUnavailable, FitlineError, InvalidOption, SourceUnavailable
from fitline.notices import listing
from fitline.options import TrainOptions
from fitline.workflows.progress import Progress

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from fitline.data.table import Table
    from fitline.executors.blocks import Executor
    from fitline.read.grid import File, Limits
    from fitline.read.sources.paths import Place

ROWS_SHARE = 0.5  # of the memory limit; the rest is for the blocks being worked on, and the solver's own matrices
BLOCK_WORK_BYTES = 32 * MB  # to parse one block. With many cores, the limit decides how many are parsed at once
FEWEST_BLOCKS_AT_ONCE = 4

Known: TypeAlias = Sequence[Column]  # a model's columns, to be read as it read them


@dataclass(frozen=True)
class Workspace:
    """A task's temporary folder and its limits. The server removes the folder, however the task ends."""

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

    @cached_property
    def executor(self) -> "Executor":
        """One for the whole task, so that two tables share the memory limit."""
        from fitline.executors.blocks import Threads
        from fitline.executors.spill import Spilling

        process = psutil.Process()
        spill_above = private_bytes(process) + ROWS_SHARE * self.memory_bytes
        working_bytes = (1 - ROWS_SHARE) * self.memory_bytes
        blocks_at_once = max(int(working_bytes / BLOCK_WORK_BYTES), FEWEST_BLOCKS_AT_ONCE)
        return Spilling(self.folder, lambda: private_bytes(process) > spill_above, Threads(blocks_at_once))


@dataclass(frozen=True)
class Upload:
    workspace: Workspace
    path: Path
    filename: str
    sha256: str

    @property
    def file(self) -> "File":
        from fitline.read.grid import File

        return File(self.path, self.filename, self.sha256)

    @contextmanager
    def open(self, options: TrainOptions, progress: Progress, known: Known = ()) -> Iterator["Table"]:
        from fitline.workflows.reading import read

        limits, executor = self.workspace.limits, self.workspace.executor
        yield read(self.file, options, limits=limits, executor=executor, known=known, progress=progress)


@dataclass(frozen=True)
class InSource:
    """Files or a table in a place that the operator named."""

    workspace: Workspace
    source: str
    location: SecretStr
    item: str  # the path or the table's name
    scheduler: str | None

    @classmethod
    def of(cls, workspace: Workspace, settings: Settings, source: str, path: str | None, table: str | None) -> Self:
        sources = settings.sources or {}
        if source not in sources:
            choice = f"Choose from {listing(list(sources), 20)}." if sources else "FITLINE_SOURCES names none."
            raise InvalidOption(f"This server has no source of that name. {choice}")
        location = sources[source]
        if _is_database(location.get_secret_value()):
            if not table or path:
                raise InvalidOption(f"The source {listing([source])} is a database. Set table, and leave path unset.")
            return cls(workspace, source, location, table, settings.dask_scheduler)
        if not path or table:
            raise InvalidOption(f"The source {listing([source])} is files. Set path, and leave table unset.")
        return cls(workspace, source, location, path, settings.dask_scheduler)

    @contextmanager
    def open(self, options: TrainOptions, progress: Progress, known: Known = ()) -> Iterator["Table"]:
        """The rows may be on a cluster, which keeps them until the exit."""
        location = self.location.get_secret_value()
        opener = self._open_database if _is_database(location) else self._open_files
        with opener(location, options, progress, known) as table:
            table.source = table.source.model_copy(update={"filename": f"{self.source}:{self.item}"})
            yield table

    @contextmanager
    def _open_database(self, url: str, options: TrainOptions, progress: Progress, known: Known) -> Iterator["Table"]:
        with _needing("sql", SourceUnavailable):
            from fitline.read.sources.database import read_database

        yield read_database(url, self.item, options, self.workspace.limits, self.workspace.executor, progress, known)

    @contextmanager
    def _open_files(self, location: str, options: TrainOptions, progress: Progress, known: Known) -> Iterator["Table"]:
        from fitline.read.sources.files import read_files
        from fitline.read.sources.paths import find

        place = _place(location)
        files = find(place, self.item)
        with self._executor(len(files), options) as executor:
            yield read_files(place, files, options, self.workspace.limits, executor, progress, known)

    def _executor(self, file_count: int, options: TrainOptions) -> "AbstractContextManager[Executor]":
        if self.scheduler and file_count > 1:
            return _cluster(self.scheduler, options)
        return nullcontext(self.workspace.executor)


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
    """Around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError:
        raise error(f'For this the server needs the extra `{extra}`: pip install ".[{extra}]".') from None
