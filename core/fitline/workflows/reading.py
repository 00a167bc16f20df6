"""Every workflow starts from a file or from a table in memory. From here on they are read alike."""

from collections.abc import Sequence
from typing import TypeAlias

import pyarrow as pa

from fitline.data.table import Column, Table
from fitline.executors.blocks import Executor
from fitline.options import ReadOptions
from fitline.read.formats.arrow_tables import open_arrow_table
from fitline.read.formats.opening import open_grid
from fitline.read.grid import DEFAULT_LIMITS, File, Grid, Limits
from fitline.read.layout.body import Purpose
from fitline.read.pipeline import THREADS, read_grid, read_table
from fitline.workflows.progress import Progress, ignore_progress

Readable: TypeAlias = File | pa.Table


def open_cells(data: Readable, options: ReadOptions, limits: Limits, purpose: Purpose) -> Grid:
    """The cells before they are typed, for work that takes a chunk at a time."""
    if isinstance(data, File):
        return open_grid(data, options, limits, purpose)
    return open_arrow_table(data, options, limits)


def read(
    data: Readable,
    options: ReadOptions,
    *,
    limits: Limits = DEFAULT_LIMITS,
    executor: Executor = THREADS,
    known: Sequence[Column] = (),
    progress: Progress = ignore_progress,
) -> Table:
    """All the rows, typed. Columns that match one of `known`, a model's, are read as that one was."""
    if isinstance(data, File):
        return read_table(data, options, limits=limits, executor=executor, known=known, progress=progress)
    return read_grid(open_arrow_table(data, options, limits), options, executor, known, progress)
