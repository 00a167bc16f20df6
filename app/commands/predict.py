"""`fitline predict`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import orjson

from app.commands import flags, terminal
from app.commands.paths import STANDARD_STREAM, output_file, read_model, table_file
from fitline.api.keywords import ANSWER_OPTIONS, checked_for_predicting
from fitline.errors import InvalidOption
from fitline.model.answers import as_reply
from fitline.model.prediction import PredictOptions
from fitline.model.scored import ScoredFile
from fitline.notices import counted, listing
from fitline.options import ReadOptions
from fitline.read.grid import File
from fitline.workflows.score import score, score_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [-o CSV] [options]"
    parser.epilog = "Example: fitline predict model.json new.csv --interval 0.95 -o scored.csv"
    flags.add_model(parser)
    flags.add_file(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="CSV",
        default=STANDARD_STREAM,
        help="Where to write; with tabs if the name ends in .tsv or .tab. Default: standard output.",
    )
    parser.add_argument(
        "--keep", metavar="COLUMNS", action="append", help="The columns to echo, separated by commas. Default: all."
    )
    parser.add_argument("--keep-format", action="store_true", help="Write a CSV file's own separator and decimal mark.")
    flags.add_json(parser, "/predict", "Its model_id is null, unless the file came from a server.")
    flags.add_options(parser, "the answers", PredictOptions, ANSWER_OPTIONS)
    flags.add_reading_options(parser)


def run(arguments: Namespace) -> None:
    given = flags.given_options(arguments, [*ANSWER_OPTIONS, *ReadOptions.model_fields])
    reading, asked = checked_for_predicting(given)
    _refuse_other_formats(arguments)
    model = read_model(arguments.model)
    is_printed = arguments.output == STANDARD_STREAM

    with (
        output_file(arguments.output, arguments.file, arguments.model) as out,
        table_file(arguments.file) as path,
        terminal.progress_bar() as progress,
    ):
        if arguments.json:
            reply = as_reply(model, score(model, File(path), reading, asked, progress))
            out.write_bytes(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE))
            return
        scored = score_file(
            model,
            File(path),
            reading,
            out,
            keep=arguments.keep,
            asked=asked,
            progress=progress,
            for_excel=not is_printed,
            delimiter="\t" if Path(arguments.output).suffix.lower() in (".tsv", ".tab") else ",",
            keep_format=arguments.keep_format,
        )
    if not is_printed:
        terminal.tell(_account(scored, arguments.output))


def _refuse_other_formats(arguments: Namespace) -> None:
    if arguments.json and arguments.keep:
        raise InvalidOption("--keep echoes columns in CSV, and --json has none. Leave one of them out.")
    if arguments.json and arguments.keep_format:
        raise InvalidOption("--keep-format applies to CSV, and --json writes none. Leave one of them out.")
    if Path(arguments.output).suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz"):
        raise InvalidOption(f"The answers are plain text, which {arguments.output} would hide. End the name in .csv.")


def _account(scored: ScoredFile, output: str) -> str:
    sheet = "" if scored.sheet is None else f" of the sheet {listing([scored.sheet])}"
    text = f"Wrote the answers for {counted(scored.rows_scored, 'row')}{sheet} to {output}."
    if scored.rows_skipped:
        text += f" Skipped {counted(scored.rows_skipped, 'row')} of titles, totals, notes or nothing."
    return text
