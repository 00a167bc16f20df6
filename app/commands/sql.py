"""`fitline sql`."""

from argparse import ArgumentParser, Namespace

from app.commands import flags, terminal
from app.commands.paths import STANDARD_STREAM, output_file, output_name, read_model
from fitline.api.keywords import checked
from fitline.sql.options import SqlOptions
from fitline.sql.query import write_sql


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="SQL",
        type=output_name,
        default=STANDARD_STREAM,
        help="Where to write. Default: standard output.",
    )
    flags.add_options(parser, "the query", SqlOptions, SqlOptions.model_fields)


def run(arguments: Namespace) -> None:
    model = read_model(arguments.model)
    sql = write_sql(model, checked(SqlOptions, flags.given_options(arguments, SqlOptions.model_fields)))
    with output_file(arguments.output, arguments.model) as path:
        path.write_bytes(sql.encode())  # as bytes, since a line break in a label must stay as it is
    if arguments.output != STANDARD_STREAM:
        terminal.tell(f"Wrote the query to {arguments.output}.")
