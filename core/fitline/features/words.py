"""Splitting text into words, and Chinese (which has no spaces) into single characters and pairs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Codes, Hashes
from fitline.data.bounds import without_excess_marks
from fitline.data.rows import Labels

MOST_WORDS = 50_000
FEW_ROWS = 500
PAGE_CHARACTERS = 250_000
_LEAST_ROWS = 5
_NEWLINE = 0  # its number among the words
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
        numbers = _WordNumbers()
        pages = [_count_words(page, first_row, numbers) for first_row, page in _pages(cells)]
        owners, tokens, counts = (np.concatenate(parts) for parts in zip(*pages, strict=True))
        return cls(
            codes=cells.codes,
            values=(),
            words=list(numbers.of_word),
            owners=owners,
            tokens=tokens,
            counts=counts,
            text_checksums=cells.checksums(),
        )

    def checksums(self) -> Hashes:
        return self.text_checksums

    def rows_with_each_word(self) -> Counter[str]:
        row_counts = np.bincount(self.tokens, minlength=len(self.words))
        return Counter(dict(zip(self.words, row_counts.tolist(), strict=True)))

    def words_with_their_texts(self) -> set[tuple[str, int]]:
        """Each word, with the checksum of each text that has it."""
        words = [self.words[token] for token in self.tokens.tolist()]
        checksums = self.text_checksums[self.codes[self.owners]]
        return set(zip(words, checksums.tolist(), strict=True))


def choose_vocabulary(rows_with_word: Counter[str], texts_with_word: Counter[str]) -> dict[str, int]:
    """The commonest words, in sort order, each with the number of rows that have it.

    A word of one text teaches nothing, and may be someone's name, even if its row was copied. `texts_with_word` counts
    distinct texts in a table of under FEW_ROWS, where two are enough. For a larger table it is empty.
    """
    commonest_first = sorted(
        (-times, word) for word, times in rows_with_word.items() if times >= _LEAST_ROWS or texts_with_word[word] >= 2
    )
    words = sorted(word for _, word in commonest_first[:MOST_WORDS])
    return {word: rows_with_word[word] for word in words}


def _pages(cells: Labels) -> Iterator[tuple[int, str]]:
    """The rows as texts of one line a row, each with its first row.

    A page is normalised and searched in single calls, which is quick. It is kept short, since those calls make a string
    of every word, and no other thread runs meanwhile.
    """
    lines = [text.replace("\n", " ") for text in cells.values]
    lines.append("")  # for code -1, an empty cell
    rows = [lines[code] for code in cells.codes.tolist()]
    first_row = 0
    length = 0
    for row, line in enumerate(rows):
        if length > PAGE_CHARACTERS:
            yield first_row, "\n".join(rows[first_row:row])
            first_row = row
            length = 0
        length += len(line)
    yield first_row, "\n".join(rows[first_row:])


class _WordNumbers(dict[str, int]):
    """From a spelling to its word's number, which is the next from 0 when the word is first met."""

    def __init__(self) -> None:
        super().__init__({"\n": _NEWLINE})
        self.of_word = {"\n": _NEWLINE}

    def __missing__(self, spelling: str) -> int:
        word = spelling if spelling.isalpha() else _LONG_NUMBER.sub("#", spelling)
        self[spelling] = self.of_word.setdefault(word, len(self.of_word))
        return self[spelling]


def _count_words(page: str, first_row: int, numbers: _WordNumbers) -> tuple[Codes, Codes, Codes]:
    """For each word of each row: the row, the word's number, and how often it occurs there."""
    page = unicodedata.normalize("NFKC", without_excess_marks(page)).lower()
    patterns = [_WORD, _PAIR] if _HAS_UNSPACED.search(page) else [_WORD]
    occurrences = []
    for pattern in patterns:
        found = np.array(list(map(numbers.__getitem__, pattern.findall(page))), np.int64)
        is_word = found != _NEWLINE
        rows = first_row + (~is_word).cumsum()[is_word]
        # A row and a word as the two halves of one integer, so that one sort counts every pair.
        occurrences.append(rows << 32 | found[is_word])
    pairs, counts = np.unique(np.concatenate(occurrences), return_counts=True)
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32), counts.astype(np.int32)
