"""The straight model: a coefficient for each term, with the standard errors and diagnostics of a textbook."""

import time
from dataclasses import replace
from functools import partial

from fitline.assess import diagnostics
from fitline.assess.better_family import better_family
from fitline.assess.cluster_notices import cluster_as_number, few_clusters, untested_columns
from fitline.assess.coefficients import origins, tabulate
from fitline.assess.column_tests import as_tested, column_tests
from fitline.assess.effects import freedom_of_terms, measure_effects
from fitline.assess.equation import equation
from fitline.assess.inference import Inference, as_fitted, fit_scores, infer
from fitline.assess.logs import mean_factor
from fitline.assess.metrics import Tally
from fitline.assess.validation import FoldFit, Validation, plain_scorer, tally_rows, validate
from fitline.design.solution import Solution
from fitline.errors import Diverged
from fitline.families.family import Fitted
from fitline.fit.estimator import Estimator
from fitline.model.results import ColumnTest, FitSummary, Scores
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.training_set import Prepared
from fitline.workflows.outcome import Outcome
from fitline.workflows.progress import Progress, between


class Straight:
    """Making one fits it. What it costs to assess is spent only if it is kept."""

    def __init__(self, prepared: Prepared, options: TrainOptions, progress: Progress) -> None:
        self._options = options
        self._notices: list[Notice] = []
        self._fold_fits: dict[int, FoldFit] = {}

        progress("fitting", 0)
        started = time.perf_counter()
        self._estimator = Estimator(prepared.data, options, prepared.folds.count, self._notices)
        self.fit = self._estimator.fit(partial(progress, "fitting"))
        self._seconds = time.perf_counter() - started
        data = self._estimator.data  # it keeps the sums that the fit took
        target = prepared.target.fitted_with(self.fit.problem.loss)
        self.prepared = replace(prepared, data=data, target=target)
        self.scorer = plain_scorer(data, target)

    def fit_without(self, fold: int, progress: Progress) -> FoldFit:
        """The same fit to the rows of the other folds."""
        if fold not in self._fold_fits:
            progress("validating", 0)
            coefficients = self._estimator.fit_without(fold, self.fit, partial(progress, "validating"))
            data, blueprint = self.prepared.data, self.prepared.blueprint
            self._fold_fits[fold] = FoldFit.of(data, blueprint, fold, Solution(coefficients), self.scorer)
        return self._fold_fits[fold]

    def outcome(self, progress: Progress) -> Outcome:
        prepared, fit = self.prepared, self.fit
        data, target, blueprint = prepared.data, prepared.target, prepared.blueprint
        progress("scoring", 0)

        solution = Solution(fit.coefficients)
        scorer = replace(self.scorer, loss=fit.problem.loss, mean_factor=mean_factor(data, target, solution))
        tally = tally_rows(data, scorer, solution)
        scores = scorer.scores(tally)
        likeliest = fit.limit or fit
        likeliest_tally = tally_rows(data, scorer, Solution(likeliest.coefficients)) if fit.limit else tally
        fitted = as_fitted(data, likeliest, likeliest_tally)
        to_user = origins(blueprint)
        robust = self._options.wants_sandwich
        inference = infer(target.family, likeliest, fitted, to_user, robust, prepared.cluster_sizes)
        tests = column_tests(fit, target.family, inference, [column.name for column in blueprint.inputs])
        coefficients = tabulate(data, fit, target, to_user, inference)
        effects = measure_effects(blueprint, solution, scorer, prepared.typical_rows, freedom_of_terms(fit))
        validation = self._validate(between(0.1, 1, progress))  # last: the folds reuse the curvature that `infer` found

        return Outcome(
            solution=solution,
            scorer=scorer,
            summary=self._summary(tally),
            train_scores=scores | fit_scores(target.family, fit, fitted, scores),
            validation=validation,
            coefficients=coefficients,
            equation=equation(data, target, coefficients, blueprint.exposure, scorer.mean_factor),
            effects=as_tested(effects, tests) if robust else effects,
            uncertainty=inference.uncertainty if inference else None,
            covariances=inference.covariances if inference else None,
            notices=self._notices + self._diagnose(fitted, scores, inference, tests),
            column_tests=tests,
        )

    def _validate(self, progress: Progress) -> Validation | None:
        """Score each fold by a fit to the other rows. None if no rows are held out."""
        folds = self.prepared.folds
        if not folds.scored:
            return None
        count = len(folds.scored)
        try:
            fits = [
                self.fit_without(fold, between(done / count, (done + 1) / count, progress))
                for done, fold in enumerate(folds.scored)
            ]
        except Diverged:
            message = "At this learning_rate the descent diverged on part of the rows, so there are no held-out scores."
            self._notices.append(Notice(code="not_validated", message=message, fixes=[{"learning_rate": None}]))
            return None
        return validate(self.prepared.data, folds, self.scorer, fits, self.prepared.target)

    def _diagnose(
        self, fitted: Fitted, scores: Scores, inference: Inference | None, tests: list[ColumnTest]
    ) -> list[Notice]:
        data, target, fit, options = self.prepared.data, self.prepared.target, self.fit, self._options
        notices: list[Notice] = []
        notices += diagnostics.convergence(fit, options)
        notices += diagnostics.absent_errors(fit, options)
        notices += diagnostics.separation(data, fit)
        notices += diagnostics.collinearity(data, fit)
        notices += diagnostics.overdispersion(target, fitted, options)
        notices += diagnostics.missed_total(target, fit, scores, options)
        notices += diagnostics.needless_extra(target)
        notices += better_family(self.prepared, options)
        if inference:
            notices += diagnostics.weights_as_counts(target, fitted, options)
        notices += cluster_as_number(self.prepared.roles)
        cluster, sizes = self.prepared.roles.cluster, self.prepared.cluster_sizes
        if inference and cluster and sizes is not None and not inference.is_exact:
            notices += few_clusters(cluster.name, sizes)
            notices += untested_columns(cluster.name, tests)
        return notices

    def _summary(self, tally: Tally) -> FitSummary:
        problem, run = self.fit.problem, self.fit.run
        solver: str = self._options.solver
        if solver == "auto":
            solver = "coordinate_descent" if problem.penalty.l1 else self.prepared.target.family.exact_solver
        # From the residuals themselves: sums of squares lose the last digits of a close fit.
        mean_loss = (tally.loss + problem.constant) / tally.weight
        loss = mean_loss + problem.penalty_at(run.last.theta)
        history = [*run.history[:-1], (run.iterations, loss)]
        return FitSummary(
            solver=solver,
            method=run.last.method,
            converged=run.converged,
            iterations=run.iterations,
            loss=loss,
            learning_rate=self._options.learning_rate,
            l1=problem.penalty.l1,
            l2=problem.penalty.l2,
            seconds=self._seconds,
            history=[{"iteration": iteration, "loss": value} for iteration, value in history],
        )
