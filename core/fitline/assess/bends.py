"""Whether the residuals of a straight model bend along a number, or along the fitted value. Judged on a sample of rows.

A quick look at every number picks a few suspects. Each of those is then tested by what a spline in it would gain.
"""

from collections.abc import Iterator

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.assess.lack_of_fit import Gain, Residuals, spline_gain
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.features.blueprint import Blueprint
from fitline.fit.result import Fit
from fitline.notices import Notice, listing
from fitline.options import DESCENT, TrainOptions
from fitline.prepare.training_set import Prepared

_FALSE_ALARMS = 0.001  # for all tests together. Skewed noise makes the true rate a few times this
_LEAST_GAIN = 0.025  # of the residuals' variance
_LEAST_ROWS = 10
_ROWS_A_TERM = 10  # with fewer, the fitted values hold so much noise that residuals bend along them of themselves
_ROUNDING = 1e-11  # of the linear predictor

_BINS = 8
_SUSPICIOUS = 16  # a chi-square over the bins, which a line reaches about once in 70 times
_FEW_ROWS = 60  # then a bend cannot reach that, and every number is a suspect
_MOST_SUSPECTS = 6
_MOST_CLASSES = 4
_MOST_CONTROLS = 30
_CELLS_AT_ONCE = 2**16


def bends(prepared: Prepared, fit: Fit, options: TrainOptions) -> Iterator[Notice]:
    """The notice `curved`, unless curves were tried already, or the straight fit is not yet at its best."""
    is_certain = fit.separating is not None and fit.problem.penalty.on_all_terms  # of every row's class
    can_be_judged = fit.run.converged and not is_certain and len(prepared.sample) >= _LEAST_ROWS
    if options.shape != "straight" or not can_be_judged:
        return
    with np.errstate(all="ignore"):  # what overflows passes no test
        search = _Search(prepared, fit)
        columns = search.bent_columns()
        is_bent = bool(columns) or search.bends_in_fitted_values()
    if is_bent:
        yield _notice(columns, options)


