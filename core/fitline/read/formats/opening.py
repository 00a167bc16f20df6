"""Opening a file by what it holds, since names mislead: many a `.xls` is tab-separated text."""

from fitline.errors import InvalidOption
from fitline.options import ReadOptions
from fitline.read.formats.delimited import open_delimited
from fitline.read.grid import File, Grid, Limits
from fitline.read.layout.body import TRAINING, Purpose

_ZIP_MARK = b"PK\x03\x04"
_OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0"


def open_grid(file: File, options: ReadOptions, limits: Limits, purpose: Purpose = TRAINING) -> Grid:
    """The libraries for workbooks and Parquet are slow to load, so only such files import them."""
    with file.path.open("rb") as stream:
        start = stream.read(8)
    if start.startswith((_ZIP_MARK, _OLD_OFFICE_MARK)):
        from fitline.read.formats.workbook import open_workbook

        return open_workbook(file.path, options, limits, purpose)
    if options.sheet:
        raise InvalidOption("sheet is set, but the file is not a workbook. Leave it unset.", fixes=[{"sheet": None}])
    if _is_parquet(start):
        from fitline.read.formats.parquet import open_parquet

        return open_parquet(file.path, limits)
    return open_delimited(file.path, options, limits, purpose)


def _is_parquet(start: bytes) -> bool:
    """PAR1 may also be the name of a text file's first column."""
    text = start.decode("latin-1").replace("\t", "").replace("\n", "")
    return start.startswith(b"PAR1") and not text.isprintable()
