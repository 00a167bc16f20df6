"""Which columns a training can use, as far as its options tell before any row is read."""

from collections.abc import Sequence

from fitline.data import names
from fitline.data.table import Column
from fitline.options import ReadOptions, TrainOptions


def needed_columns(columns: Sequence[Column], options: ReadOptions) -> list[bool]:
    """For each column, whether to read it. A name that fits no column is left for the training to refuse."""
    if not isinstance(options, TrainOptions):
        return [True] * len(columns)

    def named(texts: Sequence[str]) -> set[str]:
        found = (names.find(text, columns) for text in texts)
        return {column.name for column in found if column}

    # Any option that is one text may be a column's name, as weights is.
    single = [value for value in dict(options).values() if isinstance(value, str)]
    features = names.expand(options.features or [], columns)
    needed = named([*single, *features, *options.types])

    # Formulas are parsed only once the types are known. Until then, any name inside one counts.
    formulas = list(options.terms)
    if options.target and not names.find(options.target, columns):
        formulas.append(options.target)
    written = names.fold(" ".join(formulas))
    needed |= {column.name for column in columns if names.fold(column.name) in written}

    if not (options.target and features):  # the target or the features are then chosen among all that is not excluded
        excluded = named(names.expand(options.exclude, columns))
        needed |= {column.name for column in columns} - excluded
    return [column.name in needed for column in columns]
