"""The Open Inference Protocol's tensors, as JSON and in its binary extension, to and from what the core takes."""

import math
import struct
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, SkipValidation

from app.errors import InvalidRequest, MalformedBody
from app.http.arrays import parse_with_arrays
from app.http.validation import validate
from fitline.data import names
from fitline.model.file import Model
from fitline.model.json_rows import Cells, Data
from fitline.model.prediction import PredictOptions
from fitline.notices import listing

Datatype: TypeAlias = Literal[
    "BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64", "FP16", "FP32", "FP64", "BYTES"
]
Size: TypeAlias = Annotated[int, Field(ge=0, lt=2**31)]

MAX_TENSORS = 20_000
LONGEST_NAME = 1000

_LENGTH = struct.Struct("<I")


class InputParameters(BaseModel):
    binary_data_size: Size | None = Field(default=None, description="In place of `data`: its bytes after the JSON.")


class Input(BaseModel):
    name: str = Field(description="A column's name; any name for one `[rows, columns]` tensor.")
    shape: list[Size] = Field(min_length=1, max_length=2, fail_fast=True, description="`[n]` or `[n, 1]`; or `[n, k]`.")
    datatype: Datatype = Field(description="`BYTES` is UTF-8 text.")
    parameters: InputParameters | None = None
    data: Annotated[list[Any] | None, SkipValidation] = Field(default=None, description="The cells, row by row.")


class OutputParameters(BaseModel):
    binary_data: bool | None = Field(default=None, description="Send this output as bytes after the JSON.")


class WantedOutput(BaseModel):
    name: str = Field(description="`predictions` or, for classes, `probabilities`.")
    parameters: OutputParameters | None = None


Outputs: TypeAlias = Annotated[list[WantedOutput], Field(max_length=MAX_TENSORS, fail_fast=True)]


class Parameters(BaseModel, allow_inf_nan=False):
    """Clients add parameters of their own, which are passed over."""

    binary_data_output: bool = Field(default=False, description="Send outputs as bytes after the JSON.")
    threshold: Annotated[float | None, PredictOptions.model_fields["threshold"]] = None
    strict: Annotated[bool, PredictOptions.model_fields["strict"]] = False


class InferenceRequest(BaseModel):
    """One input a column, or one tensor of all the feature columns in the model's order."""

    model_config = {
        "json_schema_extra": {
            "examples": [{"inputs": [{"name": "YearsExperience", "shape": [2], "datatype": "FP64", "data": [4, 7.5]}]}]
        }
    }

    id: str | None = Field(default=None, description="Echoed in the reply.")
    parameters: Parameters | None = None
    inputs: list[Input] = Field(min_length=1, max_length=MAX_TENSORS, fail_fast=True)
    outputs: Outputs | None = Field(default=None, description="Default: all.")


@dataclass(frozen=True)
class Output:
    name: str
    datatype: Datatype
    shape: list[int]
    cells: Cells

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "datatype": self.datatype, "shape": self.shape, "data": self.cells}

    def as_binary(self) -> tuple[dict[str, Any], bytes]:
        if self.datatype == "BYTES":
            content = b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, self.cells))
        else:
            content = np.asarray(self.cells, _dtype(self.datatype)).tobytes()
        sized = {"binary_data_size": len(content)}
        return {"name": self.name, "datatype": self.datatype, "shape": self.shape, "parameters": sized}, content


def decode(model: Model, content: bytes, json_length: bytes | None) -> tuple[InferenceRequest, Data]:
    split = len(content) if json_length is None else _json_length(json_length, len(content))
    request, rest = validate(InferenceRequest, parse_with_arrays(content[:split])), memoryview(content)[split:]
    columns: dict[str, Cells] = {}
    for tensor in request.inputs:
        if tensor.name in columns:
            raise InvalidRequest(f"There are two inputs named {listing([tensor.name])}. Send each column once.")
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        columns[tensor.name] = _from_json(tensor) if size is None else _from_bytes(tensor, rest, size)
        rest = rest[size or 0 :]
    if len(rest):
        raise MalformedBody(f"{len(rest)} bytes follow the last tensor. Check each binary_data_size.")
    return request, _arranged(model, request.inputs, columns)


