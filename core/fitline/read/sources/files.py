"""Many files as one table. Each is opened as an upload would be; their types are then settled together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from fitline.data import names
from fitline.data.table import Column, Table
from fitline.errors import FitlineError, SourceUnavailable, UnreadableFile
from fitline.executors.blocks import Executor
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.progress import Progress
from fitline.read.columns.specs import file_columns
from fitline.read.formats.opening import open_grid
from fitline.read.grid import Chunk, File, Findings, Grid, Header, Limits, Lines, Places, Task
from fitline.read.pipeline import read_grid, read_table
from fitline.read.sources.paths import Entry, Place

# Small files are read in runs, so that a pass on a cluster is a few tasks and not one for each file.
_RUNS = 16
_LONGEST_RUN_BYTES = 128 * 2**20


def read_files(
    place: Place,
    files: Sequence[Entry],
    options: ReadOptions,
    limits: Limits,
    executor: Executor,
    progress: Progress,
    known: Sequence[Column] = (),
) -> Table:
    """The first file gives the columns and their order. With several, `executor` may open them on other machines."""
    for file in files:
        with _naming(file):
            limits.check_size(file.size)
    if len(files) == 1:
        with place.fetch(files[0]) as path:
            return read_table(File(path), options, limits=limits, executor=executor, known=known, progress=progress)
    reader = _Reader(place, options, limits)
    outline = executor.load([partial(reader.outline, files[0])])[0]
    parts = [partial(reader.chunks, run, outline.header, files[0]) for run in _runs(files)]
    return read_grid(replace(outline, parts=parts), options, executor, known, progress)


def _runs(files: Sequence[Entry]) -> list[list[Entry]]:
    """Neighbouring files in runs of about equal size. A file goes to the run in which its middle falls."""
    run_bytes = min(sum(file.size for file in files) / _RUNS, _LONGEST_RUN_BYTES)
    runs: defaultdict[float, list[Entry]] = defaultdict(list)
    start = 0
    for file in files:
        middle = start + file.size / 2
        runs[middle // run_bytes].append(file)
        start += file.size
    return list(runs.values())


@contextmanager
def _naming(file: Entry) -> Iterator[None]:
    """Say in any error which file it is about."""
    try:
        yield
    except SourceUnavailable:
        raise
    except FitlineError as error:
        raise type(error)(f"In {listing([file.path])}: {error.detail}", error.column, error.line, error.fixes) from None


@dataclass(frozen=True)
class _Reader:
    place: Place
    options: ReadOptions
    limits: Limits

    @contextmanager
    def _open(self, file: Entry) -> Iterator[Grid]:
        with _naming(file), self.place.fetch(file) as path:
            yield open_grid(File(path), self.options, self.limits)

    def outline(self, file: Entry) -> Grid:
        """The file without its rows."""
        with self._open(file) as grid:
            header = replace(grid.header, skipped=grid.header.skipped.in_file(file.path))
            source = grid.source()
        return Grid(header, [], source.model_copy, grid.notices)  # a lambda could not be spilled to disk

    def chunks(
        self, run: list[Entry], header: Header, first: Entry, as_written: Places
    ) -> Iterator[tuple[Task, float]]:
        for done, file in enumerate(run):
            with self._open(file) as grid:
                places = _places(header, grid.header, first)
                above = Lines() if file == first else grid.header.skipped
                for task, share in grid.chunks(frozenset(places[place] for place in as_written)):
                    yield partial(_aligned, task, file, places, above), (done + share) / len(run)
                    above = Lines()


def _places(wanted: Header, own: Header, first: Entry) -> list[int]:
    """Where a file has each of the table's columns."""
    if own.titles == wanted.titles:
        return list(range(len(own.titles)))
    columns = file_columns(own)
    places = []
    free = {column.name: place for place, column in enumerate(columns)}
    advice = "Every file needs the same columns, in any order. Narrow path, or correct the file."
    for name in (column.name for column in file_columns(wanted)):
        loose_match = None if name in free else names.find(name, columns)
        found = loose_match.name if loose_match else name
        if found not in free:
            raise UnreadableFile(f"There is no column {listing([name])}, as in {listing([first.path])}. {advice}", name)
        places.append(free.pop(found))
    if free:
        raise UnreadableFile(f"{listing([first.path])} has no {listing(list(free))}. {advice}", next(iter(free)))
    return places


def _aligned(task: Task, file: Entry, places: list[int], above: Lines) -> Chunk:
    """The task's chunk with its columns in the table's order. `above` is what was skipped before the header."""
    with _naming(file):
        chunk = task()
    return replace(
        chunk,
        columns=[chunk.columns[place] for place in places],
        marks=chunk.marks and [chunk.marks[place] for place in places],
        in_hours=frozenset(map(places.index, chunk.in_hours)),
        findings=(Findings(skipped=above) + chunk.findings).in_file(file.path),
        file=file.path,
    )
