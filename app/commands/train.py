"""`fitline train`."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from typing import Any

from app.commands import flags, terminal
from app.commands.paths import STANDARD_STREAM, optional_output_file, output_name, table_file
from app.commands.report import write_report
from fitline.api.files import named_file
from fitline.api.keywords import checked
from fitline.api.training import train_on
from fitline.errors import InvalidOption
from fitline.model.file import Model
from fitline.model.profiles import Profiles
from fitline.notices import counted
from fitline.options import ReadOptions, TrainOptions
from fitline.report import effects, scores, shapes, words
from fitline.report.verdict import verdict

_SOLVING = ("solver", "learning_rate", "max_iter", "tol", "batch_size", "standardize", "shuffle", "seed")
_MOST_TERMS = 40
_MOST_EFFECTS = 10
_MOST_READINGS = 6
_LONGEST_TERM = 36


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--target COLUMN] [-o MODEL] [options]"
    parser.epilog = "Example: fitline train houses.csv --target price -o model.json"
    flags.add_file(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", type=output_name, help="Save the model as this JSON file.")
    parser.add_argument(
        "--report", metavar="HTML", type=output_name, help="Also write its report, with the charts of its rows."
    )
    flags.add_json(parser, "/train")
    add_training_options(parser, TrainOptions)


def add_training_options(parser: ArgumentParser, schema: type[TrainOptions]) -> None:
    others = (*ReadOptions.model_fields, *_SOLVING)
    flags.add_options(parser, "the model", schema, [each for each in TrainOptions.model_fields if each not in others])
    flags.add_options(parser, "the solver", schema, _SOLVING)
    flags.add_reading_options(parser)


def run(arguments: Namespace) -> None:
    options = checked(TrainOptions, flags.given_options(arguments, TrainOptions.model_fields))
    if arguments.output == arguments.report == STANDARD_STREAM:
        raise InvalidOption("The model and the report cannot both be printed. Give one of them a file.")
    # The outputs come before the training, so that a folder that does not exist costs no wait.
    with (
        optional_output_file(arguments.output, arguments.file) as model_path,
        optional_output_file(arguments.report, arguments.file, arguments.output) as report_path,
    ):
        with table_file(arguments.file) as path, terminal.progress_bar() as progress:
            model, sample = train_on(named_file(path), options, progress)
        if model_path:
            model_path.write_bytes(model.dump())
        if report_path:
            write_report(model, sample, report_path)

    if STANDARD_STREAM in (arguments.output, arguments.report):  # that is the output, and nothing may follow it
        return
    if arguments.json:
        terminal.show_json(model.view(sampled=True))
        return
    terminal.show(*summary(model), _what_was_saved(arguments))


def summary(model: Model) -> list[str]:
    judged = verdict(model)
    is_curved = model.shape == "curved"
    rows = f"{model.rows.used:,} of {counted(model.rows.read, 'row')}"
    title = f"{words.FAMILIES[model.family]}{' with curves' if is_curved else ''} of {model.target}, from {rows}"
    target = model.predictor.target
    if target.family.extra_name:
        title += f"; {target.family.extra_name} = {_figure(target.extra)}"
    return [
        terminal.paragraph(title),
        terminal.equation(model.equation),
        terminal.paragraph(" ".join([f"{judged.headline}.", *judged.sentences])),
        _score_table(model),
        _effect_table(model),
        _readings(model) if is_curved else _coefficient_table(model),
        _column_test_table(model),
        terminal.notice_list(model.notices),
    ]


def _score_table(model: Model) -> str:
    metrics = model.metrics
    columns = {"Training rows": metrics.train, "Unseen rows": metrics.validation, "Guessing": metrics.baseline}
    present = {title: dict(figures) for title, figures in columns.items() if figures}
    rows = [["Score", *present]]
    for score in scores.scores_of(model):
        figures: list[Any] = [column.get(score.key) for column in present.values()]
        rows.append([f"{score.name} ({score.key})", *map(score.write, figures)])
    return terminal.table(rows)


def _effect_table(model: Model) -> str:
    shown = model.effects[:_MOST_EFFECTS]
    if len(shown) < 2:
        return ""
    rows = [["Strongest effects", f"Typical change in {words.shorten(effects.scale(model), _LONGEST_TERM)}", ""]]
    for effect in shown:
        name = " × ".join(words.shorten(column, _LONGEST_TERM) for column in effect["columns"])
        rows.append([name, words.number(effect["importance"], 3), words.caution(effect)])
    text = terminal.table(rows)
    if len(model.effects) > len(shown):
        text += f"\nand {counted(len(model.effects) - len(shown), 'more effect')}"
    return text


def _readings(model: Model) -> str:
    sentences = islice(shapes.readings(Profiles(model)), _MOST_READINGS)
    return "\n".join(terminal.paragraph(sentence, "- ", "  ") for sentence in sentences)


def _coefficient_table(model: Model) -> str:
    shown = effects.coefficients_to_list(model, _MOST_TERMS)
    columns = {
        "Term": [words.shorten(words.term(row), _LONGEST_TERM) for row in shown],
        "Estimate": [_figure(row["estimate"]) for row in shown],
        "Ratio": [words.number(row.get("ratio")) for row in shown],
        "Odds ratio": [words.number(row.get("odds_ratio")) for row in shown],
        "Std. error": [_figure(row["std_error"]) for row in shown],
        "p-value": [words.p_value(row["p_value"]) for row in shown],
    }
    filled = [[title, *cells] for title, cells in columns.items() if set(cells) != {words.UNDEFINED}]
    lines = [terminal.table([list(row) for row in zip(*filled, strict=True)])]
    if model.coefficient_count > len(shown):
        lines.append(f"and {counted(model.coefficient_count - len(shown), 'more term')}")
    if model.clusters and model.options and any(row["std_error"] for row in shown):
        lines.append(
            terminal.paragraph(f"Errors are clustered by {model.options.cluster} ({model.clusters:,} clusters).")
        )
    return "\n".join(lines)


def _column_test_table(model: Model) -> str:
    """Of the columns that have several terms."""
    tests = [test for test in model.column_tests if test["df"] > 1][:_MOST_TERMS]
    rows = [
        [words.shorten(test["column"], _LONGEST_TERM), str(test["df"]), words.p_value(test["p_value"])]
        for test in tests
    ]
    return terminal.table([["Whole column", "Terms", "p-value"], *rows]) if rows else ""


def _figure(value: float | None) -> str:
    """As the equation has it."""
    return words.UNDEFINED if value is None else f"{value:.6g}"


def _what_was_saved(arguments: Namespace) -> str:
    model = f"Saved the model as {arguments.output}."
    if not arguments.output:
        model = "The model was not saved. Add -o model.json to keep it."
    report = f" Wrote its report to {arguments.report}." if arguments.report else ""
    return terminal.paragraph(model + report)
