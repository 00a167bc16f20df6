"""A number times a category: `x*city=Paris`, one slope per level."""

from collections.abc import Mapping
from typing import Literal, Self

from fitline.features.encoder import SparseEncoder
from fitline.features.imputation import ImputedRows, Span
from fitline.features.levels import Levels
from fitline.features.terms import Entries, Term
from fitline.features.training import TrainingColumns


class Slopes(Levels, SparseEncoder, frozen=True):
    """As in R, the first level is the reference when the number has a slope already."""

    kind: Literal["slopes"] = "slopes"
    number: str
    relative: bool  # whether these are differences from that slope

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        """The products in the option `terms` that have a category in them."""
        with_a_slope = set(training.number_features)
        encoders = []
        for formula in training.formulas:
            categories = [name for name in formula.columns if name in training.levels]
            if not categories:
                continue
            [number] = [name for name in formula.columns if name in training.spans]
            levels = training.levels[categories[0]]
            encoders.append(cls(**levels.model_dump(), number=number, relative=number in with_a_slope))
            with_a_slope.add(number)
        return encoders

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        span = spans[self.number]
        low, high = min(span.low, 0), max(span.high, 0)  # a term is 0 in the rows of other levels
        return [
            Term(
                f"{self.number}*{name}",
                (self.number, self.column),
                "number",
                low,
                high,
                stage="extra",
                factor=f"{self.number}*{self.column}",
                reference=self.relative and code == 0,
            )
            for code, name in enumerate(self.names())
        ]

    def encode(self, rows: ImputedRows) -> Entries:
        return Entries(self.codes(rows), rows.number(self.number))

    def levels(self) -> Levels:
        return self

    def level_shares(self) -> tuple[float, ...]:
        return self.shares
