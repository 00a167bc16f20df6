"""The column to predict, as the numbers that a loss takes."""

from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Vector
from fitline.data.cells import read_label
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.families import FAMILIES, Family, FamilyName
from fitline.families.family import HeadlineScore
from fitline.families.loss import Loss
from fitline.features.levels import Lookup
from fitline.options import Costs
from fitline.stored import Stored, Tuple

Label: TypeAlias = bool | int | float | str

LARGEST_EXACT_INTEGER = 2**53  # in a double


class Target(Stored, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """What a model predicts, and by which family."""

    column: Column
    family_name: FamilyName = Field(alias="family")
    log: bool = False
    multiplies: bool = False  # whether `shape=auto` gave its family a log link
    classes: Tuple[Label] = ()
    positive: int | None = Field(default=None, ge=0, le=1)  # its place among two classes
    threshold: float | None = Field(default=None, ge=0, le=1)
    costs: Costs | None = None  # of the two kinds of wrong answer
    extra: float | None = None  # the power or theta of its loss, once that is known

    @model_validator(mode="after")
    def _suits_its_family(self) -> Self:
        has_two_classes = len(self.classes) == 2
        if (self.classes and not self.family.takes_classes) or len(self.classes) == 1:
            raise ValueError("classes do not suit the family")
        if has_two_classes != (self.positive is not None) or has_two_classes != (self.threshold is not None):
            raise ValueError("a positive class and a threshold go with two classes")
        if any(isinstance(label, int) and abs(label) > LARGEST_EXACT_INTEGER for label in self.classes):
            raise ValueError("a class is too large a number")
        if self.log and not self.family.takes_log_target:
            raise ValueError("the family has no log target")
        if self.extra is not None and not self.family.allows_extra(self.extra):
            raise ValueError("the family has no such power or theta")
        if self.multiplies and FAMILIES[self.family_name].multiplied is None:
            raise ValueError("the family's effects cannot multiply")
        return self

    @property
    def family(self) -> Family:
        named = FAMILIES[self.family_name]
        return named.multiplied if self.multiplies and named.multiplied else named

    @property
    def name(self) -> str:
        return f"log({self.column.name})" if self.log else self.column.name

    @property
    def is_share(self) -> bool:
        """Whether each row holds a share of trials, from 0 to 1, and not one class."""
        return self.family.takes_classes and not self.classes

    @property
    def headline_score(self) -> HeadlineScore:
        """The score by which to compare it with a guess."""
        return "log_loss" if self.classes else self.family.headline_score

    @cached_property
    def loss(self) -> Loss:
        loss = self.family.loss(len(self.classes))
        return loss if self.extra is None else loss.given(self.extra)

    @property
    def named_extra(self) -> dict[str, float | None]:
        """As a model shows it."""
        return {self.family.extra_name: self.extra} if self.family.extra_name else {}

    def fitted_with(self, loss: Loss) -> "Target":
        """The same, with the power or theta at which a fit ended."""
        if not self.family.extra_name:
            return self
        return Target.model_validate(self.model_dump() | {"extra": loss.extra})

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(map(read_label, self.classes), unknown=-1)

    def classes_known_to(self, other: "Target") -> list[bool]:
        """For each class, whether the other target has it too."""
        return [other.lookup[read_label(label) or ""] >= 0 for label in self.classes]

    def encode(self, rows: Rows) -> Vector:
        """The value, its log, or the class's number (of two, 1 is the positive one); not finite if there is none."""
        if self.classes:
            places = self._places_among_classes(rows)
            return 1 - places if self.positive == 0 else places
        values = rows.number(self.column.name)
        with np.errstate(all="ignore"):
            return np.log(values) if self.log else values.copy()

    def _places_among_classes(self, rows: Rows) -> Vector:
        """NaN for a row that is of none."""
        name = self.column.name
        if name in rows.labels:
            codes = rows.labels[name].recode(self.lookup, gap=-1)
            return np.where(codes < 0, np.nan, codes)
        values = rows.number(name)
        classes = np.array(self.classes, float)
        is_two = len(classes) == 2  # then a comparison is quicker than a search
        places = (values > classes[0]).astype(np.intp) if is_two else classes[:-1].searchsorted(values)
        return np.where(classes[places] == values, places, np.nan)
