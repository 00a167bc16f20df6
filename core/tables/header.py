"""Finding the column names among the first rows of a sheet or a CSV file: under titles, in two rows, or absent."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median_high

from core.cells import PADDING
from core.errors import InvalidOption, UnreadableFile
from core.tables.grid import Header, Limits, Lines
from core.tables.kinds import are_years, cell_kind, is_unit, numbers_the_columns, says_no_value

HEAD_ROWS = 200


def find_header(rows: Sequence[Sequence[str]], lines: Sequence[int], header_row: int | None, limits: Limits) -> Header:
    """`rows` are the file's first, and `lines` their line numbers."""
    head = _Head([[cell.strip(PADDING) for cell in row] for row in rows])
    if not head.filled:
        raise UnreadableFile("The file is empty. Send a table with a row of column names and rows of data.")
    if header_row is None:
        named = head.names_row()
    elif header_row not in lines or not head.fill[lines.index(header_row)]:
        raise InvalidOption(f"header_row is {header_row}, but no row of names starts on that line.", line=header_row)
    else:
        named = lines.index(header_row)
    _refuse_unsplit(head)
    if named is None:
        start = head.first_row_of_data()
        width = max(len(row) for row in head.rows[start : start + 20])
        limits.check_width(width)
        return Header([""] * width, [()] * width, size=start, skipped=Lines.of(list(lines[:start])))
    parts = [named] if header_row else head.with_second_row(named)
    size = parts[-1] + 1
    if len(parts) == 2 and head.names_index(size):
        head.rows[parts[0]][:1], head.rows[parts[1]][:1] = [""], head.rows[size][:1]
        size += 1
    while head.holds_units(size, parts[-1]) or (len(parts) == 2 and size == parts[1] + 1 and head.is_names(size)):
        size += 1
    titles, aliases = _join([head.rows[index] for index in parts])
    limits.check_width(len(titles))
    repeatable = [head.rows[index] for index in range(parts[0], size) if head.has_words(index)]
    skipped = [lines[index] for index in range(size) if index not in parts]
    return Header(titles, aliases, lines[parts[-1]], repeatable, size, Lines.of(skipped))


def _refuse_unsplit(head: "_Head") -> None:
    """A CSV file that was opened with the wrong delimiter and saved again has each row in one cell."""
    if max(head.fill) > 1 or len(head.filled) < 3:
        return
    cells = ["".join(head.rows[index]) for index in head.filled]
    for mark in ",;\t|":
        if mark in cells[0] and len({cell.count(mark) for cell in cells}) == 1 and cell_kind(cells[0]) == "word":
            raise UnreadableFile(
                f"Every row is a single cell with {mark!r} inside. Split the cells into columns (in Excel: Data, Text "
                "to Columns), or for a CSV file set delimiter and remove any quotation marks around whole rows."
            )


