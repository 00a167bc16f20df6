"""`fitline evaluate`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from app.commands import flags, terminal
from app.commands.paths import read_model, table_file
from fitline.api.keywords import checked
from fitline.model.file import Model
from fitline.notices import counted
from fitline.options import ReadOptions
from fitline.read.grid import File
from fitline.report import scores
from fitline.workflows.evaluate import evaluate
from fitline.workflows.reading import read


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [options]"
    parser.epilog = "Example: fitline evaluate model.json last-month.csv"
    flags.add_model(parser)
    flags.add_file(parser)
    flags.add_json(parser, "/models/{id}/evaluate")
    flags.add_reading_options(parser)


def run(arguments: Namespace) -> None:
    reading = checked(ReadOptions, flags.given_options(arguments, ReadOptions.model_fields))
    model = read_model(arguments.model).file
    with table_file(arguments.file) as path, terminal.progress_bar() as progress:
        table = read(File(path), reading, known=model.labelled_inputs, progress=progress)
        evaluation = evaluate(model, table)

    if arguments.json:
        terminal.show_json(evaluation.model_dump_json().encode())
        return
    rows = f"{evaluation.rows.used:,} of {counted(evaluation.rows.read, 'row')}"
    terminal.show(
        terminal.paragraph(f"Predicting {model.target}, scored on {rows}"),
        _score_table(model, evaluation.metrics),
        terminal.notice_list(evaluation.notices),
    )


def _score_table(model: Model, now: Mapping[str, Any]) -> str:
    """Beside the scores that training led one to expect."""
    expected = scores.fairest(model)
    rows = [["Score", "This file", "Unseen rows in training" if model.metrics.validation else "Training rows"]]
    for score in scores.scores_of(model):
        rows.append(
            [f"{score.name} ({score.key})", score.write(now.get(score.key)), score.write(expected.get(score.key))]
        )
    return terminal.table(rows)
