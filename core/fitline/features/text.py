"""Free text as sparse TF-IDF: words, and for Chinese (which has no spaces) single characters and pairs."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Codes, Hashes, Indices, Vector
from fitline.data.bounds import without_excess_marks
from fitline.data.rows import Labels
from fitline.features.numbers import Span
from fitline.features.terms import Entries, ImputedRows, Term
from fitline.notices import RowNotice
from fitline.stored import Stored, Tuple

MOST_WORDS = 50_000
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"  # kana and ideographs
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
        # One line a row, so that the whole block is normalised and searched in single calls.
        lines = [*(text.replace("\n", " ") for text in cells.values), ""]
        page = "\n".join([lines[code] for code in cells.codes.tolist()])
        page = unicodedata.normalize("NFKC", without_excess_marks(page)).lower()
        ids: defaultdict[str, int] = defaultdict(count().__next__)
        newline = ids["\n"]
        owners, tokens = [], []
        for pattern in (_WORD, _PAIR) if _HAS_UNSPACED.search(page) else (_WORD,):
            found = np.array(list(map(ids.__getitem__, pattern.findall(page))), np.intp)
            owners.append(np.cumsum(found == newline)[found != newline])
            tokens.append(found[found != newline])
        words: defaultdict[str, int] = defaultdict(count().__next__)
        merged = np.array([words[word if word.isalpha() else _LONG_NUMBER.sub("#", word)] for word in ids])
        pairs, counts = np.unique(np.concatenate(owners) << 32 | merged[np.concatenate(tokens)], return_counts=True)
        owner, token, times = (part.astype(np.int32) for part in (pairs >> 32, pairs & 0xFFFFFFFF, counts))
        return cls(cells.codes, (), list(words), owner, token, times, cells.checksums())

    def checksums(self) -> Hashes:
        return self.text_checksums

    def rows_with_each_word(self) -> Counter[str]:
        return Counter(dict(zip(self.words, np.bincount(self.tokens, minlength=len(self.words)).tolist(), strict=True)))


class Text(Stored, frozen=True):
    """A word's value is its count times log((1 + rows) / (1 + rows with it)) + 1, and each row has length 1."""

    kind: Literal["text"] = "text"
    column: str
    words: Tuple[str] = Field(min_length=1)
    idf: Tuple[Annotated[float, Field(ge=1, le=100)]]

    @model_validator(mode="after")
    def _has_a_weight_per_word(self) -> Self:
        if len(self.idf) != len(self.words):
            raise ValueError("words and idf differ in length")
        return self

    @classmethod
    def learn(cls, column: str, frequencies: Counter[str], rows: int) -> Self | None:
        least = 5 if rows >= 500 else 2  # a word of one row teaches nothing, and may be someone's name
        common = sorted((-times, word) for word, times in frequencies.items() if times >= least)[:MOST_WORDS]
        words = sorted(word for _, word in common)
        idf = np.log((1 + rows) / (1 + np.array([frequencies[word] for word in words]))) + 1
        return cls(column=column, words=tuple(words), idf=tuple(idf.tolist())) if words else None

    @cached_property
    def _vocabulary(self) -> tuple[dict[str, int], Vector]:
        return {word: code for code, word in enumerate(self.words)}, np.array(self.idf)

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        return [Term(f"{self.column}:{word}", (self.column,), "word") for word in self.words]

    def encode(self, filled: ImputedRows) -> Entries:
        bag, (code_of, idf) = BagOfWords.of(filled.rows.labels[self.column]), self._vocabulary
        codes = np.array([code_of.get(word, -1) for word in bag.words], np.int32)[bag.tokens]
        known = codes >= 0
        codes, owners = codes[known], bag.owners[known]
        values = bag.counts[known] * idf[codes]
        values /= np.sqrt(np.bincount(owners, values**2))[owners]
        if filled.flags is not None and (gaps := bag.codes < 0).any():
            message = f"'{self.column}' is empty, so it is scored as a text with no words."
            filled.flags.append(RowNotice("missing_filled", self.column, gaps, message))
        starts: Indices = np.searchsorted(owners, np.arange(len(bag.codes) + 1))
        return Entries(codes, values, starts)
