"""The OpenAPI document and the pages under docs/ say what the service does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi import FastAPI

from app import errors
from app.http import openapi
from app.http.forms import ScoreForm, TrainForm
from app.http.tensors import InferenceRequest
from app.metrics import GAUGES
from app.routes.names import NameTarget
from app.routes.operations import Health
from app.settings import Settings
from fitline.errors import FitlineError
from tests.service.support import ROOT, Server, line, ok

API, DEPLOYMENT = ((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("api.md", "deployment.md"))


@pytest.fixture(scope="module")
def spec(server):
    return ok(server.http.get("/openapi.json"))


def form_of(spec, path):
    return spec["paths"][path]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]


def test_every_setting_is_documented_with_its_default():
    documented = dict(re.findall(r"^\| `FITLINE_(\w+)` \| `?([^|`]*)`? \|", DEPLOYMENT, re.MULTILINE))
    fields = Settings.model_fields.items()
    assert documented == {
        name.upper(): "none" if field.default in (None, "") else str(field.default) for name, field in fields
    }


def test_every_route_field_error_and_gauge_is_documented(spec):
    codes = {error.code for error in FitlineError.__subclasses__()} - {errors.ClientGone.code}
    assert [name for name in {*TrainForm.model_fields, *ScoreForm.model_fields, *codes} if f"`{name}`" not in API] == []
    assert [path for path in spec["paths"] if f"{path}`" not in API] == []
    assert [name for name in GAUGES if f"`fitline_{name}`" not in DEPLOYMENT] == []


def test_every_operation_and_form_field_is_described(spec):
    assert all(operation["description"] for path in spec["paths"].values() for operation in path.values())
    for path in "/train", "/inspect", "/models/{id}/predict", "/models/{id}/evaluate":
        assert all(field["description"] for field in form_of(spec, path).values())


def test_the_untouched_form_and_the_examples_work(server, spec):
    fields = {name: field for name, field in form_of(spec, "/train").items() if name != "file"}
    untouched = {
        name: field["default"] if "default" in field else field["examples"][0] for name, field in fields.items()
    }
    server.train((ROOT / "examples" / "salary.csv").read_bytes(), **untouched | {"name": "salary"})
    for path, schema in ("/predict", "PredictRequest"), ("/v2/models/salary/infer", "InferenceRequest"):
        ok(server.http.post(path, json=spec["components"]["schemas"][schema]["examples"][0]))


def test_generated_requests_meet_no_5xx_and_no_undocumented_reply(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with Server(tmp_path) as server:
        server.train(line().replace("x,y", "YearsExperience,Salary"), name="salary")  # what the examples ask for
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "25", "--seed", "0"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:]


def test_every_reference_in_the_document_resolves(spec):
    referred = set(re.findall(r"#/components/schemas/([\w-]+)", str(spec)))
    assert referred == set(spec["components"]["schemas"])


def test_handlers_of_one_name_keep_their_own_bodies_and_errors():
    api = FastAPI()
    for path, body, status in ("/first", NameTarget, 404), ("/second", InferenceRequest, 409):

        @api.post(path, responses=openapi.errors(status), openapi_extra=openapi.json_body(body))
        def handler() -> Health: ...

    first, second = (operations["post"] for operations in openapi.document(api)["paths"].values())
    assert "NameTarget" in str(first["requestBody"]) and "InferenceRequest" in str(second["requestBody"])
    assert set(first["responses"]) ^ set(second["responses"]) == {"404", "409"}
