"""What passes between the server and a worker, as pickles over the worker's standard input and output."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Generic, Protocol, TypeVar

from fitline.errors import FitlineError
from fitline.workflows.progress import Progress

T_co = TypeVar("T_co", covariant=True)


class Task(Protocol[T_co]):
    @property
    def folder(self) -> Path | None:
        """Where its temporary files go. The server removes it, so a killed worker leaves nothing."""

    def __call__(self, progress: Progress) -> T_co: ...


@dataclass(frozen=True)
class Step:
    """How far the task has come."""

    stage: str
    fraction: float


@dataclass(frozen=True)
class Done(Generic[T_co]):
    result: T_co


def send(pipe: IO[bytes], message: "Task[object] | Step | Done[object] | FitlineError") -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()
