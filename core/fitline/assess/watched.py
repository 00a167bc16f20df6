"""What drift watches beside plain columns. Training rows and later rows both pass through here, to be alike."""

import zlib
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.cells import read_label
from fitline.data.rows import Labels, Rows
from fitline.features.blueprint import Blueprint
from fitline.features.encoders.text import Text
from fitline.features.words import BagOfWords
from fitline.model.prediction import means_of
from fitline.model.predictor import Predictor

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads near keys far apart
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Answers(NamedTuple):
    """A row that the model cannot answer, such as for the log of a negative number, is a gap.

    So is one with an exposure of 0, which no training row had.
    """

    numbers: Vector  # the prediction; of two classes the positive one's probability, and of more the likeliest's
    undated: Vector | Labels  # the same with every date held still; of three or more classes, the class


@np.errstate(all="ignore")
def answers(predictor: Predictor, rows: Rows) -> Answers:
    means = _means(predictor, rows)
    undated = _means(predictor, _with_dates_held(predictor.blueprint, rows)) if has_dates(predictor) else means
    if means.shape[1] == 1:
        return Answers(means[:, 0], undated[:, 0])
    choices = np.where(np.isnan(undated[:, 0]), -1, undated.argmax(axis=1))
    classes = [read_label(label) or "" for label in predictor.target.classes]
    return Answers(means.max(axis=1), Labels(choices.astype(np.int32), classes))


def numbers(blueprint: Blueprint, rows: Rows, column: str) -> Vector:
    """An exposure of 0 is a gap, since training leaves out the rows of both."""
    values = rows.number(column)
    return np.where(values == 0, np.nan, values) if column == blueprint.exposure else values


def has_dates(predictor: Predictor) -> bool:
    return any(span.date for span in predictor.blueprint.spans)


def _means(predictor: Predictor, rows: Rows) -> Matrix:
    blueprint = predictor.blueprint
    eta = predictor.eta(blueprint.encode(rows))
    if blueprint.exposure is not None:
        eta += np.log(rows.number(blueprint.exposure))[:, None]
    means = means_of(predictor, eta)
    is_answered = np.isfinite(eta).all(axis=1) & np.isfinite(means).all(axis=1)
    means[~is_answered] = np.nan
    return means


def _with_dates_held(blueprint: Blueprint, rows: Rows) -> Rows:
    """A later month has a later trend and one season, and neither is news. An empty date stays empty."""
    held = Rows(rows.numbers.copy(order="F"), rows.positions, rows.labels)
    for span in blueprint.spans:
        if span.date:
            held.number(span.column)[~rows.gaps(span.column)] = span.median
    return held


def vocabularies(blueprint: Blueprint) -> dict[str, Text]:
    return {encoder.column: encoder for encoder in blueprint.sparse if isinstance(encoder, Text)}


def with_words_split(blueprint: Blueprint, rows: Rows) -> Rows:
    """Splitting is the slow part of a text, so it is done once for all that read the rows."""
    bags = {column: BagOfWords.of(rows.labels[column]) for column in vocabularies(blueprint)}
    return Rows(rows.numbers, rows.positions, {**rows.labels, **bags}) if bags else rows


def drawn_words(cells: Labels) -> Labels:
    """One word for each text, so that the rows count as labels do. A text with no words gets an empty one.

    The word is that of the least hash, which is as good as a random one, and the same wherever the text appears.
    """
    bag = BagOfWords.of(cells)
    codes = np.where(bag.codes < 0, -1, len(bag.words)).astype(np.int32)
    if len(bag.tokens):
        of_word = np.array([zlib.crc32(word.encode()) for word in bag.words], np.uint64)
        of_text = bag.checksums()[bag.codes[bag.owners]]
        hashes = (of_word[bag.tokens] ^ of_text) * _MIXER
        hashes_with_words = (hashes & ~_LOW_HALF) | bag.tokens.astype(np.uint64)  # so the least brings its word along
        starts = np.flatnonzero(np.diff(bag.owners, prepend=-1))
        codes[bag.owners[starts]] = np.minimum.reduceat(hashes_with_words, starts) & _LOW_HALF
    return Labels(codes, [*bag.words, ""])
