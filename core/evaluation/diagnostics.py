"""What a careful analyst would point out about a fit, in plain words that name the columns."""

from collections.abc import Iterable, Iterator

import numpy as np

from core.arrays import Indices
from core.dataset import Dataset
from core.design import Batch
from core.fitting import Fit, unpenalised_terms
from core.linalg import Cholesky
from core.notices import Notice, counted, listing
from core.options import TrainOptions

_MOST_NOTICES = 50
_HIGH_INFLATION = 100


def columns_of(data: Dataset, terms: Iterable[int]) -> list[str]:
    return list(dict.fromkeys(column for term in terms for column in data.terms[term].columns))


def dependent_terms(data: Dataset, fit: Fit) -> Indices:
    """Terms left without an estimate because earlier ones determine them. The calendar's go without a word."""
    lost = unpenalised_terms(data) & ~fit.problem.terms
    return np.array([term for term in data.order[lost[data.order]] if data.terms[term].stage != "calendar"], np.intp)


def collinearity(data: Dataset, fit: Fit) -> Iterator[Notice]:
    if fit.problem.penalty.on_all_terms or not data.has_gram:
        return
    lost, kept, gram = dependent_terms(data, fit), np.flatnonzero(fit.problem.terms), data.correlations
    by_column: dict[tuple[str, ...], list[int]] = {}
    for term in lost:
        by_column.setdefault(data.terms[term].columns, []).append(int(term))
    solve = Cholesky(gram[kept[:, None], kept]) if by_column else None
    for columns, terms in list(by_column.items())[:_MOST_NOTICES] if solve else ():
        assert solve
        recipe = abs(solve(gram[kept, terms[0]])) * np.sqrt(gram.diagonal()[kept])
        sources = columns_of(data, kept[recipe > 1e-4 * recipe.max()])
        source = f"can be worked out exactly from {listing(sources)}" if sources else "never varies"
        names = listing([data.terms[term].name for term in terms], 4)
        message = f"{names} {source}, so it has no estimate of its own. Predictions are not affected."
        yield Notice(
            code="collinear", column=columns[0], columns=list(dict.fromkeys([*columns, *sources])), message=message
        )

    plain = np.array(
        [t for t in kept if t < data.dense_end and (data.terms[t].name,) == data.terms[t].columns], np.intp
    )
    if len(plain) > 1 and data.intercept:
        inflation = (Cholesky(gram[plain[:, None], plain]).inverse_factor() ** 2).sum(axis=1)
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
    held = [] if penalty.terms is None else [data.terms[term].name for term in np.flatnonzero(penalty.terms) if term]
    yield Notice(
        code="separation",
        column=columns[0] if len(columns) == 1 else None,
        columns=columns[:100],
        message=f"The outcome of some rows is certain from {listing(held or columns) or 'the features'}, so no finite "
        "estimate fits them best. Check that the target has not leaked into a feature, and merge rare labels.",
    )
    where = f"{listing(held, 4)} alone. The rest keep their p-values" if held else "all terms, so none has a p-value"
    message = f"To keep the estimates finite, l2 = 1 / rows = {penalty.l2:.3g} falls on {where}."
    yield Notice(code="penalty_added", message=message)


def convergence(fit: Fit, options: TrainOptions) -> Iterator[Notice]:
    if fit.run.converged:
        return
    advice = (
        "Raise max_iter, or leave learning_rate unset"
        if options.learning_rate
        else "Raise max_iter, or leave solver unset"
    )
    if options.solver == "auto" and not options.max_iter:
        advice = "Remove terms that nearly repeat others, or set l2=auto"
    message = f"The solver stopped after {counted(fit.run.iterations, 'iteration')}, short of the optimum. {advice}."
    yield Notice(code="not_converged", message=message)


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
