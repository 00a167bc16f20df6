"""Splitting text into words, and Chinese (which has no spaces) into single characters and pairs."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count

import numpy as np

from fitline.arrays import Codes, Hashes, Indices
from fitline.data.bounds import without_excess_marks
from fitline.data.rows import Labels

MOST_WORDS = 50_000
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"  # kana and ideographs
# Both also match the end of a line, which tells where the next row starts.
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[\n$£€¥{_UNSPACED}]")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}|\n))")
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_LONG_NUMBER = re.compile(r"\d{5,}")  # phone and order numbers never repeat, but that there is one is telling


@dataclass(slots=True)
class BagOfWords(Labels):
    """A text column split into tokens: row `owners[i]` holds `words[tokens[i]]`, `counts[i]` times."""

    words: list[str]
    owners: Codes
    tokens: Codes
    counts: Codes
    text_checksums: Hashes  # the texts themselves are let go

    @classmethod
    def of(cls, cells: Labels) -> "BagOfWords":
        if isinstance(cells, BagOfWords):
            return cells
        spellings, owners, tokens = _tokenize(_one_line_a_row(cells))

        words = _numbering()
        merged = [words[word if word.isalpha() else _LONG_NUMBER.sub("#", word)] for word in spellings]
        tokens = np.array(merged)[tokens]

        # A row and a word as the two halves of one integer, so that one sort counts every pair.
        pairs, counts = np.unique(owners << 32 | tokens, return_counts=True)
        return cls(
            codes=cells.codes,
            values=(),
            words=list(words),
            owners=(pairs >> 32).astype(np.int32),
            tokens=(pairs & 0xFFFFFFFF).astype(np.int32),
            counts=counts.astype(np.int32),
            text_checksums=cells.checksums(),
        )

    def checksums(self) -> Hashes:
        return self.text_checksums

    def rows_with_each_word(self) -> Counter[str]:
        row_counts = np.bincount(self.tokens, minlength=len(self.words))
        return Counter(dict(zip(self.words, row_counts.tolist(), strict=True)))


def choose_vocabulary(rows_with_word: Counter[str], rows: int) -> dict[str, int]:
    """The commonest words, in sort order, each with the number of rows that have it."""
    least_rows = 5 if rows >= 500 else 2  # a word of one row teaches nothing, and may be someone's name
    commonest_first = sorted((-times, word) for word, times in rows_with_word.items() if times >= least_rows)
    words = sorted(word for _, word in commonest_first[:MOST_WORDS])
    return {word: rows_with_word[word] for word in words}


def _one_line_a_row(cells: Labels) -> str:
    """The whole block as one text in lower case, so that it is normalised and searched in single calls."""
    lines = [text.replace("\n", " ") for text in cells.values]
    lines.append("")  # for code -1, an empty cell
    page = "\n".join([lines[code] for code in cells.codes.tolist()])
    return unicodedata.normalize("NFKC", without_excess_marks(page)).lower()


def _tokenize(page: str) -> tuple[list[str], Indices, Indices]:
    """The distinct words; and for every occurrence of one, its line and its place among them."""
    numbers = _numbering()
    newline = numbers["\n"]
    patterns = [_WORD, _PAIR] if _HAS_UNSPACED.search(page) else [_WORD]
    lines, tokens = [], []
    for pattern in patterns:
        found = np.array(list(map(numbers.__getitem__, pattern.findall(page))), np.intp)
        is_word = found != newline
        lines.append(np.cumsum(~is_word)[is_word])
        tokens.append(found[is_word])
    return list(numbers), np.concatenate(lines), np.concatenate(tokens)


def _numbering() -> defaultdict[str, int]:
    """Gives each word the next number from 0 when it is first looked up."""
    return defaultdict(count().__next__)
