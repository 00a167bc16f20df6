"""Measuring how the training rows are spread over each input and over the predictions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fitline.arrays import Codes, Mask, Vector
from fitline.assess import watched
from fitline.data.rows import Labels, Rows
from fitline.features.encoders.text import Text
from fitline.features.levels import Levels, Lookup
from fitline.model.distributions import Distribution, Distributions
from fitline.model.predictor import Predictor
from fitline.model.results import figure

_MOST_BINS = 10
_LEAST_ROWS_A_BIN = 5  # fewer would say little of the column, and much of single rows
_MOST_LABELS = 50
_RARE_WORD_ROWS = 5  # with one row fewer, a word of so many might not have been learned
_ROWS_AT_ONCE = 1000  # to encode, where a model has very many terms
_MANY_TERMS = 1000


def measure_spread(predictor: Predictor, sample: Rows, training_rows: int) -> Distributions:
    blueprint = predictor.blueprint
    levels, texts = blueprint.levels, watched.vocabularies(blueprint)
    inputs = []
    for column in blueprint.inputs:
        if column.name in levels:
            rows_of_levels = None if predictor.weights else training_rows
            inputs.append(_of_category(sample.labels[column.name], levels[column.name], rows_of_levels))
        elif column.name in texts:
            inputs.append(_of_text(sample.labels[column.name], texts[column.name], training_rows))
        elif column.name in sample.labels:  # it gave no terms
            inputs.append(_of_labels(np.where(sample.gaps(column.name), -1, 0), labels=(), rare=None))
        else:
            inputs.append(_of_numbers(sample.number(column.name)))

    numbers, undated = _answers(predictor, sample)
    if isinstance(undated, Labels):
        classes = undated.values[: len(predictor.target.classes)]
        prediction = _of_labels(undated.recode(Lookup(classes, len(classes)), gap=-1), classes, rare=None)
    else:
        prediction = _of_numbers(_without_rounding_noise(undated))
    return Distributions(inputs=tuple(inputs), prediction=prediction, mean_prediction=_mean(numbers))


def _answers(predictor: Predictor, sample: Rows) -> watched.Answers:
    if predictor.blueprint.dense_width < _MANY_TERMS:
        return watched.answers(predictor, sample)
    places = np.arange(len(sample))
    parts = [sample.take(places[first : first + _ROWS_AT_ONCE]) for first in places[::_ROWS_AT_ONCE]]
    numbers, undated = zip(*(watched.answers(predictor, part) for part in parts), strict=True)
    join = Labels.join if isinstance(undated[0], Labels) else np.concatenate
    return watched.Answers(np.concatenate(numbers), join(undated))


def _without_rounding_noise(predictions: Vector) -> Vector:
    """Equal rows may differ in the last digits of their answers, and no edge may come between those."""
    sizes = np.sort(abs(predictions[~np.isnan(predictions)]))
    step = 1e-12 * sizes[len(sizes) * 9 // 10] if len(sizes) else 0
    rounded = np.round(predictions / step) * step if step else predictions
    return np.where(np.isfinite(rounded), rounded, predictions)


def _mean(values: Vector) -> float | None:
    filled = values[~np.isnan(values)]
    return figure(filled.mean()) if len(filled) else None


def _of_numbers(values: Vector) -> Distribution:
    """An edge lies midway between two neighbours, so it is no row's value."""
    ordered = np.sort(values)
    count = int(ordered.searchsorted(np.nan))  # gaps come last
    cuts = _cuts(ordered[:count])
    return Distribution(
        rows=len(values),
        edges=[ordered.item(cut - 1) / 2 + ordered.item(cut) / 2 for cut in cuts],
        shares=[(end - start) / len(values) for start, end in pairwise([0, *cuts, count])],
        missing=1 - count / len(values),
        mean=figure(ordered[:count].sum() / count) if count else None,
    )


def _cuts(ordered: Vector) -> list[int]:
    """Where in the sorted values each bin but the first starts.

    Bins are of about equal size. A common value, such as the 0 of a rare expense, has a bin to itself, and the other
    rows share the remaining bins.
    """
    count = len(ordered)
    cuts: list[int] = []
    start = 0
    for bins_left in range(_MOST_BINS, 1, -1):
        size = max((count - start) // bins_left, _LEAST_ROWS_A_BIN)
        if start + size > count:
            break
        value = ordered.item(start + size - 1)
        first, end = int(ordered.searchsorted(value)), int(ordered.searchsorted(value, "right"))
        is_common = end - first >= size
        cut = first if is_common and first > start else end
        least_left = 1 if is_common else _LEAST_ROWS_A_BIN
        if count - cut < least_left:
            break
        cuts.append(cut)
        start = cut
    return cuts


def _of_category(cells: Labels, levels: Levels, rows_of_levels: int | None) -> Distribution:
    """A label of one row would be unseen had that row come later, so such rows foretell how many will be (Good, 1953).

    `rows_of_levels` is what the levels' shares are shares of, unless they are weighted.
    """
    codes = cells.recode(levels.lookup, gap=-1)
    is_single = np.bincount(codes[codes >= 0], minlength=len(levels.labels) + 1) == 1
    if rows_of_levels:  # many a label that a sample has once is commoner in the whole table
        is_single[:-1] &= np.array(levels.shares) * rows_of_levels < 1.5
    return _of_labels(codes, [str(label) for label in levels.labels], is_single)


def _of_text(cells: Labels, text: Text, training_rows: int) -> Distribution:
    """Only words of the vocabulary are named, since others may be someone's name."""
    code_of_word = {word: code for code, word in enumerate(text.words)}
    drawn = watched.drawn_words(cells)
    codes = drawn.recode({word: code_of_word.get(word, len(text.words)) for word in drawn.values}, gap=-1)
    rows_with_word = (1 + training_rows) / np.exp(np.array(text.idf) - 1) - 1
    return _of_labels(codes, text.words, rare=np.append(rows_with_word < _RARE_WORD_ROWS + 0.5, True))


def _of_labels(codes: Codes, labels: Sequence[str], rare: Mask | None) -> Distribution:
    """The code after those of `labels` is for all others. `rare` marks the codes that stand for unseen ones."""

    def count(codes: Codes) -> Vector:
        return np.bincount(codes[codes >= 0], minlength=len(labels) + 1).astype(float)

    counts = count(codes)
    for_choosing = counts
    unseen = 0 if rare is None else counts[rare].sum() / len(codes)
    if np.count_nonzero(counts[:-1]) > _MOST_LABELS or counts[-1]:
        # Labels that lead in some rows owe part of it to luck, so their shares are taken from other rows.
        shuffled = np.random.default_rng(0).permutation(codes)
        half = len(codes) // 2
        for_choosing = count(shuffled[:half])
        codes = shuffled[half:]
        counts = count(codes)
    commonest = np.argsort(-for_choosing[:-1], kind="stable")[:_MOST_LABELS]
    commonest = commonest[for_choosing[commonest] > 0]
    others = counts.sum() - counts[commonest].sum()
    return Distribution(
        rows=len(codes),
        labels=tuple(labels[code] for code in commonest.tolist()),
        shares=tuple((np.append(counts[commonest], others) / len(codes)).tolist()),
        missing=float((codes < 0).mean()),
        unseen=float(unseen),
    )
