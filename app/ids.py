"""Ids and names. An id starts with its time, so ids sort by age and a listing needs no index."""

import re
import secrets
import time
import unicodedata

MODEL_ID = re.compile(r"m_[0-9a-z]{1,62}")
JOB_ID = re.compile(r"j_[0-9a-f]{22}")
LONGEST_NAME = 64
_MOST_COMPOSED = 4  # the most characters that normalising joins into one
_MARK_CATEGORIES = ("Mn", "Mc")  # accents, and the vowel signs of scripts such as Devanagari


def canonical(name: str) -> str:
    """One form for names that read alike: é as one character or two, and digits of full or half width."""
    is_too_long = len(name) > _MOST_COMPOSED * LONGEST_NAME  # to be a name in any form
    return name if is_too_long else unicodedata.normalize("NFKC", name)


def is_name(text: str) -> bool:
    """Letters of any script with their marks, digits, - and _."""
    if not 0 < len(text) <= LONGEST_NAME or text.startswith("m_") or _is_mark(text[0]):
        return False
    return all(character.isalnum() or character in "-_" or _is_mark(character) for character in text)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character) in _MARK_CATEGORIES


def new_id(prefix: str, seconds_ago: float = 0) -> str:
    """The time in microseconds and then random digits, both in hexadecimal."""
    microseconds = int((time.time() - seconds_ago) * 1e6)
    return f"{prefix}_{microseconds:014x}{secrets.token_hex(4)}"
