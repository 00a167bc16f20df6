"""`fitline report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.commands import flags, terminal
from app.commands.paths import STANDARD_STREAM, output_file, read_model
from fitline.model.file import Model
from fitline.model.sample import Sample


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "A model's file holds no rows. For the charts that need them, use `fitline train --report`."
    flags.add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="HTML", required=True, help="Where to write; `-` for standard output."
    )


def run(arguments: Namespace) -> None:
    model = read_model(arguments.model)
    with output_file(arguments.output, arguments.model) as path:
        write_report(model, None, path)
    if arguments.output != STANDARD_STREAM:
        terminal.tell(f"Wrote the report to {arguments.output}.")


def write_report(model: Model, sample: Sample | None, path: Path) -> None:
    from fitline.report.documents import report  # matplotlib is slow to load

    path.write_text(report(model, sample, fragment=False), encoding="utf-8")
