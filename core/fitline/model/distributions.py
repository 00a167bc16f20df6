"""How the training rows were spread, kept so that later rows can be compared with them. It holds shares, not rows."""

from itertools import pairwise
from typing import Self

from pydantic import Field, model_validator

from fitline.stored import Stored, Tuple


class Distribution(Stored, frozen=True):
    """The shares of rows in the bins of a number, or under a category's labels, and of rows with an empty cell.

    A number has one bin more than `edges`, and a value on an edge belongs above it. A category has a share for each
    of `labels`, its commonest, and a last one for all others. A text has that last one only.
    """

    edges: Tuple[float] = ()
    labels: Tuple[str] = ()
    shares: Tuple[float]
    missing: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _has_a_share_per_bin(self) -> Self:
        if len(self.shares) != len(self.edges) + len(self.labels) + 1:
            raise ValueError("the shares do not fit the edges or labels")
        if any(lower > upper for lower, upper in pairwise(self.edges)):
            raise ValueError("the edges are out of order")
        return self


class Distributions(Stored, frozen=True):
    """Rows count alike here, whatever their weights, since later rows may have none."""

    rows: int = Field(ge=1)  # that the shares rest on: a sample, if the table is large
    inputs: Tuple[Distribution]  # in the order of the model's inputs
    prediction: Distribution  # for classes, of the probability of the positive one or else of the likeliest
    mean_prediction: float
