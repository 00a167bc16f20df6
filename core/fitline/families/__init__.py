"""The kinds of regression, one a file. To add one, write its file and list it here; docs/families.md says how."""

from typing import TYPE_CHECKING, Literal, TypeAlias

from fitline.families.family import Family
from fitline.families.gamma import Gamma
from fitline.families.huber import Huber
from fitline.families.linear import Linear
from fitline.families.logistic import Logistic
from fitline.families.negative_binomial import NegativeBinomial
from fitline.families.poisson import Poisson
from fitline.families.tweedie import Tweedie

FOR_NUMBERS, FOR_CLASSES = Linear(), Logistic()  # what `family=auto` chooses between

# Of those that suit a skewed target, the first is tried.
_ALL = (FOR_NUMBERS, FOR_CLASSES, Huber(), Poisson(), NegativeBinomial(), Gamma(), Tweedie())
FAMILIES: dict[str, Family] = {family.name: family for family in _ALL}

if TYPE_CHECKING:
    FamilyName: TypeAlias = str
else:  # so that options are checked, and documented, against the list above
    FamilyName = Literal[tuple(FAMILIES)]

__all__ = ["FAMILIES", "FOR_CLASSES", "FOR_NUMBERS", "Family", "FamilyName"]
