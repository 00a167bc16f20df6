"""Arrow tables in memory. Their cells are read as those of the same table in a Parquet file."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fitline.data.cells import PADDING
from fitline.data.table import Source
from fitline.errors import InvalidOption, UnreadableFile
from fitline.options import ReadOptions
from fitline.read.formats.columnar import duration_places, field_cells, nested_notices
from fitline.read.grid import CELL_BYTES, Chunk, Grid, Header, Limits, Places, Task

_OPTIONS_OF_FILES = ("encoding", "delimiter", "sheet", "header_row")


def open_arrow_table(table: pa.Table, options: ReadOptions, limits: Limits) -> Grid:
    """Its first row is line 1."""
    check_arrow_table(table, options)
    limits.check_width(table.num_columns)
    size = max(table.nbytes, CELL_BYTES * table.num_rows * table.num_columns)
    block_rows = limits.rows_per_block(size / max(table.num_rows, 1))

    def chunks(as_written: Places) -> Iterator[tuple[Task, float]]:
        for start in range(0, table.num_rows, block_rows):
            block = table.slice(start, block_rows)
            yield partial(_chunk, block, start + 1), (start + block.num_rows) / table.num_rows

    return Grid(header_of(table), [chunks], lambda: Source(format="dataframe"), nested_notices(table.schema))


def header_of(table: pa.Table) -> Header:
    titles = [name.strip(PADDING) for name in table.column_names]
    return Header(titles, aliases=[()] * len(titles))


def check_arrow_table(table: pa.Table, options: ReadOptions) -> None:
    if not table.num_columns:
        raise UnreadableFile("The table has no columns.")
    for option in _OPTIONS_OF_FILES:
        if getattr(options, option) is not None:
            raise InvalidOption(f"{option} says how to read a file, but this table is in memory. Leave it unset.")


def _chunk(block: pa.Table, first_line: int) -> Chunk:
    columns = [field_cells(field, _whole(column)) for field, column in zip(block.schema, block.columns, strict=True)]
    lines = np.arange(first_line, first_line + block.num_rows)
    return Chunk(columns, lines, in_hours=duration_places(block.schema.types))


def _whole(column: pa.ChunkedArray) -> pa.Array:
    """Numbers stay where they are. Text is copied, since a cast of a slice costs as much as all that precedes it."""
    if column.num_chunks == 1 and pa.types.is_primitive(column.type):
        return column.chunk(0)
    return pa.concat_arrays(column.chunks)
