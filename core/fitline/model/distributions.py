"""How the training rows were spread, kept so that later rows can be compared with them. It holds shares, not rows."""

from itertools import pairwise
from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from fitline.stored import Stored, Tuple

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class Distribution(Stored, frozen=True):
    """The shares of rows in the bins of a number, or under a category's labels, and of rows with an empty cell.

    A number has one bin more than `edges`, and a value on an edge belongs above it. A category has a share for each
    of `labels`, its commonest, and a last one for all others. A text's labels are words, of which one stands for a row.
    """

    rows: int = Field(ge=1, le=2**53)  # that the shares rest on: a sample, if the table is large
    edges: Tuple[float] = ()
    labels: Tuple[str] = ()
    shares: Tuple[Share]
    missing: Share
    unseen: Share = 0  # of new rows like these, how many would bring a label that training never saw
    mean: float | None = None

    @model_validator(mode="after")
    def _has_a_share_per_bin(self) -> Self:
        if len(self.shares) != len(self.edges) + len(self.labels) + 1:
            raise ValueError("the shares do not fit the edges or labels")
        if any(lower > upper for lower, upper in pairwise(self.edges)):
            raise ValueError("the edges are out of order")
        return self


class Distributions(Stored, frozen=True):
    """Rows count alike here, whatever their weights, since later rows may have none."""

    inputs: Tuple[Distribution]  # in the order of the model's inputs
    # With every date held at its median. Of two classes the positive one's probability, and of more the class itself.
    prediction: Distribution
    mean_prediction: float | None  # with dates as they were. Of three or more classes, the likeliest's probability