class _Search:
    def __init__(self, prepared: Prepared, fit: Fit) -> None:
        self._fit = fit
        self._rows = prepared.sample
        self._evidence_a_row = min(prepared.folds.evidence_a_row, 1)
        self._by_output = _residuals(fit, self._rows)
        self._numbers = _terms_by_number(prepared.blueprint)
        self._controls = _strongest_terms(prepared.data, fit, min(_MOST_CONTROLS, len(self._rows) // 5))

    def bent_columns(self) -> list[str]:
        """A column that merely goes with a bent one shows its bend too, until that one's spline is allowed for."""
        dense = self._rows.dense
        columns = list(self._numbers)
        splines: dict[str, Matrix] = {}
        lines = [places[0] for places in self._numbers.values()]
        for suspect, output in _suspects(dense, lines, self._by_output):
            places = self._numbers[columns[suspect]]
            controls = dense[:, np.union1d(self._controls, places)]
            if gain := self._clear_gain(output, dense[:, places[0]], controls, list(splines.values())):
                splines[columns[suspect]] = gain.spline
        return list(splines)

    def bends_in_fitted_values(self) -> bool:
        fit, rows = self._fit, self._rows
        terms = np.count_nonzero(fit.problem.terms)
        is_telling = 2 < terms <= fit.problem.data.rows / _ROWS_A_TERM  # with one slope, they are that number again
        if fit.problem.loss.outputs > 1 or not is_telling:
            return False
        fitted = rows.times(fit.coefficients).T
        if not _suspects(fitted, [0], self._by_output):
            return False
        controls = np.column_stack([rows.dense[:, self._controls], fitted])
        return self._clear_gain(0, fitted[:, 0], controls, []) is not None

    def _clear_gain(self, output: int, x: Vector, controls: Matrix, found: list[Matrix]) -> Gain | None:
        """One that matters, and that is no accident among all the numbers that might have been suspects."""
        gain = spline_gain(self._by_output[output], x, controls, found, self._evidence_a_row)
        tests = (len(self._numbers) + 1) * len(self._by_output)
        return gain if gain and gain.share >= _LEAST_GAIN and gain.p_value * tests <= _FALSE_ALARMS else None


def _notice(columns: list[str], options: TrainOptions) -> Notice:
    if columns:
        finding = f"The model's misses bend along {listing(columns)}, so it leaves a curve unfitted."
        by_hand = "a spline"
    else:
        finding = "The model's misses bend from its low predictions to its high ones, so the effects do not simply add."
        by_hand = "a product"
    return Notice(
        code="curved",
        column=columns[0] if len(columns) == 1 else None,
        columns=columns or None,
        message=f"{finding} Set shape=auto, or add {by_hand} to terms.",
        fixes=[best_fit_fix(options)],
    )


def best_fit_fix(options: TrainOptions) -> dict[str, object]:
    fix: dict[str, object] = {"shape": "auto"}
    if options.solver in DESCENT:  # which shape=auto refuses, as it does a fit through the origin
        fix |= {"solver": "auto", "learning_rate": None}
    if not options.intercept:
        fix["intercept"] = True
    return fix


def _residuals(fit: Fit, rows: Batch) -> list[Residuals]:
    """For the one output, or for the commonest few classes. Nothing for a fit that misses only by rounding."""
    loss = fit.problem.loss
    eta = rows.eta(fit.coefficients)
    curvatures = loss.expected_diagonal(eta)
    slopes = loss.slopes(rows.y, eta.copy())
    if not abs(slopes).sum() > _ROUNDING * (curvatures * abs(eta)).sum():
        return []
    weights = rows.row_weights / rows.row_weights.mean()
    commonest = np.argsort(-curvatures @ weights)[:_MOST_CLASSES]
    least_dispersion = 1.0 if loss.is_of_classes else 0.0
    are_warped = fit.problem.penalty.on_all_terms and not loss.is_quadratic
    return [
        Residuals(-slopes[each] * weights, curvatures[each] * weights, least_dispersion, are_warped)
        for each in commonest
    ]


def _terms_by_number(blueprint: Blueprint) -> dict[str, list[int]]:
    """For each number or date that has a slope, the places of the dense terms that are made from it alone.

    The first is the column as it stands, if that is a term.
    """
    columns = {span.column for span in blueprint.spans}
    places: dict[str, list[int]] = {}
    for place, term in enumerate(blueprint.terms[1 : 1 + blueprint.dense_width]):
        column = term.columns[0]
        if len(term.columns) == 1 and column in columns and (term.kind == "number" or column in places):
            places.setdefault(column, []).append(place)
    return places


def _strongest_terms(data: Dataset, fit: Fit, count: int) -> Indices:
    """Places of dense terms. `data` has them as encoded, which the fit's own may not."""
    strengths = (abs(fit.coefficients).max(axis=0) * data.scales.deviation)[1 : data.dense_end]
    return np.argsort(-strengths)[:count]


def _suspects(dense: Matrix, places: list[int], by_output: list[Residuals]) -> list[tuple[int, int]]:
    """The few terms along which residuals differ most from bin to bin, each as its index in `places` and an output."""
    if not places or not by_output:
        return []
    step = max(_CELLS_AT_ONCE // len(dense), 1)
    parts = [_unevenness(dense.T[places[start : start + step]], by_output) for start in range(0, len(places), step)]
    unevenness = np.hstack(parts)
    most, outputs = unevenness.max(axis=0), unevenness.argmax(axis=0)
    least = _SUSPICIOUS if len(dense) >= _FEW_ROWS else 0
    ranking = np.argsort(-most)[:_MOST_SUSPECTS].tolist()
    return [(suspect, int(outputs[suspect])) for suspect in ranking if most[suspect] > least]


def _unevenness(values: Matrix, by_output: list[Residuals]) -> Matrix:
    """Pearson's chi-square of the residuals over bins of equal size. From (columns, rows) to (outputs, columns)."""
    columns, rows = values.shape
    some = np.sort(values[:, :: max(rows // 250, 1)], axis=1)
    bins = np.zeros(values.shape, np.uint8)
    for edge in range(1, _BINS):
        bins += values > some[:, edge * some.shape[1] // _BINS, None]
    cells = (bins + _BINS * np.arange(columns)[:, None]).ravel()

    def bin_totals(by_row: Vector) -> Matrix:
        totals = np.bincount(cells, np.tile(by_row, columns), minlength=columns * _BINS)
        return np.asarray(totals, float).reshape(columns, _BINS)

    statistics = []
    for residuals in by_output:
        scores, curvatures = residuals.scores, residuals.curvatures
        dispersion = scores @ scores / curvatures.sum()
        squares = bin_totals(scores) ** 2 / np.maximum(bin_totals(curvatures), 1e-300)
        statistics.append(squares.sum(axis=1) / dispersion)
    return np.array(statistics)
