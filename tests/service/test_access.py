"""Who is served with no key, with the full key, and with the key that only predicts."""

import re
import sys

import httpx
import pytest

from app.errors import Forbidden, Unauthorized
from app.http.access import Access
from app.settings import Settings
from tests.service.support import ROOT, Server, line, ok, refusal

OPEN = {"/health", "/v2/health/live", "/v2/health/ready"}
PREDICTING = re.compile(r"/predict|/models/{id}/predict|/v2.*")


def operations(server):
    for path, methods in ok(server.http.get("/openapi.json"))["paths"].items():
        for method in methods:
            yield method, path, re.sub(r"{\w+}", "absent", path)


def scope(client="127.0.0.1", **headers):
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    return {"client": client and (client, 50_000), "headers": pairs}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_key="the-full-key", predict_key="the-small-key") as running:
        yield running


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:8000", "[::1]:8000"])
@pytest.mark.parametrize("client", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
def test_with_no_key_this_machine_and_its_own_page_are_served(client, host):
    assert Access(Settings()).check(scope(client, host=host, origin=f"http://{host}"), "/models") is None


@pytest.mark.parametrize(
    "outsider",
    [
        scope("192.0.2.7", host="localhost"),
        scope(None, host="localhost"),
        scope(),
        scope(host="fitline.example"),
        scope(host="127.0.0.1.fitline.example"),
        scope(host="localhost:8000", origin="http://localhost:3000"),
        scope(host="localhost", origin="null"),
        scope(host="localhost", forwarded="for=127.0.0.1"),
        scope(host="localhost", x_forwarded_proto="https"),
        scope(host="localhost", x_real_ip="127.0.0.1"),
    ],
)
def test_with_no_key_anyone_else_is_refused(outsider):
    with pytest.raises(Forbidden):
        Access(Settings()).check(outsider, "/models")


def test_a_predict_key_alone_opens_nothing_else():
    access = Access(Settings(predict_key="small"))
    for empty in scope(host="localhost"), scope(authorization="Bearer "):
        with pytest.raises(Unauthorized):
            access.check(empty, "/models")


def test_every_route_checks_the_key(keyed):
    for method, path, url in operations(keyed):
        status = {
            key: keyed.http.request(method, url, headers={"Authorization": f"Bearer {key}"}).status_code
            for key in ["wrong", "the-small-key", "the-full-key"]
        }
        assert (status["wrong"] == 401) == (path not in OPEN), path
        assert (status["the-small-key"] == 403) == (path not in OPEN and not PREDICTING.fullmatch(path)), path
        assert status["the-full-key"] not in (401, 403), path


def test_a_refusal_comes_before_the_body(server, keyed):
    assert server.status_before_body("/train", {"Origin": "https://other.example"}) == 403
    assert keyed.status_before_body("/train") == keyed.status_before_body("/predict") == 401


def test_the_documentation_is_open(keyed):
    with httpx.Client(base_url=keyed.url, trust_env=False) as anonymous:
        assert anonymous.get("/models").headers["www-authenticate"] == "Bearer"
        links = re.findall(r'(?:src|href)="([^"]+)"', anonymous.get("/docs").text)
        assert links and all(link.startswith("/") and anonymous.get(link).is_success for link in links)
        assert anonymous.get("/static/swagger/..%2F..%2Fmodels").status_code == 404


def test_logs_hold_no_key_and_no_cell(keyed):
    model = keyed.train()["id"]
    assert "s3cret" in refusal(keyed.predict(model, [{"x": "s3cret"}]), 422)["detail"]
    refusal(keyed.upload("/train", line(), target="s3cret"), 422)
    refusal(keyed.http.get("/models/s3cret"), 404)
    assert not re.search("s3cret|the-full-key|the-small-key", keyed.log.read_text())
    assert [(entry["outcome"], entry.get("model_id")) for entry in keyed.events("training")] == [
        ("succeeded", model),
        ("failed", None),
    ]
    assert {"route": "/models/{id}", "code": "model_not_found"}.items() <= keyed.events("error")[-1].items()


def test_plain_uvicorn_is_as_safe_and_also_trains(tmp_path):
    with Server(tmp_path, command=[sys.executable, "-m", "uvicorn", "--app-dir", str(ROOT), "app.main:app"]) as plain:
        refusal(plain.http.get("/models", headers={"X-Forwarded-For": "127.0.0.1"}), 403)
        ok(plain.predict(plain.train()["id"]))
