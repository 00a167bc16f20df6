import secrets
import subprocess

import boto3
import pytest
from moto.server import ThreadedMotoServer

from core.model import Model
from tests.service.support import FITLINE, shops


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Otherwise every server would start a second worker to compile them."""
    subprocess.run([FITLINE, "warm"], check=True)


@pytest.fixture(scope="session")
def linear(server):
    return server.train(shops())["id"]


@pytest.fixture(scope="session")
def model(server, linear):
    return Model.read(server.http.get(f"/models/{linear}/file").content)


@pytest.fixture(scope="session")
def classifier(server):
    return server.train(shops(classes=True))["id"]


@pytest.fixture(scope="session")
def s3_port():
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    yield moto.get_host_and_port()[1]
    moto.stop()


@pytest.fixture
def s3_env(s3_port, monkeypatch, tmp_path):
    """Points boto3 at the loopback server, and away from any real account."""
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{s3_port}",
        "AWS_ACCESS_KEY_ID": "dummy-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return env


@pytest.fixture
def bucket(s3_env):
    name = f"models-{secrets.token_hex(4)}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}/team/fitline"


@pytest.fixture(params=["folder", "s3"])
def location(request, tmp_path):
    """An empty store of each kind."""
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "shared")
