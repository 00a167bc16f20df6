"""What the user should know about a result. These are fields of the result, never Python warnings."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from fitline.arrays import Mask
from fitline.stored import Dict, List

MOST_LISTED = 100  # of the rows or columns that a notice concerns


def _unset(value: object) -> bool:
    return value is None


class Notice(BaseModel, frozen=True, extra="forbid"):
    """Something that was decided for you, or that deserves a look."""

    code: str = Field(description="A stable name, such as `column_dropped`.")
    message: str = Field(description="What happened, and what to do about it.")
    column: str | None = Field(default=None, description="The column concerned.", exclude_if=_unset)
    columns: List[str] | None = Field(default=None, description="The columns, if several.", exclude_if=_unset)
    count: int | None = Field(default=None, description="How many rows are concerned.", exclude_if=_unset)
    rows: List[int] | None = Field(default=None, description="The first 100 of them, from 0.", exclude_if=_unset)
    line: int | None = Field(default=None, description="A line of the file, from 1.", exclude_if=_unset)
    fixes: List[Dict[object]] | None = Field(
        default=None, description="Changes of options, each of which settles it.", exclude_if=_unset
    )


class RowNotice(NamedTuple):
    """A notice about some rows of a prediction. It is cheaper to make than a `Notice`, and can mark every row."""

    code: str
    column: str
    rows: Mask
    message: str


def listing(names: Sequence[object], most: int = 8) -> str:
    """Quoted names for a message: 'a', 'b' and 3 more."""
    shown = [f"'{str(name)[:80]}'" for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    if len(shown) <= 1:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def counted(count: int, noun: str) -> str:
    """1 row, or 1,200 rows."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
