"""What workers do. The server makes these objects but never calls them, so each imports the heavy parts itself."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app.json_text import parse_json
from app.scratch import own_prefix
from app.settings import BodyLimit
from app.store.models import NewModel
from app.workers.origins import InSource, Upload, Workspace
from fitline.errors import InvalidModel, UnreadableValue
from fitline.model.evaluation import EvaluateOptions
from fitline.model.file import Model
from fitline.model.prediction import PredictOptions
from fitline.model.retraining import RetrainOptions
from fitline.model.scored import ScoredFile
from fitline.options import ReadOptions, TrainOptions
from fitline.workflows.progress import READING_SHARE, Progress, between, ignore_progress

TRAINED_SHARE = 0.99  # of a job's progress bar, which is full once the model is stored


@dataclass(frozen=True)
class Train:
    origin: Upload | InSource
    options: TrainOptions

    @property
    def folder(self) -> Path:
        return self.origin.workspace.folder

    def __call__(self, progress: Progress) -> NewModel:
        from fitline.workflows.train import train

        with self.origin.open(self.options, between(0, READING_SHARE, progress)) as table:
            trained = train(table, self.options, between(READING_SHARE, TRAINED_SHARE, progress))
        return NewModel.of(trained.model, trained.sample)


@dataclass(frozen=True)
class Retrain:
    origin: Upload | InSource
    options: RetrainOptions
    model_file: bytes
    name: str | None  # by which the model was called

    @property
    def folder(self) -> Path:
        return self.origin.workspace.folder

    def __call__(self, progress: Progress) -> NewModel:
        from fitline.workflows.retrain import retrain

        previous = Model.read(self.model_file)
        progress = between(0, TRAINED_SHARE, progress)
        model, sample, promotion = retrain(previous, self.origin.open, self.options, progress)
        return NewModel.of(model, sample, promotion and promotion.model_copy(update={"name": self.name}))


@dataclass(frozen=True)
class _OnUpload:
    upload: Upload

    @property
    def folder(self) -> Path:
        return self.upload.workspace.folder


@dataclass(frozen=True)
class Inspect(_OnUpload):
    options: ReadOptions

    def __call__(self, progress: Progress) -> str:
        from fitline.workflows.inspect import inspect

        workspace = self.upload.workspace
        inspection = inspect(self.upload.file, self.options, limits=workspace.limits, executor=workspace.executor)
        return inspection.model_dump_json()


@dataclass(frozen=True)
class Evaluate(_OnUpload):
    options: EvaluateOptions
    model_file: bytes
    against_file: bytes | None

    def __call__(self, progress: Progress) -> str:
        from fitline.workflows.evaluate import read_and_evaluate

        model = Model.read(self.model_file)
        against = Model.read(self.against_file) if self.against_file else None
        workspace = self.upload.workspace
        evaluation = read_and_evaluate(
            model, self.upload.file, self.options, against, limits=workspace.limits, executor=workspace.executor
        )
        return evaluation.model_dump_json()


@dataclass(frozen=True)
class Score(_OnUpload):
    options: ReadOptions
    model_file: bytes
    keep: list[str] | None
    predict_options: PredictOptions
    keep_format: bool = False

    def __call__(self, progress: Progress) -> ScoredFile:
        from fitline.workflows.score import score_file

        model = Model.read(self.model_file)
        out = self.folder / "scored.csv"
        limits = self.upload.workspace.limits
        return score_file(
            model,
            self.upload.file,
            self.options,
            out,
            keep=self.keep,
            asked=self.predict_options,
            limits=limits,
            keep_format=self.keep_format,
        )


@dataclass(frozen=True)
class CheckDrift(_OnUpload):
    options: ReadOptions
    model_file: bytes
    as_report: bool

    def __call__(self, progress: Progress) -> str:
        from fitline.workflows.drift import drift

        found = drift(Model.read(self.model_file), self.upload.file, self.options, limits=self.upload.workspace.limits)
        if not self.as_report:
            return found.model_dump_json()
        from fitline.report.drift import drift_report

        return drift_report(found)


@dataclass(frozen=True)
class Import:
    path: Path
    json_limit: BodyLimit  # which only a model file may exceed

    @property
    def folder(self) -> Path:
        return self.path.parent

    def __call__(self, progress: Progress) -> NewModel:
        content = self.path.read_bytes()
        may_be_model = b'"format_version"' in content
        if len(content) > self.json_limit.max_bytes and not may_be_model:
            raise self.json_limit.exceeded()
        try:
            return NewModel.of(Model.read(content))
        except InvalidModel:
            with suppress(UnreadableValue):
                parse_json(content)  # what is not JSON at all is a malformed body
            raise


def rehearse() -> None:
    """Train on a few rows, so that the first real request finds every import and lazy table ready."""
    with tempfile.TemporaryDirectory(prefix=own_prefix()) as folder:
        path = Path(folder, "rehearsal.csv")
        path.write_text("x,y\n" + "".join(f"{row / 4},{row * row % 31 / 2}\n" for row in range(30)))
        workspace = Workspace(Path(folder), max_bytes=2**20, max_columns=2, memory_bytes=2**30)
        Train(Upload(workspace, path, path.name, ""), TrainOptions())(ignore_progress)
