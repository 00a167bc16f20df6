"""The user's fit: its penalty, given, added or tuned; and the same fit again without each fold."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fitline.arrays import Matrix
from fitline.design.dataset import MOST_DENSE, Dataset
from fitline.errors import InvalidOption, Separation
from fitline.families import Family
from fitline.fit.single import Fit, Start, fit_as_asked, fit_penalised, refit, unpenalised_terms
from fitline.fit.terms import separating_columns
from fitline.fit.tuning import Strength, Tuner
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.solvers.problem import Penalty

# A fold's fit need only be well inside its own sampling error. A small one goes far enough to notice separation.
_FOLD_TOL, _TUNED_TOL, _WATCHFUL_TOL = 1e-8, 1e-6, 1e-12
_WATCHED_ROWS = 20_000


@dataclass
class Estimator:
    data: Dataset
    family: Family
    options: TrainOptions
    folds: int
    notices: list[Notice]
    tuner: Tuner | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        l1: Strength = self.options.l1 or 0.0
        l2: Strength = self.options.l2 or 0.0
        if not l1 and self.options.l2 is None and (reason := _crowding(self.data, self.options)):
            if not self.family.takes_penalty:
                raise InvalidOption(
                    f"{reason}, which needs a penalty, and family={self.family.name} takes none. Use fewer features."
                )
            can_do_without = _terms(self.data) < self.data.rows and not _text_column(self.data)
            self.notices.append(_ridge_notice(reason, can_do_without))
            l2 = "auto"
        if l2 and not l1 and not self.data.loss.is_quadratic:  # past this, L-BFGS beats forming Hessians
            self.data.most_dense = 1000
        if l1 == "auto" or l2 == "auto":
            self.tuner = Tuner(self.data, l1, l2, self.folds)
        else:
            self.penalty = Penalty(l1, l2)

    def _penalty(self, without: int | None, progress: Callable[[float], None]) -> tuple[Penalty, Start | None]:
        return self.tuner.choose(without, progress) if self.tuner else (self.penalty, None)

    def fit(self, progress: Callable[[float], None]) -> Fit:
        penalty, start = self._penalty(None, progress)
        fit = fit_as_asked(self.data, penalty, self.options, start, progress)
        if fit.separating is not None and self.options.l2 == 0:
            columns = separating_columns(self.data, fit)
            raise Separation(
                f"The outcome of some rows is certain from {listing(columns) or 'the features'}, so with l2=0 no "
                "finite estimate fits best. Leave l2 unset for a small penalty, or exclude the column.",
                columns[0] if columns else None,
                fixes=[{"l2": None}],
            )
        return fit

    def fit_without(self, fold: int, whole: Fit, progress: Callable[[float], None]) -> Matrix:
        """A fit that reached the optimum is repeated by the quickest route there; any other, as it was run."""
        rest, options = self.data.excluding([fold]), self.options
        if not rest.intercept and not rest.moments.squares[1:].any():  # every term is zero on those rows
            return np.zeros_like(whole.coefficients)
        penalty, start = self._penalty(fold, progress)
        if options.learning_rate or options.tol or (options.max_iter and not whole.run.converged):
            return fit_as_asked(rest, penalty, options, start, progress).coefficients
        if start:
            return fit_penalised(rest, penalty, _TUNED_TOL, start).coefficients
        watchful = self.data.loss.can_separate and self.data.rows <= _WATCHED_ROWS
        return refit(whole, rest, _WATCHFUL_TOL if watchful else _FOLD_TOL).coefficients


def _terms(data: Dataset) -> int:
    return int(np.count_nonzero(unpenalised_terms(data)[1:]))


def _text_column(data: Dataset) -> str | None:
    return next((term.columns[0] for term in data.terms[data.dense_end :] if term.kind == "word"), None)


def _crowding(data: Dataset, options: TrainOptions) -> str | None:
    """Why a fit with no penalty would be worthless or impossible, if it would."""
    if text := _text_column(data):
        return f"'{text}' is free text"
    rows, terms = data.rows, _terms(data)
    is_crowded = (terms > 50 and rows < 10 * terms) or terms >= MOST_DENSE
    wants_errors = options.standard_errors != "classic" and terms + 1 < rows  # a penalty would take them away
    if terms > rows or (is_crowded and not wants_errors):
        return f"There are {terms:,} terms for {rows:,} rows"
    return None


def _ridge_notice(reason: str, can_do_without: bool) -> Notice:
    message = (
        f"{reason}, so a ridge penalty was chosen by cross-validation. That helps predictions, but the estimates are "
        "shrunk towards zero and have no standard errors."
    )
    if not can_do_without:
        return Notice(code="penalty_added", message=message)
    return Notice(code="penalty_added", message=f"{message} Set l2=0 for unshrunk ones.", fixes=[{"l2": 0}])
