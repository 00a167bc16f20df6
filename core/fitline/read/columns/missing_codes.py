"""Numbers such as -999, or 98 and 99, that stand for a gap.

Where a column's suspects leave no doubt, or other columns share them, they become gaps. Otherwise they stay, and the
user is asked.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fitline.data.table import Column
from fitline.errors import MissingCode
from fitline.notices import Notice
from fitline.read.columns.code_suspects import Certainty, Suspect, find_suspects, looks_like_code, written
from fitline.read.columns.column_names import MONEY_NAMES
from fitline.read.columns.value_counts import ValueCounts

_SHARING = 3  # columns whose doubtful code is the same, which settles the doubt
_DEAREST = 1_000_000  # below this, 9999 and its kin are also prices and wages


@dataclass(frozen=True)
class MissingCodes:
    """What was found in one column."""

    gaps: dict[float, int]  # the cells that hold each code
    doubtful: list[float]


def find_codes(columns: Mapping[str, ValueCounts]) -> dict[str, MissingCodes]:
    """The codes of each column, sure or doubtful."""
    suspects = {name: find_suspects(counts) for name, counts in columns.items()}
    shared = _shared_codes([suspect for column in suspects.values() for suspect in column])
    found = {}
    for name, column in suspects.items():
        codes = MissingCodes(gaps={}, doubtful=[])
        for suspect in column:
            is_sure = suspect.certainty == Certainty.SURE or suspect.value in shared
            if is_sure and not _may_be_money(name, suspect.value):
                codes.gaps[suspect.value] = suspect.cells
            elif suspect.certainty >= Certainty.DOUBTFUL:
                codes.doubtful.append(suspect.value)
        found[name] = codes
    return found


def _shared_codes(suspects: Sequence[Suspect]) -> set[float]:
    """A survey uses the same codes for many questions. Three freezers at -20 prove nothing."""
    columns_with = Counter(suspect.value for suspect in suspects if suspect.certainty >= Certainty.DOUBTFUL)
    shared = {value for value, columns in columns_with.items() if columns >= _SHARING}
    return {value for value in shared if abs(value) < 10 or looks_like_code(value)}


def _may_be_money(name: str, value: float) -> bool:
    is_price = 0 < value < _DEAREST
    is_refund = value < -9 and not looks_like_code(value)
    return (is_price or is_refund) and name in MONEY_NAMES


def _listed(codes: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(codes[:-1]), codes[-1]]))


def blanked_notice(column: Column) -> Notice:
    """For a column whose missing codes were detected."""
    verb = "is read as a gap" if len(column.missing_values) == 1 else "are read as gaps"
    message = f"In '{column.name}', {_listed(column.missing_values)} {verb}. If real, set missing_values=none."
    return Notice(code="missing_code", column=column.name, message=message, fixes=[{"missing_values": ["none"]}])


def blanked_target_error(column: Column, given: Sequence[str]) -> MissingCode:
    """Rows are not left out on a guess. `given` is the `missing_values` option, which the fixes add to."""
    as_gaps, as_real = f"{column.name}={','.join(column.missing_values)}", f"{column.name}=none"
    return MissingCode(
        f"The target '{column.name}' holds {_listed(column.missing_values)}, as if for a missing value. "
        f"Set missing_values to {as_gaps} to leave those rows out, or to {as_real} if the values are real.",
        column.name,
        fixes=[{"missing_values": [*given, as_gaps]}, {"missing_values": [*given, as_real]}],
    )


def doubtful_notice(name: str, codes: MissingCodes, given: Sequence[str]) -> Notice:
    doubtful = [written(code) for code in sorted(codes.doubtful)]
    as_gaps = f"{name}={','.join([*map(written, codes.gaps), *doubtful])}"
    message = f"In '{name}', {_listed(doubtful)} may stand for a gap. If so, set missing_values to {as_gaps}."
    fixes: list[dict[str, object]] = [{"missing_values": [*given, as_gaps]}]
    return Notice(code="maybe_missing_code", column=name, message=message, fixes=fixes)
