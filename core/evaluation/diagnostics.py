"""What a careful analyst would point out about a fit, in plain words that name the columns."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

import numpy as np

from core.arrays import Indices
from core.dataset import Dataset
from core.design import Batch
from core.fitting import Fit, unpenalised_terms
from core.linalg import Cholesky
from core.notices import Notice, counted, listing
from core.options import TrainOptions
from core.separation import separating_shares
from core.solvers.steps import has_hessian

_MOST_TRACED, _MOST_CLAUSES = 50, 5
_FEW_CASES = 7  # with fewer expected, a level has none more than once in a thousand times
_HIGH_INFLATION = 100


def columns_of(data: Dataset, terms: Iterable[int]) -> list[str]:
    return list(dict.fromkeys(column for term in terms for column in data.terms[term].columns))


def dependent_terms(data: Dataset, fit: Fit) -> Indices:
    """Terms left without an estimate because earlier ones determine them. The calendar's go without a word."""
    lost = unpenalised_terms(data) & ~fit.problem.terms
    return np.array([term for term in data.order[lost[data.order]] if data.terms[term].stage != "calendar"], np.intp)


def collinearity(data: Dataset, fit: Fit) -> Iterator[Notice]:
    if fit.problem.penalty.on_all_terms:
        return
    if len(lost := dependent_terms(data, fit)):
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
    involved = dict.fromkeys([*own, *(column for sources in by_sources for column in sources or ())])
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
    kept, gram = np.flatnonzero(fit.problem.terms), data.correlations
    solve = Cholesky(gram[kept[:, None], kept])
    for term in lost:
        recipe = abs(solve(gram[kept, term])) * np.sqrt(gram.diagonal()[kept])
        yield tuple(columns_of(data, kept[recipe > 1e-4 * recipe.max(initial=0)]))


def _near_dependence(data: Dataset, fit: Fit) -> Iterator[Notice]:
    dense = np.flatnonzero(fit.problem.terms[: data.dense_end])
    plain = np.array([term for term in dense if (data.terms[term].name,) == data.terms[term].columns], np.intp)
    if len(plain) < 2:
        return
    inflation = (Cholesky(data.correlations[plain[:, None], plain]).inverse_factor() ** 2).sum(axis=1)
    if tangled := columns_of(data, plain[inflation > _HIGH_INFLATION]):
        yield Notice(
            code="nearly_collinear",
            columns=tangled,
            message=f"{listing(tangled)} can be predicted almost exactly from other features (variance inflation "
            f"up to {inflation.max():,.0f}), so their separate effects are unsure. Predictions are not affected. "
            "For steadier estimates, exclude one of them or set l2=auto.",
        )


def separating_columns(data: Dataset, fit: Fit) -> list[str]:
    assert fit.separating is not None
    terms = data.order[np.argsort(-fit.separating[data.order], kind="stable")]
    return columns_of(data, terms[fit.separating[terms] > 0.05])


def separation(data: Dataset, fit: Fit) -> Iterator[Notice]:
    if fit.separating is None:
        return
    columns, penalty = separating_columns(data, fit), fit.problem.penalty
    held = [] if penalty.terms is None else [int(term) for term in np.flatnonzero(penalty.terms) if term]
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
    message = f"To keep the estimates finite, l2 = 1 / rows = {penalty.l2:.3g} falls on {where}."
    yield Notice(code="penalty_added", message=message)


def _are_all_rare(data: Dataset) -> bool:
    """Whether each level or flag that lacks an outcome has so few rows that chance alone could bring that about."""
    sums = data.moments
    outcome_shares = sums.cross[:, 0] / sums.weight
    rarest = float(outcome_shares[outcome_shares > 0].min())  # for counts, the mean
    shares = separating_shares(data)
    expected = shares * sums.rows * rarest  # the cases of that outcome that so many rows would usually have
    return len(shares) > 0 and bool(((expected < _FEW_CASES) & (shares < 0.1)).all())


def convergence(fit: Fit, options: TrainOptions) -> Iterator[Notice]:
    if fit.run.converged:
        return
    passes = counted(fit.run.iterations, "iteration")
    if fit.run.stalled_above is None:
        finding, advice = f"The solver stopped after {passes}, short of the optimum", "Raise max_iter"
    else:
        finding = (
            f"The loss stalled at {fit.run.last.value:.6g} after {passes}, "
            f"but it can be as low as {fit.run.stalled_above:.6g}"
        )
        advice = "Try another learning_rate" if options.learning_rate else "Correct any far values"
    if options.learning_rate:
        message = f"{finding}. {advice}, or leave learning_rate unset."
        yield Notice(code="not_converged", message=message, fixes=[{"learning_rate": None}])
    elif options.solver == "auto" and not options.max_iter:
        yield Notice(
            code="not_converged", message=f"{finding}. Remove terms that nearly repeat others, or set l2=auto."
        )
    else:
        yield Notice(code="not_converged", message=f"{finding}. {advice}, or leave solver unset.")


def absent_errors(fit: Fit, options: TrainOptions) -> Iterator[Notice]:
    """Robust errors were asked for and no penalty stands in their way, but there are too many terms."""
    if options.standard_errors != "classic" and not fit.problem.penalty.on_all_terms and not has_hessian(fit.problem):
        message = f"Standard errors stop at 2,000 unknowns, and this fit has {fit.problem.size:,}. Use fewer terms."
        yield Notice(code="no_standard_errors", message=message)


def overdispersion(data: Dataset, fit: Fit) -> Iterator[Notice]:
    """For counts: Pearson's statistic per degree of freedom, which is 1 if they vary as Poisson says."""
    coefficients, freedom = fit.coefficients, data.moments.rows - fit.problem.size

    def pearson(batch: Batch) -> float:
        mean = np.exp(batch.eta(coefficients)[0].clip(-300, 300))
        return batch.total((batch.y - mean) ** 2 / mean)

    if freedom > 0 and (ratio := data.reduce(pearson) / freedom) > 2:
        yield Notice(
            code="overdispersion",
            message=f"The counts vary {ratio:.3g} times as much as Poisson allows, so classic standard errors are "
            "too small. Use standard_errors=robust.",
            fixes=[{"standard_errors": "robust"}],
        )
