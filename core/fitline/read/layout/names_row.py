"""Which of the first rows holds the names. They are told from data by being words above numbers or dates."""

import re
from collections.abc import Sequence
from itertools import pairwise

from fitline.data.names import fold
from fitline.data.table import Column
from fitline.read.layout import subheaders
from fitline.read.layout.head import Head
from fitline.read.layout.kinds import cell_kind

_LITTLE_WORDS = frozenset({"of", "the", "for", "and", "with", "is", "are", "der", "und", "für", "von"})
_SERIES_CELLS = 24
_DETAIL = re.compile(r"[^:：]{1,30}(?:: |：)\S")


def find_names_row(head: Head, known: Sequence[Column]) -> int | None:
    """The main row of names: the one that looks it, unless another has more of the names that a model needs."""
    rows = _without_preamble(head)
    guess = _names_above_values(head, rows) if head.value_kinds else _names_above_labels(head, rows)
    if not known:
        return guess
    wanted = {fold(name) for column in known for name in (column.name, *column.aliases)}

    def count_wanted(row: int | None) -> int:
        return 0 if row is None else len(wanted.intersection(map(fold, head.rows[row])))

    if count_wanted(guess) >= len(known):
        return guess
    best = max(head.filled, key=lambda row: (count_wanted(row), head.is_wide(row)))
    if count_wanted(best) > count_wanted(guess):
        return best
    learned_without_names = all(re.fullmatch(r"column_\d+", column.name) for column in known)
    if learned_without_names and not head.value_kinds and guess is not None and all(head.rows[guess]):
        return None
    return guess


