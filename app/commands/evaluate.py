"""`fitline evaluate`."""

from argparse import ArgumentParser, Namespace

from app.commands import flags, terminal
from app.commands.paths import read_model, table_file
from fitline.api.keywords import checked
from fitline.model.evaluation import Comparison, EvaluateOptions, Evaluation, Group, GroupMean
from fitline.model.file import Model
from fitline.notices import counted
from fitline.read.grid import File
from fitline.report import scores, words
from fitline.workflows.evaluate import read_and_evaluate

_LONGEST_LABEL = 48


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [--by COLUMN] [--against MODEL] [options]"
    parser.epilog = "Example: fitline evaluate model.json last-month.csv --by region --against old.json"
    flags.add_model(parser)
    flags.add_file(parser)
    parser.add_argument("--against", metavar="MODEL", help="Another model's file, to compare on the same rows.")
    flags.add_json(parser, "/models/{id}/evaluate")
    flags.add_options(parser, "the scores", EvaluateOptions, ["by", "threshold"])
    flags.add_reading_options(parser)


def run(arguments: Namespace) -> None:
    options = checked(EvaluateOptions, flags.given_options(arguments, EvaluateOptions.model_fields))
    model = read_model(arguments.model)
    against = read_model(arguments.against) if arguments.against else None
    with table_file(arguments.file) as path, terminal.progress_bar() as progress:
        evaluation = read_and_evaluate(model, File(path), options, against, progress=progress)

    if arguments.json:
        terminal.show_json(evaluation.model_dump_json().encode())
        return
    rows = f"{evaluation.rows.used:,} of {counted(evaluation.rows.read, 'row')}"
    terminal.show(
        terminal.paragraph(f"Predicting {model.target}, scored on {rows}"),
        _score_table(model, evaluation),
        _verdict(evaluation.against, arguments.against) if evaluation.against else "",
        _group_table(model, arguments.by, evaluation.groups) if evaluation.groups else "",
        terminal.notice_list(evaluation.notices),
    )


def _score_table(model: Model, evaluation: Evaluation) -> str:
    """Beside the scores that training led one to expect."""
    in_training = "Unseen rows in training" if model.metrics.validation else "Training rows"
    columns = {"This file": evaluation.metrics, in_training: scores.fairest(model), "Guessing": evaluation.baseline}
    if evaluation.against:
        columns["The other model"] = evaluation.against.metrics
    rows = [["Score", *columns]]
    for score in scores.scores_of(model):
        figures = [dict(column).get(score.key) for column in columns.values()]
        rows.append([f"{score.name} ({score.key})", *map(score.write, figures)])
    return terminal.table(rows)


def _verdict(against: Comparison, other: str) -> str:
    verdict = f"These rows do not tell it apart from {other}."
    if against.ci_high is not None and against.ci_high < 0:
        verdict = f"It is better than {other}."
    elif against.ci_low is not None and against.ci_low > 0:
        verdict = f"It is worse than {other}."
    difference, low, high = map(words.number, (against.difference, against.ci_low, against.ci_high))
    return terminal.paragraph(f"{verdict} The difference in {against.score} is {difference} (95%: {low} to {high}).")


def _group_table(model: Model, by: str, groups: list[Group]) -> str:
    classes = model.classes or []
    of_what = f" ({', '.join(map(str, classes))})" if len(classes) > 2 else ""
    rows = [[by, "Rows", f"Actual{of_what}", "Predicted"]]
    for group in groups:
        label = "(empty)" if group.label is None else words.shorten(group.label, _LONGEST_LABEL)
        rows.append([label, f"{group.rows:,}", _write_mean(group.actual), _write_mean(group.predicted)])
    return terminal.table(rows)


def _write_mean(mean: GroupMean) -> str:
    return ", ".join(map(words.percent, mean)) if isinstance(mean, list) else words.number(mean)
