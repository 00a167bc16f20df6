"""A draft and its columns' conversions make typed rows. Cells that cannot be read are reported, not hidden."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Vector
from fitline.data.cells import numeric_codes, read_label
from fitline.data.dates import SERIAL, SERIAL_OF_1970
from fitline.data.numerals import parse_numeral, split_unit
from fitline.data.rows import Labels, Rows
from fitline.errors import UnreadableValue
from fitline.notices import Notice, counted, listing
from fitline.read.columns.conversion import Conversion
from fitline.read.columns.drafts import Draft, Key
from fitline.read.columns.survey import Example


@dataclass(frozen=True)
class Strays:
    """Cells of one column that are neither values nor gaps."""

    count: int
    first: Example


@dataclass(frozen=True)
class TypedBlock:
    key: Key
    rows: Rows
    strays: dict[str, Strays]


class Converter:
    """Turns each draft into rows. What all blocks share is worked out once."""

    def __init__(self, conversions: Sequence[Conversion]) -> None:
        self.numeric = [each for each in conversions if each.column.type in ("number", "date")]
        self.labelled = [each for each in conversions if each.column.type in ("category", "text")]
        self.positions = {each.column.name: position for position, each in enumerate(self.numeric)}
        self.places = [each.spec.place for each in self.numeric]
        self.changes_numbers = any(
            numeric_codes(each.column.missing_values) or each.column.date_format == SERIAL for each in self.numeric
        )

    def __call__(self, draft: Draft) -> TypedBlock:
        strays: dict[str, Strays] = {}
        if self.places == list(draft.plain) and not self.changes_numbers:  # the draft's numbers serve with no copy
            labels = {each.column.name: draft.spelt[each.spec.place].labels(each.column) for each in self.labelled}
            return TypedBlock(draft.key, replace(draft.rows, positions=self.positions, labels=labels), strays)

        plain = dict(zip(draft.plain, draft.rows.numbers.T, strict=True))
        labels = {each.column.name: _labels(draft, plain, each) for each in self.labelled}
        numbers = np.empty((len(draft.rows), len(self.numeric)), order="F")
        for conversion, vector in zip(self.numeric, numbers.T, strict=True):
            column = conversion.column
            is_plain = conversion.spec.place in plain
            vector[:] = plain[conversion.spec.place] if is_plain else _read_spelt(draft, conversion, strays)
            codes = numeric_codes(column.missing_values)
            if codes and (is_plain or column.type == "number"):
                vector[np.isin(vector, codes)] = np.nan
            if is_plain and column.date_format == SERIAL:
                vector -= SERIAL_OF_1970
        rows = Rows(numbers, self.positions, labels)
        rows.extent()  # while the numbers are in the processor's cache
        return TypedBlock(draft.key, rows, strays)


def _labels(draft: Draft, plain: Mapping[int, Vector], conversion: Conversion) -> Labels:
    """Where a column of labels was parsed as plain numbers, they are codes, or the chunk has no cell of it."""
    place, column = conversion.spec.place, conversion.column
    if place not in plain:
        return draft.spelt[place].labels(column)
    numbers = plain[place]
    is_filled = ~np.isnan(numbers) & ~np.isin(numbers, numeric_codes(column.missing_values))
    values, filled_codes = np.unique(numbers[is_filled], return_inverse=True)
    codes = np.full(len(numbers), -1, np.int32)
    codes[is_filled] = filled_codes
    return Labels(codes, [read_label(value) or "" for value in values.tolist()])


def _read_spelt(draft: Draft, conversion: Conversion, strays: dict[str, Strays]) -> Vector:
    """A column's numbers or days. If it has cells that cannot be read, they are added to `strays`."""
    spellings, column = draft.spelt[conversion.spec.place], conversion.column
    if column.type == "date":
        values = spellings.days(column)
    else:
        values = spellings.numbers(
            column,
            needs_unit=conversion.needs_unit,
            needs_sure_mark=conversion.needs_sure_mark,
            truths=bool(conversion.spec.type),
        )
    unread = np.flatnonzero(np.isnan(values) & ~spellings.gaps)
    if len(unread):
        first = int(unread[0])
        example = Example(draft.lines[spellings.first_row(first)], spellings.values[first].as_py())
        strays[column.name] = Strays(int(spellings.counts[unread].sum()), example)
    return spellings.per_row(values)


@dataclass(frozen=True)
class GapsAndStrays:
    """The gaps and strays of some blocks, by column."""

    gaps: Counter[str]
    strays: dict[str, Strays]

    @classmethod
    def of(cls, typed: TypedBlock) -> "GapsAndStrays":
        rows, names = typed.rows, list(typed.rows.positions)
        gaps = {name: np.count_nonzero(labels.codes < 0) for name, labels in rows.labels.items()}
        for position in np.flatnonzero(np.isnan(rows.extent()[0])):
            gaps[names[position]] = np.count_nonzero(np.isnan(rows.numbers[:, position]))
        return cls(Counter({name: int(count) for name, count in gaps.items()}), typed.strays)

    def __add__(self, later: "GapsAndStrays") -> "GapsAndStrays":
        both = {
            name: Strays(strays.count + later.strays[name].count, strays.first)
            for name, strays in self.strays.items()
            if name in later.strays
        }
        return GapsAndStrays(self.gaps + later.gaps, self.strays | later.strays | both)


def stray_error(conversion: Conversion, strays: Strays) -> UnreadableValue:
    name, kind, unit = conversion.column.name, conversion.column.type, conversion.column.unit
    example = strays.first
    found = f"'{name}' holds {kind}s, but line {example.line:,} has {listing([example.text])}"
    if strays.count > 1:
        found += f", and {counted(strays.count - 1, 'more cell')} cannot be read"
    numeral = parse_numeral(example.text)
    if conversion.needs_sure_mark and numeral and numeral.is_ambiguous:
        detail = f"{found}, which reads two ways in a column with both decimal marks. Set decimal to '.' or ','."
        return UnreadableValue(detail, name, example.line, [{"decimal": "."}, {"decimal": ","}])
    _, base_unit = split_unit(unit)
    if conversion.spec.known and kind == "number" and numeral and numeral.unit not in ("", base_unit):
        # Reading such cells as missing would empty the column, so that is not offered.
        learned = f"in {unit}" if unit else "with no unit"
        advice = ": 12% as 12 or as 0.12, whichever it had" if numeral.unit == "%" else ""
        detail = f"{found}. The model learned it {learned}, so write the numbers as the training file did{advice}."
        return UnreadableValue(detail, name, example.line)
    if conversion.needs_unit:
        found += f" (the others are in {unit})"
    detail = f'{found}. Correct the file, or set types to {{"{name}": "{kind}"}} to read such cells as missing'
    fixes: list[dict[str, object]] = [{"types": {name: kind}}]
    if not conversion.spec.known:
        detail += f', or to {{"{name}": "category"}} to read the column as labels'
        fixes.append({"types": {name: "category"}})
    return UnreadableValue(detail + ".", name, example.line, fixes)


def stray_notice(conversion: Conversion, strays: Strays) -> Notice:
    name, example = conversion.column.name, strays.first
    return Notice(
        code="read_as_missing",
        column=name,
        count=strays.count,
        line=example.line,
        message=f"In '{name}', {counted(strays.count, 'cell')} held no {conversion.column.type} and became missing, "
        f"such as {listing([example.text])} on line {example.line:,}.",
    )
