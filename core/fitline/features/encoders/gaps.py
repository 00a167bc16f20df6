"""`x (missing)`: 1 where a number or date was empty, so that the median which fills it does no harm."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np

from fitline.arrays import Matrix
from fitline.data.rows import columns_at
from fitline.data.usable import UsableRows, any_gap
from fitline.features.encoder import DenseEncoder
from fitline.features.imputation import ImputedRows, Span
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Term
from fitline.features.training import TrainingColumns
from fitline.notices import MOST_LISTED, Notice, counted, listing
from fitline.stored import Tuple


class Gaps(DenseEncoder, frozen=True):
    """One indicator for each column that had gaps in training."""

    kind: Literal["gaps"] = "gaps"
    columns: Tuple[str]

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        columns = [name for name in training.spans if training.has_gaps(name)]
        if not columns:
            return []
        training.notices.append(_filled_notice(training.usable, columns))
        return [cls(columns=tuple(columns))]

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        return [Term(f"{column} (missing)", (column,), "indicator") for column in self.columns]

    def encode(self, rows: ImputedRows) -> Matrix:
        raw = rows.raw
        values = columns_at(raw.numbers, [raw.positions[column] for column in self.columns])
        return np.isnan(values).astype(float)

    def sql(self, row: SqlRow) -> list[Sql]:
        return [row.gap(column) for column in self.columns]


def _filled_notice(usable: UsableRows, columns: list[str]) -> Notice:
    count = usable.blocks.reduce(lambda rows: int(np.count_nonzero(any_gap(columns, rows))))
    return Notice(
        code="missing_filled",
        columns=columns[:MOST_LISTED],
        count=count,
        message=f"Gaps in {listing(columns)} were filled with the median and flagged, in {counted(count, 'row')}. "
        "R would leave those rows out, and so print other estimates; set missing=drop to do the same.",
        fixes=[{"missing": "drop"}] if count < usable.rows else None,
    )
