"""The user's fit: its penalty, given, added or tuned; and the same fit again without each fold."""

from dataclasses import replace

import numpy as np

from fitline.arrays import Matrix
from fitline.design.dataset import MOST_DENSE, Dataset
from fitline.errors import Separation
from fitline.fit.limit import with_limit
from fitline.fit.requested import fit_as_requested
from fitline.fit.result import Fit, Start
from fitline.fit.single import fit_penalised, refit
from fitline.fit.terms import separating_columns, unpenalised_terms
from fitline.fit.tuning import Strength, Tuner
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.solvers.driver import Progress
from fitline.solvers.penalty import Penalty

# A fold's fit need only be well inside its own sampling error. A small one goes far enough to notice separation.
_FOLD_TOL = 1e-8
_TUNED_FOLD_TOL = 1e-6
_SMALL_FOLD_TOL = 1e-12
_SMALL_TABLE = 20_000  # rows
_MANY_TERMS, _LEAST_ROWS_A_TERM = 50, 10
_MOST_DENSE_UNDER_RIDGE = 1000  # past this many terms, L-BFGS beats forming Hessians


class Estimator:
    """`data` is the data set as it is fitted. Use it for what follows, since it keeps the sums that the fit took."""

    def __init__(self, data: Dataset, options: TrainOptions, folds: int, notices: list[Notice]) -> None:
        l1: Strength = options.l1 or 0.0
        l2: Strength = options.l2 or 0.0
        if not l1 and options.l2 is None:
            l2 = _needed_ridge(data, options, notices)
        if l2 and not l1 and not data.loss.is_quadratic:
            data = replace(data, most_dense=_MOST_DENSE_UNDER_RIDGE)
        self.data = data
        self._options = options
        self._penalty = Tuner(data, l1, l2, folds) if l1 == "auto" or l2 == "auto" else Penalty(l1, l2)

    def fit(self, progress: Progress) -> Fit:
        penalty, start = self._penalty_and_start(None, progress)
        fit = fit_as_requested(self.data, penalty, self._options, start, progress)
        if fit.separating is not None and self._options.l2 == 0:
            columns = separating_columns(self.data, fit)
            raise Separation(
                f"The outcome of some rows is certain from {listing(columns) or 'the features'}, so with l2=0 no "
                "finite estimate fits best. Leave l2 unset for a small penalty, or exclude the column.",
                columns[0] if columns else None,
                fixes=[{"l2": None}],
            )
        return fit if self._options.learning_rate else with_limit(fit)

    def fit_without(self, fold: int, whole: Fit, progress: Progress) -> Matrix:
        """A fit that reached the optimum is repeated by the quickest route there; any other, as it was run."""
        options = self._options
        rest = self.data.excluding([fold])
        if not rest.intercept and not rest.moments.squares[1:].any():  # every term is zero on those rows
            return np.zeros_like(whole.coefficients)
        penalty, start = self._penalty_and_start(fold, progress)
        was_cut_short = options.max_iter and not whole.run.converged
        if options.learning_rate or options.tol or was_cut_short:
            return fit_as_requested(rest, penalty, options, start, progress).coefficients
        if start:
            return fit_penalised(rest, penalty, _TUNED_FOLD_TOL, start).coefficients
        may_separate = self.data.loss.can_separate and self.data.rows <= _SMALL_TABLE
        return refit(whole, rest, _SMALL_FOLD_TOL if may_separate else _FOLD_TOL).coefficients

    def _penalty_and_start(self, without: int | None, progress: Progress) -> tuple[Penalty, Start | None]:
        if isinstance(self._penalty, Tuner):
            return self._penalty.choose(without, progress)
        return self._penalty, None


def _needed_ridge(data: Dataset, options: TrainOptions, notices: list[Notice]) -> Strength:
    """`auto` if a fit with no penalty would be worthless or impossible; else 0."""
    terms = int(np.count_nonzero(unpenalised_terms(data)[1:]))
    text = next((term.columns[0] for term in data.terms[data.dense_end :] if term.kind == "word"), None)
    if text:
        reason = f"'{text}' is free text"
    elif _has_too_many(terms, data.rows, options):
        reason = f"There are {terms:,} terms for {data.rows:,} rows"
    else:
        return 0.0

    message = (
        f"{reason}, so a ridge penalty was chosen by cross-validation. That helps predictions, but the estimates are "
        "shrunk towards zero and have no standard errors."
    )
    if text or terms >= data.rows:
        notice = Notice(code="penalty_added", message=message)
    else:
        notice = Notice(code="penalty_added", message=f"{message} Set l2=0 for unshrunk ones.", fixes=[{"l2": 0}])
    notices.append(notice)
    return "auto"


def _has_too_many(terms: int, rows: int, options: TrainOptions) -> bool:
    if terms > rows:
        return True
    if options.wants_sandwich and terms + 1 < rows:  # errors were asked for, and a penalty has none
        return False
    has_few_rows_a_term = terms > _MANY_TERMS and rows < _LEAST_ROWS_A_TERM * terms
    return has_few_rows_a_term or terms >= MOST_DENSE
