"""What an evaluation may be asked, and what it answers."""

from typing import TypeAlias

from pydantic import Field

from fitline.model.results import Figure, Result, RowCounts, Scores
from fitline.notices import Notice
from fitline.options import ReadOptions

GroupMean: TypeAlias = Figure | list[Figure]


class EvaluateOptions(ReadOptions, frozen=True):
    """How to read the file, and what is wanted beside the scores."""

    threshold: float | None = Field(
        default=None, ge=0, le=1, description="Two classes: replaces the model's threshold."
    )
    by: str | None = Field(
        default=None, description="A column. Adds the actual and the predicted mean in each of its groups."
    )


class Group(Result, frozen=True):
    """The rows that share a label, a value, a range of values or a period."""

    label: str | None = Field(description="What they share; null for an empty cell.")
    rows: int = Field(description="How many were scored.")
    actual: GroupMean = Field(
        description="The target's mean. For two classes, the share of the positive one; for more, a share for each."
    )
    predicted: GroupMean = Field(description="The mean prediction or probability, in the same form.")


class Comparison(Result, frozen=True):
    """Another model on the same rows."""

    model_id: str = Field(description="Its id; empty if no server has stored it.")
    metrics: Scores = Field(description="Its scores.")
    score: str = Field(description="The score that is compared: `mse`, or for classes `log_loss`.")
    difference: Figure = Field(description="This model's score less that one's, so below 0 if this one is better.")
    ci_low: Figure = Field(description="The lower end of the 95% interval, from the rows' paired differences.")
    ci_high: Figure = Field(description="The upper end of the 95% interval.")


class Evaluation(Result, frozen=True):
    """A model's scores on a labelled file."""

    rows: RowCounts = Field(description="How many rows there were.")
    metrics: Scores = Field(description="Shaped like a model's `metrics.train`.")
    baseline: Scores = Field(description="Of the best guess for these rows that uses no feature.")
    groups: list[Group] | None = Field(default=None, description="With `by`: the means in each group.")
    against: Comparison | None = Field(default=None, description="With `against`: the other model.")
    notices: list[Notice] = Field(description="Rows left out, gaps filled, labels never seen.")
