"""A trained model as Python's callers see it, wherever it lives."""

import json
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Literal, Unpack, cast

import pandas as pd
import pyarrow as pa

from fitline.api.answers import JsonRows, Reply, answer_frame, predict_records
from fitline.api.drift import Drift
from fitline.api.effects import effect_frame
from fitline.api.files import PathLike, as_path, replacing, with_hash
from fitline.api.inputs import Data, Input, Records, is_records
from fitline.api.keywords import (
    EvaluateKeywords,
    PredictKeywords,
    ReadKeywords,
    RetrainKeywords,
    checked,
    checked_for_predicting,
)
from fitline.api.notebooks import framed
from fitline.errors import InvalidOption
from fitline.families import FamilyName
from fitline.features.target import Label
from fitline.model.effect_pages import EffectPoints
from fitline.model.evaluation import EvaluateOptions, Evaluation
from fitline.model.file import Model as ModelFile
from fitline.model.prediction import PredictOptions
from fitline.model.results import Coefficient, ColumnTest, Effect, Findings, Metrics
from fitline.model.retraining import Promotion, RetrainOptions
from fitline.notices import Notice, counted
from fitline.options import ReadOptions
from fitline.progress import Progress, ignore_progress
from fitline.read.grid import File
from fitline.sql.options import DEFAULT_DIALECT, DEFAULT_TABLE, DialectName, SqlOptions
from fitline.workflows.answer_columns import answer_columns

_LONGEST_EQUATION = 120  # in a repr


