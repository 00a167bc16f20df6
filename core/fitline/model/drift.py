"""What users read of a comparison between new rows and a model's training rows."""

from typing import Literal, TypeAlias

from pydantic import Field

from fitline.data.table import ColumnType
from fitline.model.results import Figure, Result

NOTABLE_PSI = 0.1  # the customary line

Change: TypeAlias = Literal["values", "out_of_range", "unseen", "gaps"]


class Bin(Result, frozen=True):
    label: str = Field(description="A range, a label or a word. In brackets: all others, unseen ones, or empty cells.")
    share: float = Field(description="Of the new rows.")
    training_share: float = Field(description="Of the training rows.")


class Shift(Result, frozen=True):
    psi: float = Field(description="The population stability index over `bins`. In few rows, chance makes it large.")
    drifted: bool = Field(description="Whether it changed by more than chance, and by enough to matter.")
    changes: list[Change] = Field(description="What changed; empty unless it drifted.")
    message: str | None = Field(description="The same in words.")
    mean: Figure = Field(description="Of a number in the new rows.")
    training_mean: Figure = Field(description="Of that number in the training rows.")
    bins: list[Bin] = Field(description="Where the rows lie, now and in training.")


class ColumnDrift(Shift, frozen=True):
    """One of the model's inputs. Of a date, only gaps and days before those of training count."""

    name: str = Field(description="The column's name.")
    type: ColumnType = Field(description="How its cells were read.")
    unseen_labels: list[str] = Field(description="Of a category: up to five common labels that training never saw.")


class PredictionDrift(Shift, frozen=True):
    """Of two classes, the positive one's probability. Of more, `bins` are classes and means are of the likeliest."""

    dates_held: bool = Field(
        description="Whether all but the means is with every date held at its median, so that time alone moves nothing."
    )


class Drift(Result, frozen=True):
    """How a file's rows differ from a model's training rows."""

    rows: int = Field(description="How many rows were compared.")
    training_rows: int = Field(description="How many the model learned from.")
    target: str = Field(description="What the model predicts.")
    drifted: bool = Field(description="Whether any column did, or the predictions.")
    columns: list[ColumnDrift] = Field(description="Every input of the model, the largest `psi` first.")
    prediction: PredictionDrift = Field(description="The model's answers for these rows.")
