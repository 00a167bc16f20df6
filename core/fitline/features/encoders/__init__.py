"""Every kind of encoder, one a file. A new one joins `Dense` or `Sparse`, and `DENSE_LEARNERS` or `SPARSE_LEARNERS`."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeAlias

from pydantic import Field

from fitline.features.encoders.calendar import Calendar
from fitline.features.encoders.category import Category
from fitline.features.encoders.computed import Computed
from fitline.features.encoders.cross import Cross
from fitline.features.encoders.gaps import Gaps
from fitline.features.encoders.ordered import Ordered
from fitline.features.encoders.plain import Plain
from fitline.features.encoders.slopes import Slopes
from fitline.features.encoders.spline import Spline
from fitline.features.encoders.text import Text
from fitline.features.training import TrainingColumns

# What a model file may hold.
Dense: TypeAlias = Annotated[Plain | Computed | Gaps | Ordered | Spline, Field(discriminator="kind")]
Sparse: TypeAlias = Annotated[Category | Slopes | Cross | Calendar | Text, Field(discriminator="kind")]

# What training learns. Terms are numbered in this order, and one column's terms are listed in it: x, x^2, x (missing).
DENSE_LEARNERS: Sequence[Callable[[TrainingColumns], Sequence[Dense]]] = (
    Plain.learn,
    Computed.learn_powers,
    Spline.learn,
    Gaps.learn,
    Ordered.learn,
    Computed.learn,
)
SPARSE_LEARNERS: Sequence[Callable[[TrainingColumns], Sequence[Sparse]]] = (
    Category.learn,
    Text.learn,
    Slopes.learn,
    Cross.learn,
    Calendar.learn,
)
