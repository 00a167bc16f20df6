"""A draft and the settled plans make typed rows. Cells that the plan cannot read are reported, not hidden."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.cells import numeric_codes
from fitline.data.numerals import parse_numeral, split_unit
from fitline.data.rows import Labels, Rows
from fitline.errors import UnreadableValue
from fitline.notices import Notice, counted, listing
from fitline.read.columns.column_types import Conversion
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
        self.numeric = [conversion for conversion in conversions if conversion.column.type in ("number", "date")]
        self.labelled = [conversion for conversion in conversions if conversion.column.type in ("category", "text")]
        self.positions = {conversion.column.name: position for position, conversion in enumerate(self.numeric)}
        self.places = [conversion.spec.place for conversion in self.numeric]
        self.has_codes = any(numeric_codes(conversion.column.missing_values) for conversion in self.numeric)

    def __call__(self, draft: Draft) -> TypedBlock:
        strays: dict[str, Strays] = {}
        labels = {conversion.column.name: _labels(draft, conversion) for conversion in self.labelled}
        if self.places == list(draft.plain) and not self.has_codes:  # the draft's numbers serve with no copy
            rows = replace(draft.rows, positions=self.positions, labels=labels)
        else:
            rows = Rows(self._numbers(draft, strays), self.positions, labels)
            rows.extent()
        return TypedBlock(draft.key, rows, strays)

    def _numbers(self, draft: Draft, strays: dict[str, Strays]) -> Matrix:
        numbers = np.empty((len(draft.rows), len(self.numeric)), order="F")
        plain = dict(zip(draft.plain, draft.rows.numbers.T, strict=True))
        for conversion, vector in zip(self.numeric, numbers.T, strict=True):
            vector[:] = (
                plain[conversion.spec.place] if conversion.spec.place in plain else _read(draft, conversion, strays)
            )
            if conversion.column.type == "number" and (codes := numeric_codes(conversion.column.missing_values)):
                vector[np.isin(vector, codes)] = np.nan
        return numbers


def _labels(draft: Draft, conversion: Conversion) -> Labels:
    if conversion.spec.place in draft.empty:
        return Labels(np.full(len(draft.rows), -1, np.int32), [])
    return draft.spelt[conversion.spec.place].labels(conversion.column)


def _read(draft: Draft, conversion: Conversion, strays: dict[str, Strays]) -> Vector:
    spellings = draft.spelt[conversion.spec.place]
    if conversion.column.type == "date":
        values = spellings.days(conversion.column)
    else:
        values = spellings.numbers(
            conversion.column,
            needs_unit=conversion.needs_unit,
            needs_sure_mark=conversion.needs_sure_mark,
            truths=bool(conversion.spec.type),
        )
    if len(unread := np.flatnonzero(np.isnan(values) & ~spellings.gaps)):
        first = Example(draft.lines[int(np.argmax(spellings.codes == unread[0]))], spellings.values[unread[0]].as_py())
        strays[conversion.column.name] = Strays(int(spellings.counts[unread].sum()), first)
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
    name, kind, example = conversion.column.name, conversion.column.type, strays.first
    found = f"'{name}' holds {kind}s, but line {example.line:,} has {listing([example.text])}"
    if strays.count > 1:
        found += f", and {counted(strays.count - 1, 'more cell')} cannot be read"
    numeral = parse_numeral(example.text)
    if conversion.needs_sure_mark and numeral and numeral.is_ambiguous:
        detail = f"{found}, which reads two ways in a column with both decimal marks. Set decimal to '.' or ','."
        return UnreadableValue(detail, name, example.line, [{"decimal": "."}, {"decimal": ","}])
    if (
        conversion.spec.known
        and kind == "number"
        and numeral
        and numeral.unit not in ("", split_unit(conversion.column.unit)[1])
    ):
        # Reading such cells as missing would empty the column, so that is not offered.
        learned = f"in {conversion.column.unit}" if conversion.column.unit else "with no unit"
        advice = ": 12% as 12 or as 0.12, whichever it had" if numeral.unit == "%" else ""
        detail = f"{found}. The model learned it {learned}, so write the numbers as the training file did{advice}."
        return UnreadableValue(detail, name, example.line)
    if conversion.needs_unit:
        found += f" (the others are in {conversion.column.unit})"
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