class _Head:
    """The first rows. Names are told from data by being words above columns of numbers or dates."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.fill = [len(row) - row.count("") for row in rows]
        self.filled = [index for index, fill in enumerate(self.fill) if fill]

    @cached_property
    def body(self) -> list[int]:
        """Rows that are very likely data: late ones, but not so narrow as to be notes."""
        rows = [index for index in self.filled if not self.cell(index, 0).startswith("# ")] or self.filled
        late = rows[len(rows) // 3 :][-40:]
        widest = median_high(sorted(self.fill[index] for index in late)[len(late) // 2 :])
        return [index for index in late if self.fill[index] > widest / 2][-12:]

    @cached_property
    def usual_fill(self) -> int:
        return median_high(self.fill[index] for index in self.body)

    @cached_property
    def value_kinds(self) -> dict[int, str]:
        """The columns that hold numbers or dates. In a wide table, the outer ones speak for all."""
        width, kinds, pure = max(len(self.rows[index]) for index in self.body), {}, {}
        for column in (*range(min(width, 24)), *range(max(width - 6, 24), width)):
            votes = [kind for index in self.body if (kind := cell_kind(self.cell(index, column))) != "gap"]
            if votes and (kind := Counter(reversed(votes)).most_common(1)[0][0]) != "word":
                kinds[column] = kind
                if votes[votes.index(kind) :].count("word") < 2:  # else a word in the first row proves nothing
                    pure[column] = kind
        return pure or kinds

    def cell(self, index: int, column: int) -> str:
        return self.rows[index][column] if column < len(self.rows[index]) else ""

    def tally(self, index: int) -> tuple[int, int]:
        """How many of a row's cells in the value columns are values like those below, and how many are not."""
        kinds = [(cell_kind(self.cell(index, column)), kind) for column, kind in self.value_kinds.items()]
        fitting = sum(found == kind or (found, kind) == ("number", "amount") for found, kind in kinds)
        return fitting, sum(found != "gap" for found, _ in kinds) - fitting

    def has_words(self, index: int) -> bool:
        return any(cell_kind(cell) == "word" for cell in self.rows[index])

    def is_comment(self, index: int) -> bool:
        first = self.cell(index, 0)
        return first.startswith(("# ", "##", "//", "```")) or first.endswith((":", "："))

    def is_wide(self, index: int) -> bool:
        """Too full for a title, which also starts in the first column."""
        return self.fill[index] > self.usual_fill / 2 or (self.fill[index] > 1 and not all(self.rows[index][:2]))

    def first_row_of_data(self) -> int:
        def is_data(index: int) -> bool:
            return self.is_wide(index) or self.tally(index)[0] > 0

        return next((index for index in self.filled if is_data(index) and not self.is_comment(index)), self.filled[0])

    def names_row(self) -> int | None:
        rows = self._without_preamble()
        if not self.value_kinds:
            first = next(
                (index for index in rows if self.fill[index] >= self.usual_fill - 1 and self.is_wide(index)), rows[0]
            )
            return None if self._recurs(first) > self.fill[first] / 2 else first
        above: dict[int, int] = {}  # each row of words above the data, and how many it has
        for index in rows:
            values, words = self.tally(index)
            if values and self._numbers_groups(index):
                return index - 1
            if values and not words and not self.is_comment(index):
                if self.is_wide(index) and self._counts_periods(index, max(above.values(), default=0)):
                    return index
                if self.fill[index] >= self.usual_fill:
                    break
            if words and (self.is_wide(index) or not self.cell(index, 0)):
                above[index] = self.fill[index] - values
        plain = [index for index in above if not self.is_comment(index)] or list(above)[-1:]
        if self.usual_fill == 1:  # titles and the name look alike, so take the nearest
            return plain[-1] if plain else None
        # A complete row of names comes first, or else rows with stray words would be taken for a better one.
        complete = (index for index in plain if above[index] >= self.usual_fill)
        return next(complete, max(plain, key=above.__getitem__, default=None))

    def _without_preamble(self) -> list[int]:
        """Export details can look like a small table. The real one is longer, and starts with names after a gap."""
        for position, index in reversed(list(enumerate(self.filled[: len(self.filled) // 2 + 1]))):
            if position and not self.fill[index - 1] and self.fill[index] >= self.usual_fill:
                values, words = self.tally(index)
                earlier = self.filled[:position]
                is_second = any(self.rows[row] == self.rows[index] for row in earlier)
                full = [self.tally(row)[1] for row in earlier if self.fill[row] >= self.usual_fill]
                looks_like_table = bool(full) if self.usual_fill > 2 else full.count(0) > 1
                if words and not values and not is_second and not looks_like_table and not self._is_units(index):
                    return self.filled[position:]
        return self.filled

    def _recurs(self, index: int) -> int:
        """How many of a row's words appear again lower in their column, as labels do and names do not."""
        later = [row for row in self.filled if row > index and self.rows[row] != self.rows[index]]
        words = [
            (column, cell)
            for column, cell in enumerate(self.rows[index][:30])
            if cell and column not in self.value_kinds
        ]
        return sum(any(self.cell(row, column) == cell for row in later) for column, cell in words)

    def _counts_periods(self, index: int, words_above: int) -> bool:
        """Whether a row of numbers is names after all: 2021, 2022, 2023, or the 0, 1, 2 of an unnamed data frame."""

        def run(row: int) -> list[int]:
            cells = self._value_cells(row)[:24]
            numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 5]
            steps = {after - before for before, after in pairwise(numbers)}
            return numbers if len(numbers) == len(cells) and len(steps) == 1 and steps != {0} else []

        if words_above >= self.fill[index]:
            return False
        years = self._value_cells(index)
        if len(years) > 2 and self._has_years(index) and sorted(set(years)) in (years, years[::-1]):
            return True
        if not (numbers := run(index)) or any(run(row) for row in self.body if row != index):
            return False
        counts = numbers[:2] in ([0, 1], [1, 2]) and (len(numbers) > 2 or not self.cell(index, 0))
        return self._has_years(index) or (counts and not words_above)

    def _value_cells(self, index: int) -> list[str]:
        return [cell for column in self.value_kinds if (cell := self.cell(index, column))]

    def _has_years(self, index: int) -> bool:
        """Whether a row's numbers are all years, unlike those of the data."""
        if not are_years([cell for cell in self._value_cells(index) if not cell[0].isalpha()]):
            return False
        columns = [column for column in self.value_kinds if self.cell(index, column).isdecimal()]
        alike = [are_years([self.cell(row, column) for column in columns]) for row in self.body if row != index]
        return 2 * sum(alike) < max(len(alike), 1)

    def _is_spanned(self, index: int) -> bool:
        """Whether the row above leaves some of this row's value columns without a name of their own."""
        names = [self.cell(index - 1, column) for column in self.value_kinds if self.cell(index, column)]
        return any(names) and len(set(names) - {""}) < len(names)

    def _numbers_groups(self, index: int) -> bool:
        """Whether a row of numbers is the lower half of the names: 2020, 2021 under Population, and again under GDP."""
        if not 0 < index < len(self.rows) - 1 or self.fill[index - 1] < 2 or self.is_comment(index - 1):
            return False
        is_spanned, cells = self._is_spanned(index), self._value_cells(index)
        lacks_label = self.cell(index, 0) in ("", self.cell(index - 1, 0)) and all(
            self.cell(row, 0) for row in self.body if row > index
        )
        if not (lacks_label or is_spanned) or self.tally(index - 1)[0] or numbers_the_columns(self.rows[index]):
            return False
        if lacks_label and is_spanned and all(map(str.isdecimal, cells)) and 1 < len(set(cells)) <= len(cells) / 2:
            return True
        return (lacks_label or len(set(cells)) < len(cells)) and self._has_years(index)

    def with_second_row(self, index: int) -> list[int]:
        if self.is_names(index + 1) or self._numbers_groups(index + 1):
            return [index, index + 1]
        return [index - 1, index] if index and self._is_group_names(index - 1) else [index]

    def is_names(self, index: int) -> bool:
        if index >= len(self.rows) - 1 or self._is_units(index) or self.rows[index] == self.rows[index - 1]:
            return False
        values, words = self.tally(index)
        # One word alone is more likely a stray text in the first row of data, which must be reported.
        return words > 1 and not values and not self._recurs(index) and not self._has_strays(index)

    def _has_strays(self, index: int) -> bool:
        """Whether a row with words for numbers is data all the same: A0, None, None."""
        cells, label = self._value_cells(index), self.cell(index, 0)
        if not label or self._is_spanned(index) or self.names_index(index + 1):
            return all(map(says_no_value, cells))
        shapes = {re.sub(r"\d+", "0", self.cell(row, 0)) for row in self.body if row != index}
        is_code = any(map(str.isdigit, label)) and re.sub(r"\d+", "0", label) in shapes
        return is_code or len(set(cells)) == 1 or 2 * sum(map(says_no_value, cells)) >= len(cells)

    def names_index(self, index: int) -> bool:
        """Under a header of two rows, pandas gives the first column's name a row of its own."""
        return (
            index < len(self.rows)
            and self.fill[index] == 1
            and 0 in self.value_kinds
            and self.has_words(index)
            and bool(self.cell(index, 0))
        )

    def _is_group_names(self, index: int) -> bool:
        """Names that span several columns, as merged cells leave them; not a title or a detail of the export."""
        cells = {column: cell for column, cell in enumerate(self.rows[index]) if cell}
        if not cells or self.is_comment(index) or len(self.rows[index]) < self.usual_fill:
            return False
        if any(re.search("[:：]", cell) or len(cell) > 40 for cell in cells.values()):
            return False
        return list(cells) not in ([0], [0, 1]) and (len(cells) > 1 or max(cells) < self.usual_fill - 1)

    def _is_units(self, index: int) -> bool:
        cells = self._value_cells(index)
        units = [cell for cell in cells if is_unit(cell)]
        # A dash is also a gap, so it counts only beside real units, or if the row has nothing else.
        return 2 * len(units) >= len(cells) and (bool(set(units) - {"-"}) or set(self.rows[index]) - {""} == {"-"})

    def holds_units(self, index: int, names: int) -> bool:
        """Whether a row under the names is units, column numbers, a rule of dashes or Eurostat's GEO (Labels)."""
        if index >= len(self.rows) - 1 or index > names + 2:
            return False
        is_caption = self.cell(index, 0).endswith(("(Labels)", "(Codes)")) and not self._value_cells(index)
        if is_caption or numbers_the_columns(self.rows[index]):
            return True
        return not self.tally(index)[0] and self._is_units(index) and not self._recurs(index)


def _join(rows: list[list[str]]) -> tuple[list[str], list[tuple[str, ...]]]:
    """Titles from one row of names or two. A name in the upper row covers the named columns to its right."""
    width = max(map(len, rows))
    *upper, lower = (
        [" ".join(cell.strip(PADDING).split()) for cell in row] + [""] * (width - len(row)) for row in rows
    )
    lower[0] = re.sub(r"^#+ (?!of )", "", lower[0])
    if not upper:
        return lower, [()] * width
    parts, group = [], ""
    for above, below in zip(upper[0], lower, strict=True):
        group = (above or group) if below else ""
        parts.append(tuple(dict.fromkeys(filter(None, (above or group, below)))))
    return [" ".join(part) for part in parts], [part if len(part) > 1 else () for part in parts]
