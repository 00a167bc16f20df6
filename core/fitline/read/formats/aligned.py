"""Text whose columns are lined up with spaces. Where a cell is blank or has a space in it, only its place tells."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import east_asian_width

from fitline.read.layout.kinds import is_comment_line, starts_with_digit

_WORD = re.compile(r"[^\s|]+")  # Stata draws a frame around its listings
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_LONGEST_LINE = 4096
_SECOND_HALF = "\0"  # stands for the second place of a wide character
_NAME_LINES = 4  # how far above the data the names may be

Span = tuple[int, int]  # from a line's first place on the screen to just after its last


@dataclass(frozen=True)
class Ruler:
    """The places that each column takes up in the first lines."""

    columns: Sequence[Span]
    is_needed: bool  # whether splitting those lines at their spaces goes wrong
    by_screen_width: bool  # R pads a Chinese character as two places, and pandas as one

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Ruler | None":
        """None unless the lines are lined up in two columns or more."""
        if not any("  " in line for line in lines):
            return None
        if any(len(line) > _LONGEST_LINE or '"' in line for line in lines):
            return None
        on_screen = list(map(_on_screen, lines))
        if on_screen != list(lines) and _count_edges(lines) < _count_edges(on_screen):
            return cls._measured(lines, by_screen_width=False)
        return cls._measured(on_screen, by_screen_width=True)

    @classmethod
    def _measured(cls, lines: Sequence[str], by_screen_width: bool) -> "Ruler | None":
        first, rows = _rows_of_data(lines)
        if len(rows) < 2 or not any("  " in row for row in rows):
            return None
        words = [word for row in rows for word in _words(row)]
        columns = _union([span for span, _ in words])
        numbers = [span for span, word in words if starts_with_digit(word)]
        names = _names_above(lines[:first], columns)
        has_one_name = first > 0 and len(lines[first - 1].split()) == 1
        if not names and (has_one_name or 2 * len(numbers) < len(words)):
            return None  # one column, of dates or of sentences
        counts = {len(row.split()) for row in rows}
        counts_above = {len(line.split()) for line in lines[:first][-_NAME_LINES:]}
        splits_evenly = len(counts) == 1 and (counts <= counts_above or not names)
        if splits_evenly:
            return cls(columns, is_needed=False, by_screen_width=by_screen_width) if counts == {len(columns)} else None
        ruler = cls(_fitted_to_names(columns, _union(numbers), names), is_needed=True, by_screen_width=by_screen_width)
        if len(ruler.columns) < 2 or any(ruler._joins_numbers(row) for row in rows) or ruler._joins_names(names, rows):
            return None
        return ruler

    def _joins_numbers(self, line: str) -> bool:
        """A cell of several numbers means that the columns are not lined up after all."""
        cells = (cell.split() for cell in self._cut(line) or ())
        return any(len(words) > 1 and all(map(_NUMBER.fullmatch, words)) for words in cells)

    def _joins_names(self, names: Sequence[Span], rows: Sequence[str]) -> bool:
        """So does a column with several names, if most of its cells have as many words, with a number."""
        table = [self._cut(row) or [] for row in rows]
        for column, cells in zip(self.columns, zip(*table, strict=False), strict=False):
            count = len(_overlapped(names, column))
            if count < 2:
                continue
            alike = [words for words in map(str.split, cells) if len(words) == count]
            if 2 * sum(any(map(_NUMBER.fullmatch, words)) for words in alike) > len(rows):
                return True
        return False

    def cut(self, line: str) -> list[str] | None:
        """The line's cells, or None if it does not keep to the columns."""
        return self._cut(_on_screen(line) if self.by_screen_width else line)

    def _cut(self, line: str) -> list[str] | None:
        cells: list[list[str]] = [[] for _ in self.columns]
        for span, word in _words(line):
            places = _overlapped(self.columns, span)
            if len(places) != 1:
                return None
            cells[places[0]].append(word)
        return [" ".join(words) for words in cells]

    def cut_any(self, line: str) -> list[str]:
        """As `cut`, for a line that may be names which are out of line, or a title."""
        words = line.split()
        if is_comment_line(line):
            cells = self.cut(" " + line[1:]) or []
            if cells and all(cells):
                return [f"{line[0]} {cells[0]}", *cells[1:]]
        elif cells := self.cut(line) or []:
            return cells
        elif len(words) == len(self.columns):
            return words
        return [line.strip()]


