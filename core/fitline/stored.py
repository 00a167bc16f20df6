"""What the parts of a model file are built from. A file may come from anywhere, so each part checks itself."""

import base64
from typing import Annotated, TypeAlias, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from fitline.arrays import Matrix, Vector

T = TypeVar("T")

# These stop at their first wrong item. A complaint about each of a million would take a gigabyte.
Tuple: TypeAlias = Annotated[tuple[T, ...], Field(fail_fast=True)]
List: TypeAlias = Annotated[list[T], Field(fail_fast=True)]
Dict: TypeAlias = Annotated[dict[str, T], Field(fail_fast=True)]


class Stored(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A part of the model file. There is no unfitted state: an instance is its own JSON form."""

    def __eq__(self, other: object) -> bool:
        """By the fields alone. Pydantic would also compare what is cached beside them, and fails on arrays."""
        if type(other) is not type(self):
            return NotImplemented
        return all(getattr(self, field) == getattr(other, field) for field in type(self).model_fields)


def pack(numbers: Matrix) -> str:
    """Numbers, row by row, as little-endian doubles in base 64: exact, and half the size of their digits."""
    return base64.b64encode(numbers.astype("<f8").tobytes()).decode()


def unpack(text: str) -> Vector:
    return np.frombuffer(base64.b64decode(text, validate=True), "<f8")
