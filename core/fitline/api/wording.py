"""Messages for those who sent no file. The workflows count a file's lines from 1; a DataFrame has rows, from 0."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from fitline.errors import FitlineError
from fitline.notices import Notice

# The first branch passes over what is quoted, which is the user's own text.
_PLACE = re.compile(
    r"(?<!\w)'[^']*+'|\b(?P<noun>[Ll]ine|[Rr]ow) (?P<number>\d++(?:,\d{3})*+)|\b(?P<file>[Tt]he file)\b"
)
_LONGEST_LABEL = 80


class Wording:
    """Rewrites what the workflows say of a table in memory.

    `index` labels its rows. `first_row` is the number by which "row" in a message means the first of them.
    """

    def __init__(self, index: "pd.Index[Any]", first_row: int = 0) -> None:
        self._index = index
        self._first_row = first_row

    def notices(self, notices: list[Notice]) -> list[Notice]:
        return [each.model_copy(update={"message": self._text(each.message), "line": None}) for each in notices]

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except FitlineError as error:
            rows = (self._row(match) for match in _PLACE.finditer(error.detail))
            error.row = next((row for row in rows if row is not None), None)
            error.line = None
            error.detail = self._text(error.detail)
            error.args = (error.detail,)
            raise

    def _text(self, message: str) -> str:
        return _PLACE.sub(self._rewritten, message)

    def _rewritten(self, match: re.Match[str]) -> str:
        if match["file"]:
            return match["file"].replace("file", "table")
        row = self._row(match)
        if row is None:
            return match[0]
        noun = "Row" if match["noun"].istitle() else "row"
        return f"{noun} {self._name(row)}"

    def _row(self, match: re.Match[str]) -> int | None:
        """The place, from 0, of the row that a match speaks of, if any."""
        if not match["noun"]:
            return None
        first = 1 if match["noun"].lower() == "line" else self._first_row
        row = int(match["number"].replace(",", "")) - first
        return row if 0 <= row < len(self._index) else None

    def _name(self, row: int) -> str:
        """The place that `iloc` takes, and the label that `loc` takes if that differs."""
        [label] = self._index[row : row + 1].tolist()
        if isinstance(label, int) and label == row:
            return str(row)
        return f"{row} (index {str(label)[:_LONGEST_LABEL]})"