def _on_screen(line: str) -> str:
    """The line with one character for each place that it takes up on a screen."""
    if line.isascii():
        return line
    return "".join(each + _SECOND_HALF if east_asian_width(each) in ("W", "F") else each for each in line)


def _words(line: str) -> list[tuple[Span, str]]:
    return [(word.span(), word[0].replace(_SECOND_HALF, "")) for word in _WORD.finditer(line.expandtabs())]


def _count_edges(lines: Sequence[str]) -> int:
    """At how many places words start or end: the fewer, the better the lines are lined up."""
    spans = [span for line in lines for span, _ in _words(line)]
    starts = {start for start, _ in spans}
    ends = {end for _, end in spans}
    return len(starts) + len(ends)


def _rows_of_data(lines: Sequence[str]) -> tuple[int, list[str]]:
    """The longest run of lines that have numbers, and where it starts. Rules and double spacing do not end a run."""
    runs: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        has_number = any(map(starts_with_digit, line.split())) and not is_comment_line(line)
        has_letter = any(map(str.isalpha, line))
        ends_paragraph = not line.strip() and index > 1 and bool(lines[index - 2].strip())
        if has_number:
            runs[-1].append(index)
        elif has_letter or ends_paragraph:
            runs.append([])
    run = max(runs, key=len)
    # Names such as 2020 have digits too, and so has a title. Neither keeps to the columns as the rows below do.
    later = _union([span for index in run[2:] for span, _ in _words(lines[index])])
    while len(run) > 4 and any(len(_overlapped(later, span)) > 1 for span, _ in _words(lines[run[0]])):
        run = run[1:]
    return (run[0] if run else 0), [lines[index] for index in run]


def _names_above(lines: Sequence[str], columns: Sequence[Span]) -> list[Span]:
    """The places of the names: of the few lines above the data, the nearest whose words best match the columns."""
    wordy = [line for line in lines[-_NAME_LINES:] if any(map(str.isalpha, line))]
    unmarked = [" " + line[1:] if is_comment_line(line) else line for line in wordy]
    candidates = [[span for span, _ in _words(line)] for line in reversed(unmarked)]

    def misfit(names: list[Span]) -> int:
        straddling = sum(len(_overlapped(columns, name)) > 1 for name in names)
        return abs(len(names) - len(columns)) + straddling

    names = min(candidates, key=misfit, default=[])
    return names if len(names) > 1 and 2 * len(names) >= len(columns) else []


def _fitted_to_names(columns: Sequence[Span], numbers: Sequence[Span], names: Sequence[Span]) -> list[Span]:
    """Runs of cells and of names, joined until each column has both, as far as their places allow."""

    def has(spans: Sequence[Span], span: Span) -> bool:
        return bool(_overlapped(spans, span))

    def are_one(left: Span, right: Span) -> bool:
        if not has(columns, left) and not has(names, right):
            return True  # a name at the left edge of its column, above numbers at the right edge
        if right[0] - left[1] > 1:
            return False
        if not has(columns, left) or not has(columns, right):
            return True  # a name of two words
        if not has(names, right):
            return bool(names) or not has(numbers, right)  # a label of two words
        return not has(names, left) and not has(numbers, left) and not has(numbers, right)

    pairs = zip(columns, names, strict=False)
    paired = _union([(min(column[0], name[0]), max(column[1], name[1])) for column, name in pairs])
    if len(paired) == len(columns) == len(names):
        return paired
    first, *rest = _union([*columns, *names])
    fitted = [first]
    for span in rest:
        if are_one(fitted[-1], span):
            fitted[-1] = (fitted[-1][0], span[1])
        else:
            fitted.append(span)
    return fitted


def _union(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(set(spans)):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def _overlapped(spans: Sequence[Span], span: Span) -> list[int]:
    """Which of the spans, which are in order and apart, share a place with this one."""
    start, end = span
    first = bisect_right(spans, start, key=lambda other: other[1])
    last = bisect_right(spans, end - 1, key=lambda other: other[0])
    return list(range(first, last))
