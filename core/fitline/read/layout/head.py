"""The first rows of a sheet or a text file, and what its data looks like. `header` finds the names by that."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median_high

from fitline.data.cells import PADDING
from fitline.read.layout.kinds import are_years, cell_kind, gap_words, is_comment_line, starts_with_digit

HEAD_ROWS = 200
_LATE_ROWS = 40
_SAMPLE_ROWS = 12
_FEWEST_BLOCK_ROWS = 5
_LONGEST_KEY = 30  # digits
# In a wide table, the outer columns speak for all.
_LEFT_COLUMNS = 24
_RIGHT_COLUMNS = 6


class Head:
    """Rows and columns count from 0. A value is a number or a date, and a value column holds mostly those."""

    def __init__(self, rows: Sequence[Sequence[str]], missing_values: Sequence[str] = ()) -> None:
        self.gap_words = gap_words(missing_values)
        self.rows = [[cell.strip(PADDING) for cell in row] for row in rows]
        self.fill = [len(row) - row.count("") for row in self.rows]  # how many cells each row has
        self.filled = [row for row, fill in enumerate(self.fill) if fill]

    def cell(self, row: int, column: int) -> str:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""

    def has_rows_after(self, row: int) -> bool:
        return row < len(self.rows) - 1

    @cached_property
    def sample(self) -> list[int]:
        """Rows that are very likely data: late ones of the largest table, but not so narrow as to be notes."""
        rows = self._largest_block()
        late = rows[len(rows) // 3 :][-_LATE_ROWS:]
        fills = sorted(self.fill[row] for row in late)
        upper_quartile = median_high(fills[len(fills) // 2 :])
        return [row for row in late if self.fill[row] > upper_quartile / 2][-_SAMPLE_ROWS:]

    def _largest_block(self) -> list[int]:
        """Blank rows and new names part the rows into blocks. If all are small, they are taken together."""
        rows = [row for row in self.filled if not is_comment_line(self.cell(row, 0))] or self.filled
        with_digits = {row for row in rows if any(map(starts_with_digit, self.rows[row][:_LEFT_COLUMNS]))}
        blocks = [rows[:1]]
        for before, row in pairwise(rows):
            follows_blank = not self.fill[row - 1]
            follows_data = before in with_digits and row not in with_digits
            if follows_blank or follows_data:
                blocks.append([])
            blocks[-1].append(row)
        largest = max(blocks, key=lambda block: sum(self.fill[row] - 1 for row in block))
        stands_out = len(largest) >= max(_FEWEST_BLOCK_ROWS, len(rows) / 5)
        return largest if stands_out else rows

    @cached_property
    def usual_fill(self) -> int:
        return median_high(self.fill[row] for row in self.sample)

    @cached_property
    def width(self) -> int:
        return max(len(self.rows[row]) for row in self.sample)

    @cached_property
    def outer_columns(self) -> list[int]:
        inner = range(_LEFT_COLUMNS, self.width - _RIGHT_COLUMNS)
        return [column for column in range(self.width) if column not in inner]

    @cached_property
    def value_kinds(self) -> dict[int, str]:
        """The value columns, each with its kind. A word in one with many strays proves nothing, so clean ones win."""
        kinds = {}
        clean_kinds = {}
        for column in self.outer_columns:
            found = [cell_kind(self.cell(row, column)) for row in self.sample]
            votes = [kind for kind in found if kind != "gap"]
            if not votes:
                continue
            kind, _ = Counter(reversed(votes)).most_common(1)[0]  # the later rows break a tie
            if kind == "word":
                continue
            kinds[column] = kind
            strays = votes[votes.index(kind) :].count("word")
            if strays < 2:
                clean_kinds[column] = kind
        return clean_kinds or kinds

    def value_cells(self, row: int) -> list[str]:
        """What a row has in the value columns."""
        cells = (self.cell(row, column) for column in self.value_kinds)
        return [cell for cell in cells if cell]

    def count_values(self, row: int) -> int:
        """How many of a row's cells in the value columns are like those below. A unit may be left out."""
        kinds = ((cell_kind(self.cell(row, column)), expected) for column, expected in self.value_kinds.items())
        return sum(kind == expected or (kind == "number" and expected == "amount") for kind, expected in kinds)

    def count_words(self, row: int) -> int:
        """How many of a row's cells in the value columns are neither like those below nor gaps."""
        filled = sum(cell_kind(cell) != "gap" for cell in self.value_cells(row))
        return filled - self.count_values(row)

    def count_recurring(self, row: int) -> int:
        """How many of a row's words appear again lower in their column, as labels do and names do not."""
        below = [other for other in self.filled if other > row and self.rows[other] != self.rows[row]]
        cells = enumerate(self.rows[row][: _LEFT_COLUMNS + _RIGHT_COLUMNS])
        labels = [(column, cell) for column, cell in cells if cell and column not in self.value_kinds]
        return sum(any(self.cell(other, column) == label for other in below) for column, label in labels)

    @cached_property
    def is_keyed(self) -> bool:
        """Whether the first column holds dates or rising whole numbers, which no row of data replaces with a word."""
        if self.value_kinds.get(0) == "date":
            return True
        keys = [self.cell(row, 0) for row in self.sample]
        if not all(key.isdecimal() and len(key) < _LONGEST_KEY for key in keys):
            return False
        return all(int(before) < int(after) for before, after in pairwise(keys))

    def has_words(self, row: int) -> bool:
        return any(cell_kind(cell) == "word" for cell in self.rows[row])

    def has_years(self, row: int) -> bool:
        """Whether a row's numbers are all years, unlike those of the data."""
        if not are_years([cell for cell in self.value_cells(row) if not cell[0].isalpha()]):
            return False
        columns = [column for column in self.value_kinds if self.cell(row, column).isdecimal()]
        others = [other for other in self.sample if other != row]
        alike = sum(are_years([self.cell(other, column) for column in columns]) for other in others)
        return 2 * alike < max(len(others), 1)

    def is_comment(self, row: int) -> bool:
        """A marked comment, or a detail such as `Exported:` with its value beside it."""
        first = self.cell(row, 0)
        return is_comment_line(first) or first.endswith((":", "："))

    def is_wide(self, row: int) -> bool:
        """Too full for a title, which also starts in the first column."""
        is_indented = self.fill[row] > 1 and not all(self.rows[row][:2])
        return is_indented or self.fill[row] > self.usual_fill / 2

    def is_full(self, row: int) -> bool:
        """As full as a usual row of data."""
        return self.fill[row] >= self.usual_fill
