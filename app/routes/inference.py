"""The Open Inference Protocol, which KServe, MLServer and Triton clients speak."""

import asyncio
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope

from app.errors import ModelNotFound
from app.http import tensors
from app.http.bodies import Body, header
from app.http.openapi import BODY_ERRORS, MODEL_ERRORS, json_body, protocol_errors
from app.http.validation import options_from
from app.http.workload import Workload
from app.routes.common import EXAMPLE_NAME, RawJsonResponse, ServiceDependency
from app.routes.predict import SMALL_BODY, run_within_limits, to_json
from app.service import Service
from fitline.model.answers import answer
from fitline.model.file import Model
from fitline.model.json_rows import Data
from fitline.model.prediction import PLAIN, PredictOptions
from fitline.notices import listing

PATH = "/v2/models/{name}/infer"
SMALL_BINARY_BODY = 2**21
SHORT_JSON_DIGITS = 4  # in the length of the JSON before the tensors' bytes
EXTENSIONS = ["binary_tensor_data", "model_configuration"]
JSON_LENGTH = "inference-header-content-length"

router = APIRouter(tags=["Open Inference Protocol"])


class ServerMetadata(BaseModel):
    """The server, and the protocol's extensions that it has."""

    name: str
    version: str
    extensions: list[str]


class ServerHealth(BaseModel):
    """The server is answering."""

    live: bool
    ready: bool


class ModelReady(BaseModel):
    """The model is loaded."""

    name: str
    ready: bool


class TensorMetadata(BaseModel):
    name: str
    datatype: tensors.Datatype
    shape: list[int] = Field(description="-1 is the number of rows.")


class ModelMetadata(BaseModel):
    """What the model takes and gives."""

    name: str
    versions: list[str] = Field(description="The model's id.")
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class TensorConfig(BaseModel):
    name: str
    data_type: str = Field(description="Such as `TYPE_FP64`; text is `TYPE_STRING`.")
    dims: list[int] = Field(description="-1 is the number of rows.")

    @classmethod
    def of(cls, tensor: TensorMetadata) -> Self:
        kind = "STRING" if tensor.datatype == "BYTES" else tensor.datatype
        return cls(name=tensor.name, data_type=f"TYPE_{kind}", dims=tensor.shape)


class ModelConfig(BaseModel):
    """What the model takes and gives, as Triton describes it."""

    name: str
    platform: str
    backend: str
    max_batch_size: int = Field(description="0, since `dims` includes the rows.")
    input: list[TensorConfig]
    output: list[TensorConfig]


class OutputTensor(TensorMetadata):
    data: list[Any] = Field(description="The cells, row by row.")


class InferenceReply(BaseModel):
    """The outputs that were asked for."""

    model_name: str
    model_version: str = Field(description="The model's id.")
    id: str = Field(description="The request's id.")
    parameters: dict[str, str] = Field(description="`notices`: the codes of any notices, separated by spaces.")
    outputs: list[OutputTensor]


async def _model(
    name: Annotated[str, Path(description="A model's id, or a name.", openapi_examples=EXAMPLE_NAME)], request: Request
) -> Model:
    """A model has one version. It is called by the model's id, or `1`, which many clients send unasked."""
    model: Model = await request.app.state.service.cache.get(name)
    if request.path_params.get("version", "1") not in ("1", model.id):
        raise ModelNotFound(f"The only version of {listing([name])} is {model.id}.")
    return model


NamedModel = Annotated[Model, Depends(_model)]


@router.post("/v2/models/{name}/versions/{version}/infer", include_in_schema=False)
@router.post(
    PATH,
    response_model=InferenceReply,
    responses=protocol_errors(*BODY_ERRORS, *MODEL_ERRORS),
    openapi_extra=json_body(tensors.InferenceRequest),
)
async def infer(model: NamedModel, request: Request, service: ServiceDependency) -> Response:
    """Predictions for tensors, as JSON or binary. Each model route also answers under `/versions/{version}`."""
    return await reply(service, request.scope, request.receive, request.path_params["name"], model)


