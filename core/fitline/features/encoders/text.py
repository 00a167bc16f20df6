"""Free text as TF-IDF: `note:word`, one term per word of the vocabulary."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Indices, Vector
from fitline.errors import InvalidOption
from fitline.features.encoder import SparseEncoder
from fitline.features.imputation import ImputedRows, Span
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Entries, Term
from fitline.features.training import TrainingColumns
from fitline.features.words import BagOfWords
from fitline.notices import RowNotice
from fitline.stored import Tuple


class Text(SparseEncoder, frozen=True):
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
    def learn(cls, training: TrainingColumns) -> list[Self]:
        encoders = []
        for column in training.features:
            if vocabulary := training.vocabularies.get(column):
                rows_with_word = np.array(list(vocabulary.values()))
                idf = np.log((1 + training.usable.rows) / (1 + rows_with_word)) + 1
                encoders.append(cls(column=column, words=tuple(vocabulary), idf=tuple(idf.tolist())))
        return encoders

    @cached_property
    def _code_of_word(self) -> dict[str, int]:
        return {word: code for code, word in enumerate(self.words)}

    @cached_property
    def _idf_of_code(self) -> Vector:
        return np.array(self.idf)

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        return [Term(f"{self.column}:{word}", (self.column,), "word") for word in self.words]

    def encode(self, rows: ImputedRows) -> Entries:
        bag = BagOfWords.of(rows.raw.labels[self.column])
        code_of_word = self._code_of_word
        codes = np.array([code_of_word.get(word, -1) for word in bag.words], np.int32)[bag.tokens]
        known = codes >= 0
        codes = codes[known]
        owners = bag.owners[known]

        values = bag.counts[known] * self._idf_of_code[codes]
        row_lengths = np.sqrt(np.bincount(owners, values**2))
        values /= row_lengths[owners]

        gaps = bag.codes < 0
        if rows.notices is not None and np.count_nonzero(gaps):
            message = f"'{self.column}' is empty, so it is scored as a text with no words."
            rows.notices.append(RowNotice("missing_filled", self.column, gaps, message))
        starts: Indices = np.searchsorted(owners, np.arange(len(bag.codes) + 1))
        return Entries(codes, values, starts)

    def sql(self, row: SqlRow, by_code: Vector) -> Sql:
        message = f"'{self.column}' is free text, which SQL cannot split into words as the model does."
        raise InvalidOption(f"{message} Train again with it in exclude.", self.column)
