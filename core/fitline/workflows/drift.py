"""Comparing a table with a model's training rows. Only counts are kept, so a table of any length fits in memory."""

from fitline.assess.drift import DriftCheck
from fitline.model.drift import Drift
from fitline.model.file import Model
from fitline.options import ReadOptions
from fitline.read.grid import DEFAULT_LIMITS, Limits
from fitline.read.layout.body import Purpose, rows_to_score
from fitline.workflows.model_rows import ModelRows
from fitline.workflows.progress import Progress, ignore_progress
from fitline.workflows.reading import Readable, open_cells


def drift(
    model: Model,
    data: Readable,
    options: ReadOptions,
    *,
    limits: Limits = DEFAULT_LIMITS,
    progress: Progress = ignore_progress,
) -> Drift:
    """The rows are those that scoring would answer, and need no target."""
    check = DriftCheck(model)
    grid = open_cells(data, options, limits, Purpose(model.inputs, rows_to_score))
    counts = ModelRows(model, model.inputs, grid, options, progress).total(check.count)
    return check.judge(counts)
