"""Learning the blueprint: summarise the columns, drop those that tell nothing, and let each encoder learn itself."""

import operator
from collections import Counter
from dataclasses import replace
from functools import partial

from fitline.data.quantiles import medians
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.errors import InvalidData
from fitline.features.blueprint import Blueprint
from fitline.features.encoders import DENSE_LEARNERS, SPARSE_LEARNERS
from fitline.features.imputation import Span
from fitline.features.levels import Levels
from fitline.features.training import TrainingColumns, check_magnitude
from fitline.features.words import FEW_ROWS, BagOfWords, choose_vocabulary
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.levels import learn_levels
from fitline.prepare.roles import Roles, dropped

_MOST_REASONS = 5  # that a refusal quotes


def learn_blueprint(usable: UsableRows, roles: Roles, options: TrainOptions, notices: list[Notice]) -> Blueprint:
    levels = learn_levels(usable, roles, notices)
    vocabularies = _learn_vocabularies(usable, roles)
    features = _informative_features(usable, roles, levels, vocabularies, options.intercept, notices)
    inputs = _inputs(roles, features, notices)
    spans = _learn_spans(usable, inputs)
    training = TrainingColumns(
        usable=usable,
        features=features,
        formulas=roles.formulas,
        degree=options.degree,
        weights=roles.weights.name if roles.weights else None,
        spans=spans,
        levels=levels,
        ordered=set(roles.levels),
        vocabularies=vocabularies,
        notices=notices,
    )
    return Blueprint(
        inputs=tuple(inputs),
        spans=tuple(spans.values()),
        dense=tuple(encoder for learn in DENSE_LEARNERS for encoder in learn(training)),
        sparse=tuple(encoder for learn in SPARSE_LEARNERS for encoder in learn(training)),
        exposure=roles.exposure.name if roles.exposure else None,
        centred=options.intercept,
    )


def _learn_vocabularies(usable: UsableRows, roles: Roles) -> dict[str, dict[str, int]]:
    """Of every text feature. The rows keep their texts as words, so that encoding need not split them again."""
    columns = [column.name for column in roles.features if column.type == "text"]
    if columns:
        usable.blocks = usable.blocks.map(partial(_split_texts, columns), release=True)
    vocabularies = {}
    for column in columns:
        rows_with_word = usable.blocks.reduce(partial(_rows_with_each_word, column), _add_in_place)
        texts_with_word = _texts_with_each_word(usable, column) if usable.rows < FEW_ROWS else Counter[str]()
        vocabularies[column] = choose_vocabulary(rows_with_word, texts_with_word)
    return vocabularies


def _split_texts(columns: list[str], rows: Rows) -> Rows:
    bags = {column: BagOfWords.of(rows.labels[column]) for column in columns}
    return replace(rows, labels={**rows.labels, **bags})


def _rows_with_each_word(column: str, rows: Rows) -> Counter[str]:
    return BagOfWords.of(rows.labels[column]).rows_with_each_word()


def _texts_with_each_word(usable: UsableRows, column: str) -> Counter[str]:
    pairs = usable.blocks.reduce(partial(_words_with_their_texts, column), operator.or_)
    return Counter(word for word, _ in pairs)


def _words_with_their_texts(column: str, rows: Rows) -> set[tuple[str, int]]:
    return BagOfWords.of(rows.labels[column]).words_with_their_texts()


def _add_in_place(total: Counter[str], more: Counter[str]) -> Counter[str]:
    total.update(more)
    return total


def _informative_features(
    usable: UsableRows,
    roles: Roles,
    levels: dict[str, Levels],
    vocabularies: dict[str, dict[str, int]],
    intercept: bool,
    notices: list[Notice],
) -> list[str]:
    """The features that vary. One value beside gaps counts: that a cell is filled may be the point."""
    stand_in = None if intercept else _constant_column(usable, roles.features)
    features = []
    for column in roles.features:
        name = column.name
        reason = "is the same in every row, so it is not a feature."
        if name in vocabularies:
            is_informative = bool(vocabularies[name])
            reason = "has no word that enough rows share, so it is not a feature."
        elif name in levels:
            levels_seen = [share for share in levels[name].shares if share > 0]
            is_informative = len(levels_seen) > 1
        else:
            low, high, gaps = usable.summary(name)
            is_informative = low < high or 0 < gaps < usable.rows or name == stand_in
        if is_informative:
            features.append(name)
        else:
            notices.append(dropped(name, reason))
    return features


def _constant_column(usable: UsableRows, features: list[Column]) -> str | None:
    """The first feature that can stand in for an intercept: one number, other than 0, in every row."""
    for column in features:
        if column.type in ("number", "date"):
            low, high, gaps = usable.summary(column.name)
            if low == high and low != 0 and not gaps:
                return column.name
    return None


def _inputs(roles: Roles, features: list[str], notices: list[Notice]) -> list[Column]:
    """The columns that a prediction will need."""
    operands = [name for formula in roles.formulas for name in formula.columns]
    needed = {*features, *operands}
    if not needed:
        reasons = [notice.message for notice in notices if notice.code == "column_dropped"]
        refusal = f"No column is left to predict '{roles.target.name}' from."
        raise InvalidData(" ".join([refusal, *reasons[:_MOST_REASONS]]))
    inputs = [column for column in roles.inputs if column.name in needed]
    if roles.exposure:
        inputs.append(roles.exposure)
    return inputs


def _learn_spans(usable: UsableRows, inputs: list[Column]) -> dict[str, Span]:
    """The range and median of every number and date among the inputs."""
    columns = [column for column in inputs if column.type in ("number", "date")]
    names = [column.name for column in columns]
    summaries = [usable.summary(name) for name in names]
    for name, summary in zip(names, summaries, strict=True):
        if summary.gaps == usable.rows:
            raise InvalidData(f"'{name}' is empty in every usable row. Take it out of terms.", name)
        check_magnitude(name, name, summary.low, summary.high)
    column_medians = medians(usable.blocks, usable.rows, names, [summary.gaps for summary in summaries])
    return {
        column.name: Span(column=column.name, date=column.type == "date", low=low, high=high, median=median)
        for column, (low, high, _), median in zip(columns, summaries, column_medians, strict=True)
    }
