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
from fitline.read.columns.drafts import Draft, Key
from fitline.read.columns.settling import Plan
from fitline.read.columns.survey import Spot


@dataclass(frozen=True)
class Strays:
    """Cells of one column that are neither values nor gaps."""

    count: int
    first: Spot


@dataclass(frozen=True)
class Typed:
    key: Key
    rows: Rows
    strays: dict[str, Strays]


class Converter:
    """Turns each draft into rows. What all blocks share is worked out once."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.numeric = [plan for plan in plans if plan.column.type in ("number", "date")]
        self.labelled = [plan for plan in plans if plan.column.type in ("category", "text")]
        self.positions = {plan.column.name: position for position, plan in enumerate(self.numeric)}
        self.places = [plan.hint.place for plan in self.numeric]
        self.has_codes = any(numeric_codes(plan.column.missing_values) for plan in self.numeric)

    def __call__(self, draft: Draft) -> Typed:
        strays: dict[str, Strays] = {}
        labels = {plan.column.name: _labels(draft, plan) for plan in self.labelled}
        if self.places == list(draft.plain) and not self.has_codes:  # the draft's numbers serve with no copy
            rows = replace(draft.rows, positions=self.positions, labels=labels)
        else:
            rows = Rows(self._numbers(draft, strays), self.positions, labels)
            rows.extent()
        return Typed(draft.key, rows, strays)

    def _numbers(self, draft: Draft, strays: dict[str, Strays]) -> Matrix:
        numbers = np.empty((len(draft.rows), len(self.numeric)), order="F")
        plain = dict(zip(draft.plain, draft.rows.numbers.T, strict=True))
        for plan, vector in zip(self.numeric, numbers.T, strict=True):
            vector[:] = plain[plan.hint.place] if plan.hint.place in plain else _read(draft, plan, strays)
            if plan.column.type == "number" and (codes := numeric_codes(plan.column.missing_values)):
                vector[np.isin(vector, codes)] = np.nan
        return numbers


def _labels(draft: Draft, plan: Plan) -> Labels:
    if plan.hint.place in draft.empty:
        return Labels(np.full(len(draft.rows), -1, np.int32), [])
    return draft.spelt[plan.hint.place].labels(plan.column)


def _read(draft: Draft, plan: Plan, strays: dict[str, Strays]) -> Vector:
    spellings = draft.spelt[plan.hint.place]
    if plan.column.type == "date":
        values = spellings.days(plan.column)
    else:
        values = spellings.numbers(
            plan.column, needs_unit=plan.needs_unit, needs_sure_mark=plan.needs_sure_mark, truths=bool(plan.hint.type)
        )
    if len(unread := np.flatnonzero(np.isnan(values) & ~spellings.gaps)):
        first = Spot(draft.lines[int(np.argmax(spellings.codes == unread[0]))], spellings.values[unread[0]].as_py())
        strays[plan.column.name] = Strays(int(spellings.counts[unread].sum()), first)
    return spellings.per_row(values)


@dataclass(frozen=True)
class Flaws:
    """The gaps and strays of some blocks, by column."""

    gaps: Counter[str]
    strays: dict[str, Strays]

    @classmethod
    def of(cls, typed: Typed) -> "Flaws":
        rows, names = typed.rows, list(typed.rows.positions)
        gaps = {name: np.count_nonzero(labels.codes < 0) for name, labels in rows.labels.items()}
        for position in np.flatnonzero(np.isnan(rows.extent()[0])):
            gaps[names[position]] = np.count_nonzero(np.isnan(rows.numbers[:, position]))
        return cls(Counter({name: int(count) for name, count in gaps.items()}), typed.strays)

    def __add__(self, later: "Flaws") -> "Flaws":
        both = {
            name: Strays(strays.count + later.strays[name].count, strays.first)
            for name, strays in self.strays.items()
            if name in later.strays
        }
        return Flaws(self.gaps + later.gaps, self.strays | later.strays | both)


def stray_error(plan: Plan, strays: Strays) -> UnreadableValue:
    name, kind, spot = plan.column.name, plan.column.type, strays.first
    found = f"'{name}' holds {kind}s, but line {spot.line:,} has {listing([spot.text])}"
    if strays.count > 1:
        found += f", and {counted(strays.count - 1, 'more cell')} cannot be read"
    numeral = parse_numeral(spot.text)
    if plan.needs_sure_mark and numeral and numeral.is_ambiguous:
        detail = f"{found}, which reads two ways in a column with both decimal marks. Set decimal to '.' or ','."
        return UnreadableValue(detail, name, spot.line, [{"decimal": "."}, {"decimal": ","}])
    if plan.hint.known and kind == "number" and numeral and numeral.unit not in ("", split_unit(plan.column.unit)[1]):
        # Reading such cells as missing would empty the column, so that is not offered.
        learned = f"in {plan.column.unit}" if plan.column.unit else "with no unit"
        example = ": 12% as 12 or as 0.12, whichever it had" if numeral.unit == "%" else ""
        detail = f"{found}. The model learned it {learned}, so write the numbers as the training file did{example}."
        return UnreadableValue(detail, name, spot.line)
    if plan.needs_unit:
        found += f" (the others are in {plan.column.unit})"
    detail = f'{found}. Correct the file, or set types to {{"{name}": "{kind}"}} to read such cells as missing'
    fixes: list[dict[str, object]] = [{"types": {name: kind}}]
    if not plan.hint.known:
        detail += f', or to {{"{name}": "category"}} to read the column as labels'
        fixes.append({"types": {name: "category"}})
    return UnreadableValue(detail + ".", name, spot.line, fixes)


def stray_notice(plan: Plan, strays: Strays) -> Notice:
    name, spot = plan.column.name, strays.first
    return Notice(
        code="read_as_missing",
        column=name,
        count=strays.count,
        line=spot.line,
        message=f"In '{name}', {counted(strays.count, 'cell')} held no {plan.column.type} and became missing, "
        f"such as {listing([spot.text])} on line {spot.line:,}.",
    )
