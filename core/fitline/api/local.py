"""Training and predicting in this process, with no server."""

from typing import Any, Unpack

import pandas as pd
import pyarrow as pa

from fitline.api.answers import JsonRows, Reply
from fitline.api.drift import Drift
from fitline.api.files import PathLike, as_path
from fitline.api.frame_shortcuts import predict_directly
from fitline.api.inputs import Data, Input
from fitline.api.keywords import ReadKeywords, TrainKeywords, checked, documenting
from fitline.api.model import Model
from fitline.api.wording import Wording
from fitline.model.answers import answer
from fitline.model.effect_pages import EffectPoints, effect_page
from fitline.model.evaluation import EvaluateOptions, Evaluation
from fitline.model.file import Model as ModelFile
from fitline.model.inspection import Inspection
from fitline.model.prediction import PredictOptions
from fitline.model.results import Coefficient, Findings
from fitline.model.retraining import RetrainOptions
from fitline.model.sample import Sample
from fitline.options import ReadOptions, TrainOptions
from fitline.sql.options import SqlOptions
from fitline.workflows import inspect as inspecting
from fitline.workflows.answer_columns import answer_columns
from fitline.workflows.progress import Progress, ignore_progress
from fitline.workflows.score import columns_read, score


@documenting(TrainOptions)
def train(data: Data, *, progress: Progress | None = None, **options: Unpack[TrainKeywords]) -> Model:
    """Fit a model to a file, a DataFrame or an Arrow table. With no options, it predicts the last column.

    `progress(stage, fraction)` is called often, and may raise to cancel. A refusal is a `fitline.Error`.
    """
    from fitline.api.training import train_on  # a program that only predicts loads no solver

    asked = checked(TrainOptions, options)
    given = Input.of(data)
    with given.reworded_errors():
        model, sample = train_on(given.readable, given.with_own_types(asked), progress or ignore_progress)
    return _just_trained(given, model, sample)


def load(path: PathLike) -> Model:
    """A model from the file that `Model.save`, `fitline train` or `GET /models/{id}/file` wrote."""
    return LocalModel.read(as_path(path).read_bytes())


@documenting(ReadOptions)
def inspect(data: Data, **options: Unpack[ReadKeywords]) -> Inspection:
    """How the data would be read: its columns and their types, ten rows, and anything that is ambiguous."""
    reading = checked(ReadOptions, options)
    given = Input.of(data)
    with given.reworded_errors():
        inspection = inspecting.inspect(given.readable, given.with_own_types(reading))
    return inspection.model_copy(update={"notices": given.reworded(inspection.notices)})


def _just_trained(given: Input, model: ModelFile, sample: Sample) -> "LocalModel":
    return LocalModel(model.model_copy(update={"notices": given.reworded(model.notices)}), sample)


class LocalModel(Model):
    """A model in this process. One that was trained here has a `sample` of its rows, for the charts that need rows."""

    def __init__(self, file: ModelFile, sample: Sample | None) -> None:
        self.file = file
        self._sample = sample

    @staticmethod
    def read(content: bytes, sample: Sample | None = None) -> "LocalModel":
        return LocalModel(ModelFile.read(content), sample)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's file, which later releases can read, and not its inner objects."""
        return LocalModel.read, (self.file.dump(), self._sample)

    @property
    def _findings(self) -> Findings:
        return self.file

    @property
    def _file(self) -> ModelFile:
        return self.file

    @property
    def _view(self) -> bytes:
        return self.file.view(sampled=self._sample is not None)

    def _all_coefficients(self) -> list[Coefficient]:
        return self.file.coefficient_page(0, self.file.coefficient_count)

    def _effect_points(self, columns: list[str]) -> EffectPoints:
        return effect_page(self.file, 0, 1, only=columns)["effects"][0]

    def _html(self) -> str:
        from fitline.report.documents import report  # matplotlib is slow to load

        return report(self.file, self._sample, fragment=False)

    def _sql(self, options: SqlOptions) -> str:
        from fitline.sql.query import write_sql  # sqlglot is slow to load

        return write_sql(self.file, options)

    def _answer_data(self, data: Data, reading: ReadOptions, asked: PredictOptions) -> list[pa.Array]:
        # Reading options may name any column, and change what any cell means.
        if isinstance(data, pd.DataFrame) and not reading.model_fields_set:
            with Wording(data.index, first_row=1).errors():
                prediction = predict_directly(self.file, data, asked)
            if prediction is not None:
                return answer_columns(self.classes, prediction)
            data = self._without_unread_columns(data, asked)
        return super()._answer_data(data, reading, asked)

    def _without_unread_columns(self, frame: pd.DataFrame, asked: PredictOptions) -> pd.DataFrame:
        """Converting a column of objects takes longer than predicting."""
        wanted = {column.name for column in columns_read(self.file, asked)}
        labels = frame.columns.tolist()
        if len(labels) == len(wanted) or not wanted.issubset(labels):  # a name may be spelt another way
            return frame
        return frame.iloc[:, [place for place, label in enumerate(labels) if label in wanted]]

    def _answer_rows(self, rows: JsonRows, asked: PredictOptions) -> Reply:
        return answer(self.file, rows, asked)

    def _answer_table(self, given: Input, reading: ReadOptions, asked: PredictOptions) -> list[pa.Array]:
        return answer_columns(self.classes, score(self.file, given.readable, reading, asked))

    def _retrain(self, data: Data, asked: RetrainOptions, progress: Progress) -> Model:
        from fitline.api.training import retrain_on

        given = Input.of(data)
        with given.reworded_errors():
            retrained = retrain_on(self.file, given.readable, given.with_own_types(asked), progress)
        model = _just_trained(given, retrained.model, retrained.sample)
        model.promotion = retrained.promotion
        return model

    def _evaluate(self, given: Input, asked: EvaluateOptions, against: Model | None) -> Evaluation:
        from fitline.workflows.evaluate import read_and_evaluate

        return read_and_evaluate(self.file, given.readable, asked, against._file if against else None)

    def _drift(self, given: Input, reading: ReadOptions) -> Drift:
        from fitline.workflows.drift import drift

        return Drift(**vars(drift(self.file, given.readable, reading)))
