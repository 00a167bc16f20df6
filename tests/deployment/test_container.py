"""Who a container serves. Its host's calls arrive from its gateway, and not from loopback."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
import yaml

from app import container
from app.container import IMAGE_MARK
from app.errors import Forbidden, Unauthorized
from app.http.access import Access
from app.settings import Settings
from tests.service.support import FITLINE, ROOT, Server, free_port, ok, refusal

GATEWAY, SIBLING, NEIGHBOUR = "172.18.0.1", "172.18.0.3", "192.168.1.20"
COMPOSED = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["fitline"]
PUBLISHED = COMPOSED["environment"]["FITLINE_PUBLISHED"]


@pytest.fixture(autouse=True)
def routes(tmp_path, monkeypatch):
    """The kernel's table in a container on 172.18.0.0/16, as proc(5) describes it."""
    gateway, network = (int.from_bytes(socket.inet_aton(text), sys.byteorder) for text in (GATEWAY, "172.18.0.0"))
    table = tmp_path / "route"
    table.write_text(
        "Iface\tDestination\tGateway \tFlags\n"
        f"eth0\t00000000\t{gateway:08X}\t0003\n"
        f"eth0\t{network:08X}\t00000000\t0001\n"
    )
    monkeypatch.setattr(container, "ROUTES", table)
    monkeypatch.setattr(container, "IMAGE_MARK", table)


def call(settings, client, host="127.0.0.1:8000", **headers):
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in {"host": host, **headers}.items()]
    return Access(settings).check({"client": (client, 50_000), "headers": pairs}, "/models")


def test_compose_tells_the_server_the_very_mapping_that_it_publishes():
    [mapping] = COMPOSED["ports"]
    assert mapping is PUBLISHED  # one YAML node, so that neither can be edited without the other


@pytest.mark.parametrize("published", [PUBLISHED, "127.0.0.1:9000:8000", "[::1]:8000:8000", "127.0.0.1::8000"])
def test_the_host_and_its_browser_need_no_key(published):
    assert call(Settings(published=published), GATEWAY, origin="http://127.0.0.1:8000") is None


@pytest.mark.parametrize("published", [None, "8000", "8000:8000", "0.0.0.0:8000:8000", "[::]:8000:8000", "127.0.0.1"])
def test_the_gateway_is_a_stranger_unless_the_port_is_on_loopback(published):
    with pytest.raises(Forbidden):
        call(Settings(published=published), GATEWAY)


@pytest.mark.parametrize(
    ("client", "headers"),
    [
        (SIBLING, {}),
        (NEIGHBOUR, {}),
        (GATEWAY, {"host": "rebound.example:8000"}),
        (GATEWAY, {"origin": "https://other.example"}),
        (GATEWAY, {"x_forwarded_for": NEIGHBOUR}),
    ],
)
def test_nobody_else_is_served(client, headers):
    with pytest.raises(Forbidden):
        call(Settings(published=PUBLISHED), client, **headers)


def test_outside_the_image_the_gateway_is_a_stranger(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "IMAGE_MARK", tmp_path / "absent")
    with pytest.raises(Forbidden):
        call(Settings(published=PUBLISHED), GATEWAY)


def test_the_image_has_its_mark():
    assert f"touch {IMAGE_MARK.as_posix()}" in (ROOT / "Dockerfile").read_text()


def test_a_key_binds_the_host_too():
    with pytest.raises(Unauthorized):
        call(Settings(published=PUBLISHED, api_key="secret"), GATEWAY)


@pytest.mark.skipif(sys.platform != "linux", reason="a container is Linux")
def test_a_run_makes_its_own_key_unless_the_port_is_on_loopback(tmp_path):
    host = "127.1"  # loopback to the system, so the test stays private; to the server as public as 0.0.0.0
    in_image = "from app import container; container.IMAGE_MARK = container.ROUTES"
    with Server(tmp_path, host=host, published=PUBLISHED, before=in_image) as private:
        ok(private.http.get("/models"))
        assert "API_KEY" not in private.log.read_text() and private.events("serving_without_key")
    with Server(tmp_path, host=host, published="8000:8000", before=in_image) as public:
        refusal(public.http.get("/models"), 401)
    with Server(tmp_path, host=host, published=PUBLISHED) as on_a_host:
        refusal(on_a_host.http.get("/models"), 401)


def command_of(instruction):
    """The command that an instruction of the Dockerfile runs."""
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    return json.loads(re.search(rf"^{instruction} [^\[]*(.+)$", dockerfile, re.MULTILINE)[1])


@pytest.mark.skipif(sys.platform != "linux", reason="a container is Linux")
def test_the_entry_point_serves_though_it_cannot_copy_kernels_and_the_health_check_tells(tmp_path):
    path = {"PATH": f"{FITLINE.parent}:{os.environ['PATH']}"}

    def is_healthy(port):
        check = subprocess.run(command_of("HEALTHCHECK"), env=path | {"FITLINE_PORT": str(port)}, capture_output=True)
        return check.returncode == 0

    with Server(tmp_path, command=command_of("ENTRYPOINT") + command_of("CMD"), env=path) as server:
        assert is_healthy(server.port) and not is_healthy(free_port())


def test_no_upload_can_get_a_pod_evicted():
    deployment, _ = yaml.safe_load_all((ROOT / "examples" / "kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]["spec"]
    [scratch] = pod["volumes"]
    assert "emptyDir" not in scratch  # which takes every write, and is measured only afterwards
    assert f"USER {pod['securityContext']['fsGroup']}" in (ROOT / "Dockerfile").read_text()
