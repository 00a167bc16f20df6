"""What a retrained model would change for those who call the previous one."""

from collections.abc import Iterator

from fitline.data import names
from fitline.data.dates import ISO
from fitline.data.table import Column
from fitline.features.levels import Levels, as_number
from fitline.model.file import Model
from fitline.notices import listing

_COMMON = 0.05  # of rows. Rarer labels come and go


def breaks_for_callers(previous: Model, new: Model) -> Iterator[str]:
    """A sentence for each way in which the same request would be read otherwise, or its answer spelt otherwise."""
    shown = list(map(repr, new.classes or ()))  # 1 and true are equal to Python, but not to a caller
    if respelt := [label for label in previous.classes or () if repr(label) not in shown]:
        yield f"It would answer {listing(new.classes or ())}, and no longer {listing(respelt)}."
    elif None not in (previous.positive, new.positive) and previous.positive != new.positive:
        yield f"Its positive class is '{new.positive}', and no longer '{previous.positive}'."
    for column in new.labelled_inputs:
        old = names.find(column.name, previous.labelled_inputs)
        if old and old.unit and column.unit and old.unit != column.unit:
            yield f"'{column.name}' is now in {column.unit}, and no longer in {old.unit}."
    for column in new.inputs:
        if old := names.find(column.name, previous.inputs):
            yield from _other_readings(old, column, previous.predictor.blueprint.levels.get(old.name))
    yield from _lost_labels(previous, new)


def _other_readings(old: Column, column: Column, old_levels: Levels | None) -> Iterator[str]:
    name = column.name
    if old.name != name:
        yield f"'{old.name}' is now called '{name}'."
    if old.type != column.type:
        had_words = old_levels is None or any(label and as_number(label) is None for label in old_levels.labels)
        if "date" in (old.type, column.type) or (column.type == "number" and had_words):
            yield f"'{name}' is now read as a {column.type}, and no longer as a {old.type}."
        return
    if old.date_format not in (None, ISO, column.date_format):
        yield f"'{name}' is now read as {column.date_format}, and no longer as {old.date_format}."
    if old.zone not in (None, column.zone):
        yield f"'{name}' is now on the clock of {column.zone}, and no longer of {old.zone}."
    if codes := [code for code in old.missing_values if code not in column.missing_values]:
        yield f"In '{name}', {listing(codes)} is now a value, and no longer a gap."


def _lost_labels(previous: Model, new: Model) -> Iterator[str]:
    """As when north becomes N: most callers would get the average effect."""
    before, now = previous.predictor.blueprint.levels, new.predictor.blueprint.levels
    for name in sorted(before.keys() & now.keys() & previous.columns_that_matter):
        known = now[name].lookup
        shares = zip(before[name].labels, before[name].shares, strict=True)
        lost = {label: share for label, share in shares if label and share >= _COMMON and known[label] == known.unknown}
        if sum(lost.values()) > 1 / 2:
            yield f"It does not know {listing(list(lost))} in '{name}', which most of the previous rows had."


def news_for_callers(previous: Model, new: Model) -> Iterator[str]:
    """What it asks or answers beyond the previous model."""
    if added := added_inputs(previous, new):
        yield f"Its callers must now send {listing(added)}."
    if classes := [label for label in new.classes or () if label not in (previous.classes or ())]:
        yield f"It can now answer {listing(classes)}, which the previous model never did."


def added_inputs(previous: Model, new: Model) -> list[str]:
    return [column.name for column in new.inputs if names.find(column.name, previous.inputs) is None]
