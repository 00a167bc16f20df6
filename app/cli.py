"""The `fitline` command. Only the chosen command's module is imported, so each starts as soon as it can."""

import argparse
import gc
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from fitline.errors import FitlineError

COMMANDS = {
    "train": "Fit a model to a file, and say how good it is.",
    "retrain": "Fit a model's options to a new file, and replace the model if that is safe.",
    "predict": "Write a file's rows as CSV, with a model's answers added.",
    "evaluate": "Score a model on a file that has its target.",
    "drift": "Say which of a file's columns differ from a model's training rows.",
    "inspect": "Show how a file would be read.",
    "report": "Write a model's report as one HTML file.",
    "sql": "Write a model as one SELECT, which gives its answers inside a database.",
    "serve": "Run the service: the web page is at /, and Swagger UI at /docs.",
    "warm": "Compile the solvers' kernels now, so that no training has to.",
}
EXAMPLES = """\
examples:
  fitline train houses.csv --target price -o model.json
  fitline predict model.json new.csv -o scored.csv

`fitline COMMAND --help` lists a command's options."""

# What a shell reports for a program that the signal ended: 128 and its number.
INTERRUPTED, BROKEN_PIPE = 130, 141


def main() -> None:
    _replace_closed_streams()
    try:
        arguments = _parse(sys.argv[1:])
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        sys.exit(BROKEN_PIPE)
    except (FitlineError, OSError, MemoryError) as error:
        from app.commands.terminal import complaint

        sys.exit(complaint(error))


def _replace_closed_streams() -> None:
    """After `>&-` Python has None for the stream. Then nothing is read from it, and what is written is dropped."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fitline",
        description="A table in, a regression model out. Only `serve` starts a server.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            module = _load(name)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            # By the command's own parser, so that a mistake is shown beside its usage.
            return command.parse_args(_with_negative_values(words[1:]))
    return parser.parse_args(words or ["--help"])


def _with_negative_values(words: list[str]) -> list[str]:
    """argparse takes `-999` for a value, but `-999,-1` for a flag unless it is written `--missing-values=-999,-1`."""
    joined: list[str] = []
    for word in words:
        follows_flag = bool(joined) and re.fullmatch("--[a-z-]+", joined[-1])
        if follows_flag and re.match(r"-[0-9]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _load(command: str) -> ModuleType:
    """Importing makes many objects and no garbage, so the collector is spared from ever looking through them."""
    gc.disable()
    try:
        return import_module(f"app.commands.{command}")
    finally:
        gc.freeze()
        gc.enable()


class _ShowVersion(argparse.Action):
    """argparse's own would have the version looked up on every run."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"fitline {version('fitline')}")
        parser.exit()
