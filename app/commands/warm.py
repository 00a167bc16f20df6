"""`fitline warm`."""

from argparse import ArgumentParser, Namespace

from app.workers.kernels import Compile


def add_arguments(parser: ArgumentParser) -> None:
    """It has none."""


def run(arguments: Namespace) -> None:
    Compile()()
