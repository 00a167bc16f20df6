"""Whether a retrained model is clearly worse than the previous one: a paired test on the new one's held-out rows.

The new model answers for each row by the fit that left out its fold. The previous model cannot be refitted and keeps no
rows, so it may have been trained on these. It is charged what that would be worth, as far as it is possible.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.assess.bins import write_number
from fitline.assess.contest import standard_gain
from fitline.assess.metrics import Scorer
from fitline.assess.units import in_other_units, of_another_magnitude
from fitline.assess.validation import FoldFit, HeldOutFits
from fitline.data.quantiles import draw, drawn_from
from fitline.data.rows import Rows
from fitline.data.table import Table
from fitline.data.usable import UsableRows
from fitline.design.batch import Batch
from fitline.errors import FitlineError
from fitline.features.target import Target
from fitline.model.file import Model
from fitline.model.prediction import linear_predictor
from fitline.model.predictor import Predictor
from fitline.model.retraining import BY_HAND, Promotion
from fitline.notices import RowNotice, counted, listing

_MOST_ROWS = 500_000  # that the previous model answers for; of so large a table, a fifth are held out
_CELLS_FOR_UNITS, _FEWEST_ROWS_FOR_UNITS = 200_000, 500  # of the sample that is searched for changed units
_FEWEST_ROWS = 4  # the held-out fifth of the smallest table that is validated
_CLEAR = 2.0  # standard errors
_WILD = 3.0  # times the previous error. A few huge misses are never significant, however much harm they do
_HUGE = 1e150  # in place of an error that overflowed

# A difference is too small to matter below both these shares: of the error, and of the model's lead over a guess.
_SLIGHT_OF_ERROR, _SLIGHT_OF_LEAD = 0.01, 0.05
_MOST_UNSEEN_FLATTERY = 0.1  # of the error, where it is no lower than the model's own held-out error
_OPTIMISM_A_TERM = 2.25  # over the rows: a fit's own error is low by 1, and that of a fit to four fifths high by 1.25
_FEW_TERMS_A_ROW = 0.02  # so many more flatter a model by about 4% of its error


class Answers(NamedTuple):
    """The previous model's, for some rows of the new table."""

    places: Indices  # in the table, rising
    values: Vector  # the prediction; for classes, the log loss
    is_novel: Mask  # the row has a value that the model never saw, so it was not trained on it
    in_other_units: Sequence[str] = ()  # the columns that seem to be


