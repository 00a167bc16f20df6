"""Predictions as a DataFrame, the same whether they were made here or by a server."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from fitline.api.inputs import Records
from fitline.api.wording import Wording
from fitline.arrays import Vector
from fitline.data.cells import read_label
from fitline.data.names import title_of
from fitline.data.rows import Labels
from fitline.features.target import Label
from fitline.model.prediction import Prediction, PredictOptions
from fitline.notices import RowNotice
from fitline.read.strings import is_text
from fitline.workflows.answer_columns import answer_titles, joined

JsonRows: TypeAlias = list[dict[str, Any]]
Reply: TypeAlias = Mapping[str, Any]  # of `/predict`

_TEXT = pd.StringDtype(na_value=np.nan)
_ROWS_A_CALL = 100  # a reply lists no more of the rows that a notice is about


def answer_frame(
    classes: Sequence[Label] | None, asked: PredictOptions, columns: list[pa.Array], index: "pd.Index[Any] | None"
) -> pd.DataFrame:
    """`columns` are those of a scored file. A predicted class gets back the type that it had in training."""
    predictions, *others = columns
    first: Vector | ExtensionArray
    if classes:
        places = pc.index_in(predictions, pa.array([read_label(label) for label in classes]))
        first = pd.Index(classes).array.take(places.to_numpy())
    else:
        first = _writable(predictions)
    arrays = [first, *(pd.array(column, dtype=_TEXT) if is_text(column) else _writable(column) for column in others)]
    return pd.DataFrame(dict(zip(answer_titles(classes, asked), arrays, strict=True)), index, copy=False)


def _writable(numbers: pa.Array) -> Vector:
    """Arrow lends its memory only to be read, and the caller may well round the answers in place."""
    vector: Vector = numbers.to_numpy(zero_copy_only=False, writable=True)
    return vector


def predict_records(records: Records, asked: PredictOptions, call: Callable[[JsonRows], Reply]) -> Prediction:
    """The answers for a list of dicts, by a `call` that does what `/predict` does."""
    parts = []
    for start in range(0, max(len(records), 1), _ROWS_A_CALL):  # no rows are one call too
        rows = [_json_row(record) for record in records[start : start + _ROWS_A_CALL]]
        with Wording(pd.RangeIndex(len(records)), first_row=-start).errors():
            parts.append(_from_reply(call(rows), len(rows), asked))
    return joined(parts)


def _json_row(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {title_of(name): json_cell(cell) for name, cell in record.items()}


def json_cell(cell: Any) -> Any:
    """A cell of `DataFrame.to_dict`, or of a database's row, as `/predict` takes it."""
    if type(cell) in (str, int, bool):
        return cell
    if isinstance(cell, float | np.floating | Decimal):
        return _json_number(float(cell))
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    if isinstance(cell, pd.Period):
        return str(cell.start_time).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        return _json_bytes(cell)
    if isinstance(cell, timedelta | np.timedelta64):
        return pd.Timedelta(cell) / pd.Timedelta(hours=1)
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, np.integer | np.bool_):
        return cell.item()
    return cell if isinstance(cell, list | dict) else str(cell)


def _json_bytes(cell: bytes) -> str:
    """As in a table: the text, or if they are none, their hexadecimal digits."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.hex()


def _json_number(number: float) -> float | str | None:
    """JSON has no infinity. As text it is refused by name, where null would pass for a gap."""
    if math.isnan(number):
        return None
    return str(number) if math.isinf(number) else number


def _from_reply(reply: Reply, count: int, asked: PredictOptions) -> Prediction:
    prediction = Prediction([_row_notice(notice, count) for notice in reply["notices"] if notice.get("column")])
    if classes := reply.get("classes"):
        prediction.choices = np.array([classes.index(label) for label in reply["predictions"]], np.intp)
        prediction.probabilities = np.asarray(reply["probabilities"], float).reshape(count, len(classes))
    else:
        prediction.values = np.asarray(reply["predictions"], float)
    if "intervals" in reply:
        prediction.intervals = np.asarray(reply["intervals"], float).reshape(count, 2)
    if asked.reasons:
        prediction.reasons = [_reason(reply["reasons"], rank) for rank in range(asked.reasons)]
    return prediction


def _reason(reasons_by_row: list[list[str]], rank: int) -> Labels:
    names = [reasons[rank] if rank < len(reasons) else "" for reasons in reasons_by_row]
    return Labels(np.arange(len(names), dtype=np.int32), names)


def _row_notice(notice: Reply, count: int) -> RowNotice:
    rows = np.zeros(count, bool)
    rows[notice["rows"]] = True
    return RowNotice(code=notice["code"], column=notice["column"], rows=rows, message=notice["message"])
