"""`fitline inspect`."""

from argparse import ArgumentParser, Namespace

from app.commands import flags, terminal
from app.commands.paths import table_file
from fitline.api.files import named_file, with_hash
from fitline.api.keywords import checked
from fitline.data.cells import read_label
from fitline.model.inspection import InspectedColumn, Inspection
from fitline.notices import counted
from fitline.options import ReadOptions
from fitline.report.words import shorten
from fitline.workflows.inspect import inspect

_CELLS_SHOWN = 3
_LONGEST_CELL = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.epilog = "Example: fitline inspect sales.xlsx --sheet 2"
    flags.add_file(parser)
    flags.add_json(parser, "/inspect")
    flags.add_reading_options(parser)


def run(arguments: Namespace) -> None:
    reading = checked(ReadOptions, flags.given_options(arguments, ReadOptions.model_fields))
    with table_file(arguments.file) as path, terminal.progress_bar() as progress:
        inspection = inspect(with_hash(named_file(path)), reading, progress=progress)

    if arguments.json:
        terminal.show_json(inspection.model_dump_json().encode())
        return
    terminal.show(_overview(inspection), _column_table(inspection), terminal.notice_list(inspection.notices))


def _overview(inspection: Inspection) -> str:
    size = f"{counted(inspection.rows.read, 'row')} and {counted(len(inspection.columns), 'column')}"
    found = inspection.source.model_dump(exclude={"filename", "sha256"}, exclude_none=True)
    facts = ", ".join(f"{name.replace('_', ' ')} {value!r}" for name, value in found.items())
    return terminal.paragraph(f"{size}: {facts}")


def _column_table(inspection: Inspection) -> str:
    rows = [["Column", "Type", "Gaps", "First cells, as read"]]
    for column in inspection.columns:
        cells = [read_label(row[column.name]) or "(gap)" for row in inspection.preview[:_CELLS_SHOWN]]
        first_cells = " | ".join(shorten(cell, _LONGEST_CELL) for cell in cells)
        rows.append([column.name, _type(column), f"{column.missing:,}", first_cells])
    return terminal.table(rows, left=len(rows[0]))


def _type(column: InspectedColumn) -> str:
    details = [column.unit, column.date_format, column.zone, "identifier" if column.identifier else None]
    known = ", ".join(filter(None, details))
    return f"{column.type} ({known})" if known else column.type
