"""What encoders learn from: the usable rows, and the facts about their columns that several encoders need."""

from dataclasses import dataclass
from functools import cached_property

from fitline.data.usable import UsableRows
from fitline.errors import InvalidData
from fitline.features.formulas import Formula
from fitline.features.imputation import Span
from fitline.features.levels import Levels
from fitline.notices import Notice

LARGEST = 1e100  # squares of squares must stay finite, and of the smallest, above zero


@dataclass(frozen=True)
class TrainingColumns:
    """Nothing here says which column is the target, so no encoder can leak it into the features."""

    usable: UsableRows
    features: list[str]  # the columns that get terms of their own, in file order
    formulas: list[Formula]  # the option `terms`
    degree: int
    weights: str | None
    spans: dict[str, Span]  # of the numbers and dates that the model reads
    levels: dict[str, Levels]  # of the categories
    ordered: set[str]  # the categories whose levels the user put in order
    vocabularies: dict[str, dict[str, int]]  # of the texts: each word, and how many rows have it
    notices: list[Notice]  # encoders add to this

    @cached_property
    def number_features(self) -> dict[str, Span]:
        """The numbers and dates that have a slope. One value beside gaps has none: only the gaps tell anything."""
        spans = [self.spans[name] for name in self.features if name in self.spans]
        return {span.column: span for span in spans if span.low < span.high or not self.has_gaps(span.column)}

    def has_gaps(self, column: str) -> bool:
        """Of a number or a date."""
        return self.usable.summary(column).gaps > 0


def check_magnitude(name: str, column: str, low: float, high: float) -> None:
    """Refuse a column, or a term called `name` that is made from it, whose sums would overflow or vanish."""
    size = max(abs(low), abs(high))
    if size > LARGEST or 0 < size < 1 / LARGEST:
        raise InvalidData(
            f"'{name}' reaches {size:.3g}. Change its unit so that it is between 1e-100 and 1e100.", column
        )
