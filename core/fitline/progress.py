"""How long work says how far it has come."""

from collections.abc import Callable
from typing import TypeAlias

# Called often with a stage's name and the fraction done, from 0 to 1. It may raise to cancel the work.
Progress: TypeAlias = Callable[[str, float], None]


def ignore_progress(stage: str, fraction: float) -> None:
    """For a caller who does not watch."""
