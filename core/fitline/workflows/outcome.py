"""What fitting either shape of model comes to, ready to be assembled."""

from dataclasses import dataclass, field

from fitline.assess.coefficients import CoefficientTable
from fitline.assess.metrics import Scorer
from fitline.assess.validation import Validation
from fitline.design.solution import Solution
from fitline.model.covariances import Covariances
from fitline.model.predictor import Uncertainty
from fitline.model.results import ColumnTest, Effect, FitSummary, Scores
from fitline.notices import Notice


@dataclass(frozen=True)
class Outcome:
    solution: Solution
    scorer: Scorer  # of its predictions, so with the target and the loss as they were fitted
    summary: FitSummary
    train_scores: Scores
    validation: Validation | None
    coefficients: CoefficientTable
    equation: str
    effects: list[Effect]
    uncertainty: Uncertainty | None  # for classic intervals
    covariances: Covariances | None  # for the bands of effects
    notices: list[Notice]  # about this fit
    column_tests: list[ColumnTest] = field(default_factory=list)
