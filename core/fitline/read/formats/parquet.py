"""Parquet files, a batch of rows at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitline.data.cells import PADDING
from fitline.data.table import Source
from fitline.errors import UnreadableFile
from fitline.read.formats.columnar import duration_places, field_cells, nested_notices
from fitline.read.grid import CELL_BYTES, Chunk, Grid, Header, Limits, Places, Task

_UNNAMED_INDEX = re.compile(r"^__index_level_\d+__$")  # as pandas stores it
_BY_PAGE = {"pre_buffer": False, "buffer_size": 2**16}  # by default, Arrow holds whole row groups in memory
_INT96 = {"coerce_int96_timestamp_unit": "us"}  # in nanoseconds, years after 2262 wrap round


def open_parquet(path: Path, limits: Limits) -> Grid:
    with _refusing_damage(), pq.ParquetFile(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
        stored = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        order = _index_first(schema)
        titles = [_UNNAMED_INDEX.sub("", schema.field(place).name.strip(PADDING)) for place in order]
    if not titles:
        raise UnreadableFile("The Parquet file has no columns.")
    limits.check_width(len(titles))
    # Runs and dictionaries pack millions of cells into a few bytes, so count the cells too.
    size = max(stored, CELL_BYTES * metadata.num_rows * len(titles))
    limits.check_size(size)
    batch_rows = limits.rows_per_block(size / max(metadata.num_rows, 1))

    def chunks(as_written: Places) -> Iterator[tuple[Task, float]]:
        rows_done = 0
        unpacked = 0
        texts = [field.name for field in schema if _is_text(field.type)]
        with _refusing_damage(), pq.ParquetFile(path, read_dictionary=texts, **_BY_PAGE, **_INT96) as file:
            for batch in file.iter_batches(batch_rows, use_threads=False):
                unpacked += sum(map(_unpacked_size, batch.columns))
                limits.check_size(unpacked)
                task = partial(_chunk, batch.select(order), first_row=rows_done + 1)
                rows_done += len(batch)
                yield task, min(rows_done / max(metadata.num_rows, 1), 1)

    return Grid(Header(titles, [()] * len(titles)), [chunks], lambda: Source(format="parquet"), nested_notices(schema))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, AttributeError, TypeError):
        raise UnreadableFile("The Parquet file is cut short or damaged. Write it and send it again.") from None


def _index_first(schema: pa.Schema) -> list[int]:
    """pandas stores a frame's index last, where it would be taken for the target."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = schema.names
    return sorted(range(len(names)), key=lambda place: names[place] not in index)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def _unpacked_size(cells: pa.Array) -> int:
    """In bytes. A dictionary holds each text once, however many rows have it."""
    if pa.types.is_dictionary(cells.type) and _is_text(cells.type.value_type):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    return int(cells.nbytes)


def _chunk(batch: pa.RecordBatch, first_row: int) -> Chunk:
    with _refusing_damage():
        batch.validate(full=True)
        columns = [field_cells(field, cells) for field, cells in zip(batch.schema, batch.columns, strict=True)]
        lines = np.arange(first_row, first_row + len(batch))
        return Chunk(columns, lines, in_hours=duration_places(batch.schema.types))
