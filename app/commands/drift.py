"""`fitline drift`."""

import sys
from argparse import ArgumentParser, Namespace

from app.commands import flags, terminal
from app.commands.paths import STANDARD_STREAM, optional_output_file, output_name, read_model, table_file
from fitline.api.keywords import checked
from fitline.errors import InvalidOption
from fitline.model.drift import Drift
from fitline.notices import counted
from fitline.options import ReadOptions
from fitline.read.grid import File
from fitline.report import drift_words
from fitline.report.words import number, shorten
from fitline.workflows.drift import drift

DRIFTED = 3  # the exit status, since 1 is a refusal and 2 an unknown flag
_MOST_SHOWN = 30


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [--report HTML] [options]"
    parser.epilog = "Example: fitline drift model.json this-month.csv --report drift.html"
    flags.add_model(parser)
    flags.add_file(parser)
    parser.add_argument("--report", metavar="HTML", type=output_name, help="Also write a report with charts.")
    parser.add_argument("--check", action="store_true", help=f"Exit with {DRIFTED} if anything drifted.")
    flags.add_json(parser, "/models/{id}/drift")
    flags.add_reading_options(parser)


def run(arguments: Namespace) -> None:
    reading = checked(ReadOptions, flags.given_options(arguments, ReadOptions.model_fields))
    prints_report = arguments.report == STANDARD_STREAM
    if prints_report and arguments.json:
        raise InvalidOption("--json and --report - would both be printed. Give the report a file.")
    model = read_model(arguments.model)
    report = optional_output_file(arguments.report, arguments.file, arguments.model)
    with report as out, table_file(arguments.file) as path, terminal.progress_bar() as progress:
        found = drift(model, File(path), reading, progress=progress)
        if out:
            from fitline.report.drift import drift_report  # matplotlib is slow to load

            out.write_text(drift_report(found), encoding="utf-8")

    if arguments.json:
        terminal.show_json(found.model_dump_json().encode())
    elif not prints_report:
        terminal.show(*_summary(found))
    if arguments.check and found.drifted:
        sys.stdout.flush()
        sys.exit(DRIFTED)


def _summary(found: Drift) -> list[str]:
    headline, advice = drift_words.verdict(found)
    columns = drift_words.drifted_first(found)
    shown = [(shorten(column.name, 40), column) for column in columns[:_MOST_SHOWN]]
    rows = [["Column", "Verdict", "PSI", "Mean in training", "Mean now"]]
    for name, shift in [*shown, ("(prediction)", found.prediction)]:
        rows.append(
            [name, drift_words.status(shift), f"{shift.psi:.2f}", number(shift.training_mean), number(shift.mean)]
        )
    messages = [f"{name}: {column.message}" for name, column in shown if column.drifted]
    messages += filter(None, [found.prediction.message])
    sections = [
        terminal.paragraph(f"{headline}, in {counted(found.rows, 'row')}. {advice}"),
        terminal.table(rows, left=2),
        "\n".join(terminal.paragraph(message, "- ", "  ") for message in messages),
    ]
    if len(columns) > _MOST_SHOWN:
        sections.append(f"These are {_MOST_SHOWN} of {len(columns):,} columns; --json has them all.")
    return sections
