"""How long work says how far it has come."""

from collections.abc import Callable
from typing import TypeAlias

# Called often with a stage's name and the fraction done, from 0 to 1. It may raise to cancel the work.
Progress: TypeAlias = Callable[[str, float], None]

READING_SHARE = 0.3  # of the way from a file to a model


def ignore_progress(stage: str, fraction: float) -> None:
    """For a caller who does not watch."""


def between(start: float, end: float, progress: Progress) -> Progress:
    """The progress of a step that takes the whole work from the fraction `start` to the fraction `end`."""
    return lambda stage, fraction: progress(stage, start + (end - start) * fraction)
