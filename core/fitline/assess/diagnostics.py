"""What a careful analyst would point out about a fit, in plain words that name the columns."""

import math
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from fitline.arrays import Indices
from fitline.assess.bends import best_fit_fix
from fitline.design.dataset import Dataset
from fitline.families.family import Fitted
from fitline.families.links import IDENTITY, LOG
from fitline.features.target import Target
from fitline.features.terms import Term
from fitline.fit.result import Fit
from fitline.fit.terms import columns_of, dependent_terms, separating_columns
from fitline.model.results import Scores
from fitline.notices import Notice, counted, listing
from fitline.numerics.linalg import Cholesky
from fitline.options import DESCENT, TrainOptions
from fitline.solvers.driver import Run
from fitline.solvers.pure_levels import pure_shares

_MOST_TRACED = 50  # dependent terms whose sources are looked for
_MOST_CLAUSES = 5
_FEW_CASES = 7  # with fewer expected, a level has none more than once in a thousand times
_HIGH_INFLATION = 100
_LARGE_WEIGHT = 10
_MOST_TOTAL_RATIO = 1.25  # either way


def collinearity(data: Dataset, fit: Fit) -> Iterator[Notice]:
    if fit.problem.penalty.on_all_terms:
        return
    lost = dependent_terms(data, fit)
    if len(lost):
        yield _dependence_notice(data, fit, lost)
    if data.has_gram and data.intercept:
        yield from _near_dependence(data, fit)


def _dependence_notice(data: Dataset, fit: Fit, lost: Indices) -> Notice:
    """One notice for all, with a clause for each set of columns that determines some."""
    by_sources: dict[tuple[str, ...] | None, list[str]] = {}
    for term, sources in zip_longest(lost.tolist(), _sources(data, fit, lost[:_MOST_TRACED])):
        by_sources.setdefault(sources, []).append(data.terms[term].name)
    clauses = [f"{listing(names, 3)} ({_cause(sources)})" for sources, names in by_sources.items()]
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = ["and more"]
    own = columns_of(data, lost)
    involved = dict.fromkeys(own)
    for sources in by_sources:
        involved |= dict.fromkeys(sources or ())
    return Notice(
        code="collinear",
        column=own[0],
        columns=list(involved)[:100],
        message=f"No separate estimate is possible for {'; '.join(clauses)}. Predictions are not affected.",
    )


def _cause(sources: tuple[str, ...] | None) -> str:
    if sources is None:
        return "determined by earlier terms"
    return f"determined by {listing(sources)}" if sources else "always the same"


def _sources(data: Dataset, fit: Fit, lost: Indices) -> Iterator[tuple[str, ...]]:
    """For each lost term, the columns from which it can be worked out. Nothing if there is no Gram matrix to tell."""
    if not data.has_gram:
        return
    kept = np.flatnonzero(fit.problem.terms)
    gram = data.correlations
    solve = Cholesky(gram[kept[:, None], kept])
    for term in lost:
        regression = solve(gram[kept, term])  # of the lost term on the kept ones
        contributions = abs(regression) * np.sqrt(gram.diagonal()[kept])
        contributes = contributions > 1e-4 * contributions.max(initial=0)
        yield tuple(columns_of(data, kept[contributes]))


def _near_dependence(data: Dataset, fit: Fit) -> Iterator[Notice]:
    """Among terms that are a column as it stands. Powers and products are expected to go with their column."""
    dense = np.flatnonzero(fit.problem.terms[: data.dense_end])
    plain = np.array([term for term in dense if _is_a_column(data.terms[term])], np.intp)
    if len(plain) < 2:
        return
    inflation = Cholesky(data.correlations[plain[:, None], plain]).inverse_diagonal()
    if tangled := columns_of(data, plain[inflation > _HIGH_INFLATION]):
        yield Notice(
            code="nearly_collinear",
            columns=tangled,
            message=f"{listing(tangled)} can be predicted almost exactly from other features (variance inflation "
            f"up to {inflation.max():,.0f}), so their separate effects are unsure. Predictions are not affected. "
            "For steadier estimates, exclude one of them or set l2=auto.",
            fixes=[{"l2": "auto"}],
        )


def _is_a_column(term: Term) -> bool:
    return term.columns == (term.name,)


def separation(data: Dataset, fit: Fit) -> Iterator[Notice]:
    if fit.separating is None:
        return
    columns = separating_columns(data, fit)
    penalty = fit.problem.penalty
    held = [] if penalty.terms is None else [term for term in np.flatnonzero(penalty.terms) if term != 0]
    names = [data.terms[term].name for term in held]
    if held and _are_all_rare(data):
        finding = f"The few rows of {listing(names)} lack one of the outcomes, as a handful of rows easily may."
        advice = "Their effect is little more than a guess. Merging rare labels, or more rows, would settle it."
    else:
        finding = f"The outcome of some rows is certain from {listing(names or columns) or 'the features'}."
        advice = "No finite estimate fits them best. Check that the target has not leaked into a feature."
    yield Notice(
        code="separation",
        column=columns[0] if len(columns) == 1 else None,
        columns=columns[:100],
        message=f"{finding} {advice}",
    )
    where = f"{listing(names, 4)} alone. The rest keep their p-values" if held else "all terms, so none has a p-value"
    message = f"To keep the estimates finite, l2 = {penalty.l2:.3g} falls on {where}."
    yield Notice(code="penalty_added", message=message)


