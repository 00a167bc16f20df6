"""What scoring a file reports. It lies outside `fitline.read`, so that the server need not load Arrow to hold one."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ScoredFile:
    path: Path
    sheet: str | None  # the one that was read, if the file is a workbook
    rows_scored: int
    rows_skipped: int  # titles, notes, totals and blank rows. The column names are not counted
