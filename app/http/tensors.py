"""The Open Inference Protocol's tensors, as JSON and in its binary extension, to and from what the library takes."""

import math
import struct
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, SkipValidation

from app.errors import InvalidRequest, MalformedBody
from app.http.arrays import parse_with_arrays
from app.http.bodies import Body
from app.http.validation import validate
from fitline.data import names
from fitline.model.file import Model
from fitline.model.json_cells import Cells
from fitline.model.json_rows import Data
from fitline.model.prediction import PredictOptions
from fitline.notices import listing

Datatype: TypeAlias = Literal[
    "BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64", "FP16", "FP32", "FP64", "BYTES"
]
Size: TypeAlias = Annotated[int, Field(ge=0, lt=2**31)]

MAX_TENSORS = 20_000
LONGEST_NAME = 1000

_MOST_DIGITS = 19  # of a length in a header
_LENGTH = struct.Struct("<I")


class InputParameters(BaseModel):
    binary_data_size: Size | None = Field(default=None, description="In place of `data`: its bytes after the JSON.")


class Input(BaseModel):
    name: str = Field(description="A column's name; any name for one `[rows, columns]` tensor.")
    shape: list[Size] = Field(min_length=1, max_length=2, fail_fast=True, description="`[n]` or `[n, 1]`; or `[n, k]`.")
    datatype: Datatype = Field(description="`BYTES` is UTF-8 text.")
    parameters: InputParameters | None = None
    data: Annotated[list[Any] | None, SkipValidation] = Field(default=None, description="The cells, row by row.")

    @property
    def binary_size(self) -> int | None:
        """None if its cells are in the JSON."""
        return self.parameters.binary_data_size if self.parameters else None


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


def decode(model: Model, body: Body, sent: bytes, json_length: bytes | None) -> tuple[InferenceRequest, Data]:
    """The body is JSON, or `json_length` bytes of JSON and then the bytes of each binary tensor in turn."""
    content = body.unpack(sent) if json_length is None else body.unpack_binary(sent)
    json_end = len(content) if json_length is None else _json_length(json_length, len(content))
    body.check_packing(json_end)
    request = validate(InferenceRequest, parse_with_arrays(content[:json_end]))
    text_bytes = sum(tensor.binary_size or 0 for tensor in request.inputs if tensor.datatype == "BYTES")
    body.check_packing(json_end + min(text_bytes, len(content) - json_end))
    rest = memoryview(content)[json_end:]
    columns: dict[str, Cells] = {}
    for tensor in request.inputs:
        if tensor.name in columns:
            raise InvalidRequest(f"There are two inputs named {listing([tensor.name])}. Send each column once.")
        size = tensor.binary_size
        if size is None:
            columns[tensor.name] = _from_json(tensor)
        else:
            columns[tensor.name] = _from_bytes(tensor, rest, size)
            rest = rest[size:]
    if len(rest):
        raise MalformedBody(f"{len(rest)} bytes follow the last tensor. Check each binary_data_size.")
    if _is_whole_table(model, request.inputs):
        table = request.inputs[0]
        return request, _by_position(model, table, columns[table.name])
    for tensor in request.inputs:
        if _width(tensor) != 1:
            raise InvalidRequest(f"{listing([tensor.name])} is one column, so its shape must be [rows] or [rows, 1].")
    return request, columns


def _width(tensor: Input) -> int:
    return math.prod(tensor.shape[1:])


def _is_whole_table(model: Model, tensors: list[Input]) -> bool:
    """Whether one tensor, under any name, holds all of the model's columns."""
    if len(tensors) > 1:
        return False
    if _width(tensors[0]) != 1:
        return True
    return len(model.inputs) == 1 and not names.find(tensors[0].name[:LONGEST_NAME], model.inputs)


def _by_position(model: Model, tensor: Input, cells: Cells) -> Data:
    wanted = [column.name for column in model.inputs]
    width = _width(tensor)
    if width != len(wanted):
        raise InvalidRequest(f"One tensor must be [rows, {len(wanted)}], with the columns {listing(wanted, 20)}.")
    if isinstance(cells, np.ndarray):
        return cells.reshape(-1, width)
    return {name: cells[place::width] for place, name in enumerate(wanted)}


