"""What is decided about a column before its cells are converted."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from fitline.data.table import Column, ColumnType
from fitline.errors import FitlineError
from fitline.notices import Notice
from fitline.read.columns.specs import ColumnSpec


@dataclass(frozen=True, slots=True)
class Conversion:
    """How to read one column of this file. A model keeps only `column`."""

    spec: ColumnSpec
    column: Column
    needs_unit: bool = False  # its unit is not a currency, so a number without it may be on another scale
    needs_sure_mark: bool = False  # it has both decimal marks, so 1,234 cannot be read
    reread: bool = False  # some chunk took it for plain numbers, and its cells are needed as written after all
    identifier: bool = False
    gap_labels: tuple[str, ...] = ()  # such as NA, which were found to stand for gaps
    ambiguity: FitlineError | None = None
    notice: Notice | None = None

    def with_column(self, **changes: Any) -> Self:
        return replace(self, column=self.column.model_copy(update=changes))

    def with_gap_labels(self, labels: Collection[str]) -> Self:
        """These labels as gaps too, unless the user has said that all are real."""
        found = tuple(sorted(set(labels) - set(self.column.missing_values)))
        if not found or self.spec.all_real:
            return self
        return replace(self, gap_labels=found).with_column(missing_values=self.column.missing_values + found)


def new_column(spec: ColumnSpec, kind: ColumnType, **spelling: Any) -> Column:
    return Column(name=spec.name, type=kind, aliases=spec.aliases, missing_values=spec.missing_values, **spelling)


def type_notice(code: str, name: str, message: str, other_type: ColumnType) -> Notice:
    """For a type that was chosen where another was possible."""
    advice = f"Set its type to {other_type} if that is wrong."
    return Notice(code=code, column=name, message=f"{message} {advice}", fixes=[{"types": {name: other_type}}])