def _without_preamble(head: Head) -> list[int]:
    """Export details or a summary may form a small table on top. The real one starts with new names after a gap."""
    first_half = head.filled[1 : len(head.filled) // 2 + 1]
    for row in reversed(first_half):
        if row > head.sample[-1] or not _opens_a_table(head, row):
            continue
        above = [other for other in head.filled if other < row]
        is_repeat = any(_folded(head, other) == _folded(head, row) for other in above)
        if not is_repeat and not _holds_the_same_table(head, above):
            return head.filled[len(above) :]
    return head.filled


def _folded(head: Head, row: int) -> set[str]:
    return set(map(fold, head.rows[row]))


def _opens_a_table(head: Head, row: int) -> bool:
    """A full row of words after a blank row or a title."""
    if head.fill[row - 1] >= min(head.usual_fill, 2) or not head.is_full(row):
        return False
    if head.count_values(row) or not head.count_words(row) or subheaders.is_only_units(head, row):
        return False
    return not head.count_recurring(row) and not subheaders.has_strays(head, row)


def _holds_the_same_table(head: Head, rows: list[int]) -> bool:
    """Whether these rows have names, and under them a row like the data."""
    wide = [row for row in rows if head.is_wide(row) and not head.is_comment(row)]
    names = next((row for row in wide if head.count_words(row) and not head.count_values(row)), None)
    if names is None:
        return False
    return any(row > names and head.count_values(row) and not head.count_words(row) for row in wide)


def _names_above_values(head: Head, rows: list[int]) -> int | None:
    """Going down to the first full row of data, collect the rows of words. Some rows settle it at once."""
    candidates: dict[int, int] = {}  # each row of words above the data, and how many it has
    has_seen_values = False
    for row in rows:
        values = head.count_values(row)
        words = head.count_words(row)
        is_second_survey_row = not has_seen_values and subheaders.is_under_questions(head, row)
        if is_second_survey_row or (values and subheaders.numbers_the_groups(head, row)):
            return row - 1
        has_seen_values = has_seen_values or (values > 0 and head.is_wide(row))
        if values and not words and not head.is_comment(row):
            is_fullest = head.fill[row] > max(candidates.values(), default=0)
            if is_fullest and head.is_wide(row) and _numbers_are_names(head, row, is_first=not candidates):
                return row
            if head.is_full(row):
                break
        if words and (head.is_wide(row) or not head.cell(row, 0)):
            candidates[row] = head.fill[row] - values
    return _best_candidate(head, candidates)


def _best_candidate(head: Head, candidates: dict[int, int]) -> int | None:
    """Of rows with their counts of words. A comment is taken only if there is nothing else."""
    if not candidates:
        return None
    rows = [row for row in candidates if not head.is_comment(row)] or [max(candidates)]
    if head.usual_fill == 1:  # titles and the name look alike, so take the nearest
        return rows[-1]
    # The first complete row wins, or else a row of data with stray words could be taken for a better one.
    for row in rows:
        if candidates[row] >= head.usual_fill and not is_note_above_names(head, row):
            return row
    return max(rows, key=candidates.__getitem__)


def _names_above_labels(head: Head, rows: list[int]) -> int | None:
    """With no numbers to go by, the first row that is about full; unless its words recur below, as labels do."""
    wide = (row for row in rows if head.is_wide(row) and head.fill[row] >= head.usual_fill - 1)
    names = next((row for row in wide if not is_note_above_names(head, row)), rows[0])
    is_data = head.count_recurring(names) > head.fill[names] / 2
    return None if is_data else names


def is_note_above_names(head: Head, row: int) -> bool:
    """Whether a row as wide as the table is a sentence or a list of details, with a better row of names to follow."""
    names = _next_row_of_names(head, row)
    if names is None:
        return False
    cells = [cell for cell in head.rows[row] if cell]
    is_marked = head.is_comment(row) or bool(_DETAIL.match(cells[0]))
    if not head.value_kinds:  # the first row of data passes for names too, so more proof is needed
        is_set_apart = names > row + 1
        is_narrower = head.fill[row] < head.fill[names]
        signs = [is_set_apart, is_marked, is_narrower, _is_prose(cells)]
        return sum(signs) > 1
    last_column = max(column for column, cell in enumerate(head.rows[row]) if cell)
    overhangs = not any(head.cell(other, last_column) for other in [names, *head.sample])
    is_misfit = overhangs or len(head.rows[row]) != len(head.rows[names])
    facts = [cell for cell in cells if cell_kind(cell) in ("number", "date")]
    return is_marked or is_misfit or len(facts) == 1 or _is_prose(cells)


def _next_row_of_names(head: Head, row: int) -> int | None:
    """The first row below that fits the table and has only words; None if data comes first."""
    for below in head.filled:
        if below <= row or not head.is_full(below) or head.fill[below] > head.width:
            continue
        if head.count_recurring(below) or (head.count_values(below) and not head.count_words(below)):
            return None
        is_stray = bool(head.value_kinds) and subheaders.has_strays(head, below)
        if is_stray or subheaders.is_only_units(head, below) or not head.has_rows_after(below):
            return None
        if not head.count_values(below):
            return below
    return None


def _is_prose(cells: list[str]) -> bool:
    """A sentence that has been split at its commas or its spaces: `Sales by region, monthly, in euros`."""
    first, *rest = cells
    runs_on = first.count(" ") > 1 and not first.islower() and all(cell[0].islower() for cell in rest)
    return runs_on or not _LITTLE_WORDS.isdisjoint(rest[:-1])


def _numbers_are_names(head: Head, row: int, *, is_first: bool) -> bool:
    """Whether a row of numbers is names after all: 2021, 2022, 2023, or the 0, 1, 2 of an unnamed data frame."""
    cells = head.value_cells(row)
    is_in_order = sorted(set(cells)) in (cells, cells[::-1])
    if len(cells) > 2 and is_in_order and head.has_years(row):
        return True
    series = _even_series(cells)
    if series and head.has_years(row):
        return True
    counts_columns = series[:2] in ([0, 1], [1, 2]) and (len(series) > 2 or not head.cell(row, 0))
    if not counts_columns or not is_first:
        return False
    return not any(_even_series(head.value_cells(other)) for other in head.sample if other != row)


def _even_series(cells: list[str]) -> list[int]:
    """The first cells as numbers, if they are small whole ones at equal steps; else nothing."""
    first = cells[:_SERIES_CELLS]
    if not all(cell.isdecimal() and len(cell) < 5 for cell in first):
        return []
    numbers = list(map(int, first))
    steps = {after - before for before, after in pairwise(numbers)}
    return numbers if len(steps) == 1 and steps != {0} else []