def _are_all_rare(data: Dataset) -> bool:
    """Whether each level or flag that lacks an outcome has so few rows that chance alone could bring that about."""
    moments = data.moments
    outcome_shares = moments.outcome_totals / moments.weight
    rarest = float(outcome_shares[outcome_shares > 0].min())
    if data.loss.link is LOG:  # the mean of the Poisson counts that would be zero as often as the target is
        zeros = data.reduce(lambda batch: batch.total((batch.y == 0).astype(float)))
        rarest = -math.log(max(zeros / moments.weight, 1e-300))
    shares = pure_shares(data)
    expected = shares * moments.rows * rarest  # the cases of that outcome that so many rows would usually have
    return len(shares) > 0 and bool(((expected < _FEW_CASES) & (shares < 0.1)).all())


def convergence(fit: Fit, options: TrainOptions) -> Iterator[Notice]:
    run = fit.run
    if run.converged:
        return
    passes = counted(run.iterations, "iteration")
    if run.stalled_above is None:
        finding = f"The solver stopped after {passes}, short of the optimum."
    else:
        finding = f"The loss stalled at {run.last.value:.6g} after {passes}, but it can be {run.stalled_above:.6g}."
    fixes: list[dict[str, object]] | None = None
    if options.learning_rate:
        fixes = [{"learning_rate": None}]
    elif options.solver in DESCENT or options.max_iter:
        fixes = [{"max_iter": None, "solver": "auto"}]
    yield Notice(code="not_converged", message=f"{finding} {_way_to_converge(run, options)}", fixes=fixes)


def _way_to_converge(run: Run, options: TrainOptions) -> str:
    if options.learning_rate and run.is_jittering:
        return "It circles the optimum, so lower learning_rate, or leave it unset."
    if options.learning_rate and run.stalled_above is not None:
        return "Try another learning_rate, or leave it unset."
    if options.learning_rate:
        return "Raise max_iter, or leave learning_rate unset."
    if options.solver in DESCENT or options.max_iter:
        return "Raise max_iter, or leave it and solver unset."
    return "Remove terms that nearly repeat others or give the target away, and correct any far values."


def absent_errors(fit: Fit, options: TrainOptions) -> Iterator[Notice]:
    """Robust or clustered errors were asked for in vain. A penalty that was added has a notice of its own."""
    if not options.wants_sandwich:
        return
    if penalties := [name for name in ("l1", "l2") if getattr(options, name)]:
        message = f"Penalised estimates have no standard errors. To get them, leave {' and '.join(penalties)} unset."
        yield Notice(code="no_standard_errors", message=message, fixes=[dict.fromkeys(penalties)])
    elif not fit.problem.penalty.on_all_terms and not fit.problem.has_hessian:
        message = f"Standard errors stop at 2,000 unknowns, and this fit has {fit.problem.size:,}. Use fewer terms."
        yield Notice(code="no_standard_errors", message=message)


def overdispersion(target: Target, fitted: Fitted, options: TrainOptions) -> Iterator[Notice]:
    """Where the mean fixes the variance, as for counts and shares, Pearson's dispersion should be near 1."""
    has_fixed_variance = not (target.classes or target.family.has_dispersion or target.family.link is IDENTITY)
    if not has_fixed_variance or fitted.rows <= fitted.parameters:
        return
    dispersion = fitted.pearson_dispersion
    if fitted.loss.fits_extra:  # theta was fitted with each weight as so many rows
        dispersion *= fitted.rows / fitted.weight
    if dispersion <= 2:
        return
    finding = f"'{target.name}' varies {dispersion:.3g} times as much as family={target.family.name} allows"
    fixes: list[dict[str, object]] = []
    if not options.wants_sandwich:
        message = f"{finding}, so classic standard errors are too small. Use standard_errors=robust."
        fixes.append({"standard_errors": "robust"})
    else:
        kind = "clustered" if options.cluster else "robust"
        message = f"{finding}. The {kind} standard errors allow for that."
    if wider := target.family.wider_family:
        message += f" To model the extra variation, set family={wider}."
        fixes.append({"family": wider})
    yield Notice(code="overdispersion", message=message, fixes=fixes or None)


def missed_total(target: Target, fit: Fit, trained: Scores, options: TrainOptions) -> Iterator[Notice]:
    """Under a log link only Poisson's fit keeps the total. Other families hardly mind one prediction far too high."""
    ratio = trained.get("total_ratio")
    if target.family.link is not LOG or not fit.run.converged or not ratio:
        return
    if max(ratio, 1 / ratio) > _MOST_TOTAL_RATIO:
        yield Notice(
            code="total_missed",
            column=target.name,
            message=f"On the training rows, the predictions add up to {ratio:,.0%} of the actual total of "
            f"'{target.name}', so the largest are probably far out. Use the log of any skewed feature, or set "
            "shape=auto.",
            fixes=[best_fit_fix(options)] if options.shape == "straight" else None,
        )


def needless_extra(target: Target) -> Iterator[Notice]:
    if plainer := target.family.plainer_family(target.loss):
        yield Notice(
            code="no_overdispersion",
            message=f"'{target.name}' varies no more than family={plainer} allows, so {target.family.extra_name} "
            f"stopped at its limit. That family gives the same fit.",
            fixes=[{"family": plainer}],
        )


def weights_as_counts(target: Target, fitted: Fitted, options: TrainOptions) -> Iterator[Notice]:
    """Without a dispersion to absorb their scale, survey weights in the thousands make any effect look certain."""
    if options.wants_sandwich or target.is_share:
        return
    counted_rows = target.family.observations(fitted)
    if counted_rows >= _LARGE_WEIGHT * fitted.rows:
        yield Notice(
            code="weights_as_counts",
            message=f"A weight counts as so many rows, so the standard errors assume {counted_rows:,.0f} "
            "observations. If these are survey weights and not counts, use standard_errors=robust.",
            fixes=[{"standard_errors": "robust"}],
        )
