"""The Open Inference Protocol, which KServe, MLServer and Triton clients speak."""

import asyncio
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope

from app.errors import ModelNotFound
from app.http import tensors
from app.http.bodies import Body, header
from app.http.forms import narrowed
from app.http.openapi import MODEL_ERRORS, Contract
from app.routes.common import EXAMPLE_NAME, Serving, as_json
from app.routes.predict import SMALL_BODY, to_json
from app.service import Service
from core.model import Model
from core.notices import listing
from core.prediction import PLAIN, Asked, answer

SMALL_BINARY_BODY = 2**21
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


Served = Annotated[Model, Depends(_model)]


@router.post("/v2/models/{name}/versions/{version}/infer", include_in_schema=False)
@router.post("/v2/models/{name}/infer")
@Contract((400, 413, *MODEL_ERRORS), body=tensors.InferenceRequest, replies={200: InferenceReply})
async def infer(model: Served, request: Request, service: Serving) -> Response:
    """Predictions for tensors, as JSON or binary. Each model route also answers under `/versions/{version}`."""
    return await reply(service, request.scope, request.receive, request.path_params["name"], model)


ROUTE = cast(APIRoute, router.routes[0])


async def reply(service: Service, scope: Scope, receive: Receive, name: str, model: Model) -> Response:
    content = await Body(scope, receive, service.settings.max_json_bytes).whole()
    arguments = model, name, content, (json_length := header(scope, JSON_LENGTH.encode()))
    # Numbers sent as bytes need no parsing, so far more of them are answered in the same time.
    only_numbers = model.reader.plain and json_length and len(json_length) < 5 and b"BYTES" not in content[:10_000]
    quick = len(content) < (SMALL_BINARY_BODY if only_numbers else SMALL_BODY)
    return _infer(*arguments) if quick else await asyncio.to_thread(_infer, *arguments)


@router.get("/v2")
@Contract(replies={200: ServerMetadata})
async def server_metadata(request: Request) -> Response:
    """The server's name, version and extensions."""
    metadata = ServerMetadata(name="fitline", version=request.app.version, extensions=["binary_tensor_data"])
    return as_json(metadata.model_dump_json())


@router.get("/v2/health/live")
@Contract(replies={200: ServerHealth})
async def server_live() -> Response:
    """Open to all."""
    return as_json(ServerHealth(live=True, ready=True).model_dump_json())


@router.get("/v2/health/ready")
@Contract(replies={200: ServerHealth})
async def server_ready() -> Response:
    """Open to all. Models load on first use, so a live server is ready."""
    return await server_live()


@router.get("/v2/models/{name}/versions/{version}/ready", include_in_schema=False)
@router.get("/v2/models/{name}/ready")
@Contract(MODEL_ERRORS, replies={200: ModelReady})
async def model_ready(model: Served, request: Request) -> Response:
    """Load the model, if it is not in memory."""
    return as_json(ModelReady(name=request.path_params["name"], ready=True).model_dump_json())


@router.get("/v2/models/{name}/versions/{version}", include_in_schema=False)
@router.get("/v2/models/{name}")
@Contract(MODEL_ERRORS, replies={200: ModelMetadata})
async def model_metadata(model: Served, request: Request) -> Response:
    """The model's columns as inputs, in order, and its outputs."""
    inputs = [
        TensorMetadata(name=column.name, datatype="FP64" if column.type == "number" else "BYTES", shape=[-1])
        for column in model.inputs
    ]
    outputs = [TensorMetadata(name="predictions", datatype=tensors.label_datatype(model), shape=[-1])]
    if model.classes:
        outputs.append(TensorMetadata(name="probabilities", datatype="FP64", shape=[-1, len(model.classes)]))
    name = request.path_params["name"]
    metadata = ModelMetadata(name=name, versions=[model.id], platform="fitline", inputs=inputs, outputs=outputs)
    return as_json(metadata.model_dump_json())


def _infer(model: Model, name: str, content: bytes, json_length: bytes | None) -> Response:
    request, data = tensors.decode(model, content, json_length)
    found = answer(model, data, narrowed(request.parameters, Asked) if request.parameters else PLAIN)
    described, binary = tensors.encode(request, tensors.outputs_of(model, found))
    codes = " ".join(dict.fromkeys(notice["code"] for notice in found["notices"]))
    head = {"model_name": name, "model_version": model.id, "id": request.id or "", "parameters": {"notices": codes}}
    text = to_json({**head, "outputs": described})
    if not binary:
        return as_json(text)
    return Response(b"".join([text, *binary]), 200, {JSON_LENGTH: str(len(text))}, "application/octet-stream")
