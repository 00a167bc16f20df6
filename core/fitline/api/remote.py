"""A model that stays on its server."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fitline.api.answers import JsonRows, Reply
from fitline.api.connection import Connection, parsed
from fitline.api.drift import Drift
from fitline.api.inputs import Data, Input
from fitline.api.jobs import run_job
from fitline.api.local import LocalModel
from fitline.api.model import Model
from fitline.data.cells import read_label
from fitline.errors import FitlineError, InvalidOption
from fitline.features.target import Label
from fitline.model.effect_pages import EffectPage, EffectPoints
from fitline.model.evaluation import EvaluateOptions, Evaluation
from fitline.model.file import Model as ModelFile
from fitline.model.prediction import PredictOptions
from fitline.model.results import Coefficient, Findings, ModelView
from fitline.model.retraining import Promotion, RetrainOptions
from fitline.options import ReadOptions, TrainOptions
from fitline.progress import Progress
from fitline.sql.options import SqlOptions
from fitline.workflows.answer_columns import answer_titles, reason_titles
from fitline.workflows.csv_output import defused, restored

_PAGE_SIZE = 10_000  # the most coefficients that the server sends at once


class RemoteModel(Model):
    """Predicting needs only its id and classes, which the predict key may learn. The rest is fetched when asked for."""

    def __init__(self, connection: Connection, reference: str, name: str | None = None) -> None:
        reply = connection.call("POST", "/predict", json={"model_id": reference, "rows": []}).json()
        self._connection = connection
        self._id: str = reply["model_id"]
        self._classes: list[Label] | None = reply.get("classes")
        self._path = f"/models/{self._id}"
        self._name = name if reference == self._id else reference  # the one that a promotion would move

    @property
    def id(self) -> str:
        return self._id

    @property
    def classes(self) -> list[Label] | None:
        return self._classes and list(self._classes)

    def reword_notices(self, trained_on: Input) -> None:
        """The server saw a file, and speaks of its lines."""
        self._findings = self._findings.model_copy(update={"notices": trained_on.reworded(self._findings.notices)})

    def __repr__(self) -> str:
        return f"<fitline.Model {self._id} at {self._connection.url}>"

    def _repr_html_(self) -> str | None:
        """A notebook shows the repr instead if the key may only predict."""
        try:
            return super()._repr_html_()
        except FitlineError:
            return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model itself, and never the key."""
        return LocalModel(self._file, None).__reduce__()

    @cached_property
    def _findings(self) -> Findings:
        return parsed(ModelView, self._view)

    @cached_property
    def _file(self) -> ModelFile:
        return ModelFile.read(self._connection.call("GET", f"{self._path}/file").content)

    @cached_property
    def _view(self) -> bytes:
        return self._connection.call("GET", self._path).content

    def _all_coefficients(self) -> list[Coefficient]:
        rows: list[Coefficient] = []
        offset = 0
        while offset is not None:
            query = {"offset": offset, "limit": _PAGE_SIZE}
            page = self._connection.call("GET", f"{self._path}/coefficients", params=query).json()
            rows += page["coefficients"]
            offset = page["next"]
        return rows

    def _effect_points(self, columns: list[str]) -> EffectPoints:
        page: EffectPage = self._connection.call("GET", f"{self._path}/effects", params={"column": columns}).json()
        return page["effects"][0]

    def _html(self) -> str:
        return self._connection.call("GET", f"{self._path}/report").text

    def _sql(self, options: SqlOptions) -> str:
        return self._connection.call("GET", f"{self._path}/sql", params=options.model_dump(exclude_none=True)).text

    def _answer_rows(self, rows: JsonRows, asked: PredictOptions) -> Reply:
        body = {"model_id": self._id, "rows": rows, **asked.model_dump(exclude_unset=True)}
        return dict(self._connection.call("POST", "/predict", json=body).json())

    def _answer_table(self, given: Input, reading: ReadOptions, asked: PredictOptions) -> list[pa.Array]:
        wanted = asked.model_dump(exclude_unset=True)
        response = self._connection.upload(f"{self._path}/predict", given, reading, keep=[], **wanted)
        columns = _read_answers(response.content, self._classes, asked)
        if self._classes:
            columns[0] = _as_labelled(columns[0], self._classes)
        return columns

    def _retrain(self, data: Data, asked: RetrainOptions, progress: Progress) -> Model:
        route = f"{self._path}/retrain"
        if asked.promote == "never" or self._name is None:
            return train_remotely(self._connection, route, data, asked, progress, {})
        if RemoteModel(self._connection, self._name).id != self._id:
            raise InvalidOption(f"The name '{self._name}' has left this model. Use client.retrain('{self._name}', …).")
        route = f"/models/{quote(self._name, safe='')}/retrain"
        return train_remotely(self._connection, route, data, asked, progress, {})

    def _evaluate(self, given: Input, asked: EvaluateOptions, against: Model | None) -> Evaluation:
        if against and not against.id:
            raise InvalidOption("against must be a model on the same server. Store it there with client.upload.")
        response = self._connection.upload(f"{self._path}/evaluate", given, asked, against=against and against.id)
        return parsed(Evaluation, response.content)

    def _drift(self, given: Input, reading: ReadOptions) -> Drift:
        return parsed(Drift, self._connection.upload(f"{self._path}/drift", given, reading).content)


def train_remotely(
    connection: Connection,
    route: str,
    data: Data | None,
    options: TrainOptions,
    progress: Progress,
    fields: Mapping[str, str | None],
) -> RemoteModel:
    """The model that `route` trains. `fields` are those of its form that are no options."""
    given = None if data is None else Input.of(data)
    job = run_job(connection, route, given, options, progress, **fields)
    promotion = Promotion.model_validate(job["promotion"], extra="ignore") if job.get("promotion") else None
    name = fields.get("name")
    if promotion:
        name = promotion.name if promotion.promoted else None
    model = RemoteModel(connection, job["model_id"], name)
    model.promotion = promotion
    if given:
        model.reword_notices(given)
    return model


def _read_answers(content: bytes, classes: list[Label] | None, asked: PredictOptions) -> list[pa.Array]:
    """The columns of a scored file that echoes no input. Its numbers have every digit, so nothing is lost."""
    types = dict.fromkeys(answer_titles(classes, asked), pa.float64())
    reasons = reason_titles(asked)
    types |= dict.fromkeys([*reasons, "notices"], pa.string())
    if classes:
        types["prediction"] = pa.string()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=list(types), skip_rows_after_names=1),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types),
    )
    columns = {title: table[title].combine_chunks() for title in types}
    return [restored(cells) if title in reasons else cells for title, cells in columns.items()]


def _as_labelled(cells: pa.Array, classes: list[Label]) -> pa.Array:
    """Without the apostrophe that keeps a spreadsheet from running a label such as `=high`."""
    labels = pa.array([read_label(label) for label in classes])
    return labels.take(pc.index_in(cells, defused(labels)))
