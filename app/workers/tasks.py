"""What workers do. The server makes these objects but never calls them, so each imports the heavy parts itself."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.scratch import own_prefix
from app.store.models import NewModel
from app.workers.messages import Progress, ignore_progress
from core.model import Model
from core.options import ReadOptions, TrainOptions
from core.prediction import Asked

if TYPE_CHECKING:
    from core.tables import File, Limits

READING_SHARE = 0.3  # of a training's progress bar


@dataclass(frozen=True)
class Upload:
    """A received file, alone in a temporary folder."""

    path: Path
    filename: str
    sha256: str
    max_bytes: int
    max_columns: int

    @property
    def file(self) -> "File":
        from core.tables import File

        return File(self.path, self.filename, self.sha256)

    @property
    def limits(self) -> "Limits":
        from core.tables import Limits

        return Limits(self.max_bytes, self.max_columns)


@dataclass(frozen=True)
class _OnUpload:
    upload: Upload

    @property
    def folder(self) -> Path:
        return self.upload.path.parent


@dataclass(frozen=True)
class Train(_OnUpload):
    options: TrainOptions

    def __call__(self, progress: Progress) -> NewModel:
        from core.tables import read_table
        from core.train import train

        reading, fitting = _share(progress, 0, READING_SHARE), _share(progress, READING_SHARE, 0.99)
        table = read_table(self.upload.file, self.options, limits=self.upload.limits, progress=reading)
        trained = train(table, self.options, fitting)
        return NewModel.of(trained.model, trained.sample)


@dataclass(frozen=True)
class Inspect(_OnUpload):
    options: ReadOptions

    def __call__(self, progress: Progress) -> str:
        from core.tables import inspect

        return inspect(self.upload.file, self.options, limits=self.upload.limits).model_dump_json()


@dataclass(frozen=True)
class Evaluate(_OnUpload):
    options: ReadOptions
    model_file: bytes

    def __call__(self, progress: Progress) -> str:
        from core.evaluate import evaluate
        from core.tables import read_table

        model = Model.read(self.model_file)
        table = read_table(self.upload.file, self.options, limits=self.upload.limits, known=model.labelled_inputs)
        return evaluate(model, table).model_dump_json()


@dataclass(frozen=True)
class Score(_OnUpload):
    options: ReadOptions
    model_file: bytes
    keep: list[str] | None
    asked: Asked

    def __call__(self, progress: Progress) -> Path:
        from core.tables import score_file

        model, upload, out = Model.read(self.model_file), self.upload, self.folder / "scored.csv"
        score_file(model, upload.file, self.options, out, keep=self.keep, asked=self.asked, limits=upload.limits)
        return out


def _share(progress: Progress, start: float, end: float) -> Progress:
    return lambda stage, fraction: progress(stage, start + (end - start) * fraction)


def rehearse() -> None:
    """Train on a few rows, so that the first real request finds every import and lazy table ready."""
    with tempfile.TemporaryDirectory(prefix=own_prefix()) as folder:
        path = Path(folder, "rehearsal.csv")
        path.write_text("x,y\n" + "".join(f"{row / 4},{row * row % 31 / 2}\n" for row in range(30)))
        Train(Upload(path, path.name, "", max_bytes=2**20, max_columns=2), TrainOptions())(ignore_progress)
