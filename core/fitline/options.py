"""What a user may ask of reading and training. Impossible pairings are refused here, before any file is read."""

from collections.abc import Callable
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, Field, model_validator

from fitline.errors import InvalidOption
from fitline.families import FAMILIES, Family, FamilyName
from fitline.stored import Dict, List

SolverName: TypeAlias = Literal["auto", "least_squares", "logistic", "gradient_descent", "sgd", "minibatch"]
Strength: TypeAlias = Annotated[float, Field(ge=0, le=1e100)] | Literal["auto"]

DESCENT = ("gradient_descent", "sgd", "minibatch")


class ReadOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How to read a file. Everything is detected unless given."""

    encoding: str | None = Field(default=None, description="The text encoding, such as `utf-8`, `gbk` or `cp1252`.")
    delimiter: str | None = Field(default=None, description="The character between cells; `tab` for a tab.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    sheet: str | None = Field(default=None, description="A workbook's sheet, by name or by number from 1.")
    header_row: int | None = Field(default=None, ge=1, description="The line that holds the column names, from 1.")
    missing_values: List[str] | None = Field(
        default=None,
        description="Codes that mean a gap, such as `-999`, or `age=998,999` for one column; or `none`, to stop their "
        "detection, and `price=none` in one column.",
    )
    types: Dict[str | List[str | int | float]] = Field(
        default={},
        description="JSON from column to `number`, `category`, `date`, `text`, a date format or ordered levels: "
        '`{"zip": "category", "size": ["S", "M", "L"], "sold": "%d/%m/%Y"}`.',
    )


class Costs(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What each kind of wrong answer costs, in any one unit. A right answer costs nothing."""

    false_positive: float = Field(gt=0, le=1e100, description="Of calling a negative row positive.")
    false_negative: float = Field(gt=0, le=1e100, description="Of missing a positive row.")

    @property
    def threshold(self) -> float:
        """The probability p above which a yes, at (1 - p) * false_positive, costs less than a no."""
        return self.false_positive / (self.false_positive + self.false_negative)