def _json_length(declared: bytes, most: int) -> int:
    if not (declared.isdigit() and len(declared) <= _MOST_DIGITS and int(declared) <= most):
        raise MalformedBody("Inference-Header-Content-Length must be the number of bytes of JSON in the body.")
    return int(declared)


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _mismatch(tensor: Input) -> InvalidRequest:
    return InvalidRequest(f"The data of {listing([tensor.name])} is not {tensor.datatype} of shape {tensor.shape}.")


def _from_json(tensor: Input) -> Cells:
    cells = tensor.data
    if not isinstance(cells, list | np.ndarray):
        raise _mismatch(tensor)
    if len(cells) and isinstance(cells[0], list):  # the protocol allows a list for each row
        if not all(isinstance(row, list) and [len(row)] == tensor.shape[1:] for row in cells):
            raise _mismatch(tensor)
        cells = [cell for row in cells for cell in row]
    if len(cells) != math.prod(tensor.shape):
        raise _mismatch(tensor)
    return cells


def _from_bytes(tensor: Input, rest: memoryview, size: int) -> Cells:
    if size > len(rest):
        raise MalformedBody(f"The body ends before the {size} bytes of {listing([tensor.name])} do.")
    count = math.prod(tensor.shape)
    if tensor.datatype == "BYTES":
        texts = _texts(tensor, rest[:size])
        if len(texts) != count:
            raise _mismatch(tensor)
        return texts
    if size != count * _dtype(tensor.datatype).itemsize:
        raise _mismatch(tensor)
    array: NDArray[Any] = np.frombuffer(rest[:size], _dtype(tensor.datatype))
    return array


def _texts(tensor: Input, content: memoryview) -> list[str]:
    """Each is a four-byte length and then that much UTF-8."""
    texts = []
    end = 0
    try:
        while end < len(content):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(content, end)[0]
            texts.append(str(content[start:end], "utf-8"))
    except (struct.error, UnicodeDecodeError):
        raise _mismatch(tensor) from None
    if end > len(content):
        raise _mismatch(tensor)
    return texts


def label_datatype(model: Model) -> Datatype:
    """The type of the output `predictions`."""
    if not model.classes:
        return "FP64"
    kinds = {type(label) for label in model.classes}
    if kinds == {bool}:
        return "BOOL"
    if kinds == {int} and all(abs(int(label)) < 2**63 for label in model.classes):
        return "INT64"
    return "FP64" if kinds <= {int, float} else "BYTES"


def outputs_of(model: Model, answers: dict[str, Any]) -> dict[str, Output]:
    predictions = answers["predictions"]
    datatype = label_datatype(model)
    cells = list(map(str, predictions)) if datatype == "BYTES" else predictions
    outputs = [Output("predictions", datatype, [len(cells)], cells)]
    probabilities = answers.get("probabilities")
    if probabilities is not None:
        outputs.append(Output("probabilities", "FP64", list(probabilities.shape), probabilities.ravel()))
    return {output.name: output for output in outputs}


def encode(request: InferenceRequest, outputs: dict[str, Output]) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The wanted outputs for the reply's JSON, and the bytes of those that follow it."""
    json_parts = []
    binary_parts = []
    for wanted in request.outputs or [WantedOutput(name=name) for name in outputs]:
        output = outputs.pop(wanted.name, None)
        if output is None:
            raise InvalidRequest(f"The output {listing([wanted.name])} is not this model's, or is asked for twice.")
        if _wants_binary(request, wanted):
            tensor, content = output.as_binary()
            json_parts.append(tensor)
            binary_parts.append(content)
        else:
            json_parts.append(output.as_json())
    return json_parts, binary_parts


def _wants_binary(request: InferenceRequest, wanted: WantedOutput) -> bool:
    """An output's own choice comes before the request's."""
    if wanted.parameters and wanted.parameters.binary_data is not None:
        return wanted.parameters.binary_data
    return request.parameters is not None and request.parameters.binary_data_output