class Model(ABC):
    """A trained model, from `fitline.train`, `fitline.load` or a `fitline.Client`. It never changes.

    Two models are equal if they are the same function of the same columns, whenever and wherever they were trained.
    """

    promotion: Promotion | None = None  # the verdict, on what `retrain(promote="unless_worse")` gave

    @property
    def id(self) -> str:
        """What a server knows it by. Empty for a model that no server has stored."""
        return self._findings.id

    @property
    def previous(self) -> str | None:
        """The id of the model that it was retrained from, if a server had stored that one."""
        return self._findings.previous

    @property
    def family(self) -> FamilyName:
        """The kind of regression, such as `linear` or `logistic`."""
        return self._findings.family

    @property
    def shape(self) -> Literal["straight", "curved"]:
        """`curved` if `shape="auto"` did better than straight lines."""
        return self._findings.shape

    @property
    def target(self) -> str:
        """What it predicts."""
        return self._findings.target

    @property
    def features(self) -> list[str]:
        """The columns that it predicts from."""
        return [column.name for column in self._findings.columns if column.role == "feature"]

    @property
    def classes(self) -> list[Label] | None:
        """The classes, sorted. None for a model of a number."""
        return self._findings.classes and list(self._findings.classes)

    @property
    def equation(self) -> str:
        """The fit as text, cut short if it is long."""
        return self._findings.equation

    @property
    def metrics(self) -> Metrics:
        """Scores on the training rows (`train`), on held-out rows (`validation`), and of a guess (`baseline`)."""
        return self._findings.metrics.model_copy(deep=True)

    @property
    def notices(self) -> list[Notice]:
        """What was decided for you, and what deserves a look."""
        return list(self._findings.notices)

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each term: its estimate, standard error, p-value and 95% interval. What is undefined is NaN."""
        table = pd.DataFrame(self._all_coefficients())
        return table.astype({name: float for name in table if name not in ("term", "class")})

    @property
    def effects(self) -> pd.DataFrame:
        """A row for each column and each pair, the strongest first: `columns`, `importance` and how far to trust it."""
        rows = [effect | {"columns": tuple(effect["columns"])} for effect in self._findings.effects]
        return pd.DataFrame(rows, columns=list(Effect.__annotations__))

    def effect(self, column: str, other: str | None = None, /) -> pd.DataFrame:
        """What a column, or a pair, adds to the linear predictor: `effect`, with `low` and `high` for its 95% band.

        The index holds the columns' values. `"day (weekday)"`, `(month)`, `(hour)` or `(trend)` gives a part of a date.
        """
        names = [column] if other is None else [column, other]
        return effect_frame(names, self._findings.columns, self._effect_points)

    @property
    def column_tests(self) -> pd.DataFrame:
        """A row for each feature: the test that all its terms are zero. Empty if there are no standard errors."""
        table = pd.DataFrame(self._findings.column_tests, columns=list(ColumnTest.__annotations__))
        return table.astype({"statistic": float, "residual_df": float, "p_value": float})

    def to_dict(self) -> dict[str, Any]:
        """All that `/train` answers with, such as `effects`, `columns`, `fit` and `options`."""
        return dict(json.loads(self._view))

    def predict(self, data: Data, **options: Unpack[PredictKeywords]) -> pd.DataFrame:
        """The answers for `data`, on its index. Columns are matched by name, and others are ignored.

        The result has `prediction`; `probability_<class>` for each class; `lower` and `upper` with an `interval`,
        such as 0.95; and `notices`, which marks rows with a gap, an unseen label or a value beyond the training range.
        `strict=True` refuses such rows instead. `threshold` replaces that of a model of two classes.
        `reasons=3` adds `reason_1` to `reason_3`: the columns that move each row's answer most.
        """
        reading, asked = checked_for_predicting(options)
        # JSON rows need no reading, and so take no reading options.
        if is_records(data) and not (data and reading.model_fields_set):
            columns = self._answer_records(cast(Records, data), asked)
        else:
            columns = self._answer_data(data, reading, asked)
        index = data.index if isinstance(data, pd.DataFrame) else None
        return answer_frame(self.classes, asked, columns, index)

    def evaluate(
        self, data: Data, *, against: "Model | None" = None, **options: Unpack[EvaluateKeywords]
    ) -> Evaluation:
        """Its scores on other rows that have the target: `metrics`, with `baseline`, `rows` and `notices`.

        `by`, a column, adds `groups`. `against`, another model, adds its scores and the paired difference.
        """
        asked = checked(EvaluateOptions, options)
        if not isinstance(against, Model | None):
            raise InvalidOption("against must be a model, from fitline.train, fitline.load or client.model.")
        given = Input.of(data)
        with given.reworded_errors():
            evaluation = self._evaluate(given, asked, against)
        return evaluation.model_copy(update={"notices": given.reworded(evaluation.notices)})

    def drift(self, data: Data, **options: Unpack[ReadKeywords]) -> Drift:
        """Which columns of `data` differ from the training rows, and whether the predictions do. It needs no target."""
        reading = checked(ReadOptions, options)
        given = Input.of(data)
        with given.reworded_errors(first_row=1):
            return self._drift(given, reading)

    def retrain(self, data: Data, *, progress: Progress | None = None, **options: Unpack[RetrainKeywords]) -> "Model":
        """A new model from `data`, with this one's options. Keywords override them, and `reset` lists any to drop.

        With `promote="unless_worse"`, its `promotion` says whether it may take this one's place. On a server the name
        by which this one was found then moves to it.
        """
        return self._retrain(data, checked(RetrainOptions, options), progress or ignore_progress)

    def save(self, path: PathLike) -> None:
        """Write the JSON file that `fitline.load` and `POST /models` take. It holds no training rows."""
        self._refuse_to_overwrite_its_table(path)
        with replacing(path) as draft:
            draft.write_bytes(self._file.dump())

    def report(self, path: PathLike) -> None:
        """Write the model in plain words, with its charts, as one HTML file that needs nothing else."""
        self._refuse_to_overwrite_its_table(path)
        with replacing(path) as draft:
            draft.write_text(self._html(), encoding="utf-8")

    def sql(
        self, dialect: DialectName = DEFAULT_DIALECT, table: str = DEFAULT_TABLE, table_schema: str | None = None
    ) -> str:
        """One SELECT of a table's columns and the answers of `predict`, for `duckdb`, `postgres` or `sqlite`."""
        return self._sql(checked(SqlOptions, {"dialect": dialect, "table": table, "table_schema": table_schema}))

    def __eq__(self, other: object) -> bool:
        return self._function == other._function if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._function)

    def __repr__(self) -> str:
        findings = self._findings
        equation = findings.equation
        if len(equation) > _LONGEST_EQUATION:
            equation = equation[:_LONGEST_EQUATION] + "…"
        facts = [findings.family, counted(findings.rows.used, "row"), counted(len(findings.notices), "notice")]
        return f"<fitline.Model {equation} ({', '.join(facts)})>"

    def _repr_html_(self) -> str | None:
        return framed(self._html())

    @cached_property
    def _function(self) -> str:
        return self._file.predictor.model_dump_json()

    def _refuse_to_overwrite_its_table(self, destination: PathLike) -> None:
        path = as_path(destination)
        source = self._findings.source
        if path.name == source.filename and path.is_file() and with_hash(File(path)).sha256 == source.sha256:
            raise InvalidOption(f"{path} is the table that this model learned from. Choose another name.")

    def _answer_records(self, records: Records, asked: PredictOptions) -> list[pa.Array]:
        prediction = predict_records(records, asked, lambda rows: self._answer_rows(rows, asked))
        return answer_columns(self.classes, prediction)

    def _answer_data(self, data: Data, reading: ReadOptions, asked: PredictOptions) -> list[pa.Array]:
        given = Input.of(data)
        if given.index is not None and given.index.empty:
            return self._answer_records([], asked)
        with given.reworded_errors(first_row=1):
            return self._answer_table(given, reading, asked)

    # What a model in this process and one on a server each do in their own way:

    @property
    @abstractmethod
    def _findings(self) -> Findings: ...

    @property
    @abstractmethod
    def _file(self) -> ModelFile: ...

    @property
    @abstractmethod
    def _view(self) -> bytes:
        """The JSON of `GET /models/{id}`."""

    @abstractmethod
    def _all_coefficients(self) -> list[Coefficient]: ...

    @abstractmethod
    def _effect_points(self, columns: list[str]) -> EffectPoints: ...

    @abstractmethod
    def _html(self) -> str: ...

    @abstractmethod
    def _sql(self, options: SqlOptions) -> str: ...

    @abstractmethod
    def _answer_rows(self, rows: JsonRows, asked: PredictOptions) -> Reply:
        """The reply of `/predict`."""

    @abstractmethod
    def _answer_table(self, given: Input, reading: ReadOptions, asked: PredictOptions) -> list[pa.Array]:
        """The answer columns of a scored file."""

    @abstractmethod
    def _retrain(self, data: Data, asked: RetrainOptions, progress: Progress) -> "Model": ...

    @abstractmethod
    def _evaluate(self, given: Input, asked: EvaluateOptions, against: "Model | None") -> Evaluation: ...

    @abstractmethod
    def _drift(self, given: Input, reading: ReadOptions) -> Drift: ...
