"""Limits on the text of options and of rows to predict. Real data lies far below them, where every cost is linear."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

MAX_CELL_CHARACTERS = 1_000_000  # a spreadsheet's cell holds 32,767
MAX_UNKNOWN_KEYS = 10_000
MAX_MARKS_IN_A_ROW = 250  # Unicode's normal forms sort them, in quadratic time. No script needs more than 30
MAX_EXPANSION_SHARE = 0.25  # that normalising may add to a column of text, once that is more than a full cell
_ALWAYS_SAFE_CHARACTERS = 50_000  # too few to expand by a full cell

_LONG_RUN = re.compile(f"(?<!m)m{{{MAX_MARKS_IN_A_ROW + 1},}}")


def excess(text: str) -> str | None:
    """What a cell, a key or an option has too much of, in words."""
    if len(text) > MAX_CELL_CHARACTERS:
        return f"over {MAX_CELL_CHARACTERS:,} characters"
    if _long_runs_of_marks(text):
        return f"over {MAX_MARKS_IN_A_ROW} accents on one letter"
    return None


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """One of Unicode's normal forms, in linear time."""
    return unicodedata.normalize(form, without_excess_marks(text))


def without_excess_marks(text: str) -> str:
    """The text, safe to normalise. A file is not refused for one such cell, so its accents are cut short instead."""
    runs = _long_runs_of_marks(text)
    if not runs:
        return text
    pieces = []
    start = 0
    for run in runs:
        pieces.append(text[start : run.start() + MAX_MARKS_IN_A_ROW])
        start = run.end()
    pieces.append(text[start:])
    return "".join(pieces)


def expands_too_much(texts: Sequence[str]) -> bool:
    """Whether normalising would add far more than was sent, as it spells out U+FDFA in 18 characters."""
    length = sum(map(len, texts))
    if length <= _ALWAYS_SAFE_CHARACTERS:
        return False
    allowed = max(MAX_CELL_CHARACTERS, length * MAX_EXPANSION_SHARE)
    characters: set[str] = set()
    for text in texts:
        if not text.isascii():
            characters.update(text)
    growth = {character: len(unicodedata.normalize("NFKC", character)) - 1 for character in characters}
    expanding = "".join(character for character in characters if growth[character])
    if not expanding:
        return False
    pattern = re.compile(f"[{re.escape(expanding)}]")
    added = 0
    for text in texts:
        added += sum(map(growth.__getitem__, pattern.findall(text)))
        if added > allowed:
            return True
    return False


def _long_runs_of_marks(text: str) -> list[re.Match[str]]:
    """They are sought in a copy that has one letter for every mark, so that one pattern serves all texts."""
    if len(text) <= MAX_MARKS_IN_A_ROW or text.isascii():
        return []
    letters = {ord(character): "m" if _is_mark(character) else "-" for character in set(text)}
    if "m" not in letters.values():
        return []
    return list(_LONG_RUN.finditer(text.translate(letters)))


def _is_mark(character: str) -> bool:
    """Some become marks only when they are normalised, as the half-width kana voicing signs do."""
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0
