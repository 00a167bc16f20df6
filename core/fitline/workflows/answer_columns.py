"""Predictions as the columns that a scored file gains, and that a DataFrame of answers has."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fitline.data.cells import read_label
from fitline.data.rows import Labels
from fitline.features.target import Label
from fitline.model.prediction import Prediction, PredictOptions
from fitline.notices import RowNotice


def answer_titles(classes: Sequence[Label] | None, asked: PredictOptions) -> list[str]:
    probabilities = [f"probability_{read_label(label)}" for label in classes or ()]
    bounds = ["lower", "upper"] if asked.interval is not None else []
    return ["prediction", *probabilities, *bounds, *reason_titles(asked), "notices"]


def reason_titles(asked: PredictOptions) -> list[str]:
    return [f"reason_{rank}" for rank in range(1, asked.reasons + 1)]


def answer_columns(classes: Sequence[Label] | None, prediction: Prediction) -> list[pa.Array]:
    """In the order of `answer_titles`. A predicted class is its label as text; a reason is a name, or empty."""
    if classes:
        assert prediction.probabilities is not None
        labels = pa.array([read_label(label) for label in classes])
        columns = [labels.take(prediction.choices), *map(pa.array, prediction.probabilities.T)]
    else:
        columns = [pa.array(prediction.values)]
    if prediction.intervals is not None:
        columns += map(pa.array, prediction.intervals.T)
    for reason in prediction.reasons or ():
        columns.append(pa.array([*reason.values, ""]).take(reason.codes % (len(reason.values) + 1)))  # -1 is the last
    return [*columns, _notice_codes(prediction)]


def joined(parts: Sequence[Prediction]) -> Prediction:
    """The predictions for one block of rows after those for another."""
    if len(parts) == 1:
        return parts[0]
    whole = Prediction(_joined_notices(parts))
    for field in "values", "choices", "probabilities", "intervals":
        if getattr(parts[0], field) is not None:
            setattr(whole, field, np.concatenate([getattr(part, field) for part in parts]))
    if parts[0].reasons is not None:
        by_rank = zip(*(part.reasons or () for part in parts), strict=True)
        whole.reasons = [Labels.join(reasons) for reasons in by_rank]
    return whole


def _row_count(prediction: Prediction) -> int:
    answers = prediction.values if prediction.choices is None else prediction.choices
    assert answers is not None
    return len(answers)


def _joined_notices(parts: Sequence[Prediction]) -> list[RowNotice]:
    total = sum(map(_row_count, parts))
    notices: dict[tuple[str, str], RowNotice] = {}
    start = 0
    for part in parts:
        end = start + _row_count(part)
        for notice in part.notices:
            key = notice.code, notice.column
            if key not in notices:
                notices[key] = notice._replace(rows=np.zeros(total, bool))
            notices[key].rows[start:end] = notice.rows
        start = end
    return list(notices.values())


def _notice_codes(prediction: Prediction) -> pa.Array:
    """Each row's codes. There are few kinds, so a row's set is a few bits that index every possible cell."""
    codes = sorted({notice.code for notice in prediction.notices})
    sets = np.zeros(_row_count(prediction), np.intp)
    for notice in prediction.notices:
        sets[notice.rows] |= 1 << codes.index(notice.code)

    cells = []
    for members in range(2 ** len(codes)):
        cells.append(" ".join(code for bit, code in enumerate(codes) if members & (1 << bit)))
    return pa.array(cells).take(sets)
