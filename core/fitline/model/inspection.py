"""How a file would be read: the answer to a look before training."""

from pydantic import BaseModel, Field

from fitline.data.table import ColumnType, Source
from fitline.notices import Notice


class InspectedColumn(BaseModel, frozen=True):
    name: str = Field(description="The name by which options refer to the column.")
    type: ColumnType = Field(description="How its cells are read.")
    missing: int = Field(description="How many of its cells are gaps.")
    identifier: bool = Field(description="Whether it only names the rows, so that training would leave it out.")
    nearly_empty: bool = Field(description="Whether it has so many gaps that training would leave it out.")
    unit: str | None = Field(description="The currency sign or unit of its numbers.")
    date_format: str | None = Field(description="The format of its dates.")
    zone: str | None = Field(description="The zone whose clock its times are read on; null for the clock as written.")


class InspectedRows(BaseModel, frozen=True):
    read: int = Field(description="Rows of data, without titles, totals and blank rows.")
    used: int = Field(description="The same: rows are left out only in training, once there is a target.")


class Inspection(BaseModel, frozen=True):
    """How a file would be read. Nothing is stored."""

    source: Source = Field(description="The format, encoding, delimiter, sheet and header line that were used.")
    rows: InspectedRows = Field(description="How many rows there are.")
    columns: list[InspectedColumn] = Field(description="Every column, in the file's order.")
    preview: list[dict[str, float | str | None]] = Field(
        description="The first ten rows as they were understood: dates in ISO 8601, and gaps as null."
    )
    notices: list[Notice] = Field(description="What was skipped or guessed, and what training would ask about.")
