"""Judging new rows against the training rows. A change is drift if it is beyond chance, and large enough to matter."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.assess import shifts, watched
from fitline.assess.bins import Bins, Count, DateBins, LabelBins, NumberBins, write_number
from fitline.data.cells import read_label
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import InvalidModel, InvalidOption
from fitline.executors.blocks import add_each
from fitline.model.distributions import Distribution
from fitline.model.drift import NOTABLE_PSI, Bin, Change, ColumnDrift, Drift, PredictionDrift
from fitline.model.file import Model
from fitline.model.results import figure
from fitline.notices import listing

FALSE_ALARMS = 0.01  # of files like the training rows, the most that may have a column named
_NOTABLE_SHARE = 0.05  # of rows, as a change in gaps or in what training never saw
_NOTABLE_RARE_SHARE = 0.01  # where there were under a third as many
_TESTS_A_COLUMN = 3
_ROWS_A_TERM = 20  # with fewer, a fit follows its own rows so closely that its answers for them are not typical
_UNSEEN_SHOWN = 5
_MISFIT = "This model's distributions do not fit its columns. Train it again."


@dataclass(frozen=True)
class Counts:
    """What some blocks add up to."""

    columns: list[Count]
    undated_answers: Count
    answers: Count

    def __add__(self, later: "Counts") -> "Counts":
        columns = add_each(self.columns, later.columns)
        return Counts(columns, self.undated_answers + later.undated_answers, self.answers + later.answers)


class DriftCheck:
    """A model's bins. `count` takes a block of rows, and `judge` the sum of all blocks' counts."""

    def __init__(self, model: Model) -> None:
        kept = model.distributions
        if kept is None:
            raise InvalidOption(
                "This model is from an earlier release, which kept no summary of the training rows to compare with. "
                "Train it again to check drift."
            )
        if len(kept.inputs) != len(model.inputs):
            raise InvalidModel(_MISFIT)
        self._model = model
        self._training_mean = kept.mean_prediction
        self._columns = _bins_of_inputs(model, kept.inputs)
        self._answers: NumberBins | LabelBins = NumberBins(kept.prediction)
        if model.predictor.target.loss.outputs > 1:
            self._answers = LabelBins(kept.prediction, [read_label(label) for label in model.classes or ()])
        _check_kinds([*self._columns, self._answers])

    @np.errstate(over="ignore", invalid="ignore")  # a total that is not finite gives no mean
    def count(self, rows: Rows) -> Counts:
        predictor = self._model.predictor
        rows = watched.with_words_split(predictor.blueprint, rows)
        columns = []
        for column, bins in zip(self._model.inputs, self._columns, strict=True):
            if isinstance(bins, NumberBins):
                columns.append(bins.count(watched.numbers(predictor.blueprint, rows, column.name)))
            else:
                cells = rows.labels[column.name]
                columns.append(bins.count(watched.drawn_words(cells) if column.type == "text" else cells))
        numbers, undated = watched.answers(predictor, rows)
        answered = numbers[~np.isnan(numbers)]
        in_one_bin = np.array([len(answered)], float)
        answers = Count(in_one_bin, gaps=len(numbers) - len(answered), total=float(answered.sum()))
        return Counts(columns, self._answers.count(undated), answers)  # type: ignore[arg-type]  # labels for classes

    def judge(self, counts: Counts) -> Drift:
        model = self._model
        level = FALSE_ALARMS / len(model.inputs)
        exposure = model.predictor.blueprint.exposure
        gaps_in_file = {column.name: column.missing / max(model.rows.read, 1) for column in model.columns}
        if exposure:
            gaps_in_file[exposure] = _usual_share_unexposed(model, counts.columns[-1])
        columns = [
            _column_drift(column, _Comparison(bins, count, gaps_in_file.get(column.name)), level, exposure)
            for column, bins, count in zip(model.inputs, self._columns, counts.columns, strict=True)
        ]
        any_column = any(column.drifted for column in columns)
        prediction = self._prediction_drift(counts, any_column, gaps_in_file[exposure] if exposure else None)
        return Drift(
            rows=counts.answers.filled + counts.answers.gaps,
            training_rows=model.rows.used,
            target=model.target,
            drifted=any_column or prediction.drifted,
            columns=sorted(columns, key=lambda column: -column.psi),
            prediction=prediction,
        )

    def _prediction_drift(self, counts: Counts, any_column: bool, usually_unexposed: float | None) -> PredictionDrift:
        predictor = self._model.predictor
        comparison = _Comparison(self._answers, counts.undated_answers, usually_unexposed)
        changes = comparison.changes(FALSE_ALARMS)
        if self._model.rows_a_term < _ROWS_A_TERM and not any_column:
            changes = [change for change in changes if change == "gaps"]
        dates_held = watched.has_dates(predictor)
        sentences = []
        if "values" in changes:
            held = ", with dates held still" if dates_held else ""
            sentences.append(f"The predictions have moved{held}: {comparison.largest_move()}.")
        if "gaps" in changes:
            lack = "no exposure or no answer" if predictor.blueprint.exposure else "no answer"
            sentences.append(f"The model has {lack} for {_percent(comparison.gap_share)} of rows.")
        return PredictionDrift(
            **comparison.shown(changes, sentences, gap_label="(no answer)"),
            mean=figure(counts.answers.mean),
            training_mean=self._training_mean,
            dates_held=dates_held,
        )


def _usual_share_unexposed(model: Model, exposures: Count) -> float:
    """The model does not keep why training left out rows, so any share up to theirs is taken for usual."""
    left_out = 1 - model.rows.used / max(model.rows.read, 1)
    unexposed = exposures.gaps / (exposures.filled + exposures.gaps)
    return min(unexposed, left_out)


def _bins_of_inputs(model: Model, kept: tuple[Distribution, ...]) -> list[NumberBins | LabelBins]:
    blueprint = model.predictor.blueprint
    spans = {span.column: span for span in blueprint.spans}
    known = {name: levels.labels for name, levels in blueprint.levels.items()}
    known |= {name: text.words for name, text in watched.vocabularies(blueprint).items()}
    bins: list[NumberBins | LabelBins] = []
    for column, distribution in zip(model.inputs, kept, strict=True):
        span = spans.get(column.name)
        if span is None:
            bins.append(LabelBins(distribution, known.get(column.name, ())))
        elif span.date:
            bins.append(DateBins(distribution, span))
        else:
            bins.append(NumberBins(distribution, span.low, span.high))
    return bins


def _check_kinds(all_bins: list[NumberBins | LabelBins]) -> None:
    """An imported file may hold anything."""
    for bins in all_bins:
        of_the_other_kind = bins.kept.labels if isinstance(bins, NumberBins) else bins.kept.edges
        if of_the_other_kind:
            raise InvalidModel(_MISFIT)


class _Comparison:
    """One column, or the predictions: three questions, of its values, of what training never saw, and of its gaps."""

    def __init__(self, bins: Bins, count: Count, gaps_in_file: float | None) -> None:
        self.bins = bins
        self.count = count
        self.rows = count.filled + count.gaps
        self.gap_share = count.gaps / self.rows
        self.novel_share = float(count.in_bins[bins.is_novel].sum()) / self.rows
        # Training may have left out rows for their gaps, and a file as gappy as its own is no news.
        usual = [bins.kept.missing] if gaps_in_file is None else [bins.kept.missing, min(gaps_in_file, 1)]
        self.usual_gap_share = min(usual, key=lambda share: abs(share - self.gap_share))

    def changes(self, level: float) -> list[Change]:
        bins, new = self.bins, self.count.in_bins
        level /= _TESTS_A_COLUMN
        changes: list[Change] = []
        is_notable = shifts.stability_index(bins.training, new) >= NOTABLE_PSI
        if is_notable and not isinstance(bins, DateBins) and bins.p_value(new) < level:
            changes.append("values")
        if self._has_more_novelty(level):
            changes.append("unseen" if isinstance(bins, LabelBins) else "out_of_range")
        if self._differs(self.usual_gap_share, bins.kept.rows, self.gap_share, level):
            changes.append("gaps")
        return changes

    def _has_more_novelty(self, level: float) -> bool:
        if self.count.impossible >= _NOTABLE_RARE_SHARE * self.rows:
            return True
        kept = self.bins.kept
        filled_in_training = (1 - kept.missing) or 1
        usual = kept.unseen / filled_in_training * (1 - self.gap_share)
        # A share that rare labels foretell has up to twice the variance of one that was counted.
        old_rows = kept.rows / 2 if usual else kept.rows
        return self.novel_share > usual and self._differs(usual, old_rows, self.novel_share, level)

    def _differs(self, old: float, old_rows: float, new: float, level: float) -> bool:
        lower, higher = sorted([old, new])
        notable = _NOTABLE_RARE_SHARE if higher >= 3 * lower else _NOTABLE_SHARE
        if higher - lower < notable:
            return False
        return shifts.share_p_value(old * old_rows, old_rows, new * self.rows, self.rows) < level

    def largest_move(self, unless_novel: bool = False) -> str | None:
        """Among the filled cells."""
        old = self.bins.training / self.bins.training.sum()
        new = self.count.in_bins / self.count.filled
        place = int(abs(new - old).argmax())
        if unless_novel and self.bins.is_novel[place]:
            return None
        label = listing([self.bins.labels()[place]])
        return f"{label} went from {_percent(old[place])} of rows to {_percent(new[place])}"

    def shown(self, changes: list[Change], sentences: list[str], gap_label: str) -> dict[str, Any]:
        """The fields that columns and predictions share."""
        training = self.bins.training
        filled_shares = training / (training.sum() or 1) * (1 - self.usual_gap_share)
        old = np.append(filled_shares, self.usual_gap_share)
        new = np.append(self.count.in_bins, self.count.gaps)
        shares = zip([*self.bins.labels(), gap_label], (new / self.rows).tolist(), old.tolist(), strict=True)
        return {
            "psi": shifts.stability_index(old * self.bins.kept.rows, new),
            "drifted": bool(changes),
            "changes": changes,
            "message": " ".join(sentences) or None,
            "bins": [Bin(label=label, share=now, training_share=then) for label, now, then in shares if now or then],
        }


def _column_drift(column: Column, comparison: _Comparison, level: float, exposure: str | None) -> ColumnDrift:
    changes = comparison.changes(level)
    is_number = column.type == "number"
    mean = figure(comparison.count.mean) if is_number else None
    training_mean = comparison.bins.kept.mean if is_number else None
    unseen = comparison.count.unseen.most_common(_UNSEEN_SHOWN) if column.type == "category" else []
    unseen_labels = [label for label, _ in unseen]

    sentences = []
    has_novelty = "out_of_range" in changes or "unseen" in changes
    if "values" in changes and (move := comparison.largest_move(unless_novel=has_novelty)):
        sentences.append(f"Its {'words' if column.type == 'text' else 'values'} moved: {move}.")
    if has_novelty:
        sentences.append(f"{_percent(comparison.novel_share)} of {_novelty(column, unseen_labels)}.")
    if sentences and mean is not None and training_mean is not None:
        sentences.append(f"The mean went from {write_number(training_mean)} to {write_number(mean)}.")
    if "gaps" in changes:
        before, now = _percent(comparison.usual_gap_share), _percent(comparison.gap_share)
        gaps = "Empty cells and zeros" if column.name == exposure else "Empty cells"
        sentences.append(f"{gaps} went from {before} to {now}.")
    return ColumnDrift(
        **comparison.shown(changes, sentences, gap_label="(empty)"),
        name=column.name,
        type=column.type,
        mean=mean,
        training_mean=training_mean,
        unseen_labels=unseen_labels,
    )


def _novelty(column: Column, unseen_labels: list[str]) -> str:
    return {
        "number": "rows lie outside the training range",
        "date": "rows lie before the first day of training",
        "category": f"rows have a label that training never saw, such as {listing(unseen_labels[:3])}",
        "text": "its words are unknown to the model",
    }[column.type]


def _percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%")