def answers_of(model: Model, table: Table) -> Answers:
    """Taken before training, which uses the rows up."""
    parts = table.blocks.gather(partial(_answer_block, model.predictor, draw(table.rows, _MOST_ROWS)))
    sample_size = max(_CELLS_FOR_UNITS // len(table.profiles), _FEWEST_ROWS_FOR_UNITS)
    sample = UsableRows(table.blocks, table.rows, table.line_of).sample(sample_size)
    return Answers(
        places=np.concatenate([part.places for part in parts]),
        values=np.concatenate([part.values for part in parts]),
        is_novel=np.concatenate([part.is_novel for part in parts]),
        in_other_units=in_other_units(model, sample, partial(_mean_error, model.predictor)),
    )


@np.errstate(all="ignore")
def _mean_error(predictor: Predictor, rows: Rows) -> float:
    """The log loss, or the squared error. Infinite if the model has no answers."""
    try:
        answers = _answer_block(predictor, rows.start + np.arange(len(rows)), rows)
    except FitlineError:  # such as the log of a number that was moved below 0
        return math.inf
    errors = answers.values
    if not predictor.target.classes:
        actual = rows.number(predictor.target.column.name)[answers.places - rows.start]
        errors = (answers.values - actual) ** 2
    return float(errors.mean()) if len(errors) else math.inf


@np.errstate(all="ignore")  # `linear_predictor` refuses what is not finite
def _answer_block(predictor: Predictor, drawn: Indices, block: Rows) -> Answers:
    target, exposure = predictor.target, predictor.blueprint.exposure
    can_be_scored = ~np.isnan(target.encode(block)) if target.classes else ~block.gaps(target.column.name)
    if exposure:
        can_be_scored &= block.number(exposure) > 0
    chosen = drawn_from(drawn, block.start, len(block))
    chosen = chosen[can_be_scored[chosen]]
    is_novel = np.zeros(len(chosen), bool)
    if not len(chosen):
        return Answers(chosen, np.empty(0), is_novel)

    rows = block.take(chosen)
    notices: list[RowNotice] = []
    eta = linear_predictor(predictor, rows, notices)[1].T
    for notice in notices:
        if notice.code in ("extrapolation", "unseen_category"):
            is_novel |= notice.rows
    scorer = Scorer(target, target.loss, None, len(rows), predictor.mean_factor)
    y = target.encode(rows)
    values = scorer.row_errors(y, eta) if target.classes else scorer.in_own_units(y, eta)[1]
    return Answers(block.start + chosen, values, is_novel)


@dataclass(frozen=True)
class _PairedErrors:
    """Both models' errors for the held-out rows of a block."""

    previous: Target
    score: str
    answers: Answers
    fits: list[FoldFit]

    @np.errstate(all="ignore")
    def __call__(self, batch: Batch) -> Matrix:
        """A column for each row: the new error, the previous one, the weight, and whether the row is novel."""
        places = batch.places(np.arange(len(batch)))
        found = self.answers.places.searchsorted(places).clip(max=len(self.answers.places) - 1)
        is_answered = self.answers.places[found] == places
        parts = [np.empty((4, 0))]
        for fit in self.fits:
            rows = np.flatnonzero(is_answered & (batch.folds == fit.fold))
            if len(rows):
                answered = found[rows]
                eta = fit.solution.eta_of(batch, rows)
                errors = self._errors(fit.scorer, batch.y[rows], eta, self.answers.values[answered])
                parts.append(np.array([*errors, batch.row_weights[rows], self.answers.is_novel[answered]]))
        return np.hstack(parts)

    def _errors(self, scorer: Scorer, y: Vector, eta: Matrix, previous: Vector) -> tuple[Vector, Vector]:
        if not scorer.target.classes:
            actual, predicted = scorer.in_own_units(y, eta)
            return self._misses(actual, predicted), self._misses(actual, previous)
        losses = scorer.row_errors(y, eta)
        is_shared = np.array(scorer.target.classes_known_to(self.previous))
        if not is_shared.all():  # the probability given that the class is one which both models know
            losses = losses + np.logaddexp.reduce(eta[is_shared]) - np.logaddexp.reduce(eta)
        return losses, previous

    def _misses(self, actual: Vector, predicted: Vector) -> Vector:
        if self.score == "mean_deviance":
            loss = self.previous.loss
            return Scorer(self.previous, loss, None, 0).row_errors(actual, loss.link.eta(predicted[None]))
        return abs(actual - predicted) if self.score == "mae" else (actual - predicted) ** 2


@dataclass(frozen=True)
class _Errors:
    """Both models' errors on the same rows, times weights whose mean is 1."""

    new: Vector
    old: Vector
    weights: Vector
    is_novel: Mask
    evidence_a_row: float

    @classmethod
    def of(cls, paired: _PairedErrors, held_out: HeldOutFits) -> "_Errors":
        parts = held_out.data.blocks.gather(paired) if len(paired.answers.places) else [np.empty((4, 0))]
        new, old, weights, is_novel = np.hstack(parts)
        if len(weights):
            weights = weights / weights.mean()
        new, old = np.nan_to_num([new, old], nan=_HUGE).clip(max=_HUGE) * weights
        return cls(new, old, weights, is_novel > 0, held_out.evidence_a_row)

    def new_is_clearly_worse(self, allowance: float) -> bool:
        new_error = self.new.mean()
        bearable = self.old.mean() + allowance
        lead_of_previous = standard_gain(self.new, self.old + allowance * self.weights) * math.sqrt(self.evidence_a_row)
        return bool(new_error > bearable and (lead_of_previous > _CLEAR or new_error > _WILD * bearable))

    def in_words(self, score: str, is_worse: bool) -> str:
        name = "rmse" if score == "mse" else score
        new, old = (_written(score, errors.mean()) for errors in (self.new, self.old))
        return (
            f"{name} is {new} for the new model and {old} for the previous one, "
            f"so the new one is {'clearly' if is_worse else 'not clearly'} worse."
        )


def _written(score: str, error: float) -> str:
    """Squared errors are compared, but their root is in the target's units."""
    return write_number(math.sqrt(error) if score == "mse" else error)


def compare(previous: Model, answers: Answers, new: Model, held_out: HeldOutFits, is_same_recipe: bool) -> Promotion:
    """The two have one target, and the new model has every class of the previous one."""
    score = _common_score(previous.predictor.target, new.predictor.target)
    paired = _PairedErrors(previous.predictor.target, score, answers, held_out.fits)
    errors = _Errors.of(paired, held_out)
    rows = len(errors.new)
    if rows < _FEWEST_ROWS:
        reason = f"The previous model can score only {counted(rows, 'held-out row')}, too few to compare the two."
        return Promotion(promoted=False, reason=reason)

    old_error = float(errors.old.mean())
    seen_share = min(1 - errors.is_novel.mean(), previous.rows.used / _rows_of_their_kind(new))
    is_no_freer = 1 / new.rows_a_term <= 1 / previous.rows_a_term + _FEW_TERMS_A_ROW
    is_routine = is_same_recipe and is_no_freer  # so nothing but faulty rows could make the new model worse
    is_by_time = _holds_out_the_latest(new)
    flattery = seen_share * _flattery(previous, score, old_error, in_full=is_routine and not is_by_time)
    slight = _slight(previous, score, old_error)
    is_worse = errors.new_is_clearly_worse(flattery + slight)
    reason = f"On {counted(rows, 'held-out row')}, {errors.in_words(score, is_worse)}"
    if flattery and errors.new.mean() > old_error:
        reason += " That allows for rows that the previous model may have been trained on."

    # A fit that stops before the latest rows is staler than a previous model that reached into them. With a trend or
    # a season it loses for that alone, so the finished models get the last word. Only in a routine retraining, though:
    # fresh rows would hide a poorer recipe, and few rows an overfitted model.
    if is_worse and is_routine and is_by_time and seen_share > 0:
        errors = _Errors.of(replace(paired, fits=held_out.final_fits), held_out)
        is_worse = errors.new_is_clearly_worse(slight)
        reason = (
            f"The previous model may have been trained on some of the {counted(rows, 'held-out row')}, which are the "
            f"latest, so the finished models were compared on them: {errors.in_words(score, is_worse)}"
        )

    own_error = _own_error(previous, score) or math.inf
    new_error = float(errors.new.mean())
    has_tripled = old_error > _WILD * max(own_error, new_error)
    if has_tripled:
        own = _written(score, own_error)
        reason += f" For the previous model's own rows it was {own}, so these are unlike those that it knows."
    if rescaled := _rescaled(previous, answers, new, fits_badly=old_error > _WILD * min(own_error, new_error)):
        reason += (
            f" The values of {listing(rescaled)} seem to be in other units, and callers may still send the old ones. "
            f"Correct the rows, or else change the callers. {BY_HAND}"
        )
    elif has_tripled:
        reason += " Check them for drift, and that the target is in the same units."
    return Promotion(promoted=not (is_worse or rescaled), reason=reason)


def _rescaled(previous: Model, answers: Answers, new: Model, fits_badly: bool) -> list[str]:
    """The new model's inputs that seem to be in other units than the previous model's."""
    suspects = answers.in_other_units or (of_another_magnitude(previous, new) if fits_badly else ())
    return [column.name for column in new.inputs if column.name in suspects]


def _holds_out_the_latest(new: Model) -> bool:
    return new.metrics.validation is not None and new.metrics.validation["scheme"] == "time"


def _rows_of_their_kind(new: Model) -> int:
    """How many rows the held-out ones stand for. The latest are no sample of the rest, so all of them may be old."""
    validation = new.metrics.validation
    assert validation
    return validation["rows"] if _holds_out_the_latest(new) else new.rows.used


def _common_score(previous: Target, new: Target) -> str:
    """The previous model's headline score, unless that is a deviance which another family's answers may not have."""
    score = previous.headline_score
    is_foreign_deviance = score == "mean_deviance" and new.family is not previous.family
    return "mse" if score == "rmse" or is_foreign_deviance else score


def _flattery(previous: Model, score: str, error: float, in_full: bool) -> float:
    """How much lower the previous model's error would be on its own training rows than on others."""
    trained = _figure(previous.metrics.train, score)
    held_out = _figure(previous.metrics.validation, score)
    optimism = held_out - trained if held_out is not None and trained is not None else 0.0
    if not (previous.fit.l1 or previous.fit.l2):  # from one fold that is mostly noise, so Akaike's estimate is a floor
        optimism = max(optimism, error * _OPTIMISM_A_TERM * previous.coefficient_count / previous.rows.used)
    if in_full:
        return max(optimism, 0)
    # An overfitted model has much optimism. If these rows do not show it, they are not the ones that it was fitted to.
    shown = max((held_out or 0) - error, _MOST_UNSEEN_FLATTERY * error)
    return max(min(optimism, shown), 0)


def _slight(previous: Model, score: str, error: float) -> float:
    """Enough rows make any difference significant, even that between two exact fits' rounding."""
    guess = _figure(previous.metrics.baseline, score) or 0
    own = _own_error(previous, score) or 0
    return max(min(_SLIGHT_OF_ERROR * error, _SLIGHT_OF_LEAD * (guess - own)), 1e-9 * guess)


def _own_error(model: Model, score: str) -> float | None:
    return _figure(model.metrics.validation or model.metrics.train, score)


def _figure(scores: object, score: str) -> float | None:
    value = scores.get(score) if isinstance(scores, dict) else None
    return value if isinstance(value, float) else None
