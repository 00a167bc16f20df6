"""What users read of a model: results per term, per column and per model. An undefined figure is `null`."""

import math
from typing import Annotated, Any, Literal, NotRequired, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from fitline.data.table import ColumnType, Source
from fitline.families import FamilyName
from fitline.families.family import HeadlineScore
from fitline.families.links import LinkName
from fitline.features.target import Label
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.stored import Dict, List

Figure = float | None
Plot: TypeAlias = Literal[
    "fit",
    "boundary",
    "importance",
    "coefficients",
    "predicted",
    "residuals",
    "confusion",
    "roc",
    "lift",
    "calibration",
    "loss",
]
IntervalMethod: TypeAlias = Literal["classic", "calibrated"]

MOST_LEVELS_SHOWN = 100


def effect_plot(rank: int) -> str:
    """The kind of an effect's chart, from 1 for the strongest."""
    return f"effect-{rank}"


def figure(value: float) -> Figure:
    """No reply holds NaN or infinity."""
    return float(value) if math.isfinite(value) else None


class Result(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


def _about(description: str) -> object:
    return Field(description=description)


# A plain dict, because a text model has tens of thousands, and `class` is no Python name.
Coefficient = TypedDict(
    "Coefficient",
    {
        "term": Annotated[str, _about("The term's name.")],
        "class": NotRequired[Annotated[Label, _about("With three or more classes, the one this row is about.")]],
        "estimate": Annotated[Figure, _about("In the data's own units; null for a term that others determine.")],
        "std_error": Annotated[Figure, _about("Null where it would be invalid, as under a penalty.")],
        "p_value": Annotated[Figure, _about("Two-sided, for a true value of zero.")],
        "ci_low": Annotated[Figure, _about("The lower end of the 95% interval.")],
        "ci_high": Annotated[Figure, _about("The upper end of the 95% interval.")],
        "odds_ratio": NotRequired[Annotated[Figure, _about("Logistic: exp(estimate).")]],
        "odds_ratio_low": NotRequired[Annotated[Figure, _about("Logistic: the lower end of its 95% interval.")]],
        "odds_ratio_high": NotRequired[Annotated[Figure, _about("Logistic: the upper end of its 95% interval.")]],
        "ratio": NotRequired[Annotated[Figure, _about("Log link: exp(estimate), by which the mean is multiplied.")]],
        "ratio_low": NotRequired[Annotated[Figure, _about("Log link: the lower end of its 95% interval.")]],
        "ratio_high": NotRequired[Annotated[Figure, _about("Log link: the upper end of its 95% interval.")]],
    },
)
with_config(ConfigDict(extra="forbid", allow_inf_nan=False))(Coefficient)


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class Scores(TypedDict, total=False):
    """How well predictions match. Which scores are present depends on the family."""

    r2: Annotated[Figure, _about("The share of variance explained; uncentred without an intercept.")]
    log_r2: Annotated[Figure, _about("For `log(y)`: the share of the variance of the logs explained, as R prints.")]
    adjusted_r2: Annotated[
        Figure, _about("Unpenalised `linear`: the R² of the fit, less what its terms gain by chance.")
    ]
    mse: Annotated[Figure, _about("Mean squared error.")]
    rmse: Annotated[Figure, _about("Root mean squared error, in the target's units.")]
    mae: Annotated[Figure, _about("Mean absolute error, in the target's units.")]
    mean_deviance: Annotated[
        Figure, _about("Log links and shares: the deviance a row. For `log(y)`, the mean squared error in logs.")
    ]
    total_ratio: Annotated[Figure, _about("Log links and `log(y)`: the predicted total over the actual one.")]
    accuracy: Annotated[Figure, _about("The share of rows whose class is right.")]
    log_loss: Annotated[Figure, _about("Minus the mean log of the probability given to the true class.")]
    confusion: Annotated[List[List[int | float]], _about("Rows by true class (down) and predicted class (across).")]
    auc: Annotated[Figure, _about("The chance that a positive row scores above a negative one.")]
    average_precision: Annotated[Figure, _about("The mean, over positive rows, of the precision down to that row.")]
    lift: Annotated[
        List[float] | None,
        _about("The rate of positives in each tenth of rows, likeliest first, over the overall rate."),
    ]
    precision: Annotated[Figure, _about("The share of predicted positives that are positive.")]
    recall: Annotated[Figure, _about("The share of positives that are predicted.")]
    f1: Annotated[Figure, _about("The harmonic mean of precision and recall.")]
    cost: Annotated[Figure, _about("With `costs`: the mean cost of a row's answer.")]
    log_likelihood: Annotated[Figure, _about("Unpenalised fits only.")]
    aic: Annotated[Figure, _about("Akaike's criterion, as in R. Lower is better, on the same rows.")]
    residual_std_error: Annotated[Figure, _about("The estimated spread of the noise, in the fitted units.")]
    deviance: Annotated[Figure, _about("Twice the log-likelihood short of a perfect fit.")]


Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class Decisions(TypedDict):
    """What one threshold makes of the rows. The other figures are shares of all the rows."""

    threshold: Annotated[Share, _about("The probability above which a row is called positive.")]
    true_positives: Annotated[Share, _about("Cases found.")]
    false_positives: Annotated[Share, _about("False alarms.")]
    false_negatives: Annotated[Share, _about("Cases missed.")]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class HeldOut(Scores):
    """Scores on rows that the scored fit never saw."""

    scheme: Annotated[Literal["random", "time", "group"], _about("How rows were held out.")]
    folds: Annotated[int, _about("How many parts were held out in turn.")]
    rows: Annotated[int, _about("How many rows were scored.")]
    spread: Annotated[Dict[Figure], _about("Each score's standard deviation between folds.")]
    thresholds: NotRequired[
        Annotated[List[Decisions], _about("Two classes: at thresholds from 0.01 to 0.99, and the model's own.")]
    ]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class Effect(TypedDict):
    """What one column, or one pair, does to the answer."""

    columns: Annotated[List[str], _about("One column, or the two of a product.")]
    importance: Annotated[float, _about("The standard deviation of its part of the linear predictor, over the rows.")]
    tangled: Annotated[bool, _about("Whether it moves so closely with others that it cannot be read alone.")]
    beyond_chance: Annotated[bool | None, _about("Whether noise would seldom give as much; null if that is unknown.")]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class ColumnTest(TypedDict):
    """Wald's test that all of a column's terms are zero, by the same covariance as the standard errors."""

    column: Annotated[str, _about("The column's name.")]
    statistic: Annotated[Figure, _about("F for `linear`, else χ². Null if the covariance of its terms is singular.")]
    df: Annotated[int, _about("How many coefficients are tested.")]
    residual_df: Annotated[int | None, _about("The second degrees of freedom of F; null for χ².")]
    p_value: Annotated[Figure, _about("The chance of so large a statistic if the column had no effect.")]


class Metrics(Result, frozen=True):
    train: Scores = Field(description="On the rows that the model was fitted to, so flattering.")
    validation: HeldOut | None = Field(description="On held-out rows; null under 20 rows.")
    baseline: Scores = Field(description="Of a guess that uses no feature, on the same rows.")
    guess: Literal["mean", "median"] = Field(
        description="What the baseline guesses. For classes, the mean is their shares."
    )
    headline: HeadlineScore = Field(description="The score by which the model is compared with that guess.")


class HistoryPoint(TypedDict):
    iteration: Annotated[int, _about("Passes so far.")]
    loss: Annotated[float, _about("The objective after them.")]


class FitSummary(Result, frozen=True):
    solver: str = Field(description="The solver asked for, or the one that `auto` chose.")
    method: str = Field(description="The algorithm that ran.")
    converged: bool = Field(description="Whether it met its stopping rule.")
    iterations: int = Field(description="Passes over the rows.")
    loss: float = Field(description="The objective at the answer.")
    learning_rate: float | None = Field(description="The rate of a textbook descent; null if steps were chosen.")
    l1: float = Field(description="The lasso penalty used.")
    l2: float = Field(description="The ridge penalty used.")
    seconds: float = Field(description="The solver's time, from encoded rows to coefficients.")
    history: List[HistoryPoint] = Field(
        description="The loss along the way: at most 1,000 points, highs and lows kept."
    )


class ColumnSummary(Result, frozen=True):
    name: str = Field(description="The column's name.")
    type: ColumnType = Field(description="How its cells were read.")
    role: Literal["feature", "target", "weights", "exposure", "cluster", "ignored"] = Field(
        description="Its part in the model."
    )
    missing: int = Field(description="How many of its cells are empty.")


def _if_any(description: str) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class ColumnView(ColumnSummary, frozen=True):
    """A column. One that predictions need also says what training saw of it, which is enough to build a form."""

    low: float | str | None = _if_any("The lowest number, or the first date in ISO 8601.")
    high: float | str | None = _if_any("The highest number, or the last date.")
    median: float | str | None = _if_any("The median, which also fills a gap.")
    unit: str | None = _if_any("The currency sign or unit that its numbers carried.")
    date_format: str | None = _if_any("The format of its dates in the training file.")
    levels: list[str] | None = _if_any(f"A category's labels, in order; the {MOST_LEVELS_SHOWN} commonest at most.")
    level_count: int | None = _if_any("How many labels there are in all.")
    commonest: str | None = _if_any("The label of most rows.")


class RowCounts(Result, frozen=True):
    read: int = Field(description="Rows of data in the file.")
    used: int = Field(description="Those that counted; notices account for the rest.")


class Findings(Result, frozen=True):
    """What training found: the part of a model that is both stored and shown."""

    id: str = Field(default="", description="Use it with `/predict`.")
    created_at: str = Field(default="", description="When it was stored, in UTC.")
    family: FamilyName = Field(description="The kind of regression.")
    shape: Literal["straight", "curved"] = Field(description="`curved` if `shape=auto` did better than straight lines.")
    target: str = Field(description="What it predicts.")
    classes: List[Label] | None = Field(description="Logistic: the classes, sorted.")
    positive: Label | None = Field(description="Two classes: the one whose probability is modelled.")
    threshold: float | None = Field(description="Two classes: the probability above which `positive` is predicted.")
    power: float | None = Field(default=None, description="Tweedie: the variance goes as the mean to this power.")
    theta: float | None = Field(default=None, description="Negative binomial: the variance is mean + mean² / theta.")
    # A listing reads only a file's start, so these come before all that can be long.
    source: Source = Field(description="The file, and how it was read.")
    metrics: Metrics = Field(description="How good the model is.")
    fit: FitSummary = Field(description="What the solver did.")
    equation: str = Field(description="The fit as text, cut short if it is long.")
    mean_factor: float | None = Field(description="For `log(y)`: a prediction is this times exp of the fitted log.")
    coefficients: List[Coefficient] = Field(
        description="The intercept, then each term in file order. Of over 60,000, only the strongest."
    )
    column_tests: List[ColumnTest] = Field(
        default=[], description="A test of each feature as a whole, in file order. Empty without standard errors."
    )
    clusters: int | None = Field(default=None, description="With `cluster`: how many there were.")
    effects: List[Effect] = Field(description="The columns by how much they move the answer, the strongest first.")
    columns: List[ColumnSummary] = Field(description="Every column of the file.")
    rows: RowCounts = Field(description="How many rows there were.")
    notices: List[Notice] = Field(description="What was decided for you, and what deserves a look.")
    options: TrainOptions | None = Field(
        description="What was asked of `/train`, with the target, features and types as they were settled. "
        "Null if the model was trained before options were kept."
    )
    previous: str | None = Field(default=None, description="The id of the model that it was retrained from.")


class ModelView(Findings, frozen=True):
    """A trained model."""

    columns: list[ColumnView] = Field(description="Every column of the file.")  # type: ignore[assignment]
    coefficient_count: int = Field(description="How many there are. `/models/{id}/coefficients` pages through all.")
    link: LinkName = Field(description="What the terms add up to: the mean, its log, or the log-odds.")
    has_intervals: bool = Field(description="Whether a prediction may ask for an `interval`.")
    interval_method: IntervalMethod | None = Field(
        description="Where an `interval` comes from: R's formula, or the misses of held-out rows."
    )
    plots: list[str] = Field(
        description="The charts that `/models/{id}/plots/{kind}.svg` has for it. Each of its `effects` has one, from "
        "`effect-1` on, but only the strongest are listed."
    )
