"""Reading a file only to show how it was understood."""

import math

from fitline.data.cells import write_date
from fitline.data.rows import Rows
from fitline.data.table import Column, Profile, Table
from fitline.executors.blocks import Executor
from fitline.model.inspection import InspectedColumn, InspectedRows, Inspection
from fitline.notices import Notice
from fitline.options import ReadOptions
from fitline.read.columns.missing_codes import blanked_notice
from fitline.read.grid import DEFAULT_LIMITS, Limits
from fitline.read.pipeline import DEFAULT_OPTIONS, THREADS
from fitline.workflows.progress import Progress, ignore_progress
from fitline.workflows.reading import Readable, read

PREVIEW_ROWS = 10


def inspect(
    data: Readable,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    limits: Limits = DEFAULT_LIMITS,
    executor: Executor = THREADS,
    progress: Progress = ignore_progress,
) -> Inspection:
    table = read(data, options, limits=limits, executor=executor, progress=progress)
    return Inspection(
        source=table.source,
        rows=InspectedRows(read=table.rows, used=table.rows),
        columns=[_describe(profile, table.rows) for profile in table.profiles],
        preview=_preview(table),
        notices=table.notices + [notice for profile in table.profiles for notice in _notices(profile)],
    )


def _describe(profile: Profile, rows: int) -> InspectedColumn:
    fields = profile.column.model_dump(include={"name", "type", "unit", "date_format", "zone"})
    return InspectedColumn(
        **fields, missing=profile.missing, identifier=profile.identifier, nearly_empty=profile.is_nearly_empty(rows)
    )


def _notices(profile: Profile) -> list[Notice]:
    """What training would say of the column, or refuse it for, if it were used."""
    name = profile.column.name
    notices = list(profile.notices)
    if error := profile.ambiguity:
        notices.append(Notice(code=error.code, message=error.detail, column=name, line=error.line, fixes=error.fixes))
    if profile.has_missing_codes:
        notices.append(blanked_notice(profile.column))
    return notices


def _preview(table: Table) -> list[dict[str, float | str | None]]:
    preview: list[dict[str, float | str | None]] = []
    for index in range(len(table.blocks)):
        rows = table.blocks[index]
        for row in range(min(len(rows), PREVIEW_ROWS - len(preview))):
            preview.append({profile.column.name: _cell(rows, row, profile.column) for profile in table.profiles})
        if len(preview) == PREVIEW_ROWS:
            break
    return preview


def _cell(rows: Rows, row: int, column: Column) -> float | str | None:
    if labels := rows.labels.get(column.name):
        code = labels.codes[row]
        return labels.values[code] if code >= 0 else None
    value = float(rows.number(column.name)[row])
    if math.isnan(value):
        return None
    return write_date(value) if column.type == "date" else value