def _arranged(model: Model, tensors: list[Input], columns: dict[str, Cells]) -> Data:
    first, wanted = tensors[0], [column.name for column in model.inputs]
    width = math.prod(first.shape[1:])
    stands_for_only_column = len(wanted) == 1 and not names.find(first.name[:LONGEST_NAME], model.inputs)
    if len(tensors) == 1 and (width != 1 or stands_for_only_column):
        if width != len(wanted):
            raise InvalidRequest(f"One tensor must be [rows, {len(wanted)}], with the columns {listing(wanted, 20)}.")
        cells = columns[first.name]
        if isinstance(cells, np.ndarray):
            return cells.reshape(-1, width)
        return {name: cells[place::width] for place, name in enumerate(wanted)}
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise InvalidRequest(f"{listing([tensor.name])} is one column, so its shape must be [rows] or [rows, 1].")
    return columns


def _json_length(declared: bytes, most: int) -> int:
    if not (declared.isdigit() and len(declared) < 20 and int(declared) <= most):
        raise MalformedBody("Inference-Header-Content-Length must be the number of bytes of JSON in the body.")
    return int(declared)


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _misfit(tensor: Input) -> InvalidRequest:
    return InvalidRequest(f"The data of {listing([tensor.name])} is not {tensor.datatype} of shape {tensor.shape}.")


def _from_json(tensor: Input) -> Cells:
    cells = tensor.data
    if not isinstance(cells, list | np.ndarray):
        raise _misfit(tensor)
    if len(cells) and isinstance(cells[0], list):  # the protocol allows a list for each row
        if not all(isinstance(row, list) and [len(row)] == tensor.shape[1:] for row in cells):
            raise _misfit(tensor)
        cells = [cell for row in cells for cell in row]
    if len(cells) != math.prod(tensor.shape):
        raise _misfit(tensor)
    return cells


def _from_bytes(tensor: Input, rest: memoryview, size: int) -> Cells:
    if size > len(rest):
        raise MalformedBody(f"The body ends before the {size} bytes of {listing([tensor.name])} do.")
    count = math.prod(tensor.shape)
    if tensor.datatype == "BYTES":
        texts = _texts(tensor, rest[:size])
        if len(texts) != count:
            raise _misfit(tensor)
        return texts
    if size != count * _dtype(tensor.datatype).itemsize:
        raise _misfit(tensor)
    array: NDArray[Any] = np.frombuffer(rest[:size], _dtype(tensor.datatype))
    return array


def _texts(tensor: Input, content: memoryview) -> list[str]:
    """Each is a four-byte length and then that much UTF-8."""
    texts, end = [], 0
    try:
        while end < len(content):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(content, end)[0]
            texts.append(str(content[start:end], "utf-8"))
    except (struct.error, UnicodeDecodeError):
        raise _misfit(tensor) from None
    if end > len(content):
        raise _misfit(tensor)
    return texts


def label_datatype(model: Model) -> Datatype:
    kinds = {type(label) for label in model.classes or [0.0]}
    if kinds == {int} and all(abs(int(label)) < 2**63 for label in model.classes or []):
        return "INT64"
    return "BOOL" if kinds == {bool} else "FP64" if kinds <= {int, float} else "BYTES"


def outputs_of(model: Model, reply: dict[str, Any]) -> dict[str, Output]:
    predictions, datatype = reply["predictions"], label_datatype(model)
    cells = list(map(str, predictions)) if datatype == "BYTES" else predictions
    outputs = [Output("predictions", datatype, [len(cells)], cells)]
    if (probabilities := reply.get("probabilities")) is not None:
        outputs.append(Output("probabilities", "FP64", list(probabilities.shape), probabilities.ravel()))
    return {output.name: output for output in outputs}


def encode(request: InferenceRequest, outputs: dict[str, Output]) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The wanted outputs for the reply's JSON, and the bytes of those that follow it."""
    described, binary = [], []
    all_binary = request.parameters is not None and request.parameters.binary_data_output
    for wanted in request.outputs or [WantedOutput(name=name) for name in outputs]:
        if (output := outputs.pop(wanted.name, None)) is None:
            raise InvalidRequest(f"The output {listing([wanted.name])} is not this model's, or is asked for twice.")
        choice = wanted.parameters.binary_data if wanted.parameters else None
        if all_binary if choice is None else choice:
            tensor, content = output.as_binary()
            described.append(tensor)
            binary.append(content)
        else:
            described.append(output.as_json())
    return described, binary
