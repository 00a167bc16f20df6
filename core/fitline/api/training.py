"""Training in this process, for Python's callers and the command line alike. It needs no pandas."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from fitline.api.files import with_hash
from fitline.data.table import Column, Table
from fitline.model.file import Model
from fitline.model.retraining import RetrainOptions
from fitline.model.sample import Sample
from fitline.options import TrainOptions
from fitline.read.grid import File
from fitline.workflows.progress import READING_SHARE, Progress, between
from fitline.workflows.reading import Readable, read
from fitline.workflows.retrain import Retrained, retrain
from fitline.workflows.train import train


def train_on(data: Readable, options: TrainOptions, progress: Progress) -> tuple[Model, Sample]:
    with _open_table(data, options, between(0, READING_SHARE, progress), known=()) as table:
        model, sample = train(table, options, between(READING_SHARE, 1, progress))
    return model.stamped(), sample


def retrain_on(previous: Model, data: Readable, asked: RetrainOptions, progress: Progress) -> Retrained:
    retrained = retrain(previous, partial(_open_table, data), asked, progress)
    return retrained._replace(model=retrained.model.stamped())


@contextmanager
def _open_table(data: Readable, options: TrainOptions, progress: Progress, known: Sequence[Column]) -> Iterator[Table]:
    """A file is hashed while it is read, since hashing can use only one core."""
    with ThreadPoolExecutor(1) as thread:
        hashed = thread.submit(with_hash, data) if isinstance(data, File) else None
        table = read(data, options, known=known, progress=progress)
    if hashed:
        table.source = table.source.model_copy(update={"sha256": hashed.result().sha256})
    yield table