class TrainOptions(ReadOptions, frozen=True):
    """What to fit. Every option has a default that gives a sound model."""

    target: str | None = Field(
        default=None, description="The column to predict, or `log(column)`. Default: the last that is half filled."
    )
    solver: SolverName = Field(default="auto", description="`auto` takes the best exact method for the problem.")
    family: FamilyName | Literal["auto"] = Field(
        default="auto", description="`auto` is `logistic` for labels, booleans, {0, 1} or {-1, 1}, else `linear`."
    )
    power: Annotated[float, Field(gt=1, lt=2)] | Literal["auto"] | None = Field(
        default=None,
        description="For `tweedie`: the variance goes as the mean to this power. Between 1 and 2, or `auto`. "
        "Default: 1.5.",
    )
    shape: Literal["straight", "auto"] = Field(
        default="straight",
        description="`auto` finds curves and pairs of columns, and keeps them if they do better on held-out rows.",
    )
    features: List[str] | None = Field(default=None, description="The columns to learn from. Default: all that help.")
    exclude: List[str] = Field(default=[], description="Columns to leave out.")
    degree: int = Field(default=1, ge=1, le=20, description="Fit powers of every number feature up to this one.")
    terms: List[str] = Field(
        default=[],
        description="Extra terms: `x^2`, `log(x)`, `log1p(x)`, `hour(t)`, `weekday(t)`, `month(t)`, a smooth curve "
        "as `spline(x)` or `spline(x, 5)`, and products such as `a*b` or `log(x)*month(t)`.",
    )
    reference: Dict[str | bool | int | float] = Field(
        default={},
        description='JSON from a category to the level that its others are measured against: `{"city": "Oslo"}`. '
        "Default: the first in sort order.",
    )
    intercept: bool = Field(default=True, description="With `false`, the fit passes through the origin.")
    missing: Literal["fill", "drop"] = Field(
        default="fill", description="Fill gaps in features and flag them, or leave those rows out."
    )
    weights: str | None = Field(default=None, description="A column of row weights, as in R's `lm` and `glm`.")
    exposure: str | None = Field(
        default=None, description="For a family with a log link: the column of time or size at risk."
    )
    positive: str | None = Field(default=None, description="Two classes: the one whose probability is modelled.")
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="Two classes: predict the positive one above this. Default: 0.5."
    )
    costs: Costs | None = Field(
        default=None,
        description="Two classes: JSON of what each mistake costs, which sets the threshold of least expected cost: "
        '`{"false_positive": 1, "false_negative": 10}`.',
    )
    l1: Strength | None = Field(default=None, description="The lasso penalty: a number from 0, or `auto`.")
    l2: Strength | None = Field(default=None, description="The ridge penalty: a number from 0, or `auto`.")
    standard_errors: Literal["classic", "robust"] = Field(
        default="classic", description="`robust` is the sandwich estimate, which allows for unequal variance."
    )
    cluster: str | None = Field(
        default=None,
        description="A column of groups, such as states or patients. Standard errors then allow for dependence within "
        "each. It is a feature only if it is named in `features`.",
    )
    validation: Literal["auto", "random", "none"] = Field(
        default="auto", description="`auto` holds out the latest rows when a date is a feature, else random ones."
    )
    validate_by: str | None = Field(
        default=None, description="A date column (its latest fifth is held out) or a column of groups to keep whole."
    )
    learning_rate: float | None = Field(
        default=None, gt=0, description="Run the textbook descent at this rate. Default: steps are chosen for you."
    )
    max_iter: int | None = Field(default=None, ge=1, le=10**9, description="The most passes over the rows.")
    tol: float | None = Field(
        default=None, ge=0, description="The relative loss at which to stop; 0 runs exactly `max_iter` passes."
    )
    batch_size: int | None = Field(default=None, ge=1, le=10**9, description="Rows per `minibatch` step. Default: 32.")
    standardize: bool = Field(default=True, description="With `false`, textbook descent works in raw units.")
    shuffle: bool = Field(default=True, description="With `false`, stochastic solvers keep the file's order.")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Decides shuffles and folds.")

    @property
    def known_family(self) -> Family | None:
        """The family, where the options settle it without a look at the target."""
        if self.family != "auto":
            return FAMILIES[self.family]
        return next((family for family in FAMILIES.values() if family.exact_solver == self.solver), None)

    @property
    def given_extra(self) -> float | None:
        """The extra of the family's loss, unless it is to be fitted."""
        family = self.known_family
        if family is None or self.power == "auto":
            return None
        return self.power or family.default_extra

    @property
    def wants_sandwich(self) -> bool:
        """Whether errors were asked for that do not rest on the family's variance."""
        return self.standard_errors == "robust" or bool(self.cluster)

    @model_validator(mode="after")
    def _refuse_impossible_pairings(self) -> Self:
        family = self.known_family
        if family and self.solver not in _solvers_of(family):
            raise InvalidOption(
                f"solver={self.solver} cannot fit family={family.name}. Leave solver unset, or choose another family.",
                fixes=[{"solver": "auto"}, {"family": "auto"}],
            )
        if self.l1 and self.solver != "auto":
            message = f"solver={self.solver} cannot fit an l1 penalty. Leave solver unset."
            raise InvalidOption(message, fixes=[{"solver": "auto"}])
        if self.power and not (family and family.extra_name == "power"):
            takers = _families_where(lambda each: each.extra_name == "power")
            message = f"power belongs to {_as_setting(takers)}. Set that family, or leave power unset."
            raise InvalidOption(message, fixes=[*_as_fixes(takers), {"power": None}])
        if self.exposure and not (family and family.takes_exposure):
            takers = _families_where(lambda each: each.takes_exposure)
            message = f"exposure belongs to {_as_setting(takers)}. Set such a family, or leave exposure unset."
            raise InvalidOption(message, fixes=[*_as_fixes(takers), {"exposure": None}])
        if self.learning_rate and self.solver not in DESCENT:
            message = "learning_rate belongs to descent. Set solver to gradient_descent, sgd or minibatch."
            raise InvalidOption(message, fixes=[{"solver": "gradient_descent"}, {"learning_rate": None}])
        if self.shape == "auto" and self.solver in DESCENT:
            message = f"shape=auto needs an exact solver, which solver={self.solver} is not. Leave one of them unset."
            raise InvalidOption(message)
        if self.shape == "auto" and not self.intercept:
            raise InvalidOption("shape=auto needs an intercept, since curves average zero. Leave one of them unset.")
        if self.costs and self.threshold is not None:
            message = "costs sets the threshold, so the two cannot both be given. Leave one of them unset."
            raise InvalidOption(message, fixes=[{"threshold": None}, {"costs": None}])
        if self.validate_by and self.validation != "auto":
            message = f"validate_by has no use with validation={self.validation}. Leave one of them unset."
            raise InvalidOption(message, fixes=[{"validate_by": None}, {"validation": "auto"}])
        return self


def _families_where(test: Callable[[Family], bool]) -> list[str]:
    return [name for name, family in FAMILIES.items() if test(family)]


def _as_fixes(families: list[str]) -> list[dict[str, object]]:
    return [{"family": name} for name in families]


def _as_setting(families: list[str]) -> str:
    *others, last = families
    return f"family={', '.join(others)} or {last}" if others else f"family={last}"


def _solvers_of(family: Family) -> list[str]:
    solvers = ["auto", family.exact_solver]
    if family.takes_descent:
        solvers += DESCENT
    return solvers
