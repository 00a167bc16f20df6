"""Limits on the text of options and of rows to predict. Real data lies far below them, where every cost is linear."""

import re
import unicodedata
from typing import Literal

MAX_CELL_CHARACTERS = 1_000_000  # a spreadsheet's cell holds 32,767
MAX_UNKNOWN_KEYS = 10_000
MAX_MARKS_IN_A_ROW = 250  # Unicode's normal forms sort them, in quadratic time. No script needs more than 30


def excess(text: str) -> str | None:
    """What a cell, a key or an option has too much of, in words."""
    if len(text) > MAX_CELL_CHARACTERS:
        return f"over {MAX_CELL_CHARACTERS:,} characters"
    if len(without_excess_marks(text)) < len(text):
        return f"over {MAX_MARKS_IN_A_ROW} accents on one letter"
    return None


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """One of Unicode's normal forms, in linear time."""
    return unicodedata.normalize(form, without_excess_marks(text))


def without_excess_marks(text: str) -> str:
    """The text, safe to normalise. A file is not refused for one such cell, so its accents are cut short instead."""
    if len(text) <= MAX_MARKS_IN_A_ROW or text.isascii():
        return text
    marks = "".join(sorted(filter(_is_mark, set(text))))
    if not marks:
        return text
    mark = f"[{re.escape(marks)}]"
    return re.sub(f"(?<!{mark})({mark}{{{MAX_MARKS_IN_A_ROW}}}){mark}+", r"\1", text)


def _is_mark(character: str) -> bool:
    """Some become marks only when they are normalised, as the half-width kana voicing signs do."""
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0