async def reply(service: Service, scope: Scope, receive: Receive, name: str, model: Model) -> Response:
    """The gate calls this directly. A small request is answered on the event loop, and a large one on a thread."""
    body = Body(scope, receive, service.settings.json_limit)
    sent = await body.as_sent()
    json_length = header(scope, JSON_LENGTH.encode())
    # Numbers sent as bytes need no parsing, so far more of them are answered in the same time.
    only_numbers = model.reader.plain and _is_binary_numbers(sent, json_length)
    if body.is_within(SMALL_BINARY_BODY if only_numbers else SMALL_BODY):
        request, data = tensors.decode(model, body, sent, json_length)
        return await run_within_limits(
            service, Workload.of(model, data, PLAIN), lambda: _infer(model, name, request, data)
        )
    async with service.turn_to_parse(body):
        request, data = await asyncio.to_thread(tensors.decode, model, body, sent, json_length)
        Workload.of(model, data, PLAIN).check(service.settings)
        return await asyncio.to_thread(_infer, model, name, request, data)


def _is_binary_numbers(sent: bytes, json_length: bytes | None) -> bool:
    """Whether the body is a short JSON head that declares no text, and then bytes."""
    if not json_length or len(json_length) > SHORT_JSON_DIGITS:
        return False
    return b"BYTES" not in sent[: 10**SHORT_JSON_DIGITS]


@router.get("/v2", responses=protocol_errors())
async def server_metadata(request: Request) -> ServerMetadata:
    """The server's name, version and extensions."""
    return ServerMetadata(name="fitline", version=request.app.version, extensions=EXTENSIONS)


@router.get("/v2/health/live")
async def server_live() -> ServerHealth:
    """Open to all."""
    return ServerHealth(live=True, ready=True)


@router.get("/v2/health/ready")
async def server_ready() -> ServerHealth:
    """Open to all. Models load on first use, so a live server is ready."""
    return await server_live()


@router.get("/v2/models/{name}/versions/{version}/ready", include_in_schema=False)
@router.get("/v2/models/{name}/ready", responses=protocol_errors(*MODEL_ERRORS))
async def model_ready(model: NamedModel, request: Request) -> ModelReady:
    """Load the model, if it is not in memory."""
    return ModelReady(name=request.path_params["name"], ready=True)


@router.get("/v2/models/{name}/versions/{version}", include_in_schema=False)
@router.get("/v2/models/{name}", responses=protocol_errors(*MODEL_ERRORS))
async def model_metadata(model: NamedModel, request: Request) -> ModelMetadata:
    """The model's columns as inputs, in order, and its outputs."""
    return ModelMetadata(
        name=request.path_params["name"],
        versions=[model.id],
        platform="fitline",
        inputs=_inputs(model),
        outputs=_outputs(model),
    )


@router.get("/v2/models/{name}/versions/{version}/config", include_in_schema=False)
@router.get("/v2/models/{name}/config", responses=protocol_errors(*MODEL_ERRORS))
async def model_config(model: NamedModel, request: Request) -> ModelConfig:
    """The same, in the form of Triton's extension."""
    return ModelConfig(
        name=request.path_params["name"],
        platform="fitline",
        backend="fitline",
        max_batch_size=0,
        input=[TensorConfig.of(tensor) for tensor in _inputs(model)],
        output=[TensorConfig.of(tensor) for tensor in _outputs(model)],
    )


def _inputs(model: Model) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=column.name, datatype="FP64" if column.type == "number" else "BYTES", shape=[-1])
        for column in model.inputs
    ]


def _outputs(model: Model) -> list[TensorMetadata]:
    outputs = [TensorMetadata(name="predictions", datatype=tensors.label_datatype(model), shape=[-1])]
    if model.classes:
        outputs.append(TensorMetadata(name="probabilities", datatype="FP64", shape=[-1, len(model.classes)]))
    return outputs


def _infer(model: Model, name: str, request: tensors.InferenceRequest, data: Data) -> Response:
    options = options_from(request.parameters, PredictOptions) if request.parameters else PLAIN
    answers = answer(model, data, options)
    outputs, binary_parts = tensors.encode(request, tensors.outputs_of(model, answers))
    notice_codes = dict.fromkeys(notice["code"] for notice in answers["notices"])
    text = to_json(
        {
            "model_name": name,
            "model_version": model.id,
            "id": request.id or "",
            "parameters": {"notices": " ".join(notice_codes)},
            "outputs": outputs,
        }
    )
    if not binary_parts:
        return RawJsonResponse(text)
    content = b"".join([text, *binary_parts])
    return Response(content, headers={JSON_LENGTH: str(len(text))}, media_type="application/octet-stream")
