"""Ordinary clients and proxies are served, in the forms that they really send."""

import base64
import gzip
import json
import re
import ssl
import subprocess
import zlib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from pytest import approx

from tests.service.support import (
    FORM,
    FORM_HEAD,
    FORM_TAIL,
    Server,
    free_port,
    line,
    ok,
    program,
    refusal,
    until,
)

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /fitline/ {{
      proxy_pass {upstream}/;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
    }}
  }}
}}
"""


@pytest.fixture(scope="module")
def model(server):
    return server.train()["id"]


def rows_for(model, count=1):
    return json.dumps({"model_id": model, "rows": [{"x": 2}] * count}).encode()


@pytest.mark.parametrize("count", [1, 50_000])
def test_javas_default_client_can_post(server, model, count):
    command = [program("java"), Path(__file__).with_name("JavaClient.java"), f"{server.url}/predict"]
    replies = subprocess.check_output(command, input=rows_for(model, count)).splitlines()
    assert [json.loads(reply)["predictions"] for reply in replies] == [approx([5] * count)] * 2


@pytest.mark.parametrize("count", [1, 100_000])
@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("gzip", gzip.compress),
        ("gzip", lambda body: gzip.compress(body[:20]) + gzip.compress(body[20:])),
        ("deflate", zlib.compress),
        ("utf-8", bytes),
    ],
    ids=["gzip", "two-members", "deflate", "no-coding"],
)
def test_a_packed_body_is_unpacked(server, model, coding, pack, count):
    response = server.http.post("/predict", content=pack(rows_for(model, count)), headers={"Content-Encoding": coding})
    assert ok(response)["predictions"] == approx([5] * count)


def test_forms_imports_and_names_may_be_packed_too(server, model):
    packed = {"Content-Encoding": "gzip"}
    form = gzip.compress(FORM_HEAD + line(rows=100_000).encode() + FORM_TAIL)
    assert ok(server.http.post("/train", content=form, headers=FORM | packed), 201)["rows"]["read"] == 100_000
    file = server.http.get(f"/models/{model}/file").content
    ok(server.http.post("/models", content=gzip.compress(file), headers=packed), 201)
    ok(server.http.put("/names/packed", content=gzip.compress(b'{"model_id": "%s"}' % model.encode()), headers=packed))


def test_a_badly_packed_body_is_refused(server, model):
    body = rows_for(model)
    for content in body, gzip.compress(body)[:-4], b"":
        refusal(server.http.post("/predict", content=content, headers={"Content-Encoding": "gzip"}), 400)
    refusal(server.http.post("/predict", content=body, headers={"Content-Encoding": "br"}), 415)


def test_a_base64_part_is_decoded_however_it_is_cut(server):
    head = FORM_HEAD.removesuffix(b"\r\n") + b"Content-Transfer-Encoding: base64\r\n\r\n"
    body = head + base64.encodebytes(line(rows=500).encode()) + FORM_TAIL
    pieces = (body[start:end] for start, end in pairwise([*range(0, len(body), 101), len(body)]))
    model = ok(server.http.post("/train", content=pieces, headers=FORM), 201)
    assert model["source"]["sha256"] == server.train(line(rows=500))["source"]["sha256"]
    for broken in head + b"x,y\n1,2\n", head + b"eCx5C", head.replace(b"base64", b"x-uuencode") + b"x":
        refusal(server.http.post("/train", content=broken + FORM_TAIL, headers=FORM), 400)


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/models", "GET, POST"), ("/models/a", "DELETE, GET"), ("/names/a", "DELETE, PUT"), ("/static/a", "GET, HEAD")],
)
def test_a_405_lists_every_method(server, path, allowed):
    response = server.http.patch(path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)


@pytest.mark.parametrize(
    ("sent", "kept"), [("薪资", "薪资"), ("वेतन", "वेतन"), ("Gro\u0308ße", "Größe"), ("薪资－２", "薪资-2")]
)
def test_a_name_is_of_any_script_and_has_one_form(server, sent, kept):
    model = server.train(name=sent)["id"]
    assert ok(server.http.get("/names"))["names"][kept] == model
    for name in sent, kept:
        assert ok(server.predict(name))["model_id"] == ok(server.http.get(f"/models/{quote(name)}"))["id"] == model
        assert ok(server.http.get(f"/v2/models/{quote(name)}"))["versions"] == [model]
        assert server.upload(f"/models/{quote(name)}/predict", "x\n1\n2\n").is_success
    assert ok(server.http.put(f"/names/{quote(sent)}", json={"model_id": sent})) == {"name": kept, "model_id": model}
    ok(server.http.delete(f"/names/{quote(sent)}"), 204)
    refusal(server.predict(kept), 404)


@pytest.mark.parametrize("name", ["ｍ＿1", "a／b", "a b", "a\u202eb", "\u0301a", "薪" * 65])
def test_what_only_looks_like_a_name_is_refused(server, name):
    assert "cannot be a name" in refusal(server.upload("/train", line(), name=name), 422)["detail"]


@pytest.fixture
def proxied(tmp_path):
    """A client of nginx, which ends TLS and serves fitline under /fitline."""
    nginx, port = program("nginx"), free_port()
    certify = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    subprocess.run([program("openssl"), *certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path)
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    options = {"headers": {"Authorization": "Bearer key"}, "verify": trust, "trust_env": False, "timeout": 120}

    def is_up():
        with suppress(httpx.TransportError):
            return client.get("/fitline/health").is_success

    with Server(tmp_path, api_key="key", root_path="/fitline") as server:
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=server.url))
        proxy = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        try:
            with httpx.Client(base_url=f"https://127.0.0.1:{port}", **options) as client:
                until(is_up)
                yield client
        finally:
            proxy.kill()
            proxy.wait()


def test_behind_a_tls_proxy_every_address_keeps_its_scheme_and_prefix(proxied):
    response = proxied.post("/fitline/train", files={"file": ("t.csv", line())})
    model = ok(response, 201)
    assert ok(proxied.get(response.headers["location"])) == model
    assert ok(proxied.post("/fitline/predict", content=rows_for(model["id"])))["predictions"] == approx([5])
    assert proxied.get("/fitline/models/").headers["location"] == str(proxied.base_url.join("/fitline/models"))
    assert ok(proxied.get("/fitline/openapi.json"))["servers"] == [{"url": "/fitline"}]
    assert proxied.patch("/fitline/models").headers["allow"] == "GET, POST"
    for page in proxied.get("/fitline/docs"), proxied.get("/fitline/"):
        links = re.findall(r'<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"', page.text)
        assert links and all(proxied.get(page.url.join(link)).is_success for link in links)
    assert proxied.get("/fitline/models", headers={"Authorization": ""}).status_code == 401


def test_only_a_trusted_proxy_decides_the_scheme(tmp_path):
    with Server(tmp_path, api_key="key", trusted_proxies="192.0.2.1") as server:
        response = server.http.get("/models/", headers={"X-Forwarded-Proto": "https"})
    assert response.headers["location"] == f"{server.url}/models"
