"""A bounded sample of training rows, kept beside a model so that a chart costs the same for any size of table."""

from pydantic import BaseModel

SAMPLE_POINTS = 2000


class Sample(BaseModel, frozen=True, extra="forbid"):
    """One entry per sampled row in each list. For classes, `actual` is a place among the model's classes.

    `fitted` is the prediction; for two classes the probability of the positive one; for more, that of the likeliest.
    """

    actual: list[float]
    fitted: list[float]
    columns: dict[str, list[float | str | None]]  # the inputs as read (dates in days), if there are only one or two
