"""`fitline retrain`. Here the model's file plays the part that a name has on a server."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.commands import flags, terminal
from app.commands.paths import STANDARD_STREAM, optional_output_file, output_name, read_model, table_file
from app.commands.train import add_training_options, summary
from fitline.api.files import named_file, replacing
from fitline.api.keywords import checked
from fitline.api.training import retrain_on
from fitline.errors import InvalidOption
from fitline.model.file import Model
from fitline.model.retraining import Promotion, RetrainOptions, with_promotion


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [-o NEW] [--promote unless_worse] [options]"
    parser.epilog = (
        "An option that is not given is the model's own. A promotion replaces model.json, and keeps the old one as "
        "model.previous.json. Example: fitline retrain model.json this-year.csv --promote unless_worse"
    )
    flags.add_model(parser)
    flags.add_file(parser)
    parser.add_argument("-o", "--output", metavar="NEW", type=output_name, help="Save the new model, promoted or not.")
    flags.add_json(parser, "/models/{id}/retrain")
    flags.add_options(parser, "retraining", RetrainOptions, ["promote", "reset"])
    add_training_options(parser, RetrainOptions)


def run(arguments: Namespace) -> None:
    asked = checked(RetrainOptions, flags.given_options(arguments, RetrainOptions.model_fields))
    live = Path(arguments.model)
    previous = read_model(arguments.model)
    if asked.promote != "never" and not live.is_file():
        raise InvalidOption(f"--promote replaces the model's file, but {live} is not a file.")
    with optional_output_file(arguments.output, arguments.file, arguments.model, str(_backup_of(live))) as output:
        with table_file(arguments.file) as path, terminal.progress_bar() as progress:
            model, _, promotion = retrain_on(previous, named_file(path), asked, progress)
        if output:
            output.write_bytes(model.dump())
    if promotion and promotion.promoted:
        promotion = _replace(live, previous, model, promotion)

    if arguments.output == STANDARD_STREAM:  # that is the output, and nothing may follow it
        terminal.tell(_what_happened(arguments, promotion))
    elif arguments.json:
        terminal.show_json(with_promotion(model.view(sampled=True), promotion))
    else:
        terminal.show(*summary(model), terminal.paragraph(_what_happened(arguments, promotion)))


def _backup_of(live: Path) -> Path:
    return live.with_name(f"{live.stem}.previous{live.suffix}")


def _replace(live: Path, previous: Model, new: Model, promotion: Promotion) -> Promotion:
    """A reader finds one whole model or the other, and the old one is safe before it is replaced."""
    content = live.read_bytes() if live.exists() else None
    if content is None or Model.read(content).dump() != previous.dump():
        reason = f"{promotion.reason} But someone else changed {live} meanwhile, and that stands."
        return Promotion(promoted=False, reason=reason)
    with replacing(_backup_of(live)) as backup:
        backup.chmod(live.stat().st_mode)
        backup.write_bytes(content)
    with replacing(live) as draft:
        draft.write_bytes(new.dump())
    return promotion


def _what_happened(arguments: Namespace, promotion: Promotion | None) -> str:
    sentences = [promotion.reason] if promotion else []
    if promotion and promotion.promoted:
        sentences.append(f"Replaced {arguments.model}, and kept the old model as {_backup_of(Path(arguments.model))}.")
    elif promotion:
        sentences.append(f"{arguments.model} stays as it was.")
    if arguments.output not in (None, STANDARD_STREAM):
        sentences.append(f"Saved the new model as {arguments.output}.")
    elif not arguments.output and not (promotion and promotion.promoted):
        sentences.append("The new model was not saved. Add -o new.json to keep it.")
    return " ".join(sentences)
