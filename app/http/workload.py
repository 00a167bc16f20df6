"""What a prediction will cost, known before it is made. A row of two bytes may ask for a hundred probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.settings import MB, Settings
from fitline.errors import TooLarge
from fitline.model.file import Model
from fitline.model.intervals import is_classic
from fitline.model.json_rows import Data
from fitline.model.prediction import PredictOptions

NUMBER_BYTES = 20  # a double in JSON, with its comma
EXPLANATION_BYTES = 30  # the keys and brackets around one row's numbers
REASON_BYTES = 3  # the quotes and comma around a name
MAX_TERMS = 50_000_000  # rows times the terms computed for each: 400 MB
QUICK_REPLY_BYTES = 256 * 1024
QUICK_TERMS = 500_000


@dataclass(frozen=True)
class Workload:
    rows: int
    bytes_per_row: int  # of the reply
    terms_per_row: int
    is_plain: bool  # with no intervals, explanations or reasons

    @classmethod
    def of(cls, model: Model, data: Data, options: PredictOptions) -> Self:
        blueprint = model.predictor.blueprint
        uncertainty = model.predictor.uncertainty
        reply_bytes = NUMBER_BYTES
        terms = 1 + blueprint.dense_width + len(blueprint.sparse)
        if model.classes:
            longest_label = max(len(str(label).encode()) for label in model.classes)
            reply_bytes = longest_label + NUMBER_BYTES * len(model.classes)
        if options.interval:
            reply_bytes += 2 * NUMBER_BYTES
            if uncertainty and is_classic(model.predictor, options.interval_method):
                terms += len(uncertainty.terms)
        if options.explain:
            contributions = sum(len(column.name.encode()) + NUMBER_BYTES for column in model.inputs)
            reply_bytes += EXPLANATION_BYTES + NUMBER_BYTES + contributions
        if options.reasons:
            longest_name = max(len(column.name.encode()) for column in model.inputs)
            reply_bytes += options.reasons * (longest_name + REASON_BYTES)
            terms += 2 * len(model.inputs)  # the contributions, and their sizes
        is_plain = not (options.interval or options.explain or options.reasons)
        return cls(_count_rows(data), reply_bytes, terms, is_plain)

    @property
    def is_quick(self) -> bool:
        """Whether it may run on the event loop. Intervals and explanations grow with the model, even for one row."""
        is_small = self.rows * self.bytes_per_row < QUICK_REPLY_BYTES and self.rows * self.terms_per_row < QUICK_TERMS
        return self.is_plain and is_small

    def check(self, settings: Settings) -> None:
        """Refuse more rows than the limits on the reply and on memory allow."""
        by_reply = int(settings.max_reply_mb * MB) // self.bytes_per_row
        most_rows = min(by_reply, MAX_TERMS // self.terms_per_row)
        if self.rows > most_rows:
            raising = ", or raise FITLINE_MAX_REPLY_MB" if most_rows == by_reply else ""
            raise TooLarge(
                f"With these options this model answers {most_rows:,} rows at once, and {self.rows:,} were sent. "
                f"Send them in batches, or as a file to /models/{{id}}/predict{raising}."
            )


def _count_rows(data: Data) -> int:
    if isinstance(data, list | np.ndarray):
        return len(data)
    return max((len(cells) for cells in data.values() if isinstance(cells, list | np.ndarray)), default=0)
