"""A table after reading: typed blocks, and what is known of each column. `fitline.read` makes these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field, field_validator

from fitline.data.dates import FIRST_YEAR
from fitline.data.rows import Rows
from fitline.data.zones import find_zone
from fitline.errors import FitlineError
from fitline.executors.blocks import Blocks
from fitline.notices import Notice
from fitline.stored import Tuple

ColumnType: TypeAlias = Literal["number", "category", "date", "text"]


class Column(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How one column's cells are read. A model keeps this, so that later rows are read as training's were."""

    name: str
    type: ColumnType
    aliases: Tuple[str] = ()  # the parts of a two-row header
    decimal: Literal[".", ","] = "."
    grouped: bool = False  # whether its numbers had thousands marks
    unit: str | None = None  # the currency sign or unit that its numbers carried
    flagged: bool = False  # whether letters after its numbers were footnote flags, as in 50.5 b
    date_format: str | None = None
    first_year: int = Field(default=FIRST_YEAR, ge=0, le=9999)  # of the hundred that two digits stand for
    zone: str | None = None  # whose clock its dates are read on; None for the clock as written
    missing_values: Tuple[str] = ()  # codes that mean a gap, given or detected

    @field_validator("zone")
    @classmethod
    def _is_a_known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and find_zone(zone) is None:
            raise ValueError("no such time zone")
        return zone


@dataclass(frozen=True)
class Profile:
    """What reading learned of a column, from all its rows."""

    column: Column
    missing: int = 0
    identifier: bool = False  # distinct labels, or a counter
    has_missing_codes: bool = False  # such as -999 were detected; they are in `column`, and gaps already
    ambiguity: FitlineError | None = None  # to raise if the column is used; its cells are then not to be trusted
    notices: tuple[Notice, ...] = ()  # to pass on if the column is used

    def is_nearly_empty(self, rows: int) -> bool:
        """Such a column is a feature only if it is named as one."""
        return self.missing >= 0.99 * rows


class Source(BaseModel, frozen=True, extra="forbid"):
    """Where a table came from, and how it was read."""

    filename: str | None = Field(default=None, description="The file's name as sent.")
    sha256: str | None = Field(default=None, description="The hash of the bytes as sent.")
    format: str | None = Field(default=None, description="`csv`, `xlsx`, `xls` or `parquet`.")
    encoding: str | None = Field(default=None, description="The text encoding of a CSV file.")
    delimiter: str | None = Field(default=None, description="The separator of a CSV file.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook.")
    header_row: int | None = Field(default=None, description="The line of the column names, from 1.")


@dataclass
class Table:
    profiles: list[Profile]  # every column, in file order
    blocks: Blocks[Rows]  # at least one, none of them empty
    rows: int
    source: Source
    line_of: Callable[[int], int]  # a row's line in the file; may be slow, as only error messages ask
    notices: list[Notice] = field(default_factory=list)
