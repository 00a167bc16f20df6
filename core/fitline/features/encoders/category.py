"""Labels in no order: `city=Paris`, one indicator per level."""

from collections.abc import Mapping
from typing import Literal, Self

from fitline.arrays import Vector
from fitline.features.encoder import SparseEncoder
from fitline.features.imputation import ImputedRows, Span
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Contrast, Entries, Term
from fitline.features.training import TrainingColumns


class Category(Levels, SparseEncoder, frozen=True):
    """A row is held as its level's code, and never expanded. The first level is the reference."""

    kind: Literal["category"] = "category"

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        columns = [name for name in training.features if name in training.levels and name not in training.ordered]
        return [cls(**training.levels[column].model_dump()) for column in columns]

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        return [
            Term(name, (self.column,), "indicator", factor=self.column, reference=code == 0)
            for code, name in enumerate(self.names())
        ]

    def encode(self, rows: ImputedRows) -> Entries:
        return Entries(self.codes(rows))

    def sql(self, row: SqlRow, by_code: Vector) -> Sql:
        return row.by_level(self, by_code)

    def contrast(self, term: Term) -> Contrast | None:
        prefix = f"{self.column}="
        first_label = self.labels[0]
        if first_label is None or not term.name.startswith(prefix):  # the level of empty cells
            return None
        label = term.name.removeprefix(prefix)
        return Contrast("“{}” rather than “{}”", (label, first_label), reference=prefix + first_label)

    def levels(self) -> list[Levels]:
        return [self]

    def level_shares(self) -> tuple[float, ...]:
        return self.shares
