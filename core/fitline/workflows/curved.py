"""`shape=auto`: search for a curved model without each fold in turn, and keep it if it beats the straight one there."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.assess.contest import Contest
from fitline.assess.covariances import keep_covariances
from fitline.assess.effects import Freedom, measure_effects
from fitline.assess.logs import mean_factor
from fitline.assess.metrics import Scorer, Tally
from fitline.assess.parts import equation_of_parts, straight_part
from fitline.assess.validation import FoldFit, plain_scorer, tally_rows, validate
from fitline.curves.covariance import StraightTerms
from fitline.curves.estimate import Estimate
from fitline.curves.export import export
from fitline.curves.search import Found, can_extend, extend, search
from fitline.design.dataset import Dataset
from fitline.model.results import FitSummary
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.folds import LEAST_ROWS, ONE_FOLD_ABOVE
from fitline.prepare.training_set import Prepared
from fitline.workflows.outcome import Outcome
from fitline.workflows.progress import Progress, between
from fitline.workflows.straight import Straight

_OF_STRAIGHT_MODELS = ("l1", "l2", "standard_errors", "cluster", "max_iter", "tol")
_MANY_TERMS = 25
_LEAST_ROWS_A_TERM = 10
_SHARE_OF_THE_FOLDS = 0.8  # of the progress. The rest is for the fit to all the rows
_SHARE_OF_A_FOLD = 0.5  # of the work that is left, since nobody knows how many folds it will take


def try_curves(straight: Straight, options: TrainOptions, progress: Progress, notices: list[Notice]) -> Outcome | None:
    """None if the straight model is to stay; `notices` then says why."""
    prepared = straight.prepared
    data, folds = prepared.data, prepared.folds
    if data.rows < LEAST_ROWS or (not folds.scored and options.validation != "none"):
        notices.append(_stayed_straight("There are too few rows to hold some out and test curves on them"))
        return None

    started = time.perf_counter()
    contest = Contest(data, folds.evidence_a_row, _is_crowded(straight))
    fits: list[FoldFit] = []
    done = 0.0
    for fold in folds.scored or range(folds.count):
        until = done + _SHARE_OF_A_FOLD * (_SHARE_OF_THE_FOLDS - done)
        searching = between(done, until, progress)
        done = until
        estimate, has_clear_structure = _search(straight, data.excluding([fold]), searching)
        scorer = _scorer(prepared, straight.scorer, estimate)
        fits.append(FoldFit.of(data, prepared.blueprint, fold, export(estimate, prepared.target), scorer))
        straight_fit = straight.fit_without(fold, between(done, done, progress))
        contest.add(straight_fit, fits[-1], has_clear_structure)
        if contest.is_decided:
            break
    if not contest.is_won:
        notices.append(_stayed_straight("On held-out rows, curves and pairs did no better than chance allows"))
        return None

    fitting = between(done, 1, progress)
    has_later_dates = folds.scheme == "time"  # which need knots of their own
    if data.rows > ONE_FOLD_ABOVE and not has_later_dates and can_extend(estimate, data):
        estimate = extend(estimate, data, partial(fitting, "fitting"))
    else:
        estimate = _search(straight, data, fitting).estimate
    return _outcome(straight, options, estimate, fits, time.perf_counter() - started)


def _is_crowded(straight: Straight) -> bool:
    """Whether it needed a penalty, or has many terms and under ten rows for each. Of classes, the rarest counts."""
    problem, moments = straight.fit.problem, straight.prepared.data.moments
    rows = float(moments.rows)
    if problem.loss.is_of_classes:
        rows *= moments.outcome_totals.min() / moments.weight
    terms = int(np.count_nonzero(problem.terms))
    return problem.penalty.on_all_terms or (terms > _MANY_TERMS and rows < _LEAST_ROWS_A_TERM * terms)


def _search(straight: Straight, data: Dataset, progress: Progress) -> Found:
    prepared = straight.prepared
    losses = [straight.fit.problem.loss]
    if multiplied := prepared.multiplied_target:
        losses.append(multiplied.loss)
    return search(prepared.blueprint, data, losses, prepared.folds.evidence_a_row, partial(progress, "fitting"))


def _scorer(prepared: Prepared, plain: Scorer, estimate: Estimate) -> Scorer:
    """`plain` itself, unless the estimate's effects multiply and its family's do not."""
    if estimate.loss.link is plain.loss.link:
        return plain
    assert prepared.multiplied_target
    return replace(plain, target=prepared.multiplied_target, loss=estimate.loss)


def _outcome(
    straight: Straight, options: TrainOptions, estimate: Estimate, fits: list[FoldFit], seconds: float
) -> Outcome:
    prepared = straight.prepared
    data, blueprint, folds = prepared.data, prepared.blueprint, prepared.folds
    solution = export(estimate, prepared.target)
    plain = straight.scorer
    if prepared.target.extra is not None:
        # A deviance depends on theta or the power, so every score takes the final one.
        plain = plain_scorer(data, prepared.target.fitted_with(estimate.loss))
        fits = [replace(fit, scorer=plain) for fit in fits]
    scorer = _scorer(prepared, plain, estimate)
    target = scorer.target
    scorer = replace(scorer, loss=estimate.loss, mean_factor=mean_factor(data, target, solution))
    tally = tally_rows(data, scorer, solution)

    freedom = Freedom(estimate.freedom[: data.width], estimate.freedom_of_grids)
    effects = measure_effects(blueprint, solution, scorer, prepared.typical_rows, freedom)
    posterior = StraightTerms(estimate)
    return Outcome(
        solution=solution,
        scorer=scorer,
        summary=_summary(estimate, target.family.exact_solver, tally, seconds),
        train_scores=scorer.scores(tally),
        validation=validate(data, folds, plain, fits, target) if folds.scored else None,
        coefficients=straight_part(data, blueprint, target, solution),
        equation=equation_of_parts(data, scorer, solution, effects, blueprint.exposure),
        effects=effects,
        uncertainty=None,
        covariances=keep_covariances(data, posterior.errors, posterior.factorised),
        notices=_convergence(estimate) + _unused_options(options, prepared),
    )


def _summary(estimate: Estimate, solver: str, tally: Tally, seconds: float) -> FitSummary:
    loss = (tally.loss + estimate.constant) / tally.weight
    return FitSummary(
        solver=solver,
        method="fellner-schall",
        converged=estimate.has_converged,
        iterations=estimate.passes,
        loss=loss,
        learning_rate=None,
        l1=0,
        l2=0,
        seconds=seconds,
        history=[{"iteration": estimate.passes, "loss": loss}],
    )


def _stayed_straight(reason: str) -> Notice:
    return Notice(code="stayed_straight", message=f"{reason}, so the model is straight.")


def _convergence(estimate: Estimate) -> list[Notice]:
    if estimate.has_converged:
        return []
    message = (
        "The fit of the curves stopped short of the optimum, so the model may be worse than its held-out scores say. "
        "Correct any far values, or set shape=straight."
    )
    return [Notice(code="not_converged", message=message, fixes=[{"shape": "straight"}])]


def _unused_options(options: TrainOptions, prepared: Prepared) -> list[Notice]:
    unused = [name for name in _OF_STRAIGHT_MODELS if getattr(options, name) != TrainOptions.model_fields[name].default]
    if not unused:
        return []
    outcomes = []
    if "cluster" in unused and prepared.folds.scheme == "group" and not prepared.roles.groups:
        unused.remove("cluster")
        outcomes.append("the option cluster only decided which rows were held out together")
    outcomes += [f"the option {name} had no effect" for name in unused]
    message = (
        f"A curved model did better on held-out rows. It chooses its own penalties and has no p-values, so "
        f"{', and '.join(outcomes)}. Set shape=straight for p-values and penalties of your own."
    )
    return [Notice(code="options_unused", message=message, fixes=[{"shape": "straight"}])]
