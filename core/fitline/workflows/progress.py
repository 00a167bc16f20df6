"""How a workflow shares its progress among its steps."""

from fitline.progress import Progress, ignore_progress

__all__ = ["READING_SHARE", "Progress", "between", "ignore_progress"]

READING_SHARE = 0.3  # of the way from a file to a model


def between(start: float, end: float, progress: Progress) -> Progress:
    """The progress of a step that takes the whole work from the fraction `start` to the fraction `end`."""
    return lambda stage, fraction: progress(stage, start + (end - start) * fraction)
